"""Ultralytics' detectors for whybox. Importing this imports neither torch nor ultralytics."""

from __future__ import annotations

import functools

import whybox

WHYBOX_API = 1


def class_names_in(source: whybox.ModelSource) -> set[str]:
    """The bare names of Ultralytics' classes in a checkpoint, or of those that a live model is made of."""
    if source.path:
        names = set(source.pickled_names)
    else:
        parts = (source.live, getattr(source.live, "model", None))
        names = {f"{cls.__module__}.{cls.__name__}" for part in parts for cls in type(part).__mro__}
    return {
        name.rpartition(".")[2] for name in names if name.startswith(("ultralytics.nn.", "ultralytics.engine.model."))
    }


def _is_rtdetr(source: whybox.ModelSource) -> bool:
    if source.path:
        return "RTDETRDecoder" in class_names_in(source)
    parts = source.live.modules() if class_names_in(source) else ()
    return any(type(part).__name__ == "RTDETRDecoder" for part in parts)


def _open(source: whybox.ModelSource, options: whybox.ModelOptions, *, end_to_end: bool = False) -> whybox.Adapter:
    import torch

    from whybox_ultralytics.loading import Network
    from whybox_ultralytics.rtdetr import RtDetrAdapter
    from whybox_ultralytics.yolo import YoloAdapter

    with torch.inference_mode(False):  # weights made in a caller's inference mode would give no gradients
        network = Network(source, options, end_to_end=end_to_end)
        return RtDetrAdapter(network) if network.task == "rtdetr" else YoloAdapter(network)


@whybox.hookimpl
def whybox_adapters() -> list[whybox.Backend]:
    return [
        whybox.Backend(
            name="yoru-ultralytics",
            description="an Ultralytics YOLO checkpoint (.pt)",
            accepts=lambda source: bool(class_names_in(source)) and not _is_rtdetr(source),
            open=_open,
            takes=("imgsz", "max_det"),
        ),
        whybox.Backend(
            name="yoru-rtdetr",
            description="an Ultralytics RT-DETR checkpoint (.pt)",
            accepts=_is_rtdetr,
            open=_open,
            takes=("imgsz", "max_det"),
        ),
        whybox.Backend(
            name="ultralytics-end-to-end",
            description="the one-to-one head of a YOLOv10 or YOLO26 checkpoint, as with predict(nms=False)",
            open=functools.partial(_open, end_to_end=True),
            takes=("imgsz", "max_det"),
        ),
    ]
