"""More methods of explanation, and the checks that judge a map. Each name is imported when it is first used."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

    from whybox import Explainer
    from whybox_saliency.checking.api import Check as Check
    from whybox_saliency.checking.api import check as check
    from whybox_saliency.checking.api import why_no_check as why_no_check

WHYBOX_API = 1

__all__ = ["Check", "check", "why_no_check"]


@whybox.hookimpl
def whybox_explainers() -> list[Explainer[Any]]:
    from whybox_saliency import cams, masking, pixels

    return [*cams.explainers(), *pixels.explainers(), *masking.explainers()]


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_saliency import commands

    return [commands.check]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return pkgutil.resolve_name(f"{__name__}.checking.api:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
