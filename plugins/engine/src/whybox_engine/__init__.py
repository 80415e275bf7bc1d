"""Scores many edits of one frame by computing only what an edit changes and the question reads.

`_torch` and `_onnx` each turn a network into nodes, by the same `_rules`. `_graph`, `_rewrites` and `_attention` make
`_steps` on cells of them. `_plan` finds the `_cells` that are both changed and read, and `_cpu` or `_gpu` computes
those. `_editor` gives that network the edits' `_patches`, and joins it to its `_host` adapter. `_readings` say what is
read: for a grid detector, the target and the `_rivals` within `_reach`. `_stream` runs the same steps on whole frames.

Importing this imports neither numba nor a framework.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import whybox

if TYPE_CHECKING:
    from whybox.adapter import Accelerator

WHYBOX_API = 1


@whybox.hookimpl
def whybox_accelerators() -> list[Accelerator]:
    from whybox_engine._accelerator import Incremental

    return [Incremental()]
