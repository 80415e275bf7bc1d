"""YORU's own detector, through its supported API, where YORU is installed."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from whybox.adapter import Reference
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.records import from_records
from whybox.settings import ModelOptions

_API = "yoru.libs.plugins"


def yoru_version() -> str | None:
    """The installed YORU's version, or None if there is none that has the detector API."""
    try:
        if importlib.util.find_spec(_API) is None:
            return None
    except ModuleNotFoundError:
        return None
    return str(getattr(importlib.import_module("yoru"), "__version__", "unknown"))


class YoruDetector:
    """A model as YORU loads and runs it. YORU unpickles the file: vet it first."""

    def __init__(self, backend: str, path: Path, options: ModelOptions) -> None:
        self._detector: Any = importlib.import_module(_API).get_detector(
            backend, str(path), conf_thresh=options.conf, iou_thresh=options.iou
        )
        names = self._detector.names
        self.names = dict(names if isinstance(names, Mapping) else enumerate(names))

    def detect(self, frame: Image) -> list[Detection]:
        return from_records(self._detector.detect(frame), self.names)


def yoru_reference(
    backend: str, path: Path | None, options: ModelOptions, *, swap_channels: bool = False
) -> Reference | None:
    """YORU's detector for a file that an adapter has safely loaded, or None without YORU."""
    version = yoru_version()
    if version is None or path is None:
        return None
    detector = YoruDetector(backend, path, options)
    step = -1 if swap_channels else 1
    return Reference(
        f"YORU {version} ({backend})", lambda frame: detector.detect(np.ascontiguousarray(frame[..., ::step]))
    )
