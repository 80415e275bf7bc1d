"""Reads a table that is exactly as YORU wrote it, about four times as fast. It needs pandas."""

from __future__ import annotations

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whybox.arrays import Array
from whybox.errors import reading
from whybox.store._detection_csv import NO_TRACK, DetectionRows
from whybox.store._schema import BOX_COLUMNS
from whybox.store.tables import as_integer, as_name, unescape

_MOST_BYTES = 2**26
_NUMBERS = ("frame", *BOX_COLUMNS, "confidence")
_WORDS = ("class", "class_name", "tracking_id", "angle")
_UNUSED = ("x_center", "y_center", "w", "h")


def read_plain(path: Path) -> DetectionRows | None:
    """As `read_detections`, for an analysis table of upright boxes without a bad row. None for any other."""
    table = _columns(path)
    if table is None or table["frame"].dtype.kind != "i" or any(table[it].dtype.kind not in "if" for it in _NUMBERS):
        return None
    rows = DetectionRows(path, "yoru-analysis")
    box = table[list(BOX_COLUMNS)].to_numpy(float)
    score = table["confidence"].to_numpy(float)
    frame = table["frame"].to_numpy(np.int64)
    class_id = _each_once(table, "class", _whole)
    track = _each_once(table, "tracking_id", lambda text: _whole(text) if text else NO_TRACK)
    name = _each_once(table, "class_name", lambda text: rows.texts.setdefault(as_name(unescape(text)), len(rows.texts)))
    is_upright = _each_once(table, "angle", lambda text: not text.strip("0.-")) == 1
    has_area = np.isfinite(box).all(axis=1) & (box[:, 2:] > box[:, :2]).all(axis=1)
    has_numbers = (frame >= 0) & (class_id >= 0) & ((track >= -1) | (track == NO_TRACK)) & (score >= 0) & (score <= 1)
    if not (is_upright & has_area & has_numbers).all():
        return None
    rows.arrays = {"frame": frame, "box": box, "score": score, "class_id": class_id, "name": name, "track": track}
    rows.arrays["line"] = np.arange(len(frame)) + 2
    return rows


def _columns(path: Path) -> Any:
    """None unless each line has as many cells as the header, and nothing is quoted."""
    with reading(path):
        content = path.read_bytes() if path.stat().st_size <= _MOST_BYTES else b""
    titles = content[:200].partition(b"\n")[0].decode("latin-1").rstrip("\r").split(",")
    is_known = {*_NUMBERS, "class"} <= set(titles) <= {*_NUMBERS, *_WORDS, *_UNUSED} and len(set(titles)) == len(titles)
    if not is_known or titles[-1] in _UNUSED or b'"' in content or b"\0" in content:
        return None
    wanted = [title for title in titles if title not in _UNUSED]
    options = {"usecols": wanted, "na_filter": False, "skip_blank_lines": False, "low_memory": False}
    try:
        table = pd.read_csv(io.BytesIO(content), dtype=dict.fromkeys(_WORDS, object), index_col=False, **options)
    except ValueError:
        return None
    # pandas fills a short row with empty cells, and a long one could make up for its commas.
    is_even = content.count(b",") == (len(table) + 1) * (len(titles) - 1)
    return table if len(table) and is_even and not (table[titles[-1]] == "").any() else None


def _whole(text: str) -> int:
    """−2 for what is no whole number."""
    number = as_integer(text)
    return -2 if number is None else number


def _each_once(table: Any, name: str, convert: Callable[[str], int]) -> Array:
    """A column of few different cells. One that the table lacks is empty."""
    if name not in table:
        return np.full(len(table), convert(""), np.int64)
    codes, texts = pd.factorize(table[name])
    return np.asarray(np.array([convert(text) for text in texts], np.int64)[codes])
