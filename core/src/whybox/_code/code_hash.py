"""A hash of the code behind a method, a score, a baseline or an adapter. It changes when that code is edited.

Code in a module is known by its source files. Code in a script or a notebook is known by its compiled form, with the
functions, classes and values that it names: the rest of a script may change freely, and a notebook has no file.
"""

from __future__ import annotations

import dis
import enum
import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from whybox._code.source_files import is_library, sources_hash

_CORE = "whybox"
_LITERALS = (type(None), int, float, complex, str, bytes, range, slice, enum.Enum, PurePath, np.generic)
_WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    type(functools.cache(len)): ("__wrapped__",),
}
_CODE_FIELDS = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars")
_NOT_CODE = ("__doc__", "__firstlineno__", "__slotnames__")
_GROWING_METHODS = ("append", "extend", "setdefault")
_MAX_DEPTH = 40


def core_hash() -> str:
    """Of whybox's own source files."""
    return sources_hash([_CORE])[:16]


def code_hash(parts: Iterable[object], packages: Iterable[str], *, live: object = None) -> str:
    """Of `parts`, of the top-level `packages` of their plugin even if those are installed copies, and of `live`.

    A `live` detector may keep logs and counts as it runs, so its lists, arrays and attributes are left out.
    """
    hasher = _Hasher(set(packages))
    for part in parts:
        hasher.add(part)
    hasher.with_state = False
    hasher.add(live)
    hasher.digest.update(sources_hash(hasher.packages, excluding=[_CORE]).encode())
    return hasher.digest.hexdigest()[:16]


class _Hasher:
    """Feeds `digest` with objects, and collects the `packages` whose files hold the rest of their code."""

    def __init__(self, packages: set[str]) -> None:
        self.packages = packages
        self.digest = hashlib.sha256()
        self.with_state = True
        self._changing: set[str] = set()
        """The names of variables and attributes that the code itself changes as it runs."""
        self._seen: dict[int, object] = {}
        self._is_library = functools.cache(is_library)

    def add(self, item: object, depth: int = 0) -> None:
        if isinstance(item, _LITERALS):
            self.digest.update(repr(item).encode() + b",")
            return
        # Python shares equal tuples or not as it likes, so that they are met twice must not show.
        if not isinstance(item, tuple | frozenset | CodeType):
            if id(item) in self._seen:
                return
            self._seen[id(item)] = item
        self.digest.update(b"(")
        if depth < _MAX_DEPTH:
            for inner in self._contents(item):
                self.add(inner, depth + 1)
        self.digest.update(b")")

    def _contents(self, item: Any) -> Iterable[object]:
        if isinstance(item, ModuleType):
            self._is_in_file(item.__name__)
            return [item.__name__]
        if isinstance(item, type):
            return self._of_class(item)
        if isinstance(item, FunctionType):
            return self._of_function(item)
        if isinstance(item, CodeType):
            return [getattr(item, name) for name in _CODE_FIELDS]
        if type(item) in _WRAPPERS:
            return [getattr(item, name) for name in _WRAPPERS[type(item)]]
        if isinstance(item, tuple | frozenset):
            return item if isinstance(item, tuple) else _in_order(item)
        return [type(item), *self._state(item)] if self.with_state else [type(item)]

    def _state(self, item: Any) -> Iterable[object]:
        if isinstance(item, np.ndarray):
            content = b"" if item.dtype.hasobject else item.tobytes()
            return [item.shape, item.dtype.str, hashlib.sha256(content).digest()]
        if isinstance(item, dict):
            return list(item.items())
        if isinstance(item, list | set):
            return item if isinstance(item, list) else _in_order(item)
        package = _package(type(item).__module__)
        is_foreign = self._is_in_file(package) and package not in {_CORE, *self.packages}
        if is_foreign:
            return ()
        for cls in type(item).__mro__:
            for method in vars(cls).values():
                if isinstance(method, FunctionType):
                    self._changing |= _changed_by(method)
        return self._without_state(getattr(item, "__dict__", {}))

    def _without_state(self, values: dict[str, object]) -> list[tuple[str, object]]:
        pairs = values.items()
        return [(name, value) for name, value in pairs if name not in self._changing or isinstance(value, ModuleType)]

    def _of_class(self, cls: type) -> Iterator[object]:
        yield cls.__qualname__
        yield cls.__bases__
        if not self._is_in_file(cls.__module__) or "<locals>" in cls.__qualname__:
            yield from (pair for pair in list(vars(cls).items()) if pair[0] not in _NOT_CODE)

    def _of_function(self, function: FunctionType) -> Iterator[object]:
        yield from (function.__code__, function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
        steps = list(_instructions(function.__code__))
        self._changing |= _changed_by(function)
        values = _closure(function)
        module = function.__globals__.get("__name__", "")
        in_module = getattr(sys.modules.get(module), "__dict__", None) is function.__globals__
        if not (in_module and self._is_in_file(module)):
            named = (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
            values |= {name: function.__globals__[name] for name in named if name in function.__globals__}
            imported = {_package(step.argval) for step in steps if step.opname == "IMPORT_NAME"}
            self.packages |= {name for name in imported if name and not self._is_library(name)}
        yield from self._without_state(values)

    def _is_in_file(self, module: str) -> bool:
        """Whether the module is Python's own or has source files, which are then noted unless it is a library."""
        package = _package(module)
        if package == "__main__" or getattr(sys.modules.get(package), "__spec__", None) is None:
            return False
        if not self._is_library(package):
            self.packages.add(package)
        return True


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def _in_order(items: Iterable[object]) -> list[str]:
    return sorted(repr(item) for item in items if isinstance(item, (*_LITERALS, tuple)))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _changed_by(function: FunctionType) -> frozenset[str]:
    """The names of a function's counters, logs and memos. They are its state, and no part of its code."""
    if function.__name__ in ("__init__", "__post_init__"):
        return frozenset()
    return _changed_in(function.__code__)


@functools.lru_cache(maxsize=1024)
def _changed_in(code: CodeType) -> frozenset[str]:
    steps = list(_instructions(code))

    def names(*opnames: str) -> set[str]:
        return {step.argval for step in steps if step.opname in opnames}

    # An attribute that is only set may be a setting, as in `def configure(self, gain)`.
    changed = names("STORE_GLOBAL", "STORE_DEREF") | (names("STORE_ATTR") & names("LOAD_ATTR"))
    for step, second, third in zip(steps, steps[1:], steps[2:], strict=False):
        grows = second.opname in ("LOAD_ATTR", "LOAD_METHOD") and second.argval in _GROWING_METHODS
        gets_an_item = second.opname in ("LOAD_FAST", "LOAD_FAST_BORROW") and third.opname == "STORE_SUBSCR"
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR") and (grows or gets_an_item):
            changed.add(step.argval)
    return frozenset(changed)


def _closure(function: FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue
    return values
