"""The tutorial's drawn experiment: a male fly sings while a lamp beside his arena shows that the stimulus is on."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.demo.scene import Fly, draw_arena, draw_scene

SIZE = 256
FRAMES = 48
FPS = 6
LAMP = (24, 24)
_LAMP_RADIUS = 15
_LAMP_ON = ((50, 50, 55), (40, 70, 255), (190, 225, 255))
_LAMP_OFF = ((50, 50, 55), (45, 45, 75), (55, 55, 90))
"""The colours of its rings, from the outside."""
_BOUTS = 2
_BOUT_FRAMES = 9
"""He sings for less than half of a video, so the lamp is off in the median of its frames."""


@dataclass(frozen=True)
class Recording:
    """One male in his own arena: a pose and a picture for each frame. The pictures have no lamp yet."""

    poses: list[Fly]
    pictures: list[Image]

    @property
    def song(self) -> Array:
        """Whether he holds a wing out, on each frame."""
        return np.array([pose.class_id for pose in self.poses], bool)

    def frames(self, lit: Array) -> list[Image]:
        """The video, with the lamp on where `lit` says so."""
        return [_with_lamp(picture, on) for picture, on in zip(self.pictures, lit, strict=True)]


def record(rng: np.random.Generator, contrast: float = 1.0, bout_frames: int = _BOUT_FRAMES) -> Recording:
    """`contrast` is that of the wall and the plate around it: at 0 the floor fills the frame, and is plain."""
    colour = rng.uniform(195, 225) + rng.uniform(-6, 6, 3)
    arena = draw_arena(rng, colour=colour.tolist(), grain=rng.uniform(2, 4))
    small = cv2.resize(arena, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    floor = np.asarray((colour + contrast * (small - colour)).clip(0, 255), np.uint8)
    poses = _walk(rng, bout_frames)
    return Recording(poses, [_picture(floor, pose) for pose in poses])


def bouts(rng: np.random.Generator, bout_frames: int = _BOUT_FRAMES) -> Array:
    """Whether a bout is going on, for each frame. Each part of the video has one, at a random time."""
    part = FRAMES // _BOUTS
    since = np.arange(part) - rng.integers(0, part - bout_frames + 1, (_BOUTS, 1))
    return np.asarray((since >= 0) & (since < bout_frames)).ravel()


def _walk(rng: np.random.Generator, bout_frames: int = _BOUT_FRAMES) -> list[Fly]:
    """He goes round the arena, swerving, so that no place is covered for long."""
    length = rng.uniform(54, 64)
    brightness = rng.uniform(0.85, 1.15)
    direction = rng.choice([-1, 1])
    bearings = rng.uniform(0, 2 * math.pi) + direction * np.cumsum(rng.uniform(0.1, 0.25, FRAMES))
    swerve = rng.uniform(0, 2 * math.pi) + rng.uniform(0.3, 0.5) * np.arange(FRAMES)
    sides = rng.choice([-1, 1], _BOUTS).repeat(FRAMES // _BOUTS)
    wings = sides * np.where(bouts(rng, bout_frames), rng.uniform(70, 95, FRAMES), rng.uniform(0, 12, FRAMES))
    return [
        Fly(
            x=SIZE / 2 + (56 + 14 * math.sin(phase)) * math.cos(bearing),
            y=SIZE / 2 + (56 + 14 * math.sin(phase)) * math.sin(bearing),
            heading=bearing + direction * (math.pi / 2 - 0.5 * math.cos(phase)),
            length=length,
            wing_deg=wing,
            gait=rng.uniform(0, 2 * math.pi),
            male=True,
            brightness=brightness,
        )
        for bearing, phase, wing in zip(bearings, swerve, wings, strict=True)
    ]


def _picture(floor: Image, pose: Fly) -> Image:
    """He has a dark spot near the tip of each wing, as males of Drosophila suzukii do."""
    picture = draw_scene(floor, [pose]).image
    for side in (-1, 1):
        # In sixteenths of a pixel, which is what `shift=4` means.
        x, y = np.rint(16 * pose.wing(side)[12:28].mean(axis=0)).astype(int).tolist()
        cv2.circle(picture, (x, y), round(16 * 0.075 * pose.length), (48, 52, 60), cv2.FILLED, cv2.LINE_AA, shift=4)
    return picture


def _with_lamp(picture: Image, on: bool) -> Image:
    frame = picture.copy()
    rings = _LAMP_ON if on else _LAMP_OFF
    for share, colour in zip((1, 0.85, 0.5), rings, strict=True):
        cv2.circle(frame, LAMP, round(share * _LAMP_RADIUS), colour, cv2.FILLED, cv2.LINE_AA)
    return frame
