"""All that differs between the three kinds of AP."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

THRESHOLDS = np.linspace(0.5, 0.95, 10)
AT_50 = 0
AT_75 = 5
"""Places in `THRESHOLDS`."""


@dataclass(frozen=True)
class Convention:
    """One kind of AP: how predictions are matched to labels, and how the curve's area is taken."""

    name: str
    description: str
    recall_points: int | None = None
    """How many evenly spaced recalls the envelope is read at. Without, it is integrated."""
    slack: float = 1e-9
    """How far under a threshold an IoU may be, so that rounding does not decide an exact tie."""
    later_box_wins: bool = False
    """Among true boxes of equal IoU."""
    best_box_only: bool = False
    """Whether a prediction is false if its best box is taken, although another is free."""
    extra_pixel: bool = False
    most_per_image: int | None = None
    """Of one class."""


CONVENTIONS = {
    convention.name: convention
    for convention in (
        Convention("all-point", "all-point interpolated precision envelope"),
        Convention(
            "voc11", "VOC 11-point interpolated precision", recall_points=11, best_box_only=True, extra_pixel=True
        ),
        Convention(
            "coco",
            "COCO 101-point interpolated precision",
            recall_points=101,
            slack=0,
            later_box_wins=True,
            most_per_image=100,
        ),
    )
}
