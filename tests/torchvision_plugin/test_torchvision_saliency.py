"""Occlusion, Grad-CAM and misses, against plain loops over torchvision's own forward pass."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

import whybox
from support.shared import fly_frame
from support.slopes import assert_deep_gradients
from support.torchvision_models import fly_scenes, small_detector
from support.torchvision_vendor import vendor_detections, vendor_held

COARSE = {"patch_size": 64, "stride": 40, "context_scale": 1.5, "baseline_value": 150}


def hidden(frame, why):
    """Each patch's row of the results, and the frame with that patch hidden."""
    rows = [row for row in why.result.rows if row["kind"] == "patch"]
    assert len(rows) > 8
    for row in rows:
        edited = frame.copy()
        edited[row["y0"] : row["y1"], row["x0"] : row["x1"]] = 150
        yield row, edited


@pytest.mark.parametrize(("engine", "score", "batch"), [("auto", "confidence", 1), ("full", "cls_logit", 3)])
def test_occlusion_of_a_fixed_candidate(module, model, engine, score, batch):
    frame = fly_frame("odd-size")
    target = model.detect(frame)[0]
    settings = {**COARSE, "patch_size": 90, "stride": 50}
    why = whybox.explain(model, frame, target, engine=engine, score=score, batch_size=batch, **settings)
    for row, edited in hidden(frame, why):
        with torch.no_grad():
            held = vendor_held(module, edited, target)
        assert row["perturbed_score"] == pytest.approx(float(getattr(held, score)), abs=1e-4)
        assert (row["status"], row["candidate_kept"]) == ("ok", held.kept)
    assert why.summary["noop_delta"] == 0
    assert 0 < why.summary["n_candidate_dropped"] < why.summary["n_perturbations"]


def test_occlusion_with_redetection(module, model):
    frame = fly_frame("two-flies")
    target = model.detect(frame)[0]
    why = whybox.explain(model, frame, target, identity="redetect", **COARSE)
    for row, edited in hidden(frame, why):
        found = vendor_detections(module, edited)
        overlap = box_iou(torch.tensor(found[:, :4]), torch.tensor([target.box]))[:, 0].numpy()
        same = found[(overlap >= 0.5) & (found[:, 5] == target.class_id)]
        lost = "class_changed" if (overlap >= 0.5).any() else "unmatched" if overlap.any() else "disappeared"
        assert row["status"] == [lost, "matched", "ambiguous"][min(len(same), 2)]
        assert row["perturbed_score"] == (pytest.approx(same[0, 4], abs=1e-4) if len(same) == 1 else None)
    assert 0 < why.summary["n_matched"] < why.summary["n_perturbations"]


@pytest.mark.parametrize("kind", ["fasterrcnn", "ssd", "retinanet", "fcos"])
def test_occlusion_peaks_on_the_chosen_fly(model):
    frame = fly_frame("odd-size")
    for target in model.detect(frame)[:2]:
        why = whybox.explain(model, frame, target, region="full", patch_size=130, stride=130, baseline="image_mean")
        x0, y0, x1, y1 = why.arrays["patch_xyxy"][why.summary["max_delta_patch_id"]]
        assert target.box[0] < (x0 + x1) / 2 < target.box[2]
        assert target.box[1] < (y0 + y1) / 2 < target.box[3]


def test_deeper_gradients_and_scrambled_weights(model):
    assert_deep_gradients(model, fly_frame("two-flies"))


def test_gradcam(kind, module, model):
    frame = fly_frame("two-flies")
    before = model.detect(frame)
    target = before[0]
    why = whybox.explain(model, frame, target, method="gradcam")
    assert model.detect(frame) == before
    assert why.summary["gradient_score"] == pytest.approx(target.score, abs=1e-5)

    level = target.candidate.locator["fpn_level" if "rcnn" in kind else "level"]
    assert why.summary["gradcam_layer"] == f"backbone.{'' if kind == 'ssd' else 'fpn.'}{level}"
    assert why.summary["gradcam_stride"] == (4 if "rcnn" in kind else 8) * 2**level
    held = vendor_held(module, frame, target)
    features = held.features[str(level)]
    (gradient,) = torch.autograd.grad(held.confidence, features)
    cam = (gradient.mean(dim=(2, 3), keepdim=True) * features).sum(dim=1)[0].detach().numpy()
    np.testing.assert_allclose(why.arrays["cam_feature"], cam, rtol=0, atol=1e-3 * np.abs(cam).max())
    assert why.summary["gradient_support"] == gradient[0].any(dim=0).sum()
    assert why.arrays["cam"].shape == frame.shape[:2]
    assert any("not specific to one animal" in note for note in why.result.notes)


