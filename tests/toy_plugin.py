"""Detectors whose every number can be worked out by hand, as a plugin. None needs torch.

`Paint` has fixed candidate boxes, and scores each by the share of its pixels that are pure red or pure green.
`Scripted` is a black box that answers as a function tells it to.

This is no part of `support`, because each run hashes its detector's whole package and all that it imports.
"""

import json

import numpy as np

import whybox
from whybox.dense import Candidates, DenseAdapter
from whybox.geometry import enclosing_boxes
from whybox.transform import letterbox

WHYBOX_API = 1

RED, GREEN = (0, 0, 255), (0, 255, 0)
RED_BOX, GREEN_BOX, FAINT_BOX = (8, 8, 16, 16), (32, 16, 40, 24), (8, 20, 16, 28)
CELL = 4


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


def _open(source, options):
    return source.live or Paint(options, **json.loads(source.path.read_text("utf-8")))


def _accepts(source):
    return source.suffix == ".toy" or isinstance(source.live, Paint | Scripted)


@whybox.hookimpl
def whybox_adapters():
    return [whybox.Backend(name="toy", description="a toy (.toy)", accepts=_accepts, open=_open)]
