"""The flips, channel order and input size with which a model gives a table's boxes. YORU's tables record none."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whybox._identity.target import REPRODUCTION_IOU
from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.geometry import iou
from whybox.progress import Progress, warn
from whybox.store._project import Project
from whybox.store.records import AS_IN_YORU
from whybox.study._table_frames import PlacedTable

_SAMPLES = 4
_AMONG_FIRST = 400
"""So many frames of a table are tried, among so many of its first, which need no seeking."""
_EXACT = 1e-3
"""Up to this error, nothing else is tried."""
_NOISE = 2e-3
"""A difference in error that float16 or another CPU can make."""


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


def find_orientation(
    project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress
) -> tuple[Model, dict[Path, Fit]]:
    """The model with the channel order and size that fit all tables best, and each table's flips, by its path.

    What is recorded stays unless something else is clearly better, as a grey or symmetric picture cannot tell.
    """
    fits = _fit_all(project, model, tables, progress)
    given = model
    for open_other in _other_ways(given):
        if all(fit.error <= _EXACT for fit in fits):
            break
        other_model = open_other()
        other_fits = _fit_all(project, other_model, tables, progress)
        if _clearly_below(_mean_error(other_fits), _mean_error(fits)):
            model = other_model
            fits = other_fits
    if _own_sizes(given) and not _own_sizes(model):
        warn("The tables were made at YORU's input size and cap, without tiles. Their events are explained so too.")
    for table, fit in zip(tables, fits, strict=True):
        if 2 * fit.found < fit.tried:
            raise WhyboxError(
                "target_not_reproduced",
                f"With any flips and channel order, {model.name} gives at most {fit.found} of the {fit.tried} boxes "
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


def _clearly_below(error: float, other: float) -> bool:
    return error < other - _NOISE and error < 0.8 * other


def _fit_all(project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress) -> list[Fit]:
    fits = []
    for table in tables:
        source = table.sources[0]
        fits.append(_best_fit(model, _samples(project, table), Flips(source.v_flip, source.h_flip)))
        progress("tables", len(fits), len(tables))
    return fits


def _best_fit(model: Model, samples: Sequence[_Sample], recorded: Flips) -> Fit:
    as_recorded = _fit(model, samples, recorded)
    if as_recorded.error <= _EXACT:
        return as_recorded
    every = itertools.starmap(Flips, itertools.product((False, True), repeat=2))
    others = [_fit(model, samples, flips) for flips in every if flips != recorded]
    best = min(others, key=lambda fit: fit.error)
    return best if _clearly_below(best.error, as_recorded.error) else as_recorded


def _samples(project: Project, table: PlacedTable) -> list[_Sample]:
    rows = table.rows
    # The pictures of a table are the frames of its one video, or else its images.
    pictures = rows["frame"] if len(table.sources) == 1 else rows["source"]
    early = np.unique(pictures)[:_AMONG_FIRST]
    chosen = early[np.unique(np.linspace(0, len(early) - 1, _SAMPLES).astype(int))]
    row_groups = [np.flatnonzero(pictures == picture).tolist() for picture in chosen]
    samples: list[_Sample] = []
    for place, of_source in itertools.groupby(row_groups, lambda group: int(rows["source"][group[0]])):
        source = table.sources[place]
        if problem := source.problem(source.verify()):
            raise problem
        with source.open(project.index_folder, flipped=False) as media:
            for group in of_source:
                try:
                    pixels = media.read(int(rows["frame"][group[0]])).pixels
                except WhyboxError:
                    if not samples:
                        raise
                    break  # the rows past the video's end are rejected when they are read
                samples.append(_Sample(pixels, [table.detection(row) for row in group]))
    return samples


def _fit(model: Model, samples: Sequence[_Sample], flips: Flips) -> Fit:
    matches = []
    for pixels, stored in samples:
        if flips.v_flip:
            pixels = pixels[::-1]
        if flips.h_flip:
            pixels = pixels[:, ::-1]
        present = model.detect(pixels)
        matches += [_nearest(detection, present) for detection in stored]
    differences = [difference for overlap, difference in matches if overlap >= REPRODUCTION_IOU]
    error = float(np.mean([min(1, 1 - overlap + difference) for overlap, difference in matches]))
    return Fit(flips, len(differences), len(matches), error, max(differences, default=0.0))


def _nearest(stored: Detection, present: Sequence[Detection]) -> tuple[float, float]:
    """The IoU and the difference in score with the detection of its class that overlaps it most."""
    same_class = [other for other in present if other.class_id == stored.class_id]
    matches = [(iou(stored, other), abs(stored.score - other.score)) for other in same_class]
    return max(matches, default=(0.0, stored.score))
