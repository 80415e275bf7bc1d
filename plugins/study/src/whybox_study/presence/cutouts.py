"""An animal cut out of its frame, and the frame without its animals."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from whybox import Detection
from whybox.arena import difference, floor_colour
from whybox.arrays import Array, Box, Image, Rect
from whybox_study.presence.change import FAINT
from whybox_study.presence.masks import grown, joined_to
from whybox_study.presence.silhouette import Finder, Presence
from whybox_study.regions.shapes import bounds


@dataclass(frozen=True)
class Cutout:
    """The arrays cover `rect`. `floor` is what lies under the animal."""

    rect: Rect
    box: Box
    pixels: Image
    floor: Image
    silhouette: Array
    solid: Array
    """1 on the body. At its edge, the share of a pixel that it covers. Elsewhere the floor shines through."""

    @property
    def centre(self) -> Array:
        """Of its box."""
        return np.asarray(np.add(self.box[:2], self.box[2:]) / 2)

    @property
    def body_level(self) -> float:
        return float(np.average(self.pixels.mean(axis=2), weights=self.solid))

    @property
    def floor_level(self) -> float:
        return float(self.floor[self.silhouette].mean())

    def pasted(self, host: Image, centre: Array | None = None, gain: float = 1) -> tuple[Image, Box]:
        """The host with the animal on it, as near to `centre` as it fits, and its box there.

        The body is copied. Faint parts keep their difference from the floor, so no old floor comes along.
        """
        x0, y0, x1, y1 = self.rect
        height, width = host.shape[:2]
        shift = np.zeros(2) if centre is None else centre - self.centre
        across, down = np.clip(shift.round(), (-x0, -y0), (width - x1, height - y1)).astype(int)
        picture = host.copy()
        window = picture[y0 + down : y1 + down, x0 + across : x1 + across]
        new_floor = (1 - self.solid[..., None]) * (window - gain * self.floor.astype(np.float32))
        blended = (gain * self.pixels.astype(np.float32) + new_floor).round().clip(0, 255)
        window[self.silhouette] = blended[self.silhouette]
        left, top, right, bottom = self.box
        return picture, (left + across, top + down, right + across, bottom + down)


def cut_out(finder: Finder, target: Detection, presence: Presence) -> tuple[Cutout | None, Image]:
    """The animal, if it has an outline, and the frame without the animals that have one. A lamp stays as it is."""
    finder, _ = finder.without_remnants(target)
    vacated = _vacated(finder, presence.silhouette)
    if presence.body is None or presence.silhouette is None or not presence.body.any():
        return None, vacated
    if (finder.change[presence.body] == 0).mean() > 0.1:  # it is in the empty arena too, or there is none
        vacated[presence.silhouette] = floor_colour(finder.frame, target, [])
    rect = bounds(presence.silhouette)
    x0, y0, x1, y1 = rect
    window = np.s_[y0:y1, x0:x1]
    pixels = finder.frame[window].copy()
    floor = vacated[window].copy()
    silhouette = presence.silhouette[window].copy()
    solid = _solid(pixels, floor, presence.body[window], silhouette)
    return Cutout(rect, target.box, pixels, floor, silhouette, solid), vacated


def _vacated(finder: Finder, silhouette: Array | None) -> Image:
    """A copy of the frame, with the empty arena in place of the animals if there is one."""
    vacated = finder.frame.copy()
    if finder.floor is None or finder.arena is None:
        return vacated
    animals = grown(joined_to(finder.change > FAINT, finder.bodies), 2)
    if finder.arena.blinking is not None:
        animals &= ~finder.arena.blinking
    if silhouette is not None:
        animals |= silhouette
    cv2.copyTo(finder.floor, animals.view(np.uint8), vacated)
    return vacated


def _solid(pixels: Image, floor: Image, body: Array, silhouette: Array) -> Array:
    unlike = difference(pixels, floor).astype(np.float32)
    usual = max(float(np.median(unlike[body])), 1)
    covered = np.minimum(unlike / usual, 1)
    edge = grown(body, 3) & silhouette
    return np.where(body, 1, covered * edge)
