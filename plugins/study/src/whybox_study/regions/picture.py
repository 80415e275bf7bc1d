"""Regions drawn on their frame, above a table of their numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from whybox.arrays import Array, Image, Rect
from whybox.preview import MARGIN, WIDTH, Preview, Style, View, zoom_area
from whybox_study.regions.results import BACKGROUND, SURROUND, EventRegions, RegionResult

# Okabe and Ito's colours, which colour-blind readers can tell apart, in BGR. Each region has a number too.
_COLOURS = ((0, 94, 213), (0, 159, 230), (178, 114, 0), (115, 158, 0), (167, 121, 204), (233, 180, 86), (66, 228, 240))
_PLAIN = {SURROUND: (110, 110, 110), BACKGROUND: (175, 175, 175)}
_PART_OF = {"target": "the target", "others": "other animals", "arena": "the arena"}
_TEXT = Style(16, 30)
_SMALL = Style(14, 90)
_FAINT = Style(16, 130)
_BADGE = Style(13, 0)
_INK = (50, 50, 50)
_RULE = (220, 220, 220)

_GAP = 20
_PANEL_HEIGHT = 420
_ROW = 34
_BARS_WIDTH = 370
# Where the table's columns of text begin.
_X_NAME = 72
_X_KIND = 290
_X_BARS = 530
# Where its columns of numbers end.
_X_AREA = 490
_X_LOST = 990
_X_CONTROL = 1110
_X_KEPT = 1250
_X_SHAPLEY = 1364


class _Panel(NamedTuple):
    """An `area` of the frame, with the regions or with their controls."""

    caption: str
    area: Rect
    of_controls: bool = False


class _BarScale(NamedTuple):
    """The bars' column shows the values from `low` to `low + span`."""

    low: float
    span: float

    def x(self, value: float) -> int:
        return _X_BARS + round((value - self.low) / self.span * _BARS_WIDTH)


def layout_body(preview: Preview, regions: Sequence[RegionResult]) -> Image:
    """Where the regions lie, and which are missing."""
    return np.vstack([_panels(preview, regions, controls=False), _table(regions, None)])


def results_body(preview: Preview, found: EventRegions) -> Image:
    """The regions and their controls, and what hiding each does to the score."""
    foot = _blank(_ROW + 12)
    empty = "no score" if found.empty_score is None else _number(found.empty_score)
    together = ", ".join(f"{_PART_OF[kind]} {_number(whole.lost)}" for kind, whole in found.kinds.items())
    _TEXT.draw(foot, f"Lost when hidden as a whole: {together}. With everything hidden: {empty}.", MARGIN, 8)
    return np.vstack([_panels(preview, found.regions, controls=True), _table(found.regions, found), foot])


def _blank(height: int) -> Image:
    return np.full((height, WIDTH, 3), 255, np.uint8)


def _colour(regions: Sequence[RegionResult], place: int) -> tuple[int, int, int]:
    return _PLAIN.get(regions[place].name, _COLOURS[place % len(_COLOURS)])


def _panels(preview: Preview, regions: Sequence[RegionResult], *, controls: bool) -> Image:
    whole = (0, 0, preview.frame.shape[1], preview.frame.shape[0])
    panels = [_Panel("Regions", whole)]
    zoomed = zoom_area(preview.focus, whole)
    if zoomed != whole:
        panels.append(_Panel("Zoomed", zoomed))
    if controls:
        panels.append(_Panel("Their controls on bare floor", whole, of_controls=True))
    widths = _widths([panel.area for panel in panels])
    views = [View.fit(panel.area, width, _PANEL_HEIGHT) for panel, width in zip(panels, widths, strict=True)]
    top = _TEXT.line_height + 4
    band = _blank(top + max(view.height for view in views) + 16)
    x = MARGIN
    for panel, view, width in zip(panels, views, widths, strict=True):
        _TEXT.draw(band, panel.caption, x, 0)
        picture = _with_regions(preview.frame, view, regions, of_controls=panel.of_controls)
        band[top : top + view.height, x : x + view.width] = picture
        x += int(width) + _GAP
    return band


def _widths(areas: Sequence[Rect]) -> Array:
    """Of panels of one height that show these areas side by side."""
    aspects = np.clip([(x1 - x0) / (y1 - y0) for x0, y0, x1, y1 in areas], 0.6, 2.0)
    room = WIDTH - 2 * MARGIN - _GAP * (len(areas) - 1)
    height = np.minimum(room / aspects.sum(), _PANEL_HEIGHT)
    return np.asarray(height * aspects)


