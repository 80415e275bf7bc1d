"""Whether a run's maps can be trusted, where the saliency plugin is installed."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter

import whybox_saliency
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json, stored_json
from whybox_workbench.session import Current

router = APIRouter(prefix="/api/runs/{run_id}/check")


@router.get("")
def stored(session: Current, run_id: str) -> Json:
    return Json(stored_json(session.root / "checks" / session.run(run_id).run_id / "check.json"))


@router.post("")
def start(session: Current, run_id: str) -> dict[str, Any]:
    run = session.run(run_id)

    def work(job: Job) -> None:
        def progress(what: str, done: int, total: int) -> None:
            if what != "runs":  # there is one, which tells nothing of the time left
                job.progress(what, done, total)

        model = session.model(run.config["model_id"], "runs")
        whybox_saliency.check(session.root, run.run_id, model=model, progress=progress)

    return session.jobs.start(f"Checking {run.config['method']}", work, "runs", about=f"check of {run.run_id}")
