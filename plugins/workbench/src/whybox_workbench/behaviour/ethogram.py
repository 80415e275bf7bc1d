"""Bouts and read-outs at any threshold, at once. Nothing here is kept."""

from __future__ import annotations

from statistics import fmean
from typing import TypedDict

import numpy as np
from pydantic import BaseModel

from whybox import WhyboxError
from whybox.study.kept import kept_results
from whybox_behaviour import Detections, Recording, find_bouts
from whybox_workbench.behaviour.held import TABLES, Held, held, load
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/behaviour")

_MOST_BINS = 2000
"""Of the curve of scores. No screen shows more."""


class HeldDetections(TypedDict):
    classes: list[str]
    videos: list[str]
    """Their ids, in the order of their names."""
    conf: float
    floor: float
    warnings: list[str]


class DetectionsState(TypedDict):
    held: HeldDetections | None
    stored: bool
    """Whether they are not held, but a kept result shows that the project has them all."""


@router.get("/detections")
def state(session: Current, model: str) -> DetectionsState:
    detections = held(session, model)
    if detections is None:
        return DetectionsState(held=None, stored=_are_stored(session, model))
    facts = HeldDetections(
        classes=list(detections.class_names.values()),
        videos=[recording.source_id for recording in detections.recordings],
        conf=detections.conf,
        floor=detections.floor,
        warnings=detections.warnings,
    )
    return DetectionsState(held=facts, stored=False)


def _are_stored(session: Session, model: str) -> bool:
    project = session.project()
    videos = {key for key, source in project.sources.items() if source.kind == "video"}
    for kept in kept_results(project, "behaviour"):
        is_its = not kept.models if model == TABLES else kept.is_of(session.model_record(model))
        if is_its and videos <= set(kept.source_ids()):
            return True
    return False


class DetectionsWanted(BaseModel):
    model: str


@router.post("/detections")
def read(session: Current, asked: DetectionsWanted) -> JobState[None]:
    def work(job: Job) -> None:
        load(session, asked.model, job)

    return session.jobs.start("Reading the detections", work, subject=asked.model)


def _recording(detections: Detections, source_id: str) -> Recording:
    for recording in detections.recordings:
        if recording.source_id == source_id:
            return recording
    raise WhyboxError("missing_data", f"There are no detections for {source_id}. Reload the page.")


class ScoreCurve(TypedDict):
    frames: int
    seconds: float
    scores: list[float | None]
    """The best score in each of some equal stretches of frames. None where all of them are missing."""


@router.get("/scores/{source_id}")
def scores(detections: Held, source_id: str, class_name: str) -> ScoreCurve:
    recording = _recording(detections, source_id)
    each = recording.scores(detections.class_id(class_name))
    starts = np.linspace(0, len(each), min(len(each), _MOST_BINS), endpoint=False).astype(int)
    best = np.fmax.reduceat(each, starts).astype(float).round(3)
    return ScoreCurve(frames=len(each), seconds=float(recording.edges[-1]), scores=best.tolist())


class VideoReadOuts(TypedDict):
    id: str
    share: float | None
    bouts: int | None
    mean_bout_s: float | None
    latency_s: float | None


class Ethogram(TypedDict):
    source_id: str
    bouts: list[tuple[int, int]]
    """The first and the last frame of each, in that video."""
    videos: list[VideoReadOuts]
    share: float
    """The mean over the videos."""


@router.get("/bouts/{source_id}")
def bouts(
    detections: Held, source_id: str, class_name: str, threshold: float, min_bout: float = 0, max_gap: float = 0
) -> Ethogram:
    shown = _recording(detections, source_id)
    class_id = detections.class_id(class_name)
    found = {
        it: find_bouts(it, class_id, threshold, min_bout=min_bout, max_gap=max_gap) for it in detections.recordings
    }
    videos = []
    for recording, its_bouts in found.items():
        values = its_bouts.read_outs()
        videos.append(
            VideoReadOuts(
                id=recording.source_id,
                share=values.share,
                bouts=values.bouts,
                mean_bout_s=values.mean_bout_s,
                latency_s=values.latency_s,
            )
        )
    return Ethogram(
        source_id=source_id,
        bouts=list(zip(found[shown].first.tolist(), found[shown].last.tolist(), strict=True)),
        videos=videos,
        share=fmean(video["share"] for video in videos if video["share"] is not None),
    )
