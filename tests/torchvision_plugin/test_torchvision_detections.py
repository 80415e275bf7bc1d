"""Live modules against torchvision's own forward pass."""

import copy
import re

import cv2
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from torchvision.models import detection, resnet18
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign, box_iou

import whybox
from support.shared import fly_frame
from support.torchvision_models import fly_scenes, small_detector
from support.torchvision_vendor import assert_same, vendor_detections
from whybox._explain.capabilities import capabilities
from whybox._identity.detector import check_detector
from whybox.conformance import check_model


def selector(module):
    return getattr(module, "roi_heads", module)


def test_finds_the_flies_as_torchvision_does(module, model):
    for frame, boxes, classes in fly_scenes():
        found = model.detect(frame)
        assert_same(found, vendor_detections(module, frame))
        overlap, fly = box_iou(torch.tensor([each.box for each in found[: len(boxes)]]), torch.tensor(boxes)).max(1)
        assert overlap.min() > 0.7
        assert [each.class_name for each in found[: len(boxes)]] == [module.names[k] for k in classes[fly.tolist()]]
        check = check_detector(model.adapter, frame, found)
        assert (check.status, check.reference.split()[0]) == ("passed", "torchvision")


@pytest.mark.parametrize("kind", ["fasterrcnn", "ssd", "retinanet", "fcos"])
def test_frames_of_any_shape_at_a_low_threshold(module):
    module = copy.deepcopy(module)
    selector(module).score_thresh = 0.001
    model, frame = whybox.load_model(module, conf=0.002, device="cpu"), fly_frame("two-flies")
    for size in [*np.random.default_rng(0).integers(150, 1300, (5, 2)).tolist(), (3840, 2160)]:
        resized = cv2.resize(frame, size)
        assert_same(model.detect(resized), vendor_detections(module, resized, 0.002), atol=1e-4)
        theirs = model.adapter.reference().network_input(resized)
        np.testing.assert_array_equal(model.adapter.network_input(resized), theirs)
        transform = model.adapter.transform(resized.shape[:2])
        rows, columns = np.nonzero(theirs.any(axis=0))
        assert (transform.input_shape, transform.resized_shape) == (
            theirs.shape[1:],
            (rows.max() + 1, columns.max() + 1),
        )


def test_the_models_own_limits_apply(module):
    module, frame = copy.deepcopy(module), fly_frame("two-flies")
    limits = {"score_thresh": 0.003, "nms_thresh": 0.95, "detections_per_img": 7, "topk_candidates": 3}
    vars(selector(module)).update(limits)
    model = whybox.load_model(module, conf=0.001, iou=0.1, device="cpu")
    assert_same(model.detect(frame), vendor_detections(module, frame, 0.001))
    assert len(model.detect(frame)) > 2
    assert ["--iou is ignored" in note or "0.003" in note for note in model.adapter.notes] == [True, True]


@pytest.mark.parametrize("kind", ["fasterrcnn", "ssd", "retinanet"])
def test_saturated_scores_tie_as_in_torchvision(module):
    module = copy.deepcopy(module)
    with torch.no_grad():
        for name, weights in module.named_parameters():
            if re.search(r"cls_score|classification_head\.(cls_logits|module_list)", name):
                weights *= 30
    for frame, _, _ in fly_scenes():
        found = whybox.load_model(module, device="cpu").detect(frame)
        assert found[0].score == 1
        assert_same(found, vendor_detections(module, frame))


@pytest.mark.parametrize("kind", ["fcos"])
def test_boxes_without_area_suppress_nothing(module):
    module, frame = copy.deepcopy(module), fly_frame("two-flies")
    module.head.regression_head.bbox_reg.bias.data[::2] = -1000
    found = whybox.load_model(module, device="cpu").detect(frame)
    assert len(found) > 4
    assert_same(found, vendor_detections(module, frame))


@pytest.mark.parametrize("kind", ["retinanet", "fcos"])
def test_label_zero_is_a_class_unless_the_names_leave_it_out(module):
    module, frame = copy.deepcopy(module), fly_frame("two-flies")
    scorer = module.head.classification_head.cls_logits
    scorer.weight.data[::3], scorer.bias.data[::3] = scorer.weight[2::3], scorer.bias[2::3] - 0.01
    module.detections_per_img = 3
    named = whybox.load_model(module, device="cpu").detect(frame)
    assert_same(named, vendor_detections(module, frame))
    assert len(named) < 3  # the background took a place
    del module.names
    model = whybox.load_model(module, device="cpu")
    assert model.class_names == {0: "0", 1: "1", 2: "2"}
    assert_same(model.detect(frame), vendor_detections(module, frame, first_label=0))
    assert {each.class_id for each in model.detect(frame)} == {0, 2}


@pytest.mark.parametrize(
    ("names", "expected"),
    [(None, ["0", "1"]), (["a", "b"], ["a", "b"]), (["__background__", "a", "b"], ["a", "b"])],
)
def test_names(names, expected):
    module = copy.deepcopy(small_detector("fasterrcnn"))
    module.names = names
    assert whybox.load_model(module).class_names == dict(enumerate(expected))


@pytest.mark.parametrize("names", [{1: "a", 2: "b"}, ["a"], list("abcd")])
def test_names_that_could_be_misread_are_refused(names):
    module = copy.deepcopy(small_detector("ssd"))
    module.names = names
    with pytest.raises(whybox.WhyboxError, match=r"model\.names.*invalid_config"):
        whybox.load_model(module)


