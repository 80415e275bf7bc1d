"""Reading a stranger's HDF5 file: nothing but its own bytes, and never more of them at once than a limit."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from whybox import WhyboxError
from whybox.arrays import Array
from whybox.errors import reading

MAX_ROWS = 100_000_000
MAX_PIECE_BYTES = 256 * 2**20
"""Of what must be unpacked in one piece: a chunk, one frame, or a list of names."""
_BLOCK_BYTES = 8 * 2**20
_BATCH = 256
"""HDF5 takes more than twice as long to select twice as many rows."""
_DAMAGE = (OSError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError)


class Hdf5:
    """An open file. Its parts are reached only through `group` and `dataset`, which follow no link."""

    def __init__(self, path: Path, root: h5py.File) -> None:
        self.path = path
        self._root = root

    def refusal(self, problem: str) -> WhyboxError:
        return WhyboxError("invalid_config", f"{self.path} {problem}")

    def names(self, group: str = "") -> list[str]:
        return list(self.group(group))

    def group(self, name: str = "") -> Any:
        node = self._root
        for part in filter(None, name.split("/")):
            if part != "." and not isinstance(node.get(part, h5py.HardLink(), getlink=True), h5py.HardLink):
                raise self._points_elsewhere(name)
            node = node[part]
        return node

    def dataset(self, name: str) -> h5py.Dataset:
        dataset = self.group(name)
        if dataset.is_virtual or dataset.external:
            raise self._points_elsewhere(name)
        if max(dataset.shape, default=0) > MAX_ROWS:
            raise self.refusal(f"is over the limit of {MAX_ROWS:,} rows in {name}. Split it.")
        self._check_piece(dataset, math.prod(dataset.chunks or ()))
        return dataset

    def whole(self, name: str) -> Any:
        """All of a small dataset."""
        dataset = self.dataset(name)
        self._check_piece(dataset, dataset.size)
        return dataset[()]

    def attribute(self, group: str, name: str, default: Any = None) -> Any:
        """As it is stored. h5py, unlike PyTables, unpickles nothing."""
        return self.group(group).attrs.get(name, default)

    def blocks(self, dataset: h5py.Dataset) -> Iterator[tuple[int, Array]]:
        """Some rows at a time, each time with the number of the first."""
        step = max(self._rows_in_block(dataset, 0), dataset.chunks[0] if dataset.chunks else 1)
        self._check_piece(dataset, min(step, len(dataset)) * math.prod(dataset.shape[1:]))
        for start in range(0, len(dataset), step):
            yield start, _with_fields(dataset, dataset[start : start + step])

    def rows(self, dataset: h5py.Dataset, numbers: Sequence[int], axis: int = 0) -> Iterator[Any]:
        """The rows with these `numbers`, which must ascend."""
        step = min(self._rows_in_block(dataset, axis), _BATCH)
        for start in range(0, len(numbers), step):
            selection = (*[slice(None)] * axis, list(numbers[start : start + step]))
            yield from np.moveaxis(_with_fields(dataset, dataset[selection]), axis, 0)

    def stretch(self, dataset: h5py.Dataset, start: int, end: int) -> Array:
        """The rows from `start` to before `end`, all of which must exist."""
        if not 0 <= start <= end <= len(dataset):
            raise IndexError(f"{dataset.name} has no rows {start} to {end}")
        self._check_piece(dataset, (end - start) * math.prod(dataset.shape[1:]))
        return _with_fields(dataset, dataset[start:end])

    def _rows_in_block(self, dataset: h5py.Dataset, axis: int) -> int:
        items = math.prod(size for number, size in enumerate(dataset.shape) if number != axis)
        self._check_piece(dataset, items)
        return int(max(1, _BLOCK_BYTES // max(1, items * dataset.dtype.itemsize)))

    def _check_piece(self, dataset: h5py.Dataset, items: int) -> None:
        if items * dataset.dtype.itemsize > MAX_PIECE_BYTES:
            raise self.refusal(
                f"is over the limit of {MAX_PIECE_BYTES // 2**20} MiB for one piece of {dataset.name}. "
                "Export it again, or as CSV."
            )

    def _points_elsewhere(self, name: str) -> WhyboxError:
        return self.refusal(f"has a link in place of {name}, and whybox follows none. Give the file with the data.")


@contextlib.contextmanager
def open_hdf5(path: Path) -> Iterator[Hdf5]:
    """Open a file. Whatever is found missing or malformed while it is open becomes a `WhyboxError`."""
    # Through a file object, h5py takes no lock, and so does not mind that SLEAP or a notebook has the file open.
    with reading(path), path.open("rb") as file:
        try:
            with h5py.File(file, "r", rdcc_nbytes=4 * _BLOCK_BYTES) as root:
                yield Hdf5(path, root)
        except _DAMAGE as error:
            raise WhyboxError(
                "invalid_config",
                f"{path} is damaged, or is not as DeepLabCut or SLEAP writes it ({str(error)[:200]}). "
                "Copy it again, or export it as CSV.",
            ) from error


def text_of(value: Any) -> str:
    """A stored string. Both programs write UTF-8."""
    if isinstance(value, np.ndarray):
        value = value.tobytes()
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def json_of(value: Any) -> Any:
    return json.loads(text_of(value))


def _with_fields(dataset: h5py.Dataset, rows: Array) -> Array:
    """SLEAP's web tools store a table as a matrix, and name its columns in an attribute."""
    if rows.ndim != 2 or "field_names" not in dataset.attrs:
        return rows
    fields = [(name, rows.dtype) for name in json_of(dataset.attrs["field_names"])]
    return np.ascontiguousarray(rows).view(fields).reshape(len(rows))
