"""Starting, listing and resuming runs."""

from __future__ import annotations

from collections import Counter
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

import whybox
from whybox import Run
from whybox.request import DEFAULT_METHOD, Request, RunOptions
from whybox_workbench.forms import declared, fields
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api")

_EVERYDAY = ("score", "baseline")


class Choice(BaseModel):
    video: str | None = None
    class_: list[str] | None = None
    detected_by: str | None = None
    limit: int | None = None


class Asked(BaseModel):
    method: str
    model: str
    events: Choice = Choice()
    settings: dict[str, Any] = {}


@router.get("/methods")
def methods(session: Current) -> Json:
    """Every installed explainer with its form. `common` settings are those that most methods have and few change."""
    common = {*whybox.PerturbationSettings.model_fields, *RunOptions.model_fields} - set(_EVERYDAY)
    explainers, listed = session.registry.all("explainers"), []
    for name in sorted(explainers, key=lambda name: (name != DEFAULT_METHOD, name)):
        form = [*fields(explainers[name].settings, session.registry), *fields(RunOptions, session.registry)]
        about = {"name": name, "description": explainers[name].description}
        listed.append({**about, "fields": [{**it, "common": it["name"] in common} for it in form]})
    return Json(listed)


@router.get("/runs")
def runs(session: Current) -> Json:
    """Newest first."""
    going = [job for job in session.jobs.all() if not job.over]
    listed = [_summary(session, run) for run in reversed(Run.all(session.root))]
    return Json([{**it, "going": any(job.has_told_of(it["id"]) for job in going)} for it in listed])


def _summary(session: Session, run: Run) -> dict[str, Any]:
    manifest, counts = run.manifest, run.manifest.get("events")
    about = {key: manifest.get(key) for key in ("method", "created", "status")}
    try:
        if manifest.get("status") == "running" or not counts:  # the manifest has counts only from a sitting's end
            counts = Counter(row["status"] for row in session.run(run.run_id).results)
            counts["requested"] = len(run.config.get("events", ()))
    except whybox.WhyboxError:
        counts, about["status"] = {}, "damaged"
    return {
        **about,
        **{key: counts.get(key, 0) for key in ("requested", "ok", "failed")},
        "id": run.run_id,
        "model": (manifest.get("model") or {}).get("model_id"),
        "unfinished": run.unfinished,
    }


@router.post("/runs")
def start(session: Current, asked: Asked) -> dict[str, Any]:
    settings = declared(asked.settings, session.registry.get("explainers", asked.method).settings, RunOptions)
    Request.create(session.registry, asked.method, settings)  # a bad value is refused now, not after the queue
    chosen = {"method": asked.method, **asked.events.model_dump(), **settings}
    return _queue(session, f"Explaining with {asked.method}", asked.model, chosen)


@router.post("/runs/{run_id}/resume")
def resume(session: Current, run_id: str) -> dict[str, Any]:
    run = session.run(run_id)
    return _queue(session, f"Resuming {run.config['method']}", run.config["model_id"], {"resume": run.run_id})


def _queue(session: Session, title: str, model_id: str, asked: dict[str, Any]) -> dict[str, Any]:
    def work(job: Job) -> dict[str, Any]:
        model = session.model(model_id, "runs")
        job.heed()
        return _summary(session, whybox.run(session.root, model=model, progress=job.progress, tell=job.tell, **asked))

    return session.jobs.start(title, work, "runs")
