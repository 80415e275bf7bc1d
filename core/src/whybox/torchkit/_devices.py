"""Where, and in what precision, a network runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

import numpy as np
import torch

from whybox.errors import Remedy, WhyboxError


def choose_device(name: str) -> torch.device:
    """The device with a `name` such as `cpu` or `cuda:1`. `auto` is the first GPU if there is one."""
    if name == "cpu":
        return torch.device("cpu")
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto" and not gpus:
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= gpus:
        raise WhyboxError(
            "invalid_config",
            f"There is no device {name}: torch {torch.__version__} sees {gpus} GPUs.",
            Remedy("Use {--device} cpu, or install a CUDA build of torch and its driver."),
        )
    return torch.device("cuda", index)


@contextlib.contextmanager
def running(device: torch.device, *, fp16: bool = False) -> Iterator[None]:
    """Repeatable arithmetic in the stated precision, with a full GPU reported as `cuda_oom`.

    Args:
        device: Where the network is. On a CPU nothing changes.
        fp16: Whether to compute in float16.
    """
    if device.type != "cuda":
        yield
        return
    # TF32, which cuDNN uses unless told not to, keeps three digits: too few to compare two passes.
    exact = torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False)
    try:
        with exact, torch.autocast("cuda", dtype=torch.float16, enabled=fp16):
            yield
    except torch.cuda.OutOfMemoryError as error:
        torch.cuda.empty_cache()
        remedy = Remedy("Use a smaller {--batch-size}, or {--device} cpu.")
        raise WhyboxError("cuda_oom", f"{device} ran out of memory.", remedy) from error


def tune_memory() -> None:
    """Two settings of the process, made when a model is opened. Neither changes a number."""
    # oneDNN would keep a thousand compiled kernels of half a megabyte, and torch as many in each thread.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
    # Once glibc has freed a block of this size, it keeps twice as much for reuse. Otherwise it gives each
    # pass's memory back to the system, and page faults take a third of the time.
    np.empty(31 * 2**20, np.uint8)
