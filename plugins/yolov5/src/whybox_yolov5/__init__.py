"""Classic YOLOv5 checkpoints for whybox. Importing this does not import torch."""

from __future__ import annotations

import re

import whybox

WHYBOX_API = 1

PICKLED_CLASS = re.compile(r"(?:(?:\w+\.)*yolov5\.)?models\.(?:yolo|common|experimental)\.(\w+)")
"""How YOLOv5's classes are named in a checkpoint, also by the packages that carry a copy of it."""


def _open(source: whybox.ModelSource, options: whybox.ModelOptions) -> whybox.Adapter:
    from whybox_yolov5.adapter import Yolov5Adapter

    return Yolov5Adapter(source, options)


@whybox.hookimpl
def whybox_adapters() -> list[whybox.Backend]:
    return [
        whybox.Backend(
            name="yoru-yolov5",
            description="a YOLOv5 checkpoint (.pt)",
            accepts=lambda source: any(PICKLED_CLASS.fullmatch(name) for name in source.pickled_names),
            open=_open,
            takes=("imgsz", "max_det"),
        )
    ]
