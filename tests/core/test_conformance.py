import contextlib
import functools
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import whybox
from support import torchvision_models, ultralytics_models
from support.shared import FLIES, fly_frame, needs
from whybox._explain.capabilities import capabilities
from whybox.builtin.onnx import OnnxAdapter
from whybox.cli import program
from whybox.conformance import adapter_checks, check_model, demo_frame
from whybox.demo._project import DETECTOR

FRAME = demo_frame()


def drawing_detector(frame):
    """The dark pixels in the arena's upper right, which it then paints over."""
    height, width = frame.shape[:2]
    rows, columns = (frame[height // 4 : height // 2, width // 2 : width * 7 // 8, 1] < 100).nonzero()
    frame[:] = 0
    left, top = width // 2, height // 4
    return [(left + columns.min(), top + rows.min(), left + columns.max(), top + rows.max(), 0.9)] if len(rows) else []


def trained(name):
    return whybox.load_model(needs(FLIES / "models" / name), device="cpu"), fly_frame("two-flies")


def fitted(family, folder):
    path = ultralytics_models.write_checkpoint(family, folder / "best.pt", imgsz=160)
    return whybox.load_model(path, device="cpu"), fly_frame("two-flies")


def live(kind, _):
    return whybox.load_model(torchvision_models.small_detector(kind), device="cpu"), fly_frame("two-flies")


MODELS = {
    "black box": lambda _: (whybox.load_model(drawing_detector), FRAME),
    "onnx": lambda _: (whybox.load_model(DETECTOR, device="cpu"), FRAME),
    "yolov5n": lambda _: trained("yolov5n.pt"),
    "yolo11n": lambda _: trained("yolo11n.pt"),
    "yolo11n-obb": lambda _: trained("yolo11n-obb.pt"),
    **{family: functools.partial(fitted, family) for family in ("yolov8n-seg", "yolov10n", "yolo26n-obb", "rtdetr")},
    **{kind: functools.partial(live, kind) for kind in torchvision_models.KINDS},
}


@pytest.fixture(scope="module", params=MODELS)
def subject(request, tmp_path_factory):
    return MODELS[request.param](tmp_path_factory.mktemp("model"))


def test_every_adapter_passes_and_skips_only_what_it_lacks(subject):
    model, frame = subject
    verdicts = list(check_model(model, frame))
    assert [verdict for verdict in verdicts if verdict.status == "failed"] == []
    lacking = {"reference_agrees"} if model.backend in ("black-box", "yoru-onnx", "yoru-yolov5") else set()
    if model.adapter.no_gradients:
        lacking |= {"many_frames", "gradients", "input_gradients", "scrambled", "engine_agrees"}
    lacking |= {"engine_agrees"} if model.backend == "yoru-rtdetr" else set()
    lacking |= set() if model.adapter.candidate_kind else {"held_candidate", "best_candidate"}
    assert {verdict.name for verdict in verdicts if verdict.status == "skipped" and verdict.reason} <= lacking


def test_every_adapter_passes_the_probe(subject):
    found, adapter = capabilities(subject[0]), subject[0].adapter
    assert (found["gradients"], found["warnings"]) == (adapter.no_gradients is None, []), found["gradients_reason"]


class Complete(OnnxAdapter):
    """The demo's detector with every capability. Each subclass breaks one."""

    no_gradients = None
    passes = 0
    forgot = False

    def output(self, frame):
        self.passes += 1
        return super().output(Complete.seen(self, frame))

    def detect_many(self, frames):
        return [self.detect(frame) for frame in frames]

    @contextlib.contextmanager
    def scrambled(self, frame, target, share, seed):
        self.forgot = True
        try:
            yield
        finally:
            self.forgot = False

    def input_gradients(self, inputs, count, frame_shape, target, score, fp32):
        """Of a score that is the sum of the pixels, less a constant."""
        unchanged = self.network_input(FRAME)
        for pixels in map(inputs, range(count)):
            yield score(target.values) + (pixels - unchanged).sum() / 1e3, np.full_like(pixels, 1e-3)

    def detect(self, frame):
        return OnnxAdapter.predict(self, [frame])[0].detections

    def gradient_layers(self):
        return ["last"]

    def gradients(self, frame, target, score, layers, fp32):
        ones, value = np.ones((2, 4, 4), np.float32), score(OnnxAdapter.predict(self, [frame], target)[0].held.values)
        facts = {"layer": "last", "stride": 80, "transform": self.transform(frame.shape[:2])}
        return [whybox.Gradient(activation=ones, gradient=ones, score=value, **facts)]

    def reference(self):
        return whybox.Reference("the original", whybox.load_model(DETECTOR, device="cpu").detect)

    def engine(self, frame, question):
        def answers(edits):
            hold = question.target if question.hold else None
            predict = whybox.load_model(DETECTOR, device="cpu").adapter.predict
            return enumerate(predict([self.seen(self.edited(frame, edit))], hold)[0] for edit in edits)

        answers.name = "toy"
        return answers

    def edited(self, frame, edit):
        return edit.apply(frame)

    def seen(self, frame):
        return frame // 2 if self.forgot else frame


def opened(kind):
    model = whybox.load_model(DETECTOR, device="cpu")
    return replace(model, adapter=kind(whybox.ModelSource(DETECTOR), model.adapter.options))


@functools.cache
def complete():
    return opened(Complete)


@pytest.mark.parametrize("check", adapter_checks())
def test_pytest_runs_each_check(check):
    check(complete(), FRAME)


def test_a_complete_adapter_skips_nothing_and_takes_few_passes():
    model = opened(Complete)
    model.adapter.passes = 0
    assert {verdict.status for verdict in check_model(model, FRAME)} == {"passed"}
    assert model.adapter.passes <= 36


def altering(method, change):
    """An adapter whose `method` gives `change(self, its right answer, its arguments...)`."""

    def broken(self, *arguments):
        return change(self, getattr(Complete, method)(self, *arguments), *arguments)

    return type("Broken", (Complete,), {method: broken})


def each(method, change):
    return altering(method, lambda self, items, *_: [change(item) for item in items])


def scribble(self, answer, frames, *_):
    frames[0][0] += 1
    return answer


def leave_training_on(self, answer, *_):
    self.options = self.options.model_copy(update={"conf": 1.0})
    return answer


class Stale(Complete):
    def edited(self, frame, edit):
        frame[edit.window] = edit.pixels
        return frame


class Forgetful(Complete):
    """It brings the weights back only if all goes well."""

    @contextlib.contextmanager
    def scrambled(self, *_):
        self.forgot = True
        yield
        self.forgot = False


def shifted(found):
    return [replace(d, candidate=replace(d.candidate, index=d.candidate.index + 1)) for d in found]


class InputPixels(Complete):
    def transform(self, frame_shape):
        return replace(super().transform(frame_shape), box_scale=(1.0, 1.0))


BROKEN = [
    ("well_formed", each("detect", lambda d: replace(d, box=(*d.box[:2], d.box[2] - d.box[0], d.box[3] - d.box[1])))),
    ("well_formed", each("detect", lambda d: replace(d, class_id=d.class_id + 1))),
    ("well_formed", each("detect", lambda d: replace(d, obb=(50, 50, 20, 10, 45)))),
    ("well_formed", each("detect", lambda d: d.box)),
    ("frame_pixels", InputPixels),
    ("frame_pixels", each("detect", lambda d: replace(d, box=tuple(side + 500 for side in d.box)))),
    ("blank_frame", altering("detect", lambda self, found, _: found or None)),
    ("repeatable", altering("detect", lambda self, found, _: [replace(d, score=1 / self.passes) for d in found])),
    ("predict_agrees", each("predict", lambda p: replace(p, detections=p.detections[1:]))),
    ("batches", altering("predict", lambda self, found, *_: found[::-1])),
    ("batches", altering("predict", lambda self, found, *_: found[:1])),
    ("input_untouched", altering("detect", scribble)),
    ("input_untouched", altering("predict", scribble)),
    ("declared_values", each("detect", lambda d: replace(d, values={"confidence": d.values["confidence"]}))),
    ("declared_values", each("detect", lambda d: replace(d, values={k: v[::-1] for k, v in d.values.items()}))),
    ("storable", altering("settings", lambda self, settings: {**settings, "session": self})),
    ("held_candidate", each("predict", lambda p: replace(p, kept=True))),
    ("held_candidate", each("predict", lambda p: replace(p, kept=False))),
    ("held_candidate", each("predict", lambda p: replace(p, held=p.held if p.kept else None))),
    ("held_candidate", altering("predict", lambda self, found, _, hold: [replace(p, held=hold) for p in found])),
    ("best_candidate", altering("best_candidate", lambda self, found, *_: None)),
    ("best_candidate", altering("best_candidate", lambda self, found, *_: replace(found, score=0.01))),
    ("many_frames", altering("detect_many", lambda self, found, _: found[1:] + found[:1])),
    ("many_frames", altering("detect_many", lambda self, found, _: found[:8])),
    ("many_frames", each("detect_many", shifted)),
    ("gradients", each("gradients", lambda found: replace(found, score=found.score - 0.01))),
    ("gradients", each("gradients", lambda found: replace(found, gradient=found.gradient * 0))),
    ("gradients", altering("gradients", lambda self, g, *_: [replace(g[0], gradient=g[0].gradient * self.passes)])),
    ("gradients", altering("gradients", leave_training_on)),
    ("input_gradients", each("input_gradients", lambda pair: (pair[0] + 0.01, pair[1]))),
    ("input_gradients", each("input_gradients", lambda pair: (pair[0], pair[1] * 255))),
    ("input_gradients", altering("input_gradients", lambda self, pairs, *_: list(pairs)[::-1])),
    ("scrambled", altering("scrambled", lambda self, *_: contextlib.nullcontext())),
    ("scrambled", altering("seen", lambda self, _, frame: frame)),
    ("scrambled", Forgetful),
    ("reference_agrees", altering("network_input", lambda self, planes, _: planes[::-1].copy())),
    ("engine_agrees", altering("edited", lambda self, _, frame, edit: frame)),
    ("engine_agrees", Stale),
    ("engine_agrees", altering("engine", lambda self, engine, *_: lambda edits: engine(edits[:-1]))),
]


@pytest.mark.parametrize(("name", "kind"), BROKEN, ids=[name for name, _ in BROKEN])
def test_a_broken_adapter_fails_the_check_meant_for_it(name, kind):
    (check,) = (check for check in adapter_checks() if check.name == name)
    with pytest.raises((AssertionError, whybox.WhyboxError)) as caught:
        check(opened(kind), FRAME)
    assert "detects nothing" not in str(caught.value)


def test_every_check_has_an_adapter_that_fails_it():
    assert {name for name, _ in BROKEN} == {check.name for check in adapter_checks()}


@pytest.mark.parametrize("check", adapter_checks())
def test_no_check_passes_without_detections(check):
    with pytest.raises(whybox.WhyboxError, match="image with animals"):
        check(whybox.load_model(lambda frame: []), FRAME)


def plugins(*arguments):
    return CliRunner().invoke(program, ["plugins", *map(str, arguments)])


def test_the_command_checks_on_the_demo_frame():
    result = plugins("--check", DETECTOR)
    assert result.exit_code == 0
    assert "passed   held_candidate" in result.stdout
    assert "skipped  gradients         ONNX Runtime computes none" in result.stdout


def test_the_command_goes_on_after_a_crash_and_exits_with_1(monkeypatch):
    monkeypatch.setattr(OnnxAdapter, "best_candidate", lambda *_: 1 / 0)
    result = plugins("--check", DETECTOR, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["status"], len(report["checks"])) == (1, "failed", len(adapter_checks()))
    failed = {check["name"]: check["reason"] for check in report["checks"] if check["status"] == "failed"}
    assert failed == {"best_candidate": "ZeroDivisionError: division by zero"}


@pytest.mark.parametrize("fault", [{"score": float("nan")}, {"box": (0, 0, float("inf"), 9)}])
def test_the_command_names_nan_and_infinity_as_the_fault(monkeypatch, fault):
    detect = OnnxAdapter.detect
    monkeypatch.setattr(OnnxAdapter, "detect", lambda *given: [replace(found, **fault) for found in detect(*given)])
    result = plugins("--check", DETECTOR)
    assert result.exit_code == 1
    assert "failed   well_formed       The detector gave NaN or infinity in a box or a score." in result.stdout


def test_the_command_asks_for_animals_when_nothing_is_detected(tmp_path):
    cv2.imwrite(str(tmp_path / "floor.png"), np.full((320, 320, 3), 215, np.uint8))
    for options in (["--image", tmp_path / "floor.png"], ["--conf", 1]):
        result = plugins("--check", DETECTOR, *options)
        assert (result.exit_code, result.stdout) == (1, "")
        assert "image with animals" in result.stderr


@pytest.mark.parametrize("option", ["--image", "--conf"])
def test_the_options_of_a_check_need_one(option):
    assert plugins(option, "0.5").exit_code == 2
