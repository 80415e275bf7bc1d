"""Repacks a checkpoint in the format before torch 1.6 as an archive, since `weights_only` reads only those.

The old format is five pickles and then each storage, as its number of elements and their bytes. Nothing is unpickled.
"""

from __future__ import annotations

import io
import pickle
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from whybox.adapter._source import LEGACY_PICKLES
from whybox.torchkit._pickles import operations

CLASS_OF = "whybox.class_of"
"""The name under which the unpickler must know `class_of`."""

_ITEMS = {"module": 4, "storage": 6}
"""A layer's class is given as ("module", class, file name, source code), and a storage as ("storage", class, key,
device, number of elements, None). An archive has no None."""


class _Step(NamedTuple):
    name: str
    value: Any
    place: int


def class_of(kind: str, cls: type, source_file: Any, source_code: Any) -> type:
    return cls


def as_archive(pickles: bytes, rest: bytes) -> io.BytesIO:
    """The archive of a file that begins with `pickles` and goes on with `rest`. A damaged one may raise anything."""
    parts = list(_split(pickles))
    if len(parts) != LEGACY_PICKLES or torch.serialization.MAGIC_NUMBER not in [step.value for step in parts[0]]:
        raise ValueError("it is no whole torch file")
    *_, content, keys = parts
    storages = io.BytesIO(pickles[keys[-1].place + 1 :] + rest)
    declared = {key.value: (kind.value, count.value) for _, _, kind, key, _, count, *_ in _ids(content, "storage")}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("archive/version", "3")
        archive.writestr("archive/data.pkl", _modernised(pickles, content))
        for key in (step.value for step in keys if isinstance(step.value, str)):
            archive.writestr(f"archive/data/{key}", _read_storage(storages, *declared.pop(key)))
    packed.seek(0)
    return packed


def _split(pickles: bytes) -> Iterator[list[_Step]]:
    """The steps of each pickle, but for those that fill the memo. A step that reads the memo has the value there."""
    steps: list[_Step] = []
    memo = {}
    for opcode, argument, place in operations(pickles, LEGACY_PICKLES):
        if "PUT" in opcode.name:
            memo[argument] = steps[-1].value
        else:
            steps.append(_Step(opcode.name, memo[argument] if "GET" in opcode.name else argument, place))
        if opcode.name == "STOP":
            yield steps
            steps = []


def _ids(steps: list[_Step], kind: str) -> Iterator[list[_Step]]:
    """The persistent ids of one kind. The steps of each are MARK, the items, TUPLE and BINPERSID."""
    items = _ITEMS[kind]
    for start, (first, last) in enumerate(zip(steps, steps[items + 2 :], strict=False)):
        if (first.name, steps[start + 1].value, last.name) == ("MARK", kind, "BINPERSID"):
            yield steps[start : start + items + 3]


def _modernised(pickles: bytes, steps: list[_Step]) -> bytes:
    """One pickle, in which each layer's class is a call of `class_of`, and each storage is as in an archive."""
    changes = {view.place: b"" for *_, view, _, _ in _ids(steps, "storage") if view.name == "NONE"}
    for mark, *_, last in _ids(steps, "module"):
        changes[mark.place] = pickle.GLOBAL + CLASS_OF.replace(".", "\n").encode() + b"\n" + pickle.MARK
        changes[last.place] = pickle.REDUCE
    pieces = []
    done = steps[0].place
    for place in sorted(changes):
        pieces += [pickles[done:place], changes[place]]
        done = place + 1
    return b"".join([*pieces, pickles[done : steps[-1].place + 1]])


def _read_storage(storages: io.BytesIO, kind: str, count: int) -> bytes:
    size = count * torch.serialization.StorageType(kind.removeprefix("torch ")).dtype.itemsize
    stored_count = int.from_bytes(storages.read(8), "little")
    content = storages.read(size)
    if (stored_count, len(content)) != (count, size):
        raise ValueError("a tensor's data is not whole")
    return content
