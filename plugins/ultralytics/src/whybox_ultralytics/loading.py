"""From a checkpoint or a live model to a network that is ready to run."""

from __future__ import annotations

import copy
import inspect
import re
from typing import Any

import torch
from torch import nn

from whybox import ModelOptions, ModelSource, WhyboxError
from whybox.errors import Remedy
from whybox.media import MAX_PIXELS
from whybox.torchkit import Inert, choose_device, load_checkpoint, module_class, using_every_weight
from whybox_ultralytics import class_names_in, vendor

YORU_MAX_DET = 300
DEFAULT_SIZE = 640

_SMALL_PASS_CELLS = 4
"""Of the coarsest grid, along each side of a blank image. That gives RT-DETR more tokens than it has queries."""
_FOR_TRAINING = r"denoising_class_embed|dec_score_head|dec_bbox_head|flow_model|cv4_sigma|proto\.semseg"

_TASK_OF_HEAD = {
    **dict.fromkeys(("Detect", "v10Detect"), "detect"),
    **dict.fromkeys(("OBB", "OBB26"), "obb"),
    **dict.fromkeys(("Segment", "Segment26"), "segment"),
    **dict.fromkeys(("Pose", "Pose26"), "pose"),
    "RTDETRDecoder": "rtdetr",
}
_OTHER_MODELS = {
    "ClassificationModel": "a classifier",
    "SemanticSegmentationModel": "a semantic segmentation model",
    "DepthModel": "a depth model",
    **dict.fromkeys(("WorldModel", "YOLOEModel", "YOLOESegModel"), "an open-vocabulary model"),
}
_RENAMED = {
    "ultralytics.nn.tasks.YOLOv10DetectionModel": "ultralytics.nn.tasks.DetectionModel",
    "ultralytics.nn.modules.block.Silence": "torch.nn.modules.linear.Identity",
}
# Only harmless names: YORU, as the reference, unpickles the same file and really makes what is inert here.
_LEFT_BY_TRAINING = re.compile(
    r"ultralytics\.(yolo\.|vit\.|models\.)?utils\."
    r"(IterableSimpleNamespace|loss\.\w*Loss\d*|tal\.\w+Assigner|ops\.HungarianMatcher)"
)


