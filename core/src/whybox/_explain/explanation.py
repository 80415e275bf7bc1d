"""One detection's explanation, and the one way in which it is made."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whybox._identity.audit import EngineFailure, EngineRecord
from whybox._model.model import Model
from whybox._tiles.notes import tile_notes
from whybox.arrays import Array, Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Result, Subject
from whybox.files import full_path, write_atomically
from whybox.preview import Preview, least_range, render_png, slight_effect, where_lost
from whybox.progress import Progress, warn
from whybox.request import Request
from whybox.settings import FIXED


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why `target` scored as it did on `frame`. In a notebook it shows itself as a picture."""

    frame: Image
    target: Detection
    request: Request
    result: Result
    caption: str
    engine: EngineRecord = dataclasses.field(default_factory=EngineRecord)
    """Which engine scored the edits, if any were scored, and how its audit went."""

    @property
    def map(self) -> Array | None:
        """The H×W map in score units, with NaN where nothing was measured."""
        return self.result.arrays[self.result.map] if self.result.map else None

    @property
    def arrays(self) -> dict[str, Array]:
        """The method's arrays, under the names that they have in a map file."""
        return dict(self.result.arrays)

    @property
    def summary(self) -> dict[str, Any]:
        """The method's figures, under the names that they have in `results.csv`."""
        return {**self.request.columns(), **self.result.columns}

    def png(self) -> bytes | None:
        """The frame, the map and the overlay, with the colour scale and the settings."""
        if self.map is None:
            return None
        result = self.result
        target = self.target
        summary = self.summary
        settings = [
            summary["method"],
            f"score {summary['score_type']} = {summary['original_score']:.4g}",
            summary["identity_mode"].replace("_", " "),
            summary["baseline"] and f"baseline {summary['baseline']}",
        ]
        preview = Preview(
            frame=self.frame,
            values=self.map,
            signed=result.signed,
            box=target.box,
            obb=target.obb,
            focus=tuple(result.arrays["roi"].tolist()) if "roi" in result.arrays else None,
            title=f"{target.class_name} {target.score:.3f}" + (" (best candidate at the box)" if target.miss else ""),
            subtitle=self.caption,
            scale_label=result.scale_label or summary["method"],
            notes=[" · ".join(filter(None, settings)), *result.notes],
            least_range=least_range(summary),
            finding=slight_effect(summary, self.map),
            lost=where_lost(result.arrays),
        )
        return render_png(preview, self.request.explainer.draw(preview, result))

    _repr_png_ = png

    def save_png(self, path: str | os.PathLike[str]) -> None:
        """Write the picture of `png` to a file."""
        picture = self.png()
        if picture is None:
            raise WhyboxError("invalid_config", f"{self.request.explainer.name} makes no map to draw.")
        write_atomically({full_path(path): picture})

    def __repr__(self) -> str:
        return f"<Explanation of {self.target.class_name} {self.target.score:.3f} by {self.request.explainer.name}>"


def explain_target(
    model: Model,
    frame: Image,
    target: Detection,
    request: Request,
    caption: str,
    progress: Progress,
    *,
    detections: Sequence[Detection] | None = None,
    given: Mapping[str, Any] | None = None,
) -> Explanation:
    """Explain a target that has just been found on `frame`, with a request that fits the model."""
    request = request.on_device_of(model)
    settings = request.settings
    fast = request.options.engine == "auto"
    fallbacks = EngineRecord()
    while True:
        try:
            with model.lock:
                subject = Subject(
                    model, frame, target, settings, progress, fast=fast, detections=detections, given=given
                )
                result = request.explainer.explain(subject, settings)
                engine = subject.audit() | fallbacks
            break
        except EngineFailure as failure:
            warn(f"The fast engine is not used for this event, so the whole network runs for each patch: {failure}")
            fast = False
            fallbacks |= failure.record
        except WhyboxError as error:
            half = getattr(settings, "batch_size", 1) // 2
            if error.code != "cuda_oom" or not half:
                raise
            warn(f"The GPU ran out of memory. The event starts again in batches of {half}")
            settings = settings.model_copy(update={"batch_size": half})
            fallbacks["batch_size"] = half
    if result.map is not None and getattr(result.arrays.get(result.map), "shape", None) != frame.shape[:2]:
        raise WhyboxError(
            "internal_error",
            f"The explainer {request.explainer.name} gave no frame-sized array {result.map!r}.",
        )
    columns = {**result.columns, "original_score": subject.original_score}
    on_tiles = tile_notes(model.adapter, target, frame.shape, held=settings.identity == FIXED)
    result = dataclasses.replace(result, columns=columns, notes=[*result.notes, *subject.notes, *on_tiles])
    return Explanation(frame, target, request, result, caption, engine)
