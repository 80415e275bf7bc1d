"""A run's statistics, figures and report, where the study plugin is installed."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter

import whybox_study
from whybox_study.statistics.run_choice import out_of_date
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json
from whybox_workbench.session import Current
from whybox_workbench.stored_results import stored_product

router = APIRouter(prefix="/api/runs/{run_id}")


@router.post("/statistics")
def statistics(session: Current, run_id: str, save: bool = False) -> Json:
    run = session.run(run_id)
    out = session.root / "stats" / run.run_id if save else None

    def work(job: Job) -> dict[str, Any]:
        result = whybox_study.stats(session.root, run=run.run_id, out=out, excel=save, progress=job.progress)
        files = [path.relative_to(session.root).as_posix() for path in result.files]
        return {**result.to_json(without=("events", "animals")), "files": files}

    return session.jobs.start("Summing up over animals", work)


@router.get("/figures")
def drawn(session: Current, run_id: str) -> Json:
    standing = session.standing(run_id)
    path = session.root / "figures" / standing.run.run_id / "figures.json"
    return Json(stored_product(path, "whybox_figures", standing, out_of_date(standing)))


@router.post("/figures")
def draw(session: Current, run_id: str) -> Json:
    run = session.run(run_id).run_id
    return session.jobs.start(
        "Drawing the figures",
        lambda job: whybox_study.figure(session.root, run=run, progress=job.progress).to_json(),
    )


@router.post("/report")
def report(session: Current, run_id: str) -> Json:
    run = session.run(run_id).run_id
    return session.jobs.start(
        "Writing the report",
        lambda job: whybox_study.report(session.root, run=run, progress=job.progress).to_json(),
    )
