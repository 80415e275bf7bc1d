"""Draws the demo's flies in their arena, and knows their true boxes.

A fly is laid out in its own coordinates: the thorax at the origin, +x forwards, +y to its right, and one
unit from the front of the head to the tip of the abdomen.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Box, Image

__all__ = ["CLASS_NAMES", "Fly", "demo_clip", "draw_arena", "draw_scene", "random_scene"]

CLASS_NAMES = ("walking", "wing_extension")
FRAME_SIZE = 320
DEMO_FRAME = 30
"""A frame of `demo_clip` on which the male holds a wing out, clear of the walking female."""

_DEMO_SEED = 7
_DEMO_LENGTH = 48
_EXTENDED_DEG = 40
_OVERSAMPLING = 3
# Hip, knee, ankle and foot of the legs on the right side, from front to back.
_LEGS = np.array(
    [
        [(0.10, 0.08), (0.19, 0.20), (0.32, 0.21), (0.43, 0.27)],
        [(0.02, 0.10), (0.05, 0.26), (-0.01, 0.36), (0.01, 0.46)],
        [(-0.06, 0.08), (-0.15, 0.25), (-0.32, 0.29), (-0.45, 0.37)],
    ]
)


@dataclass(frozen=True)
class Fly:
    """One animal in one pose.

    Args:
        x: Of its thorax, in frame pixels.
        y: Of its thorax, in frame pixels.
        heading: Radians from +x towards +y.
        length: Pixels from head to abdomen.
        wing_deg: How far one wing is held out: the right one if positive, the left one if negative.
        gait: The phase of the step cycle, in radians.
        male: Whether the tip of its abdomen is dark.
        brightness: Multiplies its colours.
    """

    x: float
    y: float
    heading: float
    length: float
    wing_deg: float = 0.0
    gait: float = 0.0
    male: bool = False
    brightness: float = 1.0

    @property
    def class_id(self) -> int:
        """The behaviour, as an index into `CLASS_NAMES`."""
        return int(abs(self.wing_deg) >= _EXTENDED_DEG)

    @property
    def box(self) -> Box:
        """The box around the whole animal, legs and wings included."""
        head = self.to_frame(_ellipse(0.28, 0, 0.12, 0.14))
        points = np.vstack([head, self.wing(-1), self.wing(1), *self.legs()])
        x1, y1 = points.min(axis=0) - 1
        x2, y2 = points.max(axis=0) + 2
        return float(x1), float(y1), float(x2), float(y2)

    def to_frame(self, points: Array) -> Array:
        """N×2 points in the fly's own coordinates, as frame pixels."""
        return np.asarray(_rotate(points, self.heading) * self.length + (self.x, self.y))

    def wing(self, side: int, width: float = 1.0) -> Array:
        """The outline of the right (`side` 1) or left (-1) wing, in frame pixels. A `width` under 1 is a vein."""
        turn = np.linspace(0, 2 * math.pi, 40)
        along = (1 - np.cos(turn)) / 2
        blade = np.column_stack([-0.70 * along, width * np.sin(turn) * (0.06 + 0.13 * along)])
        spread = math.radians(max(side * self.wing_deg, 3))
        return self.to_frame((_rotate(blade, -spread) + np.array([-0.02, 0.07])) * (1, side))

    def legs(self) -> Iterator[Array]:
        """The joints of each leg in frame pixels. Legs swing in two alternating tripods."""
        for side in (-1, 1):
            for pair, joints in enumerate(_LEGS):
                swing = 0.2 * side * math.sin(self.gait + pair * math.pi)
                yield self.to_frame((_rotate(joints - joints[0], swing) + joints[0]) * (1, side))


@dataclass(frozen=True)
class Scene:
    """A frame and the flies on it, each with its true `box` and `class_id`."""

    image: Image
    flies: tuple[Fly, ...]


def demo_clip() -> Iterator[Scene]:
    """The demo's clip: a male follows a female round the arena, and sings to her in the middle part."""
    floor = draw_arena(np.random.default_rng(_DEMO_SEED))
    middle = FRAME_SIZE / 2
    for index in range(_DEMO_LENGTH):
        bearing = -1.39 + 0.035 * index
        behind = bearing - 2.25 + 0.06 * math.sin(index / 6)
        sway = 0.06 * math.sin(index / 3)
        wing_deg = min(82 + 4 * math.sin(2 * index), 56 + 12 * min(index - 14, 35 - index))
        female = Fly(
            x=middle + 72 * math.cos(bearing),
            y=middle + 72 * math.sin(bearing),
            heading=bearing + 1.4 + sway,
            length=80,
            gait=1.1 * index,
        )
        male = Fly(
            x=middle + 56 * math.cos(behind),
            y=middle + 56 * math.sin(behind),
            heading=behind + 2.3 - sway,
            length=74,
            wing_deg=wing_deg if 14 <= index <= 35 else 0,
            gait=1.3 * index,
            male=True,
        )
        yield draw_scene(floor, [female, male])


