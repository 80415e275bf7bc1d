"""`report`: from a project to one HTML file."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.progress import Progress, silent
from whybox_study.regions.results import METHOD
from whybox_study.reporting import methods, page
from whybox_study.reporting import sentences as wording
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics.api import stats
from whybox_study.statistics.measurements import measures_change
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import PathLike, RunNames, choose_run, current_runs

_SEAL = re.compile(rb"<!-- whybox report ([0-9a-f]{64}) -->\n")
_MAX_FILLS = 3


@dataclass(frozen=True)
class Report:
    """`verdicts` and `statistics` are of the first of the `runs`."""

    path: Path
    replaced: bool
    runs: list[str]
    statistics: Statistics
    verdicts: list[Verdict]
    methods: str
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        verdicts = [wording.to_json(verdict, self.statistics) for verdict in self.verdicts]
        facts = {"path": str(self.path), "runs": self.runs, **self.statistics.origin, "verdicts": verdicts}
        return {"kind": "whybox_report", "version": 1, **facts, "methods": self.methods, "warnings": self.warnings}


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
    """Write the report to `out`, or as `report.html` in the project. The first `run` gives the verdict."""
    named = list(dict.fromkeys([run] if isinstance(run, str | whybox.Run) else run or ()))
    runs = [choose_run(project, name) for name in named] or _sensible_runs(project)
    if len(set(map(methods.model_key, runs))) > 1:
        raise WhyboxError("invalid_config", "A report is of one model. Give the other model's run with --compare.")
    path = runs[0].folder.parent.parent / "report.html" if out is None else full_path(out)
    replaced = _may_replace(path, force)
    options: dict[str, Any] = {"unit": unit, "units": units, "relevant": relevant, "seed": seed, "progress": progress}
    options["all_events"] = all_events
    results = [stats(project, run=runs[0], compare=compare, **options)]
    warnings = list(results[0].warnings)
    for further in runs[1:]:
        try:
            results.append(stats(project, run=further, **options))
        except WhyboxError as error:
            if named:
                raise
            warnings.append(f"Not shown for comparison: {error.message}")
    if not named and results[0].is_sample:
        results = [it for it in results if it.is_sample]
    verdicts = [judge(result) for result in results]
    paragraph = methods.paragraph(results)
    others = [stats(project, run=other, **options) for other in results[0].compared_runs]
    content = page.render(results, verdicts, paragraph, warnings, others=others, chosen=not named, progress=progress)
    body = content.encode("utf-8", "backslashreplace")
    with new_folder(path.parent):
        write_atomically({path: f"<!-- whybox report {hashlib.sha256(body).hexdigest()} -->\n".encode() + body})
    return Report(path, replaced, [it.run.run_id for it in results], results[0], verdicts[0], paragraph, warnings)


def _sensible_runs(project: PathLike) -> list[whybox.Run]:
    """The best run. Of its model's runs that are not out of date: regions with other fills, and the best with maps."""
    first = choose_run(project)
    model = methods.model_key(first)
    root = first.folder.parent.parent
    ours = current_runs(root, lambda it: it.folder != first.folder and methods.model_key(it) == model)
    fills: dict[str | None, whybox.Run] = {}
    maps = []
    for run in (first, *ours):
        if run.manifest["method"] == METHOD:
            fills.setdefault(methods.fill(run), run)
        else:
            maps.append(run)
    maps.sort(key=lambda it: it is not first and not measures_change(it))
    return sorted([*list(fills.values())[:_MAX_FILLS], *maps[:1]], key=lambda it: it is not first)


def _may_replace(path: Path, force: bool) -> bool:
    """Whether there is a file to replace. A report begins with the hash of its rest, to show it is untouched."""
    with reading(path):
        if not path.exists():
            return False
        if path.is_dir():
            raise WhyboxError("invalid_config", f"{path} is a folder. Name a file, such as report.html.")
        with path.open("rb") as file:
            seal = _SEAL.fullmatch(file.readline(100))
            if force or (seal and hashlib.sha256(file.read()).hexdigest().encode() == seal[1]):
                return True
    raise WhyboxError(
        "output_failed",
        f"{path} was changed, or not written by whybox report. Move it, choose another --out, or add --force.",
    )
