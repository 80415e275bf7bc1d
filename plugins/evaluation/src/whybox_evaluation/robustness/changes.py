"""The changes between two labs, each in its own unit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError, describe
from whybox_evaluation.robustness import effects, warps

ChangeFunction = Callable[[Image, float], "Image | tuple[Image, Array]"]


@dataclass(frozen=True, eq=False)
class ChangedFrame:
    """A frame after a change.

    Args:
        pixels: H×W×3 in BGR.
        matrix: 2×3. It takes a point `(x, y, 1)` of the unchanged frame to its place in this one.
    """

    pixels: Image
    matrix: Array

    def moved(self, boxes: Sequence[Sequence[float]] | Array) -> Array:
        """Where upright `boxes` of the unchanged frame lie in this one. Each row is x1, y1, x2, y2."""
        xyxy = np.reshape(boxes, (-1, 4)).astype(float)
        xywh = np.column_stack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
        xywh = warps.moved_upright(xywh, np.tile(self.matrix, (len(xywh), 1, 1)))
        return np.column_stack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


@dataclass(frozen=True)
class FrameChange:
    """One way in which another lab's frames may differ.

    Args:
        name: What the results call it.
        function: Takes a BGR frame and a strength, and gives the changed frame. If it moves the animals, it gives a
            pair: that frame, and the 2×3 matrix that takes a point to its new place.
        strengths: Those that are tried.
        neutral: The strength that changes nothing. Without it, the answer names the strengths, and gives no range.
        unit: What follows a strength in a sentence, such as `px`.
        is_light: Whether it is a change of the light, which `whybox report` then tells of.
    """

    name: str
    function: ChangeFunction
    strengths: Sequence[float]
    neutral: float | None = None
    unit: str = ""
    is_light: bool = False

    @property
    def title(self) -> str:
        """Its name in a sentence."""
        return self.name

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest strength that are worth a look."""
        strengths = [*self.strengths, *([] if self.neutral is None else [self.neutral])]
        return min(strengths), max(strengths)

    def amount(self, numbers: str) -> str:
        """One or several strengths, given as the text `numbers`, with their unit."""
        return f"{numbers} {self.unit}".strip()

    def check(self, strength: float) -> None:
        """Refuse a `strength` that makes no sense."""
        if not math.isfinite(strength):
            raise WhyboxError("invalid_config", f"The strength of {self.name} must be a number, not {strength}.")

    def apply(self, frame: Image, strength: float) -> ChangedFrame:
        """The `frame` at this `strength`. The function gets a copy, so it may draw on that."""
        subject = f"The change {self.name}, at {strength:g},"
        try:
            given = self.function(frame.copy(), strength)
        except Exception as error:
            raise WhyboxError("invalid_config", f"{subject} failed with {describe(error)}. Correct it.") from error
        pixels, matrix = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
        if not is_frame(pixels):
            raise WhyboxError("invalid_config", f"{subject} gave no frame. Return an H×W×3 array of uint8.")
        if matrix is None and pixels.shape == frame.shape:
            matrix = warps.UNMOVED
        if matrix is None or np.shape(matrix) != (2, 3) or not np.isfinite(matrix).all():
            raise WhyboxError(
                "invalid_config",
                f"{subject} does not say where the animals have moved. Return a frame of the same size, or the frame "
                "and the 2×3 matrix that takes a point to its new place.",
            )
        return ChangedFrame(np.array(pixels, order="C"), np.array(matrix, float))


