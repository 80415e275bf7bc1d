"""Previews, checked by reading the pixels of the PNG."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from whybox.preview import Preview, render_png
from whybox.preview import _fonts as text
from whybox.preview._view import View, corners, zoom_area
from whybox.preview.colours import NOT_MEASURED, Scale

GREEN = (90, 160, 90)


def example(width=200, height=100, fill=0.0, **changes):
    preview = Preview(
        frame=np.full((height, width, 3), GREEN, np.uint8),
        values=np.full((height, width), fill, np.float32),
        signed=True,
        box=(0.1 * width, 0.1 * height, 0.9 * width, 0.9 * height),
        obb=None,
        focus=None,
        title="solo 0.774",
        subtitle="ev-0001 · two-flies.png",
        scale_label="Drop in confidence when hidden",
        notes=["16×16 px patches"],
    )
    return replace(preview, **changes)


def render(preview):
    return cv2.imdecode(np.frombuffer(render_png(preview), np.uint8), cv2.IMREAD_COLOR)


def panels(preview):
    """The frame, the map and the overlay: the three largest shapes on the page, without their borders."""
    page = render(preview)
    boxes = cv2.connectedComponentsWithStats((page.min(axis=2) < 255).astype(np.uint8))[2][1:].tolist()
    largest = sorted(boxes, key=lambda box: box[4])[-3:]
    return [page[y + 1 : y + h - 1, x + 1 : x + w - 1].astype(int) for x, y, w, h, _ in sorted(largest)]


def at(panel, x, y):
    return tuple(panel[int(y * panel.shape[0]), int(x * panel.shape[1])])


def test_support_is_red_and_opposition_blue_where_they_are():
    preview = example()
    preview.values[20:40, 140:160], preview.values[60:80, 40:60] = 0.3, -0.3
    frame, heat, overlay = panels(preview)
    assert at(frame, 0.75, 0.3) == GREEN
    for panel in (heat, overlay):
        blue, _, red = at(panel, 0.75, 0.3)
        assert red > blue + 50
        blue, _, red = at(panel, 0.25, 0.7)
        assert blue > red + 50
        assert len(set(at(panel, 0.5, 0.5))) == 1


def test_overlay_is_clear_at_zero_and_shows_the_animal_under_the_peak():
    preview = example()
    preview.frame[40:60] = 20
    preview.values[:, 120:], preview.values[:, :60] = 1, np.nan
    _, heat, overlay = panels(preview)
    assert at(heat, 0.2, 0.5) == NOT_MEASURED
    assert at(overlay, 0.2, 0.5) == at(overlay, 0.5, 0.5)
    assert at(overlay, 0.8, 0.3)[1] > at(overlay, 0.8, 0.5)[1] + 60


def test_a_small_focus_fills_the_map():
    preview = example(1000, 800, fill=np.nan, focus=(700, 100, 800, 200))
    preview.values[100:200, 700:750], preview.values[100:200, 750:800] = -1, 1
    heat = panels(preview)[1]
    assert at(heat, 0.1, 0.1)[0] > 150 > at(heat, 0.9, 0.9)[0]
    assert at(heat, 0.01, 0.5) == NOT_MEASURED


@pytest.mark.parametrize("focus", [None, (5, 5, 190, 95), (50, 50, 50, 50), (300, 300, 400, 400)])
def test_no_zoom_on_a_large_or_empty_focus(focus):
    assert zoom_area(focus, (0, 0, 200, 100)) == (0, 0, 200, 100)


def test_single_pixel_peaks_survive_shrinking():
    values = np.zeros((1080, 1920), np.float32)
    values[501, 1003], values[-1, -1] = 2, -3
    small = View((0, 0, 1920, 1080), 429, 241).values(values)
    assert (small[112, 224], small[-1, -1], np.count_nonzero(small)) == (2, -3, 2)


def test_rotated_box_replaces_the_upright_one():
    assert corners((0, 0, 1, 1), (10, 20, 4, 2, np.pi / 2))[0] == pytest.approx([11, 18])
    frame = panels(example(obb=(100, 50, 60, 20, np.pi / 2)))[0]
    rows, columns = np.nonzero(frame[..., 2] > 200)
    extent = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) * 200 / frame.shape[1]
    assert extent == pytest.approx([90, 20, 110, 80], abs=1.5)


def test_zero_is_the_centre_of_a_signed_scale_and_the_start_of_an_unsigned_one():
    values = np.array([-0.1, 0, 0.4, np.nan, np.inf], np.float32)
    assert Scale.fit(values, signed=True).levels(values).tolist() == [95, 127, 254, 255, 254]
    assert Scale.fit(values, signed=False).levels(values).tolist() == [0, 0, 254, 255, 254]


@pytest.mark.parametrize(
    ("peak", "signed", "labels"),
    [
        (0.31, True, "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"),
        (1e-7, True, "−1e−7 −5e−8 0 5e−8 1e−7"),
        (40, False, "0 10 20 30 40"),
        (1, False, "0 0.2 0.4 0.6 0.8 1.0"),
        (0, True, "0"),
    ],
)
def test_ticks(peak, signed, labels):
    ticks = Scale(peak, signed).ticks()
    assert list(ticks.values()) == labels.split()
    assert list(ticks) == pytest.approx([float(label) for label in labels.replace("−", "-").split()])


def test_not_measured_is_in_the_legend_only_when_needed():
    for fill, expected in ((0, False), (np.nan, True)):
        legend = render(example(fill=fill))[-120:]
        assert ((legend == NOT_MEASURED).all(axis=2).sum() >= 16 * 16) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(8, 8), (3840, 2160), (4000, 8), (8, 4000)])
@pytest.mark.parametrize("fill", [0, np.nan, 1e-7, -40, np.inf])
def test_odd_inputs_render_and_are_left_unchanged(size, fill):
    preview = example(*size, fill, box=(-5, -5, 6, 1e9), focus=(-2, -2, 4, 4), title="", notes=[])
    page = render(preview)
    assert page.shape[1] == 1400 and page.shape[0] < 800
    assert (preview.frame[:8, :8] == GREEN).all()


def test_long_text_wraps_inside_the_margins():
    page = render(example(title="求愛 ハエ.png Δ é\udcff" * 40, subtitle="x" * 900, notes=["a note " * 99]))
    assert page.shape[0] > render(example()).shape[0] + 100
    assert (page[:, -30:] == 255).all()
    style = text.Style(14, 0)
    assert " ".join(style.wrap("a note " * 99, 300)) == ("a note " * 99).strip()
    assert style.wrap("x" * 900, 300, max_lines=2)[1].endswith("…")


def test_different_names_look_different_whatever_fonts_are_installed():
    assert len({render_png(example(title=title)) for title in ("求愛", "ハエ", "Δ", "Ω", "é", "e")}) == 6
    assert render_png(example(title="e\u0301")) == render_png(example(title="é"))
