"""YORU's rules for the device and the channel order, and its own detector where YORU is installed."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
from pathlib import Path
from typing import Any

from whybox.adapter import Reference
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.records import from_records, names_by_id
from whybox.settings import DEVICES, ModelOptions

__all__ = ["asked_device", "open_detector", "yoru_feeds_rgb", "yoru_reference", "yoru_version"]

DEVICE_VARIABLE = "YORU_DEVICE"
_API = "yoru.libs.plugins"


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def yoru_feeds_rgb() -> bool:
    """Whether the variable `YORU_YOLOV5_RGB` tells YORU to give a YOLOv5 model RGB frames."""
    return _variable("YORU_YOLOV5_RGB") in ("1", "true", "yes", "on")


def asked_device(option: str) -> str:
    """The device that the user asks for.

    Args:
        option: The model's option `device`. If it is `auto`, the variable `YORU_DEVICE` is taken where it is set.
    """
    if option != "auto":
        return option
    named = _variable(DEVICE_VARIABLE) or "auto"
    device = f"cuda:{named}" if named.isdecimal() else named
    if not re.match(DEVICES, device):
        raise WhyboxError(
            "invalid_config",
            f"The variable {DEVICE_VARIABLE} is {named!r}, which is not the name of one device.",
            Remedy("Set it to cpu, cuda, cuda:N or mps, or give a {--device}."),
        )
    return device


def yoru_version() -> str | None:
    """The installed YORU's version, or None if there is none that has the detector API."""
    try:
        if importlib.util.find_spec(_API) is None:
            return None
    except ModuleNotFoundError:
        return None
    return str(getattr(importlib.import_module("yoru"), "__version__", "unknown"))


def open_detector(backend: str, path: Path, options: ModelOptions) -> Any:
    """A model as YORU loads it, with `names` and `detect(frame)`. YORU unpickles the file: vet it first.

    Args:
        backend: YORU's name for the kind of model, such as `yolov5`.
        path: The weights.
        options: Its `conf`, `iou`, `device` and `rgb` are used.
    """
    keywords: dict[str, Any] = {"conf_thresh": options.conf, "iou_thresh": options.iou}
    if options.device != "auto":
        keywords["device"] = options.device
    if options.rgb is not None and backend in ("yolov5", "auto"):
        keywords["rgb_input"] = options.rgb
    return importlib.import_module(_API).get_detector(backend, str(path), **keywords)


def yoru_reference(backend: str, path: Path | None, options: ModelOptions) -> Reference | None:
    """YORU's detector for a file that an adapter has safely loaded, or None without YORU.

    Args:
        backend: YORU's name for the kind of model, such as `yolov5`.
        path: The weights, or None for a live model, which YORU cannot open.
        options: As for `open_detector`.
    """
    version = yoru_version()
    if version is None or path is None:
        return None
    detector = open_detector(backend, path, options)

    def detect(frame: Image) -> list[Detection]:
        return from_records(detector.detect(frame), names_by_id(detector.names), known_layout=True)

    return Reference(f"YORU {version} ({backend})", detect)
