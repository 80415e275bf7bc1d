"""The reports. Each gets a file of its own, so that none is overwritten. routes/items.py names and removes them."""

from __future__ import annotations

import datetime
import itertools
from pathlib import Path
from typing import Literal, TypedDict

from fastapi import Response

import whybox
from whybox import WhyboxError
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, download
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/reports")

ReportState = Literal["current", "out_of_date", "unknown"]
"""An earlier whybox did not record what a report was made from."""


class ReportRow(TypedDict):
    id: str
    name: str
    written: str
    models: list[str]
    state: ReportState


@router.get("")
def reports(session: Current) -> list[ReportRow]:
    """Newest first."""
    stored = whybox.list_reports(session.root)
    can_tell = any(report.fingerprint for report in stored)
    now = whybox.five_questions(session.root, registry=session.registry).fingerprint if can_tell else None
    states: dict[str | None, ReportState] = {now: "current", None: "unknown"}
    return [
        ReportRow(
            id=_id(session, report.path),
            name=_name(session, report.path),
            written=report.written.isoformat(),
            models=list(report.models),
            state=states.get(report.fingerprint, "out_of_date"),
        )
        for report in stored
    ]


def _id(session: Session, path: Path) -> str:
    return path.relative_to(session.root).as_posix()


def _name(session: Session, path: Path) -> str:
    return session.project().given_names.get(_id(session, path), path.stem)


@router.post("")
def start(session: Current) -> JobState[str]:
    """The job gives the new report's id."""
    return write().queue(session, "Writing the report")


@job_kind("report")
def write(session: Session, job: Job) -> str:
    stem = f"report_{datetime.datetime.now():%Y-%m-%d_%H%M%S}"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    path = next(path for name in names if not (path := session.root / "reports" / f"{name}.html").exists())
    whybox.report(session.root, out=path, registry=session.registry, progress=job.progress)
    return _id(session, path)


@router.get("/download")
def file(session: Current, id: str) -> Response:
    for report in whybox.list_reports(session.root):
        if _id(session, report.path) == id and not report.path.is_symlink():
            return download(report.path, f"{_name(session, report.path)}.html")
    raise WhyboxError("missing_data", "That report is no longer in the project.")
