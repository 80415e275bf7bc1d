"""Keypoints as DeepLabCut and SLEAP export them, and tables of headings."""

from __future__ import annotations

import csv
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO, cast

from whybox import WhyboxError
from whybox.store.tables import MAX_LINE_LENGTH, NO_VALUE, Row, Verbatim, as_integer, as_name, open_records
from whybox.text import open_user_text

DEEPLABCUT, SLEAP, HEADINGS = "DeepLabCut", "SLEAP", "headings"
MIN_LIKELIHOOD = {DEEPLABCUT: 0.6, SLEAP: 0.2, HEADINGS: 0.0}
"""What each program itself takes for a point that it has found."""
CENTRE = "(centre)"
"""The one keypoint of a table of headings, from its columns x and y."""

_FRAME = ("frame", "frame_idx", "frame_index")
_RADIANS_IN = {"heading_deg": math.pi / 180, "heading_rad": 1.0}
_COORDS = re.compile(r'\s*"?coords"?\s*([,;\t])', re.I)
_HEAD_LINES = 20
_SUMMARY = re.compile(
    r"\s*((grand |sub)?totals?|sum(me)?|mean|average|median|min|max|count|合計|総計|集計|平均)[\s:]*", re.I
)
_SUMMED = 5
"""After so many rows, a last frame that is the sum of the others is a spreadsheet's total, whatever it is called."""
_NO_ANIMAL = "single"
"""DeepLabCut's individual for landmarks."""


@dataclass(frozen=True)
class Animal:
    """One animal on one frame, with the keypoints that are sure. The heading is in radians from +x towards +y."""

    points: dict[str, tuple[float, float]]
    heading: float | None = None
    track: int | None = None


@dataclass(frozen=True)
class TrackFile:
    form: str
    keypoints: list[str]
    frames: dict[int, list[Animal]]


def key_of(keypoint: str) -> str:
    return as_name(keypoint).casefold()


def read_tracks(path: Path, frames: Collection[int], *, min_likelihood: float | None = None) -> TrackFile:
    """The animals on some `frames`, in the file's own coordinates. Of other rows, only the frame number is read."""
    if path.suffix.lower() in (".h5", ".slp", ".pickle", ".xlsx"):
        raise WhyboxError("invalid_config", f"{path} is not CSV, the one form that whybox reads. Export it as CSV.")
    with open_user_text(path) as text:
        head = [text.readline(MAX_LINE_LENGTH + 1) for _ in range(_HEAD_LINES)]
        layers = _deeplabcut_header(path, head)
        known = (*_FRAME, *_RADIANS_IN, "x", "y", "track_id")
        lines = SimpleNamespace(readline=lambda limit: head.pop(0) if head else text.readline(limit))
        with open_records(path, cast(TextIO, lines), known, *_FRAME) as (header, reader):
            columns = header.columns
            form, animals = _layout(path, columns, layers)
            least = MIN_LIKELIHOOD[form] if min_likelihood is None else min_likelihood
            place = next(columns.index(name) for name in _FRAME if name in columns)
            width = max(number for number, name in enumerate(columns, 1) if name)
            found: dict[int, list[Animal]] = defaultdict(list)
            count = total = latest = summed = 0
            for record in reader:
                frame = as_integer(record[place]) if len(record) >= width else None
                if frame is None or frame < 0 or (len(record) > width and header.overflows(record)):
                    if "".join(record).strip():
                        raise _bad_row(path, header.line + reader.line_num, record, place, width)
                    continue
                line = header.line + reader.line_num
                if place and _SUMMARY.fullmatch(record[0]):
                    raise _summary_row(path, line)
                summed = line if count >= _SUMMED and frame == total > latest + 1 else 0
                count, total, latest = count + 1, total + frame, max(latest, frame)
                if frame in frames:
                    tidy = record if header.separator == "," else [cell.replace(",", ".") for cell in record]
                    row = Row(dict(zip(columns, map(Verbatim, tidy), strict=False)), path, line)
                    found[frame] += _animals(row, animals, least, trusting=form == SLEAP)
    if summed:
        raise _summary_row(path, summed)
    if not count:
        raise WhyboxError("invalid_config", f"{path} has no rows under its header. Export it again.")
    return TrackFile(form, list(dict.fromkeys(name for animal in animals for name in animal)), dict(found))


