"""More methods of explanation, and the checks that judge a map. Each name is imported when it is first used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    from whybox import Explainer

WHYBOX_API = 1


@whybox.hookimpl
def whybox_explainers() -> list[Explainer[Any]]:
    from whybox_saliency import cams, masking, pixels

    return [*cams.explainers(), *pixels.explainers(), *masking.explainers()]
