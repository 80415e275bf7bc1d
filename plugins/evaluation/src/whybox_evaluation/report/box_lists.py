"""The CSV files that list boxes: errors, their changes between models, and suspect labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from whybox.store.tables import table_bytes
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.readers.folder import image_sizes

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation

_ERROR_COLUMNS = ("image", "type", "kind", "class_id", "class_name", "score", "iou", "other_class", "line")
_SUSPECT_COLUMNS = ("image", "kind", "suspicion", "label_class", "line", "predicted_class", "score", "iou")
_BOX_COLUMNS = ("x1", "y1", "x2", "y2", "units")
_MOST_SUSPECTS = 10_000


def error_table(result: Evaluation) -> bytes:
    rows = _with_boxes([vars(error) for error in result.errors], "corners", result.scoring.dataset)
    return table_bytes((*_ERROR_COLUMNS, *_BOX_COLUMNS, "covered"), rows, header=True)


def change_table(result: Evaluation) -> bytes:
    rows = [
        {"against": name, "change": change, **vars(error)}
        for name, changes in result.error_changes.items()
        for change, errors in (("mended", changes.mended), ("added", changes.added))
        for error in errors
    ]
    rows = _with_boxes(rows, "corners", result.scoring.dataset)
    return table_bytes(("against", "change", *_ERROR_COLUMNS, *_BOX_COLUMNS, "covered"), rows, header=True)


def suspect_table(result: Evaluation) -> bytes:
    """The box is that of the prediction."""
    rows = [vars(suspect) for suspect in result.suspect_labels(_MOST_SUSPECTS)]
    rows = _with_boxes(rows, "predicted_corners", result.scoring.dataset)
    return table_bytes((*_SUSPECT_COLUMNS, *_BOX_COLUMNS), rows, header=True)


def _with_boxes(rows: Sequence[dict[str, Any]], corners: str, dataset: Dataset) -> list[dict[str, Any]]:
    """Boxes are in pixels, unless the labels are in fractions and the image is not at hand."""
    images = set() if dataset.in_pixels else {row["image_index"] for row in rows}
    paths = {image: path for image in images if (path := dataset.paths[image])}
    sizes = dict(zip(paths, image_sizes(list(paths.values())), strict=True))
    with_boxes = []
    for row in rows:
        width, height = sizes.get(row["image_index"], (1, 1))
        xs = [x * width for x, _ in row[corners]]
        ys = [y * height for _, y in row[corners]]
        units = "pixels" if dataset.in_pixels or row["image_index"] in sizes else "fractions"
        with_boxes.append({**row, "x1": min(xs), "y1": min(ys), "x2": max(xs), "y2": max(ys), "units": units})
    return with_boxes
