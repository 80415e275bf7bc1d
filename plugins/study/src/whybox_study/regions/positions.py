"""Where each region lies on one frame. A place that is in doubt is missing, and never guessed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
import shapely.affinity

from whybox import Detection, WhyboxError
from whybox.arena import Shape, box_of, rasterise
from whybox.arrays import Array
from whybox.geometry import as_rotated
from whybox_study.regions.definitions import Region
from whybox_study.regions.shapes import centre_of, disc, share_in_box
from whybox_study.regions.track_formats.poses import CENTRE, key_of_wanted
from whybox_study.regions.tracks import Animal

_MOSTLY = 0.6
"""The share of an animal's keypoints that must lie in its box."""
_CLEARLY = 0.25
"""By how much that share must beat a rival's."""
_ELONGATED = 1.15
"""The ratio of its sides from which a box has a long axis."""


@dataclass(frozen=True)
class Marks:
    """All that is known of one event's regions. `animals` is None without tracks, and `masks` are by region name.

    Stored runs hold a hash in which the fields' names have a part.
    """

    regions: Sequence[Region] = ()
    masks: dict[str, Array] = field(default_factory=dict)
    animals: Sequence[Animal] | None = None
    track_id: int | None = None


class Missing(Exception):
    """Why a region has no place on this frame."""


