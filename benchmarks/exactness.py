"""The engine against plain passes, patch by patch, over families, baselines, frame sizes, corners and touching flies.

    python benchmarks/exactness.py [MODEL ...]

A row that differs is a tie if, in the plain pass, two scores that count, or one and the threshold, are within 1e-5.
"""

import itertools
import sys

import cv2
import numpy as np
from fly_models import HEAVY, VIEWS, exactness, fly_frame, frames, load

import whybox

PATCHES = {"yolov5n": 13_500, "yolo11n": 2200, "yolo11n-obb": 1200, "yolov8n": 800, "yolo26n-e2e": 700}
PATCHES |= {"yolov5s": 600, "yolo26n": 500, "ssd": 100, "fasterrcnn": 100}
BASELINES = ("constant", "noise", "image_mean", "blur", "patch_mean")


def scenes(name, model):
    """A frame and a target, in turn: touching flies, an odd size, corners and 1080p."""
    for number, frame in enumerate(frames(name)):
        kind = 0 if name in HEAVY else number % 6
        frame = [fly_frame("close-flies"), frame, cv2.resize(frame, (733, 517)), frame, VIEWS["1080p"](frame), frame][
            kind
        ]
        if not (found := model.detect(frame)):
            continue
        target = found[number % len(found)]
        if kind in (1, 3):
            right, bottom = number % 4 < 2, number % 5 < 2
            frame = exactness.into_corner(frame, target.box, right, bottom)
            if not (found := model.detect(frame)):
                continue
            target = exactness.nearest(found, frame.shape[1] * right, frame.shape[0] * bottom)
        yield frame, target


def is_tie(model, frame, target, row, settings):
    values = {name: value for name, value in settings.items() if name.startswith("baseline")}
    rect = tuple(row[side] for side in ("x0", "y0", "x1", "y1"))
    subject = whybox.Subject(model, frame, target, whybox.PerturbationSettings(**values))
    table = model.adapter.all_candidates(subject.hide(rect, row["patch_id"]).apply(frame))
    scores = np.sort(np.append(table.values["confidence"].max(axis=1), model.adapter.floor))
    return np.diff(scores[scores > model.adapter.floor - 1e-5]).min() < 1e-5


def check(name):
    model, patches, largest, ties, faults, verdicts = load(name), 0, 0.0, 0, 0, set()
    for number, (frame, target), baseline in zip(itertools.count(), scenes(name, model), itertools.cycle(BASELINES)):
        side = max(target.box[2] - target.box[0], target.box[3] - target.box[1])
        across = 8 if name in HEAVY else 15  # patches, over twice the box
        settings = {
            "baseline": baseline,
            "identity": "redetect" if number % 7 in (1, 4) else "fixed",
            "context_scale": 2,
        }
        settings |= {"stride": round(2 * side / across), "patch_size": round(side * (0.25, 0.45)[number % 2])}
        found = exactness.compare_engines(model, frame, target, **settings)
        tied = sum(is_tie(model, frame, target, row, settings) for row, _ in found.differing)
        patches, largest, verdicts = patches + found.patches, max(largest, found.largest), verdicts | found.verdicts
        ties, faults = ties + tied, faults + len(found.differing) - tied
        if patches >= PATCHES[name]:
            break
    seen = sorted({{None: status, True: "kept", False: "dropped"}[kept] for status, kept in verdicts})
    print(f"| {name} | {patches:,} | {largest:.1e} | {ties} | {faults} | {', '.join(seen)} |", flush=True)
    return faults == 0 and largest <= 1e-4


if __name__ == "__main__":
    print("| Model | Patches | Largest difference | Ties | Other differences | Outcomes seen |\n" + "|---" * 6 + "|")
    passed = [check(name) for name in sys.argv[1:] or PATCHES]
    sys.exit(not all(passed))
