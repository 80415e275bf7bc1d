"""Which events are of one animal, and so count once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import whybox
from whybox.errors import WhyboxError
from whybox.store.animal_table import look_alike_warnings
from whybox.study.units import project_animals, read_units, recordings
from whybox_study.statistics.result import ALL

UNITS = ("animal", "video", "track", "image")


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
        self._project, self._unit, self._videos = project, unit, recordings(project)
        listed, self._table_warnings = read_units(project, table) if table else ({}, [])
        self._animals = project_animals(project) | listed
        self._given_ids = {unit_id for animals in self._animals.values() for unit_id in animals.unit_ids}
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
        keys = self._animals[source_id].of_track(track)
        if keys is None:
            return "its track is not in the table of animals"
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
        units, groups = defaultdict(set), defaultdict(set)
        for video, unit_id, group in self.members.values():
            units[video].add(unit_id)
            groups[unit_id].add(group)
        grouped = any(map(any, groups.values()))
        doubts: dict[str, Collection[str]] = {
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
        }
        told = [text.format(some(names)) for text, names in doubts.items() if names]
        return [*self._table_warnings, *told, *look_alike_warnings(groups.keys(), set().union(*groups.values()))]
