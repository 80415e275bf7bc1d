"""Starting, listing, resuming, repeating and downloading runs."""

from __future__ import annotations

from statistics import mean
from typing import Any, TypedDict

from fastapi import Response
from pydantic import BaseModel

import whybox
from whybox import Event, Run, WhyboxError
from whybox.request import DEFAULT_METHOD, Request, RunOptions
from whybox_workbench.forms import FormField, declared, fields, validated
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, download
from whybox_workbench.run_events import LABELS, Draw, Which, events_of, sample_of
from whybox_workbench.run_states import RunRow, run_folders, run_rows
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_EVERYDAY = ("score", "baseline")
_PICKING = "Step 1 of 2: picking events"
_FOREIGN = (
    "Another model detected these events. This model explains one only if it gives nearly the same box, so most will "
    "fail. To compare two models, explain the sample of each."
)


class RunMethod(TypedDict):
    name: str
    description: str
    fields: list[FormField]
    seldom_changed: list[str]
    """The names of the fields that most methods have, and that few users change."""


class EventGroup(TypedDict):
    which: Which
    label: str
    size: int


class RunPlan(TypedDict):
    groups: list[EventGroup]
    videos: list[str]
    classes: list[str]
    events: int
    picking: str | None
    """If the model has no sample yet: how it will be picked."""
    warning: str | None


class NewRun(BaseModel):
    model: str
    method: str
    which: Which = "sample"
    video: str | None = None
    class_name: str | None = None
    limit: int | None = None
    settings: dict[str, Any] = {}
    other_videos: bool = False
    """First add to the sample from the videos of which it has nothing."""


class RunMade(TypedDict):
    """If only the first events were explained, `seconds_for_all` is how long `all_events` would take."""

    id: str
    all_events: int
    seconds_for_all: float | None


@router.get("/methods")
def methods(session: Current) -> list[RunMethod]:
    """Every installed method with its form."""
    common = sorted({*whybox.PerturbationSettings.model_fields, *RunOptions.model_fields} - set(_EVERYDAY))
    explainers = session.registry.all("explainers")
    listed = []
    for name in sorted(explainers, key=lambda name: (name != DEFAULT_METHOD, name)):
        form = [*fields(explainers[name].settings, session.registry), *fields(RunOptions, session.registry)]
        listed.append(
            RunMethod(name=name, description=explainers[name].description, fields=form, seldom_changed=common)
        )
    return listed


@router.get("/runs")
def runs(session: Current) -> list[RunRow]:
    return run_rows(session)


@router.get("/models/{model_id}/run-plan")
def plan(
    session: Current, model_id: str, which: Which = "sample", video: str | None = None, class_name: str | None = None
) -> RunPlan:
    """What a new run of a model can explain, and what it would with these choices."""
    session.model_record(model_id)
    groups = {key: events_of(session, model_id, key) for key in LABELS}
    offered = [key for key, events in groups.items() if events or key in ("sample", which)]
    if which != "own" and groups["own"] and any(groups[key] == groups["own"] for key in offered if key != "own"):
        offered.remove("own")
    needs_sample = which == "sample" and not groups["sample"]
    return RunPlan(
        groups=[EventGroup(which=key, label=LABELS[key], size=len(groups[key])) for key in offered],
        videos=sorted({event.source_id for event in groups[which]}),
        classes=sorted({event.detection.class_name for event in groups[which]}),
        events=len(_narrowed(groups[which], video, class_name)),
        picking=Draw.first(session.project()).sentence() if needs_sample else None,
        warning=_FOREIGN if which == "foreign" else None,
    )


def _narrowed(events: list[Event], video: str | None, class_name: str | None) -> list[str]:
    return [
        event.event_id
        for event in events
        if video in (None, event.source_id) and class_name in (None, event.detection.class_name)
    ]


