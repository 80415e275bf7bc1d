"""Where gradient and occlusion maps of YOLOv5 tend to go wrong."""

import numpy as np
import pytest
import torch

import whybox
from support.shared import fly_frame
from support.yolov5_models import blob_frame

FRAME = blob_frame((256, 640))


@pytest.fixture(scope="module")
def model(written):
    return whybox.load_model(written / "n.pt", device="cpu")


def at_stride(model, stride):
    return next(d for d in model.detect(FRAME) if d.candidate.locator["stride"] == stride)


def listed(detections):
    return [(d.box, d.score, d.class_id, d.candidate.index) for d in detections]


@pytest.mark.parametrize(("stride", "layer"), [(8, "model.17"), (16, "model.20"), (32, "model.23")])
def test_gradcam_takes_the_layer_that_feeds_the_target_and_changes_nothing(model, stride, layer):
    before, target = listed(model.detect(FRAME)), at_stride(model, stride)
    why = whybox.explain(model, FRAME, target, method="gradcam")
    assert (why.summary["gradcam_layer"], why.summary["gradcam_stride"]) == (layer, stride)
    assert why.summary["gradient_score"] == pytest.approx(target.score, abs=1e-5)
    assert listed(model.detect(FRAME)) == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_gradcam_works_where_the_caller_has_turned_gradients_off(model, written, mode):
    target = at_stride(model, 8)
    with mode():
        loaded_there = whybox.load_model(written / "n.pt", device="cpu")
        why = whybox.explain(loaded_there, FRAME, target, method="gradcam")
    np.testing.assert_array_equal(why.map, whybox.explain(model, FRAME, target, method="gradcam").map)


@pytest.mark.parametrize(
    ("layer", "code"),
    [
        ("model.23", "gradients_unavailable"),  # stride 32: it does not feed the target
        ("model.99", "invalid_config"),
        ("model.24", "invalid_config"),  # gives a list
        ("model.24.m", "invalid_config"),  # never called
        ("model.9.m", "invalid_config"),  # called three times
    ],
)
def test_a_layer_without_a_map_is_an_error_and_leaves_no_hook(model, layer, code):
    before = listed(model.detect(FRAME))
    with pytest.raises(whybox.WhyboxError, match=layer) as caught:
        whybox.explain(model, FRAME, at_stride(model, 8), method="gradcam", layer=layer)
    assert caught.value.code == code
    assert listed(model.detect(FRAME)) == before


def test_occlusion_peaks_on_the_chosen_one_of_two_distant_animals(yolov5n):
    frame = fly_frame("two-flies")
    by_height = sorted(yolov5n.detect(frame), key=lambda d: d.box[1])
    pair = by_height[0], by_height[-1]
    assert pair[0].box[3] < pair[1].box[1]
    for target, other in (pair, pair[::-1]):
        why = whybox.explain(yolov5n, frame, target, region="full", patch_size=(120, 128), stride=(120, 128))
        own, others = (why.map[int(d.box[1]) : int(d.box[3]), int(d.box[0]) : int(d.box[2])] for d in (target, other))
        assert own.max() == why.map.max()
        assert own.mean() > 3 * abs(others.mean())
    assert "other animals" in whybox.explain(yolov5n, frame, pair[0], method="gradcam").result.map_definition
