"""What a checkpoint's pickles say, read without unpickling them."""

from __future__ import annotations

import io
import pickletools
from collections.abc import Iterator
from typing import Any

from whybox.adapter._source import LEGACY_PICKLES

_TAKE_A_CLASS = ("__builtin__.getattr", "numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct")


def modern_name(name: str) -> str:
    """A name as Python 3 has it. torch pickles with those of Python 2."""
    return name.replace("__builtin__.xrange", "builtins.range").replace("__builtin__.", "builtins.")


def operations(content: bytes, count: int) -> Iterator[tuple[pickletools.OpcodeInfo, Any, Any]]:
    """The steps of the first `count` pickles, each with its argument and its place."""
    stream = io.BytesIO(content)
    for _ in range(count):
        if stream.tell() < len(content):
            yield from pickletools.genops(stream)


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
