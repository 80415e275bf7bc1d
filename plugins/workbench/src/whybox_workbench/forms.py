"""A form's fields, from a declaration of settings. Values travel as the text that the command line would take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from pydantic import ValidationError

from whybox import Registry, WhyboxError
from whybox.cli.options import declared_options
from whybox.settings import Settings
from whybox_workbench.wording import field_label

_REASONS = {
    "float_parsing": "Give a number, with a point before any decimals, as in 1.5",
    "int_parsing": "Give a whole number",
}


class FormField(TypedDict):
    """One setting, as static/lib/forms.js takes it."""

    name: str
    help: str
    form: str
    """The pattern of a value, such as `H,W`."""
    choices: dict[str, str] | None
    """A description of each value, which may be empty. None for free text."""
    default: bool | str


def fields(settings: type[Settings], registry: Registry) -> list[FormField]:
    """A field for each of the settings."""
    found: list[FormField] = []
    for option, (name, field) in zip(declared_options(settings), settings.model_fields.items(), strict=True):
        form = option.metavar or ""
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        can_be_unset = option.is_flag and default is None
        found.append(
            FormField(
                name=name,
                help=field.description or "",
                form=form,
                choices={"yes": "", "no": ""} if can_be_unset else _choices(name, form, registry),
                default=default if isinstance(default, bool) else as_text(default),
            )
        )
    return found


def _choices(name: str, form: str, registry: Registry) -> dict[str, str] | None:
    if name == "score":
        return {key: score.description for key, score in registry.all("scores").items()}
    if name == "baseline":
        return {key: baseline.description for key, baseline in registry.all("baselines").items()}
    if form.startswith("[") and form.endswith("]"):
        return dict.fromkeys(form[1:-1].split("|"), "")
    return None


def as_text(value: object) -> str:
    """A setting's value as one would type it."""
    if value is None:
        return ""
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    return str(value)


def declared(values: Mapping[str, Any], *declarations: type[Settings], also: Iterable[str] = ()) -> dict[str, Any]:
    """The values of a form. No other keyword of the function that gets them can come in with them."""
    known = {*also, *(name for settings in declarations for name in settings.model_fields)}
    if unknown := values.keys() - known:
        raise WhyboxError("invalid_config", f"There is no setting {min(unknown)}. Reload the page.")
    return dict(values)


def validated(values: Mapping[str, Any], *declarations: type[Settings]) -> None:
    """Refuse a bad value by the name that its field has on the page."""
    for settings in declarations:
        try:
            settings(**{name: value for name, value in values.items() if name in settings.model_fields})
        except ValidationError as error:
            problem = error.errors()[0]
            if not problem["loc"]:
                continue  # it is about several fields, and the library has its own sentence for that
            name = str(problem["loc"][0])
            reason = _REASONS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
            reason = reason.replace("Input should", "It should")
            sentence = f"{field_label(name)} cannot be “{values.get(name, '')}”. {reason[0].upper()}{reason[1:]}."
            raise WhyboxError("invalid_config", sentence) from None
