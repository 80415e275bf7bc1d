"""`report`: the project's report, with the verdicts of its first question at hand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import whybox
from whybox.progress import Progress, silent
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import PathLike, RunNames, choose_run


@dataclass(frozen=True)
class StudyReport(whybox.Report):
    """All that `whybox.Report` has, and what the report says to the first question.

    Attributes:
        runs: The ids of the runs that it shows of the first model.
        statistics: The tables of the first run.
        verdicts: The first run's verdict for each class.
    """

    runs: list[str]
    statistics: Statistics
    verdicts: list[Verdict]


def report(
    project: PathLike,
    *,
    run: str | whybox.Run | Sequence[str] | None = None,
    compare: RunNames = None,
    all_events: bool = False,
    unit: str = "animal",
    units: PathLike | None = None,
    relevant: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> StudyReport:
    """Write the page of `whybox.report` for a project that has a run, and give that run's verdicts.

    Args:
        project: The folder of a project, or of one of its runs.
        run: A run, its id, or several ids. The first of each model gives its verdict. By default it is the run that
            `stats` takes, and the model's current runs with other baselines or with maps are shown after it.
        compare: One or several runs of other models. Each is an id, a run's folder, or another project's folder.
        all_events: Also count the events that were not drawn. The report then says that they are not a sample.
        unit: What counts once: `animal`, `video`, `track` or `image`.
        units: The table of animals, as for `stats`.
        relevant: The smallest change of the score that matters. By default 0.1, or 0.5 for a logit.
        seed: The seed of the permutation tests, and of the sample of events behind the mean maps.
        out: The file to write. By default `report.html` in the project.
        force: Also replace a file that whybox did not write, or that was changed.
        progress: Called as events, maps and frames are read.

    Returns:
        The file's `path`, with the `verdicts`, the `methods` paragraph and the `warnings`.

    Raises:
        WhyboxError: `invalid_config` for a wrong option, `missing_data` if no event can be used, and `output_failed`
            if the file cannot be written.
    """
    first = choose_run(project, run if isinstance(run, str | whybox.Run) else next(iter(run or ()), None))
    options = {"run": run, "compare": compare, "all_events": all_events, "units": units, "relevant": relevant}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    written = whybox.report(project, out=out, force=force, progress=progress, unit=unit, seed=seed, **given)
    question = written.status.questions[0]
    statistics = next(it.result for it in (*question.answers, *question.earlier) if it.source == first.run_id)
    return StudyReport(**vars(written), runs=written.facts["runs"], statistics=statistics, verdicts=judge(statistics))
