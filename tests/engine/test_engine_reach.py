"""No box that a cell can predict overlaps another more than the bound on that cell allows."""

import numpy as np
import pytest

from whybox.geometry import box_iou, xyxy_from_centres
from whybox.nms import probabilistic_iou
from whybox.torchkit import Reach
from whybox_engine._reach import reachable

STRIDE, SHAPE, COUNT = 8, (40, 50), 60_000
FRAME = np.array([0.0, 12, 400, 308])


def scene(seed):
    """A box, and many that are like it, as cx, cy, w, h."""
    rng = np.random.default_rng(seed)
    box = np.array([*rng.uniform(FRAME[:2], FRAME[2:]), *rng.uniform(10, 90, 2)])
    sizes = box[2:] * np.exp(rng.normal(0, 0.6, (COUNT, 2)) * (rng.random((COUNT, 2)) < 0.7))
    centres = box[:2] + (sizes - box[2:]) / 2 * rng.choice([-1, 0, 1], (COUNT, 2))
    centres += box[2:] * rng.normal(0, 0.2, (COUNT, 2)) * (rng.random((COUNT, 2)) < 0.5)
    return rng, box, np.hstack([centres, sizes])


def check(allowed, points, legal):
    x, y = np.floor(points / STRIDE).astype(int).T
    legal = legal & (x >= 0) & (x < SHAPE[1]) & (y >= 0) & (y < SHAPE[0])
    assert legal.sum() > 20
    assert allowed[y[legal], x[legal]].all()
    assert not allowed.all()


def cell_centres(points):
    return (np.floor(points / STRIDE) + 0.5) * STRIDE


@pytest.mark.parametrize("clip", [None, FRAME])
@pytest.mark.parametrize("centred", [False, True])
def test_upright(centred, clip):
    for seed in range(25):
        rng, box, rivals = scene(seed)
        threshold = rng.uniform(0.3, 0.7)
        points = cell_centres(
            rivals[:, :2] + rng.uniform(-1, 1, (COUNT, 2)) * (STRIDE if centred else rivals[:, 2:] / 2)
        )
        legal = (np.abs(points - rivals[:, :2]) <= (STRIDE if centred else rivals[:, 2:] / 2)).all(axis=1)
        largest = box[2:] * rng.uniform(0.9, 4)
        legal &= (rivals[:, 2:] <= largest).all(axis=1)
        box, rivals = xyxy_from_centres(box), xyxy_from_centres(rivals)
        farthest = np.inf if centred else largest.max() / 2 + STRIDE
        legal &= (np.abs(rivals - np.tile(points, 2)) <= farthest).all(axis=1)
        if clip is not None:
            box, rivals = (np.clip(each, np.tile(clip[:2], 2), np.tile(clip[2:], 2)) for each in (box, rivals))
        reach = Reach(centred, float(centred), [tuple(largest)], farthest / STRIDE)
        allowed = reachable(reach, box[None], threshold, 0, STRIDE, SHAPE, clip)[0]
        check(allowed, points, legal & (box_iou(rivals, box) >= threshold))


def test_rotated():
    for seed in range(15):
        rng, box, rivals = scene(seed)
        rivals[:, 2:] *= np.exp(rng.normal(0, 0.5, (COUNT, 2)))
        threshold, angle = rng.uniform(0.4, 0.7), rng.uniform(-2, 2)
        turns = angle + rng.normal(0, 0.5, COUNT)
        axes = np.stack([np.cos(turns), np.sin(turns), -np.sin(turns), np.cos(turns)], axis=1).reshape(-1, 2, 2)
        within = rivals[:, 2:] / 2 * rng.uniform(0.8, 1, (COUNT, 2)) * rng.choice([-1, 1], (COUNT, 2))
        points = cell_centres(rivals[:, :2] + np.einsum("ni,nij->nj", within, axes))
        offsets, farthest = (
            np.abs(np.einsum("nij,nj->ni", axes, points - rivals[:, :2])),
            box[2:].max() * (1 + seed % 5),
        )
        legal = (offsets <= np.minimum(rivals[:, 2:] / 2, farthest - rivals[:, 2:] / 2)).all(axis=1)
        box, rivals = np.append(box, angle), np.column_stack([rivals, turns])
        allowed = reachable(Reach(farthest=farthest / STRIDE), box[None], threshold, 0, STRIDE, SHAPE)[0]
        check(allowed, points, legal & (probabilistic_iou(rivals, box) >= threshold))


def test_a_level_whose_boxes_are_too_small_is_out_of_reach():
    box = np.array([[100.0, 100, 200, 200]])
    assert not reachable(Reach(True, 1, [(60, 70)]), box, 0.45, 0, STRIDE, SHAPE).any()
    assert reachable(Reach(True, 1, [(60, 80)]), box, 0.45, 0, STRIDE, SHAPE).any()


def test_a_rotated_box_may_lie_as_far_from_its_cell_as_the_slack_allows():
    box = np.array([[100.0, 100, 3, 3, 0.5]])  # on the centre of cell 12, 12
    assert reachable(Reach(centred=True, slack=2), box, 0.45, 0, STRIDE, SHAPE)[0, 14, 14]
