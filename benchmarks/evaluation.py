"""Whole commands, from files to numbers, against other evaluators. Needs hotcoco and faster-coco-eval, and POSIX."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from whybox.geometry import corners

WHYBOX = [sys.executable, "-m", "whybox", "evaluate", "--json"]
PEER = """
import sys
from {0} import COCO, {1} as Evaluator
truth = COCO(sys.argv[1])
job = Evaluator(truth, truth.loadRes(sys.argv[2]), "bbox")
job.evaluate(), job.accumulate(), job.summarize()
print([float(value) for value in job.stats[:12]])
"""
PEERS = {"hotcoco": "COCOeval", "faster_coco_eval": "COCOeval_faster"}


def write_coco(folder: Path, images: int) -> None:
    """80 classes, and in each image 7 labels and 100 predictions, 30 of them near a label."""
    random = np.random.default_rng(0)

    def boxes(count: int) -> np.ndarray:
        size = np.exp(random.uniform(np.log(10), np.log(300), (images, count, 2)))
        return np.concatenate([random.uniform(0, (640, 480) - size), size], axis=-1)

    true, found, score = boxes(7), boxes(100), random.beta(1, 4, (images, 100))
    true_class, found_class = random.integers(1, 81, (images, 7)), random.integers(1, 81, (images, 100))
    near = np.arange(30) % 7
    found[:, :30] = np.abs(true[:, near] + random.normal(0, 0.1, (images, 30, 4)) * np.tile(true[:, near, 2:], 2))
    found_class[:, :30], score[:, :7] = true_class[:, near], random.beta(4, 2, (images, 7))

    def records(xywh: np.ndarray, classes: np.ndarray) -> list[dict]:
        rows = zip(xywh.reshape(-1, 4).round(2).tolist(), classes.ravel().tolist(), strict=True)
        return [{"image_id": 1 + n // xywh.shape[1], "category_id": c, "bbox": b} for n, (b, c) in enumerate(rows)]

    labels, predictions = records(true, true_class), records(found, found_class)
    for number, label in enumerate(labels, 1):
        label.update(id=number, area=label["bbox"][2] * label["bbox"][3], iscrowd=int(number % 100 == 0))
    for prediction, value in zip(predictions, score.ravel().round(5).tolist(), strict=True):
        prediction["score"] = value
    truth = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 480} for n in range(1, images + 1)],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, 81)],
        "annotations": labels,
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "found.json").write_text(json.dumps(predictions))


def write_rotated(folder: Path, images: int, each: int) -> None:
    """As many predictions as labels, in YOLO-OBB files."""
    random, scale = np.random.default_rng(0), 0.3 / each**0.5
    for image in range(images):
        true = random.uniform((0, 0, scale, scale / 3, 0), (1, 1, 2 * scale, scale, np.pi), (each, 5))
        found = true + random.normal(0, (scale / 10, scale / 10, scale / 20, scale / 20, 0.1), true.shape)
        classes = random.integers(0, 2, each)
        np.savetxt(folder / f"{image}.txt", np.column_stack([classes, corners(true).reshape(-1, 8)]), "%.6g")
        rows = np.column_stack([classes, random.random(each), corners(found).reshape(-1, 8)])
        np.savetxt(folder / f"{image}_yolo.txt", rows, "%.17g")


def measure(title: str, command: list, repeats: int) -> tuple[float, str]:
    """The median seconds and what the command printed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            sys.exit(f"{title} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{title:<52}{statistics.median(times):7.2f} s{megabytes:7.0f} MB", flush=True)
    return statistics.median(times), printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()

    def made(write, *sizes: int) -> Path:
        """In another process, since a command's peak memory starts from that of its parent."""
        folder = Path(tempfile.mkdtemp(dir=scratch))
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, folder, *sizes).result()
        return folder

    with tempfile.TemporaryDirectory() as scratch:
        for images in (options.images // 10, options.images):
            folder = made(write_coco, images)
            truth, found = folder / "truth.json", folder / "found.json"
            command = [*WHYBOX, "--truth", truth, "--predictions", found]
            measure(f"whybox all-point, {100 * images:,} detections", command, 3)
            ours, printed = measure(f"whybox coco, {100 * images:,} detections", [*command, "--ap", "coco"], 5)
        for peer in options.peers:
            command = [sys.executable, "-c", PEER.format(peer, PEERS[peer]), truth, found]
            theirs, stats = measure(peer, command, 5 if peer == "hotcoco" else 1)
            gap = np.subtract(list(json.loads(printed)["coco"].values()), json.loads(stats.splitlines()[-1]))
            print(f"  {theirs / ours:.2f} times whybox's time; the twelve numbers differ by {np.abs(gap).max():.0e}")
        for images, each in ((100, 100), (1000, 100), (1, 10_000), (1, 100_000)):
            folder = made(write_rotated, images, each)
            measure(f"whybox, {images * each:,} rotated boxes in {images} images", [*WHYBOX, folder], 1)


if __name__ == "__main__":
    main()
