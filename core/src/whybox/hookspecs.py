"""The hooks. Each takes nothing and returns a list of named things."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import click

    from whybox._items import ItemKind
    from whybox.adapter import Accelerator, Backend
    from whybox.explainer import Explainer
    from whybox.ingredients import Baseline, Score

PLUGIN_API = 1
"""A plugin's module sets `WHYBOX_API` to the version that it was written for."""

hookspec = pluggy.HookspecMarker("whybox")
hookimpl = pluggy.HookimplMarker("whybox")


@hookspec
def whybox_adapters() -> list[Backend]:
    """Kinds of model that can be opened."""
    raise NotImplementedError


@hookspec
def whybox_accelerators() -> list[Accelerator]:
    """Quicker ways to the numbers of some adapters."""
    raise NotImplementedError


@hookspec
def whybox_scores() -> list[Score]:
    """Numbers of a detection that can be explained."""
    raise NotImplementedError


@hookspec
def whybox_baselines() -> list[Baseline]:
    """Things that replace hidden pixels."""
    raise NotImplementedError


@hookspec
def whybox_explainers() -> list[Explainer[Any]]:
    """Methods of explanation."""
    raise NotImplementedError


@hookspec
def whybox_item_kinds() -> list[ItemKind]:
    """Kinds of things that are stored in a project, and can be listed, named and removed."""
    raise NotImplementedError


@hookspec
def whybox_answerers() -> list[Any]:
    """Each a `whybox.questions.Answerer`: the answers to one question of the report, and the steps to them."""
    raise NotImplementedError


@hookspec
def whybox_commands() -> list[click.Command]:
    """Commands of the `whybox` program."""
    raise NotImplementedError
