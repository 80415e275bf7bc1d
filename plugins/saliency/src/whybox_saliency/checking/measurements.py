"""What is measured on each event of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whybox import Detection, Revisit, WhyboxError
from whybox.arrays import Array, Image
from whybox.geometry import inside_mask
from whybox.progress import Progress
from whybox.scrambling import explain_scrambled
from whybox.settings import REDETECT
from whybox.study.run_settings import settings_of
from whybox_saliency import faithfulness
from whybox_saliency.checking.comparisons import flat, likeness, lot, surroundings
from whybox_saliency.faithfulness import Curves

ORDERS = ("map", "centre", "random")
SHARES = (0.1, 0.5, 1.0)
"""Of the layers, counted from the head, that are scrambled in turn."""
HIDDEN = 0.5
"""A fill hides the animal if a frame of nothing else keeps less than this share of the confidence."""
_ROUNDING = 1e-5
"""Changes that span less than this share of a score are the arithmetic's, not the network's."""
_NO_MAP = ("gradients_unavailable", "non_finite", "score_unavailable", "score_mismatch", "invalid_config")
"""What a method says of a scrambled network that is dead, saturated or unsteady, or whose logit is under 0."""

COLUMNS = (
    "event_id",
    "fill",
    *(f"{order}_{figure}" for order in ORDERS for figure in ("faithfulness", "deletion", "insertion")),
    *("peak_in_box", "share_in_box", "share_on_others"),
    *(f"scrambled_{share * 100:.0f}" for share in SHARES),
    *("error_code", "message"),
)


@dataclass
class Measured:
    """One event. `curves` is by order, and empty if no fill could hide the animal. None is undefined."""

    event_id: str
    fill: str | None = None
    curves: dict[str, Curves] = field(default_factory=dict)
    has_holes: bool = False
    """Whether re-detection has left part of the box without a value."""
    peak_in_box: bool | None = None
    share_in_box: float | None = None
    share_on_others: float | None = None
    scrambled: list[float] = field(default_factory=list)
    """For each of `SHARES`, the `likeness` within the box to the trained map. NaN for no map or a flat one."""
    scrambling_errors: list[str] = field(default_factory=list)
    """Why a scrambled network gave no map."""
    views: list[Array | None] = field(default_factory=list)
    """Around the box: the frame, the map, and the map for each of `SHARES`."""
    error: WhyboxError | None = None

    def row(self) -> dict[str, Any]:
        areas = [(one.faithfulness, one.deletion_area, one.insertion_area) for one in self.curves.values()]
        cells = [
            self.event_id,
            self.fill,
            *([area for three in areas for area in three] or [math.nan] * 3 * len(ORDERS)),
            *(self.peak_in_box, self.share_in_box, self.share_on_others),
            *(self.scrambled or [math.nan] * len(SHARES)),
            *((self.error.code, self.error.message) if self.error else (None, None)),
        ]
        return dict(zip(COLUMNS, cells, strict=True))


class Measurer:
    """Measures the events of one run. `controls` keeps the curves that other runs of the model can use too."""

    def __init__(self, visit: Revisit, controls: dict[Any, dict[str, Curves]], seed: int, progress: Progress) -> None:
        self._visit, self._controls, self._seed, self._progress = visit, controls, seed, progress
        stored = settings_of(visit.run)
        used = [str(stored.get(key)) for key in ("baseline.kind", "path_from")]
        # A method is not judged under the fill that it was made with, which it may merely have fitted.
        self._fills = [fill for fill in ("blur", "mean") if not any(fill in value for value in used)]
        # The target is followed as in the run, except that of several boxes on it the closest always counts.
        self._following = {"include_ambiguous": True, "verify": visit.run.config["request"]["verify_identity"]}
        if "score.iou_threshold" in stored:
            self._following["iou_threshold"] = stored["score.iou_threshold"]
        self.unscrambled: str | None = None
        """Why the weights cannot be scrambled, once that is known."""

    def measure(self, event_id: str, *, scramble: bool) -> Measured:
        found = Measured(event_id)
        try:
            values = self._visit.run.map(event_id)
            frame, target = self._visit.frame(event_id), self._visit.target(event_id)
            if values is None or values.shape != frame.shape[:2]:
                raise WhyboxError("missing_data", f"{event_id} has no map of its frame's size. Explain it again.")
            self._trace(found, frame, target, values)
            self._point(found, frame, target, values)
            if scramble and not self.unscrambled:
                self._scramble(found, frame, target, values)
        except WhyboxError as error:
            if error.code == "cancelled":
                raise
            return Measured(event_id, error=error)
        return found

    def _trace(self, found: Measured, frame: Image, target: Detection, values: Array) -> None:
        identity = self._visit.run.result(found.event_id)["identity_mode"]
        seed = lot(found.event_id, self._seed)  # or every event would meet the same random cells
        controls = faithfulness.controls(target, frame.shape, seed)
        found.has_holes = bool(np.isnan(values[inside_mask(target, frame.shape)]).any()) and identity == REDETECT
        for fill in self._fills:
            key = found.event_id, fill, identity, identity == REDETECT and self._following.get("iou_threshold")
            # A flat map ranks nothing, so it gets the order of chance.
            maps = {
                **({} if key in self._controls else controls),
                "map": controls["random"] if flat(values) else values,
            }
            about = self._visit.model, frame, target, maps, [fill]
            curves = faithfulness.measure(*about, identity=identity, seed=seed, **self._following)
            self._controls[key] = known = {**self._controls.get(key, {}), **curves[fill]}
            if known["map"].insertion[0] < HIDDEN:
                found.fill, found.curves = fill, {order: known[order] for order in ORDERS}
                return

    def _point(self, found: Measured, frame: Image, target: Detection, values: Array) -> None:
        if flat(values):
            return
        inside, evidence = inside_mask(target, frame.shape), np.fmax(values, 0)
        top = faithfulness.top_pixels(values, faithfulness.box_area(target), self._seed)
        found.peak_in_box = bool(inside[values == values.flat[top[0]]].mean() >= 0.5)  # a peak may be a plateau
        if total := evidence.sum(dtype=np.float64):
            found.share_in_box = float(evidence[inside].sum(dtype=np.float64) / total)
        masks = (inside_mask(other, frame.shape) for other in self._visit.model.detect(frame))
        if apart := [mask for mask in masks if not (mask & inside).any()]:
            # Pixels at the map's lowest value are among the top only by the lot that breaks ties.
            lit = top[values.flat[top] > np.nanmin(values)]
            found.share_on_others = float(np.any(apart, axis=0).flat[lit].sum() / len(top))

    def _scramble(self, found: Measured, frame: Image, target: Detection, values: Array) -> None:
        visit, method = self._visit, self._visit.run.config["method"]
        try:
            given = visit.given(found.event_id, method, **visit.settings)
            maps = [self._scrambled_map(found, frame, target, share, given) for share in SHARES]
        except WhyboxError as error:
            if error.code not in ("model_unsupported", "invalid_config"):
                raise
            self.unscrambled = error.message
            return
        # Beyond the box any two maps of one candidate fade alike, whatever the weights.
        inside = inside_mask(target, frame.shape)
        found.scrambled = [math.nan if each is None else likeness(values[inside], each[inside]) for each in maps]
        found.views = [None if each is None else surroundings(each, target.box) for each in (frame, values, *maps)]

    def _scrambled_map(
        self, found: Measured, frame: Image, target: Detection, share: float, given: dict[str, Any]
    ) -> Array | None:
        visit = self._visit
        # Under the same seed, two maps from random masks would share their noise, and look alike for that alone.
        reseeded = {name: value + 1 if name == "seed" else value for name, value in visit.settings.items()}
        about = visit.model, frame, target, visit.run.config["method"], reseeded
        try:
            made = explain_scrambled(*about, share=share, seed=self._seed, given=given, progress=self._progress)
        except WhyboxError as error:
            if error.code not in _NO_MAP:
                raise
            found.scrambling_errors.append(error.message)
            return None
        assert made.map is not None
        in_scores = made.request.explainer.kind == "perturbation_effect"
        return None if flat(made.map, _ROUNDING * abs(made.summary["original_score"]) * in_scores) else made.map