def test_the_users_module_is_left_alone(module):
    module, frame = copy.deepcopy(module).double().train(), fly_frame("two-flies")
    prune.l1_unstructured(next(part for part in module.modules() if isinstance(part, nn.Conv2d)), "weight", 0.01)

    def state():
        parts = [
            (name, part.training, *map(len, (part._forward_hooks, part._forward_pre_hooks)))
            for name, part in module.named_modules()
        ]
        return parts, [(each.dtype, each.requires_grad, each.grad, each.sum().item()) for each in module.parameters()]

    before, random_state = state(), torch.get_rng_state()
    model = whybox.load_model(module, device="cpu")
    whybox.explain(model, frame, model.detect(frame)[0], method="gradcam")
    assert state() == before
    assert torch.equal(torch.get_rng_state(), random_state)


class NoEmptyBatch(nn.Module):
    def forward(self, x):
        return x.reshape(len(x), -1).view_as(x)


def lone_map():
    backbone = nn.Sequential(nn.Conv2d(3, 8, 7, 4), nn.ReLU(), nn.MaxPool2d(3, 3), NoEmptyBatch())
    backbone.out_channels = 8
    anchors, pool = AnchorGenerator(((32, 64),), ((1.0,),)), MultiScaleRoIAlign(["0"], 3, 2)
    return detection.FasterRCNN(backbone, 3, 100, 200, rpn_anchor_generator=anchors, box_roi_pool=pool)


def ssdlite():
    module = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=3)
    for norm in module.modules():
        norm.momentum = None
    with torch.no_grad():
        module.head(list(module.backbone(torch.randn(4, 3, 320, 320)).values()))
    return module


def mobilenet_rcnn():
    sizes = {"min_size": 160, "max_size": 256, "box_score_thresh": 0.01}
    return detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None, num_classes=3, **sizes)


@pytest.mark.parametrize(
    ("build", "layer"), [(lone_map, "backbone"), (ssdlite, "backbone.0"), (mobilenet_rcnn, "backbone.fpn.0")]
)
def test_other_backbones(build, layer):
    torch.manual_seed(0)
    module, frame = build().eval(), fly_frame("odd-size")
    model = whybox.load_model(module, device="cpu")
    assert_same(model.detect(frame), vendor_detections(module, frame), atol=1e-4)
    facts = capabilities(model)
    assert (facts["gradients"], facts["gradient_layers"][0]) == (True, layer)


def test_a_changed_forward_or_transform_fails_the_identity_check():
    frame = fly_frame("two-flies")
    for code in ("identity_check_failed", "preprocess_mismatch"):
        module = copy.deepcopy(small_detector("ssd"))
        if code == "preprocess_mismatch":
            module.transform.normalize = lambda image: image
        else:
            module.register_forward_hook(lambda _, __, out: [{**out[0], "scores": out[0]["scores"] * 0.9}])
        model = whybox.load_model(module, device="cpu")
        with pytest.raises(whybox.WhyboxError, match=code):
            whybox.explain(model, frame, model.detect(frame)[0])


def test_other_modules_are_unsupported():
    detector, odd_head = small_detector("ssd"), copy.deepcopy(small_detector("fcos"))
    del odd_head.head.regression_head.bbox_ctrness
    for other in (resnet18(), nn.Linear(2, 2), nn.Sequential(detector), detector.state_dict(), odd_head):
        with pytest.raises(whybox.WhyboxError, match=r"Give .*model_unsupported"):
            whybox.load_model(other)


def test_diverged_weights_are_an_error(module):
    module = copy.deepcopy(module)
    next(module.parameters()).data[:] = torch.nan
    with pytest.raises(whybox.WhyboxError, match="non_finite"):
        whybox.load_model(module, device="cpu").detect(fly_frame("two-flies"))


def test_a_frame_too_thin_to_resize():
    with pytest.raises(whybox.WhyboxError, match=r"too thin.*invalid_config"):
        whybox.load_model(small_detector("fcos")).detect(np.zeros((1, 900, 3), np.uint8))


def test_conformance(model):
    verdicts = list(check_model(model, fly_frame("two-flies")))
    assert [verdict for verdict in verdicts if verdict.status == "failed"] == []
    assert sum(verdict.status == "passed" for verdict in verdicts) > len(verdicts) / 2


def test_a_live_module_with_a_part_that_torchvision_does_not_run_is_refused_by_name():
    module = lone_map()
    module.roi_heads.attention = nn.Linear(4, 4)
    with pytest.raises(whybox.WhyboxError, match=r"weights in the layer roi_heads\.attention that take no part"):
        whybox.load_model(module, device="cpu")


def test_another_size_and_cap_give_what_a_module_built_with_them_gives():
    module, frame = lone_map().eval(), np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    model = whybox.load_model(module, imgsz=240, max_det=4, device="cpu")
    module.transform.min_size, module.transform.max_size, module.roi_heads.detections_per_img = (180,), 999, 4
    with torch.no_grad():
        (expected,) = module([torch.from_numpy(frame[..., ::-1].copy()).permute(2, 0, 1) / 255])
    np.testing.assert_allclose([found.box for found in model.detect(frame)], expected["boxes"], atol=1e-3)
    assert len(expected["boxes"]) == 4 and model.adapter.stored_options()["imgsz"] == 240
    with pytest.raises(whybox.WhyboxError, match="Drop --imgsz"):
        whybox.load_model(ssdlite(), imgsz=640)
