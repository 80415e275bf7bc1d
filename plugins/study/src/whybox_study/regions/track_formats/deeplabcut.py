"""What DeepLabCut's CSV and .h5 files share: the meaning of their columns, and the names of their rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from whybox import WhyboxError

_NO_ANIMAL = "single"
"""DeepLabCut's individual for its unique body parts, which are landmarks."""
_LABELLED_FRAME = re.compile(r"\s*labeled-data[/\\]([^/\\]+)[/\\]img(\d{1,18})\.png\s*", re.I | re.A)

KeypointColumns: TypeAlias = dict[str, dict[str, int]]
"""For each keypoint of one animal, the places of the columns with its `x`, `y` and `likelihood`."""


class Coordinate(NamedTuple):
    """What a column holds. `individual` is empty if a row has only one animal."""

    individual: str
    keypoint: str
    axis: str


def by_individual(path: Path, columns: Iterable[tuple[int, Coordinate]]) -> dict[str, KeypointColumns]:
    """The columns of each animal, from each column's place and meaning. A keypoint needs both x and y."""
    animals: dict[str, KeypointColumns] = defaultdict(lambda: defaultdict(dict))
    for place, (individual, keypoint, axis) in columns:
        if individual == _NO_ANIMAL or axis not in ("x", "y", "z", "likelihood"):
            continue
        if axis == "z":
            raise WhyboxError(
                "invalid_config", f"{path} has points in 3D, which are not pixels. Give the file of one camera."
            )
        if axis in animals[individual][keypoint]:
            raise WhyboxError("invalid_config", f"{path} has two columns for {keypoint} {axis}. Remove one.")
        animals[individual][keypoint][axis] = place
    return {
        individual: {keypoint: axes for keypoint, axes in keypoints.items() if "x" in axes and "y" in axes}
        for individual, keypoints in animals.items()
    }


def labelled_frame(name: str) -> tuple[str, int] | None:
    """The video and frame of a row such as labeled-data/a1/img0012.png, as labelled frames and `sio export` have."""
    match = _LABELLED_FRAME.fullmatch(name)
    # The extension keeps a dot in the video's name from being taken for the start of one.
    return (f"{match[1]}.*", int(match[2])) if match else None
