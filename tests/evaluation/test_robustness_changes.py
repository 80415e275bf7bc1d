"""The changes, against independent arithmetic, and how the labels move with them."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from support import spots
from support.study import refusal
from whybox_evaluation import FrameChange, change_frame
from whybox_evaluation.robustness import measures
from whybox_evaluation.robustness.changes import BUILT_IN
from whybox_evaluation.robustness.choice import chosen_changes
from whybox_evaluation.robustness.frames import evenly

FRAME = np.random.default_rng(0).integers(0, 256, (30, 41, 3), np.uint8)
FRAME.flags.writeable = False
PLAIN = FRAME.astype(float)


@pytest.mark.parametrize(
    ("name", "strength", "expected"),
    [
        ("brightness", 0.5, PLAIN * 0.5),
        ("brightness", 1.5, PLAIN * 1.5),
        ("contrast", 2, PLAIN.mean() + 2 * (PLAIN - PLAIN.mean())),
        ("gamma", 2, PLAIN**2 / 255),
        ("colour_cast", 4, PLAIN * (0.5, 1, 2)),
        ("green_cast", 0.5, PLAIN * (1, 0.5, 1)),
        ("infrared", 1, PLAIN[..., [2, 2, 2]]),
        ("mirroring", 1, PLAIN[:, ::-1]),
        ("rotation", 90, np.rot90(PLAIN, -1)),
        ("rotation", -90, np.rot90(PLAIN)),
    ],
)
def test_a_change_is_its_formula_rounded(name, strength, expected):
    assert np.array_equal(change_frame(FRAME, name, strength).pixels, np.rint(expected).clip(0, 255))


@pytest.mark.parametrize(
    ("name", "strength", "expected"),
    [
        ("grey", 1, (PLAIN @ (0.114, 0.587, 0.299))[..., None]),
        ("uneven_light", 0.2, PLAIN * np.linspace(1, 0.2, 41)[:, None]),
        ("motion_blur", 5, ndimage.uniform_filter1d(PLAIN, 5, axis=1, mode="mirror")),
    ],
)
def test_a_change_is_within_rounding_of_its_formula(name, strength, expected):
    assert np.abs(change_frame(FRAME, name, strength).pixels - expected).max() < 0.52


@pytest.mark.parametrize(
    "change", [it for it in BUILT_IN.values() if it.form and it.name != "compression"], ids=lambda it: it.name
)
def test_the_neutral_strength_changes_nothing(change):
    assert np.array_equal(change_frame(FRAME, change.name, change.neutral).pixels, FRAME)


def test_noise_has_its_standard_deviation_and_repeats():
    flat = np.full((200, 200, 3), 128, np.uint8)
    noisy = change_frame(flat, "noise", 10).pixels
    assert (noisy.mean(), noisy.std()) == pytest.approx((128, 10), abs=0.1)
    assert np.array_equal(noisy, change_frame(flat.copy(), "noise", 10).pixels)


@pytest.mark.parametrize("radius", [1.5, 3, 6])
def test_the_defocus_that_was_added_is_measured_again_in_any_light(radius):
    frame = np.full((240, 320, 3), 200, np.uint8)
    cv2.circle(frame, (160, 120), 70, (40, 40, 40), -1, cv2.LINE_AA)
    blurred = change_frame(change_frame(frame, "defocus", radius).pixels, "brightness", 0.6).pixels
    measured = measures.defocus_like(measures.edge_blur(blurred), measures.blur_ladder(frame))
    assert measured == pytest.approx(radius, rel=0.15)
    assert np.isnan(measures.edge_blur(np.zeros_like(frame)))


@pytest.mark.parametrize("seed", range(20))
def test_a_point_lies_where_the_matrix_says(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(90, 130, 2)
    centre = np.array([width, height]) / 2 + rng.uniform(-8, 8, 2)
    rows, columns = np.indices((height, width)) + 0.5
    spot = np.rint(250 * np.exp(-((columns - centre[0]) ** 2 + (rows - centre[1]) ** 2) / 30)).astype(np.uint8)
    turns = [("rotation", rng.uniform(-360, 360)), ("rotation", 90 * rng.integers(-4, 5))]
    for name, strength in [*turns, ("magnification", rng.uniform(0.4, 1.8)), ("mirroring", 1)]:
        changed = change_frame(np.dstack([spot] * 3), name, strength)
        found = np.array(ndimage.center_of_mass(changed.pixels[..., 0])[::-1]) + 0.5
        assert changed.matrix @ (*centre, 1) == pytest.approx(found, abs=0.1)


def test_boxes_move_with_one_frame():
    frame, boxes = spots.scene(1)
    changed = change_frame(frame, "rotation", 270)
    assert changed.moved([box[1:] for box in boxes]).tolist() == [list(it[:4]) for it in spots.perfect(changed.pixels)]


def test_a_change_may_be_typed_in_several_ways_and_given_twice():
    chosen = chosen_changes([" Motion-Blur = 8, 4", "JPEG=50", "motion blur=8,2", "brightness=0.0,2", "mirror"])
    assert {change.name: change.strengths for change in chosen} == {
        "motion_blur": [2, 4, 8],
        "compression": [50],
        "brightness": [0, 2],
        "mirroring": [1],
    }


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("fog", "no change 'fog'. The changes are brightness"),
        ("brightness=0,5", "decimal points"),
        ("brightness=1,05", "decimal points"),
        ("brightness=50%", "decimal points"),
        ("brightness=", "decimal points"),
        ("brightness=-1", "lies from 0 to 100"),
        ("defocus=nan", "lies from 0 to 100"),
        ("mirroring=2", "can only be 1"),
        (f"noise={','.join(map(str, range(1, 60)))}", "from 1 to 50 strengths"),
        (FrameChange("brightness", lambda frame, _: frame, [1]), "another name"),
    ],
)
def test_an_unclear_change_is_refused(given, cause):
    with refusal("invalid_config", cause):
        chosen_changes(given)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda frame, _: 1 / 0, "mine, at 2, failed with ZeroDivisionError"),
        (lambda frame, _: None, "gave no frame"),
        (lambda frame, _: frame * 0.5, "uint8"),
        (lambda frame, _: frame[1:], "where the animals have moved"),
        (lambda frame, _: (frame, np.eye(3)), "2×3 matrix"),
    ],
)
def test_a_faulty_function_is_named(function, cause):
    with refusal("invalid_config", cause):
        change_frame(FRAME, FrameChange("mine", function, [2]), 2)


def test_a_sample_is_spread_evenly_and_has_no_repeats():
    assert (evenly(100, 4), evenly(3, 8), evenly(0, 8)) == ([12, 37, 62, 87], [0, 1, 2], [])
