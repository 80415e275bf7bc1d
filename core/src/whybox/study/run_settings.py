"""Which runs were made in the same way."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from whybox.errors import WhyboxError
from whybox.registry import installed
from whybox.request import Request
from whybox.store._runs import Run

__all__ = ["first_of_each", "settings_of"]


def settings_of(run: Run) -> dict[str, Any]:
    """The method and those of its settings that shape a map. Runs that were made in the same way give equal ones.

    Args:
        run: Any run. If it is older than a setting, it gets the value that the setting's absence stands for.

    Returns:
        The values by their keys in `config.json`. A nested key has dots, as in `baseline.kind`.
    """
    method = run.config.get("method")
    request = run.config.get("request") or run.config
    settings = dict(_flattened(_as_meant(str(method), request.get("method_config") or {})))
    return {**settings, "method": method, "batch_size": None}


def first_of_each(runs: Iterable[Run]) -> list[Run]:
    """Of the `runs` that have the same model, method and settings, only the first. The order is kept."""
    distinct: dict[str, Run] = {}
    for run in runs:
        key = json.dumps([run.config.get("model_id"), settings_of(run)], sort_keys=True)
        distinct.setdefault(key, run)
    return list(distinct.values())


def _as_meant(method: str, method_config: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the settings that it leaves out, and without those that had no effect. Only an installed method can say."""
    try:
        return Request.create(installed(), method, {}).completed(method_config)
    except WhyboxError:
        return method_config


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
