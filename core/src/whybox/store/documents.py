"""Text and JSON files."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.files import check_size, patiently
from whybox.store._schema import check_version

__all__ = ["json_bytes", "pack_remedies", "parse_nested", "plain", "read_json", "read_text", "unpack_remedies"]

MAX_TEXT_BYTES = 256 * 2**20
"""Of a project's own file. A hundred thousand events take 40 MiB."""
MAX_NESTING = 64
"""Of JSON and YAML. A manifest has about 8 levels."""

_CONTAINERS = (list, dict)


def read_text(path: Path) -> str:
    """The text of a project's own file at `path`, which must be UTF-8. `whybox.text` reads other people's files."""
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
    """Parse a document that may come from anyone.

    Args:
        parse: A parser of JSON or YAML, such as `json.loads`.
        text: What it is given.

    Raises:
        ValueError: If the document is too deep for recursive code to walk.
    """
    with contextlib.suppress(RecursionError):
        document = parse(text)
        level = [document]
        for _ in range(MAX_NESTING + 1):
            # By identity, as YAML's aliases can put one list in a billion places.
            containers = {id(item): item for item in level if isinstance(item, _CONTAINERS)}
            if not containers:
                return document
            level = []
            for container in containers.values():
                level.extend(container.values() if isinstance(container, dict) else container)
    raise ValueError(f"it is nested over the limit of {MAX_NESTING} levels")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """The object in a JSON file of this schema version.

    Args:
        path: The file.
        kind: What its key `kind` must be.

    Raises:
        WhyboxError: If it cannot be read, or is of another kind or version.
    """
    try:
        document = parse_nested(json.loads, read_text(path))
    except ValueError as error:
        raise WhyboxError(
            "invalid_config", f"{path} is not valid JSON ({error}). Undo the last edit, or restore a copy."
        ) from None
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise WhyboxError("invalid_config", f"{path} is not a {kind} file. Choose another folder.")
    check_version(document.get("schema_version"), path)
    return document


def plain(value: Any, each_text: Callable[[str], str] | None = None) -> Any:
    """`value` in JSON's own types. NaN and infinity become null. A `Message` keeps its remedy.

    Args:
        value: Mappings, lists, numbers, texts, arrays and paths.
        each_text: Gives what stands in place of each text that is no key.
    """
    if isinstance(value, str) and each_text:
        return each_text(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, each_text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, each_text) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def pack_remedies(document: Mapping[str, Any]) -> dict[str, Any]:
    """A `document` to store. A file keeps only a message's text, so the key `remedies` gets the parts of each."""
    remedies = {}

    def note(text: str) -> str:
        if isinstance(text, Message) and text.remedy:
            remedies[text] = {"message": str(text), "cause": text.cause, "remedy": text.remedy.to_json()}
        return text

    packed: dict[str, Any] = plain(document, note)
    return {**packed, "remedies": list(remedies.values())} if remedies else packed


def unpack_remedies(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The way back from `pack_remedies`: in the `stored` document, each of those texts is a `Message` again."""
    document = dict(stored)
    listed = document.pop("remedies", None)
    if not isinstance(listed, list):
        return document
    sound = [parts for parts in listed if isinstance(parts, dict) and isinstance(parts.get("cause"), str)]
    messages = [Message(parts["cause"], Remedy.from_json(parts.get("remedy"))) for parts in sound]
    by_text: dict[str, str] = {str(message): message for message in messages}
    return dict(plain(document, lambda text: by_text.get(text, text)))


def json_bytes(document: Mapping[str, Any]) -> bytes:
    """The content of a JSON file that holds `document`: indented UTF-8."""
    text = json.dumps(plain(document), indent=2, ensure_ascii=False) + "\n"
    # backslashreplace: a file name that is not Unicode comes out as JSON's own escape for it.
    return text.encode("utf-8", "backslashreplace")
