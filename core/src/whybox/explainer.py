"""The contract between whybox and a method of explanation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from whybox.arrays import Array, Image, Rect
from whybox.audit import FIRST_AUDIT, LATER_AUDITS
from whybox.detections import Detection, Edit
from whybox.errors import WhyboxError
from whybox.gradients import Gradients
from whybox.ingredients import Baseline, Fill, Score
from whybox.matching import check_finite, detector_failures
from whybox.model import Model
from whybox.progress import Progress, silent
from whybox.scorer import Scorer
from whybox.settings import MethodSettings, PerturbationSettings

if TYPE_CHECKING:
    from whybox.origin import Origin
    from whybox.preview import Preview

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
    `given` holds what the explainer and the baseline gathered, each under its name. `notes` join the result's.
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
        self._model, self._settings, self._fast = model, settings, fast
        self._score: Score = model.registry.get("scores", settings.score)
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
            found = self._model.detect(image)
            check_finite(found)
        return found

    @property
    def scorer(self) -> Scorer:
        """Scores the target on edits of the frame."""
        if "frame" not in self._scorers:
            self._scorers["frame"] = self._new_scorer(None, rivals=True)
        return self._scorers["frame"]

    def scorer_on(self, backdrop: Image | None = None) -> Scorer:
        """A quicker scorer, whose outcomes lack `kept`, of edits of `backdrop` or else of the frame.

        A backdrop is the frame with much of it hidden, so that small edits can bring parts back. Small edits
        of a new backdrop are cheaper than large ones of an old one. Each change of backdrop costs about two passes.
        """
        if "score" not in self._scorers:  # it checks the pipeline, which a backdrop cannot
            self._scorers["score"] = self._new_scorer(None, rivals=False)
        if backdrop is None:
            return self._scorers["score"]
        if backdrop.shape != self.frame.shape or backdrop.dtype != self.frame.dtype:
            raise WhyboxError("invalid_config", "A backdrop is a uint8 image of the frame's shape.")
        scorer = self._new_scorer(backdrop.copy(), rivals=False)
        self._scorers["last backdrop" if "first backdrop" in self._scorers else "first backdrop"] = scorer
        return scorer

    def _new_scorer(self, backdrop: Image | None, *, rivals: bool) -> Scorer:
        frame = self.frame if backdrop is None else backdrop
        about = self._model.adapter, frame, self.target, self._score, self._perturbation(), self.progress
        return Scorer(*about, fast=self._fast, rivals=rivals, unchanged=backdrop is None)

    def audit(self) -> dict[str, Any]:
        """Check the engine that scored the edits, once they are all scored. Empty if there were none."""
        patches = LATER_AUDITS if self._model.findings.get("audited") else FIRST_AUDIT
        records = [scorer.audit(patches) for scorer in self._scorers.values()]
        if audited := [record for record in records if record.get("audited")]:
            self._model.findings["audited"] = True
            count, difference = sum(each["audited"] for each in audited), max(each["max_abs_diff"] for each in audited)
            return {**audited[0], "audited": count, "max_abs_diff": difference}
        return records[0] if records else {}

    def hide(self, rect: Rect, patch_id: int = 0) -> Edit:
        """The edit that replaces a rectangle with the chosen baseline."""
        if self._fill is None:
            baseline: Baseline = self._model.registry.get("baselines", self._perturbation().baseline)
            self._fill = baseline.prepare(self, self._perturbation())
        x0, y0, x1, y1 = rect
        return Edit(rect, np.broadcast_to(self._fill(rect, patch_id), (y1 - y0, x1 - x0, 3)))

    def _perturbation(self) -> PerturbationSettings:
        if not isinstance(self._settings, PerturbationSettings):
            raise TypeError("An explainer that edits frames derives its settings from PerturbationSettings")
        return self._settings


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
    def explain(self, subject: Subject, settings: SettingsT) -> Result:
        """The map and the figures for the subject's target."""

    def validate(self, subject: Subject, settings: SettingsT) -> None:
        """Raise `invalid_config`, cheaply, if these settings cannot work for this subject."""

    def gather(self, origin: Origin, settings: SettingsT) -> Any:
        """What `explain` needs from an event's project, which it then finds in `subject.given[name]`.

        This runs in the runner's process, maybe more than once. The answer is sent to the workers, and its hash is
        part of the cache key: keep to JSON values, arrays, dataclasses and pydantic models.
        """
        return None

    def draw(self, preview: Preview, result: Result) -> Image | None:
        """A picture, `whybox.preview.WIDTH` wide, to take the place of the preview's panels and colour scale."""
        return None
