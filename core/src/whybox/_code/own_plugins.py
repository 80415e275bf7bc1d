"""The plugins that come with whybox. This is the one place where the core names them."""

from __future__ import annotations

import re
from collections.abc import Collection

OFFERS: dict[str, dict[str, tuple[str, ...]]] = {
    "behaviour": {"answerers": ("behaviour",), "commands": ("behaviour",)},
    "engine": {"accelerators": ("incremental",)},
    "evaluation": {
        "answerers": ("accuracy", "errors", "robustness"),
        "commands": ("evaluate", "grab", "predict", "robustness"),
    },
    "saliency": {
        "commands": ("check",),
        "explainers": (
            "drise",
            "eigencam",
            "gradcam++",
            "hirescam",
            "integrated-gradients",
            "layercam",
            "odam",
            "search",
            "smoothgrad",
            "ssgradcam",
        ),
    },
    "study": {
        "answerers": ("animal",),
        "baselines": ("background",),
        "commands": ("figure", "regions", "stats", "tutorial"),
        "explainers": ("regions",),
    },
    "torchvision": {"adapters": ("yoru-torchvision",)},
    "ultralytics": {"adapters": ("ultralytics-end-to-end", "yoru-rtdetr", "yoru-ultralytics")},
    "workbench": {"commands": ("view",)},
    "yolov5": {"adapters": ("yoru-yolov5",)},
}
"""What each brings, so that a message can say what to install. A test compares this with the plugins."""
OWN_PLUGINS = tuple(OFFERS)

# The first match counts, as a YOLO checkpoint may also name torchvision's layers.
_PATTERNS = {
    "yolov5": r"(?:(?:\w+\.)*yolov5\.)?models\.(?:yolo|common)\.\w+",
    "ultralytics": r"ultralytics\.[\w.]+",
    "torchvision": r"torchvision\.models\.detection\.[\w.]+|fasterrcnn|maskrcnn|ssd|retinanet|fcos",
}


def plugin_offering(kind: str, name: str) -> str | None:
    """The plugin that brings a command, a method, a baseline or an adapter."""
    return next((plugin for plugin, offers in OFFERS.items() if name in offers.get(kind, ())), None)


def plugin_for(names: Collection[str]) -> str | None:
    """The plugin that would open a model with these classes and strings, so that a message can say what to install."""
    for plugin, pattern in _PATTERNS.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            return plugin
    return None
