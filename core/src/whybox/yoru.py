"""YORU's own detector, through its supported API, where YORU is installed."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from whybox.adapter import Reference
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.records import from_records, names_by_id
from whybox.settings import ModelOptions

__all__ = ["open_detector", "yoru_reference", "yoru_version"]

_API = "yoru.libs.plugins"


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
        options: Its `conf` and `iou` are used.
    """
    api = importlib.import_module(_API)
    return api.get_detector(backend, str(path), conf_thresh=options.conf, iou_thresh=options.iou)


def yoru_reference(
    backend: str, path: Path | None, options: ModelOptions, *, swap_channels: bool = False
) -> Reference | None:
    """YORU's detector for a file that an adapter has safely loaded, or None without YORU.

    Args:
        backend: YORU's name for the kind of model, such as `yolov5`.
        path: The weights, or None for a live model, which YORU cannot open.
        options: Its `conf` and `iou` are used.
        swap_channels: Whether YORU must be given RGB frames to see what the adapter sees.
    """
    version = yoru_version()
    if version is None or path is None:
        return None
    detector = open_detector(backend, path, options)

    def detect(frame: Image) -> list[Detection]:
        pixels = np.ascontiguousarray(frame[..., ::-1]) if swap_channels else frame
        return from_records(detector.detect(pixels), names_by_id(detector.names), known_layout=True)

    return Reference(f"YORU {version} ({backend})", detect)
