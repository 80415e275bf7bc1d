"""The one exception that whybox raises, and the codes that name its causes."""

from __future__ import annotations

import contextlib
import errno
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
_LONG_PATH = 248  # from which Windows makes no folder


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
        cause = _cause(path, error, "Check the path, and that its drive is connected.")
        raise WhyboxError("missing_data", f"Cannot read {cause}") from error


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal to write `path` into `output_failed`."""
    try:
        yield
    except OSError as error:
        cause = _cause(path, error, "Free some space, close any program that has it open, or choose another folder.")
        raise WhyboxError("output_failed", f"Cannot write {cause}") from error


def _cause(path: str | os.PathLike[str], error: OSError, remedy: str) -> str:
    """Windows reports a path that is too long as missing, and a letter that it forbids as an invalid argument."""
    if error.errno in (errno.ENOENT, errno.ENAMETOOLONG) and len(str(error.filename)) >= _LONG_PATH:
        remedy += " The path may be too long: Windows takes 259 characters. Use a folder nearer the top of its drive."
    elif error.errno == errno.EINVAL:
        remedy += ' On Windows, a name cannot have any of < > : " | ? *'
    return f"{path}: {error.strerror or error}. {remedy}"
