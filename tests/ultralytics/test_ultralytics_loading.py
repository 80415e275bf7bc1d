"""Checkpoints in the states that trainers leave them in, live models, refusals, and what importing leaves behind."""

import json
import os
import pathlib
import subprocess
import sys
import types

import numpy as np
import pytest
import torch

import whybox
from support.shared import fly_frame
from support.ultralytics_models import (
    BEFORE_8_4,
    assert_same,
    build_network,
    open_with_vendor,
    rows,
    save_checkpoint,
    vendor,
    vendor_rows,
)
from whybox._identity.detector import check_detector


def network_in(path):
    vendor("nn.tasks")
    return torch.load(path, weights_only=False)["model"]


def refusal(model, **options):
    with pytest.raises(whybox.WhyboxError) as caught:
        whybox.load_model(model, **options)
    return caught.value


@pytest.mark.parametrize("family", ["yolov8n", "yolo26n-obb", "rtdetr"])
def test_an_unfinished_trainings_checkpoint(family, checkpoint, tmp_path):
    original = torch.load(checkpoint(family), weights_only=False)
    network = original["model"]
    network.args, network.nc = vendor("cfg").get_cfg(), 2
    network.criterion = network.init_criterion()
    records = {"best_fitness": np.float64(0.5), "optimizer": torch.optim.SGD(network.parameters()).state_dict()}
    arguments = {**original["train_args"], "data": pathlib.PureWindowsPath("C:/実験/data.yaml")}
    torch.save({"model": None, "ema": network, "train_args": arguments, **records}, tmp_path / "最後.bin")
    frame = fly_frame("two-flies")
    expected = rows(whybox.load_model(checkpoint(family), device="cpu").detect(frame))
    assert_same(whybox.load_model(tmp_path / "最後.bin", device="cpu").detect(frame), expected)


def test_a_fused_checkpoint_keeps_the_head_that_is_left(checkpoint, tmp_path):
    network, frame = network_in(checkpoint("yolo26n")).float(), fly_frame("two-flies")
    network.end2end = True
    path = save_checkpoint(network.fuse(verbose=False), tmp_path / "fused.pt", 256)
    model = whybox.load_model(path, device="cpu")
    assert model.settings()["end_to_end"]
    assert_same(model.detect(frame), vendor_rows(open_with_vendor(path), frame))


def test_a_box_with_an_empty_mask_is_kept_and_passes_the_identity_check(checkpoint, model_of):
    live, frame = open_with_vendor(checkpoint("yolov8n-seg")), fly_frame("two-flies")
    for coefficients in live.model.model[-1].cv4:
        coefficients[-1].bias.data.fill_(-1)
    model = whybox.load_model(live, device="cpu")
    assert len(vendor_rows(live, frame)) == 0
    assert model.detect(frame) == model_of("yolov8n-seg").detect(frame)
    assert check_detector(model.adapter, frame, model.detect(frame)).status == "passed"


def test_the_two_heads_are_told_apart(model_of, checkpoint):
    many, one = model_of("yolo26n"), model_of("yolo26n end to end")
    assert (many.settings()["end_to_end"], one.settings()["end_to_end"]) == (False, True)
    assert "ultralytics-end-to-end" in many.adapter.notes[0]
    assert refusal(checkpoint("yolov8n"), adapter="ultralytics-end-to-end").code == "model_unsupported"


def test_the_shortcut_of_yolo26_is_never_left_out(checkpoint, tmp_path):
    network, frame = network_in(checkpoint("yolo11n")), fly_frame("two-flies")
    without = rows(whybox.load_model(checkpoint("yolo11n"), device="cpu").detect(frame))
    (pooling,) = (layer for layer in network.modules() if type(layer).__name__ == "SPPF")
    pooling.add = True
    path = save_checkpoint(network, tmp_path / "best.pt")
    if BEFORE_8_4:
        assert "has a layer of YOLO26" in refusal(path).message
    else:
        assert not np.array_equal(rows(whybox.load_model(path, device="cpu").detect(frame)), without)


def test_an_input_size_past_the_limit(checkpoint, tmp_path):
    path = save_checkpoint(network_in(checkpoint("yolov8n")), tmp_path / "best.pt", 8032)
    assert "over the limit of 64 megapixels" in refusal(path).message


