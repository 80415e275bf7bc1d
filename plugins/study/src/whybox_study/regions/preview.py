"""A picture of an event's regions, before anything is explained."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whybox import Model, Origin, Project, WhyboxError
from whybox.arena import box_of
from whybox.arrays import Image
from whybox.files import full_path, new_folder, write_atomically
from whybox.geometry import pixel_rect
from whybox.preview import Preview, render_png
from whybox.progress import Progress, silent
from whybox.study.lookup import project_model
from whybox_study.presence.evidence import own_evidence
from whybox_study.regions.api import ADD_EVENTS, PathLike, ids_with_sources, origin_of
from whybox_study.regions.division import divide
from whybox_study.regions.layout import Layout
from whybox_study.regions.picture import layout_body
from whybox_study.regions.results import RegionResult
from whybox_study.regions.settings import SURROUND_SCALE
from whybox_study.regions.shapes import outline


@dataclass(frozen=True)
class Shown:
    """The `regions` have their places and areas, and no scores."""

    event: str
    picture: Path
    regions: list[RegionResult]


def show_regions(
    project: PathLike,
    event: str | None = None,
    *,
    out: PathLike | None = None,
    model: Model | PathLike | None = None,
    progress: Progress = silent,
    **model_options: Any,
) -> Shown:
    """Draw an event's regions, as the method `regions` lays them out by default.

    Args:
        project: The project's folder.
        event: The event's id. The default is the project's first event.
        out: The PNG file to write. The default is `regions/EVENT.png` in the project.
        model: The model that finds the other animals. The default is the one that detected the event.
        progress: Called while a video is read.
        model_options: How to load the model, as for `whybox.load_model`.

    Returns:
        The event's id, the picture's path, and each region's area or why it is missing.
    """
    opened = Project.open(project)
    event_ids = ids_with_sources(opened)
    if not event_ids:
        raise WhyboxError("missing_data", f"{project} has no events to draw on.", ADD_EVENTS)
    origin = origin_of(opened, event or event_ids[0])
    path = full_path(out) if out else opened.root / "regions" / f"{origin.event.event_id}.png"
    if path.suffix.lower() != ".png":
        raise WhyboxError("invalid_config", f"The picture is a PNG, so its name must end in .png, unlike {path}.")

    evidence = own_evidence(origin)
    with opened.open_source(origin.source) as media:
        frame = media.read(origin.event.frame_index, lambda done, total: progress("frames", done, total)).pixels
    loaded = project_model(opened, model or _own_model(origin), model_options)
    detections = loaded.detect(frame) if loaded else ()
    division = divide(frame, origin.event.detection, detections, evidence)

    notes = division.notes
    if not loaded:
        notes.append("The project has no model, so other animals may be missing.")
    regions = _unscored_regions(division.layout)
    preview = _preview(origin, frame, division.layout, notes)
    with new_folder(path.parent):
        write_atomically({path: render_png(preview, layout_body(preview, regions))})
    return Shown(origin.event.event_id, path, regions)


def _own_model(origin: Origin) -> str | None:
    """The id of the model that detected the event, unless that was a live object."""
    record = origin.project.models.get(origin.event.model_id or "")
    return record.model_id if record and Path(record.path).suffix else None


def _unscored_regions(layout: Layout) -> list[RegionResult]:
    regions = []
    for label, placed in enumerate(layout.regions):
        mask = layout.labels == label
        area = int(np.count_nonzero(mask))
        regions.append(RegionResult(**vars(placed), area_px=area, outline=outline(mask), control_outline=[]))
    return regions


def _preview(origin: Origin, frame: Image, layout: Layout, notes: list[str]) -> Preview:
    target = origin.event.detection
    return Preview(
        frame=frame,
        values=layout.labels,
        signed=False,
        box=target.box,
        obb=target.obb,
        focus=pixel_rect(box_of(target, scale=SURROUND_SCALE).bounds, frame.shape),
        title=f"Regions of {target.class_name} {target.score:.3f}",
        subtitle=f"{origin.event.event_id} · {origin.source.name} · frame {origin.event.frame_index}",
        scale_label="",
        notes=notes,
    )
