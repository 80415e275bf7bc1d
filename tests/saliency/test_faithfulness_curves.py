import cv2
import numpy as np
import pytest

import whybox
from support import marks, toy
from support.shared import fly_frame
from whybox_saliency.faithfulness import box_area, controls, measure, top_pixels


def by_hand(score, frame, fill, values, area, steps=range(21)):
    """Both curves by plain passes, for a map without ties."""
    places = np.argsort(np.argsort(-values, axis=None)).reshape(values.shape)[..., None]
    taken = [places < round(area * step / 20) for step in steps]
    pairs = (fill, frame), (frame, fill)
    return [[min(1, score(np.where(mask, *pair)) / score(frame)) for mask in taken] for pair in pairs]


def smooth_noise(shape):
    return cv2.GaussianBlur(np.random.default_rng(0).random(shape), (0, 0), 3)


@pytest.mark.parametrize("black_box", [False, True])
@pytest.mark.parametrize("fill", ["mean", "blur"])
def test_curves_and_areas_by_hand(fill, black_box):
    frame, rule = marks.scene(), marks.rule(np.mean, ["head", "tail", "wing"])
    model = marks.load(rule, black_box=black_box)
    target = model.detect(frame)[0]
    near = controls(target, frame.shape)["centre"]
    maps = {"good": smooth_noise(near.shape) + 0.05 * marks.mask("head", "tail", "wing")}
    maps["poor"] = near + smooth_noise(near.shape)
    found = measure(model, frame, target, maps, [fill])[fill]

    def score(image):
        return rule(image) if rule(image) >= 0.25 or not black_box else 0

    blurred = cv2.GaussianBlur(frame, (0, 0), 30, borderType=cv2.BORDER_REFLECT)
    hidden = blurred if fill == "blur" else np.rint(frame.mean(axis=(0, 1))).astype(np.uint8)
    for name, values in maps.items():
        deletion, insertion = by_hand(score, frame, hidden, values, 48 * 48)
        np.testing.assert_allclose([found[name].deletion, found[name].insertion], [deletion, insertion])
        areas = [(sum(curve) - (curve[0] + curve[-1]) / 2) / 20 for curve in (deletion, insertion)]
        assert found[name].faithfulness == pytest.approx(areas[1] - areas[0])
    assert found["good"].faithfulness > 0.3 and found["poor"].faithfulness < -0.3


def test_the_engine_gives_the_curves_of_plain_passes(yolov5n):
    frame = fly_frame("two-flies")
    target = yolov5n.detect(frame)[0]
    values = controls(target, frame.shape)["centre"] + 200 * smooth_noise(frame.shape[:2])
    found = measure(yolov5n, frame, target, {"map": values}, ["mean"])["mean"]["map"]

    def score(image):
        return yolov5n.adapter.predict([image], target)[0].held.values["confidence"][target.class_id]

    x1, y1, x2, y2 = target.box
    steps, grey = [0, 1, 3, 20], np.rint(frame.mean(axis=(0, 1))).astype(np.uint8)
    expected = by_hand(score, frame, grey, values, round((x2 - x1) * (y2 - y1)), steps)
    np.testing.assert_allclose([found.deletion[steps], found.insertion[steps]], expected, atol=1e-4)


def test_a_rise_is_capped_and_a_doubled_box_still_counts():
    frame = marks.scene()

    def detect(image):
        return [(*marks.BOX, 0.5)] if np.array_equal(image, frame) else [(*marks.BOX, 0.8), (33, 25, 80, 72, 0.3)]

    model = whybox.load_model(detect)
    target = model.detect(frame)[0]
    found = measure(model, frame, target, controls(target, frame.shape))
    assert all((each.deletion == 1).all() and (each.insertion == 1).all() for each in found["mean"].values())


def test_undefined_pixels_come_last_and_ties_fall_by_the_seed():
    values = np.array([[np.nan, -5, 2, 2], [2, 2, 7, np.nan]])
    orders = {tuple(top_pixels(values, 99, seed).tolist()) for seed in range(30)}
    assert len(orders) > 10
    assert all(
        (order[0], set(order[1:5]), order[5], set(order[6:])) == (6, {2, 3, 4, 5}, 1, {0, 7}) for order in orders
    )
    assert {int(top_pixels(values, 2, seed)[1]) for seed in range(30)} == {2, 3, 4, 5}
    assert np.array_equal(top_pixels(values, 4, 3), top_pixels(values, 4, 3))


def test_the_controls_and_the_area_of_a_rotated_box():
    target = toy.found((20.5, 10.5, 12, 4, 0.7))
    maps = controls(target, (40, 50, 3))
    assert np.unravel_index(maps["centre"].argmax(), (40, 50)) == (10, 20) and maps["centre"][14, 23] == -5
    assert len(np.unique(maps["random"])) == 3 * 4 and len(np.unique(maps["random"][16:32, 16:32])) == 1
    assert box_area(target) == 48


@pytest.mark.parametrize(("shape", "fill", "message"), [((120, 156), "pink", "mean, blur"), ((5, 5), "mean", "shape")])
def test_bad_input(shape, fill, message):
    model, frame = marks.load(marks.rule(min, ["head"])), marks.scene()
    with pytest.raises(whybox.WhyboxError, match=message):
        measure(model, frame, model.detect(frame)[0], {"map": np.zeros(shape)}, [fill])
