"""One detection to explain, and all that an explainer may do with its detector."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whybox._identity.audit import FIRST_AUDIT, LATER_AUDITS, EngineRecord
from whybox.arrays import Image, Rect
from whybox.detections import Detection, Edit
from whybox.errors import WhyboxError
from whybox.explainer._detector import Detector
from whybox.explainer._gradients import Gradients
from whybox.explainer._outcomes import detector_failures
from whybox.explainer._scorer import Scorer
from whybox.ingredients import Fill
from whybox.progress import Progress, silent
from whybox.settings import MethodSettings, PerturbationSettings


class Subject:
    """One detection to explain, and all that an explainer may do with its detector.

    `original_score` is the score that is explained. What is added to `notes` joins the result's notes.

    Args:
        model: The detector, from `load_model`.
        frame: The BGR pixels. The subject's own `frame` cannot be written to.
        target: The detection. Its `class_id` is the class whose score is explained.
        settings: The method's settings.
        progress: Is told how many edits have been scored.
        fast: Whether to use the model's fast engine, if it has one.
        detections: All detections on the frame, if they are at hand. It saves a pass.
        given: What the explainer and the baseline gathered, each under its name.
    """

    def __init__(
        self,
        model: Detector,
        frame: Image,
        target: Detection,
        settings: MethodSettings,
        progress: Progress = silent,
        *,
        fast: bool = False,
        detections: Sequence[Detection] | None = None,
        given: Mapping[str, Any] | None = None,
    ) -> None:
        self.frame = frame.view()
        self.frame.flags.writeable = False
        self.target = target
        self.progress = progress
        self.given: Mapping[str, Any] = given or {}
        self.notes: list[str] = []
        self._detections = detections
        self._model = model
        self._settings = settings
        self._fast = fast
        self._score = model.registry.get("scores", settings.score)
        self.original_score = self._score.of(target, target.class_id)
        self.gradients = Gradients(model, self.frame, target, self._score)
        self._scorers: dict[str, Scorer] = {}
        self._fill: Fill | None = None

    @property
    def detections(self) -> Sequence[Detection]:
        """All that is detected on the frame, so the target too unless it is a miss."""
        if self._detections is None:
            self._detections = self._model.detect(self.frame)
        return self._detections

    def detect(self, image: Image) -> Sequence[Detection]:
        """The detections on any image, by a plain pass. A failure of the detector is a `WhyboxError`."""
        with detector_failures():
            return self._model.detect(image)

    @property
    def scorer(self) -> Scorer:
        """Scores the target on edits of the frame."""
        if "frame" not in self._scorers:
            self._scorers["frame"] = self._new_scorer(None, rivals=True)
        return self._scorers["frame"]

    def scorer_on(self, backdrop: Image | None = None) -> Scorer:
        """A quicker scorer, whose outcomes lack `kept`.

        Args:
            backdrop: The image that is edited, in place of the frame. It is the frame with much of it hidden, so
                that small edits can bring parts back. Small edits of a new backdrop are cheaper than large ones of
                an old one. Each change of backdrop costs about two passes.
        """
        if "score" not in self._scorers:  # it checks the pipeline, which a backdrop cannot
            self._scorers["score"] = self._new_scorer(None, rivals=False)
        if backdrop is None:
            return self._scorers["score"]
        if backdrop.shape != self.frame.shape or backdrop.dtype != self.frame.dtype:
            raise WhyboxError("invalid_config", "A backdrop is a uint8 image of the frame's shape.")
        # Only two backdrops are kept for the audit, since each scorer holds a frame's maps.
        place = "last backdrop" if "first backdrop" in self._scorers else "first backdrop"
        self._scorers[place] = self._new_scorer(backdrop.copy(), rivals=False)
        return self._scorers[place]

    def hide(self, rect: Rect, patch_id: int = 0) -> Edit:
        """The edit that replaces a rectangle with the chosen baseline.

        Args:
            rect: The whole pixels from x0, y0 up to x1, y1.
            patch_id: The patch's number. A random baseline gives each number its own pixels.
        """
        if self._fill is None:
            settings = self._perturbation_settings()
            self._fill = self._model.registry.get("baselines", settings.baseline).prepare(self, settings)
        x0, y0, x1, y1 = rect
        return Edit(rect, np.broadcast_to(self._fill(rect, patch_id), (y1 - y0, x1 - x0, 3)))

    def audit(self) -> EngineRecord:
        """Check the engine that scored the edits, once they are all scored. Empty if there were none."""
        patches = LATER_AUDITS if self._model.findings.get("audited") else FIRST_AUDIT
        records = [scorer.audit(patches) for scorer in self._scorers.values()]
        audited = [record for record in records if record.get("audited")]
        if not audited:
            return records[0] if records else {}
        self._model.findings["audited"] = True
        return {
            **audited[0],
            "audited": sum(record["audited"] for record in audited),
            "max_abs_diff": max(record["max_abs_diff"] for record in audited),
        }

    def _new_scorer(self, backdrop: Image | None, *, rivals: bool) -> Scorer:
        return Scorer(
            self._model.adapter,
            self.frame if backdrop is None else backdrop,
            self.target,
            self._score,
            self._perturbation_settings(),
            self.progress,
            fast=self._fast,
            rivals=rivals,
            unchanged=backdrop is None,
        )

    def _perturbation_settings(self) -> PerturbationSettings:
        if not isinstance(self._settings, PerturbationSettings):
            raise TypeError("An explainer that edits frames derives its settings from PerturbationSettings")
        return self._settings
