from itertools import pairwise

import numpy as np
from pydantic import Field

import whybox
from whybox.geometry import pixel_rect

WHYBOX_API = 1


@whybox.hookimpl
def whybox_scores():
    def margin(values, class_id):
        return 2 * values["cls_prob"][class_id] - values["cls_prob"].sum()

    about = "the target class's probability minus those of the other classes"
    return [whybox.Score(name="margin", description=about, needs=("cls_prob",), read=margin)]


@whybox.hookimpl
def whybox_baselines():
    def prepare(subject, settings):
        colour = np.median(subject.frame, axis=(0, 1)).round().astype(np.uint8)
        return lambda rect, patch_id: colour

    return [whybox.Baseline(name="median", description="the frame's median colour", prepare=prepare)]


class BandSettings(whybox.PerturbationSettings):
    bands: int = Field(6, ge=1, le=100, description="How many bands the box is cut into.")


class Bands(whybox.Explainer[BandSettings]):
    name = "bands"
    description = "hides one horizontal band of the box at a time"
    kind = "perturbation_effect"
    settings = BandSettings

    def explain(self, subject, settings):
        x0, y0, x1, y1 = pixel_rect(subject.target.box, subject.frame.shape)
        edges = np.unique(np.linspace(y0, y1, settings.bands + 1).round().astype(int)).tolist()
        edits = [subject.hide((x0, top, x1, bottom), i) for i, (top, bottom) in enumerate(pairwise(edges))]
        drop = np.full(subject.frame.shape[:2], np.nan, np.float32)
        for edit, outcome in zip(edits, subject.scorer(edits, len(edits)), strict=True):
            if outcome.score is not None:  # a lost target has no score, not a score of 0
                drop[edit.window] = subject.scorer.reference_score - outcome.score
        return whybox.Result(
            arrays={"drop": drop},
            map="drop",
            map_definition="The reference score minus the score with the band hidden.",
            signed=True,
            scale_label=f"Drop in {settings.score} when hidden",
            columns={"reference_score": subject.scorer.reference_score, "n_perturbations": len(edits)},
        )


@whybox.hookimpl
def whybox_explainers():
    return [Bands()]
