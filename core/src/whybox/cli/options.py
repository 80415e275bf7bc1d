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
    "levels_option",
    "model_options",
    "open_model",
    "split_options",
]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
levels_option = click.option(
    "--levels",
    metavar="12bit|BLACK:WHITE",
    help="For frames of more than 8 bits: the camera's depth, or the values of black and white. "
    "By default, the smallest depth that holds the recording's values.",
)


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
    """A command with further options that are made only when it is used, so that the program starts quickly.

    Use it as `@click.command(cls=DeclaredCommand, declared=[model_options])`.

    Args:
        arguments: Those of `click.Command`.
        declared: Functions that each give a list of options. One that the command has already is left out.
        options: The keywords of `click.Command`.
    """

    def __init__(self, *arguments: Any, declared: Iterable[Callable[[], list[click.Option]]], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._declared = list(declared)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = self.params
        taken = {name for param in own for name in (param.name, *param.opts)}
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
    """`--model`, and the options with which it is loaded.

    Args:
        required: Whether a weights file must be given. If not, `--model` may also be an id in the command's project.
    """
    if required:
        model = click.Option(["--model"], required=True, metavar="FILE", help="The detector's weights.")
    else:
        text = "A model's id or weights. Default: the project's model."
        model = click.Option(["--model"], metavar="FILE|ID", help=text)
    return [model, *loading_options()]


def loading_options() -> list[click.Option]:
    """The model options, for a command that is given its model in another way."""
    from whybox.settings import ModelOptions

    adapter = _Option(["--adapter"], metavar="NAME", help="Open the model with this adapter, whatever the file is.")
    return under("Model options", [*declared_options(ModelOptions), adapter])


def declared_options(settings: type[Settings]) -> list[click.Option]:
    """An option for each field of a declaration.

    Args:
        settings: A subclass of `Settings`. An option passes its text on for that to validate, or None if it is not
            given.
    """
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
        option = _option(name, field, _shared_help(fields, of_all=len(fields) == len(explainers)))
        section = f"Settings of {DEFAULT_METHOD}" if DEFAULT_METHOD in fields else "Settings of other methods"
        options += under(section, [option])
    return options


def _shared_help(fields: Mapping[str, FieldInfo], of_all: bool) -> str:
    """The help of an option that several methods have: each meaning that they give to it, with the defaults."""
    meanings: dict[str, dict[str, list[str]]] = {}
    for method, field in fields.items():
        methods_by_default = meanings.setdefault(_meaning(field), {})
        methods_by_default.setdefault(_default(field), []).append(method)
    texts = []
    for meaning, methods_by_default in meanings.items():
        if not of_all or len(meanings) > 1:
            methods = [method for group in methods_by_default.values() for method in group]
            texts.append(f"({', '.join(methods)})")
        texts.append(_help(meaning, _defaults(methods_by_default)))
    return " ".join(texts)


def _defaults(methods_by_default: Mapping[str, list[str]]) -> str:
    if len(methods_by_default) == 1:
        return next(iter(methods_by_default))
    return "; ".join(f"{value or 'none'} for {', '.join(group)}" for value, group in methods_by_default.items())


def _meaning(field: FieldInfo) -> str:
    from whybox.settings import Spelled

    hints = [note.hint for note in field.metadata if isinstance(note, Spelled)]
    return " ".join([field.description or "", *hints]).strip()


def _default(field: FieldInfo) -> str:
    """As a user would type it, or empty if there is none to show."""
    if field.is_required() or field.default is None or field.default is False or field.default == {}:
        return ""
    if field.default is True:
        return "on"
    if isinstance(field.default, tuple):
        return ",".join(map(str, field.default))
    return str(field.default)


def _help(meaning: str, default: str) -> str:
    return f"{meaning}  [default: {default}]" if default else meaning


def _option(name: str, field: FieldInfo, text: str) -> click.Option:
    """An option that passes its text on for the declaration to validate, and None if it is not given."""
    from whybox.settings import Opposite

    flag = name.rstrip("_").replace("_", "-")
    if field.annotation in (bool, bool | None):
        off = next((note.name for note in field.metadata if isinstance(note, Opposite)), f"no-{flag}")
        spelling = f"--{flag}" if field.default is False else f"--{flag}/--{off}"
        return _Option([spelling, name], is_flag=True, default=None, help=text)
    if typing.get_origin(field.annotation) is dict:
        return _Option([f"--{flag}", name], metavar=_metavar(field), help=text, multiple=True, callback=_none_if_empty)
    return _Option([f"--{flag}", name], metavar=_metavar(field), help=text)


def _none_if_empty(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...] | None:
    return given or None


def _metavar(field: FieldInfo) -> str:
    """What stands for an option's value in the help."""
    from whybox.settings import Spelled

    for note in field.metadata:
        if isinstance(note, Spelled):
            return note.form
    if typing.get_origin(field.annotation) is typing.Literal:
        return f"[{'|'.join(map(str, typing.get_args(field.annotation)))}]"
    return "N" if field.annotation in (int, float) else "TEXT"


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's `options` that the user gave. The others are None, and are left out."""
    return {name: value for name, value in options.items() if value is not None}


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of a command's `options` that the user gave, in two parts: those of `model_options`, and the rest."""
    names = {option.name for option in model_options()}
    given = given_options(options)
    for_model = {name: value for name, value in given.items() if name in names}
    rest = {name: value for name, value in given.items() if name not in names}
    return for_model, rest


def open_model(options: Mapping[str, Any]) -> Model:
    """Load a model, and say what it is.

    Args:
        options: The keywords of `load_model`, as in the first part that `split_options` gives.
    """
    from whybox._model.loader import load_model
    from whybox.study._model_choice import say_model

    with chatter_to_stderr():
        model = load_model(**options)
    say_model(model)
    return model
