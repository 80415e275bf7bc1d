"""An explanation as the viewer shows it, whether it is in a run or in memory."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from whybox import Detection, Explanation, WhyboxError
from whybox.arrays import Array, Image, Rect
from whybox.geometry import as_rotated, corners
from whybox.preview import View, least_range, slight_effect, zoom_area
from whybox.preview.colours import Scale
from whybox_workbench.session import Session
from whybox_workbench.wording import reworded

IN_MEMORY = "memory"
"""Stands for the run of an explanation that is in none."""
_MARGIN = 0.08
_STRONG = 0.3
"""Of the map's peak."""
_THUMBNAIL_PX = 256
_TARGET_BGR = (81, 166, 0)


@dataclass
class Shown:
    frame: Image
    values: Array | None
    signed: bool
    outline: Array
    title: str
    method: str
    scale_label: str
    notes: Sequence[str]
    summary: Mapping[str, Any]
    """The event's row of `results.csv`, or the same figures of an explanation in memory."""

    @cached_property
    def scale(self) -> Scale:
        return Scale.fit(self.measured(), signed=self.signed, least=least_range(self.summary))

    @cached_property
    def levels(self) -> Array:
        return self.scale.levels(self.measured())

    def measured(self) -> Array:
        if self.values is None:
            raise WhyboxError("missing_data", f"{self.method} makes no map.")
        return self.values

    @property
    def focus(self) -> Rect:
        """The target and all that is strong in the map, so that no close-up leaves out a cue in the arena."""
        points = self.outline
        if self.values is not None and self.scale.peak:
            x, y, width, height = cv2.boundingRect((np.abs(self.values) >= _STRONG * self.scale.peak).view(np.uint8))
            if width:  # a faint map has nothing strong
                points = np.vstack([points, (x, y), (x + width, y + height)])
        low, high = points.min(axis=0), points.max(axis=0)
        centre, reach = (low + high) / 2, (0.5 + _MARGIN) * max(high - low)
        x0, y0, x1, y1 = map(int, (*(centre - reach), *(centre + reach)))
        return zoom_area((x0, y0, x1, y1), (0, 0, self.frame.shape[1], self.frame.shape[0]))

    def thumbnail(self) -> Image:
        view = View.fit(self.focus, _THUMBNAIL_PX, _THUMBNAIL_PX)
        picture = view.picture(self.frame)
        if self.values is not None:
            picture = self.scale.overlay(self.scale.levels(view.values(self.values)), picture)
        view.outline(picture, self.outline, _TARGET_BGR, 1)
        return picture

    def to_json(self) -> dict[str, Any]:
        about = {name: getattr(self, name) for name in ("title", "method", "outline", "focus")}
        about["notes"] = reworded(self.notes)
        if self.values is None:
            return {**about, "scale": None}
        if slight := slight_effect(self.summary, self.values):
            about["notes"].insert(0, slight)
        ticks = [(self.scale.position(np.array(value)), label) for value, label in self.scale.ticks().items()]
        return {**about, "scale": {"label": self.scale_label or self.method, "ticks": ticks}}


def keep(session: Session, explanation: Explanation) -> dict[str, str]:
    """Hold an explanation for a while. The answer is what the page's `Viewer.show` takes."""
    key, result, target = secrets.token_hex(8), explanation.result, explanation.target
    shown = Shown(
        explanation.frame,
        explanation.map,
        result.signed,
        corners(as_rotated(target)),
        f"{target.class_name} {target.score:.3f}",
        explanation.request.explainer.name,
        result.scale_label,
        result.notes,
        explanation.summary,
    )
    session.maps.get((IN_MEMORY, key), lambda: shown)
    return {"run": IN_MEMORY, "event": key}


def find(session: Session, run_id: str, event_id: str) -> Shown:
    def read() -> Shown:
        if run_id == IN_MEMORY:
            raise WhyboxError("missing_data", "That map was not saved, and is gone. Explain the detection again.")
        return stored(session, run_id, event_id)

    shown: Shown = session.maps.get((run_id, event_id), read)
    return shown


def stored(session: Session, run_id: str, event_id: str) -> Shown:
    run = session.run(run_id)
    row, arrays, meta = run.result(event_id), run.arrays(event_id), run.meta(event_id)
    frame = session.frame(row["video_id"], row["frame_index"])
    if row["frame_sha1"] not in (None, frame.sha1):
        raise WhyboxError(
            "frame_mismatch",
            f"The frame of {event_id} has other pixels than in the run {run.run_id}, as when its flips have changed "
            "or another version of OpenCV decodes it. Explain it afresh.",
        )
    own = meta.get("whybox", {})  # YORU-Explain's files have none
    box: Any = tuple(arrays["target_box"])
    obb: Any = None if row["obb_w"] is None else tuple(arrays["target_obb"])
    target = Detection(box, row["stored_score"], row["class_id"], row["behavior_class"], obb=obb)
    return Shown(
        frame.pixels,
        arrays[meta["map"]] if meta.get("map") else None,
        own.get("signed", row["method_kind"] == "perturbation_effect"),
        corners(as_rotated(target)),
        f"{target.class_name} {target.score:.3f}",
        row["method"],
        own.get("scale_label", ""),
        own.get("notes", ()),
        row,
    )
