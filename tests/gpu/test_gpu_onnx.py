"""What ONNX Runtime is told on a machine with an NVIDIA GPU. A session on the CPU stands in for its CUDA provider."""

import sys
import types

import onnxruntime
import pytest

import whybox
from support.study import refusal
from whybox.demo._project import DETECTOR

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"


@pytest.fixture
def steps(monkeypatch):
    """The list gets `preload`, and the first provider of each session."""
    done = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers):
            done.append(providers[0])
            self.asked = [each if isinstance(each, str) else each[0] for each in providers]
            super().__init__(model, options, providers=[CPU])

        def get_providers(self):
            return self.asked

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: done.append("preload"))
    return done


@pytest.mark.parametrize(("variable", "option", "number"), [("", "auto", 0), ("1", "auto", 1), ("cpu", "cuda:2", 2)])
def test_cudas_libraries_are_loaded_first_and_its_arithmetic_is_exact(steps, monkeypatch, variable, option, number):
    monkeypatch.setenv("YORU_DEVICE", variable)
    assert whybox.load_model(DETECTOR, device=option).adapter.device == "cuda"
    assert steps == ["preload", (CUDA, {"device_id": number, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"})]


@pytest.mark.parametrize("variable", ["cpu", "mps"])
def test_yorus_variable_keeps_an_export_on_the_cpu(steps, monkeypatch, variable):
    monkeypatch.setenv("YORU_DEVICE", variable)
    assert whybox.load_model(DETECTOR).adapter.device == "cpu"
    assert steps == [CPU]


def test_an_export_cannot_be_put_on_apples_gpu(steps):
    with refusal("invalid_config", "cannot run on mps"):
        whybox.load_model(DETECTOR, device="mps")


def test_an_export_on_a_gpu_is_compared_with_yoru_on_the_cpu(steps, monkeypatch):
    devices = []

    def get_detector(backend, path, conf_thresh, iou_thresh, device):
        devices.append(device)

    monkeypatch.setitem(sys.modules, "yoru.libs.plugins", types.SimpleNamespace(get_detector=get_detector))
    monkeypatch.setattr("whybox.yoru.yoru_version", lambda: "2.0.0b4")
    reference = whybox.load_model(DETECTOR).adapter.reference()
    assert (reference.name, devices) == ("YORU 2.0.0b4 (onnx) on the CPU", ["cpu"])
    assert reference.compare_with.device == "cpu"
