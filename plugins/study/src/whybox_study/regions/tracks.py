"""Keypoints as DeepLabCut and SLEAP export them, and tables of headings."""

from __future__ import annotations

import csv
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, TextIO, TypeAlias, cast

from whybox import WhyboxError
from whybox.store.tables import MAX_LINE_LENGTH, NO_VALUE, Row, Verbatim, as_integer, as_name, open_records
from whybox.text import open_user_text

DEEPLABCUT = "DeepLabCut"
SLEAP = "SLEAP"
HEADINGS = "headings"
MIN_LIKELIHOOD = {DEEPLABCUT: 0.6, SLEAP: 0.2, HEADINGS: 0.0}
"""What each program itself takes for a point that it has found."""
CENTRE = "(centre)"
"""The one keypoint of a table of headings, from its columns x and y."""

_FRAME = ("frame", "frame_idx", "frame_index")
_RADIANS_IN = {"heading_deg": math.pi / 180, "heading_rad": 1.0}
_KNOWN_COLUMNS = (*_FRAME, *_RADIANS_IN, "x", "y", "track_id")
_COORDS = re.compile(r'\s*"?coords"?\s*([,;\t])', re.I)
_HEAD_LINES = 20
_SUMMARY = re.compile(
    r"\s*((grand |sub)?totals?|sum(me)?|mean|average|median|min|max|count|合計|総計|集計|平均)[\s:]*", re.I
)
_SUMMED = 5
"""After so many rows, a last frame that is the sum of the others is a spreadsheet's total, whatever it is called."""
_NO_ANIMAL = "single"
"""DeepLabCut's individual for landmarks."""

_AnimalColumns: TypeAlias = dict[str, dict[str, str]]
"""For each keypoint of one animal, the names of the columns with its `x`, `y` and `likelihood`."""


class _Coordinate(NamedTuple):
    """What a column holds. `individual` is empty if a row has only one animal."""

    individual: str
    keypoint: str
    axis: str


@dataclass(frozen=True)
class Animal:
    """One animal on one frame, with the keypoints that are sure. The heading is in radians from +x towards +y."""

    points: dict[str, tuple[float, float]]
    heading: float | None = None
    track: int | None = None


@dataclass(frozen=True)
class TrackFile:
    """What was read of a file. Its `form` is DeepLabCut, SLEAP or headings."""

    form: str
    keypoints: list[str]
    frames: dict[int, list[Animal]]


def key_of(keypoint: str) -> str:
    """The spelling in which the names of keypoints are compared."""
    return as_name(keypoint).casefold()


def read_tracks(path: Path, frames: Collection[int], *, min_likelihood: float | None = None) -> TrackFile:
    """The animals on some `frames`, in the file's own coordinates. Of other rows, only the frame number is read."""
    if path.suffix.lower() in (".h5", ".slp", ".pickle", ".xlsx"):
        raise WhyboxError("invalid_config", f"{path} is not CSV, the one form that whybox reads. Export it as CSV.")
    with open_user_text(path) as text:
        head = [text.readline(MAX_LINE_LENGTH + 1) for _ in range(_HEAD_LINES)]
        coordinates = _take_deeplabcut_header(path, head)
        # The lines that were taken for that are read again first.
        lines = SimpleNamespace(readline=lambda limit: head.pop(0) if head else text.readline(limit))
        with open_records(path, cast(TextIO, lines), _KNOWN_COLUMNS, *_FRAME) as (header, reader):
            form, animals = _form_and_columns(path, header.columns, coordinates)
            least = MIN_LIKELIHOOD[form] if min_likelihood is None else min_likelihood
            frame_column = _FrameColumn(path, header.columns, header.overflows)
            found: dict[int, list[Animal]] = defaultdict(list)
            for record in reader:
                line = header.line + reader.line_num
                frame = frame_column.read(record, line)
                if frame is None or frame not in frames:
                    continue
                cells = record if header.separator == "," else [cell.replace(",", ".") for cell in record]
                row = Row(dict(zip(header.columns, map(Verbatim, cells), strict=False)), path, line)
                found[frame] += _animals(row, animals, least, trusting=form == SLEAP)
    frame_column.check_end()
    keypoints = dict.fromkeys(name for animal in animals for name in animal)
    return TrackFile(form, list(keypoints), dict(found))


class _FrameColumn:
    """Reads the frame number of each row, and refuses a row that is damaged or is a spreadsheet's total."""

    def __init__(self, path: Path, columns: Sequence[str], overflows: Callable[[list[str]], bool]) -> None:
        self._path = path
        self._overflows = overflows
        self._place = next(columns.index(name) for name in _FRAME if name in columns)
        self._width = max(number for number, name in enumerate(columns, 1) if name)
        self._rows = 0
        self._sum = 0
        self._highest = 0
        self._line_of_sum: int | None = None

    def read(self, record: list[str], line: int) -> int | None:
        """None for an empty row."""
        frame = as_integer(record[self._place]) if len(record) >= self._width else None
        if frame is None or frame < 0 or (len(record) > self._width and self._overflows(record)):
            if "".join(record).strip():
                raise self._bad_row(record, line)
            return None
        if self._place and _SUMMARY.fullmatch(record[0]):
            raise self._summary_row(line)
        is_sum = frame == self._sum and self._rows >= _SUMMED and frame > self._highest + 1
        self._line_of_sum = line if is_sum else None
        self._rows += 1
        self._sum += frame
        self._highest = max(self._highest, frame)
        return frame

    def check_end(self) -> None:
        if self._line_of_sum:
            raise self._summary_row(self._line_of_sum)
        if not self._rows:
            raise WhyboxError("invalid_config", f"{self._path} has no rows under its header. Export it again.")

    def _summary_row(self, line: int) -> WhyboxError:
        return WhyboxError("invalid_config", f"{self._path}, line {line} is a total or a mean, not a frame. Remove it.")

    def _bad_row(self, record: Sequence[str], line: int) -> WhyboxError:
        if len(record) < self._width or "".join(record[self._width :]).strip():
            problem = f"has {len(record)} cells, and the header {self._width}. Complete the row, or remove it"
        else:
            cell = record[self._place][:40]
            problem = f"has {cell!r} for its frame. Give a video's results, with frames counted from 0"
        return WhyboxError("invalid_config", f"{self._path}, line {line} {problem}.")


