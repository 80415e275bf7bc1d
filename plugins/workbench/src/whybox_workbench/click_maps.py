"""What a click on a detection sets going: a first map at once, and then the occlusion map. Neither is written."""

from __future__ import annotations

from typing import Any

import whybox
from whybox import Detection, Explanation, Model, WhyboxError
from whybox.arrays import Image
from whybox.progress import Progress, warn
from whybox.settings import DEFAULT_BASELINE
from whybox_workbench.jobs import Job
from whybox_workbench.map_views import keep
from whybox_workbench.session import Session

_KEPT_NOTE = "kept in Explore"
_COARSE_TILES = 3
"""Along each side of the box."""


def warm_up(session: Session, model_id: str, pixels: Image, target: Detection) -> None:
    """A model's first explanation also loads, checks and traces it. That can be done before anybody clicks."""

    def work(job: Job) -> None:
        model = session.model(model_id, "clicks")
        job.stop_if_cancelled()
        _first_map(model, pixels, target, DEFAULT_BASELINE, job.progress)
        if not model.adapter.no_gradients:
            _coarse_occlusion(model, pixels, target, DEFAULT_BASELINE, job.progress)

    if all(job.over for job in session.jobs.all() if job.lane == "clicks"):
        session.jobs.start("Warming the model up", work, "clicks")


def explain(
    session: Session, job: Job, model_id: str, pixels: Image, target: Detection, baseline: str
) -> dict[str, str]:
    """Show a quick map as the job's first result, and return the occlusion map."""
    model = session.model(model_id, "clicks")
    job.stop_if_cancelled()
    job.result = keep(session, _first_map(model, pixels, target, baseline, job.progress))
    job.stop_if_cancelled()
    return keep(session, whybox.explain(model, pixels, target, baseline=baseline, progress=job.progress))


def save(
    session: Session, job: Job, target: Detection, *, source: str, frame: int, model: str, baseline: str
) -> dict[str, str]:
    """Make an event of the detection, which is chosen by hand and so not in the sample, and a run of its map."""
    loaded = session.model(model, "tasks")
    job.stop_if_cancelled()
    path = session.source(source).path
    (event_id,) = whybox.add_detections(loaded, session.root, path, frame, [target], _KEPT_NOTE, purpose="chosen")
    run = whybox.run(session.root, events=event_id, model=loaded, baseline=baseline, progress=job.progress)
    run.result(event_id)  # raises what the event failed with
    return {"run": run.run_id, "event": event_id}


def _first_map(model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress) -> Explanation:
    """Grad-CAM is only a stopgap, so its failure must not cost the occlusion map."""
    try:
        return whybox.explain(model, pixels, target, method="gradcam", progress=progress)
    except WhyboxError as error:
        if not model.adapter.no_gradients:
            warn(error.message.after("Grad-CAM failed, so the first map is a coarse occlusion:"))
    return _coarse_occlusion(model, pixels, target, baseline, progress)


def _coarse_occlusion(model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress) -> Explanation:
    x1, y1, x2, y2 = target.box
    tile = [int(side + 2) // _COARSE_TILES + 1 for side in (y2 - y1, x2 - x1)]
    coarse: dict[str, Any] = {"region": "box", "patch_size": tile, "stride": tile}
    return whybox.explain(model, pixels, target, baseline=baseline, progress=progress, **coarse)