def _with_regions(frame: Image, view: View, regions: Sequence[RegionResult], *, of_controls: bool) -> Image:
    picture = view.picture(frame).copy()
    x0, y0, x1, y1 = view.area
    zoom = np.array([view.width / (x1 - x0), view.height / (y1 - y0)])
    badges = []
    for place in reversed(range(len(regions))):
        region = regions[place]
        colour = _colour(regions, place)
        outline = region.control_outline if of_controls else region.outline
        rings = [np.rint((np.array(ring) - (x0, y0)) * zoom).astype(np.int32) for ring in outline]
        inside = np.zeros(picture.shape[:2], np.uint8)
        cv2.fillPoly(inside, rings, 1)
        if not inside.any():
            continue
        if region.name not in _PLAIN or of_controls:
            tinted = cv2.addWeighted(picture, 0.8, np.full_like(picture, colour), 0.2, 0)
            cv2.copyTo(tinted, inside, picture)
        if region.name != BACKGROUND or of_controls:
            thickness = 1 if region.name in _PLAIN else 2
            cv2.polylines(picture, rings, True, colour, thickness, cv2.LINE_AA)
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L1, 3)[1:-1, 1:-1]
        _, deepest, _, (x, y) = cv2.minMaxLoc(depth)
        if deepest >= 9:  # a number would cover a smaller region
            badges.append((place, x, y))
    for place, x, y in badges:
        _badge(picture, regions, place, x, y)
    return picture


def _badge(image: Image, regions: Sequence[RegionResult], place: int, x: int, y: int) -> None:
    """The region's number on a white disc, in a ring of its colour."""
    number = str(place + 1)
    tile = np.full((24, 48, 3), 255, np.uint8)
    _BADGE.draw(tile, number, 24 - _BADGE.width(number) // 2, 3)
    disc = np.zeros((24, 48), np.uint8)
    cv2.circle(disc, (24, 12), 10, 1, cv2.FILLED)
    rows, columns = np.nonzero(disc)
    image_rows = np.clip(rows + y - 12, 0, image.shape[0] - 1)
    image_columns = np.clip(columns + x - 24, 0, image.shape[1] - 1)
    image[image_rows, image_columns] = tile[rows, columns]
    cv2.circle(image, (x, y), 11, _colour(regions, place), 2, cv2.LINE_AA)


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    rounded = round(value, 3) + 0.0  # adding 0 takes the sign from −0
    return f"{rounded:.3f}".replace("-", "−")


def _right(band: Image, style: Style, text: str, x: int, y: int) -> None:
    style.draw(band, text, x - style.width(text), y)


def _table(regions: Sequence[RegionResult], found: EventRegions | None) -> Image:
    band = _blank(_ROW * (len(regions) + 1) + 2)
    _draw_titles(band, with_numbers=found is not None)
    scale = _bar_scale(found) if found else None
    for place, region in enumerate(regions):
        top = _ROW * (place + 1)
        style = _TEXT if region.present else _FAINT
        band[top, MARGIN : WIDTH - MARGIN] = _RULE
        _badge(band, regions, place, MARGIN + 12, top + _ROW // 2)
        name = style.wrap(region.name, _X_KIND - _X_NAME - 12, max_lines=1)[0]
        style.draw(band, name, _X_NAME, top + 5)
        style.draw(band, _PART_OF[region.kind], _X_KIND, top + 5)
        if not region.present:
            why = style.wrap(f"Not on this frame: {region.missing}", WIDTH - MARGIN - _X_BARS, max_lines=1)[0]
            style.draw(band, why, _X_BARS, top + 5)
            continue
        _right(band, style, f"{region.area_px:,}", _X_AREA, top + 5)
        if scale:
            row = band[top : top + _ROW]
            _draw_bars(row, region, _colour(regions, place), scale)
            _draw_numbers(row, region)
    return band


def _draw_titles(band: Image, *, with_numbers: bool) -> None:
    _SMALL.draw(band, "Region", _X_NAME, 8)
    _SMALL.draw(band, "Part of", _X_KIND, 8)
    _right(band, _SMALL, "Pixels", _X_AREA, 8)
    if with_numbers:
        _SMALL.draw(band, "Score lost when hidden (thin bar: control)", _X_BARS, 8)
        _right(band, _SMALL, "Lost", _X_LOST, 8)
        _right(band, _SMALL, "Control", _X_CONTROL, 8)
        _right(band, _SMALL, "Kept alone", _X_KEPT, 8)
        _right(band, _SMALL, "Shapley", _X_SHAPLEY, 8)


def _bar_scale(found: EventRegions) -> _BarScale:
    """It spans at least the reference score, so that a small drop looks small."""
    values = [0.0]
    for region in found.regions:
        values += [region.lost or 0, region.control_lost or 0]
    span = max(max(values) - min(values), abs(found.reference_score))
    return _BarScale(min(values), span or 1)


def _draw_bars(row: Image, region: RegionResult, colour: tuple[int, int, int], scale: _BarScale) -> None:
    zero = scale.x(0)

    def bar(value: float | None) -> slice:
        start, end = sorted((zero, scale.x(value or 0)))
        return slice(start, end)

    row[5:21, bar(region.lost)] = colour
    row[23:29, bar(region.control_lost)] = _INK
    row[1:, zero] = _PLAIN[BACKGROUND]
    if not region.changed_px:
        _FAINT.draw(row, "no pixel changed", min(zero + 12, _X_BARS + _BARS_WIDTH - 130), 5)


def _draw_numbers(row: Image, region: RegionResult) -> None:
    control = "no room" if region.control == "no room" else _number(region.control_lost)
    _right(row, _TEXT, _number(region.lost), _X_LOST, 5)
    _right(row, _TEXT, control, _X_CONTROL, 5)
    _right(row, _TEXT, _number(region.kept), _X_KEPT, 5)
    _right(row, _TEXT, _number(region.shapley), _X_SHAPLEY, 5)
