"""What every reader of keypoints gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from whybox.store.tables import as_name

DEEPLABCUT = "DeepLabCut"
SLEAP = "SLEAP"
HEADINGS = "headings"
CENTRE = "(centre)"
"""The one keypoint of a table of headings, from its columns x and y."""


class Point(NamedTuple):
    """A keypoint as the file has it. A missing number is NaN. The likelihood is None if the point needs none."""

    x: float
    y: float
    likelihood: float | None = None


@dataclass(eq=False)
class Instance:
    """One animal on one frame, as a network predicted it or a person placed it.

    Attributes:
        points: By `key_of` the keypoint's name.
        by_person: Whether it was placed in SLEAP, where it may stand beside the prediction that it corrects.
        identity: SLEAP's track, if it has one.
        corrects: The prediction from which the person made it, if the file says so.
        heading: From a table of headings, in radians.
        track: That table's `track_id`.
    """

    points: dict[str, Point]
    by_person: bool = False
    identity: str | None = None
    corrects: Instance | None = None
    heading: float | None = None
    track: int | None = None


@dataclass(frozen=True)
class Poses:
    """The instances on some frames of one video."""

    form: str
    keypoints: list[str]
    frames: dict[int, list[Instance]]


def key_of(keypoint: str) -> str:
    """The spelling in which the names of keypoints are compared."""
    return as_name(keypoint).casefold()


def key_of_wanted(keypoint: str) -> str:
    """As `key_of`, for a name in regions.json. There it may be spelled as in the header of SLEAP's layout `frames`."""
    return key_of(keypoint).removeprefix("inst0.")
