"""Where each region lies on one frame. A place that is in doubt is missing, and never guessed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
import shapely.affinity

from whybox import Detection, WhyboxError
from whybox.arena import MARGIN, Shape, box_of, rasterise
from whybox.arrays import Array
from whybox.geometry import as_rotated
from whybox_study.regions.definitions import Region
from whybox_study.regions.shapes import centre_of, disc
from whybox_study.regions.tracks import CENTRE, Animal, key_of

_MOSTLY, _CLEARLY = 0.6, 0.25
"""The share of an animal's keypoints that lie in its box, and by how much that must beat a rival's."""
_ELONGATED = 1.15


@dataclass(frozen=True)
class Marks:
    """All that is known of one event's regions. `animals` is None without tracks, and `masks` are by region name."""

    regions: Sequence[Region] = ()
    masks: dict[str, Array] = field(default_factory=dict)
    animals: Sequence[Animal] | None = None
    track_id: int | None = None


class Missing(Exception):
    """Why a region has no place on this frame."""


class Scene:
    """A target among the other animals, and which of the tracked animals it is."""

    def __init__(self, target: Detection, others: Sequence[Detection], marks: Marks) -> None:
        self.target, self.others, self.marks = target, others, marks

    def animal(self) -> Animal:
        animals, track = self.marks.animals, self.marks.track_id
        if animals is None:
            raise Missing("the video has no keypoints or headings")
        if not animals:
            raise Missing("nothing is tracked on this frame")
        if any(animal.points for animal in animals):
            # A neighbour's one sure point, all of which is in the box, must not beat most of the target's many.
            fits = [(share := self._fit(it), share * len(it.points)) for it in animals]
            best, inside = max(fits)
            close = [share > 0 and (share > best - _CLEARLY or count >= inside) for share, count in fits]
            fitting = list(itertools.compress(animals, close))
        elif track is not None and any(animal.track is not None for animal in animals):
            fitting = [animal for animal in animals if animal.track == track]
        elif self.others:
            raise Missing("without x and y or track_id, the heading may be another animal's")
        else:
            fitting = list(animals)
        if len(fitting) != 1:
            raise Missing("several tracked animals fit the box" if fitting else "no tracked animal fits the box")
        return fitting[0]

    def _fit(self, animal: Animal) -> float:
        """The share of its keypoints in the target's box; 0 if that is few, or they may as well be another's."""
        if not animal.points:
            return 0.0
        points = np.array(list(animal.points.values()))

        def measure(found: Detection) -> tuple[float, float]:
            inside = shapely.contains_xy(box_of(found, margin=MARGIN), *points.T)
            return float(inside.mean()), math.dist(points.mean(axis=0), centre_of(found))

        share, distance = measure(self.target)
        doubt = any(theirs > share - _CLEARLY and far < 2 * distance for theirs, far in map(measure, self.others))
        return 0.0 if share < _MOSTLY or doubt else share

    def heading(self) -> float | None:
        try:
            return self.animal().heading
        except Missing:
            return None

    def axes(self, region: Region) -> Array:
        """The 2×3 matrix from a following region's coordinates to the frame's."""
        x, y, length, width, angle = as_rotated(self.target)
        if region.follows == "heading":
            animal = self.animal()
            if animal.heading is None:
                raise Missing("the heading is not known on this frame")
            (x, y), length, width, angle = animal.points.get(CENTRE, (x, y)), 1.0, 1.0, animal.heading
        elif self.target.obb is None:
            raise Missing("the model gives no rotated box to follow")
        else:
            heading = self.heading()
            if heading is None and max(length, width) < _ELONGATED * min(length, width):
                raise Missing("the box is nearly square, so its long axis is in doubt")
            quarters = int(width > length) if heading is None else round((heading - angle) / (math.pi / 2))
            length, width = (width, length) if quarters % 2 else (length, width)
            angle += quarters * math.pi / 2
        cos, sin = math.cos(angle), math.sin(angle)
        return np.array([[length * cos, -width * sin, x], [length * sin, width * cos, y]])

    def shape(self, region: Region) -> Shape:
        if region.keypoints:
            return self._around_keypoints(region, [key_of(name) for name in region.keypoints])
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
        animals = [target] if region.kind == "target" else [it for it in self.marks.animals or () if it is not target]
        hulls = [
            shapely.MultiPoint([animal.points[name] for name in names]).convex_hull
            for animal in animals
            if animal.points.keys() >= set(names)
        ]
        if not hulls:
            unsure = ", ".join(name for name in names if any(name not in animal.points for animal in animals))
            raise Missing(f"{unsure} is not tracked with certainty" if animals else "no other animal is tracked")
        if region.kind == "target":
            if not box_of(self.target, margin=0.5).covers(hulls[0]):
                raise Missing("a keypoint lies far from the box")
        elif any(box_of(self.target).covers(hull) for hull in hulls):
            raise Missing("another animal's keypoints lie within the target's box")
        return shapely.union_all([hull.buffer(region.radius or 0, quad_segs=16) for hull in hulls])

    def mask(self, region: Region, size: tuple[int, ...]) -> Array:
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


def plain_shape(region: Region) -> Shape:
    """A polygon, circle or ring in its own coordinates."""
    if region.ring:
        x, y, inner, outer = region.ring
        return disc(x, y, outer).difference(disc(x, y, inner))
    return disc(*region.circle) if region.circle else shapely.make_valid(shapely.Polygon(region.polygon)).buffer(0)


def _turned(shape: Shape) -> Shape:
    return shapely.affinity.scale(shape, -1, -1, origin=(0, 0))


def is_symmetric(shape: Shape) -> bool:
    """Whether it is the same whichever end is the head."""
    return bool(shape.symmetric_difference(_turned(shape)).area <= 0.02 * shape.area)
