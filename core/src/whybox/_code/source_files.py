"""The source files behind a module, and a hash of them that also tells if they have changed since they were loaded."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import io
import os
import re
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path
from types import ModuleType

from whybox.errors import WhyboxError, reading

_SUFFIXES = (".py", *EXTENSION_SUFFIXES)
_IMPORT = re.compile(rb"\n[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))")
_WORD = re.compile(rb"\w+")


@dataclass
class _History:
    """The hashes that a file had whenever this process was seen to have loaded it, without repeats in a row."""

    spec: ModuleSpec | None = None
    hashes: list[str] = field(default_factory=list)


_histories: defaultdict[str, _History] = defaultdict(_History)


def is_library(name: str) -> bool:
    """Whether a top-level module belongs to Python, is an installed copy, or does not exist. None is edited."""
    return name in sys.stdlib_module_names or all(map(_is_installed, _locations(name)))


def remember_loaded(installed_too: Collection[str]) -> None:
    """Note the files of the modules that are loaded now, so that a later edit is not taken for the code that runs.

    Of installed copies, only the top-level modules `installed_too` are noted.
    """
    modules = sys.modules.copy()
    tops = (name for name in modules if "." not in name and name not in installed_too)
    libraries = {name for name in tops if _is_installed_copy(modules[name])}
    others = [module for name, module in modules.items() if name.partition(".")[0] not in libraries]
    for spec in map(_spec_of, others):
        if spec is None or not (path := spec.origin):
            continue
        wanted = not _is_installed(path) or spec.name.partition(".")[0] in installed_too
        if wanted and _histories[path].spec is not spec:
            with contextlib.suppress(WhyboxError):  # if a run depends on the file, `sources_hash` reports it
                _file_hash(path, _read(path), spec)


def sources_hash(names: Iterable[str], *, excluding: Collection[str] = ()) -> str:
    """Of these top-level modules or packages, and of all that they import, but for libraries and those in `excluding`.

    It does not depend on where they are, nor on line endings, so machines with the same code agree.
    """
    hashes = [
        (label, _file_hash(path, content, _loaded_from(label, path)))
        for label, path, content in _sources(names, excluding)
    ]
    return hashlib.sha256(repr(sorted(hashes)).encode()).hexdigest()


def module_hashes(names: Iterable[str], *, excluding: Collection[str] = ()) -> dict[str, str]:
    """A hash for each top-level module that `sources_hash` would read, of its files as they are on the disk now.

    A module that cannot be found has none. Nothing is imported.
    """
    files = defaultdict(list)
    for label, _, content in _sources(names, excluding):
        files[label.partition("/")[0]].append((label, hashlib.sha256(content).hexdigest()))
    return {name: hashlib.sha256(repr(sorted(files[name])).encode()).hexdigest()[:16] for name in sorted(files)}


def _sources(names: Iterable[str], excluding: Collection[str]) -> Iterator[tuple[str, str, bytes]]:
    """The label, path and content of each file of these modules, and of those that they import."""
    waiting = set(names) - set(excluding)
    seen = {*waiting, *excluding}
    while waiting:
        for label, path in _files(waiting.pop()):
            content = _read(path)
            yield label, path, content
            imported = _imports(content) - seen
            seen |= imported
            waiting |= {name for name in imported if not is_library(name)}


def _file_hash(path: str, content: bytes, spec: ModuleSpec | None) -> str:
    """Even after a reload, Python may run what the file held earlier. So an edited file fits no other process."""
    now = hashlib.sha256(content).hexdigest()
    history = _histories[path]
    if spec is None and history.spec is None:
        history.hashes = [now]  # it may be loaded at any time from now on
    elif spec is not history.spec:
        history.spec = spec or history.spec
        if history.hashes[-1:] != [now]:
            history.hashes.append(now)
    return now if history.hashes == [now] else "".join([*history.hashes, now])


def _read(path: str) -> bytes:
    with reading(path), io.FileIO(path) as file:
        content = file.readall()
    return content.replace(b"\r\n", b"\n") if b"\r" in content else content


def _spec_of(module: object) -> ModuleSpec | None:
    """How a module was loaded, if that was from a file."""
    if not issubclass(type(module), ModuleType):
        return None
    # A lazy module would load itself if it were asked for an attribute in the ordinary way.
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    return spec if isinstance(spec, ModuleSpec) and spec.has_location else None


def _is_installed_copy(module: object) -> bool:
    spec = _spec_of(module)
    return spec is not None and all(map(_is_installed, spec.submodule_search_locations or [str(spec.origin)]))


def _loaded_from(label: str, path: str) -> ModuleSpec | None:
    """How the module in a file was loaded, if it has been."""
    name = label.partition(".")[0].removesuffix("/__init__").replace("/", ".")
    spec = _spec_of(sys.modules.get(name))
    return spec if spec and spec.origin == path else None


def _locations(name: str) -> list[str]:
    """A package's folders, or a module's file. Nothing is imported."""
    try:
        spec = None if name == "__main__" else importlib.util.find_spec(name)
    except ValueError:  # a module that was made in memory
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return list(spec.submodule_search_locations)
    return [spec.origin] if spec.has_location and spec.origin else []


def _files(name: str) -> Iterator[tuple[str, str]]:
    """Each file's place within the package, and its path."""
    for location in _locations(name):
        if Path(location).is_file():
            yield name, location
        for folder, inner, files in os.walk(location):
            inner[:] = [each for each in inner if each.isidentifier() and each != "__pycache__"]
            for file in files:
                if file.endswith(_SUFFIXES) and file.partition(".")[0].isidentifier():
                    path = f"{folder}{os.sep}{file}"
                    yield name + path[len(location) :].replace(os.sep, "/"), path


@lru_cache(maxsize=4096)
def _imports(source: bytes) -> frozenset[str]:
    """The top-level names that a file imports, also within its functions."""
    parts = (part for single, several in _IMPORT.findall(b"\n" + source) for part in (single or several).split(b","))
    return frozenset(word[0].decode() for word in map(_WORD.search, parts) if word)


@cache
def _is_installed(path: str) -> bool:
    return os.path.normcase(path).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    # On Windows, site also lists the environment's own folder, where a user may keep a plugin.
    folders = [folder for folder in folders if folder.endswith("-packages")]
    folders += [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return tuple(os.path.normcase(folder.rstrip(os.sep) + os.sep) for folder in folders)
