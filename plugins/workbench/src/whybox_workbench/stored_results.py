"""What a plugin has made of a run and stored: a check, or figures."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whybox import Standing, WhyboxError
from whybox.store.documents import parse_nested, read_text, unpack_remedies

_VERSION = 1


def stored_product(path: Path, kind: str, standing: Standing, also: Sequence[str] = ()) -> dict[str, Any] | None:
    """The record at `path`, or None if there is none.

    Of one that is out of date or cannot be read, only the reasons are given, under `outdated`. `also` has
    further changes since the run, of which the record must already tell. An earlier whybox did not record what a
    product was made from: such a one is given whole, with the `doubts` to show beside it.
    """
    if not path.exists():
        return None
    try:
        document = _read(path, kind)
    except WhyboxError as error:
        return {"outdated": [error.message]}
    changes = standing.changes_since(document.get("made_from"))
    changes += [text for text in also if text not in document.get("out_of_date", ())]
    if changes and "made_from" in document:
        return {"outdated": changes}
    return {**unpack_remedies(document), "doubts": changes}


def _read(path: Path, kind: str) -> dict[str, Any]:
    try:
        document = parse_nested(json.loads, read_text(path))
    except ValueError as error:
        raise WhyboxError("invalid_config", f"{path} is damaged ({error}).") from None
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise WhyboxError("invalid_config", f"{path} was not written by whybox.")
    if document.get("version") != _VERSION:
        raise WhyboxError(
            "invalid_config", f"{path} has version {document.get('version')!s:.20}, and this whybox reads {_VERSION}."
        )
    return document
