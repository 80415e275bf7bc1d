"""Methods that need only scores of partly hidden frames, and so work with every detector."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whybox import Explainer


def explainers() -> list[Explainer[Any]]:
    from whybox_saliency.masking.drise import Drise
    from whybox_saliency.masking.search import Search

    return [Drise(), Search()]
