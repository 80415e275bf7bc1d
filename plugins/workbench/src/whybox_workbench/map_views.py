"""An explanation as the viewer shows it, whether it is in a run or in memory."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

import cv2
import numpy as np

from whybox import Detection, Explanation, Run, WhyboxError
from whybox.arrays import Array, Image, Rect
from whybox.geometry import as_rotated, corners
from whybox.preview import View, least_range, slight_effect, where_lost, zoom_area
from whybox.preview.colours import Scale, striped
from whybox.store.documents import unpack_remedies
from whybox_workbench.parts import data_address
from whybox_workbench.session import Session

IN_MEMORY = "memory"
"""Stands for the run of an explanation that is in none."""
_MARGIN = 0.08
_STRONG = 0.3
"""Of the map's peak."""
_THUMBNAIL_PX = 256
_TARGET_BGR = (81, 166, 0)


class MapId(TypedDict):
    """What the page's `Viewer` takes."""

    run: str
    event: str


class MapScale(TypedDict):
    label: str
    bar: str
    """The picture itself. One that came later would leave the previous map's colours over these ticks."""
    ticks: list[tuple[float, str]]
    """Each with its place along the bar, from 0 to 1."""


class MapDescription(TypedDict):
    title: str
    method: str
    outline: list[tuple[float, float]]
    focus: tuple[int, int, int, int]
    notes: list[str]
    scale: MapScale | None


@dataclass(kw_only=True)
class MapView:
    """A frame with its target and its map. `values` is None for a method that makes no map."""

    frame: Image
    target: Detection
    values: Array | None
    signed: bool
    method: str
    scale_label: str
    notes: Sequence[str]
    summary: Mapping[str, Any]
    """The event's row of `results.csv`, or the same figures of an explanation in memory."""
    lost: Array | None
    """Where hiding the pixels made the detector lose the target."""

    @property
    def outline(self) -> Array:
        return corners(as_rotated(self.target))

    @cached_property
    def scale(self) -> Scale:
        return Scale.fit(self.measured(), signed=self.signed, least=least_range(self.summary))

    @cached_property
    def levels(self) -> Array:
        return self.scale.levels(self.measured())

    def with_stripes(self, picture: Image) -> Image:
        """`picture` has the frame's size."""
        return picture if self.lost is None else striped(picture, self.lost)

    def measured(self) -> Array:
        if self.values is None:
            raise WhyboxError("missing_data", f"{self.method} makes no map.")
        return self.values

    @property
    def focus(self) -> Rect:
        """The target and all that is strong in the map, so that no close-up leaves out a cue in the arena."""
        points = self.outline
        masks = [] if self.lost is None else [self.lost]
        if self.values is not None and self.scale.peak:
            masks.append(np.abs(self.values) >= _STRONG * self.scale.peak)
        for strong in masks:
            x, y, width, height = cv2.boundingRect(strong.view(np.uint8))
            if width:  # a faint map has nothing strong
                points = np.vstack([points, (x, y), (x + width, y + height)])
        low = points.min(axis=0)
        high = points.max(axis=0)
        centre = (low + high) / 2
        reach = (0.5 + _MARGIN) * max(high - low)
        x0, y0 = map(int, centre - reach)
        x1, y1 = map(int, centre + reach)
        return zoom_area((x0, y0, x1, y1), (0, 0, self.frame.shape[1], self.frame.shape[0]))

    def thumbnail(self) -> Image:
        view = View.fit(self.focus, _THUMBNAIL_PX, _THUMBNAIL_PX)
        picture = view.picture(self.frame)
        if self.values is not None:
            picture = self.scale.overlay(self.scale.levels(view.values(self.values)), picture)
        if self.lost is not None:
            picture = striped(picture, view.values(self.lost.astype(np.float32)) > 0)
        view.outline(picture, self.outline, _TARGET_BGR, 1)
        return picture

    def describe(self) -> MapDescription:
        notes = list(self.notes)
        scale = None
        if self.values is not None:
            if slight := slight_effect(self.summary, self.values):
                notes.insert(0, slight)
            if self.lost is not None:
                notes.insert(0, "The striped part matters most: with it hidden, the detection is lost.")
            ticks = [(float(self.scale.position(np.array(at))), label) for at, label in self.scale.ticks().items()]
            bar = data_address(cv2.imencode(".png", self.scale.bar(255))[1].tobytes(), "png")
            scale = MapScale(label=self.scale_label or self.method, bar=bar, ticks=ticks)
        return MapDescription(
            title=f"{self.target.class_name} {self.target.score:.3f}",
            method=self.method,
            outline=self.outline.tolist(),
            focus=self.focus,
            notes=notes,
            scale=scale,
        )


def keep(session: Session, explanation: Explanation) -> MapId:
    """Hold an explanation for a while."""
    result = explanation.result
    view = MapView(
        frame=explanation.frame,
        target=explanation.target,
        values=explanation.map,
        signed=result.signed,
        method=explanation.request.explainer.name,
        scale_label=result.scale_label,
        notes=result.notes,
        summary=explanation.summary,
        lost=where_lost(result.arrays),
    )
    key = secrets.token_hex(8)
    session.maps.get((IN_MEMORY, key), lambda: view)
    return MapId(run=IN_MEMORY, event=key)


def find(session: Session, run_id: str, event_id: str) -> MapView:
    """The view of an event of a run, or of an explanation that `keep` holds."""

    def read() -> MapView:
        if run_id == IN_MEMORY:
            raise WhyboxError("missing_data", "That map was not saved, and is gone. Explain the detection again.")
        return stored(session, run_id, event_id)

    view: MapView = session.maps.get((run_id, event_id), read)
    return view


def own_score(run: Run, row: Mapping[str, Any]) -> float:
    """The score that the run's model gives an event which it has explained. The stored one may be another model's."""
    if row["reproduction"] not in ("iou", "iou_other_model"):
        return float(row["stored_score"])
    if row["score_type"] == "confidence":
        return float(row["original_score"])
    return float(run.meta(row["event_id"])["target"]["detection"]["score"])


def stored(session: Session, run_id: str, event_id: str) -> MapView:
    """Read the view of an event from its run and its video."""
    run = session.run(run_id)
    row = run.result(event_id)
    arrays = run.arrays(event_id)
    meta = run.meta(event_id)
    frame = session.frame(row["video_id"], row["frame_index"])
    if row["frame_sha1"] not in (None, frame.sha1):
        raise WhyboxError(
            "frame_mismatch",
            f"The frame of {event_id} has other pixels than in the run {run.run_id}, as when its flips have changed "
            "or another version of OpenCV decodes it. Explain it again.",
        )
    own = unpack_remedies(meta.get("whybox", {}))  # YORU-Explain's files have none
    box: Any = tuple(arrays["target_box"])
    obb: Any = None if row["obb_w"] is None else tuple(arrays["target_obb"])
    return MapView(
        frame=frame.pixels,
        target=Detection(box, own_score(run, row), row["class_id"], row["behavior_class"], obb=obb),
        values=arrays[meta["map"]] if meta.get("map") else None,
        signed=own.get("signed", row["method_kind"] == "perturbation_effect"),
        method=row["method"],
        scale_label=own.get("scale_label", ""),
        notes=own.get("notes", ()),
        summary=row,
        lost=where_lost(arrays),
    )