class Scene:
    """A target among the other animals, and which of the tracked animals it is."""

    def __init__(self, target: Detection, others: Sequence[Detection], marks: Marks) -> None:
        self.target = target
        self.others = others
        self.marks = marks

    def animal(self) -> Animal:
        """The tracked animal that is the target. It raises `Missing` unless exactly one fits."""
        fitting = self._fitting_animals()
        if not fitting:
            raise Missing("no tracked animal fits the box")
        if len(fitting) > 1:
            raise Missing("several tracked animals fit the box")
        return fitting[0]

    def _fitting_animals(self) -> list[Animal]:
        animals = self.marks.animals
        if animals is None:
            raise Missing("the video has no keypoints or headings")
        if not animals:
            raise Missing("nothing is tracked on this frame")
        if any(animal.points for animal in animals):
            return self._fitting_by_keypoints(animals)
        if self.marks.track_id is not None and any(animal.track is not None for animal in animals):
            return [animal for animal in animals if animal.track == self.marks.track_id]
        if self.others:
            raise Missing("without x and y or track_id, the heading may be another animal's")
        return list(animals)

    def _fitting_by_keypoints(self, animals: Sequence[Animal]) -> list[Animal]:
        """The animal with the largest share of its keypoints in the box, and its close rivals."""
        shares = [self._share_in_target(animal) for animal in animals]
        counts = [share * len(animal.points) for share, animal in zip(shares, animals, strict=True)]
        best_share, best_count = max(zip(shares, counts, strict=True))
        fitting = []
        for animal, share, count in zip(animals, shares, counts, strict=True):
            # A neighbour's one sure point, all of which is in the box, must not beat most of the target's many.
            if share > 0 and (share > best_share - _CLEARLY or count >= best_count):
                fitting.append(animal)
        return fitting

    def _share_in_target(self, animal: Animal) -> float:
        """The share of its keypoints in the target's box; 0 if that is few, or they may as well be another's."""
        if not animal.points:
            return 0.0
        points = np.array(list(animal.points.values()))
        share = share_in_box(self.target, points)
        if share < _MOSTLY:
            return 0.0
        middle = points.mean(axis=0)
        distance = math.dist(middle, centre_of(self.target))
        for other in self.others:
            if share_in_box(other, points) > share - _CLEARLY and math.dist(middle, centre_of(other)) < 2 * distance:
                return 0.0
        return share

    def heading(self) -> float | None:
        """The target's, in radians from +x towards +y, if it is known."""
        try:
            return self.animal().heading
        except Missing:
            return None

    def axes(self, region: Region) -> Array:
        """The 2×3 matrix from a following region's coordinates to the frame's."""
        return self._axes_of_heading() if region.follows == "heading" else self._axes_of_box()

    def _axes_of_heading(self) -> Array:
        animal = self.animal()
        if animal.heading is None:
            raise Missing("the heading is not known on this frame")
        x, y = animal.points.get(CENTRE, as_rotated(self.target)[:2])
        return _axes(x, y, 1.0, 1.0, animal.heading)

    def _axes_of_box(self) -> Array:
        """x runs along the side of the box that is nearest to the heading, or else along its longer side."""
        if self.target.obb is None:
            raise Missing("the model gives no rotated box to follow")
        x, y, length, width, angle = as_rotated(self.target)
        heading = self.heading()
        if heading is not None:
            quarter_turns = round((heading - angle) / (math.pi / 2))
        elif max(length, width) < _ELONGATED * min(length, width):
            raise Missing("the box is nearly square, so its long axis is in doubt")
        else:
            quarter_turns = 1 if width > length else 0
        if quarter_turns % 2:
            length, width = width, length
        return _axes(x, y, length, width, angle + quarter_turns * math.pi / 2)

    def shape(self, region: Region) -> Shape:
        """In frame pixels, of any region but a mask."""
        if region.keypoints:
            return self._around_keypoints(region, [key_of_wanted(name) for name in region.keypoints])
        shape = plain_shape(region)
        if not region.follows:
            return shape
        axes = self.axes(region)
        if region.both_ends:
            shape = shape.union(_turned(shape))
        elif region.follows == "box" and self.heading() is None and not is_symmetric(shape):
            raise Missing("a rotated box does not say which end is the head")
        return shapely.affinity.affine_transform(shape, [*axes[:, :2].ravel(), *axes[:, 2]])

    def _around_keypoints(self, region: Region, names: list[str]) -> Shape:
        target = self.animal()
        if region.kind == "target":
            animals = [target]
        else:
            animals = [animal for animal in self.marks.animals or () if animal is not target]
        if not animals:
            raise Missing("no other animal is tracked")
        hulls = [
            shapely.MultiPoint([animal.points[name] for name in names]).convex_hull
            for animal in animals
            if animal.points.keys() >= set(names)
        ]
        if not hulls:
            unsure = ", ".join(name for name in names if any(name not in animal.points for animal in animals))
            raise Missing(f"{unsure} is not tracked with certainty")
        if region.kind == "target":
            if not box_of(self.target, margin=0.5).covers(hulls[0]):
                raise Missing("a keypoint lies far from the box")
        elif any(box_of(self.target).covers(hull) for hull in hulls):
            raise Missing("another animal's keypoints lie within the target's box")
        return shapely.union_all([hull.buffer(region.radius or 0, quad_segs=16) for hull in hulls])

    def mask(self, region: Region, size: tuple[int, ...]) -> Array:
        """The region's pixels on a frame of this `size`. It raises `Missing` if the region has no place there."""
        if not region.mask:
            return rasterise(self.shape(region), size)
        mask = self.marks.masks.get(region.name)
        if mask is None or mask.shape != size[:2]:
            raise WhyboxError(
                "invalid_config",
                f"The mask of {region.name} ({region.mask}) is not of the frame's size, {size[1]}×{size[0]}. "
                "Draw it on a frame of this video or, in memory, give it as an array.",
            )
        return mask


def _axes(x: float, y: float, length: float, width: float, angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[length * cos, -width * sin, x], [length * sin, width * cos, y]])


def plain_shape(region: Region) -> Shape:
    """A polygon, circle or ring in its own coordinates."""
    if region.ring:
        x, y, inner, outer = region.ring
        return disc(x, y, outer).difference(disc(x, y, inner))
    if region.circle:
        return disc(*region.circle)
    return shapely.make_valid(shapely.Polygon(region.polygon)).buffer(0)


def _turned(shape: Shape) -> Shape:
    return shapely.affinity.scale(shape, -1, -1, origin=(0, 0))


def is_symmetric(shape: Shape) -> bool:
    """Whether it is the same whichever end is the head."""
    return bool(shape.symmetric_difference(_turned(shape)).area <= 0.02 * shape.area)
