"""Click-to-box: the box around what stands out from its surroundings under a click. It uses no model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Image, Obb
from whybox.geometry import corners
from whybox_evaluation.labelling.lines import box_around

_HALF = 48
"""A larger window is shrunk to this radius, so that an animal is treated alike at any size."""
_SMALLEST = 16
"""The first window's radius, in the image's pixels."""
_GROWTH = 1.45
"""The factor from one window's radius to the next."""
_COLOUR = 3.0
"""The weight of colour against brightness. A shadow has none."""
_NEAR = 3
"""How far from a body a click may be, in the window's pixels."""
_WAIST = 0.55
"""Two animals touch where a blob narrows to this share of its thickness."""
_EQUAL = 0.3
"""The smaller of two such animals has at least this share of the larger's area."""
_FAINT = 0.22
"""Wings and legs have at least this share of the body's contrast."""
_PER_RADIUS = 2.0
"""They need so many spreads of the floor more, for each of the body's radii that they are away from it."""
_REACH = 3.0
"""How far they reach, in the body's radii."""
_MARGIN = 0.35
"""The box's margin, in the body's radii."""
_CLEAR = 5.0
"""A body exceeds its surroundings by so many times their spread."""
_LEAST_CONTRAST = 12
"""It also exceeds them by so many grey levels."""
_LEAST_RADIUS = 2.5
"""Of a body, in the image's pixels."""

_REASONS = {
    "outside": "The click is outside the image.",
    "nothing_found": "Nothing stands out from its surroundings here. Click on the animal's body, or draw the box.",
    "indistinct": "What is here merges with its surroundings. Click on the animal's body, or draw the box.",
    "too_small": "What is here is under 5 pixels thick. Click on the animal's body, or draw the box.",
}


@dataclass(frozen=True)
class Clicked:
    """A box as cx, cy, w, h and angle, or else the `reason` why there is none, with a `message` to show."""

    box: Obb | None
    reason: str | None = None
    message: str | None = None


@dataclass(frozen=True, eq=False)
class _Window:
    """A part of the frame, shrunk by `step`. `cut` says whether the frame goes on left, above, right and below."""

    colours: Array
    origin: Array
    step: Array
    click: tuple[int, int]
    cut: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class _Blob:
    """Something under the click that may be the animal."""

    window: _Window
    body: Array
    neighbours: Array
    """The animals that touch it."""
    radius: float
    """Half of the body's thickness, in the window's pixels."""
    above_floor: Array
    contrast: float
    spread: float
    """Of the floor beyond the legs, from its median to its upper quartile."""

    @property
    def radius_px(self) -> float:
        return float(self.radius * self.window.step.mean())

    @property
    def merit(self) -> float:
        """A whole animal beats its darkest part by size, its shadow by contrast, and an arena's rim by being stout."""
        stout = min(1.0, 12 * self.radius**2 / int(self.body.sum()))
        return self.contrast * math.sqrt(self.radius_px) * stout


def click_to_box(frame: Image, x: float, y: float, *, rotated: bool = False) -> Clicked:
    """Find the box of the animal under a click, whether it is dark or bright. No model is used.

    Args:
        frame: A BGR frame.
        x: The click's distance from the left, in pixels.
        y: The click's distance from the top, in pixels.
        rotated: Whether the box is turned so that its width lies along the body.

    Returns:
        The `box` as cx, cy, w, h and angle. If there is none, a `reason` and a `message` to show.
    """
    height, width = frame.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height):
        return _declined("outside")
    blobs = (blob for window in _windows(frame, x, y) for blob in _blobs(window))
    best = max(blobs, key=lambda blob: blob.merit, default=None)
    if best is None or best.contrast < _LEAST_CONTRAST:
        return _declined("nothing_found")
    if best.contrast < _CLEAR * best.spread:
        return _declined("indistinct")
    if best.radius_px < _LEAST_RADIUS:
        return _declined("too_small")
    return Clicked(_box(best, rotated, (width, height)))


def _declined(reason: str) -> Clicked:
    return Clicked(None, reason, _REASONS[reason])


def _windows(frame: Image, x: float, y: float) -> Iterator[_Window]:
    """Ever larger surroundings of the click."""
    radius = float(_SMALLEST)
    while radius < 0.6 * max(frame.shape[:2]):
        yield _window(frame, x, y, radius)
        radius *= _GROWTH


