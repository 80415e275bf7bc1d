"""Regions drawn on their frame, above a table of their numbers."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from whybox.arrays import Image, Rect
from whybox.preview import MARGIN, WIDTH, Preview, Style, View, zoom_area
from whybox_study.regions.results import BACKGROUND, SURROUND, EventRegions, RegionResult

# Okabe and Ito's colours, which colour-blind readers can tell apart, in BGR. Each region has a number too.
_COLOURS = ((0, 94, 213), (0, 159, 230), (178, 114, 0), (115, 158, 0), (167, 121, 204), (233, 180, 86), (66, 228, 240))
_PLAIN = {SURROUND: (110, 110, 110), BACKGROUND: (175, 175, 175)}
_OF = {"target": "the target", "others": "other animals", "arena": "the arena"}
_TEXT, _SMALL, _FAINT = Style(16, 30), Style(14, 90), Style(16, 130)
_INK, _RULE = (50, 50, 50), (220, 220, 220)
_GAP, _PANEL_HEIGHT, _ROW = 20, 420, 34
_X_NAME, _X_KIND, _X_AREA, _X_BARS, _X_LOST, _X_CONTROL, _X_KEPT, _X_SHAPLEY = 72, 290, 490, 530, 990, 1110, 1250, 1364
_BARS_WIDTH = 370


def layout_body(preview: Preview, regions: Sequence[RegionResult]) -> Image:
    """Where the regions lie, and which are missing."""
    return np.vstack([_panels(preview, regions, controls=False), _table(regions, None)])


def results_body(preview: Preview, found: EventRegions) -> Image:
    foot = _blank(_ROW + 12)
    empty = "no score" if found.empty_score is None else _number(found.empty_score)
    together = ", ".join(f"{_OF[kind]} {_number(whole.lost)}" for kind, whole in found.kinds.items())
    _TEXT.draw(foot, f"Lost when hidden as a whole: {together}. With everything hidden: {empty}.", MARGIN, 8)
    return np.vstack([_panels(preview, found.regions, controls=True), _table(found.regions, found), foot])


def _blank(height: int) -> Image:
    return np.full((height, WIDTH, 3), 255, np.uint8)


def _colour(regions: Sequence[RegionResult], place: int) -> tuple[int, int, int]:
    return _PLAIN.get(regions[place].name, _COLOURS[place % len(_COLOURS)])


def _panels(preview: Preview, regions: Sequence[RegionResult], *, controls: bool) -> Image:
    whole = (0, 0, preview.frame.shape[1], preview.frame.shape[0])
    shown: list[tuple[str, Rect, bool]] = [("Regions", whole, False)]
    if (close := zoom_area(preview.focus, whole)) != whole:
        shown.append(("Zoomed", close, False))
    if controls:
        shown.append(("Their controls on bare floor", whole, True))
    shapes = np.clip([(x1 - x0) / (y1 - y0) for _, (x0, y0, x1, y1), _ in shown], 0.6, 2.0)
    columns = np.minimum((WIDTH - 2 * MARGIN - _GAP * (len(shown) - 1)) / shapes.sum(), _PANEL_HEIGHT) * shapes
    views = [View.fit(area, column, _PANEL_HEIGHT) for (_, area, _), column in zip(shown, columns, strict=True)]
    top, x = _TEXT.line_height + 4, MARGIN
    band = _blank(top + max(view.height for view in views) + 16)
    for (caption, _, of_controls), view, column in zip(shown, views, columns, strict=True):
        _TEXT.draw(band, caption, x, 0)
        band[top : top + view.height, x : x + view.width] = _panel(preview.frame, view, regions, of_controls)
        x += int(column) + _GAP
    return band


def _panel(frame: Image, view: View, regions: Sequence[RegionResult], of_controls: bool) -> Image:
    panel, (x0, y0, x1, y1) = view.picture(frame).copy(), view.area
    zoom, badges = np.array([view.width / (x1 - x0), view.height / (y1 - y0)]), []
    for place in reversed(range(len(regions))):
        region, colour = regions[place], _colour(regions, place)
        outline = region.control_outline if of_controls else region.outline
        rings = [np.rint((np.array(ring) - (x0, y0)) * zoom).astype(np.int32) for ring in outline]
        inside = np.zeros(panel.shape[:2], np.uint8)
        cv2.fillPoly(inside, rings, 1)
        if not inside.any():
            continue
        if region.name not in _PLAIN or of_controls:
            cv2.copyTo(cv2.addWeighted(panel, 0.8, np.full_like(panel, colour), 0.2, 0), inside, panel)
        if region.name != BACKGROUND or of_controls:
            cv2.polylines(panel, rings, True, colour, 1 if region.name in _PLAIN else 2, cv2.LINE_AA)
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L1, 3)[1:-1, 1:-1]
        _, deepest, _, (x, y) = cv2.minMaxLoc(depth)
        if deepest >= 9:  # a number would cover a smaller region
            badges.append((place, x, y))
    for place, x, y in badges:
        _badge(panel, regions, place, x, y)
    return panel


def _badge(image: Image, regions: Sequence[RegionResult], place: int, x: int, y: int) -> None:
    tile, number = np.full((24, 48, 3), 255, np.uint8), str(place + 1)
    Style(13, 0).draw(tile, number, 24 - Style(13, 0).width(number) // 2, 3)
    disc = np.zeros((24, 48), np.uint8)
    cv2.circle(disc, (24, 12), 10, 1, cv2.FILLED)
    rows, columns = np.nonzero(disc)
    down, across = np.clip(rows + y - 12, 0, len(image) - 1), np.clip(columns + x - 24, 0, image.shape[1] - 1)
    image[down, across] = tile[rows, columns]
    cv2.circle(image, (x, y), 11, _colour(regions, place), 2, cv2.LINE_AA)


def _number(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 3) + 0.0:.3f}".replace("-", "−")


def _right(band: Image, style: Style, text: str, x: int, y: int) -> None:
    style.draw(band, text, x - style.width(text), y)


def _table(regions: Sequence[RegionResult], found: EventRegions | None) -> Image:
    band = _blank(_ROW * (len(regions) + 1) + 2)
    _SMALL.draw(band, "Region", _X_NAME, 8)
    _SMALL.draw(band, "Part of", _X_KIND, 8)
    _right(band, _SMALL, "Pixels", _X_AREA, 8)
    if found:
        _SMALL.draw(band, "Score lost when hidden (thin bar: control)", _X_BARS, 8)
        for title, x in (("Lost", _X_LOST), ("Control", _X_CONTROL), ("Kept alone", _X_KEPT), ("Shapley", _X_SHAPLEY)):
            _right(band, _SMALL, title, x, 8)
    values = [0, *(value or 0 for region in regions for value in (region.lost, region.control_lost))]
    low, span = min(values), max(max(values) - min(values), abs(found.reference_score) if found else 0) or 1
    for place, region in enumerate(regions):
        top, style = _ROW * (place + 1), _TEXT if region.present else _FAINT
        band[top, MARGIN : WIDTH - MARGIN] = _RULE
        _badge(band, regions, place, MARGIN + 12, top + _ROW // 2)
        style.draw(band, style.wrap(region.name, _X_KIND - _X_NAME - 12, max_lines=1)[0], _X_NAME, top + 5)
        style.draw(band, _OF[region.kind], _X_KIND, top + 5)
        if not region.present:
            why = style.wrap(f"Not on this frame: {region.missing}", WIDTH - MARGIN - _X_BARS, max_lines=1)
            style.draw(band, why[0], _X_BARS, top + 5)
            continue
        _right(band, style, f"{region.area_px:,}", _X_AREA, top + 5)
        if found:
            _numbers(band[top : top + _ROW], region, _colour(regions, place), low, span)
    return band


def _numbers(row: Image, region: RegionResult, colour: tuple[int, int, int], low: float, span: float) -> None:
    def along(value: float) -> int:
        return _X_BARS + round((value - low) / span * _BARS_WIDTH)

    for value, rows, paint in ((region.lost, slice(5, 21), colour), (region.control_lost, slice(23, 29), _INK)):
        start, end = sorted((along(0), along(value or 0)))
        row[rows, start:end] = paint
    row[1:, along(0)] = _PLAIN[BACKGROUND]
    if not region.changed_px:
        _FAINT.draw(row, "no pixel changed", min(along(0) + 12, _X_BARS + _BARS_WIDTH - 130), 5)
    control = "no room" if region.control == "no room" else _number(region.control_lost)
    cells = {_X_LOST: _number(region.lost), _X_CONTROL: control, _X_KEPT: _number(region.kept)}
    for x, text in {**cells, _X_SHAPLEY: _number(region.shapley)}.items():
        _right(row, _TEXT, text, x, 5)
