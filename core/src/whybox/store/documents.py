"""Text and JSON files."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, reading
from whybox.files import check_size, patiently
from whybox.store._schema import check_version

__all__ = ["json_bytes", "parse_nested", "plain", "read_json", "read_text"]

MAX_TEXT_BYTES = 256 * 2**20
"""Of a project's own file. A hundred thousand events take 40 MiB."""
MAX_NESTING = 64
"""Of JSON and YAML. A manifest has about 8 levels."""


def read_text(path: Path) -> str:
    check_size(path, MAX_TEXT_BYTES, "Split the project.")
    with reading(path):
        content = patiently(path.read_bytes)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WhyboxError(
            "invalid_config",
            f"{path}, line {line}: the text is not UTF-8. Save the file again as UTF-8 (in Excel: CSV UTF-8).",
        ) from None


def parse_nested(parse: Callable[[str], Any], text: str) -> Any:
    """What a parser of JSON or YAML gives. Raises ValueError if that is too deep for recursive code to walk."""
    with contextlib.suppress(RecursionError):
        level = [document := parse(text)]
        for _ in range(MAX_NESTING + 1):
            # By identity, as YAML's aliases can put one list in a billion places.
            if not (owners := {id(item): item for item in level if isinstance(item, list | dict)}.values()):
                return document
            level = [item for owner in owners for item in (owner.values() if isinstance(owner, dict) else owner)]
    raise ValueError(f"it is nested over the limit of {MAX_NESTING} levels")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    from whybox.store._json_types import SHAPES, Shape, check_shape  # pydantic is slow to import, and writers need none

    try:
        document = parse_nested(json.loads, read_text(path))
    except ValueError as error:
        raise WhyboxError(
            "invalid_config", f"{path} is not valid JSON ({error}). Undo the last edit, or restore a copy."
        ) from None
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise WhyboxError("invalid_config", f"{path} is not a {kind} file. Choose another folder.")
    check_version(document.get("schema_version"), path)
    check_shape(document, SHAPES.get(kind, Shape), path)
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
