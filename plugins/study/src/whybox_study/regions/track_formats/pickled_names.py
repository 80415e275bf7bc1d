"""The names of a table's columns, which pandas pickles into an .h5 file, read without running anything."""

from __future__ import annotations

import io
import pickle
import pickletools
from typing import Any

_MAX_BYTES = 2**20
_STEPS = frozenset(b"(.0ILFNSVlatgpcRb".decode())
"""The opcodes of protocol 0 for numbers, text, lists and tuples, and for calling the stand-ins below."""


class _Dtype:
    """Stands in for NumPy's, in a name that was a NumPy string."""

    def __init__(self, code: str, *_: object) -> None:
        self.code = code

    def __setstate__(self, state: object) -> None:
        """Its byte order is that of every machine that DeepLabCut runs on."""


def _scalar(dtype: _Dtype, content: str) -> str:
    if not dtype.code.startswith("U"):
        raise pickle.UnpicklingError("a column's name is not text")
    return content.encode("latin-1").decode("utf-32-le")


_STAND_INS = {
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy._core.multiarray", "scalar"): _scalar,
    ("_codecs", "encode"): lambda content, _: content,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"its columns' names would run {module}.{name}")
        return _STAND_INS[module, name]


def column_names(pickled: bytes) -> list[tuple[str, ...]]:
    """Each column's name on every level. Anything else in `pickled` is a ValueError."""
    if len(pickled) > _MAX_BYTES:
        raise ValueError("its columns' names are over 1 MiB")
    for opcode, argument, _ in pickletools.genops(pickled):
        # The unpickler sets memory aside for every place up to the one that PUT names.
        if opcode.code not in _STEPS or (opcode.name == "PUT" and int(str(argument)) > len(pickled)):
            raise ValueError("its columns' names are not plain text")
    try:
        columns = _Unpickler(io.BytesIO(pickled), encoding="utf-8").load()
    except pickle.UnpicklingError as error:
        raise ValueError(str(error)) from None
    for column in columns:
        is_plain = isinstance(column, tuple) and len(column) <= 4 and all(isinstance(it, str | int) for it in column)
        if not is_plain:
            raise ValueError("its columns are not named by scorer, body part and coordinate")
    return [tuple(map(str, column)) for column in columns]
