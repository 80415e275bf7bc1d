"""Refuses a layer whose settings alone would make it take far too much memory."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real

import numpy as np
from torch import Tensor, nn

from whybox.adapter import ModelSource
from whybox.torchkit._memory_limit import memory_refusal

_LARGEST_SETTING = {
    **dict.fromkeys(("scale_factor", "upscale_factor"), 8),
    **dict.fromkeys(("padding", "output_padding", "dilation", "kernel_size", "size", "output_size"), 128),
    "stride": 256,
    **dict.fromkeys(("nc", "na", "nl", "no", "reg_max", "num_queries", "num_features"), 100_000),
    **dict.fromkeys(("in_channels", "out_channels", "in_features", "out_features"), 100_000),
}
"""The settings of a layer that decide the size of what it makes, however few its weights are."""


def check_settings(source: ModelSource, layers: Iterable[object]) -> None:
    """Refuse a layer with a setting, such as a padding or a number of classes, far beyond any detector's."""
    for layer in layers:
        if not isinstance(layer, nn.Module):
            continue
        settings = {**vars(layer), **vars(layer).get("_buffers", {})}
        for name in settings.keys() & _LARGEST_SETTING.keys():
            if (largest := _largest(settings[name])) > _LARGEST_SETTING[name]:
                setting = f"the {name} of a {type(layer).__name__} is {largest:,.0f}"
                raise memory_refusal(source, f"{setting}, over the limit of {_LARGEST_SETTING[name]:,}")


def _largest(setting: object) -> float:
    largest = 0.0
    for item in setting if isinstance(setting, tuple | list) else [setting]:
        if isinstance(item, Real):
            largest = max(largest, float(item))
        elif isinstance(item, Tensor | np.ndarray) and all(item.shape):
            largest = max(largest, float(item.max()))
    return largest
