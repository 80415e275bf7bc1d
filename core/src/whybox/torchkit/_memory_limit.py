"""Refuses a checkpoint that asks for far more memory than its own size, before any of that memory is taken.

The file's pickles are first played through with stand-ins that only add up what the real objects would take.
"""

from __future__ import annotations

import io
import math
import pickle
import zipfile
from collections.abc import Iterable
from typing import Any

from whybox.adapter import ModelSource
from whybox.adapter._source import LEGACY_PICKLES, MAX_PICKLE_STEPS, ZIP_MAGIC
from whybox.errors import WhyboxError
from whybox.torchkit._pickles import modern_name, operations

_TIMES_THE_FILE = 8
_SPARE_BYTES = 64 * 2**20

_STEP_BYTES = 64
_SET_BYTES = 220
"""One byte of a pickle can make an empty dict, or an empty set."""
_ITEM_BYTES = 32
"""Of an item in a copied container, and of an array's element that the file does not store."""
_ELEMENT_BYTES = 4
"""Weights are used in float32."""

_TENSOR = "torch._utils._rebuild_tensor"
_ARRAYS = (_TENSOR, "torch._utils._rebuild_parameter", "torch.nn.parameter.Parameter")
_COPIERS = ("builtins.set", "builtins.bytearray", "collections.OrderedDict", "collections.Counter", "torch.Size")


def check_memory(source: ModelSource) -> None:
    """Refuse a file whose content would take more than its allowance. A damaged one may raise anything."""
    assert source.path is not None
    budget = _Budget(source, source.path.stat().st_size)
    with source.path.open("rb") as file:
        is_archive = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
    pickles = 1 if is_archive else LEGACY_PICKLES
    if is_archive:
        with zipfile.ZipFile(source.path) as archive:
            budget.check(sum(member.file_size for member in archive.infolist()))
    for step, (opcode, argument, _) in enumerate(operations(source.pickle, pickles)):
        budget.spend(_SET_BYTES if opcode.name == "EMPTY_SET" else _STEP_BYTES)
        if step == MAX_PICKLE_STEPS:
            raise memory_refusal(source, f"its structure has over {MAX_PICKLE_STEPS:,} parts")
        if opcode.name.endswith("PUT"):  # Python makes room for all the places before this one
            budget.check(argument * _ITEM_BYTES)
    stream = io.BytesIO(source.pickle)
    for _ in range(pickles):
        budget.check(_unshared_size(_DryRun(stream, budget).load()))


def memory_refusal(source: ModelSource, why: str) -> WhyboxError:
    return WhyboxError(
        "model_load_failed",
        f"{source} was refused, because it would take too much memory: {why}. "
        "Give the checkpoint as the trainer saved it.",
    )


class _Budget:
    def __init__(self, source: ModelSource, file_size: int) -> None:
        self._source = source
        self._file_size = file_size
        self._spent = 0

    def check(self, size: float) -> None:
        limit = _TIMES_THE_FILE * self._file_size + _SPARE_BYTES
        if size > limit:
            sizes = f"the file has {self._file_size / 2**20:,.1f} MiB, and asks for more than {limit >> 20:,} MiB"
            raise memory_refusal(self._source, sizes)

    def spend(self, size: int) -> int:
        self._spent += size
        self.check(self._spent)
        return size


class _StandIn:
    """Stands for an object that the file makes by calling `name`. It takes `size` bytes besides its `parts`."""

    name: str
    budget: _Budget
    size: int
    parts: list[Any]
    has_state = False

    def __new__(cls, *arguments: Any) -> _StandIn:  # a pickle can skip __init__
        made = super().__new__(cls)
        made.size = cls.budget.spend(_cost_of_call(cls.name, arguments))
        made.parts = [] if cls.name.startswith(_TENSOR) or cls.name == "_codecs.encode" else list(arguments)
        return made

    def __setstate__(self, state: Any) -> None:
        # A first state could put a constructor in the place of this method, for a second state to call.
        if self.name.startswith(_ARRAYS) or self.has_state:
            raise TypeError("the file alters a finished object")
        self.has_state = True
        if not isinstance(state, dict):
            _refuse_arrays_in(state)
        cost = _cost_of_copy(state)
        if _is_array(self):
            _, shape, _, _, content = state
            cost += _cost_of_array(shape, _cost_of_copy(content))
        self.size += self.budget.spend(cost)
        self.parts.append(state)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.parts += [key, value]


class _Storage:
    def __init__(self, count: int) -> None:
        self.count = count


