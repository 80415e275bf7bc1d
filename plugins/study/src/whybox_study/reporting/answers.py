"""The first question's answer for each model of a project, from its best run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import whybox
from whybox.errors import Message, WhyboxError
from whybox.progress import Progress
from whybox.questions import Answer, Detector, Support
from whybox_study.regions.results import METHOD
from whybox_study.reporting import brief, methods, sentences
from whybox_study.reporting.citations import CITATIONS
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics.api import stats
from whybox_study.statistics.measurements import measures_change
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import RunNames, choose_run, current_runs, is_stale

_MOST_BASELINES = 3
_Summarise = Callable[..., Statistics]


def answers(
    project: whybox.Project,
    *,
    run: str | whybox.Run | Sequence[str] | None = None,
    compare: RunNames = None,
    **options: Any,
) -> Iterator[Answer]:
    """The first is of the run that `stats` takes. The `options` are those of `stats`."""
    names = [run] if isinstance(run, str | whybox.Run) else list(dict.fromkeys(run or ()))
    runs = [choose_run(project.root, name) for name in names] or _best_first(project)
    by_detector: dict[Detector, list[whybox.Run]] = {}
    for each in runs:
        by_detector.setdefault(methods.detector_of(each, project), []).append(each)
    summarise = functools.partial(stats, project.root, **options)
    for place, (detector, (best, *further)) in enumerate(by_detector.items()):
        try:
            result = summarise(run=best, compare=None if place else compare)
        except WhyboxError as error:
            if names or not place:
                raise
            yield Answer([detector], best.run_id, [error.message.after("No verdict.")], complete=False)
            continue
        verdicts = judge(result)
        support = functools.partial(_support, result, verdicts, further if names else None, summarise, not place)
        yield Answer(
            [detector],
            best.run_id,
            [brief.in_a_sentence(verdicts, result), *(_of_a_class(verdict, result) for verdict in verdicts)],
            list(brief.numbers(verdicts, result)),
            [*_warnings(result), *brief.limits(result)],
            complete=brief.is_complete(verdicts, result),
            concern=brief.shows_a_problem(verdicts),
            out_of_date=result.out_of_date,
            support=support,
            result=result,
        )


def _best_first(project: whybox.Project) -> list[whybox.Run]:
    """If no run has explained anything, the newest is taken, and `stats` says what is wrong with it."""
    ranked = whybox.ranked_runs(project.root, prefer=METHOD, stale=is_stale)
    return ranked or whybox.Run.all(project.root)[-1:]


def _warnings(result: Statistics) -> list[str]:
    """Without the pointer to another model's run, since the report has each model's answer."""
    if result.out_of_date:
        return list(result.warnings)
    return [text for text in result.warnings if getattr(Message(text).remedy, "action", None) != "choose_run"]


def _of_a_class(verdict: Verdict, result: Statistics) -> Message:
    return sentences.headline(verdict, result).after(f"{verdict.class_name}:")


def _support(
    first: Statistics,
    verdicts: list[Verdict],
    named: Sequence[whybox.Run] | None,
    summarise: _Summarise,
    gives_facts: bool,
    progress: Progress,
) -> Support:
    """`named` are the model's further runs, if the user has chosen the runs."""
    from whybox_study.reporting import sections  # it draws, which the status of the questions never does

    warnings = _warnings(first)
    results = [first]
    for further in () if first.out_of_date else _further_runs(first.run) if named is None else named:
        try:
            result = summarise(run=further, progress=progress)
        except WhyboxError as error:
            warnings.append(error.message.after("Not shown for comparison:"))
            continue
        if result.out_of_date:
            opening = f"About the {methods.title_of(further)}, which is not shown:"
            warnings += [Message(text).after(opening) for text in result.out_of_date]
        elif named or result.is_sample or not first.is_sample:
            results.append(result)
    facts = {
        "runs": [result.run.run_id for result in results],
        **first.origin,
        "verdicts": [sentences.to_json(verdict, first) for verdict in verdicts],
    }
    facts = facts if gives_facts else {}
    if first.out_of_date:
        return Support(warnings=warnings, facts=facts)
    others = [summarise(run=other) for other in first.compared_runs]
    figures, details = sections.parts(results, others, warnings, chosen=named is None, progress=progress)
    return Support(figures, details, methods.sentences(results), CITATIONS, warnings, facts)


def _further_runs(first: whybox.Run) -> list[whybox.Run]:
    """Of the same model's current runs: those of regions with other baselines, and the best with maps."""
    project = whybox.Standing(first).project
    detector = methods.detector_of(first, project)

    def is_of_the_same_model(run: whybox.Run) -> bool:
        return run.folder != first.folder and methods.detector_of(run, project) == detector

    by_baseline: dict[str | None, whybox.Run] = {}
    with_maps = []
    for run in (first, *current_runs(project.root, is_of_the_same_model)):
        if run.manifest["method"] == METHOD:
            by_baseline.setdefault(methods.baseline(run), run)
        else:
            with_maps.append(run)
    # A map of changes of the score says more than a map of gradients.
    with_maps.sort(key=lambda run: run is not first and not measures_change(run))
    shown = list(by_baseline.values())[:_MOST_BASELINES] + with_maps[:1]
    return [run for run in shown if run is not first]
