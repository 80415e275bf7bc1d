"""Loads a torch checkpoint without running code from it.

torch's `weights_only` unpickler admits only listed names, but it lets a file *call* any of them,
and some constructors evaluate text or download files. So a listed class is given to it as a
subclass that cannot be constructed, only filled with attributes, and becomes the real class
afterwards. Training records that no network needs (paths, options) load as inert placeholders.
"""

from __future__ import annotations

import collections
import contextlib
import importlib
import re
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import torch
from torch import nn

from whybox.adapter import ModelSource
from whybox.adapter._source import ZIP_MAGIC
from whybox.errors import WhyboxError, describe
from whybox.torchkit._layer_limits import check_settings
from whybox.torchkit._memory_limit import check_memory
from whybox.torchkit._old_format import CLASS_OF, as_archive, class_of
from whybox.torchkit._pickled_numpy import NUMPY_STAND_INS
from whybox.torchkit._pickles import modern_name, names_kept_as_values

Resolver = Callable[[str], type | None]
"""From a pickled `module.name` to the class that stands for it, or None if it is not known."""

_BUILT_IN = re.compile(
    r"torch\.(\w+Storage|Size|Tensor|device|b?float\d+|u?int\d+|bool)"
    r"|torch\._utils\._rebuild_(tensor|tensor_v2|tensor_v3|parameter|parameter_with_state)"
    r"|torch\.nn\.parameter\.Parameter|collections\.(OrderedDict|Counter)|_codecs\.encode"
    r"|builtins\.(set|bytearray|complex)"
)
_INERT = re.compile(
    r"pathlib(\._local)?\.(Pure)?(Windows|Posix)?Path|argparse\.Namespace|types\.SimpleNamespace"
    r"|datetime\.(date|time|datetime|timedelta|timezone)|builtins\.(x?range|slice|frozenset)"
)
_LOCK = threading.Lock()


class Inert:
    """Stands for a pickled object that is never used."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Unneeded(Inert):
    """A resolver's `Inert`. YORU would run the real constructor, so the file may give it no arguments."""

    def __init__(self, *arguments: Any) -> None:
        if arguments:
            raise TypeError("the file calls a class of the training's records")


class _Method:
    """A pickled `getattr(owner, name)`, which is how a fused layer records its `forward`."""

    owner: Any
    name: str

    def __new__(cls, owner: Any, name: str) -> _Method:  # a pickle can skip __init__
        if not (isinstance(name, str) and re.fullmatch(r"forward\w*|fuseforward", name)):
            raise TypeError(f"the file asks for the attribute {name!r}")
        method = super().__new__(cls)
        method.owner = owner
        method.name = name
        return method

    def __setstate__(self, state: Any) -> None:
        raise TypeError("the file alters a method")


_HELPERS: dict[str, Any] = {
    **NUMPY_STAND_INS,
    "builtins.getattr": _Method,
    "builtins.bytes": lambda: b"",
    # Ultralytics saves with dill where that is installed.
    "dill._dill._load_type": lambda name: {"set": set, "SetType": set}[name],
}


def module_class(name: str, package: str) -> type | None:
    """The `nn.Module` class that is pickled as `name`, if it is defined within `package`."""
    module, _, attribute = name.rpartition(".")
    if not f"{module}.".startswith(f"{package}.") or "__" in module:
        return None
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ImportError:
        return None
    within = isinstance(found, type) and f"{found.__module__}.".startswith(f"{package.partition('.')[0]}.")
    return found if within and issubclass(found, nn.Module) else None  # type: ignore[arg-type]


def load_checkpoint(source: ModelSource, resolve: Resolver = lambda name: None) -> Any:
    """The content of a checkpoint, on the CPU.

    It may hold tensors, NumPy values, plain data, torch's own layers, and the classes that `resolve` knows.

    Args:
        source: The file. One that asks for far more memory than its own size is refused.
        resolve: From a pickled `module.name` to its class, or to None. It may answer `Inert` for a class whose
            objects are not needed, and which is harmless to construct without arguments.
    """
    made: list[Any] = []
    stand_ins = {
        pickled: _stand_in(modern_name(pickled), source, resolve, made)
        for pickled in sorted(source.pickled_names)
        if not _BUILT_IN.fullmatch(modern_name(pickled))
    }
    allowed = [(class_of, CLASS_OF), *((stand_in, modern_name(name)) for name, stand_in in stand_ins.items())]
    try:
        check_memory(source)
        with _open_checked(source) as file, _only_allowing(allowed), warnings.catch_warnings():
            # A reference detector unpickles the file in earnest, and might call what is kept as a value.
            for name in sorted(names_kept_as_values(source.pickle)):
                if stand_ins.get(name, Inert) is not Inert:
                    raise TypeError(f"the file keeps {name} to be called later")
            warnings.simplefilter("ignore")
            content = torch.load(file, map_location="cpu", weights_only=True)
    except (WhyboxError, MemoryError):
        raise
    except Exception as error:  # neither torch nor pickle has one exception for damage
        raise WhyboxError(
            "model_load_failed",
            f"{source} is damaged, or holds more than weights and layers ({describe(error.__context__ or error)}). "
            "Nothing in it was run. Give the checkpoint as the trainer saved it.",
        ) from error
    for item in made:
        item.__class__ = _real(type(item))
    for item in made:
        _restore_methods(item)
    check_settings(source, made)
    return content


@contextlib.contextmanager
def _open_checked(source: ModelSource) -> Iterator[BinaryIO]:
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
            file.seek(len(source.pickle))
            yield as_archive(source.pickle, file.read())


def _stand_in(name: str, source: ModelSource, resolve: Resolver, made: list[Any]) -> Any:
    if name in _HELPERS:
        return _HELPERS[name]
    if _INERT.fullmatch(name):
        return Inert
    real = module_class(name, "torch.nn.modules") or resolve(name)
    if real is None:
        raise WhyboxError(
            "model_load_failed",
            f"{source} was refused: it names {name}, which is no known layer, and loading it could run code. "
            "If you trust the file, export it to ONNX with its own software and give that.",
        )
    if real is Inert:
        return _Unneeded

    def allocate(cls: type) -> Any:
        made.append(object.__new__(cls))
        return made[-1]

    def refuse(self: Any, *arguments: Any) -> None:
        raise TypeError(f"the file calls {name}")

    return type(real.__name__, (real,), {"__new__": allocate, "__init__": refuse, "_whybox_real": real})


def _real(cls: Any) -> Any:
    return cls.__dict__.get("_whybox_real", cls) if isinstance(cls, type) else cls


def _restore_methods(item: Any) -> None:
    for key, value in list(vars(item).items()):
        if isinstance(value, _Method):
            del vars(item)[key]
            if method := getattr(_real(value.owner), value.name, None):
                vars(item)[key] = method
        elif key.endswith("_hooks") and value:
            vars(item)[key] = collections.OrderedDict()


@contextlib.contextmanager
def _only_allowing(allowed: list[Any]) -> Iterator[None]:
    """torch keeps one list for the whole process, to which other libraries add real classes."""
    with _LOCK:
        before = torch.serialization.get_safe_globals()
        torch.serialization.clear_safe_globals()
        torch.serialization.add_safe_globals(allowed)
        try:
            yield
        finally:
            torch.serialization.clear_safe_globals()
            torch.serialization.add_safe_globals(before)
