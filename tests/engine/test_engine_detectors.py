"""The engine gives the plain path's rows on real detectors. benchmarks/exactness.py does this at length."""

import cv2
import pytest

import whybox
from support import torchvision_models, ultralytics_models
from support.exactness import compare_engines, into_corner, nearest
from support.shared import fly_frame

DROPPED, KEPT = ("ok", False), ("ok", True)


def exact(model, frame, target, **settings):
    found = compare_engines(model, frame, target, **settings)
    assert found.differing == []
    assert found.largest < 1e-4
    return found.verdicts


@pytest.fixture(scope="module", params=["yolov5n", "yolo11n", "yolo11n-obb"])
def trained(request, flies):
    return whybox.load_model(flies / "models" / f"{request.param}.pt", device="cpu")


def test_touching_flies(trained):
    frame = fly_frame("close-flies")
    verdicts = exact(trained, frame, trained.detect(frame)[0], region="box", patch_size=56, stride=28)
    assert {KEPT, DROPPED} <= verdicts


def test_redetection_in_a_corner_of_a_resized_frame(trained):
    frame = fly_frame("odd-size")
    frame = into_corner(frame, trained.detect(frame)[0].box, right=True, cut=4)
    target = nearest(trained.detect(frame), 901, 0)
    assert target.box[1] < 30
    verdicts = exact(trained, frame, target, identity="redetect", context_scale=1.4, patch_size=75, stride=30)
    assert ("matched", None) in verdicts
    assert len(verdicts) > 1


def test_1080p_with_noise_and_a_logit(yolov5n):
    frame = cv2.resize(fly_frame("two-flies")[60:420], (1920, 1080))
    exact(
        yolov5n, frame, yolov5n.detect(frame)[0], stride=171, patch_size=(33, 90), baseline="noise", score="obj_logit"
    )


def test_a_miss_that_a_neighbour_suppresses(yolov5n):
    frame = fly_frame("two-flies")
    found = yolov5n.detect(frame)[0]
    table = yolov5n.adapter.all_candidates(frame)
    order = table.values["confidence"][:, found.class_id].argsort()[::-1]
    runner_up = yolov5n.adapter.detections_of(
        table, order[1:2], order[:1] * 0 + found.class_id, yolov5n.adapter.transform((480, 640))
    )[0]
    miss = whybox.Detection(**{**vars(runner_up), "miss": True})
    assert DROPPED in exact(yolov5n, frame, miss, region="box", stride=20)


@pytest.mark.parametrize("identity", ["fixed", "redetect"])
@pytest.mark.parametrize("family", ["yolov8n", "yolo26n", "yolo26n end to end", "yolov10n end to end"])
def test_other_ultralytics_families(flies, tmp_path, family, identity):
    name, end_to_end = ultralytics_models.CASES[family]
    path = ultralytics_models.write_checkpoint(name, tmp_path / "best.pt", imgsz=256)
    model = whybox.load_model(path, device="cpu", adapter="ultralytics-end-to-end" if end_to_end else None)
    frame = fly_frame("two-flies")
    exact(model, frame, model.detect(frame)[0], identity=identity, context_scale=2, stride=45)


@pytest.mark.parametrize("identity", ["fixed", "redetect"])
@pytest.mark.parametrize("kind", ["ssd", "retinanet", "fcos", "fasterrcnn"])
def test_torchvision_families(flies, kind, identity):
    model, frame = whybox.load_model(torchvision_models.small_detector(kind), device="cpu"), fly_frame("two-flies")
    exact(model, frame, model.detect(frame)[0], identity=identity, context_scale=2, stride=45)


def test_two_frames_and_two_targets_in_turn(yolov5n):
    """What is kept of one frame must not leak into the next."""
    frames = [fly_frame(name) for name in ("two-flies", "copulation", "odd-size", "two-flies")]
    for place, frame in enumerate(frames):
        exact(yolov5n, frame, yolov5n.detect(frame)[-place % 2 - 1], region="box", stride=80)
