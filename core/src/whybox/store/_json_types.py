"""Checking a JSON file against its type, once, as it is read, so that no later code meets a value it cannot use."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from whybox.errors import WhyboxError
from whybox.store._schema import MAX_PATH_LENGTH

AS_STORED = ConfigDict(strict=True, extra="allow")
"""No value is converted to another type, and keys that whybox does not know are kept."""


def _usable_path(text: str) -> str:
    if b"\0" in os.fsencode(text) or len(text) > MAX_PATH_LENGTH:
        raise ValueError(f"a path has no NUL, and at most {MAX_PATH_LENGTH:,} characters")
    return text


def _unconverted(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    """pydantic would make a float of a whole number."""
    check(value)
    return value


PathText = Annotated[str, AfterValidator(_usable_path)]
Amount = Annotated[float, Field(ge=0, le=2**63), WrapValidator(_unconverted)]
"""A size, a count or a rate."""

_adapter = functools.cache(TypeAdapter)


def check_types(document: object, expected: type, path: Path) -> None:
    """Refuse the `document` from the file at `path`, unless it fits the TypedDict `expected`."""
    try:
        _adapter(expected).validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        cause = "Input should be an object" if problem["type"] in ("model_type", "dict_type") else problem["msg"]
        raise WhyboxError(
            "invalid_config", f"{path}: {where} is wrong ({cause}). Undo the last edit, or restore a copy."
        ) from None
