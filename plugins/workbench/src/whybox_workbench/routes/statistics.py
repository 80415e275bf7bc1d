"""A run's tables over animals, and its differences from other runs, where the study plugin is installed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypedDict

from fastapi import Query, Response

import whybox_study
from whybox.text import counted
from whybox_study.statistics.result import Comparison, GroupMean, Statistics
from whybox_workbench.replies import Router, download
from whybox_workbench.run_states import without_other_runs
from whybox_workbench.session import Current, Session
from whybox_workbench.summaries import summary

router = Router(prefix="/api/runs/{run_id}/statistics")

Compared = Annotated[list[str], Query(default_factory=list)]
"""The ids of the runs to compare with."""


class Estimate(TypedDict):
    """`note` says why there is no interval, or what is odd about it."""

    class_name: str
    region: str
    value: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    note: str


class MeanRow(Estimate):
    run: str
    group: str
    animals: int
    events: int


class DifferenceRow(Estimate):
    between: str
    """`classes`, `groups` or `runs`."""
    first: str
    second: str
    design: str
    animals: tuple[int, int]


class RunStatistics(TypedDict):
    unit: str
    sample: str
    measure: str
    measures: dict[str, str]
    means: list[MeanRow]
    differences: list[DifferenceRow]
    out_of_date: list[str]
    warnings: list[str]
    left_out: list[str]


@router.get("")
def tables(session: Current, run_id: str, compare: Compared, measure: str | None = None) -> RunStatistics:
    """Of one measure. The means are also those of the compared runs."""
    result = summary(session, run_id, compare, measure)
    measure = measure or result.main
    every = [result, *(summary(session, other) for other in compare)]
    out_of_date = [reason for each in every for reason in each.out_of_date]
    warnings = [text for text in without_other_runs(result.warnings) if not any(map(text.endswith, out_of_date))]
    return RunStatistics(
        unit=result.unit,
        sample=result.sample,
        measure=measure,
        measures=result.measures,
        means=[
            row for each in every for row in mean_rows(each, (row for row in each.groups if row.measure == measure))
        ],
        differences=[_difference(row) for row in result.comparisons],
        out_of_date=out_of_date,
        warnings=[*warnings, *_unusual_videos(result)],
        left_out=list(_left_out(result)),
    )


def mean_rows(result: Statistics, rows: Iterable[GroupMean]) -> list[MeanRow]:
    return [
        MeanRow(
            **_estimate(row, row.mean),
            run=result.run.run_id,
            group=row.group,
            animals=row.n_animals,
            events=row.n_events,
        )
        for row in rows
    ]


def _difference(row: Comparison) -> DifferenceRow:
    return DifferenceRow(
        **_estimate(row, row.difference),
        between=row.between,
        first=row.first,
        second=row.second,
        design=row.design,
        animals=(row.n_first, row.n_second),
    )


def _estimate(row: GroupMean | Comparison, value: float | None) -> Estimate:
    return Estimate(
        class_name=row.class_name,
        region=row.region,
        value=value,
        low=row.low,
        high=row.high,
        p_adjusted=row.p_adjusted,
        note=row.note,
    )


def _unusual_videos(result: Statistics) -> Iterable[str]:
    for row in result.videos:
        if row.stands_out:
            yield (
                f"{row.video} stands out for {row.class_name}, {row.region}: {row.mean:.3f}, "
                f"where {row.typical:.3f} is usual."
            )


def _left_out(result: Statistics) -> Iterable[str]:
    for row in result.exclusions:
        if row.run_id == result.run.run_id:
            of = ", ".join(filter(None, [row.class_name, row.region])) or "the run"
            yield f"{counted(row.n_events, 'event')} of {of}: {row.reason}."


@router.get("/download")
def packed(session: Current, run_id: str, compare: Compared) -> Response:
    """Every table, and copies for Excel. They are made afresh, so none in the project is overwritten or old."""
    others = [session.run(other).run_id for other in compare]
    with tempfile.TemporaryDirectory() as folder:
        whybox_study.stats(session.root, run=session.run(run_id), compare=others, out=folder, excel=True)
        return download(Path(folder), f"tables of {names_of(session, [run_id, *others])}")


def names_of(session: Session, run_ids: list[str]) -> str:
    return " and ".join(map(session.project().shown_name, run_ids))
