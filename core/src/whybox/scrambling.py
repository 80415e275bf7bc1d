"""The map that a method gives when the network has forgotten what it learnt (Adebayo et al. 2018)."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from whybox._explain.explanation import Explanation, explain_target
from whybox._identity.target import as_class
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.progress import Progress, silent
from whybox.request import Request
from whybox.settings import FIXED

__all__ = ["explain_scrambled"]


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

    Args:
        model: The detector. One whose weights cannot be reached gives `model_unsupported`.
        frame: The BGR pixels.
        target: A detection on that frame.
        method: The name of a method, or an `Explainer`.
        settings: The method's settings.
        share: How many of the layers are scrambled, above 0 and up to 1.
        seed: The seed of the random weights.
        given: What the method or the baseline would gather from a project, under its name.
        progress: Is told how many edits have been scored.
    """
    if not 0 < share <= 1:
        raise WhyboxError("invalid_config", f"The share of layers to scramble is {share}. Give one above 0, up to 1.")
    detections = model.detect(frame)
    with model.lock, model.adapter.scrambled(frame, target, share, seed):
        request = Request.create(model.registry, method, {**settings, "identity": FIXED}).for_model(model)
        held = model.adapter.predict([frame], target)[0].held
        if held is None:
            raise WhyboxError("non_finite", "With random weights the target has no finite score.")
        in_place = dataclasses.replace(held, box=target.box, obb=target.obb, miss=True)
        scrambled = as_class(model.adapter, in_place, target.class_id)
        caption = f"{model.name}, {share:.0%} scrambled"
        return explain_target(model, frame, scrambled, request, caption, progress, detections=detections, given=given)
