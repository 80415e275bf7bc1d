"""How often the corrected share's interval holds the truth, and how long it is.

python benchmarks/behaviour_intervals.py arenas ../shared/flies    the real arenas, with YOLOv5n
python benchmarks/behaviour_intervals.py hard                      rare behaviours and bad detectors
python benchmarks/behaviour_intervals.py groups                    a detector that errs more in one group

A length is given as a multiple of that of the labels alone: ppi-python's `classical_mean_ci` on as many random frames.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from ppi_py import classical_mean_ci, ppi_mean_ci

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
from support.behaviour import Study, arena_study, unequal_study
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.bouts import read_outs
from whybox_behaviour.groups import comparisons

DRAWS = 1000


def marks_of(study, sample):
    return np.array([study.truths[name][frame] for name, frame, _ in sample], float)


def report(title, study, count):
    samples = [study.random_sample(count, seed) for seed in range(DRAWS)]
    intervals = np.array([np.ravel(classical_mean_ci(marks_of(study, it), alpha=0.05)) for it in samples])
    alone = np.diff(intervals).mean()
    cells = [f"labels alone {np.mean((intervals[:, 0] <= study.share) & (study.share <= intervals[:, 1])):.1%}"]
    for name, draw in (("random", study.random_sample), ("drawn", study.drawn_sample)):
        covered, length = study.coverage(draw, count, DRAWS)
        cells.append(f"{name} {covered:.1%}, {length / alone:.2f}x")
    print(f"{title}, {count} frames: {'; '.join(cells)}", flush=True)
    return alone


def arenas(flies):
    with tempfile.TemporaryDirectory() as folder:
        whybox.init_project(folder)
        whybox.add_files(folder, [flies / "arenas" / "videos", flies / "models" / "yolov5n.pt"])
        detections = load_detections(folder)
        by_threshold = behaviour(detections).to_json()["classes"]["copulation"]["by_threshold"]
    study = arena_study(flies, detections)
    print(f"labels {study.share:.3f};", ", ".join(f"{it['threshold']}: {it['share']:.3f}" for it in by_threshold))
    alone = report("arenas", study, 48)

    scores = {it.source_id: it.scores(0) for it in study.recordings}
    every = np.concatenate(list(scores.values()))
    intervals = []
    for seed in range(DRAWS):
        sample = study.random_sample(48, seed)
        of_sample = np.array([scores[name][frame] for name, frame, _ in sample])
        intervals.append(np.ravel(ppi_mean_ci(marks_of(study, sample), of_sample, every, alpha=0.05)))
    low, high = np.transpose(intervals)
    print(
        f"ppi-python: {np.mean((low <= study.share) & (study.share <= high)):.1%}, {(high - low).mean() / alone:.2f}x"
    )


def hard():
    cases = {
        "2% of the time": (0.02, 0.2, 0.01),
        "2%, useless detector": (0.02, 0.7, 0.3),
        "40%, useless detector": (0.4, 0.5, 0.5),
        "30%, only misses": (0.3, 0.15, 0),
        "10%, only false detections": (0.1, 0, 0.04),
    }
    for title, (share, missed, false) in cases.items():
        study = Study.simulated(np.random.default_rng(0), [share] * 4, missed=missed, false=false, n_frames=1500)
        for count in (48, 120, 200):
            report(title, study, count)


def groups():
    for true_difference, count in ((0, 48), (0, 200), (0.2, 200)):
        found = []
        for seed in range(DRAWS):
            study = unequal_study(np.random.default_rng(seed), true_difference)
            animals = {study.animals[it.recording.source_id]: read_outs([it]) for it in study.bouts}
            raw = comparisons(animals, "animal", tests=False)[0]
            correction = study.corrected(study.drawn_sample(count, seed))
            if correction.comparisons:
                (corrected,), (unequal,) = correction.comparisons, correction.unequal_errors
                clear = [row.conclusion != "unclear" for row in (raw, corrected, unequal)]
                found.append([*clear, corrected.low <= true_difference <= corrected.high])
        raw, corrected, warned, covered = np.mean(found, axis=0)
        print(
            f"true difference {true_difference}, {count} frames, {len(found)} studies: a difference by the detector in "
            f"{raw:.1%}, corrected in {corrected:.1%}; warned in {warned:.1%}; truth covered in {covered:.1%}"
        )


if __name__ == "__main__":
    {"arenas": arenas, "hard": hard, "groups": groups}[sys.argv[1]](*map(Path, sys.argv[2:]))
