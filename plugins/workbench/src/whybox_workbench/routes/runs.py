"""Starting, listing, resuming and repeating runs."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Mapping
from statistics import mean
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

import whybox
from whybox import Run
from whybox.request import DEFAULT_METHOD, Request, RunOptions
from whybox.settings import FIXED
from whybox_workbench.forms import as_text, declared, fields
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api")

_EVERYDAY = ("score", "baseline")


class NewRun(BaseModel):
    method: str
    model: str
    events: list[str] | None = None
    """By default, the sample."""
    limit: int | None = Field(None, ge=1)
    settings: dict[str, Any] = {}


@router.get("/methods")
def methods(session: Current) -> Json:
    """Every installed explainer with its form. `common` settings are those that most methods have and few change."""
    common = {*whybox.PerturbationSettings.model_fields, *RunOptions.model_fields} - set(_EVERYDAY)
    explainers = session.registry.all("explainers")
    listed = []
    for name in sorted(explainers, key=lambda name: (name != DEFAULT_METHOD, name)):
        form = [*fields(explainers[name].settings, session.registry), *fields(RunOptions, session.registry)]
        marked = [{**field, "common": field["name"] in common} for field in form]
        listed.append({"name": name, "description": explainers[name].description, "fields": marked})
    return Json(listed)


@router.get("/runs")
def runs(session: Current) -> Json:
    """Newest first."""
    jobs = [job for job in session.jobs.all() if not job.over]
    return Json([{**_summary(session, run), "going": _going(run, jobs)} for run in reversed(Run.all(session.root))])


@router.get("/current-run")
def current_run(session: Current, view: str) -> str:
    """The id of the run that the commands would take for a view of the results."""
    if view == "checks" and session.has("saliency"):
        from whybox_saliency import why_no_check

        return whybox.current_run(session.root, suits=lambda run: why_no_check(run) is None).run_id
    if session.has("study"):
        from whybox_study.statistics.run_choice import choose_run

        return choose_run(session.root).run_id
    return whybox.current_run(session.root).run_id


@router.get("/runs/{run_id}/standing")
def standing(session: Current, run_id: str) -> Json:
    """Its model, and how it falls short of the project as that is now."""
    found = session.standing(run_id)
    return Json({"model_name": found.model_name, "shortfalls": found.shortfalls()})


def _going(run: Run, jobs: list[Job]) -> bool:
    """A manifest says `running` after a kill too, but not that of a run which is newer than a job that goes on."""
    if any(job.subject == run.run_id for job in jobs):
        return True
    is_new = any(job.runs_before is not None and run.run_id not in job.runs_before for job in jobs)
    return is_new and run.manifest.get("status") == "running"


def _unusual(session: Session, run: Run) -> list[str]:
    """The settings that are not the method's defaults, which tell its runs apart."""
    with contextlib.suppress(whybox.WhyboxError):  # the method may be gone, or of another version
        asked = Request.from_config(session.registry, run.config.get("request"), "auto")
        usual = {**Request.create(session.registry, asked.explainer, {}).values(), "identity": FIXED}
        own = asked.settings.model_dump(mode="json", exclude={"batch_size"})  # it follows the device
        return [f"{name.replace('_', ' ')} {as_text(value)}" for name, value in own.items() if value != usual.get(name)]
    return []


def _summary(session: Session, run: Run) -> dict[str, Any]:
    manifest = run.manifest
    status = manifest.get("status")
    try:
        counts = _event_counts(session, run)
    except whybox.WhyboxError:
        counts = {}
        status = "damaged"
    return {
        "id": run.run_id,
        "method": manifest.get("method"),
        "created": manifest.get("created"),
        "status": status,
        **{key: counts.get(key, 0) for key in ("requested", "ok", "failed")},
        "model": (manifest.get("model") or {}).get("model_id"),
        "settings": _unusual(session, run),
        "unfinished": run.unfinished,
    }


def _event_counts(session: Session, run: Run) -> Mapping[str, Any]:
    """How many events were `requested`, and how many have each status."""
    requested = len(run.config.get("events", ()))
    stored: Mapping[str, Any] | None = run.manifest.get("events")
    if stored and run.manifest.get("status") != "running":  # they are written only when a run stops
        return stored
    statuses = Counter(row["status"] for row in session.run(run.run_id).results)
    return {**statuses, "requested": requested}


@router.post("/runs")
def start(session: Current, asked: NewRun) -> Json:
    settings = declared(asked.settings, session.registry.get("explainers", asked.method).settings, RunOptions)
    Request.create(session.registry, asked.method, settings)  # a bad value is refused now, not after the queue
    project = session.project()
    events = asked.events
    if events is None:
        events = [name for name, event in project.events.items() if project.in_sample(event)]
    chosen = {"method": asked.method, "events": events, "limit": asked.limit, **settings}
    return _queue(session, f"Explaining with {asked.method}", asked.model, chosen)


@router.post("/runs/{run_id}/resume")
def resume(session: Current, run_id: str) -> Json:
    run = session.run(run_id)
    return _queue(session, f"Resuming {run.config['method']}", run.config["model_id"], {"resume": run.run_id})


@router.post("/runs/{run_id}/repeat")
def repeat(session: Current, run_id: str) -> Json:
    """A new run of its events and settings, in which nothing is copied."""
    run = session.run(run_id)
    events = list(session.standing(run_id).present)
    asked = {"config": run.folder / "config.json", "events": events, "cache": False}
    return _queue(session, f"Repeating {run.config['method']}", run.config["model_id"], asked)


def _queue(session: Session, title: str, model_id: str, asked: dict[str, Any]) -> Json:
    """Start a job that calls `whybox.run` with the keywords in `asked`."""

    def work(job: Job) -> dict[str, Any]:
        model = session.model(model_id, "runs")
        job.stop_if_cancelled()
        job.runs_before = {run.run_id for run in Run.all(session.root)}
        run = whybox.run(session.root, model=model, progress=job.progress, **asked)
        return {"id": run.run_id, "whole": _estimate(run, len(asked.get("events", ())))}

    return session.jobs.start(title, work, "runs", subject=asked.get("resume"))


def _estimate(run: Run, events: int) -> dict[str, float] | None:
    """How long all the `events` would take, if the run has explained only the first of them."""
    times = [row["elapsed_s"] for row in run.results if row["status"] == "ok" and not row["cached_from"]]
    if not times or len(run.results) >= events:
        return None
    return {"events": events, "seconds": mean(times) * events}
