"""The choice of device, and the arithmetic on it."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

import whybox
from support.pretend_gpu import pretend_gpu
from support.shared import ROOT, fly_frame
from whybox.torchkit import choose_device, running

CUDA = torch.device("cuda", 0)


@pytest.fixture
def machine(monkeypatch):
    def set_up(gpus, variable=None):
        monkeypatch.setattr("torch.cuda.is_available", lambda: "cuda" in gpus)
        monkeypatch.setattr("torch.cuda.device_count", lambda: gpus.count("cuda"))
        monkeypatch.setattr("torch.backends.mps.is_available", lambda: "mps" in gpus)
        if variable is not None:
            monkeypatch.setenv("YORU_DEVICE", variable)

    return set_up


@pytest.mark.parametrize(
    ("gpus", "variable", "option", "chosen"),
    [
        ("", None, "auto", "cpu"),
        ("cuda cuda", None, "auto", "cuda:0"),
        ("cuda mps", None, "auto", "cuda:0"),
        ("mps", None, "auto", "mps:0"),
        ("cuda cuda", None, "cpu", "cpu"),
        ("cuda cuda", None, "cuda:1", "cuda:1"),
        ("cuda", "cpu", "auto", "cpu"),
        ("cuda", " CPU ", "auto", "cpu"),  # as `set YORU_DEVICE=CPU && whybox` leaves it
        ("cuda cuda", "cuda:1", "auto", "cuda:1"),
        ("cuda cuda", "1", "auto", "cuda:1"),
        ("cuda mps", "mps", "auto", "mps:0"),
        ("cuda", "", "auto", "cuda:0"),
        ("cuda", "auto", "auto", "cuda:0"),
        ("cuda", "cpu", "cuda", "cuda:0"),
        ("", "tpu", "cpu", "cpu"),
    ],
)
def test_the_device_is_chosen_as_in_yoru(machine, gpus, variable, option, chosen):
    machine(gpus, variable)
    assert str(choose_device(option)) == chosen


@pytest.mark.parametrize(
    ("variable", "option", "words"),
    [
        (None, "cuda:1", "no device cuda:1: torch"),
        (None, "mps", "no device mps"),
        ("cuda:1", "auto", "which the variable YORU_DEVICE asks for"),
        ("0,1", "auto", "YORU_DEVICE is '0,1'"),
    ],
)
def test_a_device_that_is_not_there_is_an_error(machine, variable, option, words):
    machine("cuda", variable)
    with pytest.raises(whybox.WhyboxError, match=words) as caught:
        choose_device(option)
    assert caught.value.code == "invalid_config"


def flags():
    cudnn = torch.backends.cudnn
    return cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32, torch.get_float32_matmul_precision()


EXACT = (True, False, False, "highest")


def test_a_thread_that_ends_its_pass_leaves_the_arithmetic_of_another_exact(gpu, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    before = flags()
    entered = threading.Event()
    may_leave = threading.Event()

    def first_pass():
        with running(CUDA):
            entered.set()
            may_leave.wait()

    first = threading.Thread(target=first_pass)
    first.start()
    entered.wait()
    with running(CUDA):
        may_leave.set()
        first.join()
        within = flags()
    assert (within, flags()) == (EXACT, before)


NEWER_SETTING = """
import torch
from support.pretend_gpu import any_gpu
from whybox.torchkit import running
settings = torch.backends.cuda.matmul, torch.backends.cudnn.conv
for each in settings:
    each.fp32_precision = "tf32"
with any_gpu(), running(torch.device("cuda", 0)):
    print(*(each.fp32_precision for each in settings))
print(*(each.fp32_precision for each in settings))
"""


@pytest.mark.skipif(torch.__version__ < "2.9", reason="torch before 2.9 has no fp32_precision")
def test_tf32_that_the_caller_chose_in_the_newer_way_is_off_for_a_pass():
    """The setting cannot be taken back, so it needs a process of its own."""
    done = subprocess.run([sys.executable, "-c", NEWER_SETTING], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.stdout.split() == ["ieee", "ieee", "tf32", "tf32"], done.stderr


@pytest.mark.parametrize(
    ("kind", "error"), [("cuda", torch.OutOfMemoryError()), ("mps", RuntimeError("MPS backend out of memory (7 GB)"))]
)
def test_a_full_gpu_has_its_code(kind, error):
    before = flags()
    with pretend_gpu(kind) as gpu, pytest.raises(whybox.WhyboxError) as caught, running(gpu.device):
        raise error
    assert (caught.value.code, flags()) == ("cuda_oom", before)


@pytest.mark.parametrize("name", ["yolov5n", "yolo11n-obb"])
def test_apples_gpu_explains_as_the_cpu_does(flies, name):
    frame = fly_frame("two-flies")

    def explained(device):
        model = whybox.load_model(flies / "models" / f"{name}.pt", device=device, imgsz=448)
        target = model.detect(frame)[0]
        occlusion = whybox.explain(model, frame, target, region="box", stride=64)
        assert occlusion.engine["audit"] == "passed"
        return model, occlusion.map, whybox.explain(model, frame, target, method="gradcam").map

    _, *expected = explained("cpu")
    with pretend_gpu("mps"):
        model, *maps = explained("auto")
        assert "mps:0 fp32" in repr(model) and model.adapter.hardware()["gpus"] == ["Apple's GPU (MPS)"]
    np.testing.assert_allclose(maps, expected, atol=1e-4)


def test_the_pretend_gpu_refuses_what_a_real_one_does():
    with pretend_gpu() as gpu:
        there = torch.ones(3, device="cuda")
        here = torch.ones(3)
        for mistake in (lambda: there + here, there.numpy, lambda: here[there.long()]):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()
        gpu.count.clear()
        assert (there * 2).sum().item() == (there.cpu() + here).sum() == here.to("cuda").add(1).sum().item()
        assert gpu.count == {"calls": 4, "reads": 3, "bytes sent": 12}
    with pretend_gpu("mps"), pytest.raises(TypeError):
        torch.ones(3, device="mps").double()
