"""The detector that the identity check compares with: YORU's, or Ultralytics' own predictor."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import cv2
import numpy as np

from whybox import Detection, Reference
from whybox.arrays import Array, Image
from whybox.records import from_records
from whybox.torchkit import running
from whybox.yoru import yoru_reference
from whybox_ultralytics import vendor
from whybox_ultralytics.loading import Network

_PREDICTORS = {
    "detect": ("models.yolo.detect", "DetectionPredictor"),
    "obb": ("models.yolo.obb", "OBBPredictor"),
    "segment": ("models.yolo.segment", "SegmentationPredictor"),
    "pose": ("models.yolo.pose", "PosePredictor"),
    "rtdetr": ("models.rtdetr", "RTDETRPredictor"),
}
_ROTATED_KEYS = ("cx", "cy", "w", "h", "angle", "conf", "class_id")


def reference_for(network: Network) -> Reference:
    found = _yoru(network) or _predictor(network)

    def detect(frame: Image) -> list[Detection]:
        with running(network.device):
            return list(found.detect(frame))

    return dataclasses.replace(found, detect=detect)


def _yoru(network: Network) -> Reference | None:
    # YORU has no choice of head, and predict drops a segment model's boxes whose masks are empty.
    if network.asked_end_to_end or network.task == "segment":
        return None
    # Nor of size or cap. Ultralytics' predictor, which YORU calls, can be given ours.
    if network.options.has_own_size_or_cap or network.channels == 1:
        return None
    with vendor.undisturbed(), running(network.device):
        found = yoru_reference(network.settings()["backend"], network.source.path, network.options)
        if found:  # the first frame is when ultralytics changes the number of threads
            found.detect(np.zeros((*network.size, 3), np.uint8))
    return found


def _predictor(network: Network) -> Reference:
    module, name = _PREDICTORS[network.task]
    overrides = {
        "mode": "predict",
        "imgsz": list(network.size),
        "conf": network.options.conf,
        "iou": network.options.iou,
        "max_det": network.max_det,
        "device": network.device,
        "rect": True,
        "save": False,
        "verbose": False,
        **({"nms": False} if network.asked_end_to_end else {}),
    }
    with vendor.undisturbed():
        predictor = getattr(vendor.load(module), name)(overrides=overrides)
        predictor.callbacks = {}  # they send usage events, if the caller imported ultralytics online
        predictor.setup_model(copy.deepcopy(network.original), verbose=False)
    predictor.done_warmup = True  # warming up imports torchvision, which takes longer than all the rest
    if network.task in ("segment", "pose"):
        boxes_only = vendor.load("models.yolo.detect").DetectionPredictor.construct_result
        predictor.construct_result = lambda *arguments: boxes_only(predictor, *arguments[:4])

    def as_given(frame: Image) -> Array:
        """Some versions do not turn an array grey themselves."""
        return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None] if network.channels == 1 else frame

    def detect(frame: Image) -> list[Detection]:
        (result,) = predictor(as_given(frame))
        if result.obb is None:
            return from_records(result.boxes.data.tolist(), network.class_names, known_layout=True)
        records: list[Any] = [dict(zip(_ROTATED_KEYS, row, strict=True)) for row in result.obb.data.tolist()]
        return from_records(records, network.class_names)

    def network_input(frame: Image) -> Array:
        predictor.setup_source(as_given(frame))
        return np.asarray(predictor.preprocess([as_given(frame)])[0].cpu().numpy())

    return Reference(f"ultralytics {vendor.version()} ({name})", detect, network_input)
