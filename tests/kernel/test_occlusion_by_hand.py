import math

import numpy as np
import pytest

import whybox
from support import toy
from support.study import refusal
from support.toy import GREY, PINK, RED_BOX, Paint, Scripted, found

NAN = np.nan


def explain(adapter=None, frame=None, index=0, **settings):
    model, frame = toy.live(adapter), toy.scene() if frame is None else frame
    return whybox.explain(model, frame, model.detect(frame)[index], **settings)


def patch_rows(explanation):
    return [row for row in explanation.result.rows if row["kind"] == "patch"]


def has(mapping, **expected):
    assert {name: mapping.get(name) for name in expected} == pytest.approx(expected)


def test_overlapping_patches_give_the_map_worked_out_by_hand():
    # The region is 4..20 on both axes. Patches at 4, 8 and 12 hide 1/2, all and 1/2 of the square's side.
    got = explain(patch_size=8, stride=4, context_scale=2, baseline="constant")
    hidden = np.array([0.5, 1, 0.5])
    assert got.arrays["roi"].tolist() == [4, 4, 20, 20]
    assert got.arrays["patch_xyxy"].tolist() == [[x, y, x + 8, y + 8] for y in (4, 8, 12) for x in (4, 8, 12)]
    assert got.arrays["patch_delta"].tolist() == np.outer(hidden, hidden).ravel().tolist()
    assert got.arrays["patch_score"].tolist() == (1 - np.outer(hidden, hidden)).ravel().tolist()

    def framed(bands, outside):
        side = np.repeat(bands, 4)
        return np.pad(np.outer(side, side), ((4, 12), (4, 28)), constant_values=outside)

    np.testing.assert_array_equal(got.map, framed([0.5, 0.75, 0.75, 0.5], NAN))
    np.testing.assert_array_equal(got.arrays["coverage"], framed([1, 2, 2, 1], 0))
    np.testing.assert_array_equal(got.arrays["coverage_all"], framed([1, 2, 2, 1], 0))
    np.testing.assert_array_equal(got.arrays["lost_fraction"], framed([0.0] * 4, NAN))
    has(got.summary, original_score=1, reference_score=1, perturbed_score=0, delta_score=1, max_delta_patch_id=4)
    has(got.summary, delta_min=0.25, delta_mean=4 / 9, in_box_mean_delta=9 / 16, out_box_mean_delta=1 / 3)
    has(got.summary, n_perturbations=9, n_counted=9, n_ok=9, n_matched=0, n_candidate_dropped=1, matching_status="ok")
    has(got.summary, noop_delta=0, full_region_score=0, full_region_status="ok")
    assert [row["candidate_kept"] for row in patch_rows(got)] == [True] * 4 + [False] + [True] * 4

    noop, whole = got.result.rows[:2]
    has(noop, patch_id=-1, kind="noop", x0=0, y0=0, x1=0, y1=0, pixel_change=0, perturbed_score=1, delta_score=0)
    # Pink is 180 + 105 + 0 from red, and 80 + 5 + 155 from grey; a quarter of the region is red.
    has(whole, patch_id=9, kind="full_region", x0=4, y0=4, x1=20, y1=20, pixel_change=95 / 4 + 80 * 3 / 4)
    has(patch_rows(got)[4], pixel_change=95, iou=1, candidate_index=0, n_overlapping=0, counted=True)


def test_a_fill_that_helps_gives_a_negative_delta_and_ties_go_to_the_first_patch():
    got = explain(index=1, patch_size=4, stride=4, region="box", baseline_value=toy.GREEN)
    assert got.arrays["patch_delta"].tolist() == [0, 0, -0.125, -0.125]
    has(got.summary, delta_score=0, max_delta_patch_id=0, delta_min=-0.125, out_box_mean_delta=None)


