"""The animal (`unit_id`) and the `group` of each video and image of a project."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath

from whybox.store._project import Project, SourceRecord
from whybox.store.animal_table import Animals, Entry, read_animal_table
from whybox.store.tables import as_name
from whybox.study.lookup import SourceNames, folded

__all__ = ["project_animals", "read_units", "recordings"]


def animals_of(source: SourceRecord) -> Animals:
    """The names that are stored with a video or an image."""
    whole = {key: str(source.get(key)) for key in ("unit_id", "group") if source.get(key) is not None}
    stored = source.get("tracks") or {}
    tracks = {int(track): names for track, names in stored.get("named", {}).items()}
    return Animals(whole, tracks, stored.get("only_these", False))


def project_animals(project: Project) -> dict[str, Animals]:
    """The names of each source. A still or a copy that has no animal of its own has that of its video."""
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
    project.update(source_id, **animals.whole)
    if animals.tracks:
        tracks = {str(track): names for track, names in animals.tracks.items()}
        project.update(source_id, tracks={"named": tracks, "only_these": animals.only_these_tracks})


def read_units(project: Project, path: Path) -> tuple[dict[str, Animals], list[str]]:
    """The names of each source that a table lists, laid over those of the project; and the table's warnings.

    A row for a video is also for its copies, and for the stills that were cut from it. A still's own row comes first.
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
