"""A small checkpoint that asks for huge memory is refused before it gets any, whichever backend opens it."""

import json
import os
import subprocess
import sys

import pytest

import whybox
from support.shared import ROOT

torch = pytest.importorskip("torch")
greedy = pytest.importorskip("support.greedy_checkpoints")
load_checkpoint = pytest.importorskip("whybox.torchkit").load_checkpoint

CAUSES = {
    "bytearray of a NumPy number": "with a NumPy number",
    "bytearray as __setstate__": "alters a finished object",
    "a codec that doubles": "calls a codec",
    "torch.Tensor": "calls torch.Tensor",
    "a tensor beyond its storage": "larger than its data",
    "a set of a tensor's elements": "takes a tensor apart",
}


@pytest.fixture(scope="module")
def refusals(flies, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs Linux's limit on memory")
    for plugin in ("whybox_yolov5", "whybox_ultralytics", "whybox_torchvision"):
        pytest.importorskip(plugin)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    done = subprocess.run(
        [sys.executable, "-m", greedy.__name__],
        cwd=tmp_path_factory.mktemp("greedy"),
        env={**os.environ, **threads, "PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("case", greedy.CASES)
def test_a_small_file_that_asks_for_huge_memory_is_refused(refusals, case):
    message, file_size, memory_taken = refusals[case]
    assert "best.pt" in message and message.endswith("[model_load_failed]")
    assert CAUSES.get(case, "it would take too much memory") in message
    assert file_size < 6 * 2**20 and memory_taken < 100 * 2**20


def test_what_trainers_share_and_expand_still_loads(tmp_path):
    flat = torch.arange(4_000_000.0)
    content = {
        "views of one storage": list(flat.split(4000)),
        "tied weights": [flat, flat],
        "anchor grid": torch.ones(1, 3, 1, 1, 2).expand(1, 3, 160, 160, 2),
        "bytes": bytearray(b"fly"),
    }
    torch.save(content, tmp_path / "best.pt")
    loaded = load_checkpoint(whybox.ModelSource(tmp_path / "best.pt"))
    assert torch.equal(torch.cat(loaded["views of one storage"]), flat)
    assert torch.equal(loaded["anchor grid"], content["anchor grid"])
    assert loaded["bytes"] == b"fly"
