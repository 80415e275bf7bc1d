"""Reads a person's scoring: a plain table, or one of BORIS's exports."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from whybox.errors import WhyboxError
from whybox.store.tables import NO_VALUE, Row, as_name, parse_table
from whybox.text import read_user_text
from whybox_behaviour.detections.recording import name_key
from whybox_behaviour.scoring.seconds import Seconds, as_seconds

_TITLES = {
    "behaviour": ("behavior", "behaviour"),
    "start": ("start_(s)", "start", "start_s", "start_time", "start_time_(s)", "onset", "onset_(s)"),
    "stop": ("stop_(s)", "stop", "stop_s", "stop_time", "stop_time_(s)", "end", "end_(s)", "end_s", "end_time"),
    "time": ("time", "time_(s)"),
    "kind": ("behavior_type", "behaviour_type", "status"),
    "video": ("media_file_name", "media_file_path", "media_file", "video", "video_name", "file", "file_name"),
    "observation": ("observation_id",),
    "subject": ("subject",),
    "source": ("source",),
    "offset": ("time_offset_(s)",),
    "length": ("media_duration_(s)", "total_length", "total_duration"),
}
"""What each column may be called. BORIS's names come first, since its users' own variables may have the others."""
_KNOWN = [title for titles in _TITLES.values() for title in titles]
_BORIS_ONLY = {"observation_id", "media_file_path", "media_file", "media_file_name"}
_HEADER = re.compile(r"""(?=.*(^|[,;\t])[" ]*behaviou?r[" ]*([,;\t]|$)).*(^|[,;\t])[" ]*(start|onset|time)""", re.I)
_PLAYER = re.compile(r"\s*player #(\d+)\s*:?\s*", re.I)
_HEADER_WITHIN_LINES = 500


class Scored(NamedTuple):
    """One bout, in seconds from the start of its observation. A point has no `stop`, and a bare video no times."""

    row: Row
    observation: str
    """Empty in a plain table."""
    video: str
    behaviour: str
    subject: str
    start: float | None
    stop: float | None


@dataclass(frozen=True)
class ScoringTable:
    """Where the table tells them, `files` has each observation's videos in order, and `lengths` its seconds."""

    path: Path
    bouts: list[Scored]
    files: dict[str, list[str]]
    lengths: dict[str, float]
    warnings: list[str]


def read_scoring(path: Path, longest_s: float) -> ScoringTable:
    """`longest_s` is the length of the longest video, which tells `1.250` seconds from 1,250."""
    description, rows, columns = _rows(path)
    reader = _Reader(path, rows, _titles(path, columns), _Description.of(description), longest_s)
    bouts = list(reader.bouts() if "start" in reader.titles else reader.paired())
    return ScoringTable(path, bouts, reader.files(), reader.lengths(), reader.warnings())


def _rows(path: Path) -> tuple[list[str], list[Row], list[str]]:
    """The lines above the header, the rows, and the columns."""
    lines = list(io.StringIO(read_user_text(path), newline=""))
    headers = (place for place, line in enumerate(lines[:_HEADER_WITHIN_LINES]) if _HEADER.match(line.strip()[:20_000]))
    above = next(headers, None)
    if above is None:
        raise WhyboxError(
            "invalid_config",
            f"{path} has no header with the columns video, behaviour, start and stop, and is no export of BORIS. "
            "Save it as CSV with such a header, separated by commas, semicolons or tabs.",
        )
    table = parse_table(path, "".join(lines[above:]), _KNOWN, _TITLES["behaviour"], first_line=above + 1)
    if not table.rows:
        raise WhyboxError("invalid_config", f"{path} has no rows below its header. Export it again.")
    return lines[:above], table.rows, table.columns


def _titles(path: Path, columns: Sequence[str]) -> dict[str, str]:
    """What this table calls each column that it has."""
    is_boris = not _BORIS_ONLY.isdisjoint(columns)
    titles = {}
    for key, possible in _TITLES.items():
        found = [title for title in possible if title in columns]
        if len(found) > 1 and not is_boris:
            raise WhyboxError("invalid_config", f"{path} has both {found[0]} and {found[1]}. Keep one.")
        if found:
            titles[key] = found[0]
    if not is_boris:
        titles = {key: title for key, title in titles.items() if key not in ("source", "offset", "length")}
    is_tabular = {"time", "kind"} <= titles.keys() and titles.get("start") != "start_(s)"
    if is_tabular and (is_boris or "start" not in titles):
        titles.pop("start", None)
    elif lacking := [key for key in ("start", "stop") if key not in titles]:
        raise WhyboxError("invalid_config", f"{path} has no column {lacking[0]}. Add it, with the time in seconds.")
    if not titles.keys() & {"video", "observation"}:
        raise WhyboxError("invalid_config", f"{path} has no column video. Add it, with each video's file name.")
    return titles


class _Description(NamedTuple):
    """What the lines above the header say, in BORIS's older tabular export."""

    observation: str
    files: list[str]
    offset: str

    @classmethod
    def of(cls, lines: Sequence[str]) -> _Description:
        values = defaultdict(list)
        for line in lines:
            if match := re.match(r'"?(observation id|player #1|time offset \(s\))"?([,;\t])', line, re.I):
                cells = next(csv.reader([line], delimiter=match[2]))
                values[match[1].lower()].append(cells[1].strip())
        return cls("".join(values["observation id"]), values["player #1"], "".join(values["time offset (s)"]))


