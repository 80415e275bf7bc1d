"""Reads NumPy's .npz files, in any thread.

`numpy.load` parses each array's header with `ast.literal_eval`, which in Python 3.11 can raise `SystemError` while
another thread parses any Python text (CPython issue 106905). A lock would not keep out the parsing that tracebacks
and other libraries do, so the header is read as JSON instead.
"""

from __future__ import annotations

import contextlib
import json
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError, describe, reading

MAX_UNPACKED_BYTES = 2**31
"""The map file of occlusion on the largest frame takes 732 MiB."""

_MAX_HEADER_BYTES = 10_000
_BLOCK_BYTES = 2**20
_ENCRYPTED = 1
_PYTHON_ONLY = re.compile(r"'[^']*'|,\s*(?=[)\]}])|[()]|True|False")
_AS_JSON = {"(": "[", ")": "]", "True": "true", "False": "false"}
# zipfile raises NotImplementedError for a version or a flag that it does not know.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


@contextlib.contextmanager
def open_npz(file: Path | BinaryIO, remedy: str = "Restore it from a copy.") -> Iterator[Npz]:
    """A `ValueError` within the block counts as damage of the file."""
    name = str(file) if isinstance(file, Path) else "a stored array"
    with reading(name):
        try:
            with zipfile.ZipFile(file) as archive:
                yield Npz(archive)
        except FileNotFoundError as error:
            raise WhyboxError("missing_data", f"Cannot read {name}: it is missing. {remedy}") from error
        except _DAMAGE as error:
            cause = f"it is damaged ({describe(error)})"
            raise WhyboxError("missing_data", f"Cannot read {name}: {cause}. {remedy}") from error


class Npz:
    """An open .npz file. `members` are its arrays' entries by name, in the file's order."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB")
        self._archive = archive
        self.members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def read(self, only: Collection[str] | None = None) -> dict[str, Array]:
        return {name: self._array(member) for name, member in self.members.items() if only is None or name in only}

    def _array(self, member: zipfile.ZipInfo) -> Array:
        usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not usual or member.flag_bits & _ENCRYPTED or member.header_offset < 0:
            raise ValueError(f"{member.filename} is not stored as NumPy stores an array")
        with self._archive.open(member) as stream:
            dtype, shape, order = _header(stream)
            size = math.prod(shape) * dtype.itemsize
            if size != member.file_size - stream.tell():
                raise ValueError(f"the size of {member.filename} does not fit its shape")
            content = np.empty(size, np.uint8)
            for start in range(0, size, _BLOCK_BYTES):
                content[start : start + _BLOCK_BYTES].data[:] = stream.read(_BLOCK_BYTES)
        return np.ndarray(shape, dtype, content, order=order)


def _header(stream: IO[bytes]) -> tuple[np.dtype[Any], list[int], Any]:
    """An array's type, shape and order in memory."""
    version, _ = np.lib.format.read_magic(stream)
    length = int.from_bytes(stream.read(2 if version == 1 else 4), "little")
    text = stream.read(min(length, _MAX_HEADER_BYTES)).decode("utf-8" if version == 3 else "latin-1")
    try:
        header = json.loads(_PYTHON_ONLY.sub(_as_json, text))
        dtype = np.lib.format.descr_to_dtype(header["descr"])
        shape = header["shape"]
        order = "F" if header["fortran_order"] else "C"
        sound = not dtype.hasobject and all(type(side) is int and side >= 0 for side in shape)
    except (LookupError, TypeError, SyntaxError, RecursionError) as error:
        raise ValueError("an array's header cannot be read") from error
    if not sound:
        raise ValueError("an array holds Python objects, or has no shape")
    return dtype, shape, order


def _as_json(token: re.Match[str]) -> str:
    """A comma before a closing bracket is dropped."""
    text = token[0]
    return json.dumps(text[1:-1]) if text.startswith("'") else _AS_JSON.get(text, "")