def random_scene(rng: np.random.Generator) -> Scene:
    """One to three flies of any size, pose and sex, on a floor of their own. `rng` makes every choice."""
    flies: list[Fly] = []
    for _ in range(rng.integers(1, 4)):
        extended = rng.random() < 0.5
        for _attempt in range(20):
            fly = _random_fly(rng, extended=extended)
            inside = min(fly.box) >= 0 and max(fly.box) <= FRAME_SIZE
            if inside and all(math.hypot(fly.x - other.x, fly.y - other.y) > 85 for other in flies):
                flies.append(fly)
                break
    colour = rng.uniform(150, 230) + rng.uniform(-12, 12, 3)
    return draw_scene(draw_arena(rng, colour=colour.tolist(), grain=rng.uniform(1, 7)), flies)


def _random_fly(rng: np.random.Generator, *, extended: bool) -> Fly:
    bearing = rng.uniform(0, 2 * math.pi)
    radius = 105 * math.sqrt(rng.random())
    least_deg, most_deg = (50, 95) if extended else (0, 15)
    return Fly(
        x=FRAME_SIZE / 2 + radius * math.cos(bearing),
        y=FRAME_SIZE / 2 + radius * math.sin(bearing),
        heading=rng.uniform(0, 2 * math.pi),
        length=rng.uniform(58, 90),
        wing_deg=int(rng.choice([-1, 1])) * rng.uniform(least_deg, most_deg),
        gait=rng.uniform(0, 2 * math.pi),
        male=rng.random() < 0.5,
        brightness=rng.uniform(0.7, 1.25),
    )


def draw_arena(rng: np.random.Generator, *, colour: Sequence[float] = (212, 220, 222), grain: float = 3.0) -> Image:
    """An empty round arena, 320 pixels wide.

    Args:
        rng: Makes the floor's texture.
        colour: The floor's blue, green and red.
        grain: The strength of the texture, in grey levels.
    """
    size = (FRAME_SIZE, FRAME_SIZE)
    texture = sum(
        cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)
        for cells in (7, 60, 170)
    )
    offsets = np.arange(FRAME_SIZE, dtype=np.float32) - (FRAME_SIZE - 1) / 2
    radius = np.hypot(offsets, offsets[:, None])
    # From the middle outwards: the floor, the wall's shadow, its bright rim, and the plate around it.
    light = np.interp(radius, (0, 110, 144, 151, 152, 155, 157, 230), (1, 0.97, 0.9, 0.72, 1.08, 1, 0.5, 0.4))
    floor = light[..., None] * (np.array(colour) + grain * np.atleast_3d(texture))
    return np.asarray(floor.clip(0, 255), np.uint8)


def draw_scene(floor: Image, flies: Sequence[Fly]) -> Scene:
    """Draw flies and their shadows.

    Args:
        floor: The BGR background, such as `draw_arena` gives. It is not changed.
        flies: The animals. A later one covers an earlier one.
    """
    image = floor.copy()
    for fly in flies:
        x1, y1, x2, y2 = (round(edge) for edge in fly.box)
        left = max(x1 - 8, 0)
        top = max(y1 - 8, 0)
        ground = image[top : max(y2 + 8, 0), left : max(x2 + 8, 0)]
        if ground.size:
            sprite = _sprite(fly, left, top, ground.shape[1], ground.shape[0]).astype(np.float32)
            opacity = sprite[..., 3] / 255
            shadow = cv2.GaussianBlur(np.roll(opacity, (2, 2), axis=(0, 1)), (0, 0), 2)
            shown = ((1 - 0.25 * shadow) * (1 - opacity))[..., None]
            ground[:] = (ground * shown + sprite[..., :3] * fly.brightness).clip(0, 255)
    return Scene(image, tuple(flies))


def _sprite(fly: Fly, left: int, top: int, width: int, height: int) -> Array:
    """One fly as premultiplied BGRA, in the given window of the frame."""
    painter = _Painter(fly, left, top, width, height)
    painter.legs()
    painter.abdomen()
    painter.wings()
    painter.thorax_and_head()
    return cv2.resize(painter.canvas, (width, height), interpolation=cv2.INTER_AREA)


