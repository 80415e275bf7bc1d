"""What this plugin offers to whybox."""

from __future__ import annotations

from typing import TYPE_CHECKING

import whybox

if TYPE_CHECKING:
    import click

WHYBOX_API = 1


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_behaviour.commands import behaviour

    return [behaviour]
