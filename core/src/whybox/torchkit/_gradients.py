"""Captures layers' outputs, and a score's gradient with respect to them or to the input."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from whybox.errors import Remedy, WhyboxError

_HALF_SCALES = (2**15, 2**10, 2**5, 1)
"""In float16 small gradients round to 0. So the score is first multiplied by the largest of these that overflows
nothing. That is the loss scaling of Micikevicius et al. 2018."""


@contextlib.contextmanager
def _tapped(layers: Mapping[str, nn.Module], tap: Callable[[str, nn.Module, Any, Any], Any]) -> Iterator[None]:
    with contextlib.ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_hook(functools.partial(tap, name)))
        yield


def _unusable_layer(name: str, why: str) -> WhyboxError:
    return WhyboxError("invalid_config", f"The layer {name} {why}.", Remedy("Use {--layer} auto."))


def _is_map(output: Any) -> bool:
    return isinstance(output, Tensor) and output.ndim == 4 and len(output) == 1


def differentiate(score: Tensor, maps: Sequence[Tensor], *, fp16: bool) -> list[Tensor]:
    """The score's C×h×w gradient at each 1×C×h×w map: zero if it does not depend on that map."""
    if not score.requires_grad:
        return [torch.zeros_like(each[0], dtype=torch.float32) for each in maps]
    for scale in _HALF_SCALES if fp16 else (1,):
        gradients = torch.autograd.grad(score * scale, maps, retain_graph=scale > 1, materialize_grads=True)
        if scale == 1 or all(gradient.isfinite().all() for gradient in gradients):
            break
    return [gradient[0].detach().float() / scale for gradient in gradients]


def capture(
    layers: Mapping[str, nn.Module], compute: Callable[[], Tensor], *, fp16: bool
) -> tuple[Tensor, dict[str, tuple[Tensor, Tensor]]]:
    """Run `compute` on one image, and give its score, and each layer's C×h×w output and gradient.

    The graph starts at the first of the layers, so nothing before it is differentiated.
    """
    outputs: dict[str, Tensor] = {}

    def tap(name: str, module: nn.Module, inputs: Any, output: Any) -> Tensor:
        if not _is_map(output) or name in outputs:
            raise _unusable_layer(name, "does not give one feature map per frame")
        outputs[name] = output if output.requires_grad else output.detach().clone().requires_grad_()
        return outputs[name].clone()  # what follows may work in place

    with _tapped(layers, tap), torch.inference_mode(False), torch.enable_grad():
        score = compute()
        if idle := [name for name in layers if name not in outputs]:
            raise _unusable_layer(idle[0], "is not run in inference")
        gradients = differentiate(score, list(outputs.values()), fp16=fp16)
    pairs = zip(outputs.items(), gradients, strict=True)
    return score.detach(), {name: (output.detach()[0].float(), gradient) for (name, output), gradient in pairs}


@dataclass(frozen=True)
class LayerOrder:
    """`stages` names the layer that ends each stride on the way down the backbone, and `after` all later ones."""

    stages: dict[int, str]
    after: list[str]


def layer_order(
    layers: Mapping[str, nn.Module], run: Callable[[], object], stride: Callable[[str, tuple[int, ...]], int]
) -> LayerOrder:
    """Watch one pass. Only the outermost layers that give one map count. The backbone ends where maps grow again."""
    seen: list[tuple[str, int]] = []

    def tap(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        if _is_map(output):
            seen.append((name, stride(name, output.shape[2:])))

    with _tapped(layers, tap):
        run()
    calls = Counter(name for name, _ in seen)
    # A backbone with a single output gives a map itself, and is no stage.
    blocks = tuple(f"{name}." for name in calls if "." in name)
    outer = [(name, step) for name, step in seen if calls[name] == 1 and not name.startswith(blocks)]
    turn = next((place for place in range(1, len(outer)) if outer[place][1] < outer[place - 1][1]), len(outer))
    return LayerOrder({step: name for name, step in outer[:turn]}, [name for name, _ in outer[turn:]])
