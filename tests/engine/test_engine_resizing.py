"""Resizing carries an edit no further than the engine takes it to."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from whybox.transform import Transform
from whybox_engine._patches import _reach


def by_torch(transform, frame):
    planes = torch.from_numpy(frame).permute(2, 0, 1).float()[None]
    return functional.interpolate(planes, transform.resized_shape, mode="bilinear")[0].permute(1, 2, 0).numpy()


@pytest.mark.parametrize("resize", [Transform.apply, by_torch])
def test_no_pixel_changes_outside_the_reach(resize):
    rng, reached = np.random.default_rng(0), 0
    for _ in range(600):
        size = int(rng.choice([1, 7, 300, 640, 1333]))
        width = max(1, int(rng.choice([size // 2, size, size + 1, 2 * size, 3 * size, rng.integers(1, 8000)])))
        shapes = {"frame_shape": (2, width), "input_shape": (1, size), "resized_shape": (1, size)}
        transform = Transform(kind="test", box_scale=(1, 1), **shapes)
        low = int(rng.choice([0, width - 1, *rng.integers(0, width, 3)]))
        high = min(width, low + int(rng.choice([1, 2, 32])))
        edit = np.zeros((2, width, 3), np.uint8)
        edit[:, low:high] = 255
        changed = np.flatnonzero(resize(transform, edit).any(axis=(0, 2)))
        first, end = _reach(transform, 1, low, high)
        assert ((first <= changed) & (changed < end)).all()
        assert end - first <= len(changed) + 2 + size / width / 50
        reached += bool(len(changed))
    assert reached > 300
