"""A candidate's locator as it is stored.

YORU-Explain passes each value of a locator through `int`. That fails on a list, and cuts a fraction off. So a value
that is no whole number is written into a key of our own, as in `"whybox:tile_xyxy=[0, 0, 640, 640]": 0`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from whybox.store.documents import parse_nested, plain

_OURS = "whybox:"


def pack_locator(locator: Mapping[str, Any]) -> dict[str, int]:
    """The locator with only whole numbers as values. Nothing is lost."""
    packed = {}
    for name, value in plain(locator).items():
        if type(value) is int:
            packed[name] = value
        else:
            packed[f"{_OURS}{quote(name)}={json.dumps(value)}"] = 0
    return packed


def unpack_locator(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The way back from `pack_locator`. It raises `ValueError` if one of our keys is damaged."""
    locator = {}
    for key, value in stored.items():
        if key.startswith(_OURS):
            name, _, text = key.removeprefix(_OURS).partition("=")
            locator[unquote(name)] = parse_nested(json.loads, text)
        else:
            locator[key] = value
    return locator
