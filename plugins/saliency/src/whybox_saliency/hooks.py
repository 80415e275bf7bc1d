"""What this plugin offers to whybox."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

WHYBOX_API = 1


@whybox.hookimpl
def whybox_explainers() -> list[whybox.Explainer[Any]]:
    from whybox_saliency import cams, masking, pixels

    return [*cams.explainers(), *pixels.explainers(), *masking.explainers()]


def _checks(project: whybox.Project) -> Iterator[whybox.Item]:
    for path in sorted(project.root.glob("checks/[!.]*")):
        if path.is_dir():
            name = f"check of {project.shown_name(path.name)}"
            yield whybox.Item.stored(project, "check", path, name=name, belongs_to=[path.name])


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    return [whybox.ItemKind("check", _checks, description="The check of one run.")]


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_saliency import commands

    return [commands.check]
