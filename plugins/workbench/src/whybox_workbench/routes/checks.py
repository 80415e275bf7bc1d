"""Whether a run's maps can be trusted, where the saliency plugin is installed."""

from __future__ import annotations

from fastapi import APIRouter

import whybox_saliency
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json
from whybox_workbench.session import Current
from whybox_workbench.stored_results import stored_product

router = APIRouter(prefix="/api/runs/{run_id}/check")


@router.get("")
def stored(session: Current, run_id: str) -> Json:
    standing = session.standing(run_id)
    if reason := whybox_saliency.why_no_check(standing.run):
        return Json({"not_applicable": reason})
    path = session.root / "checks" / standing.run.run_id / "check.json"
    return Json(stored_product(path, "whybox_check", standing))


@router.post("")
def start(session: Current, run_id: str) -> Json:
    run = session.run(run_id)

    def work(job: Job) -> None:
        def progress(what: str, done: int, total: int) -> None:
            if what != "runs":  # there is one, which tells nothing of the time left
                job.progress(what, done, total)

        model = session.model(run.config["model_id"], "runs")
        whybox_saliency.check(session.root, run.run_id, model=model, progress=progress)

    return session.jobs.start(f"Checking {run.config['method']}", work, "runs", subject=f"check of {run.run_id}")
