"""YOLOv5 beside YORU on a GPU, where YORU computes in float16. The `yolov5` package gives YORU's numbers."""

import sys
import types
from pathlib import Path

import cv2
import numpy as np
import pytest

import whybox
from support.shared import FRAME_NAMES, fly_frame
from support.study import cli
from support.yolov5_models import run_package
from whybox._identity.detector import check_detector

KEYS = ("x1", "y1", "x2", "y2", "conf", "class_id")
# On the last two, a batch norm that is fused on the CPU gives other digits than YORU's.
FILES = [
    *(f"frames/{name}.png" for name in FRAME_NAMES),
    "labelled/s2_cop_td_00065.jpg",
    "labelled/s2_cop_td_00101.jpg",
]
NAMES = {0: "copulation", 1: "solo"}


@pytest.fixture(scope="module")
def frames(flies):
    return {Path(file).stem: cv2.imread(str(flies / file)) for file in FILES}


@pytest.fixture(scope="module")
def in_yoru(weights, frames, tmp_path_factory):
    """For each frame's name, YORU's rows."""
    folder = tmp_path_factory.mktemp("float16")
    np.savez(folder / "frames.npz", **frames)
    return dict(np.load(run_package("in_float16", folder, weights, folder / "frames.npz") / "float16.npz"))


@pytest.fixture
def yoru(in_yoru, frames, monkeypatch):
    """A stand-in with YORU's API. The list has the keywords that it was opened with."""
    opened = []

    def detect(frame):
        (name,) = (name for name, pixels in frames.items() if np.array_equal(frame, pixels))
        return [dict(zip(KEYS, row, strict=True)) for row in in_yoru[name].tolist()]

    def get_detector(backend, path, conf_thresh, iou_thresh, **others):
        opened.append(others)
        return types.SimpleNamespace(names=NAMES, detect=detect)

    monkeypatch.setitem(sys.modules, "yoru.libs.plugins", types.SimpleNamespace(get_detector=get_detector))
    monkeypatch.setattr("whybox.yoru.yoru_version", lambda: "2.0.0b4")
    return opened


@pytest.mark.parametrize(("fp32", "suffix"), [(True, " in float16"), (False, "")])
def test_the_detector_passes_its_check_in_either_precision(weights, frames, yoru, gpu, fp32, suffix):
    model = whybox.load_model(weights, fp32=fp32)
    for frame in frames.values():
        check = check_detector(model.adapter, frame, model.detect(frame))
        assert (check.status, check.reference) == ("passed", f"YORU 2.0.0b4 (yolov5){suffix}"), check.reason
    assert model.settings()["precision"] == ("fp32" if fp32 else "fp16")


def test_the_check_fails_for_a_detector_that_is_a_little_other(weights, yoru, gpu):
    model = whybox.load_model(weights)
    model.adapter.trunk.model[0].conv.weight.mul_(1.001)
    frame = fly_frame("two-flies")
    assert check_detector(model.adapter, frame, model.detect(frame)).status == "failed"


def test_yoru_is_run_on_the_device_that_was_asked_for(weights, yoru, gpu):
    assert whybox.load_model(weights, device="cpu").adapter.reference().name == "YORU 2.0.0b4 (yolov5)"
    assert yoru == [{"device": "cpu"}]


def test_a_row_that_only_float16_detects_is_explained(weights, in_yoru, gpu, tmp_path):
    """The threshold is put between the two precisions' scores."""
    model = whybox.load_model(weights)
    first_of_each = ((name, in_yoru[name][0], model.detect(fly_frame(name))[0]) for name in FRAME_NAMES)
    name, row, found = next((name, row, found) for name, row, found in first_of_each if row[4] > found.score)
    x1, y1, x2, y2, score, class_id = row.tolist()
    cv2.imwrite(str(tmp_path / "fly.png"), fly_frame(name))
    (tmp_path / "image_analysis_results.csv").write_text(
        "file_name,x1,y1,x2,y2,x_center,y_center,confidence,class,class_name\n"
        f"fly,{x1},{y1},{x2},{y2},{(x1 + x2) / 2},{(y1 + y2) / 2},{score},{class_id},{NAMES[class_id]}\n"
    )
    project = tmp_path / "study"
    cli("init", project)
    cli("add", project, tmp_path / "fly.png", weights, "--conf", (score + found.score) / 2)
    cli("events import", project, tmp_path / "image_analysis_results.csv")
    (result,) = whybox.run(project, region="box", stride=96, previews=False).results
    assert (result["status"], result["detection_id"]) == ("ok", None), result["message"]
    assert (result["candidate_index"], result["stored_score"]) == (found.candidate.index, score)
    assert result["original_score"] == pytest.approx(found.score, abs=1e-5)


def test_a_row_under_the_threshold_in_both_precisions_is_not_found(weights, gpu):
    frame = fly_frame("two-flies")
    found = whybox.load_model(weights).detect(frame)[0]
    with pytest.raises(whybox.WhyboxError) as caught:
        whybox.explain(whybox.load_model(weights, conf=found.score + 0.01), frame, found)
    assert caught.value.code == "target_not_reproduced"


def test_occlusion_in_float16_goes_frame_by_frame_as_in_yoru(weights, in_yoru, gpu):
    model = whybox.load_model(weights, fp32=False)
    frame = fly_frame("two-flies")
    why = whybox.explain(model, frame, model.detect(frame)[0], region="box", stride=200)
    assert (why.engine, why.request.settings.batch_size) == ({"used": "full"}, 1)
    assert why.summary["reference_score"] == in_yoru["two-flies"][0, 4]


@pytest.mark.parametrize("method", [{"method": "gradcam"}, {"method": "smoothgrad", "passes": 1}])
def test_gradients_in_float32_of_a_model_in_float16(weights, gpu, method):
    coarse = whybox.load_model(weights, fp32=False)
    fine = whybox.load_model(weights)
    frame = fly_frame("two-flies")
    scores = np.array([found.score for found in fine.detect(frame)])
    target = max(coarse.detect(frame), key=lambda found: np.abs(scores - found.score).min())
    why = whybox.explain(coarse, frame, target, precision="fp32", **method)
    assert abs(why.summary["gradient_score"] - target.score) > 1e-4
    np.testing.assert_array_equal(why.map, whybox.explain(fine, frame, target, **method).map)


def test_the_gradient_of_a_weak_miss_keeps_its_size_in_float16(weights, gpu):
    frame = fly_frame("two-flies")[:192, :256].copy()
    masses = []
    for fp32 in (True, False):
        model = whybox.load_model(weights, fp32=fp32, imgsz=256)
        miss = model.candidate_at(frame, (60, 40, 180, 160), "solo")
        assert miss.score < 1e-3
        masses.append(whybox.explain(model, frame, miss, method="smoothgrad", passes=2, noise=0.01).map.sum())
    assert masses[1] == pytest.approx(masses[0], rel=0.05)
