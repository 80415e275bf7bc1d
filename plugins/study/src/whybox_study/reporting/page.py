"""The page: all that it shows, put into its template."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Sequence
from typing import Any

import jinja2

import whybox
from whybox.progress import Progress
from whybox_study.figures.api import Figures, draw
from whybox_study.regions.results import METHOD
from whybox_study.reporting import checks, methods
from whybox_study.reporting import event_pictures as opening
from whybox_study.reporting import sentences as wording
from whybox_study.reporting.phrases import listed
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics import text_tables as printing
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import current_runs
from whybox_study.statistics.sample import some
from whybox_study.statistics.summaries import mean_scores

_DPI = 150
_OF_MAPS = ("mean_maps", "arena_maps", "gallery")
_MAPS_SAMPLE = 300
"""The events that the mean maps read."""


def render(
    results: Sequence[Statistics],
    verdicts: Sequence[Sequence[Verdict]],
    paragraph: str,
    warnings: list[str],
    *,
    others: Sequence[Statistics],
    chosen: bool,
    progress: Progress,
) -> str:
    """What goes wrong on the way is added to `warnings`. `others` are the models that are compared with.

    `chosen` says that whybox chose the runs.
    """
    first, project = results[0], whybox.Project.open(results[0].run.folder.parent.parent)
    shown = {result.run.run_id: result.run for result in results}
    not_shown = [run for run in whybox.Run.all(project.root) if run.run_id not in shown]
    sections = [_section(*pair, first, others, warnings, progress) for pair in zip(results, verdicts, strict=True)]
    checked = [_checked(whybox.Standing(run, project), warnings, shown=True) for run in shown.values()]
    checked += _further_checks(first, shown, project, warnings) if chosen else []
    for it in checked:
        if failed := [f"“{check.title}”" for check in it["current"] if check.outcome == "failed"]:
            warnings.append(f"The {it['title']} failed {listed(failed)}. See the checks.")
    warnings += _disagreements(results, verdicts)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whybox_study.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        project=project.name,
        model=methods.model_name(first.run),
        date=datetime.date.today().isoformat(),
        size=printing.size(first),
        first=first,
        opening=opening.pictures(first, verdicts[0], warnings, progress),
        sections=sections,
        checked=checked,
        warnings=warnings,
        paragraph=paragraph,
        chosen=chosen,
        others=len(not_shown),
        sources=methods.sources(first.run),
        records={run.run_id: methods.record(run) for run in (*shown.values(), *first.compared_runs)},
    )


def _title(run: whybox.Run) -> str:
    return f"{run.manifest['method']} run" + (f" (fill: {fill})" if (fill := methods.fill(run)) else "")


def _section(
    result: Statistics,
    verdicts: Sequence[Verdict],
    first: Statistics,
    others: Sequence[Statistics],
    warnings: list[str],
    progress: Progress,
) -> dict[str, Any]:
    only = ["regions", *(_OF_MAPS if result.main != "lost" else ["region_key"] if result is first else [])]
    others = others if result is first else []
    figures = draw(
        result.run, result, only=only, others=others, sample=_MAPS_SAMPLE, seed=result.seed, progress=progress
    )
    own_warnings = [text for text in result.warnings if text not in first.warnings]
    troubles = [*(text for text in result.caveats if text in own_warnings), *figures.warnings, *_failures(figures)]
    about = "" if result is first else f"About the {_title(result.run)}: "
    warnings += [about + text for text in troubles if text not in warnings]
    scores = mean_scores(result.events)
    return {
        "title": _title(result.run),
        "result": result,
        "size": printing.size(result),
        "verdicts": [
            {
                "class_name": it.class_name,
                "code": it.code,
                "size": printing.size(result, it.class_name),
                "score": printing.number(scores[it.class_name]),
                "headline": wording.headline(it, result),
                "evidence": wording.evidence(it, result),
            }
            for it in verdicts
        ],
        "figures": [(it.title, it.caption, checks.data_uri(it.render("png", dpi=_DPI))) for it in figures.drawings],
        "others": [_compared(other) for other in others],
        "skipped": [*_unavailable(figures), *_failures(figures)],
        "warnings": own_warnings,
        "groups": printing.group_rows(result),
        "comparisons": printing.comparison_rows(result) if result is first else [],
        "other_comparisons": printing.other_comparisons(result) if result is first else [],
        "outliers": printing.outlier_rows(result),
        "screened": any(row.typical is not None for row in result.videos),
        "exclusions": printing.exclusion_rows(result),
    }


def _compared(other: Statistics) -> dict[str, Any]:
    headlines = [(it.class_name, wording.headline(it, other)) for it in judge(other)]
    return {"origin": printing.origin(other), "headlines": headlines}


def _unavailable(figures: Figures) -> list[str]:
    texts = [f"Not shown: {text}" for kind, text in figures.skipped.items() if kind not in figures.failed]
    return list(dict.fromkeys(texts))


def _failures(figures: Figures) -> list[str]:
    """The figures' own errors name paths, which are not for the report's readers."""
    if not figures.failed:
        return []
    sources = whybox.Project.open(figures.statistics.run.folder.parent.parent).sources.values()
    gone = [source.name for source in sources if source.verify() != "ok"]
    why = f"these files are missing or have changed: {some(gone)}" if gone else "they could not be read"
    return [f"Not shown: pictures of frames, as {why}. The numbers do not need them. `whybox doctor DIR` says more."]


def _further_checks(
    first: Statistics, shown: Collection[str], project: whybox.Project, warnings: list[str]
) -> list[dict[str, Any]]:
    """Of the model's other runs that are not out of date."""
    model = methods.model_key(first.run)

    def suits(run: whybox.Run) -> bool:
        return run.run_id not in shown and methods.model_key(run) == model and checks.check_path(run).is_file()

    runs = current_runs(project.root, suits)
    checked = [_checked(whybox.Standing(run, project), warnings, shown=False) for run in runs]
    return [it for it in checked if it["checks"]]


def _checked(standing: whybox.Standing, warnings: list[str], *, shown: bool) -> dict[str, Any]:
    """A run that is `shown` gets its identity checks. Any other has no section that would tell its shortfalls."""
    run = standing.run
    found = checks.current_checks(standing, warnings)
    plots = [(plot.title, checks.plot_uri(run, plot, warnings)) for plot in (found.plots if found else ())]
    identity = checks.identity_checks(standing) if shown else []
    stored = found.checks if found else []
    return {
        "title": _title(run),
        "run_id": run.run_id,
        "of_regions": run.manifest["method"] == METHOD,
        "checks": [*identity, *stored],
        "current": [*identity, *stored] if found and found.made_from else identity,
        "summary": found and found.summary,
        "notes": [*(found.notes if found else ()), *(() if shown else standing.shortfalls())],
        "plots": [(title, uri) for title, uri in plots if uri],
    }


def _disagreements(results: Sequence[Statistics], verdicts: Sequence[Sequence[Verdict]]) -> list[str]:
    """Maps know no parts, and cannot name what they find outside the boxes. `box` says nothing of the animal."""
    alike = {"part": "animal", "outside_box": "arena"}
    ours = {it.class_name: alike.get(it.code, it.code) for it in verdicts[0]}
    return [
        f"The {_title(result.run)} says of {it.class_name}: {wording.headline(it, result)}"
        for result, theirs in zip(results[1:], verdicts[1:], strict=True)
        for it in theirs
        if it.code not in ("cannot_tell", "box") and alike.get(it.code, it.code) != ours.get(it.class_name)
    ]