def test_a_fixed_candidate_is_read_at_the_target_class_when_another_wins():
    (row,) = patch_rows(explain(patch_size=8, region="box", baseline_value=toy.GREEN))
    has(row, status="ok", perturbed_score=0, candidate_class=1, candidate_kept=True)


def test_each_animal_has_its_own_peak():
    for index, (x0, y0, x1, y1) in enumerate((RED_BOX, toy.GREEN_BOX)):
        values = explain(index=index, patch_size=8, stride=8, region="full").map
        assert values[y0:y1, x0:x1].min() == values.max() == (1, 0.75)[index]
        assert np.count_nonzero(values) == 64


def test_sizes_are_height_then_width_and_gaps_have_no_value():
    got = explain(patch_size="2,8", stride="6,8", region="box")
    assert got.arrays["patch_xyxy"].tolist() == [[8, 8, 16, 10], [8, 14, 16, 16]]
    for name, value in (("delta_map", 0.25), ("lost_fraction", 0)):
        np.testing.assert_array_equal(got.arrays[name][8:16, 8], [value] * 2 + [NAN] * 4 + [value] * 2)


@pytest.mark.parametrize(
    ("score", "original", "after"),
    [
        ("confidence", 1, 0.375),
        ("obj_x_cls", 1, 0.375),
        ("cls_prob", 1, 0.75),
        ("obj_prob", 1, 0.5),
        ("cls_logit", 2, 1),
        ("obj_logit", 2, 0),
        ("cls_softmax", 1 / 2, 3 / 7),
    ],
)
@pytest.mark.parametrize("identity", ["fixed", "redetect"])
def test_every_score(score, original, after, identity):
    # The first patch hides a quarter of the square and half of the lamp.
    got = explain(Paint(lamp=(8, 8, 16, 12)), patch_size=4, stride=4, region="box", score=score, identity=identity)
    has(got.summary, original_score=original, score_type=score)
    has(patch_rows(got)[0], perturbed_score=after, delta_score=original - after)


@pytest.mark.parametrize("batch_size", [2, 4, 16])
def test_batches_are_full_and_change_nothing(batch_size):
    sizes = set()

    class Counting(Paint):
        def predict(self, frames, hold=None):
            sizes.update([len(frames)] if hold else [])
            return super().predict(frames, hold)

    settings = {"patch_size": 8, "stride": 4, "context_scale": 2, "baseline": "noise"}
    assert explain(Counting(), batch_size=batch_size, **settings).result.rows == explain(**settings).result.rows
    assert sizes == {batch_size}


def seen_by_the_detector(frame, **settings):
    """The edited frames of two 4×4 patches at (8, 8) and (12, 8), and the baseline's cell."""
    seen = []
    spy = Scripted(lambda pixels: seen.append(pixels.copy()) or [found((8, 8, 16, 12))])
    got = explain(spy, frame, patch_size=4, stride=4, region="box", **settings)
    first, second, _whole = (pixels for pixels in seen if (pixels != frame).any())
    fills = first[8:12, 8:12].copy(), second[8:12, 12:16]
    first[8:12, 8:12] = frame[8:12, 8:12]
    assert np.array_equal(first, frame)
    return fills, got.summary["baseline"]


@pytest.mark.parametrize(
    ("settings", "colour", "label"),
    [
        ({"baseline": "constant"}, PINK, "constant BGR (180, 105, 255) (hot pink #FF69B4)"),
        ({"baseline_value": "0,0,0"}, (0, 0, 0), "constant BGR (0, 0, 0) (black)"),
        ({"baseline_value": 114}, (114,) * 3, "constant BGR (114, 114, 114) (YOLOv5 letterbox grey)"),
        ({"baseline_value": (1, 2, 3)}, (1, 2, 3), "constant BGR (1, 2, 3)"),
        ({"baseline": "image_mean"}, (2, 4, 100), "image mean"),
        ({"baseline": "patch_mean"}, (2, 4, 100), "patch mean"),
    ],
)
def test_flat_baselines(settings, colour, label):
    frame = np.zeros((32, 48, 3), np.uint8)
    frame[::2] = (5, 7, 200)  # means of 2.5 and 3.5, which round to the even number
    (first, second), cell = seen_by_the_detector(frame, **settings)
    assert (first == colour).all() and (second == colour).all() and cell == label


