"""torchvision's detectors for whybox. Importing this does not import torch."""

from __future__ import annotations

from typing import Any

import whybox

WHYBOX_API = 1

_HEAD_WEIGHTS = ("roi_heads.box_predictor.", "head.classification_head.")


def _accepts(source: whybox.ModelSource) -> bool:
    """Also true of near misses, such as bare weights or a classifier, so that they are told what to give."""
    if source.path is None:
        if isinstance(source.live, dict):
            return _holds_weights(frozenset(map(str, source.live)))
        return any(kind.__module__.startswith("torchvision.models.") for kind in type(source.live).__mro__)
    if any(name.startswith("torchvision.models.detection.") for name in source.pickled_names):
        return True
    return _holds_weights(source.pickled_strings)


def _holds_weights(keys: frozenset[str]) -> bool:
    return {"model_state_dict", "model_type"} <= keys or any(head in key for key in keys for head in _HEAD_WEIGHTS)


def _open(source: whybox.ModelSource, options: whybox.ModelOptions) -> whybox.Adapter:
    import torch

    from whybox_torchvision.dense import FcosAdapter, RetinaNetAdapter, SsdAdapter
    from whybox_torchvision.loading import load
    from whybox_torchvision.rcnn import RcnnAdapter

    adapters: dict[str, type[Any]] = {"ssd": SsdAdapter, "retinanet": RetinaNetAdapter, "fcos": FcosAdapter}
    with torch.inference_mode(False):  # weights made in a caller's inference mode would give no gradients
        detector = load(source)
        adapter: whybox.Adapter = adapters.get(detector.kind, RcnnAdapter)(detector, options)
    return adapter


@whybox.hookimpl
def whybox_adapters() -> list[whybox.Backend]:
    return [
        whybox.Backend(
            name="yoru-torchvision",
            description="a Faster R-CNN, Mask R-CNN, SSD, RetinaNet or FCOS (YORU's .pt, or torchvision's module)",
            accepts=_accepts,
            open=_open,
            takes=("imgsz", "max_det"),
        )
    ]
