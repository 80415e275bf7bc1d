"""Full-size checkpoints as YORU saves them. Each gets only a few passes, over a frame that it shrinks."""

import functools
import importlib.machinery
import os
import subprocess
import sys
import types

import pytest
import torch
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor

import whybox
from support.torchvision_models import full_detector, save_checkpoint, small_detector, strip_scene
from support.torchvision_vendor import assert_same, vendor_detections
from whybox._identity.detector import check_detector


@pytest.fixture(scope="module")
def trained():
    return functools.cache(lambda kind: full_detector(kind, [strip_scene()]))


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setattr(torch.hub, "download_url_to_file", lambda *_, **__: pytest.fail("a download was asked for"))


@pytest.fixture
def path(tmp_path):
    yield tmp_path / "best.pt"
    (tmp_path / "best.pt").unlink(missing_ok=True)


@pytest.mark.parametrize("kind", ["fasterrcnn", "maskrcnn", "ssd", "retinanet", "fcos"])
def test_checkpoint(kind, trained, path):
    module, frame = trained("fasterrcnn" if kind == "maskrcnn" else kind), strip_scene()[0]
    weights = module.state_dict()
    if kind == "maskrcnn":
        weights |= MaskRCNNHeads(256, [256] * 4, 1).state_dict(prefix="roi_heads.mask_head.")
        weights |= MaskRCNNPredictor(256, 256, 3).state_dict(prefix="roi_heads.mask_predictor.")
    model = whybox.load_model(save_checkpoint(path, kind, module, model_state_dict=weights), device="cpu")
    assert (model.backend, model.class_names) == ("yoru-torchvision", {0: "copulation", 1: "solo"})
    assert model.settings()["model_type"] == kind
    found = model.detect(frame)
    assert_same(found, vendor_detections(module, frame))
    assert found[0].class_name == "solo"
    if "rcnn" in kind:
        assert model.adapter.gradient_layers() == [f"backbone.fpn.{level}" for level in range(4)]
    if kind == "ssd":
        why, locator = whybox.explain(model, frame, found[0], method="gradcam"), found[0].candidate.locator
        assert model.findings["verified"]
        assert why.summary["gradcam_layer"] == f"backbone.{locator['level']}"
        assert (why.summary["gradcam_stride"], why.summary["gradient_support"]) == (locator["step"], 9)
        assert list(locator) == ["level", "step", "grid_y", "grid_x", "box"]
        assert [level.stride for level in model.adapter.levels] == [8, 16, 32, 64, 100, 300]
        assert model.adapter.numbering(model.adapter.transform((480, 640))).count == 8732
    if kind in ("retinanet", "fcos"):
        assert [level.stride for level in model.adapter.levels] == [8, 16, 32, 64, 128]


def test_half_precision_weights_run_in_float32(trained, path):
    halves = {key: tensor.half() for key, tensor in trained("ssd").state_dict().items()}
    model = whybox.load_model(save_checkpoint(path, "ssd", trained("ssd"), model_state_dict=halves, names=None))
    assert (model.settings()["precision"], model.detect(strip_scene()[0])[0].class_name) == ("fp32", "1")


def test_yoru_is_the_reference_where_it_is_installed(trained, path, monkeypatch):
    frame, calls = strip_scene()[0], []
    keys = ("x1", "y1", "x2", "y2", "conf", "class_id")
    records = [dict(zip(keys, row, strict=True)) for row in vendor_detections(trained("ssd"), frame, 0.3).tolist()]

    def get_detector(*arguments, **options):
        calls.append((arguments, options))
        return types.SimpleNamespace(names={0: "copulation", 1: "solo"}, detect=lambda _: records)

    for name in ("yoru", "yoru.libs", "yoru.libs.plugins"):
        package = types.ModuleType(name)
        vars(package).update(__spec__=importlib.machinery.ModuleSpec(name, None), __version__="2.0.0")
        package.get_detector = get_detector
        monkeypatch.setitem(sys.modules, name, package)
    model = whybox.load_model(save_checkpoint(path, "ssd", trained("ssd")), conf=0.3)
    found = model.detect(frame)
    check = check_detector(model.adapter, frame, found)
    assert (check.status, check.reference) == ("passed", "YORU 2.0.0 (torchvision)")
    assert calls == [(("torchvision", str(path)), {"conf_thresh": 0.3, "iou_thresh": 0.45})]
    records[0]["x1"] += 0.01
    assert check_detector(model.adapter, frame, found).status == "failed"


def test_a_wrong_class_count_is_refused(trained, path):
    with pytest.raises(whybox.WhyboxError, match=r"3 classes.*model_load_failed"):
        whybox.load_model(save_checkpoint(path, "ssd", trained("ssd"), num_classes=3))


@pytest.mark.parametrize(
    ("save", "remedy"),
    [
        (lambda module, path: torch.save(module.state_dict(), path), "model_state_dict"),
        (lambda module, path: torch.save({"model": module.state_dict()}, path), "model_state_dict"),
        (torch.save, "pickled module"),
        (lambda module, path: save_checkpoint(path, "resnet", module), "one of maskrcnn"),
        (lambda module, path: save_checkpoint(path, "ssd", module), "another backbone"),
        (lambda module, path: save_checkpoint(path, "fasterrcnn", module), "another backbone"),
        (lambda module, path: torch.save(torch.nn.Linear(4, 2).state_dict(), path), "Give one of"),
    ],
)
def test_other_files_are_unsupported(path, save, remedy):
    save(small_detector("fasterrcnn"), path)
    with pytest.raises(whybox.WhyboxError, match=rf"best\.pt.*{remedy}.*model_unsupported"):
        whybox.load_model(path)


def test_a_checkpoint_that_would_run_code_is_refused(path, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(whybox.WhyboxError, match=r"could run code.*model_load_failed"):
        whybox.load_model(save_checkpoint(path, "ssd", small_detector("ssd"), epoch=MakesAFolder()))
    assert not (tmp_path / "ran").exists()


def test_discovery_imports_no_torch():
    code = "import sys, whybox_torchvision as plugin; plugin.whybox_adapters(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
