"""What this plugin offers to whybox."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

WHYBOX_API = 1


@whybox.hookimpl
def whybox_explainers() -> list[whybox.Explainer[Any]]:
    from whybox_saliency import cams, masking, pixels

    return [*cams.explainers(), *pixels.explainers(), *masking.explainers()]


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_saliency import commands

    return [commands.check]
