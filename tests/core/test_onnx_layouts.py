"""ONNX outputs whose right reading is known by construction, and a real YOLOv5 in its export's layout."""

import json

import numpy as np
import pytest

import whybox
from support.shared import fly_frame
from whybox.demo._project import DETECTOR

onnx = pytest.importorskip("onnx")

FRAME = np.zeros((480, 640, 3), np.uint8)  # 80 rows of padding go above it
NAMES = {"names": "{0: 'copulation', 1: 'solo'}"}
DETECT = {**NAMES, "task": "detect"}


def table(count, columns, *rows, rest=0.0):
    """An output whose first rows are given, among candidates of no score."""
    output = np.full((count, columns), rest, np.float32)
    output[:, :4] = 300, 300, 20, 20
    for place, row in enumerate(rows):
        output[place] = row
    return output


V5 = table(25200, 7, (100, 200, 40, 20, 0.5, 0.1, 0.8))
V8 = table(8400, 6, (100, 200, 40, 20, 0.1, 0.4)).T
OBB = table(8400, 7, (100, 200, 40, 20, 0.1, 0.4, np.pi / 2)).T
OBB[6, 1:] = 0.7
RANKING = table(300, 6, (80, 190, 120, 210, 0.4, 1))


@pytest.fixture
def load(tmp_path):
    def run(output, metadata, shape=(1, 3, 640, 640), dtype=np.float32, device="cpu"):
        kind, helper = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), onnx.helper
        value = onnx.numpy_helper.from_array(np.ascontiguousarray(output[None], dtype))
        graph = helper.make_graph(
            [helper.make_node("Constant", [], ["output0"], value=value)],
            "constant",
            [helper.make_tensor_value_info("images", kind, shape)],
            [helper.make_tensor_value_info("output0", kind, None)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, metadata)
        (tmp_path / "モデル.onnx").write_bytes(model.SerializeToString())
        return whybox.load_model(tmp_path / "モデル.onnx", device=device)

    return run


@pytest.mark.parametrize(
    ("output", "metadata", "layout"),
    [
        (V5, NAMES, "YOLOv5"),
        (V5, {}, "YOLOv5"),
        (V5.T, {"names": "['copulation', 'solo']"}, "YOLOv5"),
        (V8, DETECT, "YOLOv8"),
        (V8, {}, "YOLOv8"),
        (V8.T, NAMES, "YOLOv8"),
        (table(34000, 6, V8[:, 0]).T, {}, "YOLOv8"),  # a fourth level, of stride 4, and still no objectness
        (RANKING, {**DETECT, "end2end": "True"}, "end-to-end"),
        (RANKING, DETECT, "end-to-end"),  # as wide as YOLOv8's two classes; older exports do not say which
        (np.pad(RANKING, [(0, 0), (0, 32)], constant_values=-3), {**NAMES, "task": "segment"}, "end-to-end segment"),
    ],
)
def test_each_layout_is_read_in_its_own_way(output, metadata, layout, load):
    model = load(output, metadata)
    (found,) = model.detect(FRAME)
    assert model.adapter.family == f"ONNX, {layout} layout"
    assert (found.box, found.class_id, found.score) == ((80, 110, 120, 130), 1, pytest.approx(0.4))
    assert found.class_name == ("solo" if metadata else "1")
    assert ("obj_prob" in model.scores) == (layout == "YOLOv5")


def test_an_angle_is_not_objectness(load):
    (found,) = load(OBB, {**NAMES, "task": "obb"}).detect(FRAME)
    assert (*found.obb, found.score, found.class_id) == pytest.approx((100, 120, 40, 20, np.pi / 2, 0.4, 1))
    assert found.box == pytest.approx((90, 100, 110, 140))


def test_an_end_to_end_export_suppresses_nothing_and_holds_nothing(load):
    model = load(table(300, 6, *[(80, 190, 120, 210, score, 1) for score in (0.9, 0.8, 0.25)]), DETECT)
    assert [found.score for found in model.detect(FRAME)] == pytest.approx([0.9, 0.8])
    assert list(model.identity_modes) == ["redetect"]
    with pytest.raises(whybox.WhyboxError, match="cannot explain a miss"):
        model.candidate_at(FRAME, (80, 110, 120, 130), "solo")


@pytest.mark.parametrize(
    ("shape", "dtype", "metadata", "box"),
    [
        ((1, 3, 640, 640), np.float16, {}, (80, 110, 120, 130)),
        ((4, 3, 480, 640), np.float32, {}, (80, 190, 120, 210)),
        (("n", 3, "h", "w"), np.float32, {}, (80, 110, 120, 130)),
        ((None,) * 4, np.float32, {"imgsz": "[320, 320]"}, (160, 300, 240, 340)),
        (("n", 3, "h", "w"), np.float32, {"imgsz": "320"}, (160, 300, 240, 340)),
    ],
)
def test_half_batched_and_dynamic_inputs(shape, dtype, metadata, box, load):
    model = load(V8, {**NAMES, **metadata}, shape, dtype)
    assert [found.box for found in model.detect(FRAME)] == [box]
    assert model.adapter.precision == ("fp16" if dtype is np.float16 else "fp32")


REFUSED = {
    "an angle, with names alone": (OBB, NAMES),
    "an angle that looks like a class": (table(8400, 7, rest=0.7).T * np.c_[[1, 1, 1, 1, 0, 0, 1]], {}),
    "objectness that looks like a class": (table(8400, 7, rest=1) * [1, 1, 1, 1, 1, 0, 0], {}),
    "a list of boxes of unknown origin": (RANKING, NAMES),
    "a list that passes for one-class YOLOv5": (table(300, 6, (80, 190, 120, 210, 0.4, 0)), {"names": "['fly']"}),
    "a class that is not named": (table(300, 6, (80, 190, 120, 210, 0.4, 5)), DETECT),
    "NMS built in, but no list": (V8, {**DETECT, "args": "{'nms': True}"}),
    "an older RT-DETR": (np.random.default_rng(0).random((300, 6)), DETECT),
    "boxes in fractions": (V5 / [640, 640, 640, 640, 1, 1, 1], NAMES),
    "logits": (table(8400, 6, rest=-5).T, NAMES),
    "masks without a task": (table(25200, 39), NAMES),
    "fewer columns than names": (table(8400, 5).T, NAMES),
    "a classifier": (np.array([0.3, 0.7]), {**NAMES, "task": "classify"}),
    "a vector": (np.array([0.3, 0.7]), {}),
    "a feature map": (np.zeros((21, 80, 80)), {}),
    "nothing": (np.zeros((0, 6)), DETECT),
    "broken names": (V8, {"names": "{0: 'copul"}),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_unknown_layout_is_unsupported(case, load):
    with pytest.raises(whybox.WhyboxError, match=r"モデル\.onnx") as refusal:
        load(*REFUSED[case])
    assert refusal.value.code == "model_unsupported"


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 640, 640, 3), np.float32), ((1, 4, 64, 64), np.float32), ((1, 3, 64, 64), np.uint8)]
)
def test_an_unknown_input_is_unsupported(shape, dtype, load):
    with pytest.raises(whybox.WhyboxError, match="not one float image"):
        load(V8, NAMES, shape, dtype)


