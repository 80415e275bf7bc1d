"""Which run is summarised, and which runs it is compared with."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import Message, Remedy, WhyboxError
from whybox.files import full_path
from whybox_study.regions.changes import changed_since
from whybox_study.regions.results import METHOD
from whybox_study.statistics.names import first_few

PathLike = str | os.PathLike[str]
RunNames = PathLike | Sequence[PathLike] | None
"""No run, one, or several. Each is an id, a run's folder or a project's folder."""


def choose_run(project: PathLike, run: str | whybox.Run | None = None) -> whybox.Run:
    """The run that is named, whose folder is given, or else the one that describes the project best."""
    return whybox.current_run(project, run, prefer=METHOD, stale=is_stale)


def project_folder(run: whybox.Run) -> Path:
    """The folder of the project that a run is in."""
    return run.folder.parent.parent


def stored_model(run: whybox.Run) -> dict[str, Any]:
    """What the run's manifest says of its model. It is empty if the model could not be loaded."""
    return run.manifest.get("model") or {}


def is_stale(run: whybox.Run) -> bool:
    return bool(out_of_date(whybox.Standing(run)))


def current_runs(project: PathLike, suits: Callable[[whybox.Run], bool]) -> list[whybox.Run]:
    """The runs that suit and are not out of date, best first."""
    return [run for run in whybox.ranked_runs(project, prefer=METHOD, suits=suits) if not is_stale(run)]


def out_of_date(standing: whybox.Standing) -> list[str]:
    """A sentence for each thing that the run was made from, and that has changed since."""
    sentences = list(standing.changed_inputs.values())
    if standing.run.manifest.get("method") != METHOD:
        return sentences
    try:
        changed = changed_since(standing.run, standing.project)
    except WhyboxError as error:
        cause = (
            f"The project's regions, keypoints or labels cannot be read ({error.code}), so this run may be out of date."
        )
        return [*sentences, Message(cause, Remedy("`whybox regions list DIR` says more.", action="read_regions"))]
    if changed:
        cause = (
            f"This run is out of date: the regions, keypoints, labels or answers of {first_few(changed)} have changed "
            "since it was made."
        )
        remedy = Remedy("Run `whybox run DIR --method {method}` again.", action="run_method", method=METHOD)
        sentences.append(Message(cause, remedy))
    return sentences


def other_runs(run: whybox.Run, names: RunNames) -> list[whybox.Run]:
    """The runs to compare `run` with, each once."""
    if isinstance(names, str | os.PathLike):
        names = [names]
    others = [_other_run(run, name) for name in names or ()]
    by_folder = {other.folder: other for other in others}
    return list(by_folder.values())


def _other_run(run: whybox.Run, name: PathLike) -> whybox.Run:
    is_folder = os.path.isdir(full_path(name))  # noqa: PTH112 - never raises
    other = choose_run(name) if is_folder else whybox.Run.open(project_folder(run), os.fspath(name))
    if other.folder == run.folder:
        remedy = Remedy("Name the other with {--run}.")
        raise WhyboxError("invalid_config", f"{run.run_id} would be compared with itself.", remedy)
    if (other.manifest["method"] == METHOD) != (run.manifest["method"] == METHOD):
        raise WhyboxError(
            "invalid_config",
            f"Only one of {run.run_id} and {other.run_id} is a regions run, so they share no measure. "
            "Compare runs of one method.",
        )
    return other


def run_names(runs: Sequence[whybox.Run]) -> list[str]:
    """Their ids. A copy of a project has the same ones, so an id that comes again gets its place in the list."""
    ids = [run.run_id for run in runs]
    return [f"{name} ({index + 1})" if name in ids[:index] else name for index, name in enumerate(ids)]
