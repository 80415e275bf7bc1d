"""Which run describes a project best."""

from __future__ import annotations

from collections.abc import Callable

from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.study._coverage import Coverage, coverages
from whybox.study.lookup import PathLike, full_path


def ranked_runs(
    project: PathLike,
    *,
    prefer: str | None = None,
    suits: Callable[[Run], bool] | None = None,
    stale: Callable[[Run], bool] | None = None,
) -> list[Run]:
    """The runs that explain an event which the project still has. The one that describes it best comes first.

    Small runs come last: those with less than half as many drawn events as another. Then, in this order, a run is
    better if it is of the method `prefer`, is not `stale`, is finished, has more of the drawn events, or is newer.

    Args:
        project: The project's folder.
        prefer: The name of the method whose runs are preferred.
        suits: Tells whether a run is considered at all. By default every run is.
        stale: Tells whether a run is out of date. By default none is.
    """
    opened = Project.open(project)
    usable = [coverage for coverage in coverages(opened, suits) if coverage.explained]
    usable = [coverage for coverage in usable if coverage.run.config.get("model_id") not in opened.removed_ids]
    most = max((coverage.count for coverage in usable), default=0)

    def merit(coverage: Coverage) -> tuple[bool, bool, bool, bool, int]:
        return (
            2 * coverage.count >= most,
            coverage.run.manifest.get("method") == prefer,
            stale is None or not stale(coverage.run),
            coverage.finished,
            coverage.count,
        )

    newest_first = reversed(usable)
    return [coverage.run for coverage in sorted(newest_first, key=merit, reverse=True)]


def current_run(
    project: PathLike,
    run: str | Run | None = None,
    *,
    prefer: str | None = None,
    suits: Callable[[Run], bool] | None = None,
    stale: Callable[[Run], bool] | None = None,
) -> Run:
    """The run that is named or whose folder is given, else the first of `ranked_runs`, else the newest.

    Args:
        project: The folder of a project, or of one of its runs.
        run: A run or its id, if the user has named one.
        prefer: The name of the method whose runs are preferred.
        suits: Tells whether a run is ranked at all. By default every run is.
        stale: Tells whether a run is out of date. By default none is.

    Raises:
        WhyboxError: If the project has no run, or not the one that is named.
    """
    named = Run.open(project, run)
    if run is not None or named.folder == full_path(project):
        return named
    ranked = ranked_runs(project, prefer=prefer, suits=suits, stale=stale)
    return ranked[0] if ranked else named
