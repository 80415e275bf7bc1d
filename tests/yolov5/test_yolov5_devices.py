"""The choice of device, and running on CUDA."""

import numpy as np
import pytest
import torch

import whybox
from support.yolov5_models import blob_frame
from whybox.torchkit import choose_device, running

FRAME = blob_frame((128, 640))
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize(
    ("gpus", "name", "chosen"),
    [(0, "auto", "cpu"), (2, "auto", "cuda:0"), (2, "cpu", "cpu"), (2, "cuda", "cuda:0"), (2, "cuda:1", "cuda:1")],
)
def test_choice(monkeypatch, gpus, name, chosen):
    monkeypatch.setattr("torch.cuda.is_available", lambda: gpus > 0)
    monkeypatch.setattr("torch.cuda.device_count", lambda: gpus)
    assert str(choose_device(name)) == chosen


def test_a_gpu_that_is_not_there_is_an_error(written):
    with pytest.raises(whybox.WhyboxError, match="--device cpu") as caught:
        whybox.load_model(written / "n.pt", device=f"cuda:{torch.cuda.device_count()}")
    assert caught.value.code == "invalid_config"


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cudnn_is_exact_for_a_while_and_a_full_gpu_has_its_code():
    def flags():
        return torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32

    before = flags()
    with pytest.raises(whybox.WhyboxError, match="--batch-size") as caught, running(torch.device("cuda", 0)):
        within = flags()
        raise torch.cuda.OutOfMemoryError
    assert (caught.value.code, within, flags()) == ("cuda_oom", (True, False, False), before)


@needs_cuda
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 0.05)])
def test_cuda_explains_as_the_cpu_does(written, precision, tolerance):
    cpu = whybox.load_model(written / "n.pt", device="cpu")
    gpu = whybox.load_model(written / "n.pt", device="cuda", fp32=precision == "fp32")
    assert (gpu.settings()["device"], gpu.settings()["precision"]) == ("cuda:0", precision)
    target, settings = cpu.detect(FRAME)[0], {"region": "full", "patch_size": 128, "stride": 128}
    expected, why = (whybox.explain(model, FRAME, target, **settings) for model in (cpu, gpu))
    assert why.summary["noop_delta"] == 0
    np.testing.assert_allclose(why.arrays["patch_score"], expected.arrays["patch_score"], rtol=0, atol=tolerance)
    before = [(d.box, d.score) for d in gpu.detect(FRAME)]
    assert whybox.explain(gpu, FRAME, target, method="gradcam").summary["gradient_support"] == 1
    assert [(d.box, d.score) for d in gpu.detect(FRAME)] == before