def _take_deeplabcut_header(path: Path, head: list[str]) -> list[_Coordinate] | None:
    """What each column after the first holds, or None if the file is not DeepLabCut's.

    In `head`, empty lines and one line of names take the place of the header's rows.
    """
    for number, line in enumerate(head, 1):
        if match := _COORDS.match(line):
            separator = match[1]
            coordinates = _deeplabcut_coordinates(path, head[:number], separator)
            titles = ["frame", *map(_title, coordinates)]
            head[:number] = ["\n"] * (number - 1) + [separator.join(titles) + "\n"]
            return coordinates
    return None


def _deeplabcut_coordinates(path: Path, lines: list[str], separator: str) -> list[_Coordinate]:
    try:
        records = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = {key_of(cells[0]): cells[1:] for cells in records if cells}
        individuals = rows.get("individuals", [""] * len(rows["coords"]))
        columns = zip(individuals, rows["bodyparts"], rows["coords"], strict=True)
        return [_Coordinate(key_of(individual), key_of(part), key_of(axis)) for individual, part, axis in columns]
    except (KeyError, ValueError, csv.Error):
        raise WhyboxError(
            "invalid_config", f"{path} lacks a whole row of bodyparts above its coords. Export it again."
        ) from None


def _title(coordinate: _Coordinate) -> str:
    words = " ".join(word for word in coordinate if word)
    return re.sub(r'[,;"]', "_", words)


def _sleap_coordinates(columns: Sequence[str]) -> dict[str, _Coordinate]:
    """SLEAP's columns are called head.x, head.y and head.score."""
    coordinates = {}
    for column in columns:
        keypoint, _, axis = key_of(column).rpartition(".")
        if keypoint:
            coordinates[column] = _Coordinate("", keypoint, axis)
    return coordinates


def _by_animal(coordinates: dict[str, _Coordinate]) -> list[_AnimalColumns]:
    """Only keypoints that have both x and y count."""
    animals: dict[str, _AnimalColumns] = defaultdict(lambda: defaultdict(dict))
    for column, (individual, keypoint, axis) in coordinates.items():
        if individual != _NO_ANIMAL:
            animals[individual][keypoint]["likelihood" if axis == "score" else axis] = column
    return [
        {keypoint: axes for keypoint, axes in keypoints.items() if "x" in axes and "y" in axes}
        for keypoints in animals.values()
    ]


def _form_and_columns(
    path: Path, columns: Sequence[str], deeplabcut: list[_Coordinate] | None
) -> tuple[str, list[_AnimalColumns]]:
    """The file's form, and the columns of each animal in a row."""
    if deeplabcut is not None:
        form = DEEPLABCUT
        coordinates = dict(zip(columns[1:], deeplabcut, strict=True))
    elif _RADIANS_IN.keys() & columns:
        form = HEADINGS
        coordinates = {axis: _Coordinate("", CENTRE, axis) for axis in ("x", "y") if axis in columns}
    else:
        form = SLEAP
        coordinates = _sleap_coordinates(columns)
    animals = _by_animal(coordinates)
    if form != HEADINGS and not any(animals):
        raise WhyboxError(
            "invalid_config",
            f"{path} has neither keypoints nor headings. Give DeepLabCut's CSV, SLEAP's analysis CSV, or a table "
            "with the columns frame and heading_deg or heading_rad.",
        )
    return form, animals or [{}]


def _animals(row: Row, animals: Sequence[_AnimalColumns], least: float, *, trusting: bool) -> Iterator[Animal]:
    """`trusting` takes a point with an empty likelihood, which in SLEAP is one that a person has placed."""
    heading = _heading(row)
    track = None if heading is None else _number(row, "track_id")
    for columns in animals:
        points = _sure_points(row, columns, least, trusting=trusting)
        has_only_heading = heading is not None and not columns
        if points or has_only_heading:
            yield Animal(points, heading, None if track is None else int(track))


def _heading(row: Row) -> float | None:
    """In radians, from the first of its columns that has a number."""
    angles = {column: _number(row, column) for column in _RADIANS_IN}
    for column, angle in angles.items():
        if angle is not None:
            return angle * _RADIANS_IN[column]
    return None


def _sure_points(row: Row, columns: _AnimalColumns, least: float, *, trusting: bool) -> dict[str, tuple[float, float]]:
    points = {}
    for keypoint, axes in columns.items():
        x, y = _number(row, axes["x"]), _number(row, axes["y"])
        is_sure = True
        if "likelihood" in axes:
            likelihood = _number(row, axes["likelihood"])
            is_sure = trusting if likelihood is None else likelihood >= least
        if x is not None and y is not None and is_sure:
            points[keypoint] = (x, y)
    return points


def _number(row: Row, column: str) -> float | None:
    word = row.word(column)
    if not word or NO_VALUE.fullmatch(word):
        return None
    return row.number(column)
