"""Suppression against torchvision's, class by class."""

import numpy as np
import torch
from torchvision.ops import nms as their_nms

from whybox.nms import nms


def test_random_boxes_with_negative_corners_and_no_area():
    dropped = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        count = rng.integers(0, 60)
        corners = rng.uniform(-100, 40, (count, 2))
        sizes = rng.uniform(20, 120, (count, 2)) * (rng.random((count, 2)) > 0.1)
        boxes, scores = np.hstack([corners, corners + sizes]).astype("f4"), rng.random(count).astype("f4")
        classes, threshold = rng.integers(0, 3, count), rng.uniform(0, 0.8)
        expected = []
        for rows in (np.flatnonzero(classes == each) for each in range(3)):
            kept = their_nms(torch.from_numpy(boxes[rows]), torch.from_numpy(scores[rows]), threshold)
            expected += rows[kept.numpy()].tolist()
        assert nms(boxes, scores, classes, threshold).tolist() == sorted(expected, key=lambda row: -scores[row])
        dropped += count - len(expected)
    assert dropped > 1000
