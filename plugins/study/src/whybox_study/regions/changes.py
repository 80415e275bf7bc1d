"""Whether a regions run still shows what the user has named, drawn and answered."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from whybox import Origin, Project, Run, Standing, WhyboxError
from whybox.hashes import given_hash
from whybox_study.background import BACKGROUND
from whybox_study.median_frame import usual_picture
from whybox_study.presence.evidence import user_hash
from whybox_study.presence.user_marks import statement_in_project
from whybox_study.regions.definitions import Background, Labels, Tracks
from whybox_study.regions.marks import gather_marks, given_picture
from whybox_study.regions.regions_file import FILE, RegionsFile
from whybox_study.regions.results import METHOD


def changed_since(run: Run, project: Project) -> list[str]:
    """The events whose regions, keypoints, labels, answers or picture of the empty arena have changed since.

    It raises `WhyboxError` if regions.json, or a file that it names, cannot be read.
    """
    return [event_id for event_id, changed in _compared(run, project).items() if changed]


def files_of_marks(project: Project) -> list[Path]:
    """regions.json and the files that it names. While none of them changes, neither does `changed_since`."""
    files = [project.root / FILE]
    with contextlib.suppress(WhyboxError, OSError):  # whoever reads them says what is wrong
        regions_file = RegionsFile(project)
        files += [regions_file.file(entry.file) for entry in regions_file.all(Tracks)]
        files += [regions_file.file(entry.file) for entry in regions_file.all(Background)]
        for entry in regions_file.all(Labels):
            files += sorted(regions_file.file(entry.folder).rglob("*.txt"))
    return files


def not_comparable(run: Run, project: Project) -> list[str]:
    """The events for which only their video could tell whether they have changed, and that cannot be read."""
    if run.manifest["method"] != METHOD or not _hides_with_arena(run):
        return []
    return [event_id for event_id, changed in _compared(run, project).items() if changed is None]


def _compared(run: Run, project: Project) -> dict[str, bool | None]:
    """For each explained event, whether it has changed, or None if that cannot be told."""
    present = Standing(run, project).present
    changed = {}
    memo: dict[Any, Any] = {}
    for row in run.results:
        event = present.get(row["event_id"])
        if row["status"] != "ok" or event is None or event.source_id not in project.sources:
            continue
        try:
            meta = run.meta(event.event_id)
        except WhyboxError:
            continue  # the statistics leave out an event whose file is damaged, and say so
        origin = Origin(project, project.sources[event.source_id], event, memo)
        changed[event.event_id] = _has_changed(origin, meta, run)
    return changed


def _hides_with_arena(run: Run) -> bool:
    return bool(run.config["method_config"]["baseline"]["kind"] == BACKGROUND.name)


def _has_changed(origin: Origin, meta: dict[str, Any], run: Run) -> bool | None:
    marks = gather_marks(origin)
    stored_hash = meta.get(METHOD, {}).get("user_hash")
    if stored_hash:
        return bool(stored_hash != user_hash(origin, marks, statement_in_project(origin)))
    # A run that did not look for the animal has only the hash of all that it gathered.
    given: dict[str, Any] = {METHOD: marks}
    if _hides_with_arena(run):
        given_picture(origin)  # a fault in the user's own picture is raised
        try:
            given[BACKGROUND.name] = usual_picture(origin)
        except WhyboxError:
            return None  # the run has one hash for the regions and the video's median together
    return bool(meta.get("given_hash") != given_hash(given))
