"""A picture of an event's regions, before anything is explained."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whybox import Model, Origin, Project, WhyboxError
from whybox.arena import box_of
from whybox.files import full_path, new_folder, write_atomically
from whybox.geometry import pixel_rect
from whybox.preview import Preview, render_png
from whybox.progress import Progress, silent
from whybox.study.lookup import project_model
from whybox_study.presence.evidence import own_clues
from whybox_study.regions.api import PathLike, origin_of
from whybox_study.regions.division import divide
from whybox_study.regions.layout import SURROUND_SCALE
from whybox_study.regions.picture import layout_body
from whybox_study.regions.results import RegionResult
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
    """Draw an event's regions as `--method regions` lays them out by default. The model finds the other animals."""
    opened = Project.open(project)
    if not opened.events:
        raise WhyboxError("missing_data", f"{project} has no events to draw on. `whybox events pick` adds some.")
    origin = origin_of(opened, event or next(iter(opened.events)))
    event_id, target, source = origin.event.event_id, origin.event.detection, origin.source
    path = full_path(out) if out else opened.root / "regions" / f"{event_id}.png"
    if path.suffix.lower() != ".png":
        raise WhyboxError("invalid_config", f"The picture is a PNG, so its name must end in .png, unlike {path}.")
    clues = own_clues(origin)
    with opened.open_source(source) as media:
        frame = media.read(origin.event.frame_index, lambda done, total: progress("frames", done, total)).pixels
    loaded = project_model(opened, model or _own_model(origin), model_options)
    division = divide(frame, target, loaded.detect(frame) if loaded else (), clues)
    layout = division.layout
    masks = (layout.labels == label for label in range(len(layout.regions)))
    regions = [
        RegionResult(**vars(placed), area_px=int(np.count_nonzero(mask)), outline=outline(mask), control_outline=[])
        for placed, mask in zip(layout.regions, masks, strict=True)
    ]
    preview = Preview(
        frame=frame,
        values=layout.labels,
        signed=False,
        box=target.box,
        obb=target.obb,
        focus=pixel_rect(box_of(target, scale=SURROUND_SCALE).bounds, frame.shape),
        title=f"Regions of {target.class_name} {target.score:.3f}",
        subtitle=f"{event_id} · {source.name} · frame {origin.event.frame_index}",
        scale_label="",
        notes=[*division.notes, *([] if loaded else ["The project has no model, so other animals may be missing."])],
    )
    with new_folder(path.parent):
        write_atomically({path: render_png(preview, layout_body(preview, regions))})
    return Shown(event_id, path, regions)


def _own_model(origin: Origin) -> str | None:
    """The id of the model that detected the event, unless that was a live object."""
    record = origin.project.models.get(origin.event.model_id or "")
    return record.model_id if record and Path(record.path).suffix else None
