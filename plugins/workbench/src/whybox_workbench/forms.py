"""A form's fields, from a declaration of settings. Values travel as the text that the command line would take."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from whybox import Baseline, Registry, Score, WhyboxError
from whybox.cli.options import declared_options
from whybox.settings import Settings
from whybox_workbench.wording import as_field, reworded


def fields(settings: type[Settings], registry: Registry) -> list[dict[str, Any]]:
    """`choices` has a sentence for each value, or is None for free text in the manner of `form`."""
    registered: dict[str, Mapping[str, Score | Baseline]] = {
        "score": registry.all("scores"),
        "baseline": registry.all("baselines"),
    }
    found = []
    for option, (name, field) in zip(declared_options(settings), settings.model_fields.items(), strict=True):
        form, choices = option.metavar or "", None
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        if name in registered:
            choices = {key: _without_flags(offer.description) for key, offer in registered[name].items()}
        elif option.is_flag and default is None:
            choices = {"yes": "", "no": ""}
        elif form.startswith("[") and form.endswith("]"):
            choices = dict.fromkeys(form[1:-1].split("|"), "")
        about = {"name": name, "help": _without_flags(field.description or ""), "form": form, "choices": choices}
        found.append({**about, "default": default if isinstance(default, bool) else as_text(default)})
    return found


def _without_flags(text: str) -> str:
    """An option that a setting's description names is another field of its form, also in a stranger's method."""
    return re.sub(r"--([a-z][a-z-]*)", lambda flag: as_field(flag[1]), reworded(text))


def as_text(value: Any) -> str:
    return "" if value is None else ",".join(map(str, value if isinstance(value, tuple | list) else [value]))


def declared(values: Mapping[str, Any], *declarations: type[Settings], also: Iterable[str] = ()) -> dict[str, Any]:
    """The values of a form. No other keyword of the function that gets them can come in with them."""
    known = {*also, *(name for settings in declarations for name in settings.model_fields)}
    if unknown := values.keys() - known:
        raise WhyboxError("invalid_config", f"There is no setting {min(unknown)}. Reload the page.")
    return dict(values)
