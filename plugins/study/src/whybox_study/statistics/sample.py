"""Which events are of one animal, and so count once."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import whybox
from whybox.errors import WhyboxError
from whybox.store.tables import NO_VALUE, UNIT_COLUMNS, Row, as_name, parse_table
from whybox.study.lookup import SourceNames, folded
from whybox.text import read_user_text
from whybox_study.statistics.result import ALL
from whybox_study.statistics.summaries import split

UNITS = ("animal", "video", "track", "image")
_COLUMNS = {
    **dict.fromkeys(("video", "image"), "video"),
    **dict.fromkeys(("track", "track_id", "tracking_id"), "track"),
    **dict.fromkeys((*UNIT_COLUMNS, "animal_id"), "unit_id"),
    "group": "group",
}
_Named = dict[tuple[str, int | None], dict[str, str]]
"""The `unit_id` and `group` of a source and one of its tracks, or None for the whole source."""


class Member(NamedTuple):
    """Whose an event is. `video` is also the recording that a still was cut from."""

    video: str
    unit_id: str
    group: str


def some(names: Collection[str]) -> str:
    first = sorted(names)[:3]
    return ", ".join(first) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


class Sample:
    """Tells for the rows of a run which animal each is of. `members` lacks the events in `refused`."""

    def __init__(
        self, project: whybox.Project, rows: Iterable[Mapping[str, Any]], unit: str, table: Path | None
    ) -> None:
        if unit not in UNITS:
            raise WhyboxError("invalid_config", f"The unit is one of {', '.join(UNITS)}, not {unit!r}.")
        self._project, self._unit, self._videos = project, unit, _recordings(project)
        self._named, self._unread = _read_table(table, project, self._videos) if table else ({}, [])
        self._by_track = {source_id for source_id, track in self._named if track is not None}
        self._given_ids = {keys.get("unit_id") for keys in self._named.values()}
        self._given_ids |= {str(source.get("unit_id")) for source in project.sources.values()}
        self._unnamed: set[str] = set()
        self._guessed: set[str] = set()
        self._any_named = False
        self.members: dict[str, Member] = {}
        self.refused: dict[str, str] = {}
        for row in rows:
            found = self._member(row["video_id"], row["track_id"])
            if isinstance(found, Member):
                self.members[row["event_id"]] = found
            else:
                self.refused[row["event_id"]] = found
        groups = {member.group for member in self.members.values()}
        if ALL in groups and len(groups) > 1:
            raise WhyboxError("invalid_config", f"A group is called {ALL}, as the rows for all animals are. Rename it.")

    def _member(self, source_id: str, track: int | None) -> Member | str:
        source = self._project.sources.get(source_id)
        if source is None:
            return "its video is no longer in the project"
        keys = {name: str(source.get(name)) for name in ("unit_id", "group") if source.get(name) is not None}
        listed = [self._named[key] for key in ((source_id, None), (source_id, track)) if key in self._named]
        if source_id in self._by_track and not listed:
            return "its track is not in the table of animals"
        for more in listed:
            keys |= more
        video, group, still = self._videos[source_id], keys.get("group", ""), source.kind == "image"
        if self._unit == "animal" and keys.get("unit_id"):
            self._any_named = True
            return Member(video, keys["unit_id"], group)
        if self._unit == "track":
            return "it has no track" if track is None else Member(video, f"{video} track {track}", group)
        if self._unit == "image" and still:
            return Member(video, f"{source.name} ({source_id})", group)
        self._unnamed.add(video)
        if still:
            self._guessed.add(video)
        return Member(video, f"video {video}" if video in self._given_ids else video, group)

    @property
    def word(self) -> str:
        """What one member of the sample is called."""
        if self._unit in ("track", "image"):
            return self._unit
        return "animal" if self._any_named else "recording" if self._guessed else "video"

    @property
    def description(self) -> str:
        return {
            "animal": "Each animal counts once, as the mean of its events in all its videos.",
            "video": "Each video counts once, as the mean of its events.",
            "recording": "Each recording counts once, as the mean of its events.",
            "track": "Each track counts once, as the mean of its events.",
            "image": "Each still image counts once, as the mean of its events.",
        }[self.word]

    @property
    def warnings(self) -> list[str]:
        units, groups, spellings = defaultdict(set), defaultdict(set), defaultdict(set)
        for video, unit_id, group in self.members.values():
            units[video].add(unit_id)
            groups[unit_id].add(group)
            spellings["unit", _look(unit_id)].add(unit_id)
            spellings["group", _look(group)].add(group)
        grouped = any(map(any, groups.values()))
        doubts: dict[str, Collection[str]] = {
            "The table's columns are video, track, unit_id and group. These were not read: {}.": self._unread,
            "Still images were put together by their names (<recording>_<frame>), or else by their folder, as: {}. "
            "If that is wrong, name the animals with --units.": self._guessed,
            f"Several {self.word}s of one recording count as independent, in {{}}. They share an arena and may be "
            "one animal, so the intervals may be too narrow.": {it for it in units if len(units[it]) > 1},
            "No animal is named for {}, so each counts as one of its own.": self._unnamed if self._any_named else (),
            "In several groups, and taken for one animal that was tested in each: {}. If they are different "
            "animals, give them different names.": {it for it in groups if len(groups[it] - {""}) > 1},
            "In no group, and so only in the rows for all animals: {}.": [
                it for it in groups if grouped and not any(groups[it])
            ],
            "These names look alike, and are kept apart: {}.": set().union(
                *(names for names in spellings.values() if len(names) > 1)
            ),
        }
        return [text.format(some(names)) for text, names in doubts.items() if names]


def _look(name: str) -> str:
    return re.sub(r"[\s._]|(?<!\d)0+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def _recordings(project: whybox.Project) -> dict[str, str]:
    """A name for each source, which stills of one recording share. So do copies of a video, and one added twice."""
    paths = {name: PureWindowsPath(as_name(source.path)) for name, source in project.sources.items()}
    videos = {name: source for name, source in project.sources.items() if source.kind != "image"}
    first: dict[str | None, str] = {}
    origin = {}
    for name, source in videos.items():
        origin[name] = first.get(source.path) or first.get(source.quick_id) or name
        first |= dict.fromkeys(filter(None, (source.path, source.quick_id)), origin[name])
    stems = Counter(folded(paths[name].stem) for name in set(origin.values()))
    found = {
        name: paths[it].stem + (f" ({it})" if stems[folded(paths[it].stem)] > 1 else "") for name, it in origin.items()
    }
    stills = {name: path.stem.rpartition("_") for name, path in paths.items() if name not in videos}
    starts = stems + Counter(folded(start) for start, _, frame in stills.values() if start and frame.isdecimal())
    for name, (start, _, frame) in stills.items():
        found[name] = (
            start if frame.isdecimal() and starts[folded(start)] > 1 else f"images in {paths[name].parent.name}"
        )
    return found


def _read_table(path: Path, project: whybox.Project, recordings: Mapping[str, str]) -> tuple[_Named, list[str]]:
    """The names, and the columns that were passed over although one may hold what the table lacks."""
    text = read_user_text(path, expect=set(recordings.values()))
    table = parse_table(path, text, tuple(_COLUMNS), ("video", "image"))
    titles = [title for title in table.columns if title in _COLUMNS]
    columns = {_COLUMNS[title]: title for title in titles}
    if len(columns) < len(titles) or not {"unit_id", "group"} & set(columns) or not table.rows:
        raise WhyboxError(
            "invalid_config",
            f"{path} needs rows under the columns video, and unit_id or group or both, and may have track. "
            f"Each goes once; it has {', '.join(table.columns)}.",
        )
    names, of_recording = SourceNames(project), split(recordings, lambda source_id: folded(recordings[source_id]))
    named: _Named = {}
    for row in table.rows:
        video = row.word(columns["video"])
        if video is None:
            raise row.error(columns["video"], "a video's name, or remove the row")
        sources = of_recording.get(folded(video))
        if not sources or names.all(video):
            source = names.one(video, f"{path}, line {row.line}: ")
            sources = (
                [source.source_id] if source.kind == "image" else of_recording[folded(recordings[source.source_id])]
            )
        track = row.integer(columns["track"]) if "track" in columns else None
        for source_id in sources:
            _set_names(named.setdefault((source_id, track), {}), row, columns, video)
    complete = {"unit_id", "group"} <= set(columns)
    return named, [] if complete else [title for title in table.columns if title not in _COLUMNS]


def _set_names(keys: dict[str, str], row: Row, columns: Mapping[str, str], video: str) -> None:
    for key in ("unit_id", "group"):
        value = as_name(row.text(columns[key]) or "") if key in columns else ""
        if NO_VALUE.fullmatch(value):
            raise row.error(columns[key], "a name, or empty the cell")
        if value and keys.setdefault(key, value) != value:
            raise row.error(columns[key], f"{keys[key]}, as an earlier row has it for {video}, or add a column track")
