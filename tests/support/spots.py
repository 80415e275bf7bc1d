"""Coloured oblongs on a grey floor, and detectors of them whose limits are known."""

import cv2
import numpy as np

import whybox
from support import toy

SIZE = (96, 64)
NAMES = ["red", "blue"]
COLOURS = [(20, 20, 200), (200, 20, 20)]


def scene(seed):
    """A frame, and its boxes as class, x1, y1, x2, y2."""
    rng = np.random.default_rng(seed)
    frame = rng.integers(116, 124, (SIZE[1], SIZE[0], 1), np.uint8).repeat(3, axis=2)
    boxes = []
    for class_id, left in enumerate((4, 52)):
        x, y, width, height = rng.integers((left, 4, 12, 12), (left + 20, 36, 22, 24)).tolist()
        frame[y : y + height, x : x + width] = COLOURS[class_id]
        boxes.append((class_id, x, y, x + width, y + height))
    return frame, boxes


def yolo_lines(boxes, size=SIZE):
    rows = [(class_id, np.reshape(box, (2, 2)) / size) for class_id, *box in boxes]
    return "".join(" ".join(map(str, (key, *box.mean(axis=0), *(box[1] - box[0])))) + "\n" for key, box in rows)


def write_folder(folder, videos=6, frames=2):
    for video in range(videos):
        for number in range(frames):
            frame, boxes = scene((video, number))
            toy.write_image(folder / f"fly{video}_{number}.png", frame)
            (folder / f"fly{video}_{number}.txt").write_text(yolo_lines(boxes))
    (folder / "classes.txt").write_text("\n".join(NAMES))
    return folder


def write_videos(folder, labels=None, videos=6, frames=2):
    """The same scenes as `write_folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for video in range(videos):
        scenes = [scene((video, number)) for number in range(frames)]
        toy.write_clip(folder / f"fly{video}.avi", [frame for frame, _ in scenes])
        for number, (_, boxes) in enumerate(scenes if labels else ()):
            labels.mkdir(parents=True, exist_ok=True)
            (labels / f"fly{video}_{number}.txt").write_text(yolo_lines(boxes))
    return folder


def masks(frame, margin=25):
    blue, _, red = cv2.split(frame.astype(np.int16))
    return [(red - blue > margin).astype(np.uint8), (blue - red > margin).astype(np.uint8)]


def perfect(frame, margin=90):
    found = [(*cv2.boundingRect(mask), class_id) for class_id, mask in enumerate(masks(frame, margin))]
    return [(x, y, x + width, y + height, 0.9, class_id) for x, y, width, height, class_id in found if width]


def brittle(frame):
    """It needs an area of 100 px, gives scores by the box's place, and sees three more red ones in the dark."""
    found = [
        (x1, y1, x2, y2, 0.4 + (x1 * 7 + y1) % 50 / 100, class_id)
        for x1, y1, x2, y2, _, class_id in perfect(frame, 60)
        if (x2 - x1) * (y2 - y1) >= 100
    ]
    return found + [(x, 0, x + 3, 3, 0.6, 0) for x in (0, 10, 20) if np.median(frame) < 70]


def model(detect=perfect):
    return whybox.load_model(detect, class_names=NAMES)
