"""The built-in black boxes: a user's function, and YORU's own detector."""

from __future__ import annotations

import os
from typing import Any

from whybox import BlackBox, ModelOptions, ModelSource, WhyboxError
from whybox.errors import Remedy
from whybox.yoru import asked_device, open_detector, yoru_version


def is_function(source: ModelSource) -> bool:
    """A torch module can be called too, but it takes tensors, and a plugin can do far more with it."""
    bases = {f"{base.__module__}.{base.__name__}" for base in type(source.live).__mro__}
    return callable(source.live) and not bases & {"builtins.type", "torch.nn.modules.module.Module"}


def open_function(source: ModelSource, options: ModelOptions) -> BlackBox:
    if not callable(source.live):
        raise WhyboxError("model_unsupported", f"{source} is no function from a frame to boxes. Leave out the adapter.")
    if options.rgb or "iou" in options.model_fields_set:
        raise WhyboxError(
            "invalid_config",
            f"{source} gets BGR frames and does its own NMS, so rgb and iou would change nothing. "
            "Do both inside the function.",
        )
    return BlackBox(source.live, options)


class YoruAdapter(BlackBox):
    """Whatever YORU can open, run by YORU. It unpickles the file, so this is used only when asked for."""

    family = "YORU's detector"
    uses_iou = True
    notes = ("YORU has loaded this file, and with it any code that it holds.",)

    def __init__(self, source: ModelSource, options: ModelOptions) -> None:
        if source.path is None:
            raise WhyboxError("model_unsupported", f"YORU opens weights files, and {source} is a live object.")
        if yoru_version() is None:
            raise WhyboxError(
                "model_unsupported",
                "The adapter yoru-detector needs YORU 2.0.0 beta 4 or later.",
                Remedy("Install whybox in YORU's environment, or leave out {--adapter}."),
            )
        if options.fp32 and "fp32" in options.model_fields_set:
            raise WhyboxError("invalid_config", "YORU chooses the precision itself.", Remedy("Drop {--fp32}."))
        detector = open_detector(options.backend, source.path, options)
        super().__init__(detector.detect, options, detector.names)
        self.channel_order = "YORU's"
        self.device = asked_device(options.device)

    def stored_options(self) -> dict[str, Any]:
        order = {} if self.options.rgb is None else {"rgb_input": self.options.rgb}
        return {**super().stored_options(), "backend": self.options.backend, **order}

    def settings(self) -> dict[str, Any]:
        return {"yoru": yoru_version(), "YORU_YOLOV5_RGB": os.environ.get("YORU_YOLOV5_RGB")}
