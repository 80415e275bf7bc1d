"""What a checkpoint says of itself is followed, and no other network than its own is explained."""

import cv2
import numpy as np
import pytest
import torch
from torch import nn

import whybox
from support.arenas import one_arena_nine_times
from support.shared import fly_frame
from support.ultralytics_models import BEFORE_8_4, assert_same, open_with_vendor, undisturbed, vendor, vendor_rows

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def changed(checkpoint, tmp_path):
    """Save a family's checkpoint again, after a change to its network or its training's arguments."""

    def save(family, change=lambda network: None, **arguments):
        vendor("nn.tasks")
        content = torch.load(checkpoint(family), weights_only=False)
        change(content["model"])
        torch.save({**content, "train_args": {**content["train_args"], **arguments}}, tmp_path / "changed.pt")
        return tmp_path / "changed.pt"

    return save


def test_the_cap_of_the_training_is_followed(changed, caplog):
    path, frame = changed("yolo11n", max_det=1000), fly_frame("two-flies")
    loose = {"conf": 1e-7, "iou": 0.9}
    model = whybox.load_model(path, device="cpu", **loose)
    expected = vendor_rows(open_with_vendor(path), frame, max_det=1000, **loose)
    assert len(model.detect(frame)) == len(expected) > 300
    assert model.settings()["max_det"] == model.adapter.stored_options()["max_det"] == 1000

    caplog.clear()
    assert len(whybox.load_model(path, max_det="yoru", device="cpu", **loose).detect(frame)) == 300
    assert "A frame has 300 detections" in caplog.text


@pytest.mark.parametrize("case", ["yolo11n", "yolo11n-obb"])
def test_another_size_and_cap_give_the_vendors_detections_and_pass_the_check(checkpoint, case):
    model = whybox.load_model(checkpoint(case), imgsz=1280, max_det=3, device="cpu")
    frame = one_arena_nine_times()[:960, :1280]
    found = model.detect(frame)
    assert_same(found, vendor_rows(open_with_vendor(checkpoint(case)), frame, imgsz=1280, max_det=3))
    whybox.explain(model, frame, found[0], method="gradcam")
    assert model.findings["verified"] and len(found) == 3


def make_grey(network):
    first = network.model[0].conv
    first.weight = nn.Parameter(first.weight.sum(dim=1, keepdim=True))
    first.in_channels = network.yaml["channels"] = 1


def for_a_grey_model(frame):
    """ultralytics 8.3 does not turn an array grey by itself."""
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None] if BEFORE_8_4 else frame


def test_a_grey_model_and_its_export_give_the_vendors_detections(changed):
    path = changed("yolo11n", make_grey)
    frame = (fly_frame("odd-size") * np.array([0.8, 1, 0.9])).astype(np.uint8)
    model = whybox.load_model(path, device="cpu")
    assert_same(model.detect(frame), vendor_rows(open_with_vendor(path), for_a_grey_model(frame)), box=0, score=0)
    why = whybox.explain(model, frame, model.detect(frame)[0], region="box", stride=48)
    assert (model.findings["verified"], why.engine["audit"], model.adapter.channel_order) == (True, "passed", "grey")

    with undisturbed():
        export = open_with_vendor(path).export(format="onnx", simplify=False, device="cpu")
    square = frame[: min(frame.shape[:2]), : min(frame.shape[:2])].copy()
    expected = vendor_rows(open_with_vendor(export), for_a_grey_model(square))
    assert_same(whybox.load_model(export).detect(square), expected)


@pytest.mark.parametrize(
    ("family", "owner", "part"),
    [
        ("yolo11n", "model.4", nn.Conv2d(8, 8, 1)),
        ("yolo11n", "model.23", nn.Linear(2, 2)),
        ("yolo26n", "model.2.m.0", nn.BatchNorm2d(8)),
        ("rtdetr", "model.28.decoder", nn.LayerNorm(8)),
    ],
)
def test_a_stock_layer_with_further_weights_is_refused_by_name(changed, family, owner, part):
    path = changed(family, lambda network: network.get_submodule(owner).add_module("added", part))
    with pytest.raises(whybox.WhyboxError, match=f"weights in the layer {owner}.added that take no part"):
        whybox.load_model(path, device="cpu")
