"""Whether a run's maps can be trusted, where the saliency plugin is installed."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from fastapi import Response
from pydantic import BaseModel

import whybox_saliency
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import AlreadyThere, Router, download
from whybox_workbench.run_states import without_other_runs
from whybox_workbench.session import Current, Session
from whybox_workbench.stored_results import Stored, stored_product

router = Router(prefix="/api/runs/{run_id}/check")


class CheckFinding(BaseModel):
    title: str
    outcome: str
    text: str


class CheckPlot(BaseModel):
    file: str
    title: str


class CheckFailure(BaseModel):
    event_id: str | None
    message: str


class CheckRecord(BaseModel):
    verdict: str
    summary: str
    events: int
    checks: list[CheckFinding]
    plots: list[CheckPlot]
    notes: list[str] = []
    errors: list[CheckFailure] = []


class RunCheck(TypedDict):
    not_applicable: str | None
    stored: Stored[CheckRecord]
    shortfalls: list[str]


class NewCheck(BaseModel):
    replace: bool = False


def _folder(session: Session, run_id: str) -> Path:
    return session.root / "checks" / session.run(run_id).run_id


def _stored(session: Session, run_id: str) -> Stored[CheckRecord]:
    path = _folder(session, run_id) / "check.json"
    return stored_product(path, "whybox_check", CheckRecord, session.standing(run_id))


@router.get("")
def found(session: Current, run_id: str) -> RunCheck:
    standing = session.standing(run_id)
    if reason := whybox_saliency.why_no_check(standing.run):
        return RunCheck(not_applicable=reason, stored=Stored(), shortfalls=[])
    shortfalls = without_other_runs(standing.shortfalls())
    return RunCheck(not_applicable=None, stored=_stored(session, run_id), shortfalls=shortfalls)


@router.post("")
def start(session: Current, run_id: str, asked: NewCheck) -> JobState[None]:
    run = session.run(run_id)
    if (_folder(session, run_id) / "check.json").exists() and not asked.replace:
        raise AlreadyThere("This run has been checked before. Replace that check?")
    return check(run_id=run.run_id).queue(session, f"Checking {run.config['method']}", subject=run.run_id)


@job_kind("check", lane="runs")
def check(session: Session, job: Job, *, run_id: str) -> None:
    def progress(what: str, done: int, total: int) -> None:
        if what != "runs":  # there is one, which tells nothing of the time left
            job.progress(what, done, total)

    model = session.model(session.run(run_id).config["model_id"], "runs")
    whybox_saliency.check(session.root, run_id, model=model, progress=progress)


@router.get("/download")
def packed(session: Current, run_id: str) -> Response:
    _stored(session, run_id).require("check")
    return download(_folder(session, run_id), f"check of {session.project().shown_name(run_id)}")