def _window(frame: Image, x: float, y: float, radius: float) -> _Window:
    """In brightness and colour, less their median."""
    height, width = frame.shape[:2]
    x0, x1 = np.clip([x - radius, x + radius], 0, width).astype(int)
    y0, y1 = np.clip([y - radius, y + radius], 0, height).astype(int)
    zoom = min(1, _HALF / radius)
    sides = np.array([x1 - x0, y1 - y0])
    size = np.maximum((sides * zoom).round().astype(int), 1)
    skip = max(1, int(0.5 / zoom))
    small = cv2.resize(frame[y0:y1:skip, x0:x1:skip], size.tolist(), interpolation=cv2.INTER_AREA)
    colours = cv2.GaussianBlur(cv2.cvtColor(small.astype(np.float32), cv2.COLOR_BGR2YCrCb), (3, 3), 0)
    colours -= np.median(colours[::3, ::3], axis=(0, 1))
    origin = np.array([x0, y0])
    step = sides / size
    column, row = np.minimum(((x, y) - origin) / step, size - 1).astype(int)
    return _Window(colours, origin, step, click=(row, column), cut=(x0 > 0, y0 > 0, x1 < width, y1 < height))


def _blobs(window: _Window) -> Iterator[_Blob]:
    """What is brighter and what is darker, each at Otsu's threshold and at a second one, which sheds a shadow."""
    tint = _COLOUR * np.hypot(window.colours[..., 1], window.colours[..., 2])
    for sign in (1, -1):
        strength = np.maximum(sign * window.colours[..., 0] + tint, 0)
        levels = np.minimum(strength, 255).astype(np.uint8).ravel()
        for _ in range(2):
            level = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 1
            levels = levels[levels >= level]
            if not len(levels):
                break
            if blob := _blob(window, strength, level):
                yield blob


def _blob(window: _Window, strength: Array, level: float) -> _Blob | None:
    """What is at least `level` strong at the click. None if there is nothing, or the window cuts it."""
    mask = cv2.morphologyEx((strength >= level).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts = cv2.connectedComponents(mask, connectivity=4)
    row, column = window.click
    near = parts[max(row - _NEAR, 0) : row + _NEAR + 1, max(column - _NEAR, 0) : column + _NEAR + 1]
    if not near.any() or mask.all():
        return None
    whole = parts == (parts[row, column] or np.bincount(near[near > 0]).argmax())
    depth = _distance(whole)
    body = whole & _own_side(depth, window.click)
    edges = (body[:, 0], body[0], body[:, -1], body[-1])
    if not body.any() or any(cut and edge.any() for cut, edge in zip(window.cut, edges, strict=True)):
        return None
    away = _distance(~body)
    radius = float(depth[body].max())
    around = strength[(away > radius / 2) & (away < 2 * radius) & ~whole]
    beyond = strength[(away > 1.5 * radius) & (away < 3 * radius) & ~whole]
    if min(len(around), len(beyond)) < 10:
        return None
    floor = float(np.median(around))
    spread = float(np.ptp(np.percentile(beyond, [50, 75])))
    contrast = float(np.median(strength[body])) - floor
    return _Blob(window, body, whole & ~body, radius, strength - floor, contrast, spread)


def _own_side(depth: Array, click: tuple[int, int]) -> Array:
    """The pixels that are nearest to the same thick part of a blob as the click is."""
    _, cores, stats, _ = cv2.connectedComponentsWithStats((depth > _WAIST * depth.max()).astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    large = np.flatnonzero(areas >= _EQUAL * areas.max()) + 1
    nearest = np.argmin([_distance(cores != core) for core in large], axis=0)
    return np.asarray(nearest == nearest[click])


def _distance(mask: Array) -> Array:
    """From each pixel of a mask to the nearest that is not in it."""
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)


def _box(blob: _Blob, rotated: bool, size: tuple[int, int]) -> Obb:
    """Around a body, with its wings and legs."""
    away = _distance(~blob.body)
    least = _FAINT * blob.contrast + _PER_RADIUS * blob.spread * away / blob.radius
    faint = (blob.above_floor > least) & (away <= _REACH * blob.radius)
    if blob.neighbours.any():
        faint &= away <= _distance(~blob.neighbours)
    _, parts = cv2.connectedComponents((faint | blob.body).astype(np.uint8))
    animal = np.isin(parts, parts[blob.body])
    centres = np.argwhere(animal)[:, ::-1] + 0.5
    points = centres * blob.window.step + blob.window.origin
    moments = cv2.moments(blob.body.astype(np.uint8))
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2 if rotated else 0.0
    cx, cy, width, height, _ = box_around(points, angle)
    margin = float((0.5 + _MARGIN * blob.radius) * blob.window.step.mean())
    box = cx, cy, width + 2 * margin, height + 2 * margin, angle
    return box if rotated else box_around(np.clip(corners(box), 0, size), 0.0)
