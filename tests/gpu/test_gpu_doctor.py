"""What `doctor` says of an NVIDIA GPU. The driver's program `nvidia-smi` is answered here."""

import re
import subprocess

import pytest

from support.pretend_gpu import pretend_gpu
from support.study import cli


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("torch.version.cuda", None)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    run = subprocess.run

    def install(card, capability="8.6"):
        def answer(command, **options):
            if command[0] != "nvidia-smi":
                return run(command, **options)
            if card is None:
                raise FileNotFoundError(command[0])
            return subprocess.CompletedProcess(command, 0, f"{capability if 'compute_cap' in command[1] else card}\n")

        monkeypatch.setattr(subprocess, "run", answer)

    return install


@pytest.mark.parametrize(
    ("card", "capability", "build"),
    [
        ("NVIDIA GeForce RTX 5060 Ti, 581.29", "12.0", "cu130"),
        ("NVIDIA GeForce RTX 5060 Ti, 576.02", "12.0", "cu128"),
        ("NVIDIA GeForce RTX 3060, 560.94", "8.6", "cu126"),
        ("NVIDIA GeForce GTX 1080, 581.29", "6.1", "cu126"),
    ],
)
def test_a_torch_for_the_cpu_beside_a_gpu_is_a_problem_with_its_command(driver, card, capability, build):
    driver(card, capability)
    done = cli("doctor")
    assert done.exit_code == 1
    assert f"has the GPU {card.split(',')[0]}, but this torch is made for the CPU only" in done.output
    assert re.search("pip uninstall (-y )?torch torchvision", done.output)  # uv needs no -y
    assert f"pip install torch torchvision --index-url https://download.pytorch.org/whl/{build}" in done.output


@pytest.mark.parametrize(
    ("card", "capability", "status", "words"),
    [
        (None, "", 0, "no NVIDIA driver with a GPU was found"),
        ("No devices were found", "", 0, "no NVIDIA driver with a GPU was found"),
        ("GeForce GTX 1060, 456.71", 'Field "compute_cap" is not a valid field', 1, "version 456, is too old"),
        ("GeForce GT 730, 475.14", "3.5", 0, "GeForce GT 730 is too old for torch"),
    ],
)
def test_no_torch_is_advised_where_none_would_help(driver, card, capability, status, words):
    driver(card, capability)
    done = cli("doctor")
    assert (done.exit_code, words in done.output, "--index-url" in done.output) == (status, True, False), done.output


def test_a_gpu_that_the_user_has_hidden_is_no_problem(driver, monkeypatch):
    driver("NVIDIA GeForce RTX 3060, 560.94")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    done = cli("doctor")
    assert (done.exit_code, "CUDA_VISIBLE_DEVICES hides" in done.output) == (0, True)


def test_a_torch_for_cuda_is_tried_on_the_card(driver, monkeypatch):
    driver("NVIDIA GeForce RTX 5060 Ti, 581.29", "12.0")
    monkeypatch.setattr("torch.version.cuda", "12.4")
    with pretend_gpu():
        assert "torch can use the NVIDIA GeForce RTX 5060 Ti" in cli("doctor").output

        def without_code_for_it(*arguments, **options):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

        monkeypatch.setattr("torch.ones", without_code_for_it)
        done = cli("doctor")
    assert done.exit_code == 1 and "made for CUDA 12.4, fails on it" in done.output and "whl/cu130" in done.output
