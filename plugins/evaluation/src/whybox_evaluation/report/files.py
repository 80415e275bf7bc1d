"""The folder of results: YORU's files, and beside them the further figures, the errors and the page."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from whybox.errors import WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.progress import Progress
from whybox.store.tables import table_bytes
from whybox_evaluation.conventions import THRESHOLDS
from whybox_evaluation.readers.folder import image_sizes
from whybox_evaluation.report import plots
from whybox_evaluation.report.page import page
from whybox_evaluation.report.summary import printable
from whybox_evaluation.scores import Scoring

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation

_ERROR_COLUMNS = ("image", "type", "kind", "class_id", "class_name", "score", "iou", "other_class", "line")
_BOX_COLUMNS = ("x1", "y1", "x2", "y2", "units")


def check_destination(out: str | os.PathLike[str], name: str, label_folders: Sequence[Path], *, deep: bool) -> None:
    """Results stay out of the labels' folders, with their subfolders if `deep`, and replace only earlier results."""
    place = full_path(out)
    if {place, *(place.parents if deep else ())} & {folder.resolve() for folder in label_folders}:
        raise WhyboxError(
            "invalid_config", f"In {out} the results would be taken for images and labels. Give another --out."
        )
    for file, mark in ((f"{file_name(name)}.txt", b"mAP@"), ("index.html", b'<div class="whybox">')):
        with reading(path := place / file):
            foreign = path.is_file() and mark not in path.read_bytes()
        if foreign:
            raise WhyboxError(
                "invalid_config", f"{path} is not an earlier result, and would be replaced. Give another --out."
            )


def write_results(result: Evaluation, out: Path, progress: Progress) -> Path:
    scoring, facts, stem = result.scoring, result.to_json(), file_name(result.name)
    drawn = {key: draw(scoring, result.name) for key, draw in plots.OVERVIEW.items()}
    contents = {
        f"{stem}.txt": _json(_yoru_results(scoring, facts)),
        f"{stem}_iou_results.csv": _iou_table(scoring),
        "infomation.txt": _encoded(_counts(scoring)),  # spelled as YORU spells it
        **{f"{stem}_{key}.png": content for key, content in drawn.items()},
        f"{stem}_evaluation.json": _json(facts),
        f"{stem}_errors.csv": table_bytes((*_ERROR_COLUMNS, *_BOX_COLUMNS), _error_rows(result), header=True),
        "index.html": _encoded(page(result, drawn, progress)),
    }
    names = [file_name(name) for name in scoring.names]
    uses = Counter(name.casefold() for name in names)  # Windows and macOS ignore the letter case
    total = len(THRESHOLDS) * int(np.count_nonzero(scoring.positives[scoring.listed]))
    with new_folder(out / "pr_curves"):
        write_atomically({out / name: content for name, content in contents.items()})
        for done, (level, slot, content) in enumerate(plots.class_curves(scoring), 1):
            name = names[slot] + ("" if uses[names[slot].casefold()] == 1 else f"%{scoring.matcher.class_ids[slot]}")
            path = out / "pr_curves" / f"{stem}_precision_recall_{name}_IOU{THRESHOLDS[level] * 100:.0f}.png"
            write_atomically({path: content})
            progress("plots", done, total)
    return out / "index.html"


def file_name(name: str) -> str:
    """A name as a part of a file's name on any system. What cannot be there becomes `_`."""
    name = re.sub(r'^\.|[<>:"/\\|?*%\0-\37\ud800-\udfff]', "_", unicodedata.normalize("NFC", name))
    name = name.encode()[:80].decode(errors="ignore")
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d|infomation)(\.|$)", name) else name


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _json(document: dict[str, Any]) -> bytes:
    return _encoded(json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _yoru_results(scoring: Scoring, facts: dict[str, Any]) -> dict[str, Any]:
    classes = {str(row["id"]): row for row in facts["class_details"].values()}
    by_threshold = np.where(np.isnan(scoring.ap), None, scoring.ap)[:, scoring.listed].T.tolist()  # type: ignore[call-overload]
    return {
        "AP@[.50:.05:.95]_per_class": dict(zip(classes, by_threshold, strict=True)),
        "mAP@[.50:.05:.95]_per_class": {key: row["ap"] for key, row in classes.items()},
        "AP@.50_per_class": {key: row["ap50"] for key, row in classes.items()},
        "mAP@.50": facts["ap50"],
        "AP@.75_per_class": {key: row["ap75"] for key, row in classes.items()},
        "mAP@.75": facts["ap75"],
        "mAP@[.50:.05:.95]": facts["map"],
        "IoU method": facts["iou_method"],
        "AP method": facts["ap_method"],
        "Precision of all": facts["precision"],
        "Recall of all": facts["recall"],
        "Total ground-truth labels": facts["labels"],
        "Total YOLO predictions": facts["predictions"],
        "Total correct predictions": facts["correct"],
    }


def _iou_table(scoring: Scoring) -> bytes:
    rows, values = scoring.free_ious
    slots, ids = scoring.matcher.slot[rows], scoring.matcher.class_ids.tolist()
    listed = scoring.listed[slots]
    cells = (
        {"": index, "class": ids[slot], "value": value, "class_name": scoring.names[slot]}
        for index, (slot, value) in enumerate(zip(slots[listed].tolist(), values[listed].tolist(), strict=True))
    )
    return table_bytes(("", "class", "value", "class_name"), cells, header=True)


def _counts(scoring: Scoring) -> str:
    blocks = []
    for title, counts in (("Ground truth", scoring.positives), ("Predicted", np.diff(scoring.matcher.bounds))):
        rows = zip(scoring.names, scoring.matcher.class_ids, counts, strict=True)
        blocks.append(f"{title} bounding box counts\n" + "".join(f"{printable(a)}({b}): {c}\n" for a, b, c in rows))
    return "\n".join(blocks)


def _error_rows(result: Evaluation) -> Iterator[dict[str, Any]]:
    dataset = result.scoring.dataset
    paths = (
        {} if dataset.in_pixels else {e.image_index: p for e in result.errors if (p := dataset.paths[e.image_index])}
    )
    sizes = dict(zip(paths, image_sizes([*paths.values()]), strict=True))
    for error in result.errors:
        width, height = sizes.get(error.image_index, (1, 1))
        xs, ys = [x * width for x, _ in error.corners], [y * height for _, y in error.corners]
        units = "pixels" if dataset.in_pixels or error.image_index in sizes else "fractions"
        yield vars(error) | dict(zip(_BOX_COLUMNS, (min(xs), min(ys), max(xs), max(ys), units), strict=True))
