"""Recognises an export's decoding as that of a known YOLO, so that only a few cells need be read.

Each way of decoding that the shapes allow is tried on random maps, against the export's own. One that gives every
candidate's numbers is taken. If none does, all cells are computed, and the export decodes them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox.builtin.onnx_layout import Layout
from whybox.grids import Cells, Level, Numbering, Reach, yolo_boxes

_SPREAD = 4
"""Of the random numbers. They then reach as far as a trained network's do."""
_MOST_MAPS = 4
"""Of a level."""


def sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))


@dataclass(frozen=True)
class Head:
    """`order` has the places of the export's maps, level by level: the scores, the boxes, the angles, any others."""

    order: Sequence[int]
    levels: Sequence[Level]
    numbering: Numbering
    reach: Reach | None
    rows: Callable[[Sequence[Array], Cells], Array]
    """From some candidates' raw numbers in each map to their rows of the output, up to the scores or the angle."""


def recognised(
    decode: Callable[..., Array], shapes: Sequence[Sequence[int]], strides: Sequence[int | None], layout: Layout
) -> Head | None:
    """`decode` makes the output from maps of these C×H×W `shapes`."""
    steps = sorted(set(filter(None, strides)))
    by_level = [[place for place, stride in enumerate(strides) if stride == step] for step in steps]
    if layout.selected or None in strides or len(set(map(len, by_level))) > 1 or len(by_level[0]) > _MOST_MAPS:
        return None
    rng = np.random.default_rng(0)
    maps = [rng.standard_normal((1, *shape), np.float32) * _SPREAD for shape in shapes]
    expected = layout.rows(decode(*maps)[0])
    if layout.objectness:
        at_zero = layout.rows(decode(*map(np.zeros_like, maps))[0])
        guesses = _with_anchors(by_level, shapes, steps, at_zero)
    else:
        guesses = _with_sides(by_level, shapes, steps, layout)
    return next((head for head in guesses if _gives(head, maps, expected)), None)


def _gives(head: Head, maps: Sequence[Array], expected: Array) -> bool:
    if head.numbering.count != len(expected):
        return False
    cells = head.numbering.cells(np.arange(len(expected)))
    per_level = len(maps) // len(head.levels)
    raws: list[list[Array]] = [[] for _ in range(per_level)]
    for place, which in enumerate(head.order):
        level, kind = divmod(place, per_level)
        here = cells.level == level
        by_anchor = maps[which].reshape(head.levels[level].anchors, -1, *maps[which].shape[2:])
        raws[kind].append(by_anchor[cells.anchor[here], :, cells.y[here], cells.x[here]])
    ours = head.rows([np.concatenate(parts) for parts in raws], cells)
    theirs = expected[:, : ours.shape[1]]
    return np.allclose(ours[:, :4], theirs[:, :4], 1e-5, 2e-3) and np.allclose(ours[:, 4:], theirs[:, 4:], 1e-6, 1e-5)


def _numbering(levels: Sequence[Level], shapes: Sequence[Sequence[int]], firsts: Sequence[int]) -> Numbering:
    return Numbering(levels, [(shapes[first][1], shapes[first][2]) for first in firsts], anchors_first=True)


def _with_anchors(
    by_level: Sequence[Sequence[int]], shapes: Sequence[Sequence[int]], steps: Sequence[int], at_zero: Array
) -> Iterator[Head]:
    """YOLOv5. Where the maps are zero, a box has the size of its anchor."""
    order = [place for places in by_level for place in places]
    anchors = shapes[0][0] // at_zero.shape[1]
    if len(order) > len(steps) or any(shape[0] != anchors * at_zero.shape[1] for shape in shapes):
        return
    levels = [Level(step, "", anchors) for step in steps]
    numbering = _numbering(levels, shapes, order)
    if numbering.count != len(at_zero):
        return
    corner = np.zeros(anchors, int)
    sizes = np.stack([at_zero[numbering.index(n, np.arange(anchors), corner, corner), 2:4] for n in range(len(steps))])
    strides = np.array(steps, np.float32)

    def rows(raws: Sequence[Array], cells: Cells) -> Array:
        shares = sigmoid(raws[0])
        return np.hstack([yolo_boxes.from_anchors(shares[:, :4], cells, strides, sizes), shares[:, 4:]])

    yield Head(order, levels, numbering, yolo_boxes.reach_of_anchors(sizes), rows)


def _with_sides(
    by_level: Sequence[Sequence[int]], shapes: Sequence[Sequence[int]], steps: Sequence[int], layout: Layout
) -> Iterator[Head]:
    """YOLOv8 and its successors."""
    levels = [Level(step, "") for step in steps]
    numbering = _numbering(levels, shapes, [places[0] for places in by_level])
    channels = [[shapes[place][0] for place in places] for places in by_level]
    if any(each != channels[0] for each in channels):
        return
    turns = [lambda raw: (sigmoid(raw) - 0.25) * math.pi, lambda raw: raw] if layout.task == "obb" else [None]
    for kinds, turn in itertools.product(itertools.permutations(range(len(channels[0]))), turns):
        scores, sides, angles, *_ = [*(channels[0][kind] for kind in kinds), 0, 0]
        if scores == layout.classes and sides and sides % 4 == 0 and (turn is None or angles == 1):
            order = [places[kind] for places in by_level for kind in kinds]
            rows = _from_sides(np.array(steps, np.float32), turn)
            yield Head(order, levels, numbering, yolo_boxes.reach_of_sides(sides // 4), rows)


def _from_sides(strides: Array, turn: Callable[[Array], Array] | None) -> Callable[[Sequence[Array], Cells], Array]:
    def rows(raws: Sequence[Array], cells: Cells) -> Array:
        sides = raws[1]
        if (bins := sides.shape[1] // 4) > 1:
            logits = sides.reshape(len(sides), 4, bins)
            weights = np.exp(logits - logits.max(axis=2, keepdims=True))
            sides = weights @ np.arange(bins, dtype=np.float32) / weights.sum(axis=2)
        if turn is None:
            return np.hstack([yolo_boxes.from_sides(sides, cells, strides), sigmoid(raws[0])])
        angle = turn(raws[2])
        boxes = yolo_boxes.from_turned_sides(sides, np.cos(angle), np.sin(angle), cells, strides)
        return np.hstack([boxes, sigmoid(raws[0]), angle])

    return rows
