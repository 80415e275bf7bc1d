"""The one exception that whybox raises, and the codes that name its causes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Literal

ErrorCode = Literal[
    "model_unsupported",
    "model_load_failed",
    "gradients_unavailable",
    "score_unavailable",
    "score_mismatch",
    "target_not_reproduced",
    "frame_mismatch",
    "preprocess_mismatch",
    "identity_check_failed",
    "non_finite",
    "cuda_oom",
    "missing_data",
    "invalid_config",
    "output_failed",
    "cancelled",
    "internal_error",
]


class WhyboxError(Exception):
    """An expected failure. The message gives the cause and the remedy."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code: ErrorCode = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def describe(error: BaseException) -> str:
    """Another library's exception in one line, to quote as a cause."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


@contextlib.contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal to read `path` into `missing_data`."""
    try:
        yield
    except OSError as error:
        raise WhyboxError(
            "missing_data",
            f"Cannot read {path}: {error.strerror or error}. Check the path, and that its drive is connected.",
        ) from error


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal to write `path` into `output_failed`."""
    try:
        yield
    except OSError as error:
        raise WhyboxError(
            "output_failed",
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space, close any program that has it open, or choose another folder.",
        ) from error
