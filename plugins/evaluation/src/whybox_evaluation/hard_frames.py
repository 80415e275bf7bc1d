"""Which frames of a video are most worth labelling: those that a model is unsure of, and that are unlike each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

import whybox
from whybox.arrays import Array, Image
from whybox.geometry import box_iou
from whybox.media import Media
from whybox.progress import Progress
from whybox_evaluation.lookalikes import are_alike, thumbnail

MOST_CANDIDATES = 1000
"""Of more frames, an evenly spaced part is looked at."""
_WEIGHT = 0.25
"""What one box that is disputed, or that flickers, adds to the doubt."""
_SAME_BOX = 0.5
_BYTES_AT_ONCE = 32 * 2**20
_APART_S = 1.0
Boxes = Sequence[whybox.Detection]


@dataclass(frozen=True)
class Doubt:
    """Why a frame may be worth labelling."""

    uncertain: float | None
    """1 minus the confidence of its weakest box. None if it has no box."""
    disputed: float
    """How many boxes differ in the other models, on average. With one model, they differ in the mirrored frame."""
    flickering: int
    """How many boxes differ in the next frame, if that looks nearly the same."""

    @property
    def total(self) -> float:
        return (self.uncertain or 0) + _WEIGHT * (self.disputed + self.flickering)


@dataclass(frozen=True, eq=False)
class _Candidate:
    index: int
    pixels: Image
    small: Array
    following: Image | None
    """The next frame, if it looks nearly the same."""


def hardest(
    media: Media,
    indices: Sequence[int],
    saved: Sequence[int],
    length: int,
    models: Sequence[whybox.Model],
    count: int,
    progress: Progress,
) -> dict[int, Doubt]:
    """The `count` frames of most doubt. One like a better or a `saved` one is taken only if no other is left."""
    doubts: dict[int, Doubt] = {}
    thumbnails = {}
    candidates = _candidates(media, indices, length)
    at_once = max(1, _BYTES_AT_ONCE // (3 * media.width * media.height))
    while chunk := list(islice(candidates, at_once)):
        for candidate, doubt in zip(chunk, _doubts(chunk, models), strict=True):
            doubts[candidate.index] = doubt
            thumbnails[candidate.index] = candidate.small
        progress("frames tried", len(doubts), len(indices))
    # A frame without a box is as doubtful as it is unusual in its video.
    with_boxes = float(np.mean([doubt.uncertain is not None for doubt in doubts.values()]))
    doubts = {index: replace(it, uncertain=with_boxes) if it.uncertain is None else it for index, it in doubts.items()}

    apart = _APART_S * (media.fps or 0)
    ranked = sorted(doubts, key=lambda index: -doubts[index].total)
    thumbnails |= {index: thumbnail(media.read(index).pixels) for index in saved}
    chosen: list[int] = []
    for index in ranked:
        if len(chosen) == count:
            break
        others = [*saved, *chosen]
        if not any(abs(index - other) < apart or are_alike(thumbnails[index], thumbnails[other]) for other in others):
            chosen.append(index)
    return {index: doubts[index] for index in list(dict.fromkeys(chosen + ranked))[:count]}


def _candidates(media: Media, indices: Iterable[int], length: int) -> Iterator[_Candidate]:
    last_read: dict[int, Image] = {}
    for index in indices:
        pixels = last_read[index] if index in last_read else media.read(index).pixels
        small = thumbnail(pixels)
        following = None
        if index + 1 < length:
            last_read = {index + 1: media.read(index + 1).pixels}
            if are_alike(small, thumbnail(last_read[index + 1])):
                following = last_read[index + 1]
        yield _Candidate(index, pixels, small, following)


def _doubts(chunk: Sequence[_Candidate], models: Sequence[whybox.Model]) -> Iterator[Doubt]:
    model, *others = models
    frames = [candidate.pixels for candidate in chunk]
    found = list(model.detect_each(frames))
    opinions = [list(other.detect_each(frames)) for other in others] or [_mirrored(model, frames)]
    following = model.detect_each(candidate.following for candidate in chunk if candidate.following is not None)
    for place, (candidate, boxes) in enumerate(zip(chunk, found, strict=True)):
        yield Doubt(
            uncertain=1 - min(box.score for box in boxes) if boxes else None,
            disputed=float(np.mean([_differing(boxes, opinion[place]) for opinion in opinions])),
            flickering=0 if candidate.following is None else _differing(boxes, next(following)),
        )


def _mirrored(model: whybox.Model, frames: Sequence[Image]) -> list[Boxes]:
    """The boxes of each mirrored frame, mirrored back."""
    mirrors = (np.asarray(cv2.flip(frame, 1), np.uint8) for frame in frames)
    found: list[Boxes] = []
    for frame, boxes in zip(frames, model.detect_each(mirrors), strict=True):
        width = frame.shape[1]
        found.append([replace(it, box=(width - it.box[2], it.box[1], width - it.box[0], it.box[3])) for it in boxes])
    return found


def _differing(first: Boxes, second: Boxes) -> int:
    """How many boxes of either have no partner in the other, of the same class and in the same place."""
    if not second:
        return len(first)
    corners = np.array([detection.box for detection in second])
    names = np.array([detection.class_name.casefold() for detection in second])
    is_free = np.ones(len(second), bool)
    for detection in first:
        overlaps = np.where(is_free & (names == detection.class_name.casefold()), box_iou(detection.box, corners), 0)
        if overlaps.max() >= _SAME_BOX:
            is_free[overlaps.argmax()] = False
    return len(first) + len(second) - 2 * int((~is_free).sum())
