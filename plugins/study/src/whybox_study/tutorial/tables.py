"""What a lab writes down about the tutorial's videos: labels, keypoints, bouts and genotypes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from whybox.arrays import Array
from whybox.demo.scene import CLASS_NAMES, Fly
from whybox_study.tutorial.recordings import FPS, SIZE

_ON_THE_WING = {"wing_base": 0, "wing_front": 12, "wing_tip": 20, "wing_back": 27}
"""Places in the outline of a wing."""
_SWAPPED = "male03_20"
_MISPLACED = "male08_32"
"""The images whose labels are wrong on purpose, as a few are in any real set."""


def label(image: str, pose: Fly) -> bytes:
    """The YOLO label file of this image."""
    x1, y1, x2, y2 = np.divide(pose.box, SIZE)
    width = x2 - x1
    shift = width / 2 if image == _MISPLACED else 0
    class_id = 1 - pose.class_id if image == _SWAPPED else pose.class_id
    return f"{class_id} {(x1 + x2) / 2 + shift:.5f} {(y1 + y2) / 2:.5f} {width:.5f} {y2 - y1:.5f}\n".encode()


def scoring_table(songs: Mapping[str, Array]) -> bytes:
    """The true bouts, in seconds. `songs` says for each video on which frames the male sings."""
    rows = [["video", "behaviour", "start", "stop"]]
    for video, song in songs.items():
        edges = np.flatnonzero(np.diff(song, prepend=False, append=False)) / FPS
        rows += [[video, CLASS_NAMES[1], f"{start:.2f}", f"{stop:.2f}"] for start, stop in edges.reshape(-1, 2)]
    return _csv(rows)


def animal_table(groups: Mapping[str, str]) -> bytes:
    """Each video has one male, who has its name."""
    rows = [[video, video.removesuffix(".mp4"), group] for video, group in groups.items()]
    return _csv([["video", "unit_id", "group"], *rows])


def keypoint_table(poses: Sequence[Fly]) -> bytes:
    """The true places, in DeepLabCut's layout. The wing is the one that is further out."""
    names = ["head", "tail", *_ON_THE_WING]
    columns = [(name, axis) for name in names for axis in ("x", "y", "likelihood")]
    rows = [
        ["scorer", *("drawn" for _ in columns)],
        ["bodyparts", *(name for name, _ in columns)],
        ["coords", *(axis for _, axis in columns)],
    ]
    for index, pose in enumerate(poses):
        side = 1 if pose.wing_deg > 0 else -1
        wing = pose.wing(side)[list(_ON_THE_WING.values())]
        wing[0] += 0.25 * (wing[2] - wing[0])  # where it leaves the thorax
        head_and_tail = pose.to_frame(np.array([(0.36, 0), (-0.62, 0)]))
        points = np.vstack([head_and_tail, wing])
        rows.append([str(index), *(f"{x:.2f},{y:.2f},1.0" for x, y in points)])
    return _csv(rows)


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    return "".join(",".join(row) + "\n" for row in rows).encode()
