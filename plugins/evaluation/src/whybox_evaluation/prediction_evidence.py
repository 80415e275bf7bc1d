"""How well one reading of some predictions fits the labels. A wrong reading lies on a label only by chance."""

from __future__ import annotations

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.overlaps import overlaps
from whybox_evaluation.rows import stable_order


def in_label_units(inputs: Inputs, fractions: Boxes) -> Boxes:
    return fractions.scaled(inputs.needed_sizes()) if inputs.dataset.in_pixels else fractions


def labels_found(inputs: Inputs, boxes: Boxes, *, iou: float = 0.5, same_class: bool = False) -> Array:
    """For each image, how many labels have one of the boxes on them. The boxes are in the labels' units."""
    images = len(inputs.dataset.images)
    truth = inputs.dataset.truth
    labels = truth.take(stable_order(truth.image))
    pairs = overlaps(boxes, labels, images)
    matching = (pairs.iou >= iou) & ~labels.flag("crowd")[pairs.true]
    if same_class:
        matching &= boxes.class_id[pairs.found] == labels.class_id[pairs.true]
    return np.bincount(labels.image[np.unique(pairs.true[matching])], minlength=images)


def far_more(found: int, than: int) -> bool:
    return found > 2 * than