class _Reader:
    def __init__(
        self, path: Path, rows: list[Row], titles: dict[str, str], description: _Description, longest_s: float
    ) -> None:
        self.titles = titles
        self._path = path
        self._rows = rows
        self._description = description
        columns = [titles["start"], titles["stop"]] if "start" in titles else [titles["time"]]
        self._seconds = Seconds(rows, columns, longest_s)
        self._offsets: set[float] = set()

    def _text(self, row: Row, key: str) -> str:
        text = as_name(row.text(self.titles[key]) or "") if key in self.titles else ""
        return "" if NO_VALUE.fullmatch(text) else text

    def _observation(self, row: Row) -> str:
        if "observation" in self.titles:
            return self._text(row, "observation")
        is_boris = self.titles["video"] in _BORIS_ONLY
        return (self._description.observation or self._path.name) if is_boris else ""

    def _time(self, row: Row, key: str) -> float:
        """BORIS adds an observation's offset to the time in the video."""
        offset = self._text(row, "offset") or self._description.offset or "0"
        offset_s = as_seconds(offset)
        if offset_s is None:
            raise WhyboxError("invalid_config", f"{self._path}: the time offset is {offset!r}. Give it in seconds.")
        self._offsets.add(offset_s)
        return self._seconds.of(row, self.titles[key]) - offset_s

    def _bare(self, row: Row) -> Scored:
        video = self._text(row, "video") or self._text(row, "observation")
        if not video:
            raise row.error(self.titles.get("video") or self.titles["observation"], "the name of a video")
        subject = self._text(row, "subject")
        subject = "" if subject.lower() == "no focal subject" else subject
        return Scored(row, self._observation(row), video, self._text(row, "behaviour"), subject, None, None)

    def _named(self, row: Row) -> Scored:
        scored = self._bare(row)
        if not scored.behaviour:
            raise row.error(self.titles["behaviour"], "the name of a behaviour")
        return scored

    def bouts(self) -> Iterator[Scored]:
        """Of a table with a row for each bout."""
        for row in self._rows:
            has_times = self._text(row, "start") or self._text(row, "stop")
            if not has_times and not self._text(row, "kind"):
                yield self._bare(row)
                continue
            start = self._time(row, "start")
            is_point = self._text(row, "kind").upper() == "POINT"
            stop = start if is_point else self._time(row, "stop")
            if stop < start:
                raise row.error(self.titles["stop"], "a time after the start")
            yield self._named(row)._replace(start=start, stop=stop if stop > start else None)

    def paired(self) -> Iterator[Scored]:
        """Of a table with a row for each START and each STOP."""
        states = defaultdict(list)
        for row in self._rows:
            if not any(self._text(row, key) for key in ("time", "kind", "behaviour")):
                yield self._bare(row)
                continue
            scored = self._named(row)._replace(start=self._time(row, "time"))
            kind = self._text(row, "kind").upper()
            if kind == "POINT":
                yield scored
            elif kind in ("START", "STOP"):
                modifiers = tuple(text.strip() for name, text in row.cells.items() if name.lower().startswith("modif"))
                names = map(name_key, (scored.subject, scored.behaviour))
                state = (scored.observation or scored.video, *names, modifiers)
                states[state].append((kind, scored))
            else:
                raise row.error(self.titles["kind"], "START, STOP or POINT")
        for marks in states.values():
            yield from _pairs(marks)

    def files(self) -> dict[str, list[str]]:
        files = {}
        for row in self._rows:
            observation = self._observation(row)
            if observation and observation not in files:
                source = self._text(row, "source")
                listed = source if _PLAYER.match(source) else self._text(row, "video")
                named = self._description.files or _of_the_first_player(listed)
                files[observation] = named if _PLAYER.match(source) or self._description.files or named[1:] else []
        return files

    def lengths(self) -> dict[str, float]:
        lengths = {}
        for observation, text in {self._observation(row): self._text(row, "length") for row in self._rows}.items():
            seconds = [as_seconds(part) for part in text.partition("|")[0].split(";")]
            if None not in seconds:
                lengths[observation] = sum(filter(None, seconds))
        return lengths

    def warnings(self) -> list[str]:
        if offsets := sorted(self._offsets - {0}):
            return [f"{self._path.name} has a time offset, such as {offsets[0]:g} s. It was taken off its times."]
        return []


def _of_the_first_player(text: str) -> list[str]:
    """The files in `player #1:a.mp4;b.mp4|player #2:c.mp4`, or in `a.mp4;b.mp4`."""
    parts = _PLAYER.split(text)
    first = [files for player, files in zip(parts[1::2], parts[2::2], strict=True) if player == "1"] or parts[:1]
    return [name.strip() for name in re.split(r"[;|]", ";".join(first)) if name.strip()]


def _pairs(marks: list[tuple[str, Scored]]) -> Iterator[Scored]:
    """The rows may have been sorted in a spreadsheet, so their times decide, and not their order."""
    begun = None
    for _, at_once in itertools.groupby(sorted(marks, key=lambda mark: mark[1].start or 0), lambda mark: mark[1].start):
        for kind, scored in sorted(at_once, key=lambda mark: mark[0], reverse=begun is not None):
            if kind == "START" and begun:
                raise _unpaired(begun, "START", "STOP after it")
            if kind == "START":
                begun = scored
            elif begun is None:
                raise _unpaired(scored, "STOP", "START before it")
            else:
                yield begun._replace(stop=scored.start if scored.start != begun.start else None)
                begun = None
    if begun:
        raise _unpaired(begun, "START", "STOP after it")


def _unpaired(scored: Scored, kind: str, lacking: str) -> WhyboxError:
    where = f"{scored.row.path}, line {scored.row.line}"
    advice = "Add that row, or remove this one."
    return WhyboxError("invalid_config", f"{where}: this {kind} of {scored.behaviour} has no {lacking}. {advice}")
