"""The flips, channel order and input size with which a model gives a table's boxes. YORU's tables record none."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.progress import Progress, warn
from whybox.store._project import Project
from whybox.store.records import AS_IN_YORU
from whybox.study._late_rows import Evidence, FrameSearch, Stamps, usual_lag
from whybox.study._row_matches import EXACT, clearly_below, match, mean_error, possible_rows
from whybox.study._table_frames import PlacedTable

_SAMPLES = 4
_AMONG_FIRST = 400
"""So many frames of a table are tried, among so many of its first, which need no seeking."""


class Flips(NamedTuple):
    v_flip: bool
    h_flip: bool


class _Sample(NamedTuple):
    """An unflipped frame, and what a table says is on it."""

    pixels: Image
    detections: list[Detection]


@dataclass(frozen=True)
class Fit:
    """How a table's rows on a few frames compare with a model's detections. `error` is 0 if they are the same."""

    flips: Flips
    found: int
    tried: int
    error: float
    score_difference: float
    lag: int = 0
    """By how many frames the table's times are usually late."""


def find_orientation(
    project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress
) -> tuple[Model, dict[Path, Fit]]:
    """The model with the channel order and size that fit all tables best, and each table's flips, by its path.

    What is recorded stays unless something else is clearly better, as a grey or symmetric picture cannot tell.
    """
    fits = _fit_all(project, model, tables, progress)
    given = model
    for open_other in _other_ways(given):
        if all(fit.error <= EXACT for fit in fits):
            break
        other_model = open_other()
        other_fits = _fit_all(project, other_model, tables, progress)
        if clearly_below(_mean_error(other_fits), _mean_error(fits)):
            model = other_model
            fits = other_fits
    if _own_sizes(given) and not _own_sizes(model):
        warn("The tables were made with YORU's input size and limit on detections, without tiles. So are their maps.")
    for table, fit in zip(tables, fits, strict=True):
        if 2 * fit.found < fit.tried:
            ways = "any flips and channel order"
            if table.rows.stamped_late:
                ways += f", and up to {Stamps(table).longest_reach} frames before the rows' times"
            raise WhyboxError(
                "target_not_reproduced",
                f"With {ways}, {model.name} gives at most {fit.found} of the {fit.tried} boxes "
                f"that were tried from {table.rows.path} on {table.sources[0].name}. Nothing was imported.",
                Remedy("Give the model ({--model}) and the video ({--video}) that made the table."),
            )
    return model, {table.rows.path: fit for table, fit in zip(tables, fits, strict=True)}


def _own_sizes(model: Model) -> set[str]:
    """Which of its input size, its cap and its tiles are not as in YORU."""
    return model.adapter.stored_options().keys() & AS_IN_YORU.keys()


def _other_ways(model: Model) -> Iterator[Callable[[], Model]]:
    """Each opens the model in another way in which it may have made a table."""
    if model.path is None:
        return
    rgb = model.adapter.stored_options().get("rgb_input")
    orders: list[dict[str, Any]] = [{}] if rgb is None else [{}, {"rgb": not rgb}]
    sizes: list[dict[str, Any]] = [{}, AS_IN_YORU] if _own_sizes(model) else [{}]
    options = model.adapter.options.model_dump(exclude_unset=True)
    for order, size in itertools.product(orders, sizes):
        if order or size:
            changed = {**options, **order, **size}
            yield functools.partial(load_model, model.path, adapter=model.backend, registry=model.registry, **changed)


def _mean_error(fits: Sequence[Fit]) -> float:
    return float(np.mean([fit.error for fit in fits]))


def _fit_all(project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress) -> list[Fit]:
    fits = []
    for table in tables:
        recorded = Flips(table.sources[0].v_flip, table.sources[0].h_flip)
        if table.rows.stamped_late:
            samples, lag = _late_samples(project, model, table, recorded, progress)
        else:
            groups = _sample_rows(table)
            samples = _samples(project, table, groups, [int(table.rows["frame"][group[0]]) for group in groups])
            lag = 0
        fits.append(replace(_best_fit(model, samples, recorded), lag=lag))
        progress("tables", len(fits), len(tables))
    return fits


