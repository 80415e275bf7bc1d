"""`stats`: from a run to its tables."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import whybox
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_study.regions.results import FRAME
from whybox_study.statistics import caveats, comparisons, run_pairs, summaries
from whybox_study.statistics.event_table import EventTable
from whybox_study.statistics.files import write_tables
from whybox_study.statistics.measurements import explains_a_logit
from whybox_study.statistics.ranges import Ranges
from whybox_study.statistics.result import (
    ALL,
    NOT_A_SAMPLE,
    RELEVANT_SHARE,
    AnimalMean,
    Comparison,
    GroupMean,
    Statistics,
    VideoMean,
)
from whybox_study.statistics.run_choice import PathLike as PathLike
from whybox_study.statistics.run_choice import RunNames, choose_run, other_runs, run_names

_RELEVANT_SCORE = 0.1
_RELEVANT_LOGIT = 0.5
_Row = TypeVar("_Row", AnimalMean, VideoMean, GroupMean, Comparison)
_Noted = TypeVar("_Noted", GroupMean, Comparison)


def stats(
    project: PathLike,
    *,
    run: str | whybox.Run | None = None,
    compare: RunNames = None,
    all_events: bool = False,
    unit: str = "animal",
    units: PathLike | None = None,
    measure: str | None = None,
    relevant: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    patches: bool = False,
    excel: bool = False,
    semicolons: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Statistics:
    """Summarise a run over animals, as `whybox stats` does: means, 95% intervals, tests, and videos that differ.

    Args:
        project: The folder of a project, or of one of its runs.
        run: A run or its id. By default, the one that describes the project best. A regions run is preferred.
        compare: One or several runs to compare with. Each is an id, a run's folder, or another project's folder.
        all_events: Also count the events that were not drawn. The result is then not a sample.
        unit: What counts once: `animal`, `video`, `track` or `image`. Where no animal is named, its video counts.
        units: A CSV file with the columns `video`, `unit_id` and `group`, and perhaps `track`. For the videos that
            it lists, it is used in place of the project's own animals and groups.
        measure: What the comparisons are of. By default `lost` for a regions run, and `share` for a run of maps.
        relevant: The smallest change of the score that matters. By default 0.1, or 0.5 for a logit.
        seed: The seed of the permutation tests.
        out: A folder for the tables. Without it, no file is written.
        patches: With `out`, also write a table with a row for each patch.
        excel: With `out`, also write copies that Excel opens correctly.
        semicolons: As `excel`, for an Excel with decimal commas.
        force: Also replace files in `out` that whybox did not write, or that were changed.
        progress: Called as the events are read.

    Returns:
        The tables, as lists of named tuples. Read its `warnings` before its numbers.

    Raises:
        WhyboxError: `invalid_config` for a wrong option, `missing_data` if no event can be used, and `output_failed`
            if the tables cannot be written.
    """
    if seed < 0 or (relevant is not None and not 0 < relevant < math.inf):
        raise WhyboxError("invalid_config", "The seed is 0 or more, and the relevant change is above 0.")
    chosen = run if isinstance(run, whybox.Run) else choose_run(project, run)
    compared = other_runs(chosen, compare)
    units_path = None if units is None else full_path(units)
    table = EventTable(chosen, unit, units_path, all_events, progress)
    others = [EventTable(other, unit, units_path, all_events, progress) for other in compared]

    measure = measure or table.measurer.main
    if measure not in table.measures:
        offered = ", ".join(table.measures)
        raise WhyboxError("invalid_config", f"This run has no measure {measure}. Choose from {offered}.")
    if relevant is None:
        relevant = _RELEVANT_LOGIT if explains_a_logit(chosen) else _RELEVANT_SCORE

    result = _summarise(table, others, measure, relevant, seed)
    if out is None:
        return result
    files = write_tables(result, full_path(out), patches=patches, excel=excel, semicolons=semicolons, force=force)
    return dataclasses.replace(result, files=files)


def _summarise(table: EventTable, others: Sequence[EventTable], measure: str, relevant: float, seed: int) -> Statistics:
    main = table.measurer.main
    unit = table.sample.word
    relevant_in_main = relevant if main == "lost" else RELEVANT_SHARE
    ranges = Ranges.of([table.run], table.measurer.ranges, table.events)
    animals = _in_order(summaries.animal_means(table.events), "unit_id", table)
    videos = _in_order(summaries.video_means(table.events, main, relevant_in_main), "video", table)
    groups = _in_order(summaries.group_means(animals, "excess", unit, seed, ranges), "group", table)
    faint = _faint_classes(table, relevant)

    own_caveats = caveats.of_a_run(table)
    warnings = [
        *own_caveats,
        *table.sample.warnings,
        *caveats.of_sizes(groups, unit),
        *caveats.of_skew(groups, unit, main, relevant_in_main),
        *table.measurer.warnings,
        *caveats.of_new_regions(table),
        *caveats.of_faint_classes(table, faint, relevant),
    ]
    for other in others:
        warnings += caveats.of_a_compared_run(table, other, own_caveats)
    if not table.is_sample:
        groups = [_marked_as_no_sample(row) for row in groups]

    return Statistics(
        run=table.run,
        model=table.standing.model_name,
        compared_runs=[other.run for other in others],
        is_sample=table.is_sample,
        caveats=own_caveats,
        out_of_date=table.out_of_date,
        made_from={**table.made_from, "compared": [other.made_from for other in others]},
        drawn_but_not_run=len(table.standing.lacking),
        unit=unit,
        sample=table.sample.description,
        seed=seed,
        main=main,
        measures=table.measures,
        regions=table.regions,
        wholes=table.wholes,
        kinds=table.kinds,
        relevant=relevant,
        classes=table.classes,
        faint=faint,
        events=table.events,
        animals=animals,
        videos=videos,
        groups=groups,
        comparisons=_comparisons(table, others, animals, measure, seed),
        exclusions=[row for each in (table, *others) for row in each.exclusions],
        warnings=warnings,
        event_facts=table.facts,
    )


def _faint_classes(table: EventTable, relevant: float) -> list[str]:
    """Those whose mean score is too low to lose a `relevant` amount. A logit can always fall further."""
    if explains_a_logit(table.run):
        return []
    return [name for name, score in summaries.mean_scores(table.events).items() if score < relevant]


def _in_order(rows: Iterable[_Row], first_column: str, table: EventTable) -> list[_Row]:
    """Sorted by that column, with the rows for all animals first. Then by class, region and measure."""
    regions = [*table.kinds, FRAME]
    measures = list(table.measures)

    def position(row: _Row) -> tuple[bool, str, str, int, int]:
        name = getattr(row, first_column)
        return name != ALL, name, row.class_name, regions.index(row.region), measures.index(row.measure)

    return sorted(rows, key=position)


def _comparisons(
    table: EventTable, others: Sequence[EventTable], animals: Sequence[AnimalMean], measure: str, seed: int
) -> list[Comparison]:
    tables = [table, *others]
    runs = [each.run for each in tables]
    own_name, *other_names = run_names(runs)
    pairs = []
    for other_name, other in zip(other_names, others, strict=True):
        own_means, other_means = run_pairs.animal_means(table, other)
        pairs.append({own_name: own_means, other_name: other_means})
    ranges = Ranges.of(runs, table.measurer.ranges, (row for each in tables for row in each.events))
    rows = comparisons.compare(animals, pairs, measure, table.sample.word, seed, ranges)

    if not table.is_sample:
        rows = [_marked_as_no_sample(row) for row in rows]
    elif not all(other.is_sample for other in others):
        rows = [_marked_as_no_sample(row) if row.between == "runs" else row for row in rows]
    return sorted(_in_order(rows, "between", table), key=lambda row: (row.between, row.first, row.second))


def _marked_as_no_sample(row: _Noted) -> _Noted:
    return row._replace(note=f"{NOT_A_SAMPLE}; {row.note}" if row.note else NOT_A_SAMPLE)
