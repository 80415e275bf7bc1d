"""From a checkpoint to a network that is ready to run."""

from __future__ import annotations

import torch
from torch import nn

from whybox import ModelSource, WhyboxError
from whybox.torchkit import load_checkpoint, running, using_every_weight
from whybox_yolov5 import PICKLED_CLASS
from whybox_yolov5.layers import BY_PICKLED_NAME, Conv, Detect, Focus, Layer, Network, Segment

_DATA_PARALLEL = "torch.nn.parallel.data_parallel.DataParallel"
_RELATIVES = {
    "a YOLOv7 checkpoint": {"IDetect", "IAuxDetect", "SPPCSPC", "MP"},
    "a YOLOv9 checkpoint of its authors' software": {"DDetect", "DualDDetect", "RepNCSPELAN4"},
    "a YOLOv5 classifier": {"ClassificationModel", "Classify"},
}
"""What else is saved under YOLOv5's module names, by the layers that give it away."""


def load_network(source: ModelSource, device: torch.device) -> tuple[Network, object]:
    """The checkpoint's network (its averaged weights, if it has them), fused, in float32; and its `imgsz`, or None."""

    def resolve(name: str) -> type | None:
        if name == _DATA_PARALLEL:
            return Layer
        match = PICKLED_CLASS.fullmatch(name)
        if match and match[1] not in BY_PICKLED_NAME:
            raise _unknown_layer(source, match[1])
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
    # YORU fuses on the device too. A CPU rounds a root otherwise, which changes some weights in float16.
    network.float().to(device)
    with torch.no_grad(), running(device):
        for layer in list(network.modules()):
            if isinstance(layer, Conv):
                layer.fuse()
            elif isinstance(layer, nn.Hardswish):
                layer.inplace = True  # torch 1.6 saved it without
        if isinstance(head := network.model[-1], Segment):
            head.drop_masks()
        side = 2 * int(head.stride.max())
        with using_every_weight(network, source):
            network(torch.zeros(1, input_channels(network), side, side, device=device))
    return network, _trained_size(content)


def input_channels(network: Network) -> int:
    """1 for a grey model, and 3 for one in colour."""
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    return first.in_channels // 4 if isinstance(network.model[0], Focus) else first.in_channels


def _trained_size(content: object) -> object:
    arguments = content.get("opt") if isinstance(content, dict) else None
    if not isinstance(arguments, dict):
        return None
    size = arguments.get("imgsz", arguments.get("img_size"))
    return size[-1] if isinstance(size, list) and size else size  # an older trainer has one to train, and one to test


def _unknown_layer(source: ModelSource, layer: str) -> WhyboxError:
    names = {name.rpartition(".")[2] for name in source.pickled_names}
    kind = next((kind for kind, signs in _RELATIVES.items() if names & signs), None)
    what = f"is {kind}. It holds" if kind else "holds"
    return WhyboxError(
        "model_unsupported",
        f"{source} {what} a {layer}, which is no part of a YOLOv5 box detector that whybox knows. "
        "If it is a detector, export it to ONNX with its own software and give that.",
    )


def yoru_can_load(source: ModelSource) -> bool:
    """Whether the file names the classes as YORU has them. Else YORU would import what the file asks for."""
    ours = [name for name in source.pickled_names if PICKLED_CLASS.fullmatch(name)]
    if any(name.endswith(".Segment") for name in ours):  # YORU would take the masks' coefficients for classes
        return False
    return _DATA_PARALLEL not in source.pickled_names and all(name.startswith(("models.", "yoru.")) for name in ours)
