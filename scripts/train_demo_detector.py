"""Trains the detector of `whybox demo` on drawn scenes, and exports it in the YOLOv8 ONNX layout.

    python scripts/train_demo_detector.py

Needs torch, onnx and the study plugin, which has the network. It runs on one CPU core. The figures printed
at the end are those of the exported file, on scenes that training never saw. The labels make the
`wing_extension` score depend on the wing being in view (see `wing_evidence`), so the right explanation is
known beforehand.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch

from whybox.arrays import Array, Image
from whybox.demo.scene import FRAME_SIZE, Fly, Scene, demo_clip, random_scene
from whybox_study.tutorial.network import Detector, Example, cxcywh, exported, fit, targets, to_input

DETECTOR = Path(__file__).resolve().parents[1] / "core/src/whybox/demo/detector.onnx"
TRAINING_SEED, HELD_OUT_SEED = 100, 200
TRAINING_SCENES, HELD_OUT_SCENES = 2500, 500
BATCH_SIZE = 16
CROP = 192
CONF, NMS_IOU, MATCH_IOU = 0.25, 0.45, 0.5


def compress(image: Image, quality: int) -> Image:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)


def clutter(scene: Scene, rng: np.random.Generator) -> tuple[Image, Array]:
    """The frame with rectangles of any colour or of the floor's on it, and the mask of what they hide."""
    image = scene.image.copy()
    hidden = np.zeros(image.shape[:2], bool)
    floor = np.median(image[64:-64:16, 64:-64:16], axis=(0, 1))
    places = list(rng.uniform(0, FRAME_SIZE, (rng.integers(0, 6), 2)))
    for fly in scene.flies:
        places += list(rng.normal((fly.x, fly.y), 0.35 * fly.length, (rng.integers(0, 3), 2)))
    for place in places:
        reach = rng.uniform(5, 22, 2)
        (x0, y0), (x1, y1) = np.clip([place - reach, place + reach], 0, FRAME_SIZE).astype(int)
        image[y0:y1, x0:x1] = floor if rng.random() < 0.3 else rng.integers(0, 256, 3)
        hidden[y0:y1, x0:x1] = True
    return image, hidden


def wing_evidence(fly: Fly, hidden: Array) -> float:
    """How plainly the fly shows an extended wing, from 0 to 1.

    With plain labels the detector takes a short cut, the abdomen that the wing has uncovered, and hardly
    minds when the wing itself is hidden. The demo wants a detector whose reason is known.
    """
    if not fly.class_id:
        return 0.0
    wing = np.zeros(hidden.shape, np.uint8)
    cv2.fillPoly(wing, [fly.wing(1 if fly.wing_deg > 0 else -1).astype(np.int32)], (1,))
    return float(1 - hidden[wing > 0].mean()) ** 2


def example(scene: Scene, rng: np.random.Generator) -> Example:
    """A cluttered crop, and what each of its candidates should give."""
    corner = rng.integers(-32, FRAME_SIZE - CROP + 32, 2).clip(0, FRAME_SIZE - CROP)
    image, hidden = clutter(scene, rng)
    image = image[corner[1] : corner[1] + CROP, corner[0] : corner[0] + CROP]
    if rng.random() < 0.5:
        image = compress(image, int(rng.integers(40, 96)))
    animals = [(cxcywh(fly.box) - (*corner, 0, 0), wing_evidence(fly, hidden)) for fly in scene.flies]
    return image, targets(CROP, animals)


def train(steps: int) -> Detector:
    torch.manual_seed(TRAINING_SEED)
    rng = np.random.default_rng(TRAINING_SEED)
    scenes = [random_scene(rng) for _ in range(TRAINING_SCENES)]
    model = Detector(FRAME_SIZE)

    def batch() -> list[Example]:
        return [example(scenes[index], rng) for index in rng.integers(len(scenes), size=BATCH_SIZE)]

    for step, loss in enumerate(fit(model, batch, steps), 1):
        if step % 250 == 0:
            print(f"step {step}/{steps}: loss {loss:.3f}", flush=True)
    return model


def iou(first: Array, second: Array) -> float:
    """The overlap of two boxes given as cx, cy, w, h."""
    low = np.maximum(first[:2] - first[2:] / 2, second[:2] - second[2:] / 2)
    high = np.minimum(first[:2] + first[2:] / 2, second[:2] + second[2:] / 2)
    shared = (high - low).clip(min=0).prod()
    return float(shared / (first[2:].prod() + second[2:].prod() - shared))


def detect(session: onnxruntime.InferenceSession, image: Image) -> list[tuple[int, Array]]:
    """Classes and boxes, best first, after per-class non-maximum suppression."""
    rows = session.run(None, {"images": to_input([image])})[0][0].T
    kept: list[tuple[int, Array]] = []
    for row in sorted(rows[rows[:, 4:].max(axis=1) > CONF], key=lambda row: -row[4:].max()):
        class_id = int(row[4:].argmax())
        if all(other != class_id or iou(box, row[:4]) <= NMS_IOU for other, box in kept):
            kept.append((class_id, row[:4]))
    return kept


def report(title: str, session: onnxruntime.InferenceSession, scenes: Iterable[Scene]) -> None:
    hits = detections = flies = 0
    for scene in scenes:
        unmatched = list(scene.flies)
        flies += len(unmatched)
        for class_id, box in detect(session, scene.image):
            detections += 1
            for fly in unmatched:
                if fly.class_id == class_id and iou(box, cxcywh(fly.box)) >= MATCH_IOU:
                    unmatched.remove(fly)
                    hits += 1
                    break
    print(
        f"{title}: precision {hits / max(detections, 1):.3f} ({hits}/{detections}), "
        f"recall {hits / flies:.3f} ({hits}/{flies})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Train and export the detector of `whybox demo`.")
    parser.add_argument("--steps", type=int, default=6000, help="batches to train on")
    parser.add_argument("--out", type=Path, default=DETECTOR, help="the ONNX file to write")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    start = time.perf_counter()
    options.out.write_bytes(exported(train(options.steps)))
    print(f"Wrote {options.out} after {time.perf_counter() - start:.0f} s")

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(options.out, settings, providers=["CPUExecutionProvider"])
    rng = np.random.default_rng(HELD_OUT_SEED)
    report("held-out scenes", session, (random_scene(rng) for _ in range(HELD_OUT_SCENES)))
    report("demo clip", session, demo_clip())
    report("demo clip as JPEG", session, (Scene(compress(s.image, 60), s.flies) for s in demo_clip()))


if __name__ == "__main__":
    main()
