"""The engine on ONNX graphs, against ONNX Runtime."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

import whybox
from support import ultralytics_models, yolov5_models
from support.exactness import compare_engines, into_corner, nearest
from support.random_exports import random_export, runner
from support.random_networks import compare, compare_whole_pass
from support.shared import fly_frame
from whybox._identity.detector import largest_differences
from whybox_engine._cpu.network import CpuNetwork
from whybox_engine._onnx.export import Export
from whybox_engine._onnx.graph import graph_of
from whybox_engine._steps import Attention

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("first", range(0, 200, 100))
def test_random_graphs(first):
    computed = 0
    for seed in range(first, first + 100):
        print("seed", seed)
        model, image = random_export(seed)
        export, plain, image = Export(model, image.shape), runner(model), torch.from_numpy(image)
        network = CpuNetwork(graph_of(export, export.nodes, [export.output]))
        run = lambda x, plain=plain: [torch.from_numpy(plain(x.numpy()))]  # noqa: E731
        computed += len(compare(network, run, image, seed))
        compare_whole_pass(network, run, image)
    assert computed > 200


@pytest.fixture(scope="module", params=["yolov5n", "yolo11n", "yolo11n-obb"])
def export(request, flies, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("export")
    vendor = yolov5_models if name == "yolov5n" else ultralytics_models
    return vendor.write_export(flies / "models" / f"{name}.pt", folder)


def test_touching_flies_and_a_fly_that_the_edge_cuts(export):
    model, touching = whybox.load_model(export, device="cpu"), fly_frame("close-flies")
    cut = fly_frame("two-flies")
    cut = into_corner(cut, model.detect(cut)[0].box, right=True, cut=4)
    for frame, target, identity in [
        (touching, model.detect(touching)[0], None),
        (cut, nearest(model.detect(cut), 640, 0), "redetect"),
    ]:
        settings = {"identity": identity} if identity else {}
        found = compare_engines(model, frame, target, region="box", stride=40, include_ambiguous=True, **settings)
        assert found.differing == []
        assert found.largest < 1e-4


def test_the_head_is_recognised_so_that_only_some_cells_are_read(export):
    adapter = whybox.load_model(export, device="cpu").adapter
    host = adapter.accelerator.host(adapter, fly_frame("two-flies"))
    assert host.grids().reach


def test_many_frames(export):
    model = whybox.load_model(export, device="cpu")
    frames = [np.roll(fly_frame("two-flies"), shift, axis=1) for shift in range(64)]
    many = model.adapter.accelerator.detect_many(model.adapter, frames)
    for place in (0, 1, 63):
        score, box = largest_differences(many[place], model.detect(frames[place]))
        assert many[place]
        assert score < 1e-4
        assert box < 0.01


@pytest.mark.parametrize("export", ["yolo11n"], indirect=True)
def test_no_torch_is_imported(export, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), fly_frame("two-flies"))
    program = (
        "import sys, whybox; model = whybox.load_model(sys.argv[1], device='cpu');"
        "why = whybox.explain(model, 'a.png', model.detect('a.png')[0], stride=60);"
        "print(why.engine['used'], 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, export], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["incremental", "False"], done.stderr


@pytest.mark.parametrize("export", ["yolo11n"], indirect=True)
def test_a_network_can_be_built_again_as_after_ctrl_c(export):
    adapter = whybox.load_model(export, device="cpu").adapter
    host = adapter.accelerator.host(adapter, fly_frame("two-flies"))
    first, second = ([type(step.operation) for step in host.new_network().graph.steps] for _ in range(2))
    assert Attention in first
    assert first == second


@pytest.mark.parametrize("export", ["yolo11n"], indirect=True)
def test_an_engine_that_cannot_be_imported_leaves_plain_passes(export, monkeypatch):
    monkeypatch.setitem(sys.modules, "whybox_engine._onnx.host", None)
    model, frame = whybox.load_model(export, device="cpu"), fly_frame("two-flies")
    assert model.adapter.accelerator.detect_many(model.adapter, [frame] * 64) is None
    why = whybox.explain(model, frame, model.detect(frame)[0], region="box", stride=999)
    assert why.engine["used"] == "full"
    assert "whybox_engine._onnx.host" in why.engine["reason"]
