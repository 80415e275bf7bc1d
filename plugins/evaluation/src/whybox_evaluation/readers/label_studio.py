"""Label Studio's own JSON export: a list of tasks, whose shapes are in percent of the image."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec

from whybox_evaluation.readers import brief, unreadable
from whybox_evaluation.readers.coco import read_json
from whybox_evaluation.readers.shapes import Drawn, Point, Shape, around_ellipse, is_slanted, turned_box

_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
_WITH_AREA = ("rectangle", "polygon", "ellipse")


class _Value(msgspec.Struct):
    x: _Number | None = None
    y: _Number | None = None
    width: _Number | None = None
    height: _Number | None = None
    radius_x: _Number | None = msgspec.field(default=None, name="radiusX")
    radius_y: _Number | None = msgspec.field(default=None, name="radiusY")
    rotation: _Number = 0
    points: list[Point] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    labels: list[str] = []


class _Region(msgspec.Struct):
    type: str
    id: str | int | None = None
    value: _Value = msgspec.field(default_factory=_Value)
    original_width: _Number = 0
    original_height: _Number = 0


class _Annotation(msgspec.Struct):
    result: list[_Region] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def read_label_studio(path: Path) -> Drawn:
    """A task's `predictions` and drafts are no labels, and are not read."""
    tasks = read_json(path, list[_Task], "Export the project from Label Studio as JSON, not as JSON-MIN")
    drawn = Drawn()
    for image, task in enumerate(tasks):
        name = _image_of(path, task, image)
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        done = [annotation for annotation in done if annotation.ground_truth] or done
        if len(done) > 1:
            problem = f"{brief(name)} has {len(done)} annotations. Keep one, or mark one as the ground truth"
            raise unreadable(path, None, problem)
        if not done:
            drawn.unlabelled.append(image)
        regions = done[0].result if done else []
        sizes = [(region.original_width, region.original_height) for region in regions if region.original_width]
        drawn.add_image(name, sizes[0] if sizes else (0, 0))
        classes = {region.id: region.value.labels for region in regions if region.type == "labels"}
        for number, region in enumerate(regions, 1):
            kind = region.type.removesuffix("labels")
            if kind not in _WITH_AREA:
                if kind and region.original_width and kind not in ("choices", "textarea", "rating", "number"):
                    drawn.leave_out(kind)
                continue
            names = getattr(region.value, f"{kind}labels") or classes.get(region.id, [])
            points = _points(kind, region)
            if len(names) != 1 or not points:
                problem = f"a {kind} of {brief(name)} needs one class, its place and the image's size. Correct it"
                raise unreadable(path, None, problem)
            rotated = kind == "rectangle" and is_slanted(region.value.rotation)
            drawn.add(path, Shape(image, number, names[0], points, rotated))
    return drawn


def _image_of(path: Path, task: _Task, place: int) -> str:
    """The path in the image's address. A local file's address has it after `?d=`."""
    from whybox_evaluation.readers.folder import stem_of

    addresses = {key: value for key, value in task.data.items() if isinstance(value, str)}
    paths = {key: unquote(text.rpartition("?d=")[2].partition("?")[0]) for key, text in addresses.items()}
    images = [paths["image"]] if "image" in paths else [name for name in paths.values() if stem_of(name) != name]
    if len(images) != 1:
        raise unreadable(path, None, f"task {place + 1} has {len(images)} images. Give each task one")
    return images[0]


def _points(kind: str, region: _Region) -> list[Point]:
    """In pixels. Empty if a number is missing. A rectangle turns around its first corner."""
    value = region.value
    across = region.original_width / 100
    down = region.original_height / 100
    if min(across, down) <= 0:
        return []
    if kind == "polygon":
        return [(x * across, y * down) for x, y in value.points]
    width, height = (value.width, value.height) if kind == "rectangle" else (value.radius_x, value.radius_y)
    if value.x is None or value.y is None or width is None or height is None:
        return []
    start = (value.x * across, value.y * down)
    if kind == "ellipse":
        return around_ellipse(start, (width * across, height * down), value.rotation)
    return turned_box(start, (start[0] + width * across, start[1] + height * down), value.rotation, start)
