"""The plugins that come with whybox. This is the one place where the core names them."""

from __future__ import annotations

import re
from collections.abc import Collection

OWN_PLUGINS = ("evaluation", "saliency", "study", "torchvision", "ultralytics", "workbench", "yolov5")

# The first match counts, as a YOLO checkpoint may also name torchvision's layers.
_PATTERNS = {
    "yolov5": r"(?:(?:\w+\.)*yolov5\.)?models\.(?:yolo|common)\.\w+",
    "ultralytics": r"ultralytics\.[\w.]+",
    "torchvision": r"torchvision\.models\.detection\.[\w.]+|fasterrcnn|maskrcnn|ssd|retinanet|fcos",
}


def plugin_for(names: Collection[str]) -> str | None:
    """The plugin that would open a model with these classes and strings, so that a message can say what to install."""
    for plugin, pattern in _PATTERNS.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            return plugin
    return None
