"""Occlusion by whybox against a plain loop, Captum and a loop on ONNX Runtime, taking turns in one run.

    python benchmarks/occlusion.py [--events N] [MODEL[:VIEW][:redetect] ...]

whybox's time is a whole event's `elapsed_s` over its patches, files and preview included. The others take the same
time for every patch, so they are timed on a sample of the event's patches, and write nothing. Each has a
process of its own, so that none profits from another's memory or suffers from its threads.
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from fly_models import HEAVY, VIEWS, frames, load
from peers import apart, captum, export_loop, onnx_loop, plain_loop

import whybox

CASES = [
    *("yolov5n", "yolov5n:small", "yolov5n:1080p", "yolov5s", "yolov8n", "yolo11n", "yolo11n:small", "yolo11n-obb"),
    *("yolo26n", "yolo26n-e2e", "yolov5n:redetect", "yolo11n:redetect", "yolo11n-obb:redetect", *HEAVY),
    *(f"{name}.onnx" for name in ("yolov5n", "yolov5s", "yolov8n", "yolo11n", "yolo11n-obb", "yolo26n", "yolo26n-e2e")),
]


def measure(case, events, folder, stack):
    name, *words = case.split(":")
    view, heavy = next((word for word in words if word in VIEWS), "640x480"), name in HEAVY
    settings = {"cache": False, "baseline": "constant"} | ({"identity": "redetect"} if "redetect" in words else {})
    settings |= {"stride": 32 if name == "ssd" else 64} if heavy else {}
    peers = [plain_loop] if heavy or "redetect" in words else [plain_loop, captum, onnx_loop]
    peers = [export_loop] if name.endswith(".onnx") else peers
    model, found = load(name), []
    peers = [stack.enter_context(apart(peer, name)) for peer in peers]
    for frame in frames(name, view):
        if not (detections := model.detect(frame)):
            continue
        source = folder / f"{time.monotonic_ns()}.png"
        cv2.imwrite(str(source), frame)
        time.sleep(0.1)
        run = whybox.explain_source(model, source, folder / "project", detection=0, **settings)
        (row,) = run.results
        assert run.ok, row["message"]
        assert "reason" not in run.manifest["engine"]["events"][row["event_id"]], run.manifest["engine"]
        rects = np.load(run.folder / row["map_file"])["patch_xyxy"]
        sample = rects[:: max(1, len(rects) // (3 if heavy else 20))]
        times = [peer(frame, detections[0], sample) for peer in peers]
        found.append((len(rects), row["elapsed_s"] / len(rects), *times))
        if len(found) > (1 if heavy else events):
            break
    return found


def report(case, found):
    """Medians over the events after the first, which also traces the network and compares it with its vendor's."""
    first, *later = found
    patches, ours, *peers = (statistics.median(column) for column in zip(*later, strict=True))
    plain = statistics.median(event[2] / event[1] for event in later)
    fastest = statistics.median(min(event[2:]) / event[1] for event in later)
    cells = [f"{each * 1e3:.1f}" for each in peers] + [""] * (3 - len(peers)) + [f"{ours * 1e3:.2f}"]
    ratios = [f"**{plain:.1f}×**", f"**{fastest:.1f}×**" if len(peers) > 1 else "", f"{first[2] / first[1]:.1f}×"]
    if ".onnx" in case:
        cells, ratios = ["", "", cells[0], cells[-1]], ["", ratios[0], ratios[2]]
    print("|", " | ".join([case, f"{patches:.0f}", *cells, *ratios]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--events", type=int, default=3, help="events of each case, after the first")
    arguments = parser.parse_args()
    print(f"Milliseconds a patch; torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print("| Case | Patches | Plain loop | Captum | ONNX Runtime | whybox | × plain | × fastest peer | First event |")
    print("|---" * 9 + "|")
    for each in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
            report(each, measure(each, arguments.events, Path(scratch), stack))