def _deeplabcut_header(path: Path, head: list[str]) -> list[tuple[str, str, str]] | None:
    """The individual, body part and coordinate of each column. In `head`, one line of names takes their rows' place."""
    for last, line in enumerate(head):
        if match := _COORDS.match(line):
            try:
                above = csv.reader(head[: last + 1], delimiter=match[1], skipinitialspace=True)
                rows = {key_of(cells[0]): cells[1:] for cells in above if cells}
                individuals = rows.get("individuals", [""] * len(rows["coords"]))
                named = zip(individuals, rows["bodyparts"], rows["coords"], strict=True)
                layers = [(key_of(who), key_of(part), key_of(axis)) for who, part, axis in named]
            except (KeyError, ValueError, csv.Error):
                raise WhyboxError(
                    "invalid_config", f"{path} lacks a whole row of bodyparts above its coords. Export it again."
                ) from None
            titles = [re.sub(r'[,;"]', "_", " ".join(filter(None, layer))) for layer in layers]
            head[: last + 1] = ["\n"] * last + [match[1].join(["frame", *titles]) + "\n"]
            return layers
    return None


def _layout(
    path: Path, columns: Sequence[str], layers: list[tuple[str, str, str]] | None
) -> tuple[str, list[dict[str, dict[str, str]]]]:
    """The file's form and, for each animal in a row, the columns of each keypoint's x, y and likelihood."""
    if layers is not None:
        form, named = DEEPLABCUT, dict(zip(columns[1:], layers, strict=True))
    elif _RADIANS_IN.keys() & columns:
        form, named = HEADINGS, {axis: ("", CENTRE, axis) for axis in "xy" if axis in columns}
    else:
        parts = {name: key_of(name).rpartition(".") for name in columns}
        form, named = SLEAP, {name: ("", node, axis) for name, (node, _, axis) in parts.items() if node}
    animals: dict[str, dict[str, dict[str, str]]] = {}
    for column, (who, keypoint, axis) in named.items():
        if who != _NO_ANIMAL:
            axes = animals.setdefault(who, {}).setdefault(keypoint, {})
            axes["likelihood" if axis == "score" else axis] = column
    whole = [{name: axes for name, axes in each.items() if axes.keys() >= {"x", "y"}} for each in animals.values()]
    if form != HEADINGS and not any(whole):
        raise WhyboxError(
            "invalid_config",
            f"{path} has neither keypoints nor headings. Give DeepLabCut's CSV, SLEAP's analysis CSV, or a table "
            "with the columns frame and heading_deg or heading_rad.",
        )
    return form, whole or [{}]


def _animals(
    row: Row, layout: Sequence[dict[str, dict[str, str]]], least: float, *, trusting: bool
) -> Iterator[Animal]:
    """`trusting` takes a point with an empty likelihood, which in SLEAP is one that a person has placed."""

    def number(column: str | None) -> float | None:
        return None if column is None or NO_VALUE.fullmatch(row.word(column) or "nan") else row.number(column)

    angles = [angle * factor for name, factor in _RADIANS_IN.items() if (angle := number(name)) is not None]
    track = number("track_id") if angles else None
    for keypoints in layout:
        points = {}
        for name, axes in keypoints.items():
            x, y, likelihood = (number(axes.get(axis)) for axis in ("x", "y", "likelihood"))
            sure = (trusting or "likelihood" not in axes) if likelihood is None else likelihood >= least
            if x is not None and y is not None and sure:
                points[name] = x, y
        if points or (angles and not keypoints):
            yield Animal(points, angles[0] if angles else None, None if track is None else int(track))


def _summary_row(path: Path, line: int) -> WhyboxError:
    return WhyboxError("invalid_config", f"{path}, line {line} is a total or a mean, not a frame. Remove it.")


def _bad_row(path: Path, line: int, record: Sequence[str], place: int, width: int) -> WhyboxError:
    if len(record) < width or "".join(record[width:]).strip():
        problem = f"has {len(record)} cells, and the header {width}. Complete the row, or remove it"
    else:
        problem = f"has {record[place][:40]!r} for its frame. Give a video's results, with frames counted from 0"
    return WhyboxError("invalid_config", f"{path}, line {line} {problem}.")
