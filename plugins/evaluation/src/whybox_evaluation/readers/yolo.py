"""The lines of YOLO's text files, the boxes of YOLO and YOLO-OBB labels, and `classes.txt`."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.text import decode, read_user_text
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.readers import MOST_CLASSES, read_at_most, tidy, unreadable
from whybox_evaluation.rows import sums_before

MOST_LINES = 250_000
_MOST_MIB = 32
_MOST_FIELDS = 10
_PLAIN = b"0123456789.e-+ \n"
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NUMBERS = msgspec.json.Decoder(list[float])
_END = -1.25e200
"""Stands for a line end among the numbers of a file. The decoder is many times slower on a much larger exponent."""
_END_TEXT = b" %r " % _END
_LAYOUT = "`class cx cy w h` or `class x1 y1 … x4 y4`"
_FARTHEST = 2
"""In image widths. A rotated box may reach past the edge."""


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


def parse_boxes(paths: Sequence[str | None], contents: Iterable[bytes], warnings: list[str]) -> Boxes:
    """The upright and rotated labels in some files' contents. The `paths` serve only for messages."""
    lines = Lines(paths, contents, _LAYOUT)
    rotated = lines.fields == 9
    lines.refuse(~rotated & (lines.fields != 5), f"has the wrong number of fields. Write {_LAYOUT}")
    return label_boxes(lines, rotated, warnings)


def label_boxes(lines: Lines, rotated: Array, warnings: list[str]) -> Boxes:
    """Each line starts with a class and a box, which has four corners if it is `rotated`."""
    values = lines.values
    class_id = values[lines.starts]
    is_no_id = (class_id < 0) | (class_id >= 2**31) | (class_id != np.floor(class_id))
    lines.refuse(is_no_id, f"does not start with a class id, a whole number from 0. Write {_LAYOUT}")
    box_starts = lines.starts + 1

    xywh = np.column_stack([values[box_starts + place] for place in range(4)])
    points = values[box_starts[rotated, None] + np.arange(8)].reshape(-1, 4, 2)
    far = np.abs(xywh).max(axis=1) > _FARTHEST
    far[rotated] = np.abs(points).max(axis=(1, 2)) > _FARTHEST
    lines.refuse(far, "seems to be in pixel units. Divide x by the image's width, and y by its height")
    lines.refuse(~rotated & (np.minimum(xywh[:, 2], xywh[:, 3]) < 0), "has a negative width or height. Correct it")

    xywh[:, :2] -= xywh[:, 2:] / 2  # from the centre to the corner
    corners = None
    if rotated.any():
        low = points.min(axis=1)
        xywh[rotated] = np.column_stack([low, points.max(axis=1) - low])
        corners = upright_corners(xywh)
        corners[rotated] = points
    warnings += _odd_labels(lines, xywh, rotated, points)
    return Boxes(lines.image, class_id.astype(np.int64), xywh, lines.number, corners)


class Lines:
    """The lines of many files that are not blank. The numbers of all lie end to end in `values`.

    `layout` is what messages say that a line should hold. A line of over `most_fields` numbers is refused.
    """

    def __init__(
        self, paths: Sequence[str | None], contents: Iterable[bytes], layout: str, most_fields: int = _MOST_FIELDS
    ) -> None:
        self._paths = paths
        files = zip(paths, contents, strict=True)
        by_file = [_numbers(str(path), content, layout, most_fields) for path, content in files]
        file_ends = np.cumsum([len(numbers) for numbers in by_file])
        self.values = np.concatenate(by_file)
        del by_file  # or the numbers would be in memory twice
        ends = np.flatnonzero(self.values == _END)
        fields = np.diff(ends, prepend=-1) - 1
        image = np.searchsorted(file_ends, ends, side="right")
        used = np.flatnonzero(fields)
        self.starts = (ends - fields)[used]
        self.fields = fields[used]
        """How many numbers each line has."""
        self.image = image[used]
        self.number = sums_before(np.ones_like(image), image)[used] + 1
        """Of each line in its file, from 1."""

    def error(self, row: int, problem: str, remedy: Remedy | None = None) -> WhyboxError:
        return unreadable(str(self._paths[self.image[row]]), int(self.number[row]), problem, remedy)

    def refuse(self, wrong: Array, problem: str) -> None:
        """Raise the error for the first line that is `wrong`, if one is."""
        if wrong.any():
            row = int(wrong.argmax())
            start = self.starts[row]
            shown = " ".join(f"{value:g}" for value in self.values[start : start + min(self.fields[row], 12)])
            raise self.error(row, f"`{shown}` {problem}")


