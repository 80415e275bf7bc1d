"""Which runs were made in the same way."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from whybox.store._runs import Run

__all__ = ["first_of_each", "settings_of"]


def settings_of(run: Run) -> dict[str, Any]:
    """The method and those of its settings that shape a map, with dots in nested names."""

    def leaves(config: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in config.items():
            yield from leaves(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]

    request = run.config.get("request") or {}
    stored = dict(leaves(request.get("method_config") or {}, ""))
    return {**stored, "method": run.config.get("method"), "batch_size": None}


def first_of_each(runs: Iterable[Run]) -> list[Run]:
    """The first run of each model, method and settings."""
    distinct: dict[str, Run] = {}
    for run in runs:
        distinct.setdefault(json.dumps([run.config.get("model_id"), settings_of(run)], sort_keys=True), run)
    return list(distinct.values())
