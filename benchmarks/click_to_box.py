"""Click-to-box against a folder of upright YOLO labels of dark animals: IoU, refusals and time.

python benchmarks/click_to_box.py FOLDER
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from whybox.geometry import enclosing_boxes, pixel_rect, polygon_iou
from whybox_evaluation import LabelFolder, click_to_box

CLICKS = 5


def clicks(frame: np.ndarray, boxes: list, random: np.random.Generator) -> Iterator[tuple[str, tuple | None, list]]:
    """On the darkest quarter of each box, anywhere in its middle third, and 20 px or more from every box."""
    grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (0, 0), 2)
    masks = np.zeros((len(boxes), *grey.shape), bool)
    for mask, box in zip(masks, boxes, strict=True):
        x0, y0, x1, y1 = pixel_rect(enclosing_boxes(box), frame.shape)
        mask[y0:y1, x0:x1] = True
    for mask, box in zip(masks, boxes, strict=True):
        dark = np.argwhere(mask & (masks.sum(axis=0) == 1) & (grey <= np.percentile(grey[mask], 25)))
        yield "animal", box, random.choice(dark[:, ::-1] + 0.5, CLICKS).tolist()
        yield "middle", box, (box[:2] + random.uniform(-1 / 6, 1 / 6, (CLICKS, 2)) * box[2:4]).tolist()
    floor = np.argwhere(cv2.distanceTransform((~masks.any(axis=0)).astype(np.uint8), cv2.DIST_L2, 3) >= 20)
    yield "floor", None, random.choice(floor[:, ::-1] + 0.5, CLICKS).tolist()


def measure(folder: LabelFolder, images: list[str], change: str) -> None:
    random, rows = np.random.default_rng(0), {"animal": [], "middle": [], "floor": []}
    for image in images:
        frame, boxes = folder.pixels(image), [label.box for label in folder.read(image).labels]
        zoom = {"a third": 1 / 3, "threefold": 3}.get(change, 1)
        shown = cv2.resize(
            255 - frame if change == "inverted" else frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
        )
        for where, truth, points in clicks(frame, boxes, random):
            for x, y in points if where == "animal" or not change else ():
                began = time.perf_counter()
                box = click_to_box(shown, x * zoom, y * zoom).box
                took = time.perf_counter() - began
                iou = polygon_iou(tuple(np.divide(box, zoom)), truth) if box and truth else 0
                rows[where].append((iou, box is None, 1000 * took))
    for where, values in rows.items():
        if values:
            iou, declined, ms = np.transpose(values)
            print(
                f"{change or 'as they are':12}{where:7}{len(iou):4} clicks  median IoU {np.median(iou):.3f}  "
                f"IoU ≥ 0.5 {np.mean(iou >= 0.5):4.0%}  declined {declined.mean():4.0%}  "
                f"{np.median(ms):.1f} ms, at most {ms.max():.1f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning-half", action="store_true", help="the images that the constants were chosen on")
    asked = parser.parse_args()
    opened = LabelFolder(asked.folder)
    half = sorted(item.image for item in opened.images())[not asked.tuning_half :: 2]
    for kind in ("", "inverted", "a third", "threefold"):
        measure(opened, half, kind)
