"""One HTML page with the figures, the plots and the gallery of errors. It holds its pictures, and runs no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

import cv2
import numpy as np

from whybox.arrays import Image
from whybox.errors import WhyboxError
from whybox.progress import Progress, silent
from whybox_evaluation.lookalikes import read_image
from whybox_evaluation.mistakes import Mistake
from whybox_evaluation.report.plots import OVERVIEW
from whybox_evaluation.report.summary import sections

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation

MOST_IN_PAGE, _MOST_IN_NOTEBOOK = 2000, 12
_SIDE = 220
_PREDICTION, _LABEL = (0, 94, 213), (178, 114, 0)  # BGR, and apart for colour-blind readers too
_STYLE = """<style>
.whybox table {border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums}
.whybox th, .whybox td {padding: .2em .7em; text-align: right; border-bottom: 1px solid #8884}
.whybox th:first-child, .whybox td:first-child {text-align: left}
.whybox img {max-width: 100%; vertical-align: top}
.whybox > img {margin-bottom: 1.5em}
.whybox figure {display: inline-block; vertical-align: top; width: 220px; margin: 0 12px 16px 0; font-size: 13px;
  overflow-wrap: anywhere}
.whybox .warning {border-left: 4px solid #d55e00; padding-left: .7em}
</style>"""


def notebook_view(result: Evaluation) -> str:
    plots = {key: draw(result.scoring, result.name) for key, draw in OVERVIEW.items()}
    return _body(result, plots, _MOST_IN_NOTEBOOK, silent)


def page(result: Evaluation, plots: Mapping[str, bytes], progress: Progress) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Evaluation of {escape(result.name)}</title>"
        '<body style="font: 15px/1.45 system-ui, sans-serif; max-width: 1240px; margin: 2em auto; padding: 0 1em">'
        f"<h1>Evaluation of {escape(result.name)}</h1>{_body(result, plots, MOST_IN_PAGE, progress)}</body></html>\n"
    )


def _body(result: Evaluation, plots: Mapping[str, bytes], most: int, progress: Progress) -> str:
    parts = [f'<p class="warning">{escape(warning)}</p>' for warning in result.warnings]
    for section in sections(result.to_json()):
        if isinstance(section, str):
            parts.append(f"<p>{escape(section)}</p>")
        else:
            tags = ["th", *["td"] * (len(section) - 1)]
            rows = ("".join(f"<{t}>{escape(cell)}</{t}>" for cell in row) for t, row in zip(tags, section, strict=True))
            parts.append(f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>")
    parts += [_picture("png", content, key.replace("_", " "), 'width="600"') for key, content in plots.items()]
    return "\n".join(['<div class="whybox">', _STYLE, *parts, *_gallery(result, most, progress), "</div>"])


def _picture(kind: str, content: bytes, alt: str, more: str = "") -> str:
    return f'<img alt="{escape(alt)}" {more} src="data:image/{kind};base64,{b64encode(content).decode()}">'


def _gallery(result: Evaluation, most: int, progress: Progress) -> Iterator[str]:
    errors, dataset = result.errors, result.scoring.dataset
    shown, misses = _worst(errors, most), sum(error.type == "miss" for error in errors)
    yield f"<h2>Errors</h2><p>{len(errors) - misses} false positives and {misses} misses at IoU 0.5, by image."
    if len(shown) < len(errors):
        yield f"These are {most} of them, with the most confident false positives; the table of errors has all."
    yield '<b style="color: #d55e00">Predictions</b> are orange and <b style="color: #0072b2">labels</b> blue.'
    yield "The thick outline is the error.</p>"
    done = 0
    for image, mistakes in groupby(shown, lambda mistake: mistake.image_index):
        path, pixels, problem = dataset.paths[image], None, ""
        try:
            pixels = read_image(path) if path else None
        except WhyboxError as error:
            problem = f"<br>{escape(error.message)}"
        for mistake in mistakes:
            picture = (
                "" if pixels is None else _picture("jpeg", crop_of(pixels, mistake, dataset.in_pixels), mistake.kind)
            )
            yield f"<figure>{picture}<figcaption>{_caption(mistake)}{problem}</figcaption></figure>"
            done += 1
        progress("errors drawn", done, len(shown))


def _worst(errors: Sequence[Mistake], most: int) -> list[Mistake]:
    """Misses and the most confident false positives in equal parts, in their order."""
    false = [place for place, error in enumerate(errors) if error.type != "miss"]
    false.sort(key=lambda place: -(errors[place].score or 0))
    misses = [place for place, error in enumerate(errors) if error.type == "miss"][: max(most // 2, most - len(false))]
    return [errors[place] for place in sorted(misses + false[: most - len(misses)])]


def _caption(mistake: Mistake) -> str:
    score = f" {mistake.score:.2f}" if mistake.score is not None else ""
    own, other = ("", f"prediction {mistake.other_class}{score}") if mistake.type == "miss" else (score, None)
    lines = [f"{mistake.class_name}{own}"]
    if mistake.iou is not None:
        lines.append(f"IoU {mistake.iou:.3f} with {other or f'label {mistake.other_class}'}")
    kind = mistake.type.replace("_", " ") + ("" if mistake.kind == "missed" else f": {mistake.kind}")
    return "<br>".join([escape(mistake.image), f"<b>{kind}</b>", *map(escape, lines)])


def crop_of(pixels: Image, mistake: Mistake, in_pixels: bool) -> bytes:
    """The error with its surroundings."""
    scale = (1, 1) if in_pixels else pixels.shape[1::-1]
    outlines = [np.array(corners) * scale for corners in (mistake.corners, mistake.other_corners) if corners]
    low, high = np.min(outlines, axis=(0, 1)), np.max(outlines, axis=(0, 1))
    side = max(1.6 * (high - low).max(), 64)
    zoom, origin = _SIDE / side, (low + high - side) / 2
    shift = (zoom - 1) / 2 - origin * zoom  # OpenCV counts from the centre of the first pixel
    matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
    crop = cv2.warpAffine(pixels, matrix, (_SIDE, _SIDE), borderValue=(235, 235, 235))
    colours = (_LABEL, _PREDICTION) if mistake.type == "miss" else (_PREDICTION, _LABEL)
    for outline, colour, width in reversed(list(zip(outlines, colours, (3, 1), strict=False))):
        points = [((outline - origin) * zoom).round().astype(np.int32)]
        cv2.polylines(crop, points, True, colour, width, cv2.LINE_AA)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
