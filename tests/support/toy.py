"""Detectors whose every number can be worked out by hand, as a plugin. None needs torch.

`Paint` has fixed candidate boxes, and scores each by the share of its pixels that are pure red or pure green.
`Scripted` is a black box that answers as a function tells it to.
"""

import csv
import json
import os
import sys
from pathlib import Path

import cv2
import numpy as np

import whybox
from whybox.dense import Candidates, DenseAdapter
from whybox.geometry import enclosing_boxes
from whybox.transform import letterbox

WHYBOX_API = 1

RED, GREEN, GREY, PINK = (0, 0, 255), (0, 255, 0), (100, 100, 100), (180, 105, 255)
RED_BOX, GREEN_BOX, FAINT_BOX = (8, 8, 16, 16), (32, 16, 40, 24), (8, 20, 16, 28)
CELL = 4


def scene():
    """48×32 and grey. RED_BOX is all red, GREEN_BOX is 3/4 green, and FAINT_BOX is 1/8 red: a miss."""
    frame = np.full((32, 48, 3), GREY, np.uint8)
    frame[8:16, 8:16], frame[16:22, 32:40], frame[27, 8:16] = RED, GREEN, RED
    return frame


class Paint(DenseAdapter):
    """Objectness is 1, or the share of red in `lamp`. A logit is the straight line 4p - 2."""

    family, precision, candidate_kind, no_gradients = "toy", "fp64", "box", None
    values = ("confidence", "obj_prob", "obj_logit", "cls_prob", "cls_logit", "cls_softmax")

    def __init__(self, options=None, boxes=(RED_BOX, GREEN_BOX, FAINT_BOX), names=("red", "green"), lamp=None):
        super().__init__(options or whybox.ModelOptions())
        self.boxes, self.class_names, self.lamp = np.array(boxes, float), dict(enumerate(names)), lamp
        self.rects = (self.boxes if self.boxes.shape[1] == 4 else enclosing_boxes(self.boxes)).round().astype(int)

    def transform(self, frame_shape):
        return letterbox("toy", frame_shape, frame_shape)

    def network_input(self, frame):
        return np.stack([(frame == colour).all(axis=2) for colour in (RED, GREEN)]).astype(np.float32)

    def all_candidates(self, frame):
        def shares(x0, y0, x1, y1):
            return self.network_input(frame[y0:y1, x0:x1]).mean(axis=(1, 2), dtype=float)

        cls = np.array([shares(*rect) for rect in self.rects])
        obj = np.full(len(cls), shares(*self.lamp)[0] if self.lamp else 1.0)
        return Candidates(np.arange(len(cls)), self.boxes, self._values(obj, cls))

    def _values(self, obj, cls):
        softmax = cls / (1 + cls.sum(axis=-1, keepdims=True))
        numbers = (obj[..., None] * cls, obj, 4 * obj - 2, cls, 4 * cls - 2, softmax)
        return dict(zip(self.values, numbers, strict=True))

    def suppress(self, boxes, scores, classes, transform):
        return np.argsort(-scores, kind="stable")

    def predict(self, frames, hold=None):
        return [self.conclude(self.all_candidates(each), self.transform(each.shape[:2]), hold) for each in frames]

    def detect(self, frame):
        return list(self.predict([frame])[0].detections)

    def gradient_layers(self):
        return ["cells"]

    def gradients(self, frame, target, score, layers, fp32):
        """The layer holds each colour's share of 4×4 cells. Right for the scores that are linear in it."""
        height, width = frame.shape[:2]
        cells = self.network_input(frame).reshape(2, height // CELL, CELL, width // CELL, CELL).mean(axis=(2, 4))
        now = self.all_candidates(frame)[target.candidate.index].values
        x0, y0, x1, y1 = self.rects[target.candidate.index] // CELL
        gradient = np.zeros_like(cells)
        for colour, step in enumerate(np.eye(2)):
            slope = score(self._values(np.array(now["obj_prob"]), now["cls_prob"] + step)) - score(now)
            gradient[colour, y0:y1, x0:x1] = slope / ((x1 - x0) * (y1 - y0))
        facts = {"layer": "cells", "stride": CELL, "transform": self.transform((height, width))}
        return [whybox.Gradient(activation=cells, gradient=gradient, score=float(score(now)), **facts)]


class Scripted(whybox.Adapter):
    def __init__(self, answer):
        super().__init__(whybox.ModelOptions())
        self.answer = answer

    def detect(self, frame):
        return self.answer(frame)


def found(box, score=0.75, class_id=0):
    """A detection with an upright box of four numbers, or a rotated one of five."""
    obb = tuple(map(float, box)) if len(box) == 5 else None
    upright = tuple(map(float, enclosing_boxes(obb) if obb else box))
    return whybox.Detection(upright, score, class_id, ("red", "green")[class_id], obb=obb)


def _open(source, options):
    return source.live or Paint(options, **json.loads(source.path.read_text("utf-8")))


def _accepts(source):
    return source.suffix == ".toy" or isinstance(source.live, Paint | Scripted)


@whybox.hookimpl
def whybox_adapters():
    return [whybox.Backend(name="toy", description="a toy (.toy)", accepts=_accepts, open=_open)]


def registry():
    """The built-ins and the toys, whatever else is installed."""
    from whybox import builtin
    from whybox.cli import commands

    made = whybox.Registry()
    for name, plugin in {"builtin": builtin, "commands": commands, "toy": sys.modules[__name__]}.items():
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


def write_clip(path, frames):
    """A lossless video at 25 frames a second."""
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 25, frames[0].shape[1::-1])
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
    install(site, "toy", __name__)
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
