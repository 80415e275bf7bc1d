"""The moving test. Hiding shows what the score needs; moving shows whether the animal is enough."""

from __future__ import annotations

import math

import cv2
import numpy as np

from whybox import Subject
from whybox.arena import difference
from whybox.arrays import Array, Image
from whybox.geometry import box_iou
from whybox_study.presence.cutouts import Cutout
from whybox_study.presence.evidence import Partner
from whybox_study.presence.silhouette import Finder
from whybox_study.regions.results import MIDDLE, OTHER_ANIMAL, OTHER_ARENA, OTHER_PLACE, PASTED_BACK

_SAME_DETECTION = 0.3
"""The IoU from which a detection is of the moved animal."""
_UNLIKE_FLOOR = 24
"""Grey levels from which a pixel is no bare floor."""
_CLUTTER = 0.05
"""The share of such pixels that may lie under a moved animal."""


class MovingTest:
    """All confidences are from detecting afresh. An animal that is not detected counts as 0."""

    def __init__(self, subject: Subject, finder: Finder, animal: Cutout, vacated: Image) -> None:
        self._subject = subject
        self._finder = finder
        self._animal = animal
        self._vacated = vacated

    def moves(self, partner: Partner | None) -> dict[str, float]:
        """The confidence that each move costs, against the animal pasted back alone where it was."""
        animal = self._animal
        at_home = self._confidence(animal, self._vacated)
        lost = {PASTED_BACK: self._subject.target.score - at_home}
        if not at_home:
            return lost
        for name, place in self._places().items():
            lost[name] = at_home - self._confidence(animal, self._vacated, place)
        if partner is None:
            return lost
        guest = partner.animal
        if partner.elsewhere:
            lost[OTHER_ARENA] = at_home - self._confidence(animal, partner.vacated, guest.centre, _gain(animal, guest))
        if partner.class_name != self._subject.target.class_name:
            here = self._confidence(guest, self._vacated, animal.centre, _gain(guest, animal))
            lost[OTHER_ANIMAL] = here - self._confidence(guest, partner.vacated)
        return lost

    def _confidence(self, animal: Cutout, host: Image, centre: Array | None = None, gain: float = 1) -> float:
        """That the animal is of the target's class, once it is pasted on the `host`."""
        picture, box = animal.pasted(host, centre, gain)
        class_id = self._subject.target.class_id
        of_class = [found for found in self._subject.detect(picture) if found.class_id == class_id]
        return max((found.score for found in of_class if box_iou(found.box, box) >= _SAME_DETECTION), default=0.0)

    def _places(self) -> dict[str, Array]:
        """Bare floor on the opposite side of the frame, and in the middle of where animals were seen.

        Animals that keep to the wall are at the wall on the opposite side too.
        """
        x0, y0, x1, y1 = self._animal.rect
        width, height = x1 - x0, y1 - y0
        bare = self._bare_places(width, height)
        movers = self._finder.movers
        seen = np.array(movers.places if movers else ()).reshape(-1, 2)
        possible = np.vstack([bare, seen])
        away = possible[_distances(possible, self._animal.centre) >= math.sqrt(width * height)]
        places = {}
        if len(away):
            opposite = self._vacated.shape[1::-1] - self._animal.centre
            places[OTHER_PLACE] = _nearest(away, opposite)
        if len(bare):
            known = seen if len(seen) else bare
            places[MIDDLE] = _nearest(bare, (known.min(axis=0) + known.max(axis=0)) / 2)
        return places

    def _bare_places(self, width: int, height: int) -> Array:
        """The x and y at which so large an animal would stand on floor like its own."""
        colour = np.median(self._animal.floor[self._animal.silhouette], axis=0).astype(np.uint8)
        unlike = difference(np.asarray(cv2.blur(self._vacated, (5, 5)), np.uint8), colour) > _UNLIKE_FLOOR
        framed = np.pad(unlike, 1, constant_values=True).astype(np.float32)  # beyond the frame there is no floor
        clutter = cv2.blur(framed, (width, height), borderType=cv2.BORDER_REPLICATE)
        step = max(2, min(width, height) // 4)
        rows_and_columns = np.argwhere(clutter[1:-1:step, 1:-1:step] < _CLUTTER) * step
        return rows_and_columns[:, ::-1]


def _distances(places: Array, point: Array) -> Array:
    across, down = (places - point).T
    return np.asarray(np.hypot(across, down))


def _nearest(places: Array, wanted: Array) -> Array:
    return np.asarray(places[_distances(places, wanted).argmin()])


def _gain(guest: Cutout, resident: Cutout) -> float:
    """How much lighter an animal would be in another arena: as far as both the floor and the animal are there."""
    floor = (resident.floor_level + 1) / (guest.floor_level + 1)
    body = (resident.body_level + 1) / (guest.body_level + 1)
    return float(np.clip(body, min(floor, 1), max(floor, 1)))
