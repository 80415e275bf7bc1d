"""Where, and in what precision, a network runs."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.yoru import DEVICE_VARIABLE, asked_device

__all__ = ["is_out_of_memory"]

_Key = TypeVar("_Key")


def choose_device(name: str) -> torch.device:
    """The device with a `name` such as `cpu`, `cuda:1` or `mps`.

    `auto` chooses as YORU does: what `YORU_DEVICE` names, or else the first NVIDIA GPU, Apple's GPU, or the CPU.
    """
    asked = asked_device(name)
    if asked == "cpu":
        return torch.device("cpu")
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
    }
    kind, _, number = asked.partition(":")
    if kind == "auto":
        kind = next((each for each, count in counts.items() if count), "cpu")
    if kind == "cpu":
        return torch.device("cpu")
    if int(number or 0) >= counts[kind]:
        who = f", which the variable {DEVICE_VARIABLE} asks for" if name == "auto" else ""
        raise WhyboxError(
            "invalid_config",
            f"There is no device {asked}{who}: torch {torch.__version__} sees {counts[kind]} such GPUs.",
            Remedy("Use {--device} cpu, or run `whybox doctor` to learn why torch cannot use your GPU."),
        )
    return torch.device(kind, int(number or 0))


class _ExactArithmetic:
    """cuDNN's settings belong to the process. So the first thread to come sets them, and the last to go resets them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._set(torch.backends.cudnn, enabled=True, benchmark=False, deterministic=True)
                self._turn_off_tf32()
            self._users += 1

    def _turn_off_tf32(self) -> None:
        """It keeps three digits: too few to compare two passes. cuDNN uses it unless told not to."""
        cudnn: Any = torch.backends.cudnn
        try:
            before = torch.get_float32_matmul_precision()
            self._set(cudnn, allow_tf32=False)
        except RuntimeError:  # the caller has used the settings of torch 2.9, after which the older ones are refused
            self._set(cudnn.conv, fp32_precision="ieee")
            self._set(torch.backends.cuda.matmul, fp32_precision="ieee")
        else:
            self._undo.callback(torch.set_float32_matmul_precision, before)
            torch.set_float32_matmul_precision("highest")

    def _set(self, owner: object, **values: object) -> None:
        for name, value in values.items():
            self._undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


_exact_arithmetic = _ExactArithmetic()


@contextlib.contextmanager
def running(device: torch.device, *, fp16: bool = False) -> Iterator[None]:
    """Repeatable arithmetic in the stated precision, with a full GPU reported as `cuda_oom`.

    Args:
        device: Where the network is. On a CPU nothing changes.
        fp16: Whether to compute in float16. Only CUDA does.
    """
    if device.type == "cpu":
        yield
        return
    try:
        with contextlib.ExitStack() as settings:
            if device.type == "cuda":
                settings.enter_context(_exact_arithmetic)
                settings.enter_context(torch.autocast("cuda", dtype=torch.float16, enabled=fp16))
            yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        getattr(torch, device.type).empty_cache()
        remedy = Remedy("Use a smaller {--batch-size}, or {--device} cpu.")
        raise WhyboxError("cuda_oom", f"{device} ran out of memory.", remedy) from error


def is_out_of_memory(error: RuntimeError) -> bool:
    """Apple's GPU has no class of error for it."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def on_host(tensors: Mapping[_Key, Tensor]) -> dict[_Key, Array]:
    """Tensors of one type as arrays. From a GPU they come in one transfer, since the host must wait for each."""
    if all(tensor.is_cpu for tensor in tensors.values()):
        return {name: tensor.numpy() for name, tensor in tensors.items()}
    joined = torch.cat([tensor.flatten() for tensor in tensors.values()]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors.values()])
    return {name: part.view(tensor.shape).numpy() for (name, tensor), part in zip(tensors.items(), parts, strict=True)}


def tune_memory() -> None:
    """Two settings of the process, made when a model is opened. Neither changes a number."""
    # oneDNN would keep a thousand compiled kernels of half a megabyte, and torch as many in each thread.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
    # Once glibc has freed a block of this size, it keeps twice as much for reuse. Otherwise it gives each
    # pass's memory back to the system, and page faults take a third of the time.
    np.empty(31 * 2**20, np.uint8)
