"""Write the types of the workbench's routes for tsc, from their annotations. scripts/check_pages calls this."""

from __future__ import annotations

import collections.abc
import dataclasses
import importlib
import json
import re
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import typing_extensions
from fastapi import Response
from pydantic import BaseModel

TARGET = Path(__file__).parents[1] / "plugins/workbench/types/routes.d.ts"
SIMPLE = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null", object: "unknown"}
MARKERS = (typing.Annotated, typing_extensions.NotRequired, typing_extensions.Required)


class Untyped(Exception):
    """An annotation that tells the page nothing."""


class Declarations:
    """TypeScript for annotations. Each class that is met becomes an interface of its name."""

    def __init__(self) -> None:
        self.interfaces: dict[str, str] = {}
        self._classes: dict[str, type] = {}

    def of(self, kind: Any, *, sent: bool = False) -> str:
        """In what the page has `sent`, a field with a default may be left out, and any value is allowed."""
        origin = typing.get_origin(kind)
        parts = typing.get_args(kind)
        if origin in MARKERS:
            return self.of(parts[0], sent=sent)
        if origin is typing.Literal:
            return " | ".join(map(json.dumps, parts))
        if origin in (typing.Union, types.UnionType):
            return " | ".join(dict.fromkeys(self.of(part, sent=sent) for part in parts))
        if isinstance(kind, typing.TypeVar):
            return kind.__name__
        if kind is Any and sent:
            return "unknown"
        if kind is None or (origin is None and kind in SIMPLE):
            return SIMPLE.get(kind, "null")
        if isinstance(origin or kind, type):
            return self._of_class(origin or kind, parts, sent)
        raise Untyped(f"{kind} is no type that a page can read")

    def _of_class(self, cls: type, parts: tuple[Any, ...], sent: bool) -> str:
        if cls is np.ndarray:
            raise Untyped("an array has no shape here: annotate it as lists")
        inner = [self.of(part, sent=sent) for part in parts if part is not Ellipsis]
        if typing_extensions.is_typeddict(cls) or dataclasses.is_dataclass(cls) or issubclass(cls, BaseModel):
            return self._interface(cls, sent) + (f"<{', '.join(inner)}>" if inner else "")
        if issubclass(cls, str | PurePath):
            return "string"
        if cls is tuple and inner and Ellipsis not in parts:
            return f"[{', '.join(inner)}]"
        if issubclass(cls, collections.abc.Mapping) and inner:
            return f"Record<string, {inner[1]}>"
        if issubclass(cls, collections.abc.Sequence) and inner:
            return f"Array<{inner[0]}>"
        raise Untyped(f"{cls.__name__} is no type that a page can read")

    def _interface(self, cls: Any, sent: bool) -> str:
        name = cls.__name__
        if self._classes.setdefault(name, cls) is not cls:
            raise Untyped(f"{cls.__module__} and {self._classes[name].__module__} both have a class {name}")
        if name not in self.interfaces:
            self.interfaces[name] = ""
            variables = ", ".join(variable.__name__ for variable in getattr(cls, "__parameters__", ()))
            body = self.fields(_fields_of(cls, sent), sent=sent)
            self.interfaces[name] = f"interface {name}{variables and f'<{variables}>'} {body}"
        return name

    def fields(self, fields: Iterable[tuple[str, Any, bool]], *, sent: bool) -> str:
        """Of each field, its name, its annotation and whether it is always there."""
        listed = [f'"{name}"{"" if needed else "?"}: {self.of(kind, sent=sent)};' for name, kind, needed in fields]
        return f"{{ {' '.join(listed)} }}"

    def route(self, route: Any) -> str:
        """The arguments that the page gives, those of a POST's query, and the reply."""
        annotation = typing.get_type_hints(route.endpoint, include_extras=True).get("return", Any)
        is_bytes = _is_a(annotation, Response)
        if is_bytes and annotation.media_type == "application/json":
            raise Untyped("return the value itself, with its type")
        path, query, body = (self._parameters(route.dependant, place) for place in ("path", "query", "body"))
        given = f"args: {path} & {query}" if "GET" in route.methods else f"args: {path} & {body}; query: {query}"
        return f"{{ {given}; reply: {'Blob' if is_bytes else self.of(annotation)} }}"

    def _parameters(self, dependant: Any, place: str) -> str:
        found = {field.alias: field.field_info for field in _parameters_in(dependant, place)}
        kinds = [info.annotation for info in found.values()]
        if len(kinds) == 1 and _is_a(kinds[0], BaseModel):
            return self.of(kinds[0], sent=True)
        return self.fields([(name, info.annotation, info.is_required()) for name, info in found.items()], sent=True)


def _is_a(kind: Any, base: type) -> bool:
    """In Python 3.10, `list[str]` passes for a class."""
    return typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, base)


def _parameters_in(dependant: Any, place: str) -> Iterator[Any]:
    yield from getattr(dependant, f"{place}_params")
    for inner in dependant.dependencies:
        yield from _parameters_in(inner, place)


def _fields_of(cls: Any, sent: bool) -> list[tuple[str, Any, bool]]:
    if issubclass(cls, BaseModel):
        return [(name, field.annotation, field.is_required() or not sent) for name, field in cls.model_fields.items()]
    hints = typing.get_type_hints(cls, include_extras=True)
    if dataclasses.is_dataclass(cls):
        return [(field.name, hints[field.name], True) for field in dataclasses.fields(cls)]
    optional = {name for name, kind in hints.items() if typing.get_origin(kind) is typing_extensions.NotRequired}
    return [(name, kind, name not in {*optional, *cls.__optional_keys__}) for name, kind in hints.items()]


def page_types() -> tuple[str, list[str]]:
    """The declarations, and a line for each route whose reply has no type."""
    from whybox_workbench.app import ROUTERS
    from whybox_workbench.forms import FormField
    from whybox_workbench.map_views import MapId
    from whybox_workbench.parts import PageParts

    declarations = Declarations()
    declarations.of(tuple[FormField, MapId, PageParts])  # static/lib has components for these
    routes: dict[str, list[str]] = {"GET": [], "POST": []}
    problems = []
    for module in ROUTERS:
        try:
            router = importlib.import_module(f"whybox_workbench.{module}").router
        except Exception as error:
            problems.append(f"{module} cannot be imported: {error!r}")
            continue
        for route in router.routes:
            (method,) = route.methods
            address = re.sub(r":\w+}", "}", route.path.removeprefix("/"))
            try:
                routes[method].append(f'    "{address}": {declarations.route(route)};')
            except (Untyped, NameError, KeyError) as error:
                problems.append(f"{module}: {method} {address}: {error}")
    lines = ["// Written by scripts/write_page_types.py.", "declare namespace Api {"]
    lines += [f"  {text}" for text in declarations.interfaces.values()]
    for method, listed in routes.items():
        lines += [f"  interface {method} {{", *listed, "  }"]
    return "\n".join([*lines, "}", ""]), problems


if __name__ == "__main__":
    text, untyped = page_types()
    TARGET.write_text(text, encoding="utf-8")
    sys.exit("\n".join(["These routes have no typed reply:", *untyped]) if untyped else 0)
