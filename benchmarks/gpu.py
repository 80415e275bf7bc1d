"""Tests whybox on this machine's NVIDIA GPU, and times occlusion beside the plain loop and Captum.

    python benchmarks/gpu.py [--events N] [--no-tests] [--pretend] [MODEL ...]

whybox's time is a whole event's `elapsed_s` over its patches, files and preview included. The others are timed on a
sample of the event's patches. Each has a process of its own, and they take turns on each event.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from fly_models import frames, load
from peers import apart, captum, plain_batches

import whybox
from support.pretend_gpu import path_for_workers, pretend_gpu
from support.shared import FLIES

ROOT = Path(__file__).resolve().parents[1]
MODELS = ["yolov5n", "yolo11n", "yolo11n-obb"]
BATCH_SIZES = (1, 8)


def run_tests():
    """Without the fly frames most of them would be skipped, so that is made a failure."""
    environment = {**os.environ, "WHYBOX_NEEDS_SHARED": "1"}
    return subprocess.run([sys.executable, "-m", "pytest", "-q", "tests/gpu"], cwd=ROOT, env=environment).returncode


def measure(name, events, sampled, folder, stack):
    """For each event: its patches, and the seconds a patch of whybox, the plain loops and Captum."""
    model = load(name)
    assert model.adapter.device.startswith("cuda"), model
    loop = stack.enter_context(apart(plain_batches, name))
    by_captum = stack.enter_context(apart(captum, name))
    found = []
    for frame in frames(name):
        if not (detections := model.detect(frame)):
            continue
        source = folder / f"{len(found)}.png"
        cv2.imwrite(str(source), frame)
        run = whybox.explain_source(model, source, folder / "project", detection=0, baseline="constant")
        (row,) = run.results
        assert run.ok, row["message"]
        assert "reason" not in run.manifest["engine"]["events"][row["event_id"]], run.manifest["engine"]
        rects = np.load(run.folder / row["map_file"])["patch_xyxy"]
        sample = np.resize(rects, (sampled, 4))
        peers = [*(loop(frame, sample, size) for size in BATCH_SIZES), by_captum(frame, detections[0], sample)]
        found.append((len(rects), row["elapsed_s"] / len(rects), *peers))
        if len(found) > events:
            break
    return found


def report(name, found):
    """Medians over the events after the first, which also records the network."""
    later = np.array(found[1:])
    patches, ours, *peers = np.median(later, axis=0)
    best_loop = statistics.median(later[:, 2:-1].min(axis=1) / later[:, 1])
    by_captum = statistics.median(later[:, -1] / later[:, 1])
    cells = [f"{each * 1e3:.2f}" for each in (*peers, ours)]
    print("|", " | ".join([name, f"{patches:.0f}", *cells, f"**{best_loop:.1f}×**", f"{by_captum:.1f}×"]), "|")


def compare(models, events, sampled):
    print(f"\nMilliseconds a patch on the {torch.cuda.get_device_name()}, with torch {torch.__version__}\n")
    print("| Model | Patches | Loop, batch 1 | Loop, batch 8 | Captum | whybox | × best loop | × Captum |")
    print("|---" * 8 + "|")
    for name in models:
        with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
            report(name, measure(name, events, sampled, Path(scratch), stack))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--events", type=int, default=5, help="events of each model, after the first")
    parser.add_argument("--no-tests", action="store_true", help="only time")
    parser.add_argument("--pretend", action="store_true", help="try this script without a GPU. Its times mean nothing")
    arguments = parser.parse_args()
    if not FLIES.is_dir():
        sys.exit(f"The fly frames and models are not in {FLIES}.")
    if not (arguments.pretend or torch.cuda.is_available()):
        sys.exit("torch can use no NVIDIA GPU here. `whybox doctor` says why.")
    status = 0 if arguments.no_tests else run_tests()
    with contextlib.ExitStack() as pretence:
        if arguments.pretend:
            os.environ["PYTHONPATH"] = path_for_workers(Path(pretence.enter_context(tempfile.TemporaryDirectory())))
            pretence.enter_context(pretend_gpu())
        compare(arguments.models, arguments.events, 8 if arguments.pretend else 160)
    sys.exit(status)
