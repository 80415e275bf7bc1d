"""What a detector says about a frame. Every coordinate here is in frame pixels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whybox.arrays import Box, Image, Obb, Rect
from whybox.errors import WhyboxError

__all__ = ["Candidate", "Detection", "Edit", "Prediction"]


@dataclass(frozen=True)
class Candidate:
    """One of a network's outputs before suppression, which keeps its identity when pixels change.

    `locator` says where it sits in the network, in JSON values.
    """

    index: int
    locator: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Detection:
    """One box with its class and score. NaN or infinity in either is refused with the code `non_finite`.

    Args:
        box: x1, y1, x2, y2. It encloses `obb` when the detector gives rotated boxes.
        score: The detector's confidence.
        class_id: The number of the class, from 0.
        class_name: The name of the class.
        candidate: The network's output that it came from, if the adapter can tell.
        obb: A rotated box: cx, cy, w, h and the angle in radians.
        values: The numbers that scores are read from. `confidence` and `cls_*` have one entry for each class, and
            `obj_*` are single numbers.
        miss: Whether it was picked by its place, and so need not be among the frame's detections.
    """

    box: Box
    score: float
    class_id: int
    class_name: str
    candidate: Candidate | None = None
    obb: Obb | None = None
    values: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    miss: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        rotated = () if self.obb is None else self.obb
        if len(self.box) != 4 or len(rotated) not in (0, 5):
            raise WhyboxError(
                "model_unsupported",
                f"A detection has the box {self.box} and the rotated box {self.obb}. "
                "Give x1, y1, x2, y2 for the first, and cx, cy, w, h, angle or None for the second.",
            )
        # A box of NaN overlaps nothing, so it would pass for a lost target.
        if not all(map(math.isfinite, (self.score, *self.box, *rotated))):
            raise WhyboxError("non_finite", "The detector gave NaN or infinity in a box or a score.")

    def to_json(self) -> dict[str, Any]:
        """The detection as a map file's `meta_json` holds it."""
        candidate = self.candidate and {
            "index": self.candidate.index,
            "locator": dict(self.candidate.locator),
        }
        return {
            "box": list(self.box),
            "score": self.score,
            "class_id": self.class_id,
            "class_name": self.class_name,
            "candidate": candidate,
            "obb": self.obb and list(self.obb),
        }


@dataclass(frozen=True)
class Prediction:
    """A frame's detections, and what became of the candidate that was held, if one was.

    `held` has that candidate's present box, best class and values, however low its score.
    `kept` says whether it is among the detections.
    """

    detections: Sequence[Detection]
    held: Detection | None = None
    kept: bool | None = None


@dataclass(frozen=True)
class Edit:
    """New pixels for one rectangle of a frame. Polygons and soft masks give their bounding rectangle.

    Args:
        rect: The whole pixels from x0, y0 up to x1, y1.
        pixels: BGR uint8 pixels that fill the rectangle.
    """

    rect: Rect
    pixels: Image

    @property
    def window(self) -> tuple[slice, slice]:
        """The rectangle as an index into the frame."""
        x0, y0, x1, y1 = self.rect
        return slice(y0, y1), slice(x0, x1)

    def apply(self, frame: Image) -> Image:
        """A copy of `frame` with the edit made."""
        edited = frame.copy()
        edited[self.window] = self.pixels
        return edited
