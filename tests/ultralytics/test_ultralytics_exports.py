"""Real ONNX exports, and the core's selection rules, against Ultralytics' own code."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

import whybox
from support.labels import write_folder
from support.shared import fly_frame
from support.ultralytics_models import BEFORE_8_4, assert_same, open_with_vendor, vendor, vendor_rows, write_export
from whybox.nms import probabilistic_iou, rotated_nms
from whybox_evaluation import evaluate

pytestmark = pytest.mark.filterwarnings("ignore")
onnx = pytest.importorskip("onnx")


@pytest.fixture
def export(checkpoint, tmp_path):
    return lambda family, **arguments: write_export(checkpoint(family), tmp_path, **arguments)


def vendors_reading(path):
    """ultralytics 8.3 takes an export's task from the file's name, and would read the angle as a class's score."""
    metadata = {item.key: item.value for item in onnx.load(path).metadata_props}
    return open_with_vendor(path, metadata["task"])


def as_the_vendor_writes(detections):
    """ultralytics 8.3 writes the same rotated box with an angle below 90 degrees, and its sides swapped to match."""
    if not (BEFORE_8_4 and detections[0].obb):
        return detections
    obbs = vendor("utils.ops").regularize_rboxes(torch.tensor([each.obb for each in detections])).tolist()
    return [
        SimpleNamespace(obb=obb, score=it.score, class_id=it.class_id) for it, obb in zip(detections, obbs, strict=True)
    ]


def with_metadata(path, *keys):
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, {item.key: item.value for item in graph.metadata_props if item.key in keys})
    onnx.save(graph, path)
    return path


def assert_unsupported(path):
    with pytest.raises(whybox.WhyboxError) as refusal:
        whybox.load_model(path)
    assert refusal.value.code == "model_unsupported"


@pytest.mark.parametrize(
    ("family", "arguments", "layout"),
    [
        ("yolo11n-obb", {}, "YOLOv8 OBB"),
        ("yolov8n-pose", {"batch": 2}, "YOLOv8 pose"),
        ("yolov8n-seg", {}, "YOLOv8 segment"),
        ("yolo26n", {"nms": False, "dynamic": True}, "end-to-end"),
        ("yolo26n-obb", {"nms": False}, "end-to-end OBB"),
        ("yolo26n-pose", {"nms": False}, "end-to-end pose"),
        ("yolov8n-rtdetr", {}, "RT-DETR"),
    ],
)
def test_an_export_gives_the_vendors_detections_and_is_never_misread(family, arguments, layout, export, checkpoint):
    path = export(family, **arguments)
    if BEFORE_8_4 and layout == "RT-DETR":
        assert_unsupported(path)
        return
    model, theirs = whybox.load_model(path, device="cpu"), vendors_reading(path)
    theirs = vendor("models").RTDETR(path) if layout == "RT-DETR" else theirs
    assert model.adapter.family == f"ONNX, {layout} layout"
    size = torch.load(checkpoint(family), weights_only=False)["train_args"][
        "imgsz"
    ]  # predict takes 640 if it is dynamic
    frames = [cv2.resize(fly_frame("two-flies"), (1440, 1080))]
    if not BEFORE_8_4:  # which scales both axes back alike, though their sizes were rounded, and so is a pixel off
        frames.insert(0, fly_frame("odd-size"))
    for frame in frames:
        found, expected = model.detect(frame), vendor_rows(theirs, [frame] * arguments.get("batch", 1), imgsz=size)
        if BEFORE_8_4 and "segment" in layout:  # there some of the masks are empty, and `predict` drops their boxes
            found = [each for each in found if np.abs(expected[:, 4] - each.score).min() < 1e-4]
        assert_same(as_the_vendor_writes(found), expected)

    holds = layout.startswith("YOLOv8")
    assert ("fixed_candidate" in model.identity_modes) == holds == (found[0].candidate is not None)
    why = whybox.explain(model, frame, found[0], region="box", patch_size=16, stride=999)
    assert why.summary["noop_delta"] == 0 and why.summary["n_counted"] > 0
    takes_engine = layout != "RT-DETR" and "batch" not in arguments
    assert (why.engine.get("audit") == "passed") == takes_engine, why.engine
    with pytest.raises(whybox.WhyboxError) as refusal:
        whybox.explain(model, frame, found[0], method="gradcam")
    assert refusal.value.code == "gradients_unavailable"

    assert_unsupported(with_metadata(path, "names"))
    assert_unsupported(with_metadata(path))