class _Painter:
    """Paints the parts of one fly on an enlarged, transparent window of the frame."""

    def __init__(self, fly: Fly, left: int, top: int, width: int, height: int) -> None:
        self.canvas = np.zeros((height * _OVERSAMPLING, width * _OVERSAMPLING, 4), np.uint8)
        self._fly = fly
        self._origin = (left, top)

    def legs(self) -> None:
        for leg in self._fly.legs():
            for joint, thickness in enumerate((0.03, 0.018, 0.01)):
                self._line(leg[joint : joint + 2], (42, 76, 108), thickness)

    def abdomen(self) -> None:
        self._dome(_ellipse(-0.34, 0, 0.28, 0.15), (36, 76, 112), (96, 170, 214))
        across = np.linspace(-1, 1, 9)
        for band in range(5):
            x = -0.2 - 0.085 * band
            reach = 0.135 * math.sqrt(1 - ((x + 0.34) / 0.28) ** 2)
            stripe = np.column_stack([x - 0.03 * (1 - across**2), reach * across])
            self._line(self._fly.to_frame(stripe), (20, 30, 46), 0.032)
        if self._fly.male:
            self._dome(_ellipse(-0.51, 0, 0.115, 0.11), (14, 18, 26), (30, 38, 54))

    def wings(self) -> None:
        canvas = self.canvas
        for side in (-1, 1):
            membrane = cv2.fillPoly(canvas.copy(), self._pixels(self._fly.wing(side)), (168, 160, 152, 255))
            cv2.addWeighted(membrane, 0.4, canvas, 0.6, 0, dst=canvas)
            without_veins = canvas.copy()
            for breadth, thickness in ((1.0, 0.011), (0.62, 0.004), (0.2, 0.004)):
                self._line(self._fly.wing(side, breadth), (62, 78, 96), thickness)
            cv2.addWeighted(canvas, 0.65, without_veins, 0.35, 0, dst=canvas)

    def thorax_and_head(self) -> None:
        self._dome(_ellipse(-0.14, 0, 0.07, 0.065), (28, 58, 92), (66, 120, 168))
        self._dome(_ellipse(0.03, 0, 0.185, 0.145), (26, 56, 90), (70, 130, 182))
        self._dome(_ellipse(0.28, 0, 0.085, 0.12), (30, 62, 98), (78, 138, 188))
        for side in (-1, 1):
            eye = _ellipse(0.285, 0.092 * side, 0.066, 0.048)
            self._dome(eye, (20, 20, 110), (48, 56, 205))
            antenna = np.array([(0.36, 0.02 * side), (0.395, 0.045 * side)])
            self._line(self._fly.to_frame(antenna), (30, 54, 82), 0.012)
            stripe = np.array([(0.14, 0.04 * side), (-0.07, 0.045 * side)])
            self._line(self._fly.to_frame(stripe), (50, 98, 144), 0.012)

    def _pixels(self, points: Array) -> list[Array]:
        """Points of the frame, as OpenCV takes a polygon on the canvas."""
        return [np.rint((points - self._origin + 0.5) * _OVERSAMPLING - 0.5).astype(np.int32)]

    def _line(self, points: Array, colour: Sequence[int], thickness: float) -> None:
        """`points` are in frame pixels, and `thickness` is in lengths of the fly."""
        pen = max(round(thickness * self._fly.length * _OVERSAMPLING), 1)
        cv2.polylines(self.canvas, self._pixels(points), False, (*colour, 255), pen)

    def _dome(self, outline: Array, edge: Sequence[int], crown: Sequence[int]) -> None:
        """Shade an `outline` in the fly's own coordinates, from the colour of its `edge` to that of its `crown`."""
        centre = outline.mean(axis=0)
        for rise in np.linspace(0, 0.95, 8):
            ring = centre + (outline - centre) * math.sqrt(1 - rise**2)
            colour = [low + (high - low) * rise for low, high in zip(edge, crown, strict=True)]
            cv2.fillPoly(self.canvas, self._pixels(self._fly.to_frame(ring)), (*colour, 255))


def _ellipse(x: float, y: float, half_length: float, half_width: float) -> Array:
    turn = np.linspace(0, 2 * math.pi, 32, endpoint=False)
    return np.column_stack([x + half_length * np.cos(turn), y + half_width * np.sin(turn)])


def _rotate(points: Array, angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))
