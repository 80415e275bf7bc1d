"""Detection and occlusion on tiles, on frames of nine real arenas. It needs `../shared` and the test dependencies.

    python benchmarks/tiles.py [speed] [occlusion] [accuracy] [--rounds N]

speed: whybox and the `sahi` package take turns on the same frames, with the same thresholds.
occlusion: a whole explanation, its audit included, against plain passes over all tiles for a sample of its patches.
accuracy: AP against the labels of the arenas, without tiles and with two layouts.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from fly_models import FLIES, weights

import whybox
import whybox_evaluation
from support.arenas import nine_arenas, rows, sahi_of_weights, sahi_rows
from support.ultralytics_models import undisturbed

TILE = (640, 640)
LAYOUTS = {
    "no tiles": {},
    "`--tile 640`": {"tile": 640},
    "`--tile 480,640 --tile-overlap 0`": {"tile": (480, 640), "tile_overlap": 0},
}
FRAMES = 13


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def heading(*names):
    print()
    line(*names)
    print("|---" * len(names) + "|")


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def speed(rounds):
    heading("Model", "Boxes", "Largest gap, px", "sahi, s a frame", "`detect`", "`detect_each`")
    frames = [nine_arenas(number)[0] for number in range(4)]
    for name in ("yolov8n", "yolo11n", "yolo11n-obb"):
        line(name, *compare_with_sahi(name, frames, rounds))


def compare_with_sahi(name, frames, rounds):
    model = whybox.load_model(weights(name), tile=TILE, iou=0.7, device="cpu")
    threads = torch.get_num_threads()
    with undisturbed():
        peer = sahi_of_weights(weights(name))
        sahi_rows(peer, frames[0], TILE)
    torch.set_num_threads(threads)  # Ultralytics chooses its own number when it first predicts
    list(model.detect_each(frames[:2]))

    times = []
    for _ in range(rounds):
        with undisturbed():
            by_sahi, theirs = timed(list, (sahi_rows(peer, frame, TILE) for frame in frames))
        one_by_one, ours = timed(list, map(model.detect, frames))
        together, _ = timed(list, model.detect_each(frames))
        times.append((by_sahi / len(frames), by_sahi / one_by_one, by_sahi / together))
    seconds, *ratios = map(statistics.median, zip(*times, strict=True))
    boxes = np.vstack([rows(each) for each in ours])[:, :4].clip(0, frames[0].shape[1::-1] * 2)
    gap = np.abs(boxes - np.vstack(theirs)[:, :4]).max()
    return len(boxes), f"{gap:.4f}", f"{seconds:.2f}", *(f"{ratio:.2f}×" for ratio in ratios)


def occlusion(rounds):
    heading("Model", "Identity", "Patches", "Seconds an event", "× plain passes over all tiles")
    frame, _ = nine_arenas()
    for name in ("yolov5n", "yolo11n"):
        model = whybox.load_model(weights(name), tile=TILE, device="cpu")
        targets = model.detect(frame)[:rounds]
        whybox.explain(model, frame, targets[0], region="box", stride=64)  # the first also checks and traces the model
        for identity in ("fixed", "redetect"):
            events = [explain_both_ways(model, frame, target, identity) for target in targets]
            patches, seconds, ratio = map(statistics.median, zip(*events, strict=True))
            line(name, identity, f"{patches:.0f}", f"{seconds:.1f}", f"{ratio:.0f}×")


def explain_both_ways(model, frame, target, identity):
    seconds, why = timed(whybox.explain, model, frame, target, identity=identity)
    assert why.engine["audit"] == "passed", why.engine
    rects = why.arrays["patch_xyxy"].tolist()
    plain = []
    for x0, y0, x1, y1 in rects[:: len(rects) // 3]:
        edited = frame.copy()
        edited[y0:y1, x0:x1] = 114
        plain.append(timed(model.adapter.predict, [edited], target if identity == "fixed" else None)[0])
    return len(rects), seconds, statistics.median(plain) * len(rects) / seconds


def accuracy(rounds):
    names = ("yolov5n", "yolo11n")
    heading("AP at IoU 0.5", *names)
    with tempfile.TemporaryDirectory() as folder:
        write_labelled(Path(folder))
        for layout, options in LAYOUTS.items():
            models = (whybox.load_model(weights(name), **options) for name in names)
            line(layout, *(f"{whybox_evaluation.evaluate(folder, model=model).ap50:.2f}" for model in models))


def write_labelled(folder):
    (folder / "classes.txt").write_bytes((FLIES / "labelled" / "classes.txt").read_bytes())
    for number in range(FRAMES):
        frame, paths = nine_arenas(number)
        lines = []
        for (row, column), path in zip(itertools.product(range(3), repeat=2), paths, strict=True):
            for class_id, x, y, width, height in np.loadtxt(path.with_suffix(".txt"), ndmin=2):
                lines.append(f"{class_id:.0f} {(column + x) / 3} {(row + y) / 3} {width / 3} {height / 3}\n")
        cv2.imwrite(str(folder / f"{number}.png"), frame)
        (folder / f"{number}.txt").write_text("".join(lines))


PARTS = {part.__name__: part for part in (speed, occlusion, accuracy)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns in speed, and events in occlusion")
    arguments = parser.parse_args()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    for part in arguments.parts:
        PARTS[part](arguments.rounds)
