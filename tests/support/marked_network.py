"""A torch detector whose evidence is known, as a plugin, and an edge detector that poses as an explainer.

An animal is a dark, striped square that fills one 64 px cell. Its score rests on a red mark in a corner, and on
nothing else.
"""

import sys

import cv2
import numpy as np
import torch
from torch import nn

import whybox
import whybox_engine
import whybox_saliency
from support import toy
from whybox.torchkit import GridAdapter, Level
from whybox.transform import letterbox

WHYBOX_API = 1
SIDE, MARK = 64, 16
CORNERS = ((0, 0), (48, 48), (48, 0), (0, 48))


def scene(corner=0):
    """192×128, with an animal at the top left and a fainter one at the bottom right. Also the two marks' masks."""
    frame, masks = np.full((128, 192, 3), 200, np.uint8), np.zeros((2, 128, 192), bool)
    for mask, (top, left), red in zip(masks, ((0, 0), (64, 128)), (250, 235), strict=True):
        frame[top : top + SIDE, left : left + SIDE] = 110
        frame[top + 16 : top + 48, left + 16 : left + 48] = (np.arange(32) // 2 % 2 * 255)[:, None, None]
        y, x = CORNERS[corner]
        mask[top + y : top + y + MARK, left + x : left + x + MARK] = True
        frame[mask] = 90, 90, red
    return frame, masks


def _averaging(size, padding=0):
    layer = nn.Conv2d(4, 4, size + 2 * padding, size, padding, bias=False)
    layer.weight.data.zero_()[range(4), range(4), padding : padding + size, padding : padding + size] = size**-2
    return layer


class Network(nn.Module):
    """Its channels are redness, and faint copies of blue, green and red that the head ignores."""

    def __init__(self):
        super().__init__()
        colours, self.head = nn.Conv2d(3, 4, 1), nn.Conv2d(4, 1, 8, 8)
        colours.weight.data = torch.cat([torch.tensor([[-1.0, -1, 2]]), torch.eye(3) / 50]).view(4, 3, 1, 1)
        colours.bias.data = torch.tensor([-0.3, 0, 0, 0])
        self.head.weight.data.zero_()[0, 0], self.head.bias.data = 1.5, torch.tensor([-4.0])
        stem = nn.Sequential(colours, nn.ReLU(inplace=True), _averaging(4))
        neck = nn.Upsample(scale_factor=2), _averaging(1, 1), _averaging(1)
        self.model = nn.Sequential(stem, _averaging(2, 1), _averaging(2), *neck)

    def forward(self, image):
        return [self.head(self.model(image))]


class Marks(GridAdapter):
    family, values = "marks", ("confidence", "cls_logit")
    levels = (Level(SIDE, "model.5"),)

    def __init__(self, options):
        network, self.class_names = Network(), {0: "animal"}
        super().__init__(network, {name: layer for name, layer in network.named_modules() if name != "model"}, options)

    def transform(self, frame_shape):
        return letterbox("marks", frame_shape, (128, 192))

    def scores(self, raw):
        return {"confidence": raw.sigmoid(), "cls_logit": raw}

    def boxes(self, raws, cells, transform):
        return np.stack([cells.x, cells.y, cells.x + 1, cells.y + 1], axis=1).astype(np.float32) * SIDE


class Edges(whybox.Explainer):
    name, description, settings = "edges", "never asks the detector", whybox.MethodSettings

    def values(self, subject):
        grey = subject.frame.mean(axis=2)
        return cv2.GaussianBlur(np.hypot(*np.gradient(grey)), (0, 0), 2)

    def explain(self, subject, settings):
        return whybox.Result(arrays={"map": self.values(subject).astype(np.float32)}, map="map")


class Blank(Edges):
    name = "blank"

    def values(self, subject):
        return np.zeros(subject.frame.shape[:2])


@whybox.hookimpl
def whybox_explainers():
    return [Edges(), Blank()]


@whybox.hookimpl
def whybox_adapters():
    def accepts(source):
        return source.suffix == ".marks"

    return [whybox.Backend(name="marks", description="a toy", accepts=accepts, open=lambda _, options: Marks(options))]


def registry():
    made = toy.registry()
    made.register(whybox_engine, "engine")
    made.register(whybox_saliency, "saliency")
    made.register(sys.modules[__name__], "marks")
    return made


def load(folder):
    (folder / "toy.marks").write_text("marks", "utf-8")
    return whybox.load_model(folder / "toy.marks", registry=registry(), device="cpu")
