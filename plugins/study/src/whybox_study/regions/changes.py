"""Whether a regions run still shows what the user has named, drawn and answered."""

from __future__ import annotations

from typing import Any

from whybox import Origin, Project, Run, Standing, WhyboxError
from whybox.origin import given_hash
from whybox_study.background import BACKGROUND, usual_picture
from whybox_study.presence.clues import user_hash
from whybox_study.regions.gathering import gather_marks
from whybox_study.regions.results import METHOD


def changed_since(run: Run, project: Project) -> list[str]:
    """The events whose regions, keypoints, labels, answers or picture of the empty arena have changed since.

    It raises `WhyboxError` if regions.json, or a file that it names, cannot be read.
    """
    present, changed = Standing(run, project).present, []
    memo: dict[Any, Any] = {}
    for row in run.results:
        event = present.get(row["event_id"])
        if row["status"] != "ok" or event is None or event.source_id not in project.sources:
            continue
        try:
            meta = run.meta(event.event_id)
        except WhyboxError:
            continue  # the statistics leave out an event whose file is damaged, and say so
        if _has_changed(Origin(project, project.sources[event.source_id], event, memo), meta, run):
            changed.append(event.event_id)
    return changed


def _has_changed(origin: Origin, meta: dict[str, Any], run: Run) -> bool:
    if then := meta.get(METHOD, {}).get("user_hash"):
        return bool(then != user_hash(origin))
    given: dict[str, Any] = {METHOD: gather_marks(origin)}
    if run.config["method_config"]["baseline"]["kind"] == BACKGROUND.name:
        given[BACKGROUND.name] = usual_picture(origin)
    return bool(meta.get("given_hash") != given_hash(given))
