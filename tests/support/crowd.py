"""A made-up detector whose boxes are crowded, and suppress each other in chains."""

import random

import numpy as np
import torch
from torch import nn

from whybox.detections import Edit
from whybox.geometry import xyxy_from_centres
from whybox.settings import ModelOptions
from whybox.torchkit import GridAdapter, Level, Reach
from whybox.transform import letterbox
from whybox_engine._torch.accelerator import ForTorch

INPUT, STRIDES, CLASSES, FARTHEST = (64, 96), (8, 16), 2, 3
KINDS = ("centred", "sides", "rotated", "rotated and centred")


class Trunk(nn.Module):
    """A cell sees little more than its own pixels, so an edit reshuffles some candidates and leaves the others."""

    def __init__(self, anchors, joined):
        super().__init__()
        widths = [CLASSES + 5] if joined else [CLASSES, 5]
        self.heads = nn.ModuleList(
            nn.Conv2d(3, anchors * width, stride + 2, stride, 1) for stride in STRIDES for width in widths
        )

    def forward(self, image):
        return [head(image - 0.5) * 12 for head in self.heads]


class Crowd(GridAdapter):
    def __init__(self, kind, options):
        self.kind, centred = kind, "centred" in kind
        anchors = 1 + (kind == "centred")
        super().__init__(Trunk(anchors, joined=centred), {}, options)
        self.levels, self.anchors_first = [Level(stride, "", anchors) for stride in STRIDES], centred
        self.class_names = dict(enumerate("ab"))
        self.accelerator = ForTorch()
        largest = [(5.0 * stride, 5.0 * stride) for stride in STRIDES]
        self.reach = Reach(True, 1.0, largest) if centred else Reach(farthest=FARTHEST)

    def transform(self, frame_shape):
        return letterbox("test", frame_shape, INPUT)

    def scores(self, raw):
        return {"confidence": (raw[:, :CLASSES] / 2 - torch.tensor([0, 1])).sigmoid()}

    def boxes(self, raws, cells, transform):
        shares, stride = raws[-1][:, -5:].sigmoid().numpy(), np.array(STRIDES)[cells.level, None]
        cell, angle = np.stack([cells.x, cells.y], axis=1) + 0.5, shares[:, 4:] * 3
        if "centred" in self.kind:
            shift, size = shares[:, :2] * 2 - 1, 2 + shares[:, 2:4] * 3
        else:
            before, after = np.hsplit(0.5 + shares[:, :4] * (FARTHEST - 0.5), 2)
            shift, size = (after - before) / 2, before + after
        if self.kind == "rotated":
            shift = shift * np.cos(angle) + shift[:, ::-1] * [-1, 1] * np.sin(angle)
        boxes = np.hstack([cell + shift, size]) * stride
        return (np.hstack([boxes, angle]) if "rotated" in self.kind else xyxy_from_centres(boxes)).astype(np.float32)


class Confidence:
    def of(self, detection, class_id):
        return float(detection.values["confidence"][class_id])


def noise(rng, height, width):
    return rng.integers(0, 256, (height, width, 3), np.uint8)


def scene(seed, kind, iou=None):
    """A detector, a frame that it shrinks, enlarges or takes as it is, and edits of it, from none to many pixels."""
    draw, rng = random.Random(seed), np.random.default_rng(seed)
    torch.manual_seed(seed)
    iou = draw.choice([0.2, 0.3, 0.45, 0.45, 0.6]) if iou is None else iou
    adapter = Crowd(kind, ModelOptions(device="cpu", conf=draw.choice([0.05, 0.25, 0.6]), iou=iou))
    height, width = draw.choice([INPUT, INPUT, (51, 96), (37, 61), (101, 131), (128, 192)])
    edits = []
    for side in [0, 1, 1, *rng.integers(4, width, 13).tolist()]:
        x, y = draw.randint(0, width - side), draw.randint(0, height - min(side, height))
        edits.append(Edit((x, y, x + side, y + min(side, height)), noise(rng, min(side, height), side)))
    return adapter, noise(rng, height, width), edits
