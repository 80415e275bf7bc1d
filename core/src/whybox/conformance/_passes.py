"""What an adapter makes of one frame. The checks share these passes, so that a heavy network stays cheap to check."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from unittest import SkipTest

import numpy as np

from whybox._identity.detector import SCORE_TOLERANCE, largest_differences
from whybox._model.model import Model
from whybox._tiles.adapter import TiledAdapter, without_tiles
from whybox.adapter import Adapter
from whybox.arrays import Array, Image, Rect
from whybox.detections import Detection, Edit, Prediction
from whybox.errors import Remedy, WhyboxError
from whybox.explainer._scorer import NOOP
from whybox.geometry import pixel_rect

_PINK = (180, 105, 255)
_PIXELS_PER_SCORE = 500
"""The rounding that moves a score by its tolerance may move a box's side by this many times as much."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def _filled(rect: Rect, colour: Array | tuple[int, int, int]) -> Edit:
    x0, y0, x1, y1 = rect
    return Edit(rect, np.full((y1 - y0, x1 - x0, 3), colour, np.uint8))


class Passes:
    """A model, a frame, and the detections on it. The `target` is the one with the highest score."""

    def __init__(self, model: Model, frame: Image) -> None:
        self.model = model
        self.adapter = model.adapter
        self.frame = frame.copy()
        self.tolerance = SCORE_TOLERANCE * (100 if self.adapter.precision == "fp16" else 1)
        self.writers: set[str] = set()
        """The methods that have changed a frame given to them."""
        self.detections = self.detect(frame)
        require(
            isinstance(self.detections, list) and all(isinstance(found, Detection) for found in self.detections),
            "detect must return a list of whybox.Detection.",
        )
        if not self.detections:
            raise WhyboxError(
                "missing_data",
                f"{model.name} detects nothing on this frame at confidence {self.adapter.options.conf:g}, so nothing "
                "can be checked.",
                Remedy("Give an image with animals that it detects, with {--image}."),
            )
        self.target = max(self.detections, key=lambda found: found.score)

    @classmethod
    def of(cls, model: Model, frame: Image) -> Passes:
        """Those that the model already has for this frame, or else new ones."""
        kept = model.findings.get("conformance_passes")
        if isinstance(kept, Passes) and kept.adapter is model.adapter and np.array_equal(kept.frame, frame):
            return kept
        passes = cls(model, frame)
        model.findings["conformance_passes"] = passes
        return passes

    def needs_own(self, member: str) -> None:
        """Skip the check unless the adapter overrides this member."""
        if getattr(type(without_tiles(self.adapter)), member) is getattr(Adapter, member):
            raise SkipTest(f"the adapter has no {member} of its own")

    def detect(self, frame: Image) -> list[Detection]:
        """The adapter's `detect`, on a copy that shows whether it writes to the frame."""
        given = frame.copy()
        found = self.adapter.detect(given)
        if not np.array_equal(given, frame):
            self.writers.add("detect")
        return found

    def predict(self, edits: Sequence[Edit]) -> list[Prediction]:
        """One batch, with the target held if the adapter can."""
        given = [edit.apply(self.frame) for edit in edits]
        found = self.adapter.predict(given, self.target if self.adapter.candidate_kind else None)
        if not all(np.array_equal(frame, edit.apply(self.frame)) for frame, edit in zip(given, edits, strict=True)):
            self.writers.add("predict")
        require(len(found) == len(edits), f"predict gave {len(found)} predictions for {len(edits)} frames.")
        return found

    @cached_property
    def own_target(self) -> Detection:
        """The target with its candidate's own box, which the merging of tiles may have enlarged."""
        if isinstance(self.adapter, TiledAdapter):
            return self.adapter.before_merging(self.frame, self.target)
        return self.target

    @cached_property
    def edits(self) -> list[Edit]:
        """No change, a pink patch on a corner of the target, and the whole target under the frame's median colour."""
        x0, y0, x1, y1 = pixel_rect(self.target.box, self.frame.shape)
        corner = (x0, y0, (2 * x0 + x1 + 2) // 3, (2 * y0 + y1 + 2) // 3)
        median = np.median(self.frame, axis=(0, 1))
        return [NOOP, _filled(corner, _PINK), _filled((x0, y0, x1, y1), median)]

    @cached_property
    def predictions(self) -> list[Prediction]:
        """Each of the `edits`, predicted alone."""
        return [self.predict([edit])[0] for edit in self.edits]

    def difference(self, ours: Sequence[Detection], theirs: Sequence[Detection], *, exact: bool = False) -> str | None:
        """How two lists of detections differ by more than rounding, if they do."""
        if len(ours) != len(theirs):
            return f"{len(ours)} boxes, not {len(theirs)}"
        score, box = largest_differences(ours, theirs)
        tolerance = 0 if exact else self.tolerance
        if score <= tolerance and box <= tolerance * _PIXELS_PER_SCORE:
            return None
        return f"scores off by {score:.2g} and boxes by {box:.2g} px" if np.isfinite(box) else "other classes"

    def require_same(
        self, what: str, ours: Sequence[Detection], theirs: Sequence[Detection], *, exact: bool = False
    ) -> None:
        difference = self.difference(ours, theirs, exact=exact)
        require(difference is None, f"{what}: {difference}.")