def _odd_labels(lines: Lines, xywh: Array, rotated: Array, points: Array) -> Iterator[str]:
    """A warning for each way in which some labels look mistaken."""
    room = np.minimum(xywh[:, :2], 1 - xywh[:, :2] - xywh[:, 2:])
    outside = (room < -0.1).any(axis=1) & ~rotated
    askew = np.zeros_like(rotated)
    askew[rotated] = _askew(points)
    problems = {
        "the box reaches far outside the image; labels are centre and size, not corners": outside,
        "the box has no area, so nothing can match it": (xywh[:, 2:] == 0).any(axis=1),
        "the four points are not the corners of a box, in turn; they are scored by their convex hull": askew,
    }
    for problem, odd in problems.items():
        if odd.any():
            others = f" So do {odd.sum() - 1} more." if odd.sum() > 1 else ""
            yield lines.error(int(odd.argmax()), problem).message + others


def _askew(points: Array) -> Array:
    """Whether opposite sides differ much, as in a pose label, although no corner is held back by the image's edge."""
    gap = np.abs(points[:, 0] + points[:, 2] - points[:, 1] - points[:, 3]).max(axis=1)
    size = np.ptp(points, axis=1).max(axis=1)
    within_image = ((points > 0) & (points < 1)).all(axis=(1, 2))
    return np.asarray((gap > 0.25 * size) & within_image)


def read_content(path: str) -> bytes:
    return read_at_most(path, _MOST_MIB)


def lines_of(content: bytes, path: str) -> list[str]:
    text = decode(content, path)
    lines = _LINE_END.split(text.replace("\ufeff", " ").rstrip(), MOST_LINES)
    if len(lines) > MOST_LINES:
        remedy = Remedy("Cut the image into tiles, or raise {--conf}.")
        raise unreadable(path, None, f"it has over {MOST_LINES:,} lines", remedy)
    return lines


def _numbers(path: str, content: bytes, layout: str, most_fields: int) -> Array:
    """A file's numbers, with `_END` after each line."""
    plain = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    if not plain:
        return np.empty(0)
    values = _quickly(plain, most_fields)
    return _line_by_line(path, content, layout, most_fields) if values is None else values


def _quickly(plain: bytes, most_fields: int) -> Array | None:
    """What programs write is a JSON list but for its separators, and that decoder is the fastest. None for the rest."""
    lines = plain.count(b"\n") + 1
    if lines > MOST_LINES or plain.count(b" ") >= most_fields * lines or plain.translate(None, _PLAIN):
        return None
    spaced = (plain + b"\n").replace(b"\n", _END_TEXT)[:-1]
    try:
        numbers = _NUMBERS.decode(b"[%b]" % spaced.replace(b" ", b","))
    except msgspec.DecodeError:
        return None
    values = np.fromiter(numbers, float, len(numbers))
    return values if np.count_nonzero(values == _END) == lines else None


def _line_by_line(path: str, content: bytes, layout: str, most_fields: int) -> Array:
    numbers = []
    for number, line in enumerate(lines_of(content, path), 1):
        words = line.split(maxsplit=most_fields)
        for word in words[:most_fields]:
            if not (_NUMBER.fullmatch(word) and abs(float(word)) < -_END):
                advice = f"Write {layout}, with spaces between the numbers and decimal points in them"
                raise unreadable(path, number, f"{word[:40]!r} is not a number. {advice}")
            numbers.append(float(word))
        if len(words) > most_fields:
            raise unreadable(path, number, f"too large a number of fields, as in a mask. Write {layout}")
        numbers.append(_END)
    return np.array(numbers)
