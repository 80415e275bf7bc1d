"""From a checkpoint to a network that is ready to run."""

from __future__ import annotations

import torch
from torch import nn

from whybox import ModelSource, WhyboxError
from whybox.torchkit import load_checkpoint
from whybox_yolov5 import PICKLED_CLASS
from whybox_yolov5.layers import BY_PICKLED_NAME, Conv, Detect, Layer, Network

_DATA_PARALLEL = "torch.nn.parallel.data_parallel.DataParallel"


def load_network(source: ModelSource) -> Network:
    """The checkpoint's network (its averaged weights, if it has them), fused, in float32."""

    def resolve(name: str) -> type | None:
        if name == _DATA_PARALLEL:
            return Layer
        match = PICKLED_CLASS.fullmatch(name)
        if match and match[1] not in BY_PICKLED_NAME:
            raise WhyboxError(
                "model_unsupported",
                f"{source} holds a {match[1]}, which is no part of a YOLOv5 box detector that whybox knows. "
                "If it is a detector, export it to ONNX with its own software and give that.",
            )
        return BY_PICKLED_NAME[match[1]] if match else None

    content = load_checkpoint(source, resolve)
    network = (content.get("ema") or content.get("model")) if isinstance(content, dict) else content
    if type(network) is Layer:
        network = network.module
    if not isinstance(network, Network) or not isinstance(network.model[-1], Detect):
        raise WhyboxError(
            "model_unsupported",
            f"{source} holds no whole YOLOv5 detector. Give the trainer's best.pt or last.pt.",
        )
    network.float()
    with torch.no_grad():
        for layer in list(network.modules()):
            if isinstance(layer, Conv):
                layer.fuse()
            elif isinstance(layer, nn.Hardswish):
                layer.inplace = True  # torch 1.6 saved it without
    return network


def yoru_can_load(source: ModelSource) -> bool:
    """Whether the file names the classes as YORU has them. Else YORU would import what the file asks for."""
    ours = [name for name in source.pickled_names if PICKLED_CLASS.fullmatch(name)]
    return _DATA_PARALLEL not in source.pickled_names and all(name.startswith(("models.", "yoru.")) for name in ours)
