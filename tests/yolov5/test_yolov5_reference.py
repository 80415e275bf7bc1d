"""Against the outputs of the original YOLOv5 code on real frames."""

import json

import numpy as np
import pytest

import whybox
from support.shared import FRAME_NAMES, fly_frame


@pytest.mark.parametrize("order", ["bgr", "rgb"])
def test_detections(flies, order):
    model = whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu", rgb=order == "rgb")
    assert f"{order.upper()} input" in repr(model)
    for name, known in json.loads((flies / "reference" / "detections.json").read_text()).items():
        frame = fly_frame(name.removesuffix(".png"))
        found = model.detect(frame)
        assert list(model.adapter.transform(frame.shape[:2]).input_shape) == known["input_shape"]
        assert [(d.candidate.index, d.class_id) for d in found] == [
            (d["candidate_index"], d["class_id"]) for d in known[order]
        ]
        np.testing.assert_allclose([d.box for d in found], [d["box"] for d in known[order]], rtol=0, atol=1e-3)
        np.testing.assert_allclose([d.score for d in found], [d["score"] for d in known[order]], rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", FRAME_NAMES)
def test_occlusion(flies, yolov5n, name):
    frame, known = fly_frame(name), np.load(flies / "reference" / f"{name}.npz")
    why = whybox.explain(yolov5n, frame, yolov5n.detect(frame)[0], baseline_value=114)
    np.testing.assert_array_equal(why.arrays["roi"], known["roi"])
    np.testing.assert_array_equal(why.arrays["patch_xyxy"], known["patch_xyxy"])
    np.testing.assert_allclose(why.arrays["patch_score"], known["patch_score"], rtol=0, atol=1e-4)
    kept = [row["candidate_kept"] for row in why.result.rows if row["kind"] == "patch"]
    np.testing.assert_array_equal(kept, known["candidate_kept"])
    assert why.summary["noop_delta"] == 0
    assert why.summary["n_candidate_dropped"] == (~known["candidate_kept"]).sum()


@pytest.mark.parametrize("name", FRAME_NAMES)
def test_gradcam(flies, yolov5n, name):
    frame, known = fly_frame(name), np.load(flies / "reference" / f"{name}.npz")
    why = whybox.explain(yolov5n, frame, yolov5n.detect(frame)[0], method="gradcam")
    assert why.summary["gradcam_layer"] == known["gradcam_layer"]
    assert why.summary["gradient_support"] == 1
    tolerance = 1e-3 * known["cam_feature"].max()
    np.testing.assert_allclose(why.arrays["cam_feature"], known["cam_feature"], rtol=0, atol=tolerance)
