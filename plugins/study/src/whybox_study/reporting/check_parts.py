"""The checks of a model's runs, as the report shows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import whybox
from whybox.reports import Advice, Heading, Part, Plate, Table
from whybox.text import listed
from whybox_study.regions.results import METHOD
from whybox_study.reporting import checks, methods
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import current_runs, project_folder

_DPI_OF_PLOTS = 150


def parts(results: Sequence[Statistics], warnings: list[str], *, with_other_runs: bool) -> Iterator[Part]:
    """Those of the `results`, and perhaps of the model's other current runs. A failure is added to the `warnings`."""
    project = whybox.Project.open(project_folder(results[0].run))
    shown = [result.run.run_id for result in results]
    detector = methods.detector_of(results[0].run, project)

    def is_checked(run: whybox.Run) -> bool:
        is_further = run.run_id not in shown and checks.check_path(run).is_file()
        return is_further and methods.detector_of(run, project) == detector

    for result in results:
        yield from _of_a_run(whybox.Standing(result.run, project), warnings, is_shown=True)
    for run in current_runs(project.root, is_checked) if with_other_runs else ():
        yield from _of_a_run(whybox.Standing(run, project), warnings, is_shown=False)


def _of_a_run(standing: whybox.Standing, warnings: list[str], *, is_shown: bool) -> Iterator[Part]:
    """A run that is shown gets its identity checks. For any other, this is the only place to tell its shortfalls."""
    run = standing.run
    title = methods.title_of(run)
    identity = checks.identity_checks(standing) if is_shown else []
    stored = checks.current_checks(standing, warnings)
    made = [*identity, *(stored.checks if stored else ())]
    if not made:
        return
    current = made if stored and stored.made_from else identity
    if failed := [f"“{check.title}”" for check in current if check.outcome == "failed"]:
        warnings.append(f"The {title} failed {listed(failed)}. See the checks in the details.")

    yield Heading(f"Checks of the {title}")
    yield from map(Advice, [*(stored.notes if stored else ()), *(() if is_shown else standing.shortfalls())])
    rows = [[check.title, check.outcome.replace("_", " "), check.text] for check in made]
    yield Table([["check", "outcome", run.run_id], *rows], text_columns=3)
    if stored:
        yield f"{stored.summary} The checks of the maps count each event once, and not each animal."
        for plot in stored.plots:
            if png := checks.plot_png(run, plot, warnings):
                yield Plate(png, plot.title, "", _DPI_OF_PLOTS)
    elif run.manifest["method"] != METHOD:
        yield checks.NOT_CHECKED
