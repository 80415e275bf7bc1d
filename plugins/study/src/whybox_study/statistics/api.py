"""`stats`: from a run to its tables."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import whybox
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_study.regions.results import FRAME
from whybox_study.statistics import caveats, summaries
from whybox_study.statistics import comparisons as comparing
from whybox_study.statistics import run_pairs as pairing
from whybox_study.statistics.event_table import Gathered
from whybox_study.statistics.files import write_tables
from whybox_study.statistics.measurements import explains_a_logit, measures_change
from whybox_study.statistics.ranges import Ranges
from whybox_study.statistics.result import (
    ALL,
    NOT_A_SAMPLE,
    RELEVANT_SHARE,
    AnimalMean,
    Comparison,
    GroupMean,
    Statistics,
)
from whybox_study.statistics.run_choice import PathLike as PathLike
from whybox_study.statistics.run_choice import RunNames, choose_run, other_runs, run_names
from whybox_study.statistics.sample import some

_Row = TypeVar("_Row")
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
    """Summarise a run over animals. The options are those of `whybox stats`; files are written only with `out`."""
    if seed < 0 or (relevant is not None and not 0 < relevant < math.inf):
        raise WhyboxError("invalid_config", "The seed is 0 or more, and the relevant change is above 0.")
    chosen = run if isinstance(run, whybox.Run) else choose_run(project, run)
    others = other_runs(chosen, compare)
    table = None if units is None else full_path(units)
    ours, *theirs = (Gathered(it, unit, table, all_events, progress) for it in (chosen, *others))
    main, word = ours.measurer.main, ours.sample.word
    present = {row.measure for row in ours.events}
    measures = {name: label for name, label in ours.measurer.measures.items() if name in {main, *present}}
    if (measure := measure or main) not in measures:
        raise WhyboxError("invalid_config", f"This run has no measure {measure}. Choose from {', '.join(measures)}.")
    is_logit = explains_a_logit(chosen)
    relevant = relevant or (0.5 if is_logit else 0.1)
    faint = [name for name, score in summaries.mean_scores(ours.events).items() if score < relevant and not is_logit]

    def ordered(rows: Iterable[_Row], first: str) -> list[_Row]:
        regions, kinds = [*ours.kinds, FRAME], list(measures)

        def place(row: Any) -> tuple[Any, ...]:
            name = getattr(row, first)
            return name != ALL, name, row.class_name, regions.index(row.region), kinds.index(row.measure)

        return sorted(rows, key=place)

    animals = ordered(summaries.animal_means(ours.events), "unit_id")
    ranges = Ranges.of([chosen], ours.measurer.ranges, ours.events)
    groups = ordered(summaries.group_means(animals, "excess", word, seed, ranges), "group")
    comparisons = ordered(_comparisons(ours, theirs, animals, measure, seed), "between")
    least = relevant if main == "lost" else RELEVANT_SHARE
    own_caveats = caveats.of_a_run(ours)
    warnings = [
        *own_caveats,
        *ours.sample.warnings,
        *caveats.of_sizes(groups, word),
        *caveats.of_skew(groups, word, main, least),
        *ours.measurer.warnings,
        *caveats.of_new_regions(ours),
    ]
    if faint and measures_change(chosen):
        warnings.append(
            f"The mean score of {some(faint)} is under {relevant:g}, so no region can cost as much. "
            "Lower --relevant, or run with --score cls_logit."
        )
    for other in theirs:
        texts = [*caveats.of_a_run(other), *pairing.differences(ours, other)]
        warnings += [f"About the compared run {other.run.run_id}: {text}" for text in texts if text not in own_caveats]
    if not ours.is_sample:
        groups = list(map(_of_no_sample, groups))
    if not all(it.is_sample for it in (ours, *theirs)):
        comparisons = [_of_no_sample(it) if it.between == "runs" or not ours.is_sample else it for it in comparisons]
    result = Statistics(
        run=chosen,
        model=ours.standing.model_name,
        compared_runs=others,
        is_sample=ours.is_sample,
        caveats=own_caveats,
        out_of_date=ours.out_of_date,
        made_from={**ours.made_from, "compared": [it.made_from for it in theirs]},
        drawn_but_not_run=len(ours.standing.lacking),
        unit=word,
        sample=ours.sample.description,
        seed=seed,
        main=main,
        measures=measures,
        regions=ours.regions,
        wholes=ours.wholes,
        kinds=ours.kinds,
        relevant=relevant,
        classes=ours.classes,
        faint=faint,
        events=ours.events,
        animals=animals,
        videos=ordered(summaries.video_means(ours.events, main, least), "video"),
        groups=groups,
        comparisons=sorted(comparisons, key=lambda row: row[:3]),
        exclusions=[row for it in (ours, *theirs) for row in it.exclusions],
        warnings=warnings,
        event_facts=ours.facts,
    )
    if out is None:
        return result
    files = write_tables(result, full_path(out), patches=patches, excel=excel, semicolons=semicolons, force=force)
    return dataclasses.replace(result, files=files)


def _comparisons(
    ours: Gathered, theirs: Sequence[Gathered], animals: Sequence[AnimalMean], measure: str, seed: int
) -> list[Comparison]:
    runs = [it.run for it in (ours, *theirs)]
    first, *names = run_names(runs)
    pairs = [
        dict(zip((first, name), pairing.animal_means(ours, other), strict=True))
        for name, other in zip(names, theirs, strict=True)
    ]
    ranges = Ranges.of(runs, ours.measurer.ranges, (row for it in (ours, *theirs) for row in it.events))
    return comparing.compare(animals, pairs, measure, ours.sample.word, seed, ranges)


def _of_no_sample(row: _Noted) -> _Noted:
    return row._replace(note=f"{NOT_A_SAMPLE}; {row.note}" if row.note else NOT_A_SAMPLE)
