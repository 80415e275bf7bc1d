"""The demo's drawn scenes, and the detector that ships with them."""

from __future__ import annotations

import ast
from importlib.resources import files

import cv2
import numpy as np
import onnxruntime
import pytest

from whybox.demo.scene import CLASS_NAMES, DEMO_FRAME, Fly, demo_clip, draw_scene, random_scene

WHITE = np.full((320, 320, 3), 255, np.uint8)


@pytest.fixture(scope="module")
def clip():
    return list(demo_clip())


@pytest.fixture(scope="module")
def detector():
    model = (files("whybox.demo") / "detector.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def candidates(detector, image):
    """One row for each candidate: cx, cy, w, h, and a probability for each class."""
    blob = cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True)
    return detector.run(None, {"images": blob})[0][0].T


def test_the_clip_is_the_same_every_time(clip):
    for first, second in zip(clip, demo_clip(), strict=True):
        assert first.flies == second.flies
        np.testing.assert_array_equal(first.image, second.image)


def test_the_male_sings_only_in_the_middle_of_the_clip(clip):
    behaviours = [[CLASS_NAMES[fly.class_id] for fly in scene.flies] for scene in clip]
    assert behaviours[0] == behaviours[-1] == ["walking", "walking"]
    assert behaviours[DEMO_FRAME] == ["walking", "wing_extension"]


def test_a_random_scene_depends_only_on_its_seed():
    first, again, other = (random_scene(np.random.default_rng(seed)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.image, again.image)
    assert first.flies == again.flies != other.flies


@pytest.mark.parametrize("seed", range(8))
def test_a_true_box_fits_the_drawn_fly(seed):
    for fly in random_scene(np.random.default_rng(seed)).flies:
        # Darker than any shadow, so only the animal counts.
        rows, columns = np.nonzero(draw_scene(WHITE, [fly]).image.min(axis=2) < 190)
        x1, y1, x2, y2 = fly.box
        margins = [columns.min() - x1, rows.min() - y1, x2 - columns.max() - 1, y2 - rows.max() - 1]
        assert min(margins) >= -0.5
        assert max(margins) <= 5


@pytest.mark.parametrize(("x", "visible"), [(0, True), (320, True), (-200, False), (600, False)])
def test_a_fly_may_leave_the_frame(x, visible):
    scene = draw_scene(WHITE, [Fly(x=x, y=160, heading=0, length=80)])
    assert (scene.image != WHITE).any() == visible


def test_the_detector_names_the_classes_of_the_scene(detector):
    names = ast.literal_eval(detector.get_modelmeta().custom_metadata_map["names"])
    assert names == dict(enumerate(CLASS_NAMES))


def test_the_detector_finds_both_flies_and_nothing_else(detector, clip):
    for scene in clip:
        rows = candidates(detector, scene.image)
        rows = rows[rows[:, 4:].max(axis=1) > 0.25]
        centres = np.array([fly.box for fly in scene.flies]).reshape(-1, 2, 2).mean(axis=1)
        distances = np.linalg.norm(rows[:, None, :2] - centres, axis=2)
        assert distances.min(axis=1).max() < 12
        found = set(zip(distances.argmin(axis=1), rows[:, 4:].argmax(axis=1), strict=True))
        assert found == {(index, fly.class_id) for index, fly in enumerate(scene.flies)}


def test_the_detector_relies_on_the_extended_wing(detector, clip):
    scene = clip[DEMO_FRAME]
    scores = candidates(detector, scene.image)[:, 5]
    row = scores.argmax()

    def drop(centre):
        x, y = (round(value) for value in centre)
        hidden = scene.image.copy()
        hidden[y - 16 : y + 16, x - 16 : x + 16] = (180, 105, 255)
        return scores[row] - candidates(detector, hidden)[row, 5]

    male = scene.flies[1]
    assert drop(male.wing(1).mean(axis=0)) > 0.5
    assert abs(drop(male.wing(-1).mean(axis=0))) < 0.15
    assert abs(drop((160, 260))) < 0.02
