"""Command-line options made from declared settings."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from whybox.registry import chatter_to_stderr, installed

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from whybox._model.model import Model
    from whybox.settings import Settings

__all__ = [
    "DeclaredCommand",
    "declared_options",
    "given_options",
    "json_option",
    "model_options",
    "open_model",
    "split_options",
]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")


class _Option(click.Option):
    section = "Options"


def under(section: str, options: Iterable[click.Option]) -> list[click.Option]:
    """Give declared options a heading of their own in the help."""
    listed = list(options)
    for option in listed:
        if isinstance(option, _Option):
            option.section = section
    return listed


class DeclaredCommand(click.Command):
    """A command that also has the options which `declared` gives, made only when it is used."""

    def __init__(self, *arguments: Any, declared: Iterable[Callable[[], list[click.Option]]], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._declared = list(declared)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own, taken = self.params, {name for param in self.params for name in (param.name, *param.opts)}
        more = [option for make in self._declared for option in make() if not taken & {option.name, *option.opts}]
        try:
            self.params = [*own, *more]
            return super().get_params(ctx)
        finally:
            self.params = own

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        for section, records in sections.items():
            with formatter.section(section):
                formatter.write_dl(records)


def model_options(*, required: bool = True) -> list[click.Option]:
    text = "The detector's weights." if required else "A model's id or weights. Default: the project's model."
    return [
        click.Option(["--model"], required=required, metavar="FILE" if required else "FILE|ID", help=text),
        *loading_options(),
    ]


def loading_options() -> list[click.Option]:
    """The model options, for a command that is given its model in another way."""
    from whybox.settings import ModelOptions

    adapter = _Option(["--adapter"], metavar="NAME", help="Open the model with this adapter, whatever the file is.")
    return under("Model options", [*declared_options(ModelOptions), adapter])


def declared_options(settings: type[Settings]) -> list[click.Option]:
    return [
        _option(name, field, _help(_meaning(field), _default(field))) for name, field in settings.model_fields.items()
    ]


def run_options() -> list[click.Option]:
    """`--method`, the settings of every installed method, and those of the run itself."""
    from whybox.request import DEFAULT_METHOD, RunOptions

    explainers = installed().all("explainers")
    owners: dict[str, dict[str, FieldInfo]] = {}
    for method, explainer in explainers.items():
        for name, field in explainer.settings.model_fields.items():
            owners.setdefault(name, {})[method] = field
    listed = f"One of: {', '.join(explainers)}."
    options = [click.Option(["--method"], default=DEFAULT_METHOD, metavar="NAME", help=listed, show_default=True)]
    options += declared_options(RunOptions)
    for name, fields in owners.items():
        # A flag that any method has on needs its --no- form.
        field = max(fields.values(), key=lambda field: field.default is True)
        option = _option(name, field, _shared_help(fields, len(fields) == len(explainers)))
        options += under(f"Settings of {DEFAULT_METHOD if DEFAULT_METHOD in fields else 'other methods'}", [option])
    return options


def _shared_help(fields: Mapping[str, FieldInfo], of_all: bool) -> str:
    """Each meaning that methods give to an option, with its default or their defaults."""
    meanings: dict[str, dict[str, list[str]]] = {}
    for method, field in fields.items():
        meanings.setdefault(_meaning(field), {}).setdefault(_default(field), []).append(method)
    texts = []
    for meaning, defaults in meanings.items():
        methods = ", ".join(method for group in defaults.values() for method in group)
        each = "; ".join(f"{value or 'none'} for {', '.join(group)}" for value, group in defaults.items())
        only = "" if of_all and len(meanings) == 1 else f"({methods}) "
        texts.append(only + _help(meaning, each if len(defaults) > 1 else next(iter(defaults))))
    return " ".join(texts)


def _meaning(field: FieldInfo) -> str:
    from whybox.settings import Spelled

    hints = [note.hint for note in field.metadata if isinstance(note, Spelled)]
    return " ".join([field.description or "", *hints]).strip()


def _default(field: FieldInfo) -> str:
    """As a user would type it, or empty if there is none to show."""
    if field.is_required() or field.default is None or isinstance(field.default, bool):
        return "on" if field.default is True else ""
    return ",".join(map(str, field.default if isinstance(field.default, tuple) else (field.default,)))


def _help(meaning: str, default: str) -> str:
    return f"{meaning}  [default: {default}]" if default else meaning


def _option(name: str, field: FieldInfo, text: str) -> click.Option:
    """An option that passes its text on for the declaration to validate, and None if it is not given."""
    from whybox.settings import Spelled

    flag = name.rstrip("_").replace("_", "-")
    if field.annotation in (bool, bool | None):
        both = field.default is not False
        return _Option([f"--{flag}/--no-{flag}" if both else f"--{flag}", name], is_flag=True, default=None, help=text)
    choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
    form = f"[{'|'.join(map(str, choices))}]" if choices else "N" if field.annotation in (int, float) else "TEXT"
    form = next((note.form for note in field.metadata if isinstance(note, Spelled)), form)
    return _Option([f"--{flag}", name], metavar=form, help=text)


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that were given: those of `model_options`, and the rest."""
    names = {option.name for option in model_options()}
    given = given_options(options)
    return {name: given.pop(name) for name in list(given) if name in names}, given


def open_model(options: Mapping[str, Any]) -> Model:
    """Load the model, and say what it is."""
    from whybox._model.loader import load_model

    with chatter_to_stderr():
        model = load_model(**options)
    click.echo(repr(model), err=True)
    for note in model.adapter.notes:
        click.echo(f"  {note}", err=True)
    return model