def test_a_patch_mean_is_of_the_patch_alone():
    frame = np.zeros((32, 48, 3), np.uint8)
    frame[8, 8:12], frame[8, 12:16] = 40, 80
    (first, second), _ = seen_by_the_detector(frame, baseline="patch_mean")
    assert (first == 10).all() and (second == 20).all()


def test_blur_is_cut_from_the_whole_blurred_frame():
    frame = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    kernel = np.exp(-(np.arange(-24, 25) ** 2) / (2 * 8**2))
    padded = np.pad(frame.astype(float), ((24, 24), (24, 24), (0, 0)), "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (49, 49), (0, 1))[8:12, 8:12]
    (first, _), cell = seen_by_the_detector(frame, baseline="blur")
    np.testing.assert_allclose(first, windows @ kernel @ kernel / kernel.sum() ** 2, atol=1)
    assert cell == "Gaussian blur, sigma 8 px"


def test_noise_follows_the_seed_and_the_patch():
    (first, _), cell = seen_by_the_detector(toy.scene(), baseline="noise")
    assert (first[0, 0].tolist(), cell) == ([95, 130, 194], "noise")
    (_, second), _ = seen_by_the_detector(toy.scene(), baseline="noise", seed=7)
    assert np.array_equal(second, np.random.default_rng([7, 1]).integers(0, 256, (4, 4, 3), np.uint8))


def by_patch(target, answers):
    """A black box that gives `answers[i]` when only the i-th 4 px of the top row are hidden."""

    def answer(frame):
        hidden = np.flatnonzero((frame[0, ::4] == PINK).all(axis=1))
        if len(hidden) != 1:
            return [] if len(hidden) else [target]
        if isinstance(answers[hidden[0]], Exception):
            raise answers[hidden[0]]
        return answers[hidden[0]]

    return Scripted(answer), np.full((4, 4 * len(answers), 3), GREY, np.uint8)


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("include", [False, True])
def test_every_status_of_redetection(include, batch_size):
    box = (0, 0, 8, 4)
    answers = [
        [found((0, 0, 4, 4), 0.5), found(box, 0.9, class_id=1)],  # IoU of exactly 0.5 is enough
        [found((0, 0, 6, 4), 0.9), found(box, 0.125), found(box, 0.25)],
        [found(box, 0.6, class_id=1), found((0, 0, 2, 4))],
        [found((0, 0, 1, 4), 0.9), found((0, 0, 2, 4), 0.3, class_id=1)],
        [found((8, 0, 12, 4))],
    ]
    settings = {"patch_size": 4, "stride": 4, "region": "full", "batch_size": batch_size, "baseline": "constant"}
    got = explain(*by_patch(found(box), answers), include_ambiguous=include, **settings)
    rows, second = patch_rows(got), 0.5 if include else NAN
    has(rows[0], status="matched", delta_score=0.25, iou=0.5, n_overlapping=1, matched_x2=4, matched_score=0.5)
    has(rows[1], status="ambiguous", counted=include, iou=1, n_overlapping=3, matched_score=0.25)
    has(rows[2], status="class_changed", perturbed_score=None, iou=1, n_overlapping=0, matched_class=1)
    has(rows[3], status="unmatched", delta_score=None, iou=0.25, n_overlapping=0, matched_score=0.3)
    has(rows[4], status="disappeared", counted=False, iou=None, n_overlapping=0, matched_x1=None)
    assert got.arrays["patch_status"].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(got.map[0, ::4], [0.25, second] + [NAN] * 3)
    assert got.arrays["lost_fraction"][0, ::4].tolist() == [0, not include] + [1] * 3
    has(got.summary, **{f"n_{row['status']}": 1 for row in rows}, n_ok=0, n_counted=1 + include, n_perturbations=5)
    has(got.summary, identity_mode="redetect", matching_status="matched", delta_mean=0.375 if include else 0.25)
    has(got.summary, full_region_status="disappeared", full_region_score=None)


def test_lost_patches_leave_the_mean_of_the_others():
    got = explain(patch_size=8, stride=4, context_scale=2, identity="redetect")
    # The middle patch loses the target. The three others on this pixel hide 1/4, 1/2 and 1/2.
    at = {name: got.arrays[name][8, 8] for name in ("delta_map", "coverage", "coverage_all", "lost_fraction")}
    has(at, delta_map=1.25 / 3, coverage=3, coverage_all=4, lost_fraction=0.25)


def test_with_every_patch_lost_there_is_no_statistic():
    got = explain(patch_size=8, region="box", identity="redetect")
    has(got.summary, n_counted=0, n_disappeared=1, delta_score=None, delta_mean=None, in_box_mean_delta=None)
    assert np.isnan(got.map).all() and got.png().startswith(b"\x89PNG")


def test_rotated_boxes_match_by_their_polygons():
    # All three have one upright box. Crossed, they share 2×2 of 12 + 12 - 4.
    target, crossed = found((4, 2, 6, 2, math.pi / 4)), found((4, 2, 6, 2, -math.pi / 4))
    settings = {"patch_size": 4, "stride": 4, "region": "full", "baseline": "constant"}
    rows = patch_rows(explain(*by_patch(target, [[crossed], [target]]), **settings))
    has(rows[0], status="unmatched", iou=0.2, matched_cx=4, matched_cy=2, matched_w=6, matched_h=2)
    has(rows[1], status="matched", iou=1, matched_angle=math.pi / 4)


def test_an_ambiguous_reference_is_no_score():
    with refusal("score_unavailable", "ambiguous"):
        explain(Scripted(lambda frame: [found(RED_BOX), found(RED_BOX, 0.5)]))


def test_gradcam_by_hand():
    # Four of the 96 cells have a gradient of 1/4, so the red channel's weight is 1/96.
    frame = toy.scene()
    frame[27] = GREY
    frame[8:16, 32:40] = toy.RED
    got = explain(frame=frame, method="gradcam")
    feature = np.zeros((8, 12))
    feature[2:4, 2:4] = feature[2:4, 8:10] = 1 / 96
    np.testing.assert_allclose(got.arrays["cam_feature"], feature, rtol=1e-6)
    np.testing.assert_allclose(got.map[12, 5:12] * 96, [0, 1 / 8, 3 / 8, 5 / 8, 7 / 8, 1, 1], atol=1e-6)
    # 7.0 of each side's 8 stay inside, and the other square has half of the whole.
    has(got.summary, cam_max=1 / 96, cam_in_box_fraction=(7 / 8) ** 2 / 2, gradient_support=4, gradient_score=1)
    has(got.summary, gradcam_layer="cells", gradcam_stride=4, identity_mode="fixed_candidate", baseline=None)


def test_gradcam_keeps_the_sign_on_the_grid_only():
    model, frame = toy.live(), toy.scene()

    class Plugin:
        WHYBOX_API = 1

        @whybox.hookimpl
        def whybox_scores(self):
            return [whybox.Score(name="doubt", description="", needs=(), read=lambda v, k: 1 - v["confidence"][k])]

    model.registry.register(Plugin(), "doubt")
    got = whybox.explain(model, frame, model.detect(frame)[0], method="gradcam", score="doubt")
    assert got.arrays["cam_feature"].min() == pytest.approx(-1 / 96) and not got.map.any()
    has(got.summary, cam_max=0, cam_in_box_fraction=None)
