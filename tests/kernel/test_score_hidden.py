import pytest

import whybox
from support import toy
from support.study import refusal


@pytest.mark.parametrize(
    ("rect", "identity", "after", "detected"),
    [
        ((8, 8, 12, 16), "fixed", 0.5, True),
        ((8.5, -40, 11.2, 900), "redetect", 0.5, True),
        ((8, 8, 15, 16), "fixed", 0.125, False),
        ((8, 8, 15, 16), "redetect", None, False),
        ((60, 0, 70, 9), "fixed", 1, True),
    ],
)
def test_the_score_is_the_share_of_red_that_is_left(rect, identity, after, detected):
    model, frame = toy.live(), toy.scene()
    hidden = whybox.score_hidden(
        model, frame, model.detect(frame)[0], rect, identity=identity, baseline="patch_mean" if after == 1 else "noise"
    )
    assert (hidden.before, hidden.after, hidden.detected) == (1, after, detected)


def test_a_detection_of_another_frame_and_a_reversed_rectangle_are_refused():
    model, frame = toy.live(), toy.scene()
    red = model.detect(frame)[0]
    with refusal("invalid_config", "no rectangle"):
        whybox.score_hidden(model, frame, red, (9, 0, 3, 5))
    frame[8:10] = toy.GREY
    with refusal("target_not_reproduced", "on this frame"):
        whybox.score_hidden(model, frame, red, (0, 0, 3, 5))


def test_explain_source_detects_once_on_the_unchanged_frame(study, monkeypatch):
    calls, detect = [], toy.Paint.detect
    monkeypatch.setattr(toy.Paint, "detect", lambda self, frame: calls.append(1) or detect(self, frame))
    assert study.explain().ok
    assert len(calls) == 1
