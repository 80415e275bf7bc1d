"""A model's options in `project.json`.

YORU-Explain passes `options` to its adapter as keywords, and fails on one that it does not know. So the file has all
others under a key of our own. In memory, `options` has them all.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_OURS = "whybox_options"
_OF_EVERY_ADAPTER = ("conf_thresh", "iou_thresh")
_OF_ONE_ADAPTER = {"yoru-yolov5": ("rgb_input",), "yoru-detector": ("backend",)}


def split_options(record: Mapping[str, Any]) -> dict[str, Any]:
    """A model's record as the file has it."""
    known = (*_OF_EVERY_ADAPTER, *_OF_ONE_ADAPTER.get(record["adapter"], ()))
    options = record.get("options", {})
    theirs = {name: value for name, value in options.items() if name in known}
    ours = {name: value for name, value in options.items() if name not in known}
    return {**record, "options": theirs, _OURS: ours} if ours else dict(record)


def join_options(record: Mapping[str, Any]) -> dict[str, Any]:
    """The way back from `split_options`. Of an option that is under both keys, the one in `options` counts."""
    joined = dict(record)
    if ours := joined.pop(_OURS, None):
        options = record.get("options", {})
        joined["options"] = options | {name: value for name, value in ours.items() if name not in options}
    return joined
