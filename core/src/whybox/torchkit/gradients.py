"""Captures a layer's output, and a score's gradient with respect to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from whybox.errors import WhyboxError


def capture(name: str, layer: nn.Module, compute: Callable[[], Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Run `compute` on one image, and give its score, the layer's C×h×w output and the gradient.

    The graph starts at the layer, so nothing before it is differentiated. The gradient is zero if
    the score does not depend on the layer.
    """
    outputs: list[Tensor] = []

    def tap(module: nn.Module, inputs: Any, output: Any) -> Tensor:
        if not isinstance(output, Tensor) or output.ndim != 4 or len(output) != 1 or outputs:
            raise WhyboxError(
                "invalid_config",
                f"The layer {name} does not give one feature map per frame. Use --layer auto.",
            )
        outputs.append(output.detach().clone().requires_grad_())
        return outputs[0].clone()  # what follows may work in place

    handle = layer.register_forward_hook(tap)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            score = compute()
            if not outputs:
                raise WhyboxError("invalid_config", f"The layer {name} is not run in inference. Use --layer auto.")
            (gradient,) = torch.autograd.grad(score, outputs, allow_unused=True) if score.requires_grad else (None,)
    finally:
        handle.remove()
    activation = outputs[0].detach()[0].float()
    return (
        score.detach(),
        activation,
        torch.zeros_like(activation) if gradient is None else gradient[0].float(),
    )
