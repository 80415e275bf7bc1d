"""The tensors among the arguments or results of a torch call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

__all__ = ["replaced", "tensors_in"]


def replaced(structure: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """Nested lists, tuples and dicts, with `change` applied to each item of a `kind`."""
    if isinstance(structure, kind):
        return change(structure)
    if isinstance(structure, list | tuple):
        return (list if isinstance(structure, list) else tuple)(replaced(item, kind, change) for item in structure)
    if isinstance(structure, dict):
        return {key: replaced(item, kind, change) for key, item in structure.items()}
    return structure


def tensors_in(structure: Any) -> list[Tensor]:
    found: list[Tensor] = []
    replaced(structure, Tensor, found.append)
    return found
