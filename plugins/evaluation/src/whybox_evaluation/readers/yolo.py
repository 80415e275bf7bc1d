"""YOLO and YOLO-OBB labels, YORU's `_yolo.txt` predictions, and `classes.txt`."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from whybox.arrays import Array
from whybox.text import decode, read_user_text
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.readers import MOST_CLASSES, read_at_most, tidy, unreadable
from whybox_evaluation.rows import sums_before

MOST_LINES, _MOST_MIB, _MOST_FIELDS = 250_000, 32, 10
_PLAIN = b"0123456789.e-+ \n"
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NUMBERS = msgspec.json.Decoder(list[float])
_END = -1.25e300
"""Stands for a line end among the numbers of a file."""
_END_TEXT = b" %r " % _END
_LAYOUTS = {
    False: "`class cx cy w h` or `class x1 y1 … x4 y4`",
    True: "`class confidence cx cy w h` or `class confidence x1 y1 … x4 y4`",
}
_FARTHEST = {False: 2, True: 4}
"""In image widths. A rotated box may reach past the edge, and a prediction further than a label."""


def read_classes(path: Path) -> dict[int, str]:
    """One name per line, whose place is the class id."""
    names = [tidy(line) for line in _LINE_END.split(read_user_text(path).rstrip(), MOST_CLASSES)]
    if len(names) > MOST_CLASSES:
        raise unreadable(path, None, f"it lists over {MOST_CLASSES:,} classes. Check that it is the right file")
    if names == [""]:
        return {}
    if "" in names:
        raise unreadable(
            path, names.index("") + 1, "a blank line, which leaves the class ids in doubt. Write one name on each line"
        )
    return dict(enumerate(names))


def read_boxes(
    paths: Sequence[str | None], warnings: list[str], *, scored: bool = False, score_last: bool = False
) -> Boxes:
    """The boxes in one file for each image. Upright and rotated ones may be mixed."""
    contents = (read_content(path) if path else b"" for path in paths)
    return parse_boxes(paths, contents, warnings, scored=scored, score_last=score_last)


def parse_boxes(
    paths: Sequence[str | None],
    contents: Iterable[bytes],
    warnings: list[str],
    *,
    scored: bool = False,
    score_last: bool = False,
) -> Boxes:
    numbers = [_numbers(str(path), content, scored) for path, content in zip(paths, contents, strict=True)]
    file_ends, values = np.cumsum([len(part) for part in numbers]), np.concatenate(numbers)
    del numbers
    ends = np.flatnonzero(values == _END)
    fields, image = np.diff(ends, prepend=-1) - 1, np.searchsorted(file_ends, ends, side="right")
    line, used = sums_before(np.ones_like(image), image) + 1, np.flatnonzero(fields)
    starts, fields, image, line = (ends - fields)[used], fields[used], image[used], line[used]

    def refuse(wrong: Array, problem: str) -> None:
        if wrong.any():
            row = wrong.argmax()
            shown = " ".join(f"{value:g}" for value in values[starts[row] : starts[row] + min(fields[row], 12)])
            raise unreadable(str(paths[image[row]]), int(line[row]), f"`{shown}` {problem}")

    def warn(odd: Array, problem: str) -> None:
        if odd.any():
            others = f" So do {odd.sum() - 1} more." if odd.sum() > 1 else ""
            warnings.append(unreadable(str(paths[image[odd][0]]), int(line[odd][0]), problem).message + others)

    rotated = fields == 9 + scored
    refuse(~rotated & (fields != 5 + scored), f"has the wrong number of fields. Write {_LAYOUTS[scored]}")
    class_id, score = values[starts], values[starts + (fields - 1 if score_last else 1)] if scored else np.empty(0)
    refuse(
        (class_id < 0) | (class_id >= 2**31) | (class_id != np.floor(class_id)),
        f"does not start with a class id, a whole number from 0. Write {_LAYOUTS[scored]}",
    )
    first = starts + 1 + (scored and not score_last)
    xywh = np.column_stack([values[first + place] for place in range(4)])
    points = values[first[rotated, None] + np.arange(8)].reshape(-1, 4, 2)
    far = np.abs(xywh).max(axis=1) > _FARTHEST[scored]
    far[rotated] = np.abs(points).max(axis=(1, 2)) > _FARTHEST[scored]
    refuse(far, "seems to be in pixel units. Divide x by the image's width, and y by its height")
    refuse((score < 0) | (score > 1), "has a confidence, its second field, outside 0 to 1. Correct it")
    refuse(~rotated & (np.minimum(xywh[:, 2], xywh[:, 3]) < 0), "has a negative width or height. Correct it")
    xywh[:, :2] -= xywh[:, 2:] / 2
    corners = None
    if rotated.any():
        low = points.min(axis=1)
        xywh[rotated] = np.column_stack([low, points.max(axis=1) - low])
        corners = upright_corners(xywh)
        corners[rotated] = points
    if not scored:
        outside = (np.minimum(xywh[:, :2], 1 - xywh[:, :2] - xywh[:, 2:]) < -0.1).any(axis=1)
        warn(outside & ~rotated, "the box reaches far outside the image; labels are centre and size, not corners")
        warn((xywh[:, 2:] == 0).any(axis=1), "the box has no area, so nothing can match it")
        askew = np.zeros_like(rotated)
        askew[rotated] = _askew(points)
        warn(askew, "the four points are not the corners of a box, in turn; they are scored by their convex hull")
    return Boxes(image, class_id.astype(int), xywh, line, corners, score)


def _askew(points: Array) -> Array:
    """Whether opposite sides differ much, as in a pose label, although no corner is held back by the image's edge."""
    gap = np.abs(points[:, 0] + points[:, 2] - points[:, 1] - points[:, 3]).max(axis=1)
    return np.asarray(
        (gap > 0.25 * np.ptp(points, axis=1).max(axis=1)) & ((points > 0) & (points < 1)).all(axis=(1, 2))
    )


