"""Builds the manual as a site: `sphinx-build -W docs site`. The pages are plain Markdown."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pygments.lexers.shell import BashLexer
from sphinx.application import Sphinx
from sphinx.util.inspect import stringify_signature

project = html_title = "whybox"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
smartquotes = False  # they would turn --option into a dash
default_role = "py:obj"  # `name` in a docstring is a link where it can be one

autodoc_default_options = {"members": True, "exclude-members": "model_config"}
napoleon_use_param = napoleon_use_rtype = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]


def directive(name: str, *lines: str) -> str:
    return "\n".join([f"\n```{{{name}}}", *lines, "```\n"])


def contents(front_page: str) -> Iterator[str]:
    """The sidebar is made of the front page's tables, so that pages are listed once."""
    for section in front_page.split("\n## ")[1:]:
        if pages := re.findall(r"^\| \[.+?\]\(([\w/-]+)\.md\) \|", section, re.M):
            yield directive("toctree", ":hidden:", f":caption: {section.splitlines()[0]}", *pages)


def reference(package: str) -> Iterator[str]:
    """A package's public names, and the further classes that its functions return."""
    module = importlib.import_module(package)
    public = {f"{package}.{name}": getattr(module, name) for name in sorted(module.__all__)}
    functions = {path: thing for path, thing in public.items() if not inspect.isclass(thing)}
    returned = {
        f"{kind.__module__}.{kind.__name__}"
        for function in filter(inspect.isfunction, functions.values())
        for name in re.findall(r"\w+", function.__annotations__["return"])
        if inspect.isclass(kind := function.__globals__.get(name))
        and kind.__module__.startswith(f"{package}.")
        and kind not in public.values()
    }
    yield f"# {package}\n"
    for heading, kind, paths in (
        ("Functions", "function", functions),
        ("Classes", "class", [path for path in public if path not in functions]),
        ("What the functions return", "class", sorted(returned)),
    ):
        if paths:
            yield f"\n## {heading}\n" + directive("eval-rst", *(f".. auto{kind}:: {path}" for path in paths))


def complete(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        source[0] += "".join(contents(source[0]))
    elif page == "api":
        source[0] += directive("toctree", ":hidden:", ":glob:", "api/*")
    elif page.startswith("api/"):
        source[0] = "".join(reference(page.removeprefix("api/")))


def as_written(app: Sphinx, what: str, name: str, thing: Any, *_: Any) -> tuple[str, str | None] | None:
    """A signature with the source's own names for types: `Image`, not what NumPy expands that to."""
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        fields = thing.model_fields.items()
        return f"(*, {', '.join(key if it.is_required() else f'{key}={it.default!r}' for key, it in fields)})", None
    if what not in ("class", "function", "method"):
        return None
    signature = inspect.signature(thing)
    shown = [parameter for parameter in signature.parameters.values() if parameter.name not in ("self", "cls")]
    written = stringify_signature(signature.replace(parameters=shown), show_return_annotation=False)
    return written.replace("<factory>", "..."), None if what == "class" else str(signature.return_annotation)


def list_settings(app: Sphinx, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    if what == "class" and issubclass(thing, BaseModel):
        lines += ["", *(f"- ``{key}``: {it.description}" for key, it in thing.model_fields.items() if it.description)]


def setup(app: Sphinx) -> None:
    app.add_lexer("console", BashLexer)  # the pages' commands have no prompt
    app.connect("source-read", complete)
    app.connect("autodoc-process-signature", as_written)
    app.connect("autodoc-process-docstring", list_settings)
