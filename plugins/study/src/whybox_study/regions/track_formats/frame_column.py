"""The frame of each row in a CSV file of keypoints or headings."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from whybox import WhyboxError
from whybox.store.tables import as_integer
from whybox_study.regions.track_formats.deeplabcut import labelled_frame

FRAME = ("frame", "frame_idx", "frame_index")
_SUMMARY = re.compile(
    r"\s*((grand |sub)?totals?|sum(me)?|mean|average|median|min|max|count|合計|総計|集計|平均)[\s:]*", re.I
)
_SUMMED = 5
"""After so many rows, a last frame that is the sum of the others is a spreadsheet's total, whatever it is called."""


class FrameColumn:
    """Reads the frame number of each row, and refuses a row that is damaged or is a spreadsheet's total."""

    def __init__(self, path: Path, columns: Sequence[str], overflows: Callable[[list[str]], bool]) -> None:
        self._path = path
        self._overflows = overflows
        self._place = next(columns.index(name) for name in FRAME if name in columns)
        self._width = max(number for number, name in enumerate(columns, 1) if name)
        self._rows = 0
        self._sum = 0
        self._highest = 0
        self._line_of_sum: int | None = None
        self.labelled_video: str | None = None
        """The video of the latest row, if the rows are named as DeepLabCut's labelled frames."""

    def read(self, record: list[str], line: int) -> int | None:
        """None for an empty row."""
        frame = self._number(record) if len(record) >= self._width else None
        if frame is None or frame < 0 or (len(record) > self._width and self._overflows(record)):
            if "".join(record).strip():
                raise self._bad_row(record, line)
            return None
        if self._place and _SUMMARY.fullmatch(record[0]):
            raise self._summary_row(line)
        is_sum = frame == self._sum and self._rows >= _SUMMED and frame > self._highest + 1
        self._line_of_sum = line if is_sum and self.labelled_video is None else None
        self._rows += 1
        self._sum += frame
        self._highest = max(self._highest, frame)
        return frame

    def _number(self, record: list[str]) -> int | None:
        frame = as_integer(record[self._place])
        if frame is None and (labelled := labelled_frame(record[self._place]) or labelled_frame("/".join(record[:3]))):
            self.labelled_video, frame = labelled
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
