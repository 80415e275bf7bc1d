"""What is measured on each event of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from whybox import Detection, Revisit, WhyboxError
from whybox.arrays import Array, Image
from whybox.geometry import inside_mask
from whybox.progress import Progress
from whybox.scrambling import explain_scrambled
from whybox.settings import REDETECT
from whybox.study.run_settings import settings_of
from whybox_saliency import faithfulness
from whybox_saliency.checking.comparisons import event_seed, is_flat, rank_correlation, surroundings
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
    """For each of `SHARES`, the rank correlation within the box with the trained map. NaN for no map or a flat one."""
    scrambling_errors: list[str] = field(default_factory=list)
    """Why a scrambled network gave no map."""
    views: list[Array | None] = field(default_factory=list)
    """Around the box: the frame, the map, and the map for each of `SHARES`."""
    error: WhyboxError | None = None

    def row(self) -> dict[str, Any]:
        """The event in `events.csv`."""
        cells: list[object] = [self.event_id, self.fill]
        for order in ORDERS:
            if curves := self.curves.get(order):
                cells += [curves.faithfulness, curves.deletion_area, curves.insertion_area]
            else:
                cells += [math.nan, math.nan, math.nan]
        cells += [self.peak_in_box, self.share_in_box, self.share_on_others]
        cells += self.scrambled or [math.nan for _ in SHARES]
        cells += [self.error.code, self.error.message] if self.error else [None, None]
        return dict(zip(COLUMNS, cells, strict=True))


class ControlKey(NamedTuple):
    """All that the curves of one model's controls depend on."""

    event_id: str
    fill: str
    identity: str | None
    iou_threshold: float | None


ControlCurves = dict[ControlKey, dict[str, Curves]]


