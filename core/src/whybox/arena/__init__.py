"""The animals and the floor on a frame. whybox's own baselines and plugins share it, and it is not promised."""

from whybox.arena._floor import Outside, difference, floor_colour, outside_of
from whybox.arena._masks import MARGIN, Shape, box_of, boxes_mask, rasterise

__all__ = [
    "MARGIN",
    "Outside",
    "Shape",
    "box_of",
    "boxes_mask",
    "difference",
    "floor_colour",
    "outside_of",
    "rasterise",
]
