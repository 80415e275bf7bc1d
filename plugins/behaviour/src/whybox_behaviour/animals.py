"""Which videos and tracks are of which animal."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import whybox
from whybox.errors import Remedy, WhyboxError
from whybox.store.animal_table import Animals, look_alike_warnings
from whybox.study.units import project_animals, read_units, recordings
from whybox.text import some_of
from whybox_behaviour.detections.recording import NO_TRACK, Detections, Recording

MAX_GROUPS = 40


class Animal(NamedTuple):
    """An animal that was tested in two groups is two of these. `group` is empty if it has none."""

    unit_id: str
    group: str


class Part(NamedTuple):
    """An animal's `tracks` in a recording. With None, all of the recording is of that animal."""

    recording: Recording
    tracks: tuple[int, ...] | None


@dataclass(frozen=True)
class Cast:
    """The animals of a study. `unit` is what they are called: `video`, if none has a name."""

    parts: dict[Animal, list[Part]]
    unit: str
    warnings: list[str]

    @property
    def groups(self) -> list[str]:
        return sorted({animal.group for animal in self.parts} - {""})

    def in_each_video(self) -> dict[Recording, list[Animal]]:
        animals = defaultdict(list)
        for animal, parts in self.parts.items():
            for part in parts:
                animals[part.recording].append(animal)
        return animals

    def by_video(self) -> dict[str, Animal]:
        """The animal of each video, by source id. One with several counts as one, in their group if they share it."""
        found = {}
        for recording, (first, *others) in self.in_each_video().items():
            group = first.group if all(other.group == first.group for other in others) else ""
            found[recording.source_id] = Animal(recording.name, group) if others else first
        return found

    def by_track(self) -> dict[tuple[str, int], Animal]:
        """By source id and track."""
        return {
            (recording.source_id, track): animal
            for animal, parts in self.parts.items()
            for recording, tracks in parts
            for track in (recording.tracks if tracks is None else tracks)
        }


def cast_of(detections: Detections, units: Path | None) -> Cast:
    project = whybox.Project.open(detections.root)
    stored = project_animals(project)
    warnings: list[str] = []
    if units:
        listed, warnings = read_units(project, units)
        stored |= listed
    original = recordings(project)
    parts: dict[Animal, list[Part]] = defaultdict(list)
    for recording in detections.analysed:
        names = stored[recording.source_id]
        for animal, tracks in _animals_in(recording, names, original[recording.source_id], warnings).items():
            parts[animal].append(Part(recording, tracks))

    groups = {animal.group for animal in parts} - {""}
    if len(groups) > MAX_GROUPS:
        cause = f"{len(groups)} groups are over the limit of {MAX_GROUPS}, as each pair of them is compared."
        raise WhyboxError("invalid_config", cause, Remedy("Choose some with {--video}, or join them with {--units}."))
    first_copy: dict[str, Recording] = {}
    copies = [it.name for it in detections.analysed if first_copy.setdefault(original[it.source_id], it) is not it]
    if copies:
        warnings.append(
            f"These are copies of another video, and its animal's unless they have their own: {some_of(copies)}."
        )
    ungrouped = [animal.unit_id for animal in parts if not animal.group]
    if 0 < len(ungrouped) < len(parts):
        warnings.append(f"These have no group, and are in no comparison: {some_of(ungrouped)}.")
    warnings += look_alike_warnings({animal.unit_id for animal in parts}, groups)
    is_named = any(stored[recording.source_id].unit_ids for recording in detections.analysed)
    return Cast(dict(parts), "animal" if is_named else "video", warnings)


def _animals_in(
    recording: Recording, names: Animals, unnamed: str, warnings: list[str]
) -> dict[Animal, tuple[int, ...] | None]:
    def animal(of: dict[str, str]) -> Animal:
        return Animal(of.get("unit_id") or unnamed, of.get("group", ""))

    if not names.tracks:
        return {animal(names.whole): None}
    if len(recording.rows) and not recording.tracks:
        raise WhyboxError(
            "invalid_config",
            f"The table of animals names tracks of {recording.name}, but {recording.origin} gives no tracks.",
            Remedy("Add a table with tracks, or give {--units} with a row for the whole video."),
        )
    if absent := [str(track) for track in names.tracks if track not in recording.tracks]:
        warnings.append(f"{recording.name} has no detection on the track {some_of(absent)}, which an animal is given.")
    has_untracked = bool((recording.rows["track"] == NO_TRACK).any())
    tracks = defaultdict(list)
    for track in sorted({*recording.tracks, *names.tracks, *([NO_TRACK] if has_untracked else [])}):
        of_track = names.of_track(track)
        # A row for the whole video may give only the group. Its other tracks are then no further animal.
        if of_track is not None and (track in names.tracks or of_track.get("unit_id")):
            tracks[animal(of_track)].append(track)
    return {each: tuple(numbers) for each, numbers in tracks.items()}
