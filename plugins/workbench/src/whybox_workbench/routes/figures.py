"""A run's figures for a paper, where the study plugin is installed."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from fastapi import Response
from pydantic import BaseModel

import whybox_study
from whybox import WhyboxError
from whybox.reports.figures import Drawing
from whybox_study.figures.api import draw
from whybox_study.statistics.run_choice import out_of_date
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.parts import data_address
from whybox_workbench.replies import AlreadyThere, Router, download
from whybox_workbench.routes.statistics import Compared, names_of
from whybox_workbench.session import Current, Session
from whybox_workbench.stored_results import Stored, stored_product
from whybox_workbench.summaries import remembered, summary, summary_key

router = Router(prefix="/api/runs/{run_id}")


class FigureRecord(BaseModel):
    name: str
    title: str
    caption: str


class FiguresRecord(BaseModel):
    figures: list[FigureRecord]
    skipped: dict[str, str]
    warnings: list[str]


class RunFigures(TypedDict):
    stored: Stored[FiguresRecord]
    files: list[str]
    """Those in figures/RUN_ID."""


class MainFigure(TypedDict):
    title: str
    caption: str
    address: str


class NewFigures(BaseModel):
    replace: bool = False


def _folder(session: Session, run_id: str) -> Path:
    return session.root / "figures" / session.run(run_id).run_id


def _stored(session: Session, run_id: str) -> Stored[FiguresRecord]:
    standing = session.standing(run_id)
    path = _folder(session, run_id) / "figures.json"
    return stored_product(path, "whybox_figures", FiguresRecord, standing, out_of_date(standing))


@router.get("/figures")
def drawn(session: Current, run_id: str) -> RunFigures:
    files = sorted(path.name for path in _folder(session, run_id).glob("[!.]*") if path.is_file())
    return RunFigures(stored=_stored(session, run_id), files=files)


@router.post("/figures")
def start(session: Current, run_id: str, asked: NewFigures) -> JobState[None]:
    if (_folder(session, run_id) / "figures.json").exists() and not asked.replace:
        raise AlreadyThere("The figures of this run have been drawn before. Replace them?")
    run_id = session.run(run_id).run_id
    return draw_all(run_id=run_id).queue(session, "Drawing the figures", subject=run_id)


@job_kind("figures")
def draw_all(session: Session, job: Job, *, run_id: str) -> None:
    whybox_study.figure(session.root, run=run_id, progress=job.progress)


@router.get("/figures/download")
def packed(session: Current, run_id: str) -> Response:
    """Without the earlier figures that were set aside, which would pass for current."""
    _stored(session, run_id).require("figures")
    folder = _folder(session, run_id)
    files = {path.name: path for path in folder.glob("[!.]*") if path.is_file() and not path.is_symlink()}
    return download(files, f"figures of {names_of(session, [run_id])}")


@router.get("/main-figure")
def main_figure(session: Current, run_id: str, compare: Compared) -> list[MainFigure]:
    """Each region's effect with a dot for each animal, beside that in the compared runs. It is never stored."""

    def pictures() -> list[MainFigure]:
        return [
            MainFigure(title=each.title, caption=each.caption, address=data_address(each.render(), "png"))
            for each in _region_effects(session, run_id, compare)
        ]

    return remembered(session, ("main figure", summary_key(session, [run_id, *compare])), pictures)


@router.get("/main-figure/download")
def main_figure_files(session: Current, run_id: str, compare: Compared) -> Response:
    """As PNG, PDF and SVG, with its caption."""
    files: dict[str, bytes] = {}
    for drawing in _region_effects(session, run_id, compare):
        files |= {**drawing.files(), f"{drawing.name}.txt": drawing.caption.encode()}
    if not files:
        raise WhyboxError("missing_data", "This run has no figure of regions.")
    return download(files, f"figure of {names_of(session, [run_id, *compare])}")


def _region_effects(session: Session, run_id: str, compare: list[str]) -> list[Drawing]:
    others = [summary(session, other) for other in compare]
    return draw(session.run(run_id), summary(session, run_id, compare), only=["regions"], others=others).drawings
