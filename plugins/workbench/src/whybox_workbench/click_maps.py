"""What a click on a detection sets going: maps of that one animal, from the quickest to the finest. None is written."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal

import whybox
from whybox import Detection, Explanation, Model, WhyboxError
from whybox.arrays import Image
from whybox.progress import Progress, warn
from whybox.settings import DEFAULT_BASELINE
from whybox_workbench.jobs import Job
from whybox_workbench.map_views import MapId, keep
from whybox_workbench.session import Session

Stage = Literal["first", "quick", "full"]

_FIRST_METHOD = "odam"
"""It takes one pass, and unlike Grad-CAM it does not light the other animals of the class."""
_COARSE_TILES = 3
"""Along each side of the box."""
_QUICK: dict[str, Any] = {"patch_fraction": 0.25, "stride_fraction": 0.25}
"""At most some 150 patches, whatever the animal's size."""
_SMALL_PX = 80
"""For a box of this side or less, the full map has too few patches for a quick one to be worth its time."""


class ClickMap(MapId):
    stage: Stage
    method: str
    baseline: str | None
    """What was put in place of the hidden pixels, if any were hidden."""


def explain(session: Session, job: Job, model_id: str, pixels: Image, target: Detection, baseline: str) -> ClickMap:
    """Each map is the job's result until the next is made. The last is the one that a run would make."""
    model = session.model(model_id, "clicks")
    job.stop_if_cancelled()
    for stage, explanation in _maps(model, pixels, target, baseline, job.progress):
        method = explanation.request.explainer.name
        fill = explanation.request.baseline
        shown = ClickMap(**keep(session, explanation), stage=stage, method=method, baseline=fill.name if fill else None)
        job.result = shown
        job.stop_if_cancelled()
    return shown


def warm_up(session: Session, job: Job, model_id: str, source_id: str, index: int) -> None:
    """A model's first explanation also loads, checks and traces it. That can be done before anybody clicks."""
    model = session.model(model_id, "clicks")
    if model.findings.get("verified"):
        return
    frame = session.frame(source_id, index)
    for target in session.detections(model_id, frame)[:1]:
        job.stop_if_cancelled()
        _coarse_occlusion(model, frame.pixels, target, DEFAULT_BASELINE, job.progress)
        job.stop_if_cancelled()
        _by_gradients(model, frame.pixels, target, job.progress)


def _maps(
    model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress
) -> Iterator[tuple[Stage, Explanation]]:
    first = _by_gradients(model, pixels, target, progress)
    yield "first", first or _coarse_occlusion(model, pixels, target, baseline, progress)
    x1, y1, x2, y2 = target.box
    if math.sqrt((x2 - x1) * (y2 - y1)) > _SMALL_PX:
        yield "quick", whybox.explain(model, pixels, target, baseline=baseline, progress=progress, **_QUICK)
    yield "full", whybox.explain(model, pixels, target, baseline=baseline, progress=progress)


def _by_gradients(model: Model, pixels: Image, target: Detection, progress: Progress) -> Explanation | None:
    """It is only a first look, so its failure must not cost the occlusion map."""
    if model.adapter.no_gradients or _FIRST_METHOD not in model.registry.all("explainers"):
        return None
    try:
        return whybox.explain(model, pixels, target, method=_FIRST_METHOD, progress=progress)
    except WhyboxError as error:
        warn(error.message.after("ODAM failed, so the first map is a coarse occlusion:"))
        return None


def _coarse_occlusion(model: Model, pixels: Image, target: Detection, baseline: str, progress: Progress) -> Explanation:
    x1, y1, x2, y2 = target.box
    tile = [int(side + 2) // _COARSE_TILES + 1 for side in (y2 - y1, x2 - x1)]
    coarse: dict[str, Any] = {"region": "box", "patch_size": tile, "stride": tile}
    return whybox.explain(model, pixels, target, baseline=baseline, progress=progress, **coarse)