@pytest.mark.parametrize("imgsz", [250, [160, 288], "224"])
def test_the_input_is_the_vendors_at_any_size_and_shape(imgsz, checkpoint, tmp_path):
    path = save_checkpoint(network_in(checkpoint("yolov8n")), tmp_path / "best.pt", imgsz)
    adapter, theirs = whybox.load_model(path, device="cpu").adapter, open_with_vendor(path)
    random, corners = np.random.default_rng(0), np.array([[20, 9, 31, 25]], np.float32)
    vendor_rows(theirs, fly_frame("two-flies"))
    lines = [] if BEFORE_8_4 else [(1, 900), (900, 1)]  # on these, 8.3 itself fails
    for shape in [*lines, (33, 33), *random.integers(20, 900, (40, 2)).tolist()]:
        frame = random.integers(0, 256, (*shape, 3), np.uint8)
        expected = theirs.predictor.preprocess([frame])[0].numpy()
        np.testing.assert_array_equal(adapter.network_input(frame), expected)
        back = vendor("utils.ops").scale_boxes(expected.shape[1:], torch.tensor(corners), shape)
        np.testing.assert_array_equal(adapter.transform(tuple(shape)).boxes_to_frame(corners), back)


@pytest.mark.parametrize("family", ["yolov8n", "rtdetr"])
def test_a_live_model_is_explained_and_left_as_it_was(family, checkpoint, model_of):
    live, frame = open_with_vendor(checkpoint(family)), fly_frame("two-flies")
    live.model.train()
    before = {name: tensor.clone() for name, tensor in live.model.state_dict().items()}
    for given in (live, live.model):
        model = whybox.load_model(given, device="cpu")
        assert model.backend == model_of(family).backend
        assert_same(model.detect(frame), rows(model_of(family).detect(frame)))
    assert whybox.explain(model, frame, model.detect(frame)[0], method="gradcam").map.shape == frame.shape[:2]
    after = live.model.state_dict()
    assert after.keys() == before.keys() and all(torch.equal(after[name], before[name]) for name in before)
    assert all(layer.training and not layer._forward_hooks for layer in live.model.modules())


@pytest.mark.parametrize("family", ["yolov8n", "rtdetr"])
def test_gradcam_works_in_the_callers_inference_mode(family, checkpoint, model_of):
    frame = fly_frame("two-flies")
    with torch.inference_mode():
        loaded_there = whybox.load_model(checkpoint(family), device="cpu")
        target = loaded_there.detect(frame)[0]
        why = whybox.explain(loaded_there, frame, target, method="gradcam")
    np.testing.assert_array_equal(why.map, whybox.explain(model_of(family), frame, target, method="gradcam").map)


def test_the_iou_is_shown_only_where_there_is_nms(model_of):
    shown = ["iou 0.45" in repr(model_of(case)) for case in ("yolo26n", "yolo26n end to end", "rtdetr")]
    assert shown == [True, False, False]


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("how", ["os", "layer", "helper"])
def test_a_checkpoint_that_would_run_code_is_refused_first(how, checkpoint, tmp_path):
    marker = tmp_path / "ran"
    call = {
        "os": Call(os.mkdir, str(marker)),
        "layer": Call(vendor("nn.tasks").DetectionModel, "yolov8n.yaml"),
        "helper": Call(vendor("utils.files").increment_path, str(marker), False, "", True),
    }[how]
    path = save_checkpoint(network_in(checkpoint("yolov8n")), tmp_path / "best.pt", extra=call)
    assert refusal(path).code == "model_load_failed"
    assert not marker.exists()
    if how != "layer":
        torch.load(path, weights_only=False)
        assert marker.exists()


@pytest.mark.parametrize("how", ["called", "kept"])
def test_a_loss_is_not_left_for_yoru_to_construct(how, checkpoint, tmp_path):
    network, loss = network_in(checkpoint("yolov8n")), vendor("utils.loss").v8DetectionLoss
    path = save_checkpoint(network, tmp_path / "best.pt", extra=Call(loss, network) if how == "called" else loss)
    assert refusal(path).code == "model_load_failed"


def test_models_that_give_no_boxes_are_unsupported(tmp_path):
    classifier = build_network("yolov8n-cls")
    with_depth = vendor("nn.tasks").DetectionModel("yolov8n.yaml", ch=4, nc=2, verbose=False)
    for given, cause in (
        (classifier, "classifier"),
        (save_checkpoint(classifier, tmp_path / "best.pt"), "classifier"),
        (save_checkpoint(with_depth, tmp_path / "depth.pt"), "4 channels"),
        (save_checkpoint(with_depth.model[0], tmp_path / "layer.pt"), "no whole network"),
    ):
        error = refusal(given)
        assert error.code == "model_unsupported" and cause in error.message


