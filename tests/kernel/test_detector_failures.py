"""A detector that fails on a changed frame fails the event. No method may take that for a lost target."""

import math

import numpy as np
import pytest

import whybox
from support import toy
from support.study import outcomes, refusal
from support.toy import RED_BOX, Paint, found, read_rows

METHODS = {
    "occlusion": {"patch_size": 8, "stride": 8, "region": "full"},
    "regions": {},
    "search": {},
    "drise": {"masks": 20},
}
FAILURES = {
    "raises": ("internal_error", "ZeroDivisionError: the corner is covered"),
    "NaN score": ("non_finite", "NaN or infinity"),
    "NaN box": ("non_finite", "NaN or infinity"),
}


def scene():
    frame = toy.scene()
    frame[:4, -4:] = 255
    return frame


def corner_is_covered(frame):
    return frame.shape == (32, 48, 3) and (frame[:4, -4:] != 255).any()


class Fragile(Paint):
    """It fails as soon as the white corner, far from the target, is changed."""

    def __init__(self, failure="raises", fails=corner_is_covered):
        super().__init__()
        self.failure, self.fails = failure, fails

    def predict(self, frames, hold=None):
        predictions = super().predict(frames, hold)
        return [self._failed() if self.fails(frame) else it for frame, it in zip(frames, predictions, strict=True)]

    def _failed(self):
        if self.failure == "raises":
            raise ZeroDivisionError("the corner is covered")
        broken = found(RED_BOX, math.nan) if self.failure == "NaN score" else found((math.nan,) * 4)
        return whybox.Prediction([broken], broken, True)


class FragileWithEngine(Fragile):
    def engine(self, frame, question):
        def engine(edits):
            hold = question.target if question.hold else None
            return enumerate(self.predict([edit.apply(frame) for edit in edits], hold))

        engine.name = "toy"
        return engine


def load(adapter, method="occlusion"):
    registry = toy.registry()
    for plugin in {"regions": ["whybox_study"], "occlusion": []}.get(method, ["whybox_saliency"]):
        registry.register(pytest.importorskip(plugin), plugin)
    return whybox.load_model(adapter, registry=registry)


@pytest.mark.parametrize("adapter", [Fragile, FragileWithEngine])
@pytest.mark.parametrize("identity", ["fixed", "redetect"])
@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("method", METHODS)
def test_a_failure_on_one_edit_is_an_error_that_quotes_it(method, failure, identity, adapter):
    model = load(adapter(failure), method)
    with refusal(*FAILURES[failure]):
        whybox.explain(model, scene(), model.detect(scene())[0], method=method, identity=identity, **METHODS[method])


@pytest.mark.parametrize("batch_size", [1, 5])
def test_the_run_is_not_ok_and_keeps_no_number_of_the_event(study, batch_size):
    source = toy.write_image(study.root / "corner.png", scene())
    run = study.explain(Fragile(), source, detection=0, batch_size=batch_size, **METHODS["occlusion"])
    assert outcomes(run) == ["internal_error"] and not run.ok
    assert "ZeroDivisionError: the corner is covered" in run.results[0]["message"]
    assert ("rectangle 40,0,48,8" in run.results[0]["message"]) == (batch_size == 1)
    assert run.results[0]["delta_score"] is None and read_rows(run.folder / "perturbations.csv") == []
    assert "in _failed" in (run.folder / "logs" / "run.log").read_text("utf-8")


def test_a_failure_in_a_darker_light_says_nothing_of_the_light():
    def darker(frame):
        return frame.shape == (32, 48, 3) and 0 < frame[8, 8, 2] < 255 and not frame[8, 8, :2].any()

    model = load(Fragile(fails=darker), "regions")
    with refusal(*FAILURES["raises"]):
        whybox.explain(model, scene(), model.detect(scene())[0], method="regions")


@pytest.mark.parametrize("failure", FAILURES)
def test_score_hidden_quotes_the_failure(failure):
    model = load(Fragile(failure))
    with refusal(*FAILURES[failure]):
        whybox.score_hidden(model, scene(), model.detect(scene())[0], (40, 0, 48, 8), identity="redetect")


@pytest.mark.parametrize("failure", FAILURES)
def test_an_explainer_that_detects_on_its_own_image_gets_the_error(failure):
    model = load(Fragile(failure))
    subject = whybox.Subject(model, scene(), model.detect(scene())[0], whybox.PerturbationSettings())
    with refusal(*FAILURES[failure]):
        subject.detect(toy.scene())


def test_an_adapter_that_answers_for_too_few_frames_is_an_error(monkeypatch):
    model = load(Paint())
    target, predict = model.detect(scene())[0], Paint.predict
    monkeypatch.setattr(Paint, "predict", lambda self, frames, hold=None: predict(self, frames[:1], hold))
    with refusal("internal_error", "1 answers for 4 frames"):
        whybox.explain(model, scene(), target, batch_size=4)


def test_a_check_whose_detector_fails_gives_no_verdict(study):
    saliency, adapter = pytest.importorskip("whybox_saliency"), Fragile(fails=lambda frame: False)
    model = load(adapter, "check")
    run = study.explain(model, detection=0)
    adapter.fails = lambda frame: frame.shape == (32, 48, 3) and not np.array_equal(frame, toy.scene())
    with refusal(*FAILURES["raises"]):
        saliency.check(study.project, run=run, model=model)
