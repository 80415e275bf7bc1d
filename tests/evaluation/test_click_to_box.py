import math
import re

import cv2
import numpy as np
import pytest

from support.shared import ROOT
from whybox.geometry import polygon_iou
from whybox_evaluation import LabelFolder, click_to_box


def arena(*animals, floor=(190, 190, 190), colour=(50, 50, 50), size=(640, 480)):
    """Ellipses that fill the given rotated boxes, on a noisy floor."""
    frame = np.full((*size[::-1], 3), floor, np.uint8)
    for cx, cy, width, height, angle in animals:
        cv2.ellipse(frame, ((cx - 0.5, cy - 0.5), (width, height), math.degrees(angle)), colour, -1, cv2.LINE_AA)
    return np.clip(frame + np.random.default_rng(0).integers(-8, 9, (*size[::-1], 1)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("length", [30, 90, 260])
@pytest.mark.parametrize(
    ("floor", "colour"),
    [((190,) * 3, (50,) * 3), ((30,) * 3, (170,) * 3), ((60, 140, 60), (60, 80, 178))],
    ids=["dark", "bright", "equally bright"],
)
def test_a_click_near_one_end_gives_the_whole_animal_and_its_angle(length, floor, colour):
    animal = (300, 220, length, 0.4 * length, -0.6)
    x, y = 300 + 0.35 * length * math.cos(-0.6), 220 + 0.35 * length * math.sin(-0.6)
    box = click_to_box(arena(animal, floor=floor, colour=colour), x, y, rotated=True).box
    assert box[4] == pytest.approx(-0.6, abs=0.04) and box[:2] == pytest.approx((300, 220), abs=1 + 0.02 * length)
    margins = np.subtract(box[2:4], animal[2:4]) / 2
    assert ((margins > 0) & (margins < 2 + 0.3 * animal[3])).all()


def test_touching_animals_get_a_box_each():
    pair = (250, 200, 100, 40, 0), (346, 200, 100, 40, 0)
    for animal in pair:
        cx, _, width, *_ = click_to_box(arena(*pair), *animal[:2]).box
        assert cx == pytest.approx(animal[0], abs=5) and 100 < width < 125


def test_an_upright_box_ends_at_the_edge_of_the_image():
    cx, _, width, _, angle = click_to_box(arena((20, 200, 100, 40, 0)), 10, 200).box
    assert (cx - width / 2, angle) == (0, 0) and 70 <= width < 82


def test_it_says_why_it_declines():
    speck = arena((100, 100, 4, 4, 0))
    reasons = [click_to_box(speck, *point) for point in ((400, 300), (100, 100), (700, 10), (math.nan, 10))]
    assert [clicked.reason for clicked in reasons] == ["nothing_found", "too_small", "outside", "outside"]
    assert all(clicked.box is None and clicked.message for clicked in reasons)


def test_any_click_on_any_frame_gives_a_box_in_it_or_a_reason():
    random = np.random.default_rng(1)
    for _ in range(60):
        size = random.choice([1, 3, 30, 200], 2)
        frame = cv2.resize(random.integers(0, 256, (6, 6, 3), np.uint8), size.tolist(), interpolation=cv2.INTER_NEAREST)
        clicked = click_to_box(frame, *size * random.choice([0, 1, random.random()], 2))
        assert clicked.reason or (np.add(clicked.box[:2], np.divide(clicked.box[2:4], 2)) <= size + 1e-9).all()


def test_real_flies_that_it_was_not_tuned_on(flies):
    folder, random, ious = LabelFolder(flies / "labelled"), np.random.default_rng(0), []
    for image in sorted(item.image for item in folder.images())[1::2]:
        frame = folder.pixels(image)
        for label in folder.read(image).labels:
            box = click_to_box(frame, *label.box[:2] + random.uniform(-1 / 6, 1 / 6, 2) * label.box[2:4]).box
            ious.append(polygon_iou(box, label.box) if box else 0)
    assert len(ious) == 89 and np.median(ious) >= 0.7


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for frame in (30, 31):
        cv2.imwrite(f"frames/clip_{frame}.png", arena((210, 140, 90, 40, 0)))
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "labelling.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert names["sheet"].labels[0].box[:2] == pytest.approx((210, 140), abs=2)
    assert [item.boxes for item in names["folder"].images()] == [None, 0]
