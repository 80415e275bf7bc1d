"""Reads YORU's detection tables into arrays, a block of rows at a time. A bad row is rejected with its reason."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.store._schema import BOX_COLUMNS
from whybox.store.tables import Header, as_flag, as_integer, as_name, as_number, open_records, unescape
from whybox.text import open_user_text

LAYOUTS = {
    "yoru-tracker-tracks": ("frame_id", "track_id"),
    "yoru-tracker": ("frame_id",),
    "yoru-analysis": ("frame",),
    "yoru-images": ("file_name",),
    "yoru-realtime": ("total_time",),
}
"""Each layout's own columns, the first of which says where a row is from. The first layout that fits counts."""
MAX_LISTED = 1000
"""How many of a table's rejected rows are listed. All are counted."""
NO_TRACK = -(2**62)

_NEEDED = (*BOX_COLUMNS, "confidence", "class")
_OPTIONAL = ("class_name", "tracking_id", "predicted", "x_center", "y_center", "cx", "cy", "w", "h", "angle")
_KNOWN = (*_NEEDED, *_OPTIONAL, *itertools.chain(*LAYOUTS.values()))
_LATER_REALTIME = {"cx", "cy", "w", "h", "angle"}
"""The columns that a real-time table has if its times are those of capture."""
_BLOCK_ROWS = 2000
_NOT_WHOLE = -2
"""Stands for a cell that is no whole number. Trackers write -1 for a detection without a track."""
# Where the comma is the decimal mark, a point separates thousands or is Excel's damage, and spoils the number.
_COMMA_TO_POINT = str.maketrans(",.", ".!")


@dataclass(frozen=True)
class Rejection:
    line: int
    reason: str


@dataclass
class DetectionRows:
    """A table's usable rows, as arrays of one length.

    They are `line`, `box`, `score`, `class_id`, `name` (a place in `texts`), `track`, and one of `frame`, `time` and
    `image` (a place in `texts`). `obb` holds the rotated boxes by line.
    """

    path: Path
    layout: str
    stamped_late: bool = False
    """Whether a row's time is that at which the detector had finished, as in YORU up to 2.0.0 beta 1."""
    arrays: dict[str, Array] = field(default_factory=dict)
    texts: dict[str, int] = field(default_factory=dict)
    obb: tuple[Array, Array] = field(default_factory=lambda: (np.empty(0, np.int64), np.empty((0, 5))))
    rejected: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows that are sound, but no detections of their own."""
    empty_frames: list[Array] = field(default_factory=list)
    """The frames of those rows."""
    spoiled_frames: list[Array] = field(default_factory=list)
    """The frames of rejected rows, where they are known."""

    def __len__(self) -> int:
        return len(self.arrays["line"])

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def keep(self, mask: Array) -> None:
        if not mask.all():
            for name, values in self.arrays.items():
                self.arrays[name] = values[mask]

    def reject(self, mask: Array, reason: str) -> None:
        self.note_rejected(self["line"][mask], reason)
        if "frame" in self.arrays:
            self.spoiled_frames.append(self["frame"][mask])
        self.keep(~mask)

    def note_rejected(self, lines: Array, reason: str, cells: Sequence[str] = ()) -> None:
        self.rejected += Counter({reason: len(lines)})
        for place, line in enumerate(lines[: MAX_LISTED - len(self.rejections)]):
            detail = f": {cells[place][:40]!r}" if cells else ""
            self.rejections.append(Rejection(int(line), reason + detail))

    def rotated(self, line: int) -> Any:
        """The rotated box of the row on a line, or None."""
        lines, boxes = self.obb
        place = int(np.searchsorted(lines, line))
        if place < len(lines) and lines[place] == line:
            return tuple(boxes[place].tolist())
        return None


def read_detections(path: Path) -> DetectionRows:
    """Read a table in any of the `LAYOUTS`."""
    with open_user_text(path) as file, open_records(path, file, _KNOWN, "x1") as (header, reader):
        rows = DetectionRows(path, _layout(path, header))
        rows.stamped_late = rows.layout == "yoru-realtime" and not _LATER_REALTIME.intersection(header.columns)
        parts: dict[str, list[Array]] = {}
        decimal_comma = None
        for lines, line_counts, records in _blocks(header, reader):
            block = _Block(rows, header, lines, line_counts, records)
            if decimal_comma is None:
                decimal_comma = _has_decimal_comma(block.cells["confidence"])
            for name, values in block.parse(bool(decimal_comma)).items():
                parts.setdefault(name, []).append(values)
    rows.arrays = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    rows.obb = rows.arrays.pop("obb_line"), rows.arrays.pop("obb")
    return rows


def _has_decimal_comma(scores: Sequence[str]) -> bool | None:
    """None if these cells have no decimal mark."""
    text = "".join(scores)
    if "," not in text and "." not in text:
        return None
    return text.count(",") > text.count(".")


def is_detection_table(path: Path) -> bool:
    """Whether a file's header names a box and its confidence, in any encoding."""
    with path.open("rb") as file:
        head = file.read(4096).replace(b"\0", b"").lower()
    return b"x1" in head and b"confidence" in head and b"schema_version" not in head


