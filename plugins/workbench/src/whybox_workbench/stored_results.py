"""What a plugin has made of a run and stored: a check, or figures."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from whybox import Run, Standing, WhyboxError
from whybox.store.documents import parse_nested, read_text, unpack_remedies
from whybox_workbench.wording import in_page_words

_VERSION = 1
_C = TypeVar("_C", bound=BaseModel)


@dataclass(frozen=True)
class Stored(Generic[_C]):
    """`content` is None if there is none, or if it is out of date or cannot be read.

    An earlier whybox did not record what it made such a thing from. That is given, with the `doubts` to show beside it.
    `stamp` changes when it is made again, and so makes the page fetch its pictures again.
    """

    content: _C | None = None
    out_of_date: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    stamp: str = ""

    def require(self, noun: str) -> None:
        """Refuse to hand out what is not current."""
        if self.content is None:
            raise WhyboxError("missing_data", " ".join([f"This run has no current {noun}.", *self.out_of_date]))


def stored_product(path: Path, kind: str, shape: type[_C], standing: Standing, also: Sequence[str] = ()) -> Stored[_C]:
    """The record at `path`. `also` has further changes since the run, of which the record must already tell."""
    if not path.exists():
        return Stored()
    try:
        document = _read(path, kind)
        content = shape.model_validate(in_page_words(unpack_remedies(document)))
    except WhyboxError as error:
        return Stored(out_of_date=[error.message])
    except ValidationError:
        return Stored(out_of_date=[f"{path} is damaged."])
    changes = standing.changes_since(document.get("made_from"))
    changes += _changes_of_compared_runs(document.get("made_from"), standing)
    changes += [text for text in also if text not in document.get("out_of_date", ())]
    if changes and "made_from" in document:
        return Stored(out_of_date=list(dict.fromkeys(changes)))
    return Stored(content, doubts=changes, stamp=str(path.stat().st_mtime_ns))


def _changes_of_compared_runs(made_from: Any, standing: Standing) -> list[str]:
    changes = []
    for theirs in made_from.get("compared", ()) if isinstance(made_from, dict) else ():
        with contextlib.suppress(WhyboxError):  # it may be a run of another project
            run = Run.open(standing.project.root, theirs["run"])
            changes += Standing(run, standing.project).changes_since(theirs)
    return changes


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
