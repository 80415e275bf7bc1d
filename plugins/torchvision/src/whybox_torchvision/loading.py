"""From a checkpoint or a live module to a torchvision detector of our own."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FrozenBatchNorm2d
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from whybox import ModelSource, WhyboxError
from whybox.errors import describe
from whybox.records import names_by_id
from whybox.torchkit import load_checkpoint


@dataclass(frozen=True)
class Family:
    """`class_bias` names the bias of a checkpoint's class scores, which has `per_label` entries for each label."""

    name: str
    module: type
    class_bias: str
    per_label: int = 1
    has_background: bool = True


FAMILIES = {
    "maskrcnn": Family("Mask R-CNN", detection.MaskRCNN, "roi_heads.box_predictor.cls_score.bias"),
    "fasterrcnn": Family("Faster R-CNN", detection.FasterRCNN, "roi_heads.box_predictor.cls_score.bias"),
    "ssd": Family("SSD", detection.ssd.SSD, "head.classification_head.module_list.0.bias", 4),
    "retinanet": Family("RetinaNet", detection.RetinaNet, "head.classification_head.cls_logits.bias", 9, False),
    "fcos": Family("FCOS", detection.FCOS, "head.classification_head.cls_logits.bias", 1, False),
}
"""By `model_type`, with a subclass before its base."""

_SAVE = (
    'torch.save({"model_state_dict": model.state_dict(), "model_type": TYPE, "num_classes": N, "names": {0: ...}}, '
    f"path), with TYPE one of {', '.join(FAMILIES)}"
)
_LIVE = "build the model in Python and give it to whybox.load_model"


@dataclass(frozen=True)
class Detector:
    """A module that the adapter may change, and the `names` that came with it."""

    kind: str
    module: Any
    names: Mapping[int, str]
    path: Path | None = None

    def classes(self, labels: int) -> tuple[int, dict[int, str]]:
        """The label of class 0 and every class's name, for a head that scores so many labels."""
        names = dict(self.names)
        background = FAMILIES[self.kind].has_background
        if names and (sorted(names) != list(range(len(names))) or labels - len(names) not in (0, 1)):
            raise WhyboxError(
                "invalid_config",
                f"The model scores {labels} labels, but its names are for the ids {sorted(names)}. "
                f"Set model.names to a list of the {labels - 1} classes after the background, or of all {labels}.",
            )
        first = int(background or 0 < len(names) < labels)
        skipped = first if len(names) == labels else 0
        return first, {class_id: names.get(class_id + skipped, str(class_id)) for class_id in range(labels - first)}


def load(source: ModelSource) -> Detector:
    detector = _from_module(source) if source.path is None else _from_checkpoint(source)
    if isinstance(detector.module, detection.FasterRCNN):
        # Masks and key points are computed from the finished boxes.
        for part in ("roi_pool", "head", "predictor"):
            setattr(detector.module.roi_heads, f"mask_{part}", None)
            setattr(detector.module.roi_heads, f"keypoint_{part}", None)
    detector.module.float().eval().requires_grad_(False)
    return detector


def _names(given: Any) -> dict[int, str]:
    return {} if given is None else names_by_id(given)


def _from_module(source: ModelSource) -> Detector:
    kind = next((kind for kind, family in FAMILIES.items() if isinstance(source.live, family.module)), None)
    if kind is None:
        known = ", ".join(family.name for family in FAMILIES.values())
        raise WhyboxError(
            "model_unsupported",
            f"A {source} is not one of torchvision's detectors ({known}). Give the detector's module itself, "
            "with its weights loaded and out of any wrapper, or the path of YORU's checkpoint.",
        )
    # Pruning and weight normalisation leave computed tensors on a module, which deepcopy refuses.
    tensors = (value for part in source.live.modules() for value in vars(part).values() if isinstance(value, Tensor))
    computed = {id(tensor): tensor.detach().clone() for tensor in tensors if not tensor.is_leaf}
    return Detector(kind, copy.deepcopy(source.live, computed), _names(getattr(source.live, "names", None)))


def _from_checkpoint(source: ModelSource) -> Detector:
    pickled_module = any(name.startswith("torchvision.models.") for name in source.pickled_names)
    content = None if pickled_module else load_checkpoint(source)
    if not (isinstance(content, dict) and isinstance(content.get("model_state_dict"), dict)):
        holds = "a pickled module" if pickled_module else "no checkpoint of YORU's form, so its architecture is unknown"
        raise WhyboxError("model_unsupported", f"{source} holds {holds}. Save it with {_SAVE}; or {_LIVE}.")
    kind = content.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise WhyboxError("model_unsupported", f"{source} has the model_type {kind!r}. Save it with {_SAVE}.")
    family = FAMILIES[kind]
    try:
        weights = {
            key: tensor.contiguous()
            for key, tensor in content["model_state_dict"].items()
            if not key.startswith("roi_heads.mask_")
        }
        labels = len(weights[family.class_bias]) // family.per_label
        module = _architecture(kind, labels)
        module.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200] if isinstance(error, RuntimeError) else describe(error)
        raise WhyboxError(
            "model_unsupported",
            f"The weights in {source} are not those of YORU's {family.name} ({cause}). "
            f"For another backbone or head, {_LIVE}.",
        ) from error
    count = content.get("num_classes", labels - 1)
    if count != labels - 1 and (count != labels or family.has_background):
        raise WhyboxError(
            "model_load_failed",
            f"{source} says that it has {count} classes, but its weights are for {labels - 1} and the background. "
            "Save it with a num_classes that leaves out the background.",
        )
    listed = _names(content.get("names"))
    return Detector(kind, module, {key: listed.get(key, str(key)) for key in range(count)}, source.path)


def _architecture(kind: str, labels: int) -> Any:
    """The network that YORU trains, with no weights: nothing is downloaded or initialised."""
    with torch.device("meta"):
        if kind == "ssd":
            module = detection.ssd300_vgg16(weights=None, weights_backbone=None, num_classes=labels)
        else:
            two_stage = kind.endswith("rcnn")
            pyramid = {} if two_stage else {"returned_layers": [2, 3, 4], "extra_blocks": LastLevelP6P7(256, 256)}
            backbone = resnet_fpn_backbone(
                backbone_name="resnet50", weights=None, norm_layer=FrozenBatchNorm2d, **pyramid
            )
            module = FAMILIES["fasterrcnn" if two_stage else kind].module(backbone, labels)
    # Anchors are in no checkpoint, so they are made again with real numbers.
    owner = getattr(module, "rpn", module)
    empty = owner.anchor_generator
    owner.anchor_generator = (
        DefaultBoxGenerator(empty.aspect_ratios, scales=empty.scales, steps=empty.steps)
        if kind == "ssd"
        else AnchorGenerator(empty.sizes, empty.aspect_ratios)
    )
    return module
