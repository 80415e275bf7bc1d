"""What a detector says about a frame. Every coordinate here is in frame pixels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whybox.arrays import Box, Image, Obb, Rect


@dataclass(frozen=True)
class Candidate:
    """One of a network's outputs before suppression, which keeps its identity when pixels change.

    `locator` says where it sits in the network, in JSON values.
    """

    index: int
    locator: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Detection:
    """One box with its class and score.

    `box` encloses `obb` when the detector gives rotated boxes. `values` holds the numbers that
    scores are read from: `confidence` and `cls_*` have one entry per class, `obj_*` are scalars.
    A `miss` was picked by its place, and need not be among the frame's detections.
    """

    box: Box
    score: float
    class_id: int
    class_name: str
    candidate: Candidate | None = None
    obb: Obb | None = None
    values: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    miss: bool = field(default=False, compare=False, repr=False)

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
    """New pixels for one rectangle of a frame. Polygons and soft masks give their bounding rectangle."""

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