class Network:
    """A detector, prepared by ultralytics itself: fused, in float32, with the head that its predict would use.

    `original` is the network before that, which the reference starts from. A live model is only copied.
    """

    def __init__(self, source: ModelSource, options: ModelOptions, *, end_to_end: bool = False) -> None:
        self.source = source
        self.asked_end_to_end = end_to_end
        for name in class_names_in(source) & _OTHER_MODELS.keys():
            raise self._unsupported(f"it is {_OTHER_MODELS[name]}")
        self.device = choose_device(options.device)
        self.original, arguments = self._read() if source.path else self._copy()
        self.task = self._task()
        self._check_shortcuts()
        self.original.float().eval()
        for layer in self.original.modules():
            if isinstance(layer, nn.Upsample):  # older versions of torch did not save it
                vars(layer).setdefault("recompute_scale_factor", None)

        module = copy.deepcopy(self.original)
        has_both_heads = getattr(module.model[-1], "one2one_cv2", None) is not None
        if end_to_end and not has_both_heads:
            raise WhyboxError(
                "model_unsupported", f"{source} has no one-to-one head.", Remedy("Open it without {--adapter}.")
            )
        # Where `nms` has three states, predict takes the one-to-many head unless it is False.
        if has_both_heads and vendor.load("utils").DEFAULT_CFG_DICT["nms"] is None:
            module.end2end = end_to_end
        backend = vendor.load("nn.autobackend").AutoBackend(module, device=self.device, fuse=True, verbose=False)
        self.module: Any = backend.model.eval().requires_grad_(False)
        self.head: Any = self.module.model[-1]
        self.end_to_end = bool(getattr(self.head, "end2end", False))
        self.other_head = has_both_heads and not self.end_to_end
        self.class_names = {class_id: str(backend.names.get(class_id, class_id)) for class_id in range(self.head.nc)}
        self.stride = int(backend.stride)
        self._choose_size_and_cap(options, arguments)
        with torch.no_grad(), using_every_weight(self.module, source, except_for=self._unused_weights()):
            side = _SMALL_PASS_CELLS * self.stride
            self.module(torch.zeros(1, self.channels, side, side, device=self.device))

    def _choose_size_and_cap(self, options: ModelOptions, arguments: dict[str, Any]) -> None:
        """Ultralytics' predict, and so YORU, takes the size from the checkpoint, but not the cap."""
        trained_size = arguments.get("imgsz") or DEFAULT_SIZE
        options = options.following("imgsz", in_file=trained_size, in_yoru=trained_size)
        self.options = options.following("max_det", in_file=arguments.get("max_det"), in_yoru=YORU_MAX_DET)
        self.max_det = self.options.max_det if isinstance(self.options.max_det, int) else YORU_MAX_DET
        size = self.options.imgsz if isinstance(self.options.imgsz, int) else trained_size
        height, width = vendor.load("utils.checks").check_imgsz(size, stride=self.stride, min_dim=2)
        self.size = (int(height), int(width))
        if height * width > MAX_PIXELS:
            raise self._unsupported(f"its imgsz is over the limit of {MAX_PIXELS // 10**6} megapixels")

    def _unused_weights(self) -> str:
        """A pattern for the weights that only training, or the other head, uses."""
        head = rf"model\.{len(self.module.model) - 1}\."
        other_head = r"cv\d" if self.end_to_end else "one2one_"
        return head + f"({other_head}|{_FOR_TRAINING})"

    def _read(self) -> tuple[Any, dict[str, Any]]:
        vendor.load("nn.tasks")
        content = load_checkpoint(self.source, self._resolve)
        content = content if isinstance(content, dict) else {"model": content}
        if content.get("modelopt"):
            raise self._unsupported("it was trained with quantisation, which only NVIDIA's software restores")
        module = content.get("ema") or content.get("model")
        if isinstance(module, nn.Module):
            module._modules.pop("criterion", None)
        arguments = content.get("train_args")
        return module, arguments if isinstance(arguments, dict) else {}

    def _resolve(self, pickled: str) -> type | None:
        if _LEFT_BY_TRAINING.fullmatch(pickled):
            return Inert
        name = _RENAMED.get(pickled, pickled)
        # Its other packages are not imported for a file's sake: some of them install things.
        for package in ("ultralytics.nn.modules", "ultralytics.nn.tasks", "torch.nn.modules"):
            if found := module_class(name, package):
                return found
        if name.startswith(("ultralytics.nn.modules.", "ultralytics.nn.tasks.")):
            raise WhyboxError(
                "model_load_failed",
                f"{self.source} was refused: it names {name}, which is no layer of ultralytics {vendor.version()}. "
                "If a newer or modified version trained it, install that version.",
            )
        return None

    def _copy(self) -> tuple[Any, dict[str, Any]]:
        live = self.source.live
        if "Model" in class_names_in(self.source):  # the wrapper that YOLO() and RTDETR() give
            return copy.deepcopy(live.model), live.overrides
        arguments = getattr(live, "args", {})
        return copy.deepcopy(live), arguments if isinstance(arguments, dict) else vars(arguments)

    def _task(self) -> str:
        if not isinstance(self.original, vendor.load("nn.tasks").BaseModel):
            raise self._unsupported("it holds no whole network of Ultralytics")
        head = type(self.original.model[-1]).__name__
        if head not in _TASK_OF_HEAD:
            raise self._unsupported(f"its head, {head}, is not known to give boxes")
        self.channels = self.original.yaml.get("channels", 3)
        if self.channels not in (1, 3):
            raise self._unsupported(f"it takes images of {self.channels} channels, not colour or grey ones")
        self.channel_order = "RGB" if self.channels == 3 else "grey"
        return _TASK_OF_HEAD[head]

    def _check_shortcuts(self) -> None:
        """ultralytics 8.3 opens a YOLO26, but leaves out the shortcut of its SPPF, so that every score is wrong."""
        pooling = vendor.load("nn.modules").SPPF
        has_shortcut = any(vars(layer).get("add") for layer in self.original.modules() if isinstance(layer, pooling))
        if has_shortcut and "shortcut" not in inspect.signature(pooling).parameters:
            raise WhyboxError(
                "model_load_failed",
                f"{self.source} was refused: it has a layer of YOLO26, which ultralytics {vendor.version()} would "
                "compute wrongly. Install the version of ultralytics that trained it.",
            )

    def _unsupported(self, why: str) -> WhyboxError:
        return WhyboxError(
            "model_unsupported",
            f"{self.source} cannot be explained: {why}. "
            "Give the best.pt of a detection, OBB, segment, pose or RT-DETR model.",
        )

    def feeding_layers(self) -> list[str]:
        """The names of the layers whose maps the head takes, level by level."""
        return [f"model.{origin % (len(self.module.model) - 1)}" for origin in self.head.f]

    def settings(self) -> dict[str, Any]:
        return {
            "backend": "rtdetr" if self.task == "rtdetr" else "ultralytics",
            "input_size": list(self.size),
            "nms_conf": self.options.conf,
            "max_det": self.max_det,
            "task": self.task,
            "end_to_end": self.end_to_end or self.task == "rtdetr",
            "ultralytics": vendor.version(),
        }