@pytest.mark.parametrize(("arguments", "precision"), [({"dynamic": True}, "fp32"), ({"quantize": 16}, "fp16")])
def test_a_plain_export_gives_the_vendors_detections(arguments, precision, export):
    if BEFORE_8_4 and precision == "fp16":
        pytest.skip("ultralytics 8.3 exports float16 only on a GPU")
    path, frame = export("yolo11n", **arguments), fly_frame("two-flies")
    model = whybox.load_model(path, device="cpu")
    assert (model.adapter.family, model.adapter.precision) == ("ONNX, YOLOv8 layout", precision)
    expected = vendor_rows(vendors_reading(path), frame, rect=False)
    assert_same(model.detect(frame), expected)
    assert_same(whybox.load_model(with_metadata(path), device="cpu").detect(frame), expected)


@pytest.mark.parametrize("family", ["yolo11n", "yolo11n-obb", "yolov8n-pose"])
def test_an_export_with_nms_built_in_gives_the_vendors_detections(family, export):
    path, frame = export(family, nms=True), fly_frame("two-flies")
    model = whybox.load_model(path, device="cpu")
    assert_same(as_the_vendor_writes(model.detect(frame)), vendor_rows(vendors_reading(path), frame))
    assert "fixed at the export" in model.adapter.notes[-1] and list(model.identity_modes) == ["redetect"]
    why = whybox.explain(model, frame, model.detect(frame)[0], region="box", stride=999, include_ambiguous=True)
    assert why.summary["noop_delta"] == 0
    assert_unsupported(with_metadata(path, "names", "task"))


def test_an_export_that_lists_too_few_boxes_says_so(export, caplog):
    path = export("yolo11n", nms=True, max_det=1)
    assert len(whybox.load_model(path).detect(fly_frame("two-flies"))) == 1
    assert "Export the model again with a larger max_det" in caplog.text
    with pytest.raises(whybox.WhyboxError, match="exported to list at most 1 "):
        whybox.load_model(path, max_det=5)
    with pytest.raises(whybox.WhyboxError, match="640×640 px only"):
        whybox.load_model(path, imgsz=320)


def test_an_evaluation_names_the_fixed_thresholds_and_the_cap_of_an_export(export, tmp_path):
    folder = write_folder(tmp_path / "data", {"a.txt": ""})
    cv2.imwrite(str(folder / "a.png"), fly_frame("two-flies"))
    figures = evaluate(folder, model=export("yolo11n", nms=True, max_det=1)).to_json()
    thresholds, cap = figures["warnings"][-2:]
    assert "thresholds were fixed at the export" in thresholds
    assert "cap on 1 of 1 image" in cap and "Export the model again" in cap
    assert (figures["model"]["input_size"], figures["model"]["max_det"]) == ([640, 640], 1)


def test_a_dynamic_export_takes_another_size(export):
    path, frame = export("yolo11n", dynamic=True), cv2.resize(fly_frame("two-flies"), (704, 704))
    expected = vendor_rows(vendors_reading(path), frame, imgsz=704)
    assert_same(whybox.load_model(path, imgsz=700).detect(frame), expected)


@pytest.mark.parametrize("count", [0, 1, 5, 300])
def test_rotated_suppression_is_the_vendors(count):
    random = np.random.default_rng(count)
    obbs = random.uniform([0, 0, 1, 1, -2], [150, 150, 90, 40, 4], (count, 5))
    obbs[:1, 2::2] = 0  # no area
    scores, classes, overlap = random.random(count), random.integers(0, 2, count), vendor("utils.metrics").batch_probiou
    np.testing.assert_allclose(probabilistic_iou(obbs[:, None], obbs), overlap(obbs, obbs), atol=1e-6)
    apart = torch.from_numpy(obbs + classes[:, None] * [7680, 7680, 0, 0, 0])
    expected = vendor("utils.nms").TorchNMS.fast_nms(apart, torch.from_numpy(scores), 0.45, iou_func=overlap)
    assert rotated_nms(obbs, scores, classes, 0.45).tolist() == expected.tolist()
