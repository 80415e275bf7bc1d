"""Trains the detector of `whybox demo` on drawn scenes, and exports it in the YOLOv8 ONNX layout.

    python scripts/train_demo_detector.py

Needs torch and onnx, and runs on one CPU core. The figures printed at the end are those of the exported
file, on scenes that training never saw. The labels make the `wing_extension` score depend on the wing
being in view (see `wing_evidence`), so the right explanation is known beforehand.
"""

from __future__ import annotations

import argparse
import io
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

from whybox.arrays import Array, Image
from whybox.demo.scene import CLASS_NAMES, FRAME_SIZE, Fly, Scene, demo_clip, random_scene

DETECTOR = Path(__file__).resolve().parents[1] / "core/src/whybox/demo/detector.onnx"
TRAINING_SEED, HELD_OUT_SEED = 100, 200
TRAINING_SCENES, HELD_OUT_SCENES = 2500, 500
BATCH_SIZE = 16
CROP = 192
STRIDE = 16
BOX_UNIT = 64
CERTAINTY = 0.92
"""The score that a true detection is trained towards. A saturated score would hide what occlusion does."""
CONF, NMS_IOU, MATCH_IOU = 0.25, 0.45, 0.5


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Detector(nn.Module):
    """An anchor-free detector with one candidate for each cell of a 16 px grid."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(3, 16, 2), conv(16, 16, 2), conv(16, 32, 2), conv(32, 32))
        self.neck = conv(32, 48, 2)
        self.blocks = nn.ModuleList(conv(48, 48) for _ in range(4))
        self.head = nn.Conv2d(48, 4 + len(CLASS_NAMES), 1)
        assert self.head.bias is not None
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias[:4])
        nn.init.constant_(self.head.bias[4:], -3.0)
        self.frame_cells = torch.from_numpy(cell_centres(FRAME_SIZE))

    def candidates(self, images: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes as B×4×N (cx, cy, w, h), and class logits as B×C×N, for the 2×N centres `cells`."""
        features = self.neck(self.stem(images - 0.5))
        for block in self.blocks:
            features = features + block(features)
        raw = self.head(features).flatten(2)
        centres = cells + BOX_UNIT * raw[:, :2]
        return torch.cat([centres, BOX_UNIT * raw[:, 2:4].exp()], dim=1), raw[:, 4:]

    def forward(self, images: Tensor) -> Tensor:
        boxes, logits = self.candidates(images, self.frame_cells)
        return torch.cat([boxes, logits.sigmoid()], dim=1)


def cell_centres(size: int) -> Array:
    """The x and y of each candidate of a square image, as 2×N."""
    ticks = np.arange(STRIDE / 2, size, STRIDE, dtype=np.float32)
    return np.stack(np.meshgrid(ticks, ticks)).reshape(2, -1)


def cxcywh(fly: Fly) -> Array:
    x1, y1, x2, y2 = fly.box
    return np.array([(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1])


def to_input(images: Sequence[Image]) -> Array:
    """BGR frames as the network takes them: B×3×H×W, RGB, from 0 to 1."""
    rgb = np.stack([cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images])
    return rgb.transpose(0, 3, 1, 2) / np.float32(255)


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


def example(scene: Scene, rng: np.random.Generator) -> tuple[Image, Array]:
    """A cluttered crop, and what each of its candidates should give as (4+C)×N."""
    corner = rng.integers(-32, FRAME_SIZE - CROP + 32, 2).clip(0, FRAME_SIZE - CROP)
    image, hidden = clutter(scene, rng)
    image = image[corner[1] : corner[1] + CROP, corner[0] : corner[0] + CROP]
    if rng.random() < 0.5:
        image = compress(image, int(rng.integers(40, 96)))
    centres = cell_centres(CROP)
    target = np.zeros((4 + len(CLASS_NAMES), centres.shape[1]), np.float32)
    for fly in scene.flies:
        box = cxcywh(fly)
        box[:2] -= corner
        # Full marks within a cell of the box's centre, fading to none at two cells.
        nearness = (2 - np.linalg.norm(centres - box[:2, None], axis=0) / STRIDE).clip(0, 1)
        near = nearness > 0
        target[:4, near] = box[:, None]
        evidence = wing_evidence(fly, hidden)
        target[4:, near] = CERTAINTY * np.outer([1 - evidence, evidence], nearness[near])
    return image, target


def loss_of(boxes: Tensor, logits: Tensor, targets: Tensor) -> Tensor:
    weights = targets[:, 4:].sum(dim=1)
    class_loss = functional.binary_cross_entropy_with_logits(logits, targets[:, 4:], reduction="sum")
    box_loss = ((boxes - targets[:, :4]).abs().sum(dim=1) * weights).sum() / BOX_UNIT
    return (class_loss + 2 * box_loss) / weights.sum().clamp(min=1)


def train(steps: int) -> Detector:
    torch.manual_seed(TRAINING_SEED)
    rng = np.random.default_rng(TRAINING_SEED)
    scenes = [random_scene(rng) for _ in range(TRAINING_SCENES)]
    cells = torch.from_numpy(cell_centres(CROP))
    model = Detector()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps, pct_start=0.1)
    for step in range(1, steps + 1):
        batch = [example(scenes[index], rng) for index in rng.integers(len(scenes), size=BATCH_SIZE)]
        images, targets = zip(*batch, strict=True)
        boxes, logits = model.candidates(torch.from_numpy(to_input(images)), cells)
        loss = loss_of(boxes, logits, torch.from_numpy(np.stack(targets)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}/{steps}: loss {loss.item():.3f}", flush=True)
    return model.eval()


def export(model: Detector, path: Path) -> None:
    # The tracing exporter writes opset 17 as it is, and records no source paths in the file.
    traced = io.BytesIO()
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, FRAME_SIZE, FRAME_SIZE),),
        traced,  # type: ignore[arg-type]
        input_names=["images"],
        output_names=["output0"],
        opset_version=17,
        dynamo=False,
    )
    proto = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(proto, {"names": repr(dict(enumerate(CLASS_NAMES)))})
    onnx.checker.check_model(proto, full_check=True)
    onnx.save(proto, path)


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
                if fly.class_id == class_id and iou(box, cxcywh(fly)) >= MATCH_IOU:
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
    export(train(options.steps), options.out)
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
