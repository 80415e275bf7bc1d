"""Refuses a network with weights that a pass leaves out: whybox would explain another network than the file's."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from whybox.errors import WhyboxError
from whybox.torchkit.calls import tensors_in


class _Use(TorchFunctionMode):
    """Notes each tensor from which another is computed. To ask for its shape is no use of it."""

    def __init__(self) -> None:
        super().__init__()
        self.used: dict[int, Tensor] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if tensors_in(result):
            given = tensors_in((args, kwargs))
            self.used |= {id(each): each for each in given if isinstance(each, nn.Parameter) or each.ndim == 1}
        return result


@contextlib.contextmanager
def using_every_weight(network: nn.Module, origin: object, *, except_for: str | None = None) -> Iterator[None]:
    """Run a pass within the block. Afterwards a weight that took no part in it gives `model_unsupported`.

    That happens when someone has added a part to a layer, and kept the layer's name.

    Args:
        network: All of the network, as the file has it.
        origin: The file or object, for the message.
        except_for: A regular expression for the beginning of the names of weights that are known to serve only
            training, masks or keypoints.
    """
    with _Use() as watch:
        yield
    unused = [name for name, weight in _weights(network) if id(weight) not in watch.used]
    unexpected = [name for name in unused if except_for is None or not re.match(except_for, name)]
    if unexpected:
        layer = unexpected[0].rpartition(".")[0] or unexpected[0]
        raise WhyboxError(
            "model_unsupported",
            f"{origin} has weights in the layer {layer} that take no part in a pass, so its own software seems to run "
            "a changed network. whybox would explain another one. Export it to ONNX with that software, and give the "
            "export. Or give whybox.load_model a function that runs it.",
        )


def _weights(network: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """The parameters, and the statistics of a normalisation that may have none. TorchScript cannot be watched."""
    for name, layer in network.named_modules():
        if isinstance(layer, torch.jit.ScriptModule):
            continue
        yield from layer.named_parameters(name, recurse=False)
        if isinstance(mean := layer._buffers.get("running_mean"), Tensor):
            yield f"{name}.running_mean", mean
