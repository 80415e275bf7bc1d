"""`whybox robustness` on the real flies: its speed, its memory, and how well it places a new set-up.

python benchmarks/robustness.py speed [MODEL...] [--frames N] | memory | placing
"""

import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from children import cost
from fly_models import FLIES, weights
from peers import apart, loaded, seconds, vendors_detector

from support import toy
from whybox_evaluation import change_frame, measure_robustness
from whybox_evaluation.robustness.changes import BUILT_IN

STEPS = [(change.name, strength) for change in BUILT_IN.values() for strength in change.strengths]
IMAGES = sorted((FLIES / "labelled").glob("*.jpg"))
TARGETS = {"yolov5n": 2, "yolov8n": 1.5, "yolo11n": 1.5, "yolov5s": 1.5}


def vendors_loop(name, folder):
    """Seconds a frame, on 240 of the changed frames. To read and change them, and to score, is not counted."""
    jobs = [(path, *step) for path in sorted(folder.glob("*.jpg")) for step in STEPS]
    jobs = random.Random(0).sample(jobs, min(240, len(jobs)))
    frames = [change_frame(*job).pixels for job in jobs]
    detect = vendors_detector(name)  # last, as it puts stand-ins in the place of some libraries
    detect(frames[0])
    return seconds(lambda: [detect(frame) for frame in frames]) / len(frames)


def sweep(name, folder):
    """Seconds a frame, with all that a sweep does after the model is loaded, and with the engine's start."""
    model = loaded(name)
    model.detect(IMAGES[0])
    frames = len(list(folder.glob("*.jpg"))) * (1 + len(STEPS))
    has_labels = name != "yolov5s"  # its weights are seeded
    return seconds(lambda: measure_robustness(folder, model, labels=has_labels)) / frames


def speed(folder, arguments):
    for image in IMAGES[:: max(len(IMAGES) // arguments.frames, 1)]:
        shutil.copy(image, folder)
        shutil.copy(image.with_suffix(".txt"), folder)
    met = True
    for name in arguments.models or TARGETS:
        with apart(vendors_loop, name) as vendor, apart(sweep, name) as whyboxs:
            before, ours, after = vendor(folder), whyboxs(folder), vendor(folder)
        theirs = min(before, after)
        print(f"{name}: {ours * 1e3:.1f} ms a frame, the vendor's loop {theirs * 1e3:.1f}: {theirs / ours:.2f}×")
        met &= theirs / ours >= TARGETS[name]
    return met


def memory(folder, _):
    """The labelled frames, tinted so that no two are the same."""
    peaks = []
    for count in (120, 1200):
        place = folder / str(count)
        place.mkdir()
        for number in range(count):
            image = IMAGES[number % len(IMAGES)]
            cv2.imwrite(str(place / f"fly{number % 10}_{number}.jpg"), cv2.add(cv2.imread(str(image)), number // 120))
            shutil.copy(image.with_suffix(".txt"), place / f"fly{number % 10}_{number}.txt")
        options = ("--model", weights("yolov5n"), "--change", "brightness=0.5", "--out", folder / f"out{count}")
        peaks.append(cost("-m", "whybox", "robustness", place, *options).mebibytes)
        print(f"{count} frames: {peaks[-1]:.0f} MiB at the peak", flush=True)
    return peaks[1] < 1.1 * peaks[0]


def placing(folder, _):
    """Copies of three arenas, with one known change each, are placed among the frames of all 24."""
    cases = [("brightness", 0.5), ("defocus", 4), ("magnification", 0.5), ("magnification", 0.75), ("brightness", 1)]
    for video in sorted((FLIES / "arenas" / "videos").iterdir())[2::8]:
        capture = cv2.VideoCapture(str(video))
        frames = [capture.read()[1] for _ in range(8)]
        for change, strength in cases:
            changed = [change_frame(frame, change, strength).pixels for frame in frames]
            toy.write_clip(folder / f"{change} {strength} {video.stem}.avi", changed)
    toy.write_clip(folder / "no animal.avi", [np.full_like(frames[0], 150)] * 8)
    result = measure_robustness(FLIES / "arenas", loaded("yolov5n"), changes="brightness=1", new=folder)
    for placed in result.new:
        print(f"{placed.name:34}", *(f"{axis} {placed.amount(axis):14}" for axis in placed.strengths))
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "memory", "placing"])
    parser.add_argument("models", nargs="*")
    parser.add_argument("--frames", type=int, default=len(IMAGES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if globals()[arguments.part](Path(scratch), arguments) else 1)