def _all_flips(first: Flips) -> list[Flips]:
    every = itertools.starmap(Flips, itertools.product((False, True), repeat=2))
    return [first, *(flips for flips in every if flips != first)]


def _best_fit(model: Model, samples: Sequence[_Sample], recorded: Flips) -> Fit:
    as_recorded = _fit(model, samples, recorded)
    if as_recorded.error <= EXACT:
        return as_recorded
    others = [_fit(model, samples, flips) for flips in _all_flips(recorded)[1:]]
    best = min(others, key=lambda fit: fit.error)
    return best if clearly_below(best.error, as_recorded.error) else as_recorded


def _sample_rows(table: PlacedTable, earliest: int = 0) -> list[list[int]]:
    """The rows of a few pictures. They are from the `earliest` on, if there are enough of those."""
    rows = table.rows
    # The pictures of a table are the frames of its one video, or else its images.
    pictures = rows["frame"] if len(table.sources) == 1 else rows["source"]
    early = np.unique(pictures)[:_AMONG_FIRST]
    if (early >= earliest).sum() >= _SAMPLES:
        early = early[early >= earliest]
    chosen = early[np.unique(np.linspace(0, len(early) - 1, _SAMPLES).astype(int))]
    return [np.flatnonzero(pictures == picture).tolist() for picture in chosen]


def _late_samples(
    project: Project, model: Model, table: PlacedTable, recorded: Flips, progress: Progress
) -> tuple[list[_Sample], int]:
    """The samples of a table that was stamped late, each with the frame that fits it best, and the usual lag."""
    stamps = Stamps(table)
    groups = _sample_rows(table, stamps.usual_reach)
    surest = [max(group, key=table.rows["score"].item) for group in groups]
    best: dict[int, Evidence] = {}
    # Most flips are wrong, so the search goes far back only if no flip gives half of the boxes nearby.
    for patient, flips in itertools.product((False, True), _all_flips(recorded)):
        if patient and flips == recorded and 2 * _count_found(best) >= len(surest):
            break
        with project.open_source(table.sources[0].model_copy(update=flips._asdict())) as media:
            search = FrameSearch(table, stamps, media, model, progress)
            tried = {row: evidence for row in surest if (evidence := search.evidence(row, patient=patient))}
        best = max(best or tried, tried, key=_count_found)
        if _count_found(best) == len(tried):
            break
    frames = [best[row].best if row in best else int(table.rows["frame"][row]) for row in surest]
    return _samples(project, table, groups, frames), usual_lag(best.values(), stamps)


def _count_found(evidence: Mapping[int, Evidence]) -> int:
    return sum(each.found for each in evidence.values())


def _samples(project: Project, table: PlacedTable, groups: Sequence[list[int]], frames: Sequence[int]) -> list[_Sample]:
    """Each group of rows with its frame."""
    samples: list[_Sample] = []
    pairs = zip(groups, frames, strict=True)
    for place, of_source in itertools.groupby(pairs, lambda pair: int(table.rows["source"][pair[0][0]])):
        source = table.sources[place]
        if problem := source.problem(source.verify()):
            raise problem
        with source.open(project.index_folder, flipped=False) as media:
            for group, frame in of_source:
                try:
                    pixels = media.read(frame).pixels
                except WhyboxError:
                    if not samples:
                        raise
                    break  # the rows past the video's end are rejected when they are read
                samples.append(_Sample(pixels, list(dict.fromkeys(map(table.detection, group)))))
    return samples


def _fit(model: Model, samples: Sequence[_Sample], flips: Flips) -> Fit:
    matches = []
    for pixels, stored in samples:
        if flips.v_flip:
            pixels = pixels[::-1]
        if flips.h_flip:
            pixels = pixels[:, ::-1]
        present = possible_rows(model, pixels)
        matches += [match(detection, present) for detection in stored]
    differences = [each.score_difference for each in matches if each.found]
    return Fit(flips, len(differences), len(matches), mean_error(matches), max(differences, default=0.0))
