"""The contract between whybox and a method of explanation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from whybox.adapter import Gradient
from whybox.arrays import Array, Image, Rect
from whybox.audit import FIRST_AUDIT, LATER_AUDITS
from whybox.detections import Detection, Edit
from whybox.errors import WhyboxError
from whybox.identity import SCORE_TOLERANCE
from whybox.ingredients import Baseline, Fill, Score
from whybox.model import Model
from whybox.progress import Progress, silent
from whybox.scorer import Scorer
from whybox.settings import MethodSettings, PerturbationSettings

SettingsT = TypeVar("SettingsT", bound=MethodSettings)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What an explainer found.

    `map` names the frame-sized array in `arrays`. It keeps its sign and scale, with NaN where nothing
    was measured. An array `roi` tells the preview where to look. `columns` are cells of
    `results.csv`, `rows` are rows of `perturbations.csv`, and `meta` joins the map file's `meta_json`.
    """

    arrays: Mapping[str, Array]
    map: str | None = None
    map_definition: str = ""
    signed: bool = False
    scale_label: str = ""
    notes: Sequence[str] = ()
    columns: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)


class Subject:
    """One detection to explain, and all that an explainer may do with its detector.

    `target.class_id` is the class whose score is explained, and `original_score` is that score.
    """

    def __init__(
        self,
        model: Model,
        frame: Image,
        target: Detection,
        settings: MethodSettings,
        progress: Progress = silent,
        *,
        fast: bool = False,
    ) -> None:
        self.frame = frame.view()
        self.frame.flags.writeable = False
        self.target = target
        self.progress = progress
        self._model, self._settings, self._fast = model, settings, fast
        self._score: Score = model.registry.get("scores", settings.score)
        self.original_score = self._score.of(target, target.class_id)
        self._scorer: Scorer | None = None
        self._fill: Fill | None = None

    @property
    def scorer(self) -> Scorer:
        """Scores the target on edits of the frame."""
        if self._scorer is None:
            adapter, settings = self._model.adapter, self._perturbation()
            self._scorer = Scorer(
                adapter, self.frame, self.target, self._score, settings, self.progress, fast=self._fast
            )
        return self._scorer

    def audit(self) -> dict[str, Any]:
        """Check the engine that scored the edits, once they are all scored. Empty if there were none."""
        if self._scorer is None:
            return {}
        record = self._scorer.audit(LATER_AUDITS if self._model.findings.get("audited") else FIRST_AUDIT)
        if record.get("audited"):
            self._model.findings["audited"] = True
        return record

    def hide(self, rect: Rect, patch_id: int = 0) -> Edit:
        """The edit that replaces a rectangle with the chosen baseline."""
        if self._fill is None:
            baseline: Baseline = self._model.registry.get("baselines", self._perturbation().baseline)
            self._fill = baseline.prepare(self.frame, self._perturbation())
        x0, y0, x1, y1 = rect
        return Edit(rect, np.broadcast_to(self._fill(rect, patch_id), (y1 - y0, x1 - x0, 3)))

    def _perturbation(self) -> PerturbationSettings:
        if not isinstance(self._settings, PerturbationSettings):
            raise TypeError("An explainer that edits frames derives its settings from PerturbationSettings")
        return self._settings

    def check_layer(self, layer: str) -> None:
        """Refuse a layer that the model does not have."""
        adapter = self._model.adapter
        if layer != "auto" and not adapter.has_layer(layer):
            known = ", ".join(adapter.gradient_layers())
            raise WhyboxError(
                "invalid_config",
                f"{self._model.name} has no layer {layer!r}. Use auto, or one such as {known}.",
            )

    def gradient(self, layer: str = "auto", *, fp32: bool = False, tolerance: float = SCORE_TOLERANCE) -> Gradient:
        """The score's gradient at a layer: finite, not all zero, and of a pass that gave the same score."""
        target = self.target
        if target.candidate is None:
            raise WhyboxError("score_unavailable", "The target has no candidate whose gradient could be taken.")
        self.check_layer(layer)
        found = self._model.adapter.gradient(
            self.frame, target, lambda values: self._score.read(values, target.class_id), layer, fp32
        )
        if not all(np.isfinite(part).all() for part in (found.score, found.activation, found.gradient)):
            raise WhyboxError("non_finite", f"The gradient at {found.layer} is not finite. Try --precision fp32.")
        if abs(found.score - self.original_score) > tolerance:
            raise WhyboxError(
                "score_mismatch",
                f"The gradient pass scored the target {found.score!r}, but inference {self.original_score!r}: "
                f"further apart than {tolerance:g}. The gradient would be of another computation.",
            )
        if not found.gradient.any():
            remedy = "The score is saturated: use --score cls_logit" if layer == "auto" else "Use --layer auto"
            raise WhyboxError(
                "gradients_unavailable", f"The target's score has no gradient at {found.layer}. {remedy}."
            )
        return found


class Explainer(ABC, Generic[SettingsT]):
    """A method of explanation. It sees arrays and a scorer, never files or frameworks."""

    name: str
    description: str
    settings: type[SettingsT]
    kind = "attribution"
    """`perturbation_effect` if the map shows measured changes of the score."""
    version = "0.1.0"
    """Raise it whenever a number may change: it is part of the cache key."""
    needs_gradients = False

    @abstractmethod
    def explain(self, subject: Subject, settings: SettingsT) -> Result: ...

    def validate(self, subject: Subject, settings: SettingsT) -> None:
        """Raise `invalid_config`, cheaply, if these settings cannot work for this subject."""
