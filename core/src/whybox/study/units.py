"""The animal (`unit_id`) and the `group` of each video and image of a project."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath

from whybox.errors import WhyboxError
from whybox.store._project import Project, SourceRecord
from whybox.store.animal_table import Animals, Entry, read_animal_table
from whybox.store.tables import NO_VALUE, as_name
from whybox.study.lookup import SourceNames, folded

__all__ = ["name_animal", "project_animals", "read_units", "recordings"]


def animals_of(source: SourceRecord) -> Animals:
    """The names that are stored with a video or an image."""
    whole = {key: str(source.get(key)) for key in ("unit_id", "group") if source.get(key) is not None}
    stored = source.get("tracks") or {}
    tracks = {int(track): names for track, names in stored.get("named", {}).items()}
    return Animals(whole, tracks, stored.get("only_these", False))


def project_animals(project: Project) -> dict[str, Animals]:
    """The animals and groups of each source of `project`, by its id.

    A still or a copy that has no animal of its own has that of its video.
    """
    recording_of = recordings(project)
    found = {source_id: animals_of(source) for source_id, source in project.sources.items()}
    of_videos = {
        folded(recording_of[source_id]): animals
        for source_id, animals in found.items()
        if animals.unit_ids and project.sources[source_id].kind != "image"
    }
    for source_id, own in found.items():
        inherited = of_videos.get(folded(recording_of[source_id]))
        if inherited and not own.unit_ids:
            found[source_id] = inherited.overridden_by(own)
    return found


def set_animals(project: Project, source_id: str, animals: Animals) -> None:
    """Store the names with a source of a project in edit."""
    project.update(source_id, **animals.whole)
    if animals.tracks:
        tracks = {str(track): names for track, names in animals.tracks.items()}
        project.update(source_id, tracks={"named": tracks, "only_these": animals.only_these_tracks})


def checked_name(name: str) -> str:
    """The name of an animal or a group as it is stored."""
    name = as_name(name)
    if NO_VALUE.fullmatch(name):
        raise WhyboxError("invalid_config", f"{name} stands for a missing value. Give the animal or group a name.")
    return name


def name_animal(project: Project, source_id: str, *, unit: str | None = None, group: str | None = None) -> None:
    """Change the animal or the group of a video or an image. Tracks that have names of their own keep them.

    Args:
        project: A project from `Project.editing`.
        source_id: The id of the video or image.
        unit: The animal's name. None keeps what is recorded, and an empty text takes it away.
        group: The group's name, in the same way.
    """
    for key, name in {"unit_id": unit, "group": group}.items():
        if name is not None:
            project.update(source_id, **{key: checked_name(name) if name.strip() else None})


def read_units(project: Project, path: Path) -> tuple[dict[str, Animals], list[str]]:
    """Read a table of animals and groups. The project is not changed.

    A row for a video is also for its copies, and for the stills that were cut from it. A still's own row comes first.

    Args:
        project: The project whose videos and images the table names.
        path: A table of `video`, `unit_id` and `group`, and perhaps `track`.

    Returns:
        By id, the names of each source that the table lists, laid over those of the project; and the table's warnings.
    """
    recording_of = recordings(project)
    table = read_animal_table(path)
    sources_of = defaultdict(list)
    for source_id, recording in recording_of.items():
        sources_of[folded(recording)].append(source_id)
    names = SourceNames(project)
    of_recordings: dict[str, list[Entry]] = defaultdict(list)
    of_stills: dict[str, list[Entry]] = defaultdict(list)
    for entry in table.entries:
        if folded(entry.name) in sources_of and not names.all(entry.name):
            of_recordings[folded(entry.name)].append(entry)
            continue
        if names.is_removed(entry.name):
            continue
        source = names.one(entry.name, f"{path}, line {entry.row.line}: ")
        if source.kind == "image":
            of_stills[source.source_id].append(entry)
        else:
            of_recordings[folded(recording_of[source.source_id])].append(entry)
    listed = [(source_id, entries) for name, entries in of_recordings.items() for source_id in sources_of[name]]
    stored = project_animals(project)
    found: dict[str, Animals] = {}
    for source_id, entries in [*listed, *of_stills.items()]:
        earlier = found.get(source_id, stored[source_id])
        found[source_id] = earlier.overridden_by(Animals.from_entries(entries))
    return found, table.warnings


def recordings(project: Project) -> dict[str, str]:
    """For each source of `project`, by its id, the name of the recording that it is of.

    Stills of one recording share a name. So do copies of a video, and one that was added twice.
    """
    paths = {source_id: PureWindowsPath(as_name(source.path)) for source_id, source in project.sources.items()}
    originals = _original_videos(project)
    stems = Counter(folded(paths[source_id].stem) for source_id in set(originals.values()))
    names = {}
    for source_id, original in originals.items():
        stem = paths[original].stem
        names[source_id] = stem if stems[folded(stem)] == 1 else f"{stem} ({original})"

    # A still is called <recording>_<frame>, if a video or another still has that beginning too.
    stills = {source_id: path.stem.rpartition("_") for source_id, path in paths.items() if source_id not in originals}
    beginnings = stems + Counter(folded(start) for start, _, frame in stills.values() if start and frame.isdecimal())
    for source_id, (start, _, frame) in stills.items():
        if frame.isdecimal() and beginnings[folded(start)] > 1:
            names[source_id] = start
        else:
            names[source_id] = f"images in {paths[source_id].parent.name}"
    return names


def _original_videos(project: Project) -> dict[str, str]:
    """For each video's id, that of the first video with the same path or the same content."""
    first_with: dict[str, str] = {}
    originals = {}
    for source_id, source in project.sources.items():
        if source.kind == "image":
            continue
        keys = [key for key in (source.path, source.quick_id) if key]
        original = next((first_with[key] for key in keys if key in first_with), source_id)
        originals[source_id] = original
        first_with |= dict.fromkeys(keys, original)
    return originals