@dataclass(frozen=True, kw_only=True)
class BuiltIn(FrameChange):
    words: str
    limits: tuple[float, float]
    form: str = "{} times"
    """How a strength is written. It is empty for a change that is either made or not."""
    method: str
    """What was done, for the methods paragraph."""

    @property
    def title(self) -> str:
        return self.words

    @property
    def span(self) -> tuple[float, float]:
        low, high = super().span
        return max(low / 2, self.limits[0]), min(high * 1.5, self.limits[1])

    def amount(self, numbers: str) -> str:
        return self.form.format(numbers)

    def check(self, strength: float) -> None:
        low, high = self.limits
        if not low <= strength <= high:
            allowed = f"lies from {low:g} to {high:g}" if low < high else "can only be 1"
            raise WhyboxError("invalid_config", f"The strength of {self.name} {allowed}, and {strength:g} was given.")

    def apply(self, frame: Image, strength: float) -> ChangedFrame:
        given = self.function(frame, strength)
        return ChangedFrame(*given) if isinstance(given, tuple) else ChangedFrame(given, warps.UNMOVED)


def is_frame(pixels: object) -> bool:
    return isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8 and pixels.shape[2:] == (3,) and pixels.size > 0


_FACTOR = (0.01, 100)
_ONCE = (1, 1)
# fmt: off
BUILT_IN = {change.name: change for change in (
    BuiltIn("brightness", effects.brightness, (0.5, 0.65, 0.8, 1.25, 1.5, 2), 1, "factor", is_light=True,
            words="brightness", limits=(0, 100), method="all values multiplied and rounded"),
    BuiltIn("contrast", effects.contrast, (0.5, 0.75, 1.5, 2), 1, "factor", is_light=True,
            words="contrast", limits=(0, 100), method="differences from the frame's mean multiplied"),
    BuiltIn("gamma", effects.gamma, (0.5, 0.7, 1.4, 2), 1, "exponent", is_light=True,
            words="gamma", limits=_FACTOR, form="{}", method="values from 0 to 1 raised to this power"),
    BuiltIn("colour_cast", effects.colour_cast, (0.6, 0.8, 1.25, 1.6), 1, "gain of red over blue", is_light=True,
            words="red or blue cast", limits=_FACTOR, method="the gain of red over that of blue"),
    BuiltIn("green_cast", effects.green_cast, (0.8, 0.9, 1.1, 1.25), 1, "gain of green", is_light=True,
            words="green cast", limits=_FACTOR, method="the green channel multiplied"),
    BuiltIn("uneven_light", effects.uneven_light, (0.25, 0.5, 0.75), 1, "brightness at the right edge", is_light=True,
            words="uneven light", limits=(0, 100), method="a linear ramp from the left edge to the right"),
    BuiltIn("grey", effects.grey, (1,), is_light=True,
            words="grey frames", limits=_ONCE, form="", method="the luma of ITU-R BT.601"),
    BuiltIn("infrared", effects.infrared, (1,), is_light=True,
            words="imitated infrared", limits=_ONCE, form="", method="the red channel alone"),
    BuiltIn("defocus", effects.defocus, (1, 2, 4), 0, "radius in px",
            words="defocus blur", limits=(0, 100), form="{} px", method="the mean over a disc of this radius"),
    BuiltIn("motion_blur", effects.motion_blur, (4, 8, 16), 0, "length in px",
            words="motion blur", limits=(0, 500), form="{} px", method="the mean along a horizontal line"),
    BuiltIn("noise", effects.noise, (5, 10, 20), 0, "SD in grey levels",
            words="sensor noise", limits=(0, 255), form="{} grey levels",
            method="normal noise of this standard deviation in each channel"),
    BuiltIn("compression", effects.compression, (20, 50, 75), 100, "JPEG quality",
            words="JPEG compression", limits=(1, 100), form="quality {}", method="encoded and decoded by OpenCV"),
    BuiltIn("magnification", warps.magnification, (0.5, 0.65, 0.8, 1.25, 1.5), 1, "factor",
            words="magnification", limits=(0.05, 20),
            method="about the centre, in a frame of the same size, filled with the median colour of its edge"),
    BuiltIn("rotation", warps.rotation, (90, 180, 270), 0, "degrees clockwise",
            words="rotation", limits=(-360, 360), form="{}°", method="clockwise, about the centre"),
    BuiltIn("mirroring", warps.mirroring, (1,),
            words="mirroring", limits=_ONCE, form="", method="left and right exchanged"),
)}
# fmt: on