class Measurer:
    """Measures the events of one run. `controls` keeps the curves that other runs of the model can use too."""

    def __init__(self, visit: Revisit, controls: ControlCurves, seed: int, progress: Progress) -> None:
        self._visit = visit
        self._controls = controls
        self._seed = seed
        self._progress = progress
        stored = settings_of(visit.run)
        used = [str(stored.get(key)) for key in ("baseline.kind", "path_from")]
        # A method is not judged under the fill that it was made with, which it may merely have fitted.
        self._fills = [fill for fill in ("blur", "mean") if not any(fill in value for value in used)]
        # The target is followed as in the run, except that of several boxes on it the closest always counts.
        self._matching = {"include_ambiguous": True, "verify": visit.run.config["request"]["verify_identity"]}
        if "score.iou_threshold" in stored:
            self._matching["iou_threshold"] = stored["score.iou_threshold"]
        self.why_not_scrambled: str | None = None
        """Why the weights cannot be scrambled, once that is known."""

    def measure(self, event_id: str, *, scramble: bool) -> Measured:
        """All figures of an event, or else its error."""
        event = Measured(event_id)
        try:
            values = self._visit.run.map(event_id)
            frame = self._visit.frame(event_id)
            target = self._visit.target(event_id)
            if values is None or values.shape != frame.shape[:2]:
                raise WhyboxError("missing_data", f"{event_id} has no map of its frame's size. Explain it again.")
            self._add_curves(event, frame, target, values)
            self._add_pointing(event, frame, target, values)
            if scramble and not self.why_not_scrambled:
                self._add_scrambling(event, frame, target, values)
        except WhyboxError as error:
            if error.code == "cancelled":
                raise
            return Measured(event_id, error=error)
        return event

    def _add_curves(self, event: Measured, frame: Image, target: Detection, values: Array) -> None:
        """The curves of the map and of the controls, under the first fill that hides the animal."""
        model = self._visit.model
        identity = self._visit.run.result(event.event_id)["identity_mode"]
        seed = event_seed(event.event_id, self._seed)  # or every event would meet the same random cells
        controls = faithfulness.controls(target, frame.shape, seed)
        iou_threshold = None
        if identity == REDETECT:
            iou_threshold = self._matching.get("iou_threshold")
            event.has_holes = bool(np.isnan(values[inside_mask(target, frame.shape)]).any())
        if is_flat(values):  # it ranks nothing, so it gets the order of chance
            values = controls["random"]
        for fill in self._fills:
            key = ControlKey(event.event_id, fill, identity, iou_threshold)
            known = self._controls.get(key, {})
            maps = {"map": values} if known else {**controls, "map": values}
            new = faithfulness.measure(
                model, frame, target, maps, [fill], identity=identity, seed=seed, **self._matching
            )
            curves = known | new[fill]
            self._controls[key] = {name: curves[name] for name in controls}
            if curves["map"].insertion[0] < HIDDEN:
                event.fill = fill
                event.curves = {order: curves[order] for order in ORDERS}
                return

    def _add_pointing(self, event: Measured, frame: Image, target: Detection, values: Array) -> None:
        """How much of the map lies in the target's box, and how much on other animals."""
        if is_flat(values):
            return
        inside = inside_mask(target, frame.shape)
        top = faithfulness.top_pixels(values, faithfulness.box_area(target), self._seed)
        peak = values == values.flat[top[0]]  # it may be a plateau
        event.peak_in_box = bool(inside[peak].mean() >= 0.5)
        positive = np.fmax(values, 0)
        if total := positive.sum(dtype=np.float64):
            event.share_in_box = float(positive[inside].sum(dtype=np.float64) / total)
        masks = (inside_mask(other, frame.shape) for other in self._visit.model.detect(frame))
        others = [mask for mask in masks if not (mask & inside).any()]
        if others:
            # Pixels at the map's lowest value are among the top only because ties are broken at random.
            above_lowest = top[values.flat[top] > np.nanmin(values)]
            event.share_on_others = float(np.any(others, axis=0).flat[above_lowest].sum() / len(top))

    def _add_scrambling(self, event: Measured, frame: Image, target: Detection, values: Array) -> None:
        """How alike the map stays as more of the weights are scrambled."""
        visit = self._visit
        try:
            given = visit.given(event.event_id, visit.run.config["method"], **visit.settings)
            maps = [self._scrambled_map(event, frame, target, share, given) for share in SHARES]
        except WhyboxError as error:
            if error.code not in ("model_unsupported", "invalid_config"):
                raise
            self.why_not_scrambled = error.message
            return
        # Beyond the box any two maps of one candidate fade alike, whatever the weights.
        inside = inside_mask(target, frame.shape)
        event.views = [surroundings(frame, target.box), surroundings(values, target.box)]
        for scrambled in maps:
            if scrambled is None:
                event.scrambled.append(math.nan)
                event.views.append(None)
            else:
                event.scrambled.append(rank_correlation(values[inside], scrambled[inside]))
                event.views.append(surroundings(scrambled, target.box))

    def _scrambled_map(
        self, event: Measured, frame: Image, target: Detection, share: float, given: dict[str, Any]
    ) -> Array | None:
        """None if the scrambled network gives no map, or a flat one."""
        visit = self._visit
        settings = dict(visit.settings)
        if "seed" in settings:
            # Under the same seed, two maps from random masks would share their noise, and look alike for that alone.
            settings["seed"] += 1
        try:
            explanation = explain_scrambled(
                visit.model,
                frame,
                target,
                visit.run.config["method"],
                settings,
                share=share,
                seed=self._seed,
                given=given,
                progress=self._progress,
            )
        except WhyboxError as error:
            if error.code not in _NO_MAP:
                raise
            event.scrambling_errors.append(error.message)
            return None
        assert explanation.map is not None
        rounding = 0.0
        if explanation.request.explainer.kind == "perturbation_effect":
            rounding = _ROUNDING * abs(explanation.summary["original_score"])
        return None if is_flat(explanation.map, rounding) else explanation.map
