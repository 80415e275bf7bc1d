"""The moving test. Hiding shows what the score needs; moving shows whether the animal is enough."""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np

from whybox import Edit, Subject
from whybox.arrays import Array, Box, Image
from whybox.floor import difference
from whybox.geometry import box_iou
from whybox_study.presence.change import gain_of
from whybox_study.presence.clues import Partner
from whybox_study.presence.cutouts import Cutout
from whybox_study.presence.finding import Finder
from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.regions.results import (
    DARKER_FLOOR,
    LIGHTER_FLOOR,
    OTHER_ANIMAL,
    OTHER_ARENA,
    OTHER_LIGHT,
    OTHER_PLACE,
    PASTED_BACK,
)

_SAME_DETECTION = 0.3
"""The IoU from which a detection is of the moved animal."""
_UNLIKE_FLOOR, _CLUTTER = 24, 0.05
"""Grey levels from which a pixel is no bare floor, and the share of such pixels under a moved animal."""
_OTHER_LIGHT = 0.04
"""A light of the video is tried only if a channel differs from the frame's by this share."""
_RARE = 0.1
"""The share of its frames with the most different light that is passed over, such as a black first one."""


class MovingTest:
    """All confidences are from detecting afresh. An animal that is not detected counts as 0."""

    def __init__(self, subject: Subject, finder: Finder, animal: Cutout, vacated: Image) -> None:
        self._subject, self._finder, self._animal, self._vacated = subject, finder, animal, vacated
        self._centre = _centre(animal.box)

    def _confidence(self, picture: Image, box: Box) -> float:
        ours = (it for it in self._subject.detect(picture) if it.class_id == self._subject.target.class_id)
        return max((it.score for it in ours if box_iou(it.box, box) >= _SAME_DETECTION), default=0.0)

    def moves(self, partner: Partner | None, random: np.random.Generator) -> dict[str, float]:
        """The confidence that each move costs, against the animal pasted back alone where it was."""
        at_home = self._confidence(*self._animal.pasted(self._vacated))
        lost = {PASTED_BACK: self._subject.target.score - at_home}
        if not at_home:
            return lost
        if places := self._places(random):
            away = [self._confidence(*self._animal.pasted(self._vacated, place)) for place in places]
            lost[OTHER_PLACE] = at_home - float(np.mean(away))
        if partner and partner.elsewhere:
            there = self._animal.pasted(partner.vacated, _centre(partner.box), _gain(self._animal, partner.animal))
            lost[OTHER_ARENA] = at_home - self._confidence(*there)
        if partner and partner.class_name != self._subject.target.class_name:
            here = partner.animal.pasted(self._vacated, self._centre, _gain(partner.animal, self._animal))
            lost[OTHER_ANIMAL] = self._confidence(*here) - self._confidence(*partner.animal.pasted(partner.vacated))
        return lost

    def _places(self, random: np.random.Generator) -> list[Array]:
        """The farthest place at which an animal was seen, and any place on floor like its own."""
        x0, y0, x1, y1 = self._animal.rect
        width, height = x1 - x0, y1 - y0
        colour = np.median(self._animal.floor[self._animal.silhouette], axis=0).astype(np.uint8)
        unlike = difference(np.asarray(cv2.blur(self._vacated, (5, 5)), np.uint8), colour) > _UNLIKE_FLOOR
        framed = np.pad(unlike, 1, constant_values=True).astype(np.float32)  # beyond the frame there is no floor
        clutter = cv2.blur(framed, (width, height), borderType=cv2.BORDER_REPLICATE)
        step = max(2, min(width, height) // 4)
        bare = np.argwhere(clutter[1:-1:step, 1:-1:step] < _CLUTTER)[:, ::-1] * step
        seen = np.array(self._finder.movers.places if self._finder.movers else ()).reshape(-1, 2)
        bare, seen = (it[np.hypot(*(it - self._centre).T) >= math.sqrt(width * height)] for it in (bare, seen))
        known = seen if len(seen) else bare
        farthest = [known[np.hypot(*(known - self._centre).T).argmax()]] if len(known) else []
        return farthest + ([random.choice(bare)] if len(bare) else [])

    def relit(self) -> Iterator[tuple[str, Edit]]:
        """The frame with all but the animal lighter and darker, and in the video's most different light."""
        frame, animal, arena = self._subject.frame, self._animal, self._finder.arena
        whole = (0, 0, frame.shape[1], frame.shape[0])
        x0, y0, x1, y1 = animal.rect
        for name, change in ((LIGHTER_FLOOR, LIGHT_STEP), (DARKER_FLOOR, -LIGHT_STEP)):
            picture = np.asarray(cv2.LUT(frame, (np.arange(256) + change).clip(0, 255).astype(np.uint8)), np.uint8)
            picture[y0:y1, x0:x1] = (animal.pixels + change * (1 - animal.solid[..., None])).round().clip(0, 255)
            yield name, Edit(whole, picture)
        if arena and arena.lights and self._finder.floor is not None:
            gains = sorted(np.divide(arena.lights, gain_of(frame, arena.picture)), key=_unlikeness)
            gain = gains[-1 - int(_RARE * len(gains))]
            if _unlikeness(gain) >= _OTHER_LIGHT:
                yield OTHER_LIGHT, Edit(whole, np.asarray(cv2.transform(frame, np.diag(gain)), np.uint8))


def _unlikeness(gain: Array) -> float:
    return float(np.abs(np.log(gain)).max())


def _centre(box: Box) -> Array:
    return np.asarray(np.add(box[:2], box[2:]) / 2)


def _gain(guest: Cutout, resident: Cutout) -> float:
    """How much lighter an animal would be in another arena: as far as both the floor and the animal are there."""
    floor = (resident.floor_level + 1) / (guest.floor_level + 1)
    body = (resident.body_level + 1) / (guest.body_level + 1)
    return float(np.clip(body, min(floor, 1), max(floor, 1)))
