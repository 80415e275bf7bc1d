"""A frame of nine real arenas, and what the `sahi` package finds on it."""

import logging
import os
from unittest import mock

import cv2
import numpy as np

from support.shared import FLIES, fly_frame, needs


def one_arena_nine_times():
    """1920×1440, with the same two flies in each arena."""
    return np.tile(fly_frame("two-flies"), (3, 3, 1))


def nine_arenas(number=0):
    """3×3 labelled frames as one of 1920×1440, and the path of each. Each number has other frames."""
    paths = sorted(needs(FLIES / "labelled").glob("*.jpg"))[number::13][:9]
    pictures = [cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) for path in paths]
    return np.vstack([np.hstack(pictures[row : row + 3]) for row in (0, 3, 6)]), paths


@mock.patch.dict(os.environ)  # sahi hides the GPUs from all that comes later
def sahi_of_weights(path, conf=0.25):
    """sahi's own wrapper of an Ultralytics checkpoint. It has no option for NMS's IoU, which stays at 0.7."""
    from sahi.models.ultralytics import UltralyticsDetectionModel

    from support.ultralytics_models import open_with_vendor

    return UltralyticsDetectionModel(model=open_with_vendor(path), confidence_threshold=conf, device="cpu")


@mock.patch.dict(os.environ)
def sahi_of_function(detect, conf=0.25):
    """A model for sahi, from a function that gives whybox's detections of a BGR image."""
    import torch
    from sahi.models.ultralytics import UltralyticsDetectionModel

    class Function(UltralyticsDetectionModel):
        has_mask = is_obb = False

        def perform_batch_inference(self, images):
            found = [detect(np.ascontiguousarray(image[:, :, ::-1])) for image in images]
            self._original_predictions = [torch.from_numpy(rows(each, ranked=False)) for each in found]
            self._original_shapes = [image.shape for image in images]

    names = {str(class_id): str(class_id) for class_id in range(10)}
    return Function(load_at_init=False, device="cpu", confidence_threshold=conf, category_mapping=names)


def sahi_rows(model, frame, tile, overlap=0.2):
    """sahi's sliced prediction with its defaults, in the layout of `rows`."""
    from sahi.predict import get_sliced_prediction

    logging.getLogger("sahi").setLevel(logging.ERROR)
    result = get_sliced_prediction(frame[:, :, ::-1], model, *tile, overlap, overlap, verbose=0)
    found = [[*each.bbox.to_xyxy(), each.score.value, each.category.id] for each in result.object_prediction_list]
    return _ranked(np.array(found, np.float64).reshape(-1, 6))


def rows(detections, *, ranked=True):
    """x1, y1, x2, y2, score and class of each detection, in an order that does not depend on the given one."""
    table = np.array([[*each.box, each.score, each.class_id] for each in detections], np.float64).reshape(-1, 6)
    return _ranked(table) if ranked else table


def _ranked(table):
    return table[np.lexsort((*table.T[[3, 2, 1, 0, 5]], -table[:, 4]))]
