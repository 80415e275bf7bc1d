"""Scorers that read the score alone, on the frame and on other backdrops, and a run's events revisited."""

import csv

import cv2
import numpy as np
import pytest

import whybox
from support.shared import FLIES, fly_frame, needs
from whybox.conformance import demo_frame
from whybox.demo._project import DETECTOR


class Halves(whybox.Explainer):
    """Hides each half of the box, and then shows only that half on grey."""

    name, description, settings = "halves", "", whybox.PerturbationSettings

    def explain(self, subject, settings):
        x0, y0, x1, y1 = map(int, subject.target.box)
        rects = [(x0, y0, (x0 + x1) // 2, y1), ((x0 + x1) // 2, y0, x1, y1)]
        grey = np.full_like(subject.frame, 170)
        hidden = [subject.hide(rect) for rect in rects]
        shown = [whybox.Edit(edit.rect, subject.frame[edit.window]) for edit in hidden]
        outcomes = subject.scorer_on()(hidden) + subject.scorer_on(grey)(shown) + subject.scorer_on()(hidden)
        assert all(outcome.kept is None for outcome in outcomes)
        frames = [edit.apply(subject.frame) for edit in hidden] + [edit.apply(grey) for edit in shown]
        return whybox.Result(arrays={"scores": np.array([each.score for each in outcomes]), "frames": np.array(frames)})


@pytest.mark.parametrize("weights", ["yolov5n.pt", "yolo11n.pt"])
def test_edits_of_a_backdrop_score_as_plain_passes_do(weights):
    model, frame = whybox.load_model(needs(FLIES / "models" / weights), device="cpu"), fly_frame("close-flies")
    target = model.detect(frame)[0]
    why = whybox.explain(model, frame, target, method=Halves(), baseline="constant", verify=False)
    assert (why.engine["used"], why.engine["audit"]) == ("incremental", "passed")
    plain = model.adapter.predict(list(why.arrays["frames"]), target)
    expected = [each.held.values["confidence"][target.class_id] for each in plain]
    assert why.arrays["scores"] == pytest.approx(expected + expected[:2], abs=1e-4)
    assert np.ptp(expected) > 0.05


def test_a_revisited_event_gives_the_runs_map_and_refuses_other_pixels(tmp_path):
    cv2.imwrite(str(tmp_path / "frame.png"), demo_frame())
    model = whybox.load_model(DETECTOR, device="cpu")
    settings = {"detection": 0, "patch_size": 40, "stride": 40, "baseline": "image_mean"}
    run = whybox.explain_source(model, tmp_path / "frame.png", tmp_path / "study", **settings)
    with whybox.Revisit(run) as again:
        assert np.array_equal(again.frame("ev-0001"), demo_frame())
        assert again.target("ev-0001") == model.detect(demo_frame())[0]
        assert np.array_equal(again.explain("ev-0001").map, run.map("ev-0001"), equal_nan=True)
        assert not np.array_equal(again.explain("ev-0001", baseline="constant").map, run.map("ev-0001"), equal_nan=True)
    cv2.imwrite(str(tmp_path / "frame.png"), demo_frame()[::-1])
    with whybox.Revisit(run) as again, pytest.raises(whybox.WhyboxError, match=r"frame\.png"):
        again.frame("ev-0001")


def test_a_revisited_target_is_of_the_class_that_the_run_explained(tmp_path):
    cv2.imwrite(str(tmp_path / "frame.png"), demo_frame())
    model = whybox.load_model(DETECTOR, device="cpu")
    run = whybox.explain_source(model, tmp_path / "frame.png", tmp_path / "study", detection=0, stride=99)
    explained, table = run.results[0]["target_class"], tmp_path / "study" / "events.csv"
    header, row = csv.reader(table.read_text("utf-8").splitlines())
    row[header.index("target_class")] = 1 - explained
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, row])
    with whybox.Revisit(run) as again:
        assert (again.event("ev-0001").target_class, again.target("ev-0001").class_id) == (explained, explained)
