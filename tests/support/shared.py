"""The material beside the checkout, which is not ours to commit."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
FLIES = SHARED / "flies"
FRAME_NAMES = ("two-flies", "close-flies", "copulation", "odd-size")


def needs(path):
    """Skip a test without it, except where `.ci/run` has found the folder and so demands it."""
    if not path.exists():
        (pytest.fail if os.environ.get("WHYBOX_NEEDS_SHARED") else pytest.skip)(f"{path} is not there")
    return path


def fly_frame(name):
    import cv2
    import numpy as np

    return cv2.imdecode(np.fromfile(needs(FLIES / "frames" / f"{name}.png"), np.uint8), cv2.IMREAD_COLOR)
