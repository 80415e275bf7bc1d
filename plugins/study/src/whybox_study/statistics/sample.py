"""Which events are of one animal, and so count once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypedDict

import whybox
from whybox.errors import Message, Remedy, WhyboxError
from whybox.store.animal_table import look_alike_warnings
from whybox.study.units import project_animals, read_units, recordings
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import ALL

UNITS = ("animal", "video", "track", "image")


class Member(NamedTuple):
    """Whose an event is. `video` is also the recording that a still was cut from."""

    video: str
    unit_id: str
    group: str


class EventPlace(TypedDict):
    """The columns of `results.csv` that tell which animal an event is of."""

    event_id: str
    video_id: str
    track_id: int | None


class Sample:
    """Tells for the rows of a run which animal each is of. `members` lacks the events in `refused`."""

    def __init__(self, project: whybox.Project, rows: Iterable[EventPlace], unit: str, table: Path | None) -> None:
        if unit not in UNITS:
            raise WhyboxError("invalid_config", f"The unit is one of {', '.join(UNITS)}, not {unit!r}.")
        self._project = project
        self._unit = unit
        self._videos = recordings(project)
        self._animals = project_animals(project)
        self._table_warnings: list[str] = []
        if table:
            in_table, self._table_warnings = read_units(project, table)
            self._animals = self._animals | in_table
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
        """Whose the events of this track are, or the reason why that is not known."""
        source = self._project.sources.get(source_id)
        if source is None:
            return "its video is no longer in the project"
        keys = self._animals[source_id].of_track(track)
        if keys is None:
            return "its track is not in the table of animals"
        video = self._videos[source_id]
        group = keys.get("group", "")
        is_still = source.kind == "image"
        if self._unit == "animal" and keys.get("unit_id"):
            self._any_named = True
            return Member(video, keys["unit_id"], group)
        if self._unit == "track":
            if track is None:
                return "it has no track"
            return Member(video, f"{video} track {track}", group)
        if self._unit == "image" and is_still:
            return Member(video, f"{source.name} ({source_id})", group)
        self._unnamed.add(video)
        if is_still:
            self._guessed.add(video)
        # An animal of another video may have this video's name.
        unit_id = f"video {video}" if video in self._given_ids else video
        return Member(video, unit_id, group)

    @property
    def word(self) -> str:
        """What one member of the sample is called."""
        if self._unit in ("track", "image"):
            return self._unit
        if self._any_named:
            return "animal"
        return "recording" if self._guessed else "video"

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
        """The ways in which the animals or the groups may have been told apart wrongly."""
        groups_of_unit = defaultdict(set)
        for member in self.members.values():
            groups_of_unit[member.unit_id].add(member.group)
        all_groups = {member.group for member in self.members.values()}
        return [
            *self._table_warnings,
            *self._unit_warnings(),
            *_group_warnings(groups_of_unit),
            *look_alike_warnings(groups_of_unit.keys(), all_groups),
        ]

    def _unit_warnings(self) -> Iterator[str]:
        if self._guessed:
            yield Message(
                "Still images were put together by their names (<recording>_<frame>), or else by their folder, as: "
                f"{first_few(self._guessed)}.",
                Remedy("If that is wrong, name the animals with {--units}.", action="name_animals"),
            )
        units_of_video = defaultdict(set)
        for member in self.members.values():
            units_of_video[member.video].add(member.unit_id)
        shared = [video for video, units in units_of_video.items() if len(units) > 1]
        if shared:
            yield (
                f"Several {self.word}s of one recording count as independent, in {first_few(shared)}. They share an "
                "arena and may be one animal, so the intervals may be too narrow."
            )
        if self._unnamed and self._any_named:
            yield f"No animal is named for {first_few(self._unnamed)}, so each counts as one of its own."


def _group_warnings(groups_of_unit: Mapping[str, set[str]]) -> Iterator[str]:
    """The group is an empty string for an event that has none."""
    in_several = [unit for unit, groups in groups_of_unit.items() if len(groups - {""}) > 1]
    if in_several:
        yield (
            f"In several groups, and taken for one animal that was tested in each: {first_few(in_several)}. If they "
            "are different animals, give them different names."
        )
    in_none = [unit for unit, groups in groups_of_unit.items() if groups == {""}]
    if 0 < len(in_none) < len(groups_of_unit):
        yield f"In no group, and so only in the rows for all animals: {first_few(in_none)}."
