"""The map that a method gives when the network has forgotten what it learnt (Adebayo et al. 2018)."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.explanation import Explanation, explain_target
from whybox.identity import aim, is_finite
from whybox.model import Model
from whybox.progress import Progress, silent
from whybox.request import Request
from whybox.settings import FIXED


def explain_scrambled(
    model: Model,
    frame: Image,
    target: Detection,
    method: str | Explainer[Any],
    settings: dict[str, Any],
    *,
    share: float,
    seed: int = 0,
    given: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Explain the target's candidate while the last `share` of the layers have random weights.

    The detection itself vanishes, so its candidate is held and its box stays. The model is as before afterwards.
    One whose weights cannot be reached gives `model_unsupported`.
    """
    if not 0 < share <= 1:
        raise WhyboxError("invalid_config", f"The share of layers to scramble is {share}. Give one above 0, up to 1.")
    about: dict[str, Any] = {"given": given, "detections": model.detect(frame)}
    with model.lock, model.adapter.scrambled(frame, target, share, seed):
        request = Request.create(model.registry, method, {**settings, "identity": FIXED}).for_model(model)
        held = model.adapter.predict([frame], target)[0].held
        if held is None or not is_finite(held := dataclasses.replace(held, box=target.box, obb=target.obb, miss=True)):
            raise WhyboxError("non_finite", "With random weights the target has no finite score.")
        caption = f"{model.name}, {share:.0%} scrambled"
        return explain_target(
            model, frame, aim(model.adapter, held, target.class_id), request, caption, progress, **about
        )
