"""What the ids in a bare JSON list of predictions mean.

By COCO's rules they are those of the labels. A trainer names images by their stems instead, and numbers the model's
classes: YOLOv5 and early releases of Ultralytics from 0, later ones from 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from whybox.errors import WhyboxError
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.prediction_evidence import far_more, labels_found
from whybox_evaluation.readers.coco import Listed


def with_right_images(inputs: Inputs, listed: Listed) -> Listed:
    """The image_id 7 may be the labels' image 7, or the one that is named 007.png."""
    if listed.images_by_stem is None:
        return listed
    by_stem = replace(listed.boxes, image=listed.images_by_stem)
    if far_more(labels_found(inputs, by_stem).sum(), labels_found(inputs, listed.boxes).sum()):
        return replace(listed, boxes=by_stem, by_stem=True)
    return listed


def first_class_id(inputs: Inputs, listed: Listed, path: Path, found: Callable[[int], int]) -> int | None:
    """The category_id of the model's first class. None if the ids are those of the labels' COCO file.

    `found` gives how many labels have a prediction of their class on them, if the first class has some id.
    """
    ids = listed.boxes.class_id
    if listed.names or not len(ids):
        return None
    is_yolov5 = path.name.lower().endswith("_predictions.json")
    if inputs.dataset.coco_ids is not None and _has_ids_of_labels(inputs, listed, is_yolov5):
        return None
    if ids.min() < 1:
        return 0
    if listed.of_ultralytics:
        return 1
    classes = len(inputs.yolo_names or inputs.dataset.names or ()) or inputs.dataset.truth.class_id.max(initial=0) + 1
    from_0 = found(0)
    from_1 = found(1)
    if ids.max() == classes and from_1 >= from_0:
        return 1
    if from_1 <= from_0 or is_yolov5:
        return 0
    raise WhyboxError(
        "missing_data",
        f"{path} does not show whether its category_id counts the classes from 0 or from 1. Counted from 1, its boxes "
        f"find {from_1} labels, and otherwise {from_0}. Give the trainer's folder of text files instead, or a whole "
        "COCO file that names its categories.",
    )


def _has_ids_of_labels(inputs: Inputs, listed: Listed, is_yolov5: bool) -> bool:
    boxes = listed.boxes
    if not (listed.by_stem or listed.of_ultralytics or is_yolov5):
        return True
    if inputs.yolo_names:
        return bool(boxes.class_id.max() > len(inputs.yolo_names))  # as COCO's own, which have gaps

    def found(shift: int) -> int:
        shifted: Boxes = replace(boxes, class_id=boxes.class_id + shift)
        return int(labels_found(inputs, shifted, same_class=True).sum())

    are_listed = np.isin(boxes.class_id, list(inputs.dataset.names or boxes.class_id)).all()
    return bool(are_listed and found(0) >= max(found(-1), found(1)))