def test_nan_is_an_error_and_no_empty_list(load):
    with pytest.raises(whybox.WhyboxError) as refusal:
        load(table(8400, 6, (100, 200, 40, 20, np.nan, 0)).T, NAMES).detect(FRAME)
    assert refusal.value.code == "non_finite"


@pytest.mark.parametrize("length", [0, 10, 5000, -20])
def test_a_damaged_file_is_named(length, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(DETECTOR.read_bytes()[:length])
    with pytest.raises(whybox.WhyboxError, match=r"cut\.onnx") as refusal:
        whybox.load_model(tmp_path / "cut.onnx")
    assert refusal.value.code == "model_load_failed"


@pytest.mark.filterwarnings("ignore")
def test_a_yolov5_export_gives_the_original_codes_detections(flies, yolov5n, tmp_path):
    import torch

    network = yolov5n.adapter.trunk
    head = network.model[-1]

    class Export(torch.nn.Module):
        def forward(self, image):
            parts = []
            for raw, stride, anchors in zip(self.network(image), head.stride, head.anchors, strict=True):
                cells = raw.unflatten(1, (3, 7)).permute(0, 1, 3, 4, 2).sigmoid()
                grid = torch.stack(torch.meshgrid(*map(torch.arange, raw.shape[:1:-1]), indexing="xy"), dim=2)
                centre, size = cells[..., :2] * 2 - 0.5 + grid, (cells[..., 2:4] * 2) ** 2 * anchors[:, None, None]
                parts.append(torch.cat([centre * stride, size * stride, cells[..., 4:]], dim=4).flatten(1, 3))
            return torch.cat(parts, dim=1)

    export = Export().eval()
    export.network = network
    torch.onnx.export(export, (torch.zeros(1, 3, 480, 640),), tmp_path / "v5.onnx", dynamo=False, opset_version=17)
    model = whybox.load_model(tmp_path / "v5.onnx", device="cpu")
    reference = json.loads((flies / "reference" / "detections.json").read_text())
    for name in ("two-flies", "close-flies", "copulation"):
        found, expected = model.detect(fly_frame(name)), reference[f"{name}.png"]["rgb"]
        assert [one.candidate.index for one in found] == [one["candidate_index"] for one in expected] != []
        np.testing.assert_allclose([one.box for one in found], [one["box"] for one in expected], atol=1e-3)
        np.testing.assert_allclose([one.score for one in found], [one["score"] for one in expected], atol=1e-4)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_is_listed_but_does_not_start_is_an_error(load, monkeypatch):
    """As with onnxruntime-gpu where CUDA's libraries are not on the PATH."""
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(whybox.WhyboxError, match="no CUDA that works"):
        load(V8, DETECT, device="cuda")
    assert load(V8, DETECT, device="auto").adapter.device == "cpu"


def test_an_input_size_past_the_limit(load):
    with pytest.raises(whybox.WhyboxError, match="over the limit of 64 megapixels"):
        load(V8, {**DETECT, "imgsz": "[8001, 8000]"}, shape=(1, 3, "height", "width"))
