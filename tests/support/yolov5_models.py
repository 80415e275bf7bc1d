"""YOLOv5 checkpoints for tests, written by the `yolov5` package in a process of its own."""

import functools
import itertools
import os
import pickle
import pickletools
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from support.shared import FLIES, needs

CLASS_NAMES = ("copulation", "solo")


class Variant(NamedTuple):
    file: str
    thin_width: float = 1 / 16
    release: int = 7


VARIANTS = {
    "n": Variant("yolov5n.yaml", 1 / 4),
    "s": Variant("yolov5s.yaml", 1 / 8),
    "m": Variant("yolov5m.yaml", 3 / 32),
    "l": Variant("yolov5l.yaml"),
    "x": Variant("yolov5x.yaml"),
    "s6": Variant("hub/yolov5s6.yaml", release=6),
    "ghost": Variant("hub/yolov5s-ghost.yaml", 1 / 8),
    "focus": Variant("yolov5s.yaml", release=5),  # Focus, C3 and SPP
    "v3": Variant("yolov5s.yaml", release=3),  # Focus, BottleneckCSP and SPP, with Hardswish and LeakyReLU
}
OCCLUSION = {"frame_shape": (128, 640), "patch_size": (64, 160), "stride": (64, 96), "baseline_value": (180, 105, 255)}
"""What Captum is asked for. The patches overlap, and end with the frame, where the two tilings would differ."""


def shapes_for(name):
    """The frame shapes on which a variant is compared."""
    return [
        (631, 901),
        (700, 333),
        *([(480, 640), (97, 131), (1080, 1920), (2160, 3840)] if name in ("n", "s6") else []),
    ]


@functools.cache
def blob_frame(shape):
    """Seeded coloured blobs on a grainy floor, about as large in the network's input whatever the shape."""
    random, (height, width) = np.random.default_rng(0), shape
    gain = 640 / max(shape)
    frame = random.integers(150, 200, (round(height * gain), round(width * gain), 3), np.uint8)
    for _ in range(30):
        centre, axes = random.integers(0, frame.shape[1::-1]).tolist(), random.integers(5, 40, 2).tolist()
        cv2.ellipse(frame, centre, axes, random.uniform(0, 180), 0, 360, random.integers(0, 256, 3).tolist(), -1)
    return cv2.resize(frame, (width, height))


def with_keys(checkpoint, path, **keys):
    """A copy of a checkpoint with further keys, made without unpickling it."""
    more = pickle.dumps(keys, 2)
    items = b"".join(
        more[at:stop]
        for (op, _, at), (_, _, stop) in itertools.pairwise(pickletools.genops(more))
        if "PUT" not in op.name
    )
    with zipfile.ZipFile(checkpoint) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            # The second pickle's start, up to its empty dict, is left out: so its items go into the first one's.
            new.writestr(name, content[:-1] + items[3:] + pickle.STOP if name.endswith("/data.pkl") else content)
    return path


def run_package(job, folder, *arguments):
    """Run a job of `support.yolov5_package`, which writes into `folder`."""
    folder = Path(folder).resolve()
    done = subprocess.run(
        [sys.executable, "-m", "support.yolov5_package", job, folder, *arguments],
        cwd=folder,
        # torch convolves in another way on one thread, and these seeded networks magnify the rounding.
        env={
            **os.environ,
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "OMP_NUM_THREADS": str(torch.get_num_threads()),
        },
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, f"Are the packages of requirements-oracles.txt installed?\n{done.stderr[-3000:]}"
    return folder


def write_export(weights, folder, size=640):
    return run_package("exported", folder, weights, str(size)) / "export.onnx"


def write_fly_detector(name, folder):
    """The path of a new checkpoint of one of `VARIANTS`, at its true size, that detects the flies on the fly frames.

    Each fly has one confident detection and near-duplicate rivals. Only the head is fitted, to those very frames,
    so an edit moves its scores more than a trained detector's.
    """
    needs(FLIES)
    return run_package("fitted", folder, name) / f"{name}.pt"
