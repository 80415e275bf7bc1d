"""Occlusion by the engine and by plain passes, compared patch by patch."""

from dataclasses import dataclass

import numpy as np

import whybox

SAME = ("status", "counted", "candidate_kept", "candidate_class", "candidate_index", "matched_class", "n_overlapping")


@dataclass
class Comparison:
    patches: int
    largest: float
    differing: list
    """The pairs of rows that differ in anything but rounding."""
    verdicts: set


def compare_engines(model, frame, target, **settings):
    fast, full = (whybox.explain(model, frame, target, engine=e, verify=False, **settings) for e in ("auto", "full"))
    assert (fast.engine["used"], fast.engine.get("audit")) == ("incremental", "passed"), fast.engine
    assert full.engine == {"used": "full"}
    assert fast.summary["noop_delta"] == 0
    largest, differing = 0.0, []
    for ours, theirs in zip(fast.result.rows, full.result.rows, strict=True):
        if any(ours.get(name) != theirs.get(name) for name in SAME):
            differing.append((ours, theirs))
            continue
        assert abs((ours["iou"] or 0) - (theirs["iou"] or 0)) < 1e-3
        largest = max(largest, abs((ours["perturbed_score"] or 0) - (theirs["perturbed_score"] or 0)))
    verdicts = {(row["status"], row["candidate_kept"]) for row in full.result.rows}
    return Comparison(fast.summary["n_perturbations"], largest, differing, verdicts)


def into_corner(frame, box, right=False, bottom=False, cut=12):
    """The frame rolled so that the box lies in a corner, and a little over its edges."""
    height, width = frame.shape[:2]
    down = height - round(box[3]) + cut if bottom else -round(box[1]) - cut
    across = width - round(box[2]) + cut if right else -round(box[0]) - cut
    return np.roll(frame, (down, across), axis=(0, 1))


def nearest(detections, x, y):
    return min(detections, key=lambda d: np.hypot(d.box[0] + d.box[2] - 2 * x, d.box[1] + d.box[3] - 2 * y))
