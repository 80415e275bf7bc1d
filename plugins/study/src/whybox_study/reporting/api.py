"""`report`: from a project to one HTML file."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.progress import Progress, silent
from whybox.store.output import MOVE_OR_FORCE
from whybox_study.regions.results import METHOD
from whybox_study.reporting import methods, page, sentences
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics.api import stats
from whybox_study.statistics.measurements import measures_change
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import PathLike, RunNames, choose_run, current_runs, project_folder

_SEAL = re.compile(rb"<!-- whybox report ([0-9a-f]{64}) -->\n")
_MAX_FILLS = 3


@dataclass(frozen=True)
class Report:
    """What a report says.

    Attributes:
        path: The HTML file.
        replaced: Whether an earlier file was there.
        runs: The ids of the runs that it shows.
        statistics: The tables of the first run.
        verdicts: The first run's verdict for each class.
        methods: A paragraph for the methods of a paper.
        warnings: What a reader must know before the verdicts.
    """

    path: Path
    replaced: bool
    runs: list[str]
    statistics: Statistics
    verdicts: list[Verdict]
    methods: str
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        """The verdicts with their sentences, the methods and the warnings, as JSON values."""
        return {
            "kind": "whybox_report",
            "version": 1,
            "path": str(self.path),
            "runs": self.runs,
            **self.statistics.origin,
            "verdicts": [sentences.to_json(verdict, self.statistics) for verdict in self.verdicts],
            "methods": self.methods,
            "warnings": self.warnings,
        }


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
) -> Report:
    """Write one HTML file with the verdict, the figures, the checks and the methods, as `whybox report` does.

    Args:
        project: The folder of a project, or of one of its runs.
        run: A run, its id, or several ids of one model. The first gives the verdict. By default it is the run that
            `stats` takes, and the model's current runs with other fills or with maps are shown after it.
        compare: One or several runs of other models. Each is an id, a run's folder, or another project's folder.
        all_events: Also count the events that were not drawn. The report then says that they are not a sample.
        unit: What counts once: `animal`, `video`, `track` or `image`.
        units: A CSV file with the animal and the group of each video, as for `stats`.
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
    named = _named_runs(project, run)
    runs = named or _default_runs(project)
    if len(set(map(methods.model_key, runs))) > 1:
        remedy = Remedy("Give the other model's run with {--compare}.")
        raise WhyboxError("invalid_config", "A report is of one model, at one size and on the same tiles.", remedy)
    path = project_folder(runs[0]) / "report.html" if out is None else full_path(out)
    replaced = _may_replace(path, force)

    summarise = functools.partial(
        stats, project, all_events=all_events, unit=unit, units=units, relevant=relevant, seed=seed, progress=progress
    )
    first = summarise(run=runs[0], compare=compare)
    results = [first]
    warnings = list(first.warnings)
    for further in runs[1:]:
        try:
            results.append(summarise(run=further))
        except WhyboxError as error:
            if named:
                raise
            warnings.append(error.message.after("Not shown for comparison:"))
    if not named and first.is_sample:
        results = [result for result in results if result.is_sample]

    verdicts = [judge(result) for result in results]
    paragraph = methods.paragraph(results)
    others = [summarise(run=other) for other in first.compared_runs]
    html = page.render(results, verdicts, paragraph, warnings, others=others, chosen=not named, progress=progress)
    _write_sealed(path, html)
    run_ids = [result.run.run_id for result in results]
    return Report(path, replaced, run_ids, first, verdicts[0], paragraph, warnings)


def _named_runs(project: PathLike, run: str | whybox.Run | Sequence[str] | None) -> list[whybox.Run]:
    if isinstance(run, str | whybox.Run):
        return [choose_run(project, run)]
    return [choose_run(project, name) for name in dict.fromkeys(run or ())]


def _default_runs(project: PathLike) -> list[whybox.Run]:
    """The best run. Of its model's runs that are not out of date: regions with other fills, and the best with maps."""
    first = choose_run(project)

    def is_of_the_same_model(run: whybox.Run) -> bool:
        return run.folder != first.folder and methods.model_key(run) == methods.model_key(first)

    by_fill: dict[str | None, whybox.Run] = {}
    with_maps = []
    for run in (first, *current_runs(project_folder(first), is_of_the_same_model)):
        if run.manifest["method"] == METHOD:
            by_fill.setdefault(methods.fill(run), run)
        else:
            with_maps.append(run)
    # A map of changes of the score says more than a map of gradients.
    with_maps.sort(key=lambda run: run is not first and not measures_change(run))
    shown = list(by_fill.values())[:_MAX_FILLS] + with_maps[:1]
    return [first, *(run for run in shown if run is not first)]


def _write_sealed(path: Path, html: str) -> None:
    """A report begins with the hash of its rest, which shows later that nobody has edited it."""
    body = html.encode("utf-8", "backslashreplace")
    seal = f"<!-- whybox report {hashlib.sha256(body).hexdigest()} -->\n"
    with new_folder(path.parent):
        write_atomically({path: seal.encode() + body})


def _may_replace(path: Path, force: bool) -> bool:
    """Whether there is a file to replace. Without `force`, one that is not an untouched report is refused."""
    with reading(path):
        if not path.exists():
            return False
        if path.is_dir():
            raise WhyboxError("invalid_config", f"{path} is a folder. Name a file, such as report.html.")
        with path.open("rb") as file:
            seal = _SEAL.fullmatch(file.readline(100))
            if force or (seal and hashlib.sha256(file.read()).hexdigest().encode() == seal[1]):
                return True
    raise WhyboxError("output_failed", f"{path} was changed, or not written by whybox report.", MOVE_OR_FORCE)
