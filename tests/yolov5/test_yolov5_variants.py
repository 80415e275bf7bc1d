"""Against the `yolov5` package, Captum and pytorch-grad-cam, on seeded weights."""

import numpy as np
import pytest

import whybox
from support.fitting import fly_examples
from support.yolov5_models import CLASS_NAMES, OCCLUSION, VARIANTS, blob_frame, shapes_for, write_fly_detector
from whybox.geometry import box_iou


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_detects_as_the_package_does(written, name):
    model, known = whybox.load_model(written / f"{name}.pt", device="cpu"), np.load(written / f"{name}.npz")
    assert model.class_names == dict(enumerate(CLASS_NAMES))
    levels = set()
    for height, width in shapes_for(name):
        found, rows = model.detect(blob_frame((height, width))), known[f"{height}x{width}"]
        # Equal scores may come in either order.
        found = sorted(found, key=lambda d: (-d.score, *d.box))
        rows = rows[np.lexsort((*rows[:, 3::-1].T, -rows[:, 4]))]
        assert [d.class_id for d in found] == rows[:, 5].tolist()
        np.testing.assert_allclose([d.box for d in found], rows[:, :4], rtol=0, atol=1e-3)
        np.testing.assert_allclose([d.score for d in found], rows[:, 4], rtol=0, atol=1e-4)
        levels |= {d.candidate.locator["stride"] for d in found}
    assert levels == {8, 16, 32, *([64] if name == "s6" else [])}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_has_a_gradient_in_one_cell(written, name):
    model, frame = whybox.load_model(written / f"{name}.pt", device="cpu"), blob_frame((128, 640))
    why = whybox.explain(model, frame, model.detect(frame)[0], method="gradcam")
    assert why.summary["gradient_support"] == 1
    assert why.summary["gradcam_stride"] == why.target.candidate.locator["stride"]


@pytest.fixture(scope="module")
def best(written):
    model, known = whybox.load_model(written / "n.pt", device="cpu"), np.load(written / "maps.npz")
    frame = blob_frame(OCCLUSION["frame_shape"])
    target = model.detect(frame)[0]
    assert target.candidate.index == known["candidate"]
    return model, frame, target, known


def test_occlusion_is_captums(best):
    *subject, known = best
    settings = {key: value for key, value in OCCLUSION.items() if key != "frame_shape"}
    why = whybox.explain(*subject, region="full", **settings)
    assert np.ptp(known["occlusion"]) > 0.1
    np.testing.assert_allclose(why.map, known["occlusion"], rtol=0, atol=1e-4)


@pytest.mark.parametrize("layer", ["auto", "model.4", "model.9", "model.13"])
def test_gradcam_is_pytorch_grad_cams_but_for_its_rescaling(best, layer):
    *subject, known = best
    why = whybox.explain(*subject, method="gradcam", layer=layer)
    rescaled = (why.map - why.map.min()) / np.ptp(why.map)
    np.testing.assert_allclose(rescaled, known[why.summary["gradcam_layer"]], rtol=0, atol=1e-3)


def test_fitted_detector_finds_the_flies_and_nothing_else(tmp_path):
    model = whybox.load_model(write_fly_detector("s", tmp_path), device="cpu")
    assert sum(weights.numel() for weights in model.adapter.trunk.parameters()) > 7e6
    for frame, boxes, classes in fly_examples():
        found = model.detect(frame)
        assert sorted(d.class_id for d in found) == sorted(classes)
        assert all(d.score > 0.5 and box_iou(boxes, d.box).max() > 0.7 for d in found)
        assert (model.adapter.all_candidates(frame).values["confidence"] > 0.25).sum() >= 3 * len(found)
