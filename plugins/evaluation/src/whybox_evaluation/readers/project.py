"""What a project knows about labelled images: the video that each was grabbed from, and its animals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import whybox
from whybox.files import full_path
from whybox.store.records import SourceRecord
from whybox.study.lookup import current_sources, folded
from whybox.study.units import project_animals, recordings
from whybox_evaluation.readers.folder import frame_of
from whybox_evaluation.readers.groups import Origin


def origins_in(root: Path, images: Sequence[str], paths: Sequence[Path | None]) -> list[Origin | None]:
    """For each image, or None if it is neither named after a video of the project nor one of its named stills."""
    project = whybox.Project.open(root)
    animals = project_animals(project)
    recording_of = recordings(project)
    videos = [folded(frame_of(image.rpartition("/")[2])[0]) for image in images]
    candidates = _videos_by_name(project, set(videos))
    stills = {source.path: key for key, source in project.sources.items() if animals[key].unit_ids}
    origins: list[Origin | None] = []
    for video, path in zip(videos, paths, strict=True):
        still = stills.get(str(full_path(path))) if path else None
        ids = [still] if still else candidates.get(video, [])
        named = [animals[source_id] for source_id in ids]
        origins.append(Origin.of(named, folded(recording_of[ids[0]])) if ids else None)
    return origins


def sources_of(project: whybox.Project, images: Sequence[str], paths: Sequence[Path | None]) -> list[SourceRecord]:
    """The videos that the images are named after, and the stills among them that have an animal."""
    videos = {folded(frame_of(image.rpartition("/")[2])[0]) for image in images}
    ids = {key for name, keys in _videos_by_name(project, videos).items() if name in videos for key in keys}
    files = {str(path) for path in paths if path}
    return [it for it in current_sources(project) if it.source_id in ids or (it.path in files and it.unit_id)]


def _videos_by_name(project: whybox.Project, used: set[str]) -> dict[str, list[str]]:
    """The videos that the start of an image's name may stand for.

    Where videos share a name, the workbench adds the id to the later ones. The bare name may be any of the others.
    """
    found = defaultdict(list)
    for source_id, source in project.sources.items():
        if source.kind != "image":
            stem = PureWindowsPath(source.path).stem
            with_id = folded(f"{stem}-{source_id}")
            found[with_id if with_id in used else folded(stem)].append(source_id)
    return found
