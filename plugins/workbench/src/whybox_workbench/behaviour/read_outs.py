"""Measuring read-outs that the project keeps, and showing them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from whybox import WhyboxError
from whybox_behaviour import behaviour
from whybox_workbench.behaviour.held import TABLES, held, load
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Router
from whybox_workbench.routes.kept import opened
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/behaviour/results")


class NewReadOuts(BaseModel):
    model: str
    threshold: float | None = Field(None, ge=0, lt=1)
    min_bout: float = Field(0, ge=0, allow_inf_nan=False)
    max_gap: float = Field(0, ge=0, allow_inf_nan=False)
    labels: str | None = None
    """A folder of YOLO labels."""
    random_labels: bool = False
    scoring: list[str] = []
    rename: dict[str, str] = {}


def _measure(session: Session, job: Job, *, settings: dict[str, Any]) -> str:
    asked = NewReadOuts.model_validate(settings)
    job.stage = "Step 1 of 2: finding the detections"
    detections = load(session, asked.model, job)
    job.stage = "Step 2 of 2: computing the read-outs"
    result = behaviour(detections, **asked.model_dump(exclude={"model"}), progress=job.progress)
    return result.keep(all_files=True).result_id


_with_detecting = job_kind("behaviour", lane="runs")(_measure)
_from_memory = job_kind("behaviour again")(_measure)
"""It takes seconds, and so does not wait for a long run."""


@router.post("")
def measure(session: Current, asked: NewReadOuts) -> JobState[str]:
    """The job's result is the id of the kept result."""
    if asked.model != TABLES:
        session.model_record(asked.model)
    if asked.labels and not asked.random_labels:
        raise WhyboxError("invalid_config", "Only labels of frames that were taken at random can correct a share.")
    settings = asked.model_dump()
    settings["labels"] = _label_folder(pasted_path(asked.labels, session.root)) if asked.labels else None
    settings["scoring"] = [pasted_path(path, session.root) for path in asked.scoring]
    kind = _from_memory if held(session, asked.model) else _with_detecting
    name = "the tables" if asked.model == TABLES else session.project().shown_name(asked.model)
    return kind(settings=settings).queue(session, f"Measuring behaviour with {name}", subject=asked.model)


def _label_folder(path: Path) -> Path:
    """People often choose the folder above, which has the videos too."""
    return path / "labels" if (path / "labels").is_dir() else path


class OverallShare(BaseModel):
    detector: float
    corrected: float | None = None
    low: float | None = None
    high: float | None = None
    n_marked: int | None = None
    more_needed: int | None = None


class ShareAtThreshold(BaseModel):
    threshold: float
    share: float


class MeasuredVideo(BaseModel):
    video: str
    video_id: str
    unit_id: str
    group: str
    frames: int
    share: float | None
    bouts: int | None
    mean_bout_s: float | None
    latency_s: float | None


class MeasuredGroup(BaseModel):
    group: str
    read_out: str
    n_animals: int
    value: float | None
    low: float | None
    high: float | None


class CorrectedGroup(BaseModel):
    group: str
    n_marked: int
    corrected: float | None
    low: float | None
    high: float | None


class ScoringAgreement(BaseModel):
    measure: str
    value: float | None
    low: float | None
    high: float | None


class ScoringDisagreement(BaseModel):
    kind: str
    video: str
    video_id: str
    frame: int
    start_s: float
    length_s: float


class MeasuredClass(BaseModel):
    summary: list[str]
    sentences: list[str]
    overall: OverallShare
    by_threshold: list[ShareAtThreshold]
    videos: list[MeasuredVideo]
    groups: list[MeasuredGroup]
    corrected: list[CorrectedGroup]
    agreement: list[ScoringAgreement]
    disagreements: list[ScoringDisagreement]


class KeptReadOuts(BaseModel):
    threshold: float
    min_bout: float
    max_gap: float
    unit: str
    classes: dict[str, MeasuredClass]
    methods: str
    warnings: list[str]


@router.get("/{result_id}")
def read_outs(session: Current, result_id: str) -> KeptReadOuts:
    return opened(session, result_id, "behaviour", KeptReadOuts)
