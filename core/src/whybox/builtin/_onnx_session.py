"""Starting ONNX Runtime on a model, on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

import contextlib
import io
import os
from typing import Any

import onnxruntime

from whybox import ModelSource, WhyboxError
from whybox.errors import Remedy
from whybox.yoru import asked_device

_CUDA = "CUDAExecutionProvider"
_EXACT = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
"""TF32 keeps three digits. And a search by trial picks other algorithms from run to run, which round otherwise."""


def open_session(source: ModelSource, exported: bytes, option: str) -> tuple[Any, str]:
    """The model's session for the `option` device, and the device that it runs on.

    Unless the option itself names a GPU, the CPU is taken where ONNX Runtime can use none.
    """
    kind, _, number = asked_device(option).partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if kind in ("auto", "cuda") and _CUDA in onnxruntime.get_available_providers():
        with contextlib.redirect_stdout(io.StringIO()):  # it prints even when all is well
            onnxruntime.preload_dlls()  # finds CUDA and cuDNN where pip has put them, as with torch
        providers.insert(0, (_CUDA, {"device_id": int(number or 0), **_EXACT}))
    session = _session(source, exported, providers)
    if _CUDA in session.get_providers():  # it falls back to the CPU by itself
        return session, "cuda"
    if option == "mps":
        raise WhyboxError("invalid_config", "An ONNX export cannot run on mps.", Remedy("Use {--device} cpu."))
    if option.startswith("cuda"):
        raise WhyboxError(
            "invalid_config",
            "This ONNX Runtime has no CUDA that works.",
            Remedy(
                "Install onnxruntime-gpu in its place, with the CUDA and cuDNN that it needs, or use {--device} cpu."
            ),
        )
    return session, "cpu"


def _session(source: ModelSource, exported: bytes, providers: list[Any]) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdecimal():  # as torch does, and a run's workers rely on
        options.intra_op_num_threads = int(threads)
    # Weights in a second file could change while the model's hash stays, so they are looked for where none can be.
    # In older versions of ONNX Runtime, only that folder's name shows what the error is about.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", f"{os.devnull}/external")
    try:
        return onnxruntime.InferenceSession(exported, options, providers=providers)
    except Exception as error:
        if "external" not in str(error).lower():
            raise
        raise WhyboxError(
            "model_unsupported",
            f"{source} keeps its weights in another file, which its hash would not cover. Join them in Python: "
            "onnx.save(onnx.load(path), new_path)",
        ) from error
