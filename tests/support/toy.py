"""The scene, weights and files for the detectors of `toy_plugin`, and ways to install them."""

import csv
import json
import os
from pathlib import Path

import cv2
import numpy as np

import toy_plugin
import whybox
from toy_plugin import FAINT_BOX as FAINT_BOX
from toy_plugin import GREEN, RED, Paint
from toy_plugin import GREEN_BOX as GREEN_BOX
from toy_plugin import RED_BOX as RED_BOX
from toy_plugin import Scripted as Scripted
from whybox.geometry import enclosing_boxes

GREY, PINK = (100, 100, 100), (180, 105, 255)


def scene():
    """48×32 and grey. RED_BOX is all red, GREEN_BOX is 3/4 green, and FAINT_BOX is 1/8 red: a miss."""
    frame = np.full((32, 48, 3), GREY, np.uint8)
    frame[8:16, 8:16], frame[16:22, 32:40], frame[27, 8:16] = RED, GREEN, RED
    return frame


def found(box, score=0.75, class_id=0):
    """A detection with an upright box of four numbers, or a rotated one of five."""
    obb = tuple(map(float, box)) if len(box) == 5 else None
    upright = tuple(map(float, enclosing_boxes(obb) if obb else box))
    return whybox.Detection(upright, score, class_id, ("red", "green")[class_id], obb=obb)


def registry():
    """The built-ins and the toys, whatever else is installed."""
    from whybox import builtin
    from whybox.cli import commands

    made = whybox.Registry()
    for name, plugin in {"builtin": builtin, "commands": commands, "toy": toy_plugin}.items():
        made.register(plugin, name)
    return made


def live(adapter=None):
    return whybox.load_model(adapter or Paint(), registry=registry())


def write_weights(path, **weights):
    path.write_text(json.dumps(weights), "utf-8")
    return path


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return path


def write_clip(path, frames, codec="FFV1"):
    """A lossless video at 25 frames a second. Real frames are much quicker in HFYU."""
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def install(site, name, module):
    """Make `module` the entry point of a package in the folder `site`."""
    info = site / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[whybox]\n{name} = {module}\n")


def environment(site):
    """For a subprocess that finds the toys as an installed plugin."""
    install(site, "toy", "toy_plugin")
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), str(Path(__file__).parents[1])])}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def read_map(run, index=0):
    """The arrays of an event's map file, and its metadata."""
    with np.load(run.folder / run.results[index]["map_file"], allow_pickle=False) as stored:
        return dict(stored), json.loads(stored["meta_json"].item())
