"""A frame divided into regions, so that each pixel belongs to one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from whybox import WhyboxError
from whybox.arena import MARGIN, box_of, boxes_mask, rasterise
from whybox.arrays import Array
from whybox_study.presence.occupants import Occupants
from whybox_study.regions import results
from whybox_study.regions.definitions import Region
from whybox_study.regions.positions import Missing, Scene
from whybox_study.regions.results import Kind
from whybox_study.regions.settings import SURROUND_SCALE

MAX_REGIONS = 100
NO_ANIMAL = "the box holds no animal"


@dataclass
class Placed:
    """A region on one frame, or why it is `missing` there."""

    name: str
    kind: Kind
    missing: str | None = None
    covered_px: int = 0
    """What it had to leave to regions that come before it."""


@dataclass(frozen=True)
class Layout:
    """`labels` has, for each pixel, the place of its region in `regions`."""

    regions: list[Placed]
    labels: Array
    heading: float | None


def lay_out(
    scene: Scene,
    size: tuple[int, ...],
    margin: float = MARGIN,
    scale: float = SURROUND_SCALE,
    found: Occupants | None = None,
) -> Layout:
    """Animals claim their pixels before the arena does, so hiding the arena never hides an animal.

    Only a region that asks to lie `over_boxes` comes before them. Unless an animal was `found` with an outline, or
    was found not to be there, the target is its whole box.
    """
    claims = _Claims(scene, size, found)
    claims.claim_named(before_animals=True)
    claims.claim_animals()
    claims.claim_named(before_animals=False)
    claims.claim_surroundings(margin, scale)
    return claims.layout()


class _Claims:
    """A pixel goes to the first region that claims it. What nobody claims is the background."""

    def __init__(self, scene: Scene, size: tuple[int, ...], found: Occupants | None) -> None:
        self._scene = scene
        self._size = size
        self._found = found
        self._is_empty = found is not None and found.target.holds == "none"
        self._silhouette = found.target.silhouette if found else None
        self._floor_is_apart = self._is_empty or self._silhouette is not None
        self._other_boxes = found.others if found else scene.others

        self._named = sorted(scene.marks.regions, key=lambda region: results.KINDS.index(region.kind))
        count = len(self._named)
        if count > MAX_REGIONS:
            raise WhyboxError("invalid_config", f"An event has {count} regions. Keep to {MAX_REGIONS}.")
        self._placed = [Placed(region.name, region.kind) for region in self._named]
        # The labels of the regions that need no set-up follow those of the named ones.
        self._target, self._others, self._floor, self._surround, self._background = range(count, count + 5)
        self._labels = np.full(size[:2], self._background, np.uint8)

    def claim_named(self, *, before_animals: bool) -> None:
        for label, region in enumerate(self._named):
            comes_first = region.kind != "arena" or region.over_boxes
            if comes_first != before_animals:
                continue
            try:
                self._claim_region(label, region)
            except Missing as why:
                self._placed[label].missing = str(why)

    def claim_animals(self) -> None:
        if not self._is_empty:
            pixels = boxes_mask([self._scene.target], self._size) if self._silhouette is None else self._silhouette
            self._claim(self._target, pixels)
        self._claim(self._others, boxes_mask(self._other_boxes, self._size))
        if self._found:
            self._claim(self._others, self._found.undetected)

    def claim_surroundings(self, margin: float, scale: float) -> None:
        """The rest of each box with its margin, and then the target's surround."""
        rest_of_box = self._floor if self._floor_is_apart else self._target
        self._claim(rest_of_box, boxes_mask([self._scene.target], self._size, margin))
        self._claim(self._others, boxes_mask(self._other_boxes, self._size, margin))
        self._claim(self._surround, rasterise(box_of(self._scene.target, scale=scale), self._size))

    def layout(self) -> Layout:
        """With the regions in the order of their kinds."""
        placed = [*self._placed, *self._built_in()]
        listed = [label for label in range(len(placed)) if label != self._floor or self._floor_is_apart]
        listed.sort(key=lambda label: results.KINDS.index(placed[label].kind))
        new_labels = np.zeros(len(placed), np.uint8)
        new_labels[listed] = range(len(listed))
        return Layout([placed[label] for label in listed], new_labels[self._labels], self._scene.heading())

    def _claim(self, label: int, mask: Array) -> int:
        """Gives the number of pixels that were still free."""
        free = mask & (self._labels == self._background)
        self._labels[free] = label
        return int(np.count_nonzero(free))

    def _claim_region(self, label: int, region: Region) -> None:
        if self._is_empty and region.kind == "target":
            raise Missing(NO_ANIMAL)
        mask = self._scene.mask(region, self._size)
        area = int(np.count_nonzero(mask))
        if not area:
            raise Missing("it has no pixel on the frame")
        claimed = self._claim(label, mask)
        self._placed[label].covered_px = area - claimed
        if not claimed:
            raise Missing("it lies wholly under an animal or an earlier region")

    def _built_in(self) -> list[Placed]:
        """The regions that need no set-up, in the order of their labels."""
        with_parts = {region.kind for region in self._placed if not region.missing}
        regions = [
            Placed(results.REST_OF_TARGET if "target" in with_parts else results.TARGET, "target"),
            Placed(results.REST_OF_OTHERS if "others" in with_parts else results.OTHERS, "others"),
            Placed(results.EMPTY_BOX if self._is_empty else results.FLOOR_IN_BOX, "arena"),
            Placed(results.SURROUND, "arena"),
            Placed(results.BACKGROUND, "arena"),
        ]
        for label, region in enumerate(regions, self._target):
            if not (self._labels == label).any():
                region.missing = self._why_missing(label)
        return regions

    def _why_missing(self, label: int) -> str:
        if label == self._target and self._is_empty:
            return NO_ANIMAL
        if label == self._others and not self._other_boxes:
            return "no other animal is detected"
        return "nothing is left of it"
