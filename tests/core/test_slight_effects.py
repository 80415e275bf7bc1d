"""A picture looks dramatic only if the score really changes."""

import cv2
import numpy as np
import pytest

import whybox
from support import marks
from whybox.preview import _layout as layout
from whybox.preview import least_range, slight_effect, where_lost

PATCHES = {"patch_size": 8, "stride": 8, "baseline": "constant", "baseline_value": 200}


def explained(score, drop, /, *, black_box=False, **settings):
    """The target loses `drop` when its head is hidden."""
    head = marks.rule(min, ["head"])
    model = marks.load(lambda frame: score - drop * (1 - head(frame) / 0.9), black_box=black_box)
    frame = marks.scene()
    target = model.detect(frame)[0] if black_box else model.candidate_at(frame, marks.BOX, 0)
    return whybox.explain(model, frame, target, region="box", **{**PATCHES, **settings})


def redness(explanation):
    """The most by which red exceeds green in the map and the overlay."""
    page = cv2.imdecode(np.frombuffer(explanation.png(), np.uint8), cv2.IMREAD_COLOR).astype(int)
    panels = page[150:450, 560:]
    return (panels[..., 2] - panels[..., 1]).max()


def test_a_drop_of_a_sixtieth_is_pale_and_is_said_to_matter_little(monkeypatch):
    written, draw = [], layout.Style.draw
    monkeypatch.setattr(layout.Style, "draw", lambda style, *given: written.append(given[1]) or draw(style, *given))
    slight = explained(0.999, 0.017)
    assert slight.summary["delta_score"] == pytest.approx(0.017)
    assert redness(slight) < 15
    (sentence,) = (line for line in written if line.startswith("No single patch matters much."))
    assert sentence.endswith("The score is 0.999, and the largest change from hiding one patch is 0.017.")
    assert "0.20" in written


@pytest.mark.parametrize(("score", "drop"), [(0.999, 0.5), (0.02, 0.017)])
def test_a_drop_of_much_of_the_score_is_deep_red_even_for_a_miss(score, drop):
    strong = explained(score, drop)
    assert redness(strong) > 140
    assert slight_effect(strong.summary, strong.map) is None


def test_a_large_rise_is_not_called_slight():
    raised = explained(0.5, -0.3)
    assert slight_effect(raised.summary, raised.map) is None


def test_a_patch_that_matters_is_not_called_slight_when_the_map_averages_it_away():
    row = {"method_kind": "perturbation_effect", "original_score": 0.9, "delta_score": 0.3, "delta_min": 0}
    assert slight_effect(row, np.full((4, 4), 0.3 / 16)) is None


def test_patches_that_lose_the_target_are_not_called_slight():
    lost = explained(0.9, 0.9, black_box=True)
    assert np.nanmax(np.abs(lost.map)) == 0 and lost.summary["n_disappeared"] == 1
    assert slight_effect(lost.summary, lost.map) is None
    assert slight_effect({**lost.summary, "n_perturbations": None, "n_counted": None}, lost.map) is None


def test_patches_that_lose_the_target_are_striped_in_red():
    lost = explained(0.9, 0.9, black_box=True)
    ((x0, y0, x1, y1),) = lost.arrays["patch_xyxy"][~lost.arrays["patch_counted"]]
    mask = where_lost(lost.arrays)
    assert mask[y0:y1, x0:x1].all() and mask.sum() == 64
    assert redness(lost) > 140
    assert where_lost(explained(0.9, 0.3, black_box=True).arrays) is None


def test_a_score_of_nearly_nothing_is_not_drawn_in_full_colour():
    assert redness(explained(0.0002, 0.0001)) < 15


@pytest.mark.parametrize(("drop", "is_slight"), [(0.017, True), (0.2, False)])
def test_a_logit_near_zero_has_the_range_of_any_logit(drop, is_slight):
    logit = explained(0.5, drop, score="cls_logit")
    assert (logit.summary["original_score"], least_range(logit.summary)) == pytest.approx((0, 1))
    assert bool(slight_effect(logit.summary, logit.map)) == is_slight


def test_an_attribution_has_no_least_range(study):
    run = study.explain(method="gradcam", detection=0)
    assert least_range(run.results[0]) == 0
    assert slight_effect(run.results[0], run.map("ev-0001")) is None
