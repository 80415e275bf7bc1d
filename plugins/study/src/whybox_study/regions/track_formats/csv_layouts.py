"""The layouts of CSV files of keypoints and headings: which cells of a frame's rows make up each animal."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from whybox import WhyboxError
from whybox.store.tables import MAX_COLUMNS, NO_VALUE, Row
from whybox_study.regions.track_formats.deeplabcut import Coordinate, KeypointColumns, by_individual
from whybox_study.regions.track_formats.poses import CENTRE, DEEPLABCUT, HEADINGS, SLEAP, Instance, Point, key_of

RADIANS_IN = {"heading_deg": math.pi / 180, "heading_rad": 1.0}
_SLOT = re.compile(r"(inst\d+)\..+\.x|(.+)\.track_score")
"""The columns by which SLEAP's layout `frames` shows how the names of one instance's columns begin."""


class Layout:
    """A table with the same columns for an animal in every row. `columns` are the header's names."""

    form: str

    def __init__(self, path: Path, columns: Sequence[str], coordinates: dict[int, Coordinate]) -> None:
        self.path = path
        self.columns = columns
        self.animals = by_individual(path, coordinates.items())
        self.keypoints = dict.fromkeys(name for animal in self.animals.values() for name in animal)
        self._found: dict[int, list[Instance]] = defaultdict(list)

    def note(self, frame: int, record: Sequence[str]) -> None:
        """See a row of any frame."""

    def take(self, frame: int, row: Row, *, labelled: bool) -> None:
        """Read a row of a frame that is asked for. `labelled` says that the rows are named as labelled frames."""
        raise NotImplementedError

    def instances(self) -> dict[int, list[Instance]]:
        """Those in the rows that were taken, by frame."""
        return dict(self._found)

    def points(self, row: Row, animal: KeypointColumns, *, trusting: bool) -> dict[str, Point]:
        """`trusting` takes a point whose likelihood is empty."""
        points = {}
        for keypoint, axes in animal.items():
            likelihood = _number(row, self.columns[axes["likelihood"]]) if "likelihood" in axes else None
            if trusting and likelihood is not None and math.isnan(likelihood):
                likelihood = None
            x = _number(row, self.columns[axes["x"]])
            y = _number(row, self.columns[axes["y"]])
            points[keypoint] = Point(x, y, likelihood)
        return points


class _DeepLabCut(Layout):
    form = DEEPLABCUT

    def take(self, frame: int, row: Row, *, labelled: bool) -> None:
        self._found[frame] += [Instance(self.points(row, it, trusting=labelled)) for it in self.animals.values()]


class _Headings(Layout):
    form = HEADINGS

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        centre = {place: Coordinate("", CENTRE, name) for place, name in enumerate(columns) if name in ("x", "y")}
        super().__init__(path, columns, centre)

    def take(self, frame: int, row: Row, *, labelled: bool) -> None:
        points = self.points(row, self.animals.get("", {}), trusting=False)
        angles = [_number(row, column) * radians for column, radians in RADIANS_IN.items()]
        heading = next((angle for angle in angles if not math.isnan(angle)), None)
        track = math.nan if heading is None else _number(row, "track_id")
        self._found[frame].append(Instance(points, heading=heading, track=None if math.isnan(track) else int(track)))


class _Owner(NamedTuple):
    """The columns with the track and the score of a SLEAP instance. A name is empty if there is no such column."""

    track: str
    score: str

    @classmethod
    def among(cls, names: dict[str, str], slot: str = "") -> _Owner:
        """`names` has the columns by their `key_of`."""
        if slot:
            return cls(names.get(f"{slot}.track", ""), names.get(f"{slot}.score", ""))
        scores = ("instance.score", "instance_score") if "node" in names else ("instance.score", "score")
        return cls(names.get("track", ""), next((names[name] for name in scores if name in names), ""))

    def instance(self, row: Row, points: dict[str, Point]) -> Instance:
        """What a person has placed has no score at all."""
        has_scores = any(point.likelihood is not None for point in points.values())
        by_person = not has_scores and math.isnan(_number(row, self.score))
        return Instance(points, by_person, identity=_word(row, self.track))


