"""The reports. Each gets a file of its own, so that none is overwritten. routes/items.py names and removes them."""

from __future__ import annotations

import datetime
import functools
import itertools
from pathlib import Path
from typing import Literal, TypedDict

from fastapi import Response

import whybox
from whybox import WhyboxError
from whybox.progress import warn
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, download
from whybox_workbench.session import Current, Session
from whybox_workbench.wording import worded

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
    can_tell = any(report.fingerprint for report in whybox.list_reports(session.root))
    now = whybox.five_questions(session.root, registry=session.registry).fingerprint if can_tell else None
    return report_rows(session, now)


def report_rows(session: Session, now: str | None) -> list[ReportRow]:
    """Newest first. `now` is the fingerprint of the present answers."""
    states: dict[str | None, ReportState] = {now: "current", None: "unknown"}
    return [
        ReportRow(
            id=_id(session, report.path),
            name=_name(session, report.path),
            written=report.written.isoformat(),
            models=list(report.models),
            state=states.get(report.fingerprint, "out_of_date"),
        )
        for report in whybox.list_reports(session.root)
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
    report = functools.partial(
        whybox.report, session.root, out=path, registry=session.registry, progress=job.progress, wording=worded
    )
    if others := _runs_to_compare(session):
        try:
            report(compare=others)
            return _id(session, path)
        except WhyboxError as error:
            if error.code not in ("invalid_config", "missing_data"):
                raise
            warn(error.message.after("The report does not compare the models in question 1:"))
    report()
    return _id(session, path)


def _runs_to_compare(session: Session) -> list[str]:
    """The other models' runs for the first question, if they and the first model's are samples with one method."""
    if not session.has("study") or len(session.project().models) < 2:
        return []
    answers = whybox.five_questions(session.root, registry=session.registry).questions[0].answers
    samples = [answer for answer in answers if answer.result and session.standing(answer.source).is_sample]
    if not samples or samples[0] is not answers[0]:
        return []
    first, *others = (session.run(answer.source) for answer in samples)
    return [run.run_id for run in others if run.manifest["method"] == first.manifest["method"]]


@router.get("/download")
def file(session: Current, id: str | None = None) -> Response:
    """Without an `id`, the newest. The page may not have heard of that one yet."""
    for report in whybox.list_reports(session.root):
        if id in (None, _id(session, report.path)) and not report.path.is_symlink():
            return download(report.path, f"{_name(session, report.path)}.html")
    raise WhyboxError("missing_data", "That report is no longer in the project.")