def test_gradcam_at_other_layers(kind, model):
    frame = fly_frame("two-flies")
    target = model.detect(frame)[0]
    early = whybox.explain(model, frame, target, method="gradcam", layer="backbone.body.stage2")
    assert early.summary["gradcam_stride"] == 4
    with pytest.raises(whybox.WhyboxError, match="gradients_unavailable"):
        whybox.explain(model, frame, target, method="gradcam", layer=model.adapter.gradient_layers()[-1])
    with pytest.raises(whybox.WhyboxError, match="invalid_config"):
        whybox.explain(model, frame, target, method="gradcam", layer="roi_heads.box_roi_pool")


def test_scores_on_offer(kind, model):
    probability = "cls_prob" if kind in ("retinanet", "fcos") else "cls_softmax"
    assert set(model.scores) == {"confidence", probability, "cls_logit"}
    found = model.detect(fly_frame("two-flies"))[0]
    if probability == "cls_prob":
        np.testing.assert_allclose(found.values["cls_prob"], 1 / (1 + np.exp(-found.values["cls_logit"])), atol=1e-6)
    else:
        assert found.values["cls_softmax"][found.class_id] == found.score


@pytest.mark.parametrize("name", ["solo", "copulation"])
def test_a_miss(module, name):
    frame, boxes, _ = fly_scenes()[0]
    model = whybox.load_model(module, conf=0.9999, device="cpu")
    assert not model.detect(frame)
    miss = model.candidate_at(frame, tuple(boxes[0].tolist()), name)
    assert miss.class_name == name
    assert box_iou(torch.tensor([miss.box]), torch.tensor(boxes[:1])) >= 0.5
    assert (miss.score > 0.5) == (name == "solo")
    with torch.no_grad():
        assert miss.score == pytest.approx(float(vendor_held(module, frame, miss).confidence), abs=1e-5)
    why = whybox.explain(model, frame, miss, region="box", patch_size=80, stride=80)
    assert why.summary["n_candidate_dropped"] == why.summary["n_ok"] > 0
    assert whybox.explain(model, frame, miss, method="gradcam", score="cls_logit").summary["gradient_support"] > 0


def test_a_miss_that_was_never_proposed():
    module, (frame, boxes, _) = copy.deepcopy(small_detector("fasterrcnn")), fly_scenes()[0]
    module.rpn.score_thresh = 1.0
    model = whybox.load_model(module, device="cpu")
    assert not model.detect(frame)
    miss = model.candidate_at(frame, tuple(boxes[0].tolist()), "solo")
    assert (miss.candidate.locator["proposal"], miss.score > 0.5) == (None, True)
    assert whybox.explain(model, frame, miss, method="gradcam").summary["gradient_support"] > 0


@pytest.mark.parametrize("miss", [False, True])
def test_a_target_is_found_again_in_a_later_run(flies, tmp_path, module, miss):
    where = {"box": (212, 218, 325, 310), "class_": "copulation"} if miss else {"detection": 0}
    settings = {"region": "box", "patch_size": 80, "stride": 80}
    model = whybox.load_model(module, device="cpu")
    first = whybox.explain_source(model, flies / "frames" / "two-flies.png", tmp_path, **where, **settings)
    again = whybox.run(tmp_path, model=model, **settings)
    (one,), (other,) = first.results, again.results
    assert (other["status"], other["reproduction"]) == ("ok", "same_candidate")
    assert float(other["delta_score"]) == pytest.approx(float(one["delta_score"]), abs=1e-5)


@pytest.mark.parametrize("box", [None, [1, 2, 3], [5, 5, 1, 9], [0, 0, "9", 9], [0, 0, float("nan"), 9]])
def test_a_proposal_without_a_box_cannot_be_held(box):
    model, frame = whybox.load_model(small_detector("fasterrcnn")), fly_frame("two-flies")
    target = dataclasses.replace(model.detect(frame)[0], candidate=whybox.Candidate(0, {"proposal_box": box}))
    with pytest.raises(whybox.WhyboxError, match="score_unavailable"):
        model.adapter.predict([frame], target)


def test_gradcam_works_in_the_callers_inference_mode(module, model):
    frame = fly_frame("two-flies")
    with torch.inference_mode():
        loaded_there = whybox.load_model(module, device="cpu")
        target = loaded_there.detect(frame)[0]
        why = whybox.explain(loaded_there, frame, target, method="gradcam")
    np.testing.assert_array_equal(why.map, whybox.explain(model, frame, target, method="gradcam").map)
