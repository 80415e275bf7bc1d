"""What a click on a detection sets going: a first map at once, and then an occlusion run."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Collection
from typing import Any

import whybox
from whybox import Detection, Explanation, Model, WhyboxError
from whybox.arrays import Image
from whybox.progress import Progress
from whybox_workbench.jobs import Job
from whybox_workbench.session import Session
from whybox_workbench.showing import keep

_COARSE_TILES = 3
"""Along each side of the box."""


def warm_up(session: Session, model_id: str, pixels: Image, target: Detection) -> None:
    """A model's first explanation also loads, checks and traces it. That can be done before anybody clicks."""

    def work(job: Job) -> None:
        model = session.model(model_id, "clicks")
        job.heed()
        _first_map(model, pixels, target, "constant", job.progress)
        if not model.adapter.no_gradients:
            _coarse_occlusion(model, pixels, target, "constant", job.progress)

    if all(job.over for job in session.jobs.all() if job.lane == "clicks"):
        session.jobs.start("Warming the model up", work, "clicks")


def explain(
    session: Session, job: Job, target: Detection, *, source: str, frame: int, model: str, detection: int, baseline: str
) -> dict[str, Any]:
    """`target` is the frame's detection number `detection`."""
    loaded, before = session.model(model, "clicks"), session.project().events
    job.heed()
    job.result = keep(session, _first_map(loaded, session.frame(source, frame).pixels, target, baseline, job.progress))
    job.heed()
    asked: dict[str, Any] = {"frame": frame, "detection": detection, "baseline": baseline}
    try:
        run = whybox.explain_source(
            loaded, session.source(source).path, session.root, **asked, progress=job.progress, tell=job.tell
        )
    except KeyboardInterrupt:
        _take_back(session, job, before)
        raise
    (event_id,) = run.config["events"]
    run.result(event_id)  # raises what the event failed with
    return {"run": run.run_id, "event": event_id}


def _first_map(model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress) -> Explanation:
    with contextlib.suppress(WhyboxError):  # what is wrong with more than the gradients is raised again below
        return whybox.explain(model, pixels, target, method="gradcam", progress=progress)
    return _coarse_occlusion(model, pixels, target, baseline, progress)


def _coarse_occlusion(model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress) -> Explanation:
    x1, y1, x2, y2 = target.box
    tile = [int(side + 2) // _COARSE_TILES + 1 for side in (y2 - y1, x2 - x1)]
    coarse: dict[str, Any] = {"region": "box", "patch_size": tile, "stride": tile}
    return whybox.explain(model, pixels, target, baseline=baseline, progress=progress, **coarse)


def _take_back(session: Session, job: Job, events_before: Collection[str]) -> None:
    """A click that was given up leaves no empty run for `--resume` to find, and no event in the sample."""
    for folder in list(session.root.glob("runs/*")):
        if job.has_told_of(folder.name):
            with contextlib.suppress(WhyboxError, OSError):
                run = whybox.Run.open(folder)
                (event_id,) = run.config["events"]
                if all(row["status"] == "cancelled" for row in run.results):
                    shutil.rmtree(folder)
                    if event_id not in events_before:
                        whybox.remove_events(session.root, event_id)