@router.post("/runs")
def start(session: Current, asked: NewRun) -> JobState[RunMade]:
    """All that can be refused is refused now, and not after the queue."""
    session.model_record(asked.model)
    declaration = session.registry.get("explainers", asked.method).settings
    settings = declared(asked.settings, declaration, RunOptions)
    validated(settings, declaration, RunOptions)
    Request.create(session.registry, asked.method, settings)
    if asked.limit is not None and asked.limit < 1:
        raise WhyboxError("invalid_config", "“Only the first” takes a number from 1. Leave it empty to explain all.")
    title = f"Explaining {session.project().shown_name(asked.model)} with {asked.method}"
    return explain(asked=asked.model_dump()).queue(session, title, subject=asked.model)


@job_kind("run", lane="runs")
def explain(session: Session, job: Job, *, asked: dict[str, Any]) -> RunMade:
    new = NewRun(**asked)
    if "run" in job.memo:
        return _finish(session, job, job.memo["run"])
    model = session.model(new.model, "runs")
    Request.create(session.registry, new.method, new.settings).for_model(model)  # before the long scan
    if new.which == "sample" and not sample_of(session.project(), new.model):
        job.stage = _PICKING
        Draw.first(session.project()).pick(session, new.model, job.progress)
    elif new.other_videos and (rest := Draw.of_the_rest(session.project(), new.model)).videos:
        job.stage = _PICKING
        rest.pick(session, new.model, job.progress)
    if job.stage == _PICKING:
        job.stage = "Step 2 of 2: explaining them"
    events = _narrowed(events_of(session, new.model, new.which), new.video, new.class_name)
    return _begin(session, job, new.model, events, method=new.method, limit=new.limit, **new.settings)


@router.post("/runs/{run_id}/resume")
def resume(session: Current, run_id: str) -> JobState[RunMade]:
    run = session.run(run_id)
    return go_on(resume=run.run_id).queue(session, _title(session, "Finishing", run), subject=run.config["model_id"])


@job_kind("resumed run", lane="runs")
def go_on(session: Session, job: Job, *, resume: str) -> RunMade:
    return _finish(session, job, resume)


@router.post("/runs/{run_id}/repeat")
def repeat(session: Current, run_id: str) -> JobState[RunMade]:
    """A new run of its events and settings, in which nothing is copied."""
    run = session.run(run_id)
    return again(run_id=run.run_id).queue(session, _title(session, "Repeating", run), subject=run.config["model_id"])


@job_kind("repeated run", lane="runs")
def again(session: Session, job: Job, *, run_id: str) -> RunMade:
    if "run" in job.memo:
        return _finish(session, job, job.memo["run"])
    run = session.run(run_id)
    events = list(session.standing(run_id).present)
    return _begin(session, job, run.config["model_id"], events, config=run.folder / "config.json", cache=False)


def _title(session: Session, verb: str, run: Run) -> str:
    return f"{verb} {run.config['method']} of {session.project().shown_name(run.config['model_id'])}"


def _begin(session: Session, job: Job, model_id: str, events: list[str], **options: Any) -> RunMade:
    """The job remembers its run as soon as that is there, so that a restart goes on with it."""
    model = session.model(model_id, "runs")
    job.stop_if_cancelled()
    earlier = set(run_folders(session))

    def progress(what: str, done: int, total: int) -> None:
        if what == "events" and "run" not in job.memo:
            job.remember(run=max(set(run_folders(session)) - earlier).name)
        job.progress(what, done, total)

    run = whybox.run(session.root, model=model, events=events, progress=progress, **options)
    times = [row["elapsed_s"] for row in run.results if row["status"] == "ok" and not row["cached_from"]]
    is_trial = bool(times) and len(run.results) < len(events)
    seconds = mean(times) * len(events) if is_trial else None
    return RunMade(id=run.run_id, all_events=len(events), seconds_for_all=seconds)


def _finish(session: Session, job: Job, run_id: str) -> RunMade:
    model = session.model(session.run(run_id).config["model_id"], "runs")
    job.stop_if_cancelled()
    run = whybox.run(session.root, model=model, resume=run_id, progress=job.progress)
    return RunMade(id=run.run_id, all_events=len(run.results), seconds_for_all=None)


@router.get("/runs/{run_id}/download")
def packed(session: Current, run_id: str) -> Response:
    """Its tables, maps and pictures."""
    run = session.run(run_id)
    return download(run.folder, session.project().shown_name(run.run_id))
