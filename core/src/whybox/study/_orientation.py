"""The flips and channel order with which a model gives a table's boxes. YORU's tables record neither."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from whybox._identity.target import REPRODUCTION_IOU
from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.geometry import iou
from whybox.media import open_media
from whybox.progress import Progress
from whybox.store._project import Project
from whybox.study._table_frames import PlacedTable

Flips: TypeAlias = tuple[bool, bool]
"""v_flip and h_flip."""

_PROBES, _AMONG_FIRST = 4, 400
_EXACT = 1e-3
_NOISE = 2e-3
"""A difference in error that float16 or another CPU can make."""


@dataclass(frozen=True)
class Fit:
    """How a table's rows on a few frames compare with a model's detections. `error` is 0 if they are the same."""

    flips: Flips
    found: int
    tried: int
    error: float
    score_difference: float


def find_setting(
    project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress
) -> tuple[Model, list[Fit]]:
    """The model with the channel order that fits all tables best, and each table's flips.

    What is recorded stays unless something else is clearly better, as a grey or symmetric picture cannot tell.
    """
    fits = _fit_all(project, model, tables, progress)
    rgb = model.adapter.stored_options().get("rgb_input")
    if rgb is not None and model.path and any(fit.error > _EXACT for fit in fits):
        options = {**model.adapter.options.model_dump(exclude_unset=True), "rgb": not rgb}
        other = load_model(model.path, adapter=model.backend, registry=model.registry, **options)
        others = _fit_all(project, other, tables, progress)
        if _clearly_below(*(float(np.mean([fit.error for fit in each])) for each in (others, fits))):
            model, fits = other, others
    for table, fit in zip(tables, fits, strict=True):
        if 2 * fit.found < fit.tried:
            raise WhyboxError(
                "target_not_reproduced",
                f"With any flips and channel order, {model.name} gives at most {fit.found} of the {fit.tried} boxes "
                f"that were tried from {table.rows.path} on {table.sources[0].name}. Nothing was imported.",
                Remedy("Give the model ({--model}) and the video ({--video}) that made the table."),
            )
    return model, fits


def _clearly_below(error: float, other: float) -> bool:
    return error < other - _NOISE and error < 0.8 * other


def _fit_all(project: Project, model: Model, tables: Sequence[PlacedTable], progress: Progress) -> list[Fit]:
    fits = []
    for table in tables:
        probes, source = _probes(project, table), table.sources[0]
        best = _fit(model, probes, (source.v_flip, source.h_flip))
        if best.error > _EXACT:
            every = itertools.product((False, True), repeat=2)
            rivals = [_fit(model, probes, (v, h)) for v, h in every if (v, h) != best.flips]
            rival = min(rivals, key=lambda fit: fit.error)
            best = rival if _clearly_below(rival.error, best.error) else best
        fits.append(best)
        progress("tables", len(fits), len(tables))
    return fits


def _probes(project: Project, table: PlacedTable) -> list[tuple[Image, list[Detection]]]:
    """Some unflipped frames with their rows. They are early ones, which need no seeking."""
    rows = table.rows
    places = rows["frame"] if len(table.sources) == 1 else rows["source"]
    early = np.unique(places)[:_AMONG_FIRST]
    chosen = early[np.unique(np.linspace(0, len(early) - 1, _PROBES).astype(int))]
    probes: list[tuple[Image, list[Detection]]] = []
    groups = [np.flatnonzero(places == place).tolist() for place in chosen]
    for place, same in itertools.groupby(groups, lambda members: int(rows["source"][members[0]])):
        source = table.sources[place]
        if problem := source.problem(source.verify()):
            raise problem
        with open_media(source.path, index_folder=project.index_folder) as media:
            for members in same:
                try:
                    pixels = media.read(int(rows["frame"][members[0]])).pixels
                except WhyboxError:
                    if not probes:
                        raise
                    break  # the rows past the video's end are rejected when they are read
                probes.append((pixels, [table.detection(row) for row in members]))
    return probes


def _fit(model: Model, probes: Sequence[tuple[Image, list[Detection]]], flips: Flips) -> Fit:
    pairs = []
    for pixels, stored in probes:
        present = model.detect(pixels[:: -1 if flips[0] else 1, :: -1 if flips[1] else 1])
        for one in stored:
            rivals = [(iou(one, it), abs(one.score - it.score)) for it in present if it.class_id == one.class_id]
            pairs.append(max(rivals, default=(0.0, one.score)))
    differences = [difference for overlap, difference in pairs if overlap >= REPRODUCTION_IOU]
    error = float(np.mean([min(1, 1 - overlap + difference) for overlap, difference in pairs]))
    return Fit(flips, len(differences), len(pairs), error, max(differences, default=0.0))
