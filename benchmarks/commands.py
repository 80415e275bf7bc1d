"""Start-up, Ctrl-C, `detect` on a video, Grad-CAM, the plain path and memory.

python benchmarks/commands.py
"""

import itertools
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import torch
from children import cost
from fly_models import FLIES, fly_frame, frames, load, weights
from peers import apart, loaded, seconds, vendors_detector

import whybox

FRAME = FLIES / "frames" / "two-flies.png"


def command(*arguments):
    """Seconds and peak megabytes."""
    spent = cost(*arguments)
    return spent.seconds, spent.mebibytes


def start_up(folder):
    def explain(name, *more):
        return (
            "-m",
            "whybox",
            "explain",
            FRAME,
            "--model",
            weights(name),
            "--project",
            folder / "p",
            "--no-cache",
            *more,
        )

    for title, arguments in {
        "whybox --help": ("-m", "whybox", "--help"),
        "whybox demo": ("-m", "whybox", "demo", "--out", folder / "demo"),
        "import torch alone": ("-c", "import torch"),
        "explain one fly, YOLOv5n": explain("yolov5n", "--detection", 0),
        "explain one fly, YOLO11n": explain("yolo11n", "--detection", 0),
        "explain one fly, YOLOv5n, Grad-CAM": explain("yolov5n", "--detection", 0, "--method", "gradcam"),
        "explain one fly, YOLOv5s": explain("yolov5s", "--detection", 0),
        "the same with ten times the patches": explain("yolov5s", "--detection", 0, "--stride", 5),
    }.items():
        print("{}: {:.2f} s, {:.0f} MB".format(title, *command(*arguments)), flush=True)


def vendors_video(name, path, count):
    detect, capture = vendors_detector(name), cv2.VideoCapture(str(path))
    detect(fly_frame("two-flies"))
    return seconds(lambda: [detect(capture.read()[1]) for _ in range(count)]) / count


def our_video(name, path, count):
    model = loaded(name)
    model.detect(FRAME)
    return seconds(lambda: whybox.detect_source(model, path, path.with_suffix(".csv"), force=True)) / count


def video(folder, count):
    """Each turn has new processes, so that whybox's time includes starting the engine."""
    path = folder / "flies.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for frame in itertools.islice(frames("yolov5n"), count):
        writer.write(frame)
    writer.release()
    for name in ("yolov5n", "yolo11n"):
        turns = []
        for _ in range(3):
            with apart(vendors_video, name) as vendor, apart(our_video, name) as whyboxs:
                turns.append((vendor(path, count) * 1e3, whyboxs(path, count) * 1e3))
        theirs, ours = np.median(turns, axis=0)
        print(f"detect, {name}, {count} frames: {ours:.1f} ms each, the vendor's {theirs:.1f}: {theirs / ours:.1f}×")


def ctrl_c():
    model, frame = load("yolov5s"), fly_frame("two-flies")
    target, waits = model.detect(frame)[0], []
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for delay in (3, 0.1, 0.5, 1, 2):
        started = time.perf_counter()
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            whybox.explain(model, frame, target, stride=4)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - started - delay)
    print(f"Ctrl-C in occlusion, yolov5s: answered {len(waits)} of 5 times, within {max(waits):.2f} s")


def gradcam():
    import torchvision  # noqa: F401  (before the stubs, which it would take for real)

    sys.modules.update(
        {
            name: MagicMock()
            for name in (
                "ttach",
                "sklearn",
                "sklearn.decomposition",
                "scipy",
                "scipy.ndimage",
                "scipy.sparse",
                "scipy.sparse.linalg",
            )
        }
    )
    from pytorch_grad_cam import GradCAM

    model, frame = load("yolov5n"), fly_frame("two-flies")
    adapter, target = model.adapter, model.detect(frame)[0]
    image, transform = adapter.batch([frame])

    class Score(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.trunk = adapter.trunk

        def forward(self, image):
            return adapter.held_values(self.trunk(image), transform, target)["confidence"][None]

    def ours():
        whybox.explain(model, frame, target, method="gradcam")

    def theirs():
        model.detect(frame)  # it too must know which candidate to ask about
        with GradCAM(Score().requires_grad_(True), [adapter.layers[adapter.default_layer(target)]]) as cam:
            cam(image, [lambda scores: scores[target.class_id]])
        adapter.trunk.requires_grad_(False)

    mine, peer = map(statistics.median, zip(*[(seconds(ours), seconds(theirs)) for _ in range(7)], strict=True))
    print(f"Grad-CAM, yolov5n: {mine * 1e3:.0f} ms, pytorch-grad-cam {peer * 1e3:.0f}: {peer / mine:.1f}×")


def plain_path():
    model, frame = load("yolov5n"), fly_frame("two-flies")
    target, adapter = model.detect(frame)[0], model.adapter
    found = []

    def ours():
        found.append(whybox.explain(model, frame, target, engine="full", stride=32))

    @torch.no_grad()
    def bare():
        for _ in range(found[0].summary["n_perturbations"]):
            adapter.trunk(torch.from_numpy(frame.copy()[None]).permute(0, 3, 1, 2) / 255)

    mine, forward = np.median([(seconds(ours), seconds(bare)) for _ in range(3)], axis=0)
    print(f"--engine full, yolov5n: {mine / forward:.2f} of the time of as many bare channels-last passes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        video(Path(scratch), 500)
        video(Path(scratch), 30)
    ctrl_c()
    gradcam()
    plain_path()
