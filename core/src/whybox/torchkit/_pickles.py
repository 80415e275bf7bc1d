"""What is checked in a checkpoint's bytes before torch reads them."""

from __future__ import annotations

import contextlib
import io
import pickle
import pickletools
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import torch

from whybox.adapter import ModelSource
from whybox.adapter._source import LEGACY_PICKLES, ZIP_MAGIC

CLASS_OF = "whybox.class_of"
"""The name under which the unpickler must know `class_of`."""

_TAKE_A_CLASS = ("__builtin__.getattr", "numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct")


def class_of(kind: str, cls: type, source_file: Any, source_code: Any) -> type:
    return cls


@contextlib.contextmanager
def open_checked(source: ModelSource) -> Iterator[BinaryIO]:
    """The file for `torch.load`, if it is whole and torch will read the very pickle that `source` shows."""
    assert source.path is not None
    with source.path.open("rb") as file:
        is_archive = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        if is_archive:
            with zipfile.ZipFile(file) as archive:
                if damaged := archive.testzip():  # torch does not look at the checksums
                    raise ValueError(f"the checksum of {damaged} is wrong")
            file.seek(0)
            if torch.PyTorchFileReader(file).get_record("data.pkl") != source.pickle:
                raise ValueError("the archive has two contents")
            file.seek(0)
            yield file
        else:
            pickles, end = _without_source_code(source.pickle)
            file.seek(end)
            yield io.BytesIO(pickles + file.read())


def modern_name(name: str) -> str:
    """A name as Python 3 has it. torch pickles with those of Python 2."""
    return name.replace("__builtin__.xrange", "builtins.range").replace("__builtin__.", "builtins.")


def operations(content: bytes, count: int) -> Iterator[tuple[pickletools.OpcodeInfo, Any, Any]]:
    """The steps of the first `count` pickles, each with its argument and its place."""
    stream = io.BytesIO(content)
    for _ in range(count):
        if stream.tell() < len(content):
            yield from pickletools.genops(stream)


def _without_source_code(content: bytes) -> tuple[bytes, int]:
    """The pickles of a file in the format before torch 1.6, and where they ended.

    It gives each layer's class as a persistent id ("module", class, file name, source code), which
    `weights_only` refuses. Each becomes a call of `class_of`.
    """
    steps = [(opcode.name, at) for opcode, _, at in operations(content, LEGACY_PICKLES) if "PUT" not in opcode.name]
    if sum(name == "STOP" for name, _ in steps) != LEGACY_PICKLES:
        raise ValueError("it is no whole torch file")
    end = steps[-1][1] + 1
    edited = bytearray(content[:end])
    for (first, start), (last, stop) in reversed(list(zip(steps, steps[6:], strict=False))):
        if (first, last) == ("MARK", "BINPERSID"):
            edited[stop : stop + 1] = pickle.REDUCE
            edited[start:start] = pickle.GLOBAL + CLASS_OF.replace(".", "\n").encode() + b"\n"
    return bytes(edited), end


def names_kept_as_values(content: bytes) -> set[str]:
    """The classes and functions that pickles store or pass on, rather than make an object with."""
    kept: set[str] = set()
    stack: list[frozenset[str]] = []  # for each of the unpickler's items, the names that it is or holds
    marks: list[int] = []
    memo: dict[int, frozenset[str]] = {}
    for opcode, argument, _ in operations(content, LEGACY_PICKLES):
        if opcode.name == "MARK":
            marks.append(len(stack))
        elif opcode.name == "GLOBAL":
            stack.append(frozenset([argument.replace(" ", ".")]))
        elif "PUT" in opcode.name:
            memo[argument] = stack[-1]
        elif "GET" in opcode.name:
            stack.append(memo[argument])
        else:
            before = opcode.stack_before
            marked = pickletools.markobject in before
            start = marks.pop() - before.index(pickletools.markobject) if marked else len(stack) - len(before)
            taken = stack[start:]
            stack[start:] = []
            if opcode.name in ("REDUCE", "NEWOBJ"):
                taken = [] if taken[0].intersection(_TAKE_A_CLASS) else taken[1:]
            names = frozenset[str]().union(*taken)
            if "TUPLE" in opcode.name or opcode.name == "BINPERSID":
                stack.append(names)
            else:
                kept |= names
                stack += [frozenset()] * len(opcode.stack_after)
    return kept