def _layout(path: Path, header: Header) -> str:
    fitting = [name for name, own in LAYOUTS.items() if set(own) <= set(header.columns)]
    lacking = [name for name in _NEEDED if name not in header.columns]
    if not fitting:
        lacking.append("frame (or frame_id, file_name or total_time)")
    if lacking:
        raise WhyboxError(
            "invalid_config",
            f"{path} lacks the column {lacking[0]}, so it is no detection table of YORU's. Restore its header.",
        )
    return fitting[0]


def _blocks(header: Header, reader: Any) -> Iterator[tuple[Array, Array, list[list[str]]]]:
    """The records with the line on which each ends, and how many it takes. The last block is short, if not empty."""
    while True:
        before = reader.line_num
        records = list(itertools.islice(reader, _BLOCK_ROWS))
        line_counts = np.ones(len(records), np.int64)
        if reader.line_num - before != len(records):
            line_counts += ["".join(record).count("\n") for record in records]
        yield header.line + before + np.cumsum(line_counts), line_counts, records
        if len(records) < _BLOCK_ROWS:
            return


class _Block:
    """Some records by column. `good` marks those that have been neither rejected nor skipped."""

    def __init__(
        self, rows: DetectionRows, header: Header, lines: Array, line_counts: Array, records: list[list[str]]
    ) -> None:
        self.rows = rows
        self.lines = lines
        self.decimal_comma = False
        self.good = np.ones(len(records), bool)
        width = len(header.columns)
        named = max(place + 1 for place, name in enumerate(header.columns) if name)
        lengths = np.fromiter(map(len, records), np.int64, len(records))
        self.short = lengths < named
        self.long = lengths > named
        for place in np.flatnonzero(self.long):
            self.long[place] = any(text.strip() for text in records[place][named:])
        for place in np.flatnonzero(lengths != width):
            records[place] = (records[place] + [""] * width)[:width]
        self.records = records
        self.multiline = line_counts > 1
        self._parsed: dict[str, Array] = {}
        by_column = zip(*records, strict=True) if records else [()] * width
        self.cells = dict(zip(header.columns, by_column, strict=True))

    def parse(self, decimal_comma: bool) -> dict[str, Array]:
        self.decimal_comma = decimal_comma
        self._skip_what_is_no_detection(self._floats("x1"))
        skipped = ~self.good
        self._reject(self.short, "the row is cut short")
        self._reject(self.multiline, "a quotation mark joins several lines into one row")
        self._reject(self.long, "the row has more cells than the header")
        found = self._origins()
        box = np.stack([self._numbers(name) for name in BOX_COLUMNS], axis=1)
        self._reject((box[:, 2] <= box[:, 0]) | (box[:, 3] <= box[:, 1]), "the box has no area")
        score = self._numbers("confidence")
        self._reject((score < 0) | (score > 1), "confidence is not from 0 to 1", "confidence")
        found |= {"box": box, "score": score, "line": self.lines}
        found["class_id"] = self._whole("class")
        found["name"] = self._texts("class_name")
        found["track"] = self._whole("track_id" if "track_id" in self.cells else "tracking_id", track=True)
        turned, obb = self._rotated()
        if "frame" in found:
            self.rows.empty_frames.append(found["frame"][skipped])
            self.rows.spoiled_frames.append(found["frame"][~skipped & ~self.good])
        kept = {name: values[self.good] for name, values in found.items()}
        return {**kept, "obb_line": self.lines[turned & self.good], "obb": obb[turned & self.good]}

    def _origins(self) -> dict[str, Array]:
        """Each row's `image`, `time` or `frame`, whichever the layout has."""
        column = LAYOUTS[self.rows.layout][0]
        if column == "file_name":
            return {"image": self._texts(column)}
        if column == "total_time":
            return {"time": self._numbers(column)}
        return {"frame": self._whole(column)}

    def _skip_what_is_no_detection(self, x1: Array) -> None:
        for place in np.flatnonzero(np.isnan(x1)):
            text = self.cells["x1"][place].strip()
            if text.lower() == "x1":
                raise WhyboxError(
                    "invalid_config",
                    f"{self.rows.path}, line {self.lines[place]} is a second header, so the rows may be of "
                    "several videos. Give each video's table as a file of its own.",
                )
            if not "".join(self.records[place]).strip():
                self.good[place] = False
            elif not (text or self.cells["y2"][place].strip()) and "frame_id" in self.cells:
                self.good[place] = False
                self.rows.skipped["frames without a detection"] += 1
        if "predicted" in self.cells:
            predicted = self._mapped("predicted", _is_predicted, bool) & self.good
            self.rows.skipped += Counter({"positions that the tracker predicted": int(predicted.sum())})
            self.good &= ~predicted

    def _reject(self, mask: Array, reason: str, column: str | None = None) -> None:
        places = np.flatnonzero(mask & self.good)
        if len(places):
            cells = [self.cells[column][place] for place in places] if column else ()
            self.rows.note_rejected(self.lines[places], reason, cells)
            self.good[places] = False

    def _mapped(self, name: str, convert: Callable[[str], Any], kind: type) -> Array:
        """A column of few different cells, each converted once. One that the table lacks is empty."""
        cells = self.cells.get(name, [""] * len(self.lines))
        return np.fromiter(map(functools.cache(convert), cells), kind, len(cells))

    def _texts(self, name: str) -> Array:
        texts = self.rows.texts
        return self._mapped(name, lambda text: texts.setdefault(as_name(unescape(text)), len(texts)), np.int32)

    def _whole(self, name: str, *, track: bool = False) -> Array:
        def convert(text: str) -> int:
            if track and not text.strip():
                return NO_TRACK
            if self.decimal_comma and "," in text:
                text = text.translate(_COMMA_TO_POINT)
            value = as_integer(text)
            return _NOT_WHOLE if value is None else max(value, _NOT_WHOLE)

        values = self._mapped(name, convert, np.int64)
        wrong = values == _NOT_WHOLE if track else values < 0
        self._reject(wrong, f"{name} is not a whole number from 0", name)
        return values

    def _floats(self, name: str) -> Array:
        """NaN for a cell that is no number."""
        if name not in self._parsed:
            self._parsed[name] = self._parse_floats(name)
        return self._parsed[name]

    def _parse_floats(self, name: str) -> Array:
        cells: Sequence[str] = self.cells[name]
        if self.decimal_comma and cells:
            cells = "\0".join(cells).translate(_COMMA_TO_POINT).split("\0")
            if len(cells) != len(self.lines):
                raise WhyboxError("invalid_config", f"{self.rows.path} has NUL bytes, so it is damaged. Copy it again.")
        try:
            if "_" not in "".join(cells):  # Python reads 1_0 as 10
                return np.fromiter(map(float, cells), float, len(self.lines))
        except ValueError:
            pass
        return np.fromiter(map(as_number, cells), float, len(self.lines))

    def _numbers(self, name: str, among: Array | bool = True) -> Array:
        values = self._floats(name)
        mark = " with a decimal comma" if self.decimal_comma else ""
        self._reject(~np.isfinite(values) & among, f"{name} is not a number{mark}", name)
        return values

    def _rotated(self) -> tuple[Array, Array]:
        """Which rows have an angle, and their rotated boxes."""
        turned = self._mapped("angle", lambda text: bool(text.strip("0.,- ")), bool) & self.good
        if not turned.any():
            return turned, np.empty((len(turned), 5))
        centre = ("cx", "cy") if "cx" in self.cells else ("x_center", "y_center")
        names = (*centre, "w", "h", "angle")
        if lacking := [name for name in names if name not in self.cells]:
            raise WhyboxError("invalid_config", f"{self.rows.path} has angles but no column {lacking[0]}. Restore it.")
        obb = np.stack([self._numbers(name, turned) for name in names], axis=1)
        self._reject(turned & (obb[:, 2:4] <= 0).any(axis=1), "the box has no area")
        self._reject(turned & (np.abs(obb[:, 4]) > 2 * math.pi), "angle is not in radians", "angle")
        return turned & (obb[:, 4] != 0), obb


def _is_predicted(text: str) -> bool:
    return bool(text.strip("0., ")) and as_flag(text) is not False
