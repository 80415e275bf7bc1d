"""CSV files of keypoints or headings, read row by row."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO, cast

from whybox import WhyboxError
from whybox.store.tables import MAX_LINE_LENGTH, Row, Verbatim, open_records
from whybox.text import open_user_text
from whybox_study.regions.track_formats.csv_layouts import RADIANS_IN, layout_of
from whybox_study.regions.track_formats.deeplabcut import Coordinate
from whybox_study.regions.track_formats.frame_column import FRAME, FrameColumn
from whybox_study.regions.track_formats.poses import SLEAP, Poses, key_of

_VIDEO = ("video_path", "video_idx")
_KNOWN_COLUMNS = (*FRAME, *RADIANS_IN, *_VIDEO, "x", "y", "track_id")
_COORDS = re.compile(r'\s*"?coords"?\s*([,;\t])', re.I)
_HEAD_LINES = 20


class CsvFile:
    """Of the rows that are not asked for, only the frame and the video are read."""

    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        """The file is open as long as the `stack` is."""
        self._path = path
        self._stack = stack
        self._open()

    def _open(self) -> None:
        self._table = _Table(self._path, self._stack)
        self._records = iter(self._table)

    def videos(self) -> dict[str, bool]:
        first = next(self._records)
        self._records = itertools.chain([first], self._records)
        if first[0] is None:
            return {}
        names = {video: True for video, _, _ in self._records if video is not None}
        self._open()
        return names

    def read(self, frames: Collection[int], video: str | None) -> Poses:
        table = self._table
        layout = table.layout
        for name, frame, record in self._records:
            layout.note(frame, record)
            if frame in frames and (video is None or name == video):
                layout.take(frame, table.row(record), labelled=table.frame_column.labelled_video is not None)
        found = layout.instances()
        return Poses(layout.form, list(layout.keypoints), found)


class _Table:
    """An open file, below its header."""

    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        self._path = path
        text = stack.enter_context(open_user_text(path))
        head = [text.readline(MAX_LINE_LENGTH + 1) for _ in range(_HEAD_LINES)]
        coordinates = _take_deeplabcut_header(path, head)
        # The lines that were taken for that are read again first.
        lines = SimpleNamespace(readline=lambda limit: head.pop(0) if head else text.readline(limit))
        records = open_records(path, cast(TextIO, lines), _KNOWN_COLUMNS, *FRAME)
        self._header, self._reader = stack.enter_context(records)
        self.layout = layout_of(path, self._header.columns, coordinates)
        self.frame_column = FrameColumn(path, self._header.columns, self._header.overflows)

    def __iter__(self) -> Iterator[tuple[str | None, int, list[str]]]:
        """Each row's video, if it names one, its frame and its cells."""
        columns = self._header.columns
        column = next((name for name in _VIDEO if name in columns and self.layout.form == SLEAP), None)
        place = None if column is None else columns.index(column)
        prefix = "video number " if column == "video_idx" else ""
        for record in self._reader:
            frame = self.frame_column.read(record, self._header.line + self._reader.line_num)
            if frame is not None:
                video = self.frame_column.labelled_video if place is None else prefix + record[place].strip()
                yield video, frame, record
        self.frame_column.check_end()

    def row(self, record: list[str]) -> Row:
        """Of the latest `record`."""
        cells = record if self._header.separator == "," else [cell.replace(",", ".") for cell in record]
        by_column = dict(zip(self._header.columns, map(Verbatim, cells), strict=False))
        return Row(by_column, self._path, self._header.line + self._reader.line_num)


def _take_deeplabcut_header(path: Path, head: list[str]) -> list[Coordinate] | None:
    """What each column after the first holds, or None if the file is not DeepLabCut's.

    In `head`, empty lines and one line of names take the place of the header's rows.
    """
    for number, line in enumerate(head, 1):
        if match := _COORDS.match(line):
            separator = match[1]
            coordinates = _deeplabcut_coordinates(path, head[:number], separator)
            titles = ["frame", *map(_title, coordinates)]
            if titles[1:3] == ["", ""]:  # labelled frames are named in three columns
                titles[1:3] = ["video", "image"]
            head[:number] = ["\n"] * (number - 1) + [separator.join(titles) + "\n"]
            return coordinates
    return None


def _deeplabcut_coordinates(path: Path, lines: list[str], separator: str) -> list[Coordinate]:
    try:
        records = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = {key_of(cells[0]): cells[1:] for cells in records if cells}
        individuals = rows.get("individuals", [""] * len(rows["coords"]))
        columns = zip(individuals, rows["bodyparts"], rows["coords"], strict=True)
        return [Coordinate(key_of(individual), key_of(part), key_of(axis)) for individual, part, axis in columns]
    except (KeyError, ValueError, csv.Error):
        raise WhyboxError(
            "invalid_config", f"{path} lacks a whole row of bodyparts above its coords. Export it again."
        ) from None


def _title(coordinate: Coordinate) -> str:
    words = " ".join(word for word in coordinate if word)
    return re.sub(r'[,;"]', "_", words)
