"""Text and JSON files."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, reading
from whybox.store.schema import check_version

MAX_TEXT_BYTES = 256 * 2**20
"""Of a project's own file. A hundred thousand events take 40 MiB."""


def read_text(path: Path) -> str:
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise WhyboxError(
                "invalid_config",
                f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Split the project.",
            )
        content = path.read_bytes()
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WhyboxError(
            "invalid_config",
            f"{path}, line {line}: the text is not UTF-8. Save the file again as UTF-8 (in Excel: CSV UTF-8).",
        ) from None


def read_json(path: Path, kind: str) -> dict[str, Any]:
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise WhyboxError(
            "invalid_config", f"{path} is not valid JSON ({error}). Undo the last edit, or restore a copy."
        ) from None
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise WhyboxError("invalid_config", f"{path} is not a {kind} file. Choose another folder.")
    check_version(document.get("schema_version"), path)
    return document


def plain(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinity become null."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def json_bytes(document: Mapping[str, Any]) -> bytes:
    # backslashreplace: a file name that is not Unicode comes out as JSON's own escape for it.
    return (json.dumps(plain(document), indent=2, ensure_ascii=False) + "\n").encode("utf-8", "backslashreplace")
