"""A run summed up over animals, as the project is now. It needs the study plugin."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import whybox_study
from whybox_study.statistics.result import Statistics
from whybox_workbench.recent import Recent
from whybox_workbench.run_states import keys_of_all_runs, project_key, run_key
from whybox_workbench.session import Session

_T = TypeVar("_T")
_HELD = 12


def summary_key(session: Session, run_ids: Sequence[str]) -> Hashable:
    """It changes with everything that enters the numbers of these runs, or the warnings beside them."""
    standings = [session.standing(run_id) for run_id in run_ids]
    runs = tuple((run_key(standing.run), tuple(standing.changed_inputs)) for standing in standings)
    return runs, keys_of_all_runs(session), project_key(session)


def summary(session: Session, run_id: str, compare: Sequence[str] = (), measure: str | None = None) -> Statistics:
    """The statistics of a run, and its differences from the runs to `compare` it with."""
    others = [session.run(other).run_id for other in compare]  # an id, and never a folder

    def compute() -> Statistics:
        return whybox_study.stats(session.root, run=session.run(run_id), compare=others, measure=measure)

    return remembered(session, ("summary", summary_key(session, [run_id, *others]), measure), compute)


def remembered(session: Session, key: Hashable, make: Callable[[], _T]) -> _T:
    """Only the last few are held, as each may take megabytes."""
    recent: Recent[_T] = session.cache.get("summaries", lambda: Recent(_HELD))
    return recent.get(key, make)