def read_content(path: str) -> bytes:
    return read_at_most(path, _MOST_MIB)


def lines_of(content: bytes, path: str) -> list[str]:
    text = decode(content, path)
    lines = _LINE_END.split(text.replace("\ufeff", " ").rstrip(), MOST_LINES)
    if len(lines) > MOST_LINES:
        raise unreadable(path, None, f"it has over {MOST_LINES:,} lines. Cut the image into tiles, or raise --conf")
    return lines


def _numbers(path: str, content: bytes, scored: bool) -> Array:
    """A file's numbers, with `_END` after each line."""
    plain = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    if not plain:
        return np.empty(0)
    lines = plain.count(b"\n") + 1
    if lines <= MOST_LINES and plain.count(b" ") < _MOST_FIELDS * lines and not plain.translate(None, _PLAIN):
        # What programs write is a JSON list but for its separators, and that decoder is the fastest.
        with contextlib.suppress(msgspec.DecodeError):
            numbers = _NUMBERS.decode(b"[%b]" % (plain + b"\n").replace(b"\n", _END_TEXT)[:-1].replace(b" ", b","))
            values = np.fromiter(numbers, float, len(numbers))
            if np.count_nonzero(values == _END) == lines:
                return values
    numbers = []
    for number, line in enumerate(lines_of(content, path), 1):
        words = line.split(maxsplit=_MOST_FIELDS)
        for word in words[:_MOST_FIELDS]:
            if not (_NUMBER.fullmatch(word) and abs(float(word)) < -_END):
                advice = f"Write {_LAYOUTS[scored]}, with spaces between the numbers and decimal points in them"
                raise unreadable(path, number, f"{word[:40]!r} is not a number. {advice}")
            numbers.append(float(word))
        if len(words) > _MOST_FIELDS:
            raise unreadable(path, number, f"too large a number of fields, as in a mask. Write {_LAYOUTS[scored]}")
        numbers.append(_END)
    return np.array(numbers)
