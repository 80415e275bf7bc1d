"""What this plugin offers to whybox. Each hook imports only the declarations, so that whybox starts quickly."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

    from whybox.questions import Answerer

WHYBOX_API = 1


_COMMANDS = {
    "regions": "regions",
    "statistics": "stats",
    "figures": "figure",
    "tutorial": "tutorial",
}
"""For each package, the command that its module `commands` has."""


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    return [pkgutil.resolve_name(f"whybox_study.{package}.commands:{name}") for package, name in _COMMANDS.items()]


@whybox.hookimpl
def whybox_explainers() -> list[whybox.Explainer[Any]]:
    from whybox_study.regions.explainer import Regions

    return [Regions()]


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    from whybox_study.items import ITEM_KINDS

    return ITEM_KINDS


@whybox.hookimpl
def whybox_answerers() -> list[Answerer]:
    from whybox.questions import Answerer, lazily

    answers = lazily("whybox_study.reporting.answers:answers")
    steps = lazily("whybox_study.reporting.steps:steps")
    options = ("run", "compare", "all_events", "unit", "units", "relevant", "seed")
    return [Answerer("animal", answers, steps, options, "Does the detector look at the animal?")]


@whybox.hookimpl
def whybox_baselines() -> list[whybox.Baseline]:
    from whybox_study.background import BACKGROUND

    return [BACKGROUND]
