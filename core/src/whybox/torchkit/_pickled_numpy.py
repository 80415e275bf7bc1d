"""NumPy values in a checkpoint. NumPy's own unpickling trusts a file with memory layouts, so it is not used."""

from __future__ import annotations

import re
from typing import Any

import numpy as np


class _Dtype:
    """A type of numbers or text, which must be described just as NumPy describes it."""

    def __init__(self, code: str, align: bool, copy: bool) -> None:
        if not (re.fullmatch(r"[biufcSU]\d+", code) and copy):
            raise TypeError(f"the file holds NumPy values of type {code!r}")
        self.real = np.dtype(code)

    def __setstate__(self, state: Any) -> None:
        self.real = self.real.newbyteorder(state[1])
        if state != self.real.__reduce__()[2]:
            raise TypeError("the file holds an altered NumPy type")


class _Array(np.ndarray[Any, Any]):
    def __new__(cls, *arguments: Any) -> _Array:
        raise TypeError("the file calls numpy.ndarray")

    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, fortran, content = state
        super().__setstate__((version, shape, dtype.real, fortran, content))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def _empty_array(cls: type, shape: Any, code: Any) -> _Array:
    if cls is not _Array or code != b"b":
        raise TypeError("the file holds an altered NumPy array")
    return np.empty(0).view(_Array)


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    return np.frombuffer(content, dtype.real)[0] if content else dtype.real.type()


NUMPY_STAND_INS: dict[str, Any] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    **{f"numpy.{core}.multiarray.scalar": _scalar for core in ("core", "_core")},
    **{f"numpy.{core}.multiarray._reconstruct": _empty_array for core in ("core", "_core")},
}
