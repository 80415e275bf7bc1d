"""What the things that move about in a recording look like. They are taken for its animals."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Image, Rect
from whybox.geometry import pixel_rect
from whybox_study.presence.change import FAINT, contrast_between, gain_of, relit, with_faint_parts
from whybox_study.presence.masks import grown, opened, strongest
from whybox_study.presence.shadows import shadow_fit, usual_shadow

_LEAST_PIXELS = 12
_MOST_PER_FRAME = 50
_SAME_PLACE = 0.85
"""The IoU from which two things on two frames are one that has not moved."""
_ALIKE = 0.25
"""The share by which colours may differ and still be of one kind of animal."""


@dataclass(frozen=True)
class Movers:
    """The things that were seen in a place only once, in the light of the empty arena."""

    contrast: float
    area: float
    colours: Sequence[Sequence[float]]
    """Of each of them, since the animals of one arena may differ."""
    places: Sequence[Sequence[float]]
    shadow: Sequence[int] | None
    """From a body to the faint shape that always lies on that side of it."""
    turn: bool
    """Whether they face many ways. Only then is such a shape surely a shadow, and no wing."""

    def look_like(self, colour: Array) -> bool:
        return bool(_alike(np.array(self.colours), colour).any())


def _alike(colours: Array, colour: Array) -> Array:
    """For each of the `colours`, whether it is like this one."""
    lighter = np.maximum(colours.max(axis=1), colour.max())
    return np.asarray(np.abs(colours - colour).max(axis=1) <= _ALIKE * lighter + 10)


@dataclass(frozen=True, eq=False)
class _Thing:
    """A patch in which one frame differs from the empty arena. Its arrays cover `rect`."""

    frame: int
    rect: Rect
    mask: Array
    contrast: float
    colour: Array
    darkening: Array
    """The contrast in its rectangle, where that is darker than the floor."""

    @property
    def shadow_fit(self) -> Array:
        return shadow_fit(self.mask, with_faint_parts(self.mask, self.darkening) & ~self.mask)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def centre(self) -> tuple[float, float]:
        x0, y0, x1, y1 = self.rect
        return (x0 + x1) / 2, (y0 + y1) / 2

    def mask_in(self, rect: Rect) -> Array:
        """The part of its mask in a rectangle of the frame."""
        left, top = self.rect[:2]
        x0, y0, x1, y1 = rect
        return self.mask[y0 - top : y1 - top, x0 - left : x1 - left]


def find_movers(frames: Iterable[Image], arena: Image) -> tuple[Movers | None, Array]:
    """The movers, if there are any, and a mask of what comes and goes in one place without looking like them.

    That may be a lamp that blinks, or an animal that rests there for a part of the time.
    """
    on_frames = [list(_things(number, frame, arena)) for number, frame in enumerate(frames)]
    things = list(itertools.chain(*on_frames))
    staying = _staying(things)
    movers = _summary([thing for thing in things if thing not in staying])
    blinking = np.zeros(arena.shape[:2], bool)
    for thing, frames_there in staying.items():
        is_animal = movers and movers.look_like(thing.colour) and 0.4 < thing.area / movers.area < 3
        if frames_there < len(on_frames) and not is_animal:
            x0, y0, x1, y1 = thing.rect
            blinking[y0:y1, x0:x1] |= thing.mask
    return movers, grown(blinking, 2)


def _things(number: int, frame: Image, arena: Image) -> Iterator[_Thing]:
    """The largest changes on a frame, each cut at half of its own contrast."""
    gain = gain_of(frame, arena)
    floor = relit(arena, gain)
    contrast = contrast_between(frame, floor)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(opened(contrast > FAINT, 1).astype(np.uint8))
    largest = np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_PER_FRAME] + 1
    for label in largest:
        x, y, width, height, area = stats[label].tolist()
        if area < _LEAST_PIXELS:
            break
        rect = pixel_rect((x - 2, y - 2, x + width + 2, y + height + 2), frame.shape)
        x0, y0, x1, y1 = rect
        window = np.s_[y0:y1, x0:x1]
        whole = labels[window] == label
        peak = float(np.quantile(contrast[window][whole], 0.9))
        body = whole & (contrast[window] > peak / 2)
        if np.count_nonzero(body) >= _LEAST_PIXELS:
            darker = strongest(frame[window]) < strongest(floor[window])
            colour = np.median(frame[window][body], axis=0) / gain
            yield _Thing(number, rect, body, peak, colour, contrast[window] * darker)


def _staying(things: Sequence[_Thing]) -> dict[_Thing, int]:
    """The things that are in the same place on other frames, each with the number of frames that have it."""
    rects = np.array([thing.rect for thing in things]).reshape(-1, 4)
    staying = {}
    for thing in things:
        slack = 2 + 0.1 * max(thing.mask.shape)
        is_near = np.abs(rects - thing.rect).max(axis=1) <= slack
        near = [things[place] for place in np.flatnonzero(is_near).tolist()]
        frames = {other.frame for other in near if _iou(thing, other) >= _SAME_PLACE}
        if len(frames) > 1:
            staying[thing] = len(frames)
    return staying


def _iou(first: _Thing, second: _Thing) -> float:
    x0, y0 = np.maximum(first.rect[:2], second.rect[:2])
    x1, y1 = np.maximum(np.minimum(first.rect[2:], second.rect[2:]), (x0, y0))
    common = (x0, y0, x1, y1)
    shared = int(np.count_nonzero(first.mask_in(common) & second.mask_in(common)))
    return shared / (first.area + second.area - shared)


def _summary(things: Sequence[_Thing]) -> Movers | None:
    """The strongest thing of each frame sets the standard, so that specks and reflections do not count."""
    if not things:
        return None
    things = _travelling(things) or things
    by_strength = sorted(things, key=lambda thing: thing.contrast**2 * math.sqrt(thing.area))
    strongest_on_frame = {thing.frame: thing for thing in by_strength}.values()
    contrast = float(np.quantile([thing.contrast for thing in strongest_on_frame], 0.75))
    area = float(np.median([thing.area for thing in strongest_on_frame if thing.contrast > contrast / 2]))
    animals = [thing for thing in things if thing.contrast > contrast / 2 and thing.area > area / 4]
    return Movers(
        contrast=float(np.median([thing.contrast for thing in animals])),
        area=float(np.median([thing.area for thing in animals])),
        colours=[thing.colour.tolist() for thing in animals],
        places=[thing.centre for thing in animals],
        shadow=usual_shadow([thing.shadow_fit for thing in animals], math.sqrt(area)),
        turn=_face_many_ways(animals),
    )


def _travelling(things: Sequence[_Thing]) -> list[_Thing]:
    """Those whose colour is seen in places far apart. A flash of a lamp, or a counter's digits, keep to one place."""
    colours = np.array([thing.colour for thing in things])
    centres = np.array([thing.centre for thing in things])

    def travels(thing: _Thing) -> bool:
        places = centres[_alike(colours, thing.colour)]
        return bool(np.ptp(places, axis=0).max() > max(thing.mask.shape))

    return [thing for thing in things if travels(thing)]


def _long_axis(mask: Array) -> complex:
    """As a vector of twice the angle, so that both of its ends give the same."""
    moments = cv2.moments(mask.astype(np.uint8))
    return complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])


def _face_many_ways(animals: Sequence[_Thing]) -> bool:
    """If they do, their long axes cancel in the sum."""
    axes = np.array([_long_axis(thing.mask) for thing in animals])
    return bool(abs(axes.sum()) < 0.7 * np.abs(axes).sum())
