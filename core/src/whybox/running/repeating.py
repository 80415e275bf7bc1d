"""Reading a request back from a `config.json`, whether whybox or YORU-Explain wrote it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.registry import Registry
from whybox.request import Request
from whybox.store.documents import read_json
from whybox.store.schema import CONFIG_KIND


def read_config(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Path]:
    """A `config.json`, named by its own path or by its run's folder; and its path."""
    file = full_path(path)
    file = file / "config.json" if file.is_dir() else file
    return read_json(file, CONFIG_KIND), file


def repeated(
    registry: Registry, config: Mapping[str, Any], path: Path, method: str | None, changes: Mapping[str, Any]
) -> Request:
    """The request in `config`, with the `changes` that were given besides."""
    try:
        asked = Request.from_config(registry, config.get("request"), config.get("engine", "auto"))
    except WhyboxError as error:
        raise WhyboxError(error.code, f"{path} cannot be repeated. {error.message}") from None
    if method not in (None, asked.explainer.name):
        raise WhyboxError("invalid_config", f"{path} is of {asked.explainer.name}, not {method}. Drop --method.")
    return Request.create(registry, asked.explainer.name, {**asked.values(), **changes})
