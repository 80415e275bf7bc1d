"""How often `events import` finds the frame of a row of an older real-time table.

Real flies are cut out of their frames and moved over the floor, with a camera's noise. The table has what YOLOv5n
detects on those frames, rounded to float16 as on a GPU. The video has the same frames, compressed.

    python benchmarks/late_rows.py ../shared/flies
"""

import csv
import hashlib
import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import whybox

SCENES = ("two-flies", "close-flies", "copulation")
SPEEDS = (0, 0.3, 1, 3, 10)
"""In pixels for each frame. A fly is about 100 pixels long."""
CODECS = ("MJPG", "DIVX")
LAGS = ((1,), (1, 2, 3, 4))
"""For each pass of the detector, one of these is drawn."""
HEADER = "x1,y1,x2,y2,confidence,class,class_name,total_time"
FRAMES = 40
FPS = 30


def film(model, picture, speed, rng):
    """The camera's frames. The flies walk in a circle."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    for found in model.detect(picture):
        x1, y1, x2, y2 = np.maximum(found.box, 0).astype(int)
        mask[y1:y2, x1:x2] = 255
    floor = cv2.inpaint(picture, mask, 3, cv2.INPAINT_TELEA)
    alpha = cv2.GaussianBlur(cv2.dilate(mask, np.ones((9, 9))), (0, 0), 3)[..., None] / 255
    layer = np.dstack([picture * alpha, alpha]).astype(np.float32)
    radius = max(30, 7 * speed)
    for index in range(FRAMES):
        angle = index * speed / radius
        move = np.array([[1, 0, radius * np.sin(angle)], [0, 1, radius * (1 - np.cos(angle))]])
        moved = cv2.warpAffine(layer, move, picture.shape[1::-1])
        noise = rng.normal(0, 2, (*mask.shape, 1))
        yield np.clip(moved[..., :3] + floor * (1 - moved[..., 3:]) + noise, 0, 255).round().astype(np.uint8)


def write_video(path, frames, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), FPS, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()


def write_tables(folder, detections, lags, rng):
    """As YORU writes them: the latest rows again with each frame. Gives the frame of each row, by its box and score."""
    with (folder / "r_log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["frame", "total_time"], *([n, n / FPS] for n in range(FRAMES))])
    rows = []
    truth = {}
    frame = 0
    while (stamp := frame + int(rng.choice(lags))) < FRAMES:
        for found in detections[frame]:
            *box, score = np.float16([*found.box, found.score]).tolist()
            rows += [[*box, score, found.class_id, found.class_name, stamp / FPS]] * (stamp - frame)
            truth.setdefault((*box, score), set()).add(frame)
        frame = stamp + int(rng.integers(2))
    with (folder / "r_detect.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER.split(","), *rows])
    return truth


def measure(model, frames, codec, lags, folder):
    write_video(folder / "r_vid.avi", frames, codec)
    truth = write_tables(folder, [model.detect(frame) for frame in frames], lags, np.random.default_rng(1))
    whybox.init_project(folder / "study")
    whybox.add_files(folder / "study", folder / "r_vid.avi")
    counts = Counter()
    for event in whybox.import_events(folder / "study", folder / "r_detect.csv", model=model).events:
        right = event.frame_index in truth[(*event.detection.box, event.detection.score)]
        marked = "frame not certain" in (event.note or "")
        counts.update(events=1, right=right, marked=marked, unmarked_and_wrong=not (right or marked))
    return counts


def remember(model):
    """Each frame is detected on once, however many tables are made of it."""
    detect = model.detect
    known = {}

    def remembered(frame):
        key = hashlib.sha1(frame.tobytes()).digest()
        if key not in known:
            known[key] = detect(frame)
        return known[key]

    model.detect = remembered


def main(flies):
    model = whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu")
    remember(model)
    for speed in SPEEDS:
        pictures = [cv2.imread(str(flies / "frames" / f"{scene}.png")) for scene in SCENES]
        films = [list(film(model, picture, speed, np.random.default_rng(1))) for picture in pictures]
        for codec, lags in itertools.product(CODECS, LAGS):
            total = Counter()
            for frames in films:
                with tempfile.TemporaryDirectory() as folder:
                    total.update(measure(model, frames, codec, lags, Path(folder)))
            print(f"speed {speed}, {codec}, lags {lags}: {dict(total)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
