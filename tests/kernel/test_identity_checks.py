"""Each check passes when all is well, and fails when it should."""

import dataclasses
import itertools
import math

import numpy as np
import pytest

import whybox
from support import toy
from support.study import outcomes, refusal
from support.toy import RED_BOX, Paint, Scripted, found
from support.videos import write_video
from whybox._identity.detector import check_detector


def checked_against(detect=None, network_input=None, adapter=None):
    adapter = adapter or Paint()
    adapter.reference = lambda: whybox.Reference("the original", detect or Paint().detect, network_input)
    return adapter


def altered(**changes):
    return lambda frame: [dataclasses.replace(Paint().detect(frame)[0], **changes), Paint().detect(frame)[1]]


def test_an_equal_reference_passes(study):
    run = study.explain(checked_against(network_input=Paint().network_input))
    frame = {"source_id": "src-001", "frame_index": 0, "sha1": run.results[0]["frame_sha1"]}
    counts = {"n_reference": 2, "n_adapter": 2, "max_abs_diff": 0, "exact": True}
    assert run.manifest["identity_check"] == {"reference": "the original", "status": "passed", "frame": frame, **counts}


def test_without_a_reference_nothing_has_passed(study):
    check = study.explain().manifest["identity_check"]
    assert (check["status"], check["exact"]) == ("not_applicable", None) and check["reason"]
    assert study.explain(checked_against(lambda frame: []), verify=False).manifest["identity_check"] is None


def test_two_empty_lists_prove_nothing():
    assert check_detector(checked_against(), np.zeros((32, 48, 3), np.uint8), []).status == "not_applicable"


WRONG = {
    "swapped channels": lambda frame: Paint().detect(frame[..., ::-1]),
    "boxes off by half a pixel of padding": altered(box=(8, 8.5, 16, 16.5)),
    "a box just too far": altered(box=(8.002, 8, 16, 16)),
    "a score just too far": altered(score=0.9998),
    "another class": altered(class_id=1),
    "another order": lambda frame: Paint().detect(frame)[::-1],
    "a NaN score": altered(score=math.nan),
    "a NaN box": altered(box=(8, math.nan, 16, 16)),
    "a rotation that the adapter lacks": altered(obb=(12, 12, 8, 3.3, 0.8)),
    "a reference that breaks": lambda frame: 1 / 0,
}


@pytest.mark.parametrize("name", WRONG)
def test_a_detector_unlike_its_reference_fails_every_event(study, name):
    run = study.explain(checked_against(WRONG[name]))
    assert outcomes(run) == ["identity_check_failed"] * 2
    assert run.manifest["status"] == run.manifest["identity_check"]["status"] == "failed"
    assert not list(run.folder.glob("maps/*"))
    model = toy.live(checked_against(WRONG[name]))
    for _ in range(2):
        with refusal("identity_check_failed", "the original"):
            whybox.explain(model, toy.scene(), model.detect(toy.scene())[0])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([found(RED_BOX)], [found((8.0009, 8, 16, 16), 0.75009)]),
        ([found(RED_BOX), found(toy.GREEN_BOX)], [found(toy.GREEN_BOX), found(RED_BOX)]),
        ([found((9, 9, 4, 2, 0.5))], [found((9, 9, 4, 2, 0.5 - math.pi))]),
        ([found(RED_BOX)], [found((12, 12, 8, 8, 0))]),
    ],
    ids=["rounding", "a tie in another order", "half a turn", "angle 0"],
)
def test_differences_that_are_none(ours, theirs):
    assert check_detector(checked_against(lambda frame: theirs), toy.scene(), ours).status == "passed"


@pytest.mark.parametrize("spoil", [lambda x: np.roll(x, 1, axis=1), lambda x: x[::-1], lambda x: x[:, 1:]])
def test_a_wrong_letterbox_or_channel_order_is_seen_in_the_input(study, spoil):
    run = study.explain(checked_against(network_input=lambda frame: spoil(Paint().network_input(frame))))
    assert outcomes(run) == ["preprocess_mismatch"] * 2 and run.manifest["status"] == "failed"


def test_changed_or_missing_weights(study):
    study.explain()
    toy.write_weights(study.weights, lamp=RED_BOX)
    with refusal("missing_data", r"paint\.toy.*has changed"):
        study.again()
    study.weights.unlink()
    with refusal("missing_data", r"paint\.toy.*is missing"):
        study.again()
    assert len(list(study.project.glob("runs/*"))) == 1