class _Sleap(Layout):
    """The layouts `sleap` and `instances` have head.x, and `frames` has inst0.head.x, inst1.head.x and so on."""

    form = SLEAP

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        keys = [key_of(column) for column in columns]
        slots = {match[1] or match[2] for match in map(_SLOT.fullmatch, keys) if match}
        longest_first = sorted(slots, key=len, reverse=True)
        coordinates = {}
        for place, key in enumerate(keys):
            slot = next((slot for slot in longest_first if key.startswith(f"{slot}.")), "")
            keypoint, _, axis = key.removeprefix(f"{slot}.").rpartition(".")
            if keypoint:
                coordinates[place] = Coordinate(slot, keypoint, "likelihood" if axis == "score" else axis)
        super().__init__(path, columns, coordinates)
        names = dict(zip(keys, columns, strict=True))
        self._owners = {slot: _Owner.among(names, slot) for slot in self.animals}
        self._frame = -1
        self._stretch = 0
        """How often the frame has changed from one row to the next."""
        self._stretch_of_track: dict[tuple[int, str], int] = {}

    def note(self, frame: int, record: Sequence[str]) -> None:
        if frame != self._frame:
            self._frame = frame
            self._stretch += 1

    def take(self, frame: int, row: Row, *, labelled: bool) -> None:
        for slot, animal in self.animals.items():
            instance = self._owners[slot].instance(row, self.points(row, animal, trusting=True))
            self._found[frame].append(instance)
            if instance.identity is None or instance.by_person:
                continue
            if self._stretch_of_track.setdefault((frame, instance.identity), self._stretch) != self._stretch:
                raise WhyboxError(
                    "invalid_config",
                    f"{self.path}, line {row.line} has the frame and track of a row far above, as when several "
                    "videos are in one table. Export one video at a time, or give the .slp file.",
                )


class _SleapPoints(Layout):
    """The layout `points` has a row for each keypoint of each instance."""

    form = SLEAP

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        super().__init__(path, columns, {})
        names = {key_of(column): column for column in columns}
        self._owner = _Owner.among(names)
        self._node = columns.index(names["node"])
        axes = {"x": "x", "y": "y", "likelihood": "score"}
        self._axes = {axis: columns.index(names[name]) for axis, name in axes.items() if name in names}
        self._seen: set[str] = set()
        self._rows: dict[tuple[int, str | None, str | None], list[Row]] = defaultdict(list)

    def note(self, frame: int, record: Sequence[str]) -> None:
        name = record[self._node]
        if name not in self._seen:
            self._seen.add(name)
            self.keypoints[key_of(name)] = None
            if len(self._seen) > MAX_COLUMNS:
                raise WhyboxError(
                    "invalid_config", f"{self.path} is over the limit of {MAX_COLUMNS:,} keypoints. Remove some."
                )

    def take(self, frame: int, row: Row, *, labelled: bool) -> None:
        if row.word(self.columns[self._node]) is None:
            raise row.error(self.columns[self._node], "the name of a keypoint")
        self._rows[frame, _word(row, self._owner.track), _word(row, self._owner.score)].append(row)

    def instances(self) -> dict[int, list[Instance]]:
        found: dict[int, list[Instance]] = defaultdict(list)
        for (frame, _, _), rows in self._rows.items():
            found[frame] += self._split(rows)
        return dict(found)

    def _split(self, rows: Sequence[Row]) -> list[Instance]:
        """Instances with the same track and score are told apart only by the order of their rows."""
        names = [key_of(row.cells[self.columns[self._node]]) for row in rows]
        keypoints = list(dict.fromkeys(names))
        if names != keypoints * (len(names) // len(keypoints)):
            raise WhyboxError(
                "invalid_config",
                f"{self.path}, line {rows[0].line}: the rows of this frame do not show which animal each point is "
                "of. Export the file again, and do not sort it or remove rows.",
            )
        instances = []
        for start in range(0, len(rows), len(keypoints)):
            points: dict[str, Point] = {}
            for keypoint, row in zip(keypoints, rows[start : start + len(keypoints)], strict=True):
                points |= self.points(row, {keypoint: self._axes}, trusting=True)
            instances.append(self._owner.instance(rows[start], points))
        return instances


def layout_of(path: Path, columns: Sequence[str], deeplabcut: list[Coordinate] | None) -> Layout:
    """`deeplabcut` says what each column after the first holds, if the file has DeepLabCut's header."""
    if deeplabcut is not None:
        layout: Layout = _DeepLabCut(path, columns, dict(enumerate(deeplabcut, 1)))
    elif RADIANS_IN.keys() & columns:
        return _Headings(path, columns)
    elif {"node", "x", "y"} <= set(map(key_of, columns)):
        return _SleapPoints(path, columns)
    else:
        layout = _Sleap(path, columns)
    if not layout.keypoints:
        raise WhyboxError(
            "invalid_config",
            f"{path} has neither keypoints nor headings. Give a file from DeepLabCut or SLEAP, or a table "
            "with the columns frame and heading_deg or heading_rad.",
        )
    return layout


def _word(row: Row, column: str) -> str | None:
    word = row.word(column) if column else None
    return None if word is None or NO_VALUE.fullmatch(word) else word


def _number(row: Row, column: str) -> float:
    """NaN if the cell is empty."""
    try:
        number = row.number(column) if column else None
    except WhyboxError:
        if _word(row, column) is not None:
            raise
        return math.nan
    return math.nan if number is None else number
