"""The page: all that it shows, put into its template."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import jinja2

import whybox
from whybox.progress import Progress
from whybox.text import listed
from whybox_study.regions.results import METHOD
from whybox_study.reporting import checks, event_pictures, methods
from whybox_study.reporting.sections import section_of, title_of
from whybox_study.reporting.sentences import headline
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics import text_tables
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import current_runs, project_folder

_IN_ANY_METHOD = {"part": "animal", "outside_box": "arena"}
"""Maps know no parts, and cannot name what they find outside the boxes. So these codes count as the same."""


@dataclass(frozen=True)
class _CheckedRun:
    """One run under the heading Checks."""

    title: str
    run_id: str
    of_regions: bool
    checks: list[checks.Check]
    failed: list[str]
    """The titles of the current checks that it failed."""
    summary: str | None
    notes: list[str]
    plots: list[tuple[str, str]]
    """The title and the data URI of each."""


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
    """The page's HTML.

    Args:
        results: The runs to show. The first gives the verdict.
        verdicts: Those of each of the `results`.
        paragraph: The methods.
        warnings: Those so far. What goes wrong on the way is added to this list.
        others: The runs of other models that the first is compared with.
        chosen: Whether whybox chose the runs, and not the user.
        progress: Called as maps and frames are read.
    """
    first = results[0]
    project = whybox.Project.open(project_folder(first.run))
    shown = {result.run.run_id: result.run for result in results}
    sections = [
        section_of(result, its_verdicts, first, others, warnings, progress)
        for result, its_verdicts in zip(results, verdicts, strict=True)
    ]
    checked = [_checked(whybox.Standing(run, project), warnings, has_section=True) for run in shown.values()]
    if chosen:
        checked += _further_checks(first, shown, project, warnings)
    for run in checked:
        if run.failed:
            titles = listed([f"“{title}”" for title in run.failed])
            warnings.append(f"The {run.title} failed {titles}. See the checks.")
    warnings += _disagreements(results, verdicts)
    pictures = event_pictures.pictures(first, verdicts[0], warnings, progress)

    return _template().render(
        project=project.name,
        model=methods.model_name(first.run),
        date=datetime.date.today().isoformat(),
        size=text_tables.size(first),
        first=first,
        pictures=pictures,
        sections=sections,
        checked=checked,
        warnings=warnings,
        paragraph=paragraph,
        chosen=chosen,
        has_other_runs=any(run.run_id not in shown for run in whybox.Run.all(project.root)),
        sources=methods.sources(first.run),
        records={run.run_id: methods.record(run) for run in (*shown.values(), *first.compared_runs)},
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whybox_study.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def _further_checks(
    first: Statistics, shown: Collection[str], project: whybox.Project, warnings: list[str]
) -> list[_CheckedRun]:
    """Of the model's other runs that are not out of date."""
    model = methods.model_key(first.run)

    def suits(run: whybox.Run) -> bool:
        return run.run_id not in shown and methods.model_key(run) == model and checks.check_path(run).is_file()

    runs = current_runs(project.root, suits)
    checked = [_checked(whybox.Standing(run, project), warnings, has_section=False) for run in runs]
    return [run for run in checked if run.checks]


def _checked(standing: whybox.Standing, warnings: list[str], *, has_section: bool) -> _CheckedRun:
    """A run with a section gets its identity checks. For any other, this is the only place to tell its shortfalls."""
    run = standing.run
    shown = checks.identity_checks(standing) if has_section else []
    current = list(shown)
    notes = []
    plots = []
    stored = checks.current_checks(standing, warnings)
    if stored:
        shown += stored.checks
        notes += stored.notes
        if stored.made_from:
            current += stored.checks
        for plot in stored.plots:
            if uri := checks.plot_uri(run, plot, warnings):
                plots.append((plot.title, uri))
    if not has_section:
        notes += standing.shortfalls()
    return _CheckedRun(
        title=title_of(run),
        run_id=run.run_id,
        of_regions=run.manifest["method"] == METHOD,
        checks=shown,
        failed=[check.title for check in current if check.outcome == "failed"],
        summary=stored.summary if stored else None,
        notes=notes,
        plots=plots,
    )


def _disagreements(results: Sequence[Statistics], verdicts: Sequence[Sequence[Verdict]]) -> Iterator[str]:
    """The verdicts of the further runs that differ from the first run's. `box` says nothing of the animal."""
    first_codes = {verdict.class_name: _comparable_code(verdict) for verdict in verdicts[0]}
    for result, its_verdicts in zip(results[1:], verdicts[1:], strict=True):
        for verdict in its_verdicts:
            if verdict.code in ("cannot_tell", "box"):
                continue
            if _comparable_code(verdict) != first_codes.get(verdict.class_name):
                opening = f"The {title_of(result.run)} says of {verdict.class_name}:"
                yield headline(verdict, result).after(opening)


def _comparable_code(verdict: Verdict) -> str:
    return _IN_ANY_METHOD.get(verdict.code, verdict.code)
