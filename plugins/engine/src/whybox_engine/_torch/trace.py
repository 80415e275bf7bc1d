"""Records the torch calls by which a network turns an image into its maps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from whybox.torchkit.calls import replaced, tensors_in
from whybox_engine._steps import Unsupported

# What may be asked of a tensor without the answer depending on its values.
_ABOUT_SHAPE = {
    *("__get__", "__len__", "size", "dim", "ndimension", "numel", "stride", "element_size"),
    *("is_contiguous", "is_floating_point", "is_complex"),
}


@dataclass(frozen=True)
class Ref:
    """Stands, among a call's arguments, for the result of an earlier call. Number 0 is the image."""

    number: int


@dataclass(frozen=True)
class Call:
    """How one tensor was made. A call with several results is recorded once for each; `pick` says which."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    inputs: tuple[int, ...]
    pick: int
    overwrites: int | None
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype

    @property
    def name(self) -> str:
        """The function's name, the same for its method, operator and in-place forms."""
        name = str(getattr(self.function, "__name__", ""))
        return name[3:-2] if self.overwrites is not None and name.startswith("__i") else name.strip("_")

    @property
    def is_map(self) -> bool:
        return len(self.shape) == 4 and self.shape[0] == 1 and self.dtype == torch.float32 and 0 not in self.shape

    def arguments(self, names: str, **defaults: Any) -> dict[str, Any]:
        """The arguments by name, given the names in their order."""
        given = {name: value for name, value in self.kwargs.items() if value is not None}
        return {**defaults, **dict(zip(names.split(), self.args, strict=False)), **given}

    def laid_out(self, result: Tensor) -> Tensor:
        """A result with its axes in memory as they were in the network, which a `view` may rely on."""
        order = sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])
        return result.permute(order).contiguous().permute([order.index(axis) for axis in range(len(order))])

    def run(self, inputs: Sequence[Tensor]) -> Tensor:
        """The call again, on other tensors for `self.inputs`."""
        values = dict(zip(self.inputs, inputs, strict=True))
        if self.overwrites is not None:
            values[self.overwrites] = values[self.overwrites].clone()
        args, kwargs = replaced((self.args, self.kwargs), Ref, lambda ref: values[ref.number])
        result = self.function(*args, **kwargs)
        return result if isinstance(result, Tensor) else tensors_in(result)[self.pick]


class _Recorder(TorchFunctionMode):
    """Calls that involve no pixels are not recorded: their results are constants."""

    def __init__(self, image: Tensor) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self._known = WeakIdKeyDictionary()
        self._note(image, torch.clone, (), {}, (), 0, None)

    def _note(self, tensor: Tensor, *how: Any) -> None:
        """Record that `tensor` was made. `how` is the fields of its `Call`, up to `overwrites`."""
        self._known[tensor] = len(self.calls), tensor._version
        self.calls.append(Call(*how, tuple(tensor.shape), tensor.stride(), tensor.dtype))  # type: ignore[call-arg]

    def refer(self, tensor: Tensor) -> Ref | Tensor:
        if tensor not in self._known:
            return tensor
        number, version = self._known[tensor]
        if tensor._version != version:
            raise Unsupported("it changes a tensor through a view of it")
        return Ref(number)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", repr(func))
        given = tensors_in((args, kwargs))
        if not any(tensor in self._known for tensor in given):
            return func(*args, **kwargs)
        versions = [tensor._version for tensor in given]
        recorded = replaced((args, kwargs), Tensor, self.refer)
        result = func(*args, **kwargs)

        made = tensors_in(result)
        changed = [tensor for tensor, version in zip(given, versions, strict=True) if tensor._version != version]
        if any(tensor not in self._known or tensor is not result for tensor in changed):
            raise Unsupported(f"it writes into a tensor with {name}")
        if not made and name not in _ABOUT_SHAPE:
            raise Unsupported(f"its steps may depend on the pixels, through {name}")
        inputs = tuple(dict.fromkeys(self._known[tensor][0] for tensor in given if tensor in self._known))
        overwrites = self._known[changed[0]][0] if changed else None
        for pick, tensor in enumerate(made):
            if changed or not any(tensor is each for each in given):
                self._note(tensor, func, *recorded, inputs, pick, overwrites)
        return result


def trace(network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> tuple[list[Call], list[int]]:
    """The calls, of which the first stands for the image, and the numbers of those that are returned."""
    with torch.inference_mode(False), torch.no_grad():  # inference mode counts no versions
        image = image.clone()
        recorder = _Recorder(image)
        with recorder:
            results = list(network(image))
        refs = [recorder.refer(result) for result in results]
    outputs = [ref.number for ref in refs if isinstance(ref, Ref) and recorder.calls[ref.number].is_map]
    if len(outputs) != len(refs):
        raise Unsupported("it returns something that is not a float32 map of the image")
    return recorder.calls, outputs