def test_a_changed_or_missing_source(study):
    study.explain(detection=0)
    toy.write_image(study.image, toy.scene() // 2)
    changed = study.again()
    study.image.unlink()
    missing = study.again()
    assert (outcomes(changed), outcomes(missing)) == (["frame_mismatch"], ["missing_data"])
    assert [run.manifest["inputs"][0]["verify"]["status"] for run in (changed, missing)] == ["changed", "missing"]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({}, "ok"),
        ({"frame_index": 0}, "frame_mismatch"),
        ({"frame_index": 9}, "missing_data"),
        ({"source_id": "src-009"}, "missing_data"),
        ({"h_flip": "true", "frame_sha1": ""}, "frame_mismatch"),
        ({"x2": 17}, "target_not_reproduced"),  # IoU 8/9
        ({"class_id": 1, "target_class": 1}, "target_not_reproduced"),
        ({"target_class": 5}, "score_unavailable"),
    ],
)
def test_an_event_must_fit_its_frame(study, cells, code):
    other = toy.scene()
    other[0, 0, 0] += 1
    study.explain(source=toy.write_clip(study.root / "clip.avi", [other, toy.scene()]), frame=1, detection=0)
    study.edit_events(**cells)
    run = study.again()
    assert outcomes(run) == [code] and run.manifest["status"] == "completed"
    assert (run.results[0]["original_score"] is None) == (code != "ok")


def test_events_made_without_a_videos_rotation(study):
    path = write_video(study.root / "turned.mp4", [0], size=(48, 32), pixels=toy.scene(), rotation=90)
    model = toy.live(Scripted(lambda frame: [found(RED_BOX)]))
    study.explain(model, path)
    source = toy.read_json(study.project / "project.json")["sources"][0]
    assert (source["width"], source["height"], source["rotation"]) == (32, 48, 90)
    study.edit_events(frame_width=48, frame_height=32, frame_sha1="")
    (row,) = study.again(model=model).results
    assert row["error_code"] == "frame_mismatch" and "rotated" in row["message"]


@pytest.mark.parametrize(
    ("cells", "how", "overlap"),
    [
        ({"x2": 16.5}, "same_candidate", 16 / 17),
        ({"candidate_index": "", "detection_index": 7}, "iou", 1),
        ({"candidate_index": 2}, "iou_candidate_changed", 1),
        ({"model_id": "mdl-009"}, "iou_other_model", 1),
    ],
)
def test_the_target_as_found_again_is_the_one_written(study, cells, how, overlap):
    study.explain(detection=0)
    study.edit_events(score=0.5, **cells)
    (row,) = study.again(model=whybox.load_model(study.weights)).results
    assert (row["reproduction"], row["reproduction_iou"]) == (how, pytest.approx(overlap))
    assert [row[name] for name in ("x2", "candidate_index", "detection_id", "stored_score")] == [16, 0, 0, 0.5]


def test_a_target_that_is_gone(study):
    study.explain()
    assert outcomes(study.again(model=whybox.load_model(study.weights, conf=0.9))) == ["ok", "target_not_reproduced"]
    model = toy.live()
    with refusal("target_not_reproduced", "none of that class"):
        whybox.explain(model, toy.scene() * 0, model.detect(toy.scene())[0])


@pytest.mark.parametrize("step", [1e-9, 0.01])
def test_a_detector_that_gives_two_answers(study, step):
    calls = itertools.count()
    assert outcomes(study.explain(Scripted(lambda frame: [found(RED_BOX, 0.5 + step * next(calls))]))) == [
        "score_mismatch"
    ]


def test_a_gradient_pass_with_another_score(study):
    class Drifting(Paint):
        on_noise = False

        def gradients(self, frame, *arguments):
            (right,) = super().gradients(frame, *arguments)
            drifts = self.on_noise or frame.shape == toy.scene().shape
            return [dataclasses.replace(right, score=right.score * (1.001 if drifts else 1))]

    assert outcomes(study.explain(Drifting(), method="gradcam", detection=0)) == ["score_mismatch"]
    assert outcomes(study.explain(Drifting(), method="gradcam", detection=0, score_tolerance=0.01)) == ["ok"]
    Drifting.on_noise = True
    with refusal("gradients_unavailable", "failed their test"):
        study.explain(Drifting(), method="gradcam", detection=0)


def test_a_miss_is_explained_and_found_again(study):
    first = study.explain(box=(7, 20, 16, 29), class_="red")
    (event,) = toy.read_rows(study.project / "events.csv")
    cells = ("origin", "detection_index", "candidate_index", "score", "x1", "y2")
    assert [event[name] for name in cells] == ["box", "", "2", "0.125", "8.0", "28.0"]
    for run in (first, study.again(cache=False)):
        assert (run.results[0]["reproduction"], run.results[0]["n_candidate_dropped"]) == ("same_candidate", 4)
        assert toy.read_map(run)[0]["patch_delta"].tolist() == [0, 0, 1 / 16, 1 / 16]
    (row,) = study.again(model=whybox.load_model(study.weights, conf=0.5)).results
    assert (row["reproduction"], row["original_score"]) == ("iou_other_model", 0.125)
    study.edit_events(candidate_index=1)
    assert outcomes(study.again()) == ["target_not_reproduced"]


def test_a_missed_class_is_scored_as_that_class(study):
    study.explain(box=RED_BOX, class_="green")
    run = study.again(baseline_value=toy.GREEN)
    assert (run.results[0]["behavior_class"], run.results[0]["original_score"]) == ("green", 0)
    assert toy.read_map(run)[0]["patch_delta"].tolist() == [-0.25] * 4