def test_a_layer_of_another_version_is_named(checkpoint, tmp_path, monkeypatch):
    network, blocks = network_in(checkpoint("yolov8n")), vendor("nn.modules.block")
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "Novel", type("Novel", (blocks.C2f,), {"__module__": blocks.__name__}), raising=False)
        network.model[2].__class__ = blocks.Novel
        path = save_checkpoint(network, tmp_path / "best.pt")
    assert "Novel, which is no layer of ultralytics 8." in refusal(path).message


@pytest.mark.parametrize(("shift", "status"), [(0, "passed"), (0.01, "failed")])
def test_yoru_is_the_reference_where_it_is_installed(shift, status, model_of, monkeypatch):
    def get_detector(backend, path, conf_thresh, iou_thresh, device):
        assert (backend, device) == ("ultralytics", "cpu")
        theirs = open_with_vendor(path)

        def detect(frame):
            found = vendor_rows(theirs, frame, conf=conf_thresh, iou=iou_thresh)
            found[:, :4] += shift
            return [dict(zip(("x1", "y1", "x2", "y2", "conf", "class_id"), row, strict=True)) for row in found]

        return types.SimpleNamespace(names=theirs.names, detect=detect)

    monkeypatch.setitem(sys.modules, "yoru.libs.plugins", types.SimpleNamespace(get_detector=get_detector))
    monkeypatch.setattr("whybox.yoru.yoru_version", lambda: "2.0.0b4")
    model, frame = model_of("yolov8n"), fly_frame("two-flies")
    check = check_detector(model.adapter, frame, model.detect(frame))
    assert (check.reference, check.status) == ("YORU 2.0.0b4 (ultralytics)", status), check.reason


def test_the_identity_check_sends_no_usage_events_however_ultralytics_was_imported(model_of, checkpoint, monkeypatch):
    sent, model, frame = [], model_of("yolov8n"), fly_frame("two-flies")
    owner = vendor("utils.callbacks.hub" if BEFORE_8_4 else "utils.events")
    monkeypatch.setattr(owner, "events", lambda *event: sent.append(event))
    assert check_detector(model.adapter, frame, model.detect(frame)).status == "passed"
    assert not sent
    vendor_rows(open_with_vendor(checkpoint("yolov8n")), frame)
    assert sent


GUARDED = """
import json, os, sys
import cv2, numpy, PIL.Image, torch

tried = []

def guard(event, arguments):
    if event.startswith(("socket.", "subprocess.", "urllib.", "os.system", "os.exec", "os.posix_spawn", "os.spawn")):
        tried.append(event)
        raise PermissionError(event)

def state():
    patched = [id(thing) for thing in (torch.save, cv2.imread, PIL.Image.open)]
    shown = [repr(numpy.ones(90) / 3), repr(torch.ones(90) / 3)]
    return [dict(os.environ), cv2.getNumThreads(), torch.get_num_threads(), patched, shown]

cv2.setNumThreads(3), torch.set_num_threads(2)
before = state()
sys.addaudithook(guard)
import whybox
model = whybox.load_model(sys.argv[1], device="cpu")
whybox.explain(model, sys.argv[2], model.detect(sys.argv[2])[0], method="gradcam")
facts = {"tried": list(tried), "unchanged": state() == before, "verified": model.findings["verified"]}
facts["heavy"] = sorted({"ultralytics_platform", "sentry_sdk", "torchvision", "matplotlib"} & sys.modules.keys())
facts["switches"] = [getattr(sys.modules["ultralytics.utils"], name) for name in ("ONLINE", "AUTOINSTALL")]
try:
    os.system("exit")
except PermissionError:
    print(json.dumps(facts))
"""


def test_no_socket_process_file_or_setting_is_touched(checkpoint, flies, tmp_path):
    dropped = ("PYTEST", "GITHUB", "YOLO", "OMP", "XDG")  # ultralytics is quieter under pytest and in CI
    environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(tmp_path))
    command = [sys.executable, "-c", GUARDED, checkpoint("yolov8n"), flies / "frames" / "two-flies.png"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    expected = {"tried": [], "unchanged": True, "verified": True, "heavy": [], "switches": [False, False]}
    assert json.loads(done.stdout) == expected
    assert list(tmp_path.iterdir()) == []
