"""A frame divided into regions, so that each pixel belongs to one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from whybox import WhyboxError
from whybox.arena import MARGIN, box_of, boxes_mask, rasterise
from whybox.arrays import Array
from whybox_study.presence.occupants import Occupants
from whybox_study.regions import results
from whybox_study.regions.positions import Missing, Scene
from whybox_study.regions.results import Kind

MAX_REGIONS = 100
SURROUND_SCALE = 2.0
NO_ANIMAL = "the box holds no animal"


@dataclass
class Placed:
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


class _Claims:
    """A pixel goes to the first region that claims it."""

    def __init__(self, size: tuple[int, ...], count: int) -> None:
        self.unclaimed = count - 1
        self.labels = np.full(size[:2], self.unclaimed, np.uint8)

    def claim(self, label: int, mask: Array) -> int:
        free = mask & (self.labels == self.unclaimed)
        self.labels[free] = label
        return int(np.count_nonzero(free))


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
    named = sorted(scene.marks.regions, key=lambda region: results.KINDS.index(region.kind))
    if len(named) > MAX_REGIONS:
        raise WhyboxError("invalid_config", f"An event has {len(named)} regions. Keep to {MAX_REGIONS}.")
    placed = [Placed(region.name, region.kind) for region in named]
    target, others, floor, surround, background = range(len(named), len(named) + 5)
    claims = _Claims(size, background + 1)
    is_empty = found is not None and found.target.holds == "none"
    silhouette = found.target.silhouette if found else None
    is_split = is_empty or silhouette is not None
    other_boxes = found.others if found else scene.others

    def claim_named(*, early: bool) -> None:
        for label, region in enumerate(named):
            if early == (region.kind != "arena" or region.over_boxes):
                try:
                    if is_empty and region.kind == "target":
                        raise Missing(NO_ANIMAL)
                    mask = scene.mask(region, size)
                    if not (area := int(np.count_nonzero(mask))):
                        raise Missing("it has no pixel on the frame")
                    placed[label].covered_px = area - claims.claim(label, mask)
                    if placed[label].covered_px == area:
                        raise Missing("it lies wholly under an animal or an earlier region")
                except Missing as why:
                    placed[label].missing = str(why)

    claim_named(early=True)
    if not is_empty:
        claims.claim(target, boxes_mask([scene.target], size) if silhouette is None else silhouette)
    claims.claim(others, boxes_mask(other_boxes, size))
    if found:
        claims.claim(others, found.undetected)
    claim_named(early=False)
    claims.claim(floor if is_split else target, boxes_mask([scene.target], size, margin))
    claims.claim(others, boxes_mask(other_boxes, size, margin))
    claims.claim(surround, rasterise(box_of(scene.target, scale=scale), size))

    parted = {region.kind for region in placed if not region.missing}
    placed += [
        Placed(results.REST_OF_TARGET if "target" in parted else results.TARGET, "target"),
        Placed(results.REST_OF_OTHERS if "others" in parted else results.OTHERS, "others"),
        Placed(results.EMPTY_BOX if is_empty else results.FLOOR_IN_BOX, "arena"),
        Placed(results.SURROUND, "arena"),
        Placed(results.BACKGROUND, "arena"),
    ]
    causes = {target: NO_ANIMAL if is_empty else None, others: None if other_boxes else "no other animal is detected"}
    for label in (target, others, floor, surround, background):
        if not (claims.labels == label).any():
            placed[label].missing = causes.get(label) or "nothing is left of it"
    shown = (label for label in range(len(placed)) if label != floor or is_split)
    order = sorted(shown, key=lambda label: results.KINDS.index(placed[label].kind))
    places = np.zeros(len(placed), np.uint8)
    places[order] = range(len(order))
    return Layout([placed[label] for label in order], places[claims.labels], scene.heading())