class _DryRun(pickle.Unpickler):
    """It imports and calls nothing that the file names."""

    def __init__(self, stream: io.BytesIO, budget: _Budget) -> None:
        super().__init__(stream, encoding="utf-8")
        self._budget = budget
        self._classes: dict[str, type] = {}
        self._storages: dict[str, _Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        name = modern_name(f"{module}.{name}")
        if name == "dill._dill._load_type":  # the real load admits it for sets alone
            return lambda kind: self.find_class("builtins", "set")
        if name not in self._classes:
            self._classes[name] = type("Made", (_StandIn,), {"name": name, "budget": self._budget})
        return self._classes[name]

    def persistent_load(self, saved: Any) -> Any:
        if saved[0] == "module":
            return saved[1]
        key = saved[2]
        (count,) = _counts(saved[4:5])
        if key not in self._storages:
            self._storages[key] = _Storage(self._budget.spend(count))
        return self._storages[key]


def _cost_of_call(name: str, arguments: tuple[Any, ...]) -> int:
    if name.startswith(_TENSOR):
        return _cost_of_tensor(*arguments[:4])
    if name == "torch.Tensor" or name.endswith("Storage"):
        raise TypeError(f"the file calls {name}, which takes memory of any size")
    if name == "_codecs.encode" and arguments[1:] != ("latin1",):
        raise TypeError("the file calls a codec, which takes memory of any size")
    if name == "builtins.bytearray" and arguments and isinstance(arguments[0], int):
        return max(0, arguments[0])
    if name in _COPIERS:
        for argument in arguments:
            _refuse_arrays_in(argument)
            if isinstance(argument, _StandIn) and argument.name.startswith("numpy."):
                raise TypeError(f"the file calls {name} with a NumPy number")
    copied = sum(map(_cost_of_copy, arguments))
    return copied * _ITEM_BYTES if name in _COPIERS and name != "builtins.bytearray" else copied


def _cost_of_tensor(storage: Any, offset: Any, shape: Any, strides: Any) -> int:
    if not isinstance(storage, _Storage):
        raise TypeError("the file holds a tensor without data")
    steps = zip(_counts(shape), _counts(strides), strict=True)
    last = _counts((offset,))[0] + sum((side - 1) * stride for side, stride in steps)
    if all(shape) and last >= storage.count:  # torch would enlarge the storage
        raise ValueError("a tensor is larger than its data")
    return _cost_of_array(shape, storage.count)


def _cost_of_array(shape: Any, stored: int) -> int:
    """A side of 0 counts as 1, since a loop over the other sides still takes memory."""
    elements = math.prod(max(1, side) for side in _counts(shape))
    return _ELEMENT_BYTES * elements + _ITEM_BYTES * max(0, elements - stored)


def _cost_of_copy(value: Any) -> int:
    if isinstance(value, _StandIn):
        return 0 if _is_array(value) else value.size + _ITEM_BYTES * len(value.parts)
    if isinstance(value, str | bytes):
        return len(value)
    return _ITEM_BYTES * len(value) if isinstance(value, tuple | list | dict | set) else 0


def _counts(values: Any) -> tuple[int, ...]:
    if not (isinstance(values, tuple) and len(values) <= 64 and all(type(n) is int and n >= 0 for n in values)):
        raise TypeError("the file holds an array with no proper shape")
    return values


def _is_array(value: Any) -> bool:
    return isinstance(value, _StandIn) and (value.name.startswith(_ARRAYS) or value.name.endswith("._reconstruct"))


def _refuse_arrays_in(value: Any) -> None:
    """A loop over a tensor makes an object of each element."""
    items = value if isinstance(value, tuple | list) else []
    if any(_is_array(item) or isinstance(item, _Storage) for item in [value, *items]):
        raise TypeError("the file takes a tensor apart")


def _unshared_size(content: object) -> int:
    """What the content takes once each use of a shared object has its own copy, as in fusing layers or printing."""
    sizes: dict[int, int] = {}
    waiting = [(content, False)]
    while waiting:
        item, parts_are_known = waiting.pop()
        if parts_are_known:
            own = item.size if isinstance(item, _StandIn) else _cost_of_copy(item)
            sizes[id(item)] = min(2**62, own + sum(sizes[id(part)] for part in _parts(item)))
        elif id(item) not in sizes:
            sizes[id(item)] = 0  # for a part that refers back to its owner
            waiting.append((item, True))
            waiting += [(part, False) for part in _parts(item)]
    return sizes[id(content)]


def _parts(item: object) -> Iterable[object]:
    if isinstance(item, _StandIn):
        return item.parts
    if isinstance(item, dict):
        return [*item, *item.values()]
    return item if isinstance(item, tuple | list | set) else ()
