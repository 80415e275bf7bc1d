"""What the report says of the light rests on `whybox robustness`."""

import json
import runpy
import shutil

import numpy as np
import pytest

import whybox
from support import spots, toy, wings
from whybox.study.kept import kept_results
from whybox_study import report, stats
from whybox_study.reporting import light_sentences, sentences
from whybox_study.reporting.verdicts import judge

evaluation = pytest.importorskip("whybox_evaluation")
main_result = pytest.importorskip("whybox_evaluation.robustness.files").main_result


def detect(frame):
    """Its score needs the body in any light. In the dark it also sees things that are not there."""
    body = np.ptp(frame[wings.BODY].mean(axis=(0, 1))) > 64
    return [(*wings.BOX, 0.4 + 0.25 * body, 0)] + [(60, 2, 70, 12, 0.3, 0)] * int(np.median(frame) < 60)


def detector(conf=0.1):
    return whybox.load_model(detect, class_names=["fly"], conf=conf)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The function gets a hash, as weights have."""
    study = wings.project(tmp_path_factory.mktemp("light"), detector())
    manifest = wings.regions(study, detector()).folder / "manifest.json"
    document = toy.read_json(manifest)
    document["model"]["sha256"] = "0" * 64
    manifest.write_text(json.dumps(document), "utf-8")
    return study


@pytest.fixture
def study(made, tmp_path, monkeypatch):
    monkeypatch.setattr("whybox_evaluation.robustness.page.drawings", lambda result: [])
    return shutil.copytree(made, tmp_path / "study")


def sweep(study, changes, conf=0.1, sha256="0" * 64, **options):
    model = detector(conf)
    model.sha256 = sha256
    return evaluation.measure_robustness(study, model, changes=changes, **options)


def said(study):
    result = stats(study)
    return sentences.to_json(judge(result)[0], result)


def test_scoring_the_same_events_again_does_not_clear_the_light(study):
    assert judge(stats(study))[0].light.status == "no_effect"
    verdict = said(study)
    assert (verdict["arena"], verdict["light"], verdict["robustness"]) == ("ruled_out", "unclear", "untested")
    assert verdict["text"].endswith("Whether the detector works in other light is not known.")
    assert "Run `whybox robustness`" in verdict["evidence"][-1]


def test_the_report_tells_of_the_false_detections_that_a_sweep_finds(study):
    sweep(study, "brightness=0.5,0.8,1.25")
    written = report(study)
    (verdict,) = written.to_json()["verdicts"]
    assert (verdict["light"], verdict["robustness"]) == ("lowers", "fails")
    assert verdict["text"].endswith("But the detector fails in other light (brightness).")
    assert "the precision of fly falls from 1.00 to 0.50" in written.path.read_text("utf-8")
    assert "we changed the light of 12 frames, detected afresh" in written.methods


@pytest.mark.parametrize(
    ("changes", "options", "status"),
    [
        ("brightness=0.8,1.25", {}, "holds"),
        ("brightness=0.8,1.25", {"frames": 6}, "unclear"),
        ("brightness=0.99,1", {}, "unclear"),
        ("gamma=0.9", {}, "unclear"),
        ("defocus=1", {}, "untested"),
        ("brightness=0.8", {"conf": 0.2}, "untested"),
        ("brightness=0.8", {"sha256": "1" * 64}, "untested"),
    ],
)
def test_only_a_sweep_of_this_detector_over_the_brightness_clears_it(study, changes, options, status):
    sweep(study, changes, **options)
    verdict = said(study)
    assert (verdict["robustness"], verdict["light"] == "no_effect") == (status, status == "holds")
    assert verdict["text"].endswith("were tried (brightness from 0.8 to 1.25 times).") == (status == "holds")


def test_a_later_narrow_sweep_hides_no_failure(study):
    wide, narrow = sweep(study, "brightness=0.5,0.8").kept, sweep(study, "brightness=0.8").kept
    assert [it.result_id for it in kept_results(study)] == [narrow.result_id, wide.result_id]
    assert said(study)["robustness"] == "fails" and main_result(kept_results(study)).result_id == wide.result_id
    (methods,) = light_sentences.methods(whybox.Run.all(study)[0])
    assert "brightness (down to 0.5 times)" in methods


def test_a_sweep_of_a_function_without_a_hash_clears_no_other(study):
    manifest = whybox.Run.all(study)[0].folder / "manifest.json"
    document = toy.read_json(manifest)
    document["model"]["sha256"] = None
    manifest.write_text(json.dumps(document), "utf-8")
    other = whybox.load_model(lambda frame: [(*wings.BOX, 0.9, 0)], class_names=["fly"], conf=0.1)
    assert evaluation.measure_robustness(study, other, changes="brightness=0.5").results[0]["status"] == "holds"
    assert said(study)["robustness"] == "untested"


def test_a_sweep_is_not_used_once_the_users_own_change_is_edited(study, tmp_path):
    (file := tmp_path / "lamp.py").write_text("def lamp(frame, strength):\n    return frame\n")
    own = evaluation.FrameChange("lamp", runpy.run_path(str(file))["lamp"], [1], is_light=True)
    sweep(study, [own, "brightness=0.8"])
    assert said(study)["robustness"] == "holds"
    file.write_text("def lamp(frame, strength):\n    return frame // 4\n")
    assert said(study)["robustness"] == "out_of_date"


@pytest.mark.parametrize("what", ["edited label", "new label", "lost labels", "new video", "later version"])
def test_a_sweep_is_not_used_once_its_inputs_have_changed(study, tmp_path, what):
    (labels := tmp_path / "labels").mkdir()
    for video, frame in list(np.ndindex(6, 2))[1:]:
        (labels / f"fly{video}_{frame}.txt").write_text(spots.yolo_lines([(0, *wings.BOX)]))
    record = sweep(study, "brightness=0.8", truth=labels).kept.folder / "result.json"
    (labels / "fly0_1_yolo.txt").write_text("")
    assert said(study)["robustness"] == "holds"
    if what.endswith("label"):
        (labels / ("fly0_0.txt" if what == "new label" else "fly0_1.txt")).write_text("")
    elif what == "lost labels":
        shutil.rmtree(labels)
    elif what == "new video":
        whybox.add_files(study, toy.write_clip(tmp_path / "late.avi", [wings.scene(9, 0)]))
    else:
        record.write_text(json.dumps({**toy.read_json(record), "version": 2}))
    assert said(study)["robustness"] == ("untested" if what == "later version" else "out_of_date")
    assert light_sentences.methods(whybox.Run.all(study)[0]) == [
        "We did not test whether the detector works in other light."
    ]
