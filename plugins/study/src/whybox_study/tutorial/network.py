"""A small one-stage detector, how it learns, and its export in the YOLOv8 ONNX layout. It needs torch and onnx."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from whybox.arrays import Array, Box, Image
from whybox.demo.scene import CLASS_NAMES

STRIDE = 16
BOX_UNIT = 64
CERTAINTY = 0.92
"""The score that a true detection is trained towards. A saturated score would hide what occlusion does."""

Example = tuple[Image, Array]
"""A square picture, and the `targets` of its candidates."""


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Detector(nn.Module):
    """An anchor-free detector of `size` × `size` pictures, with one candidate for each cell of a 16 px grid.

    With `whole_view`, every cell also gets features pooled over the picture. Full-sized detectors see that far by
    their depth, pooling and attention.
    """

    def __init__(self, size: int, *, whole_view: bool = False) -> None:
        super().__init__()
        self.size = size
        self.stem = nn.Sequential(_conv(3, 16, 2), _conv(16, 16, 2), _conv(16, 32, 2), _conv(32, 32))
        self.neck = _conv(32, 48, 2)
        self.blocks = nn.ModuleList(_conv(48, 48) for _ in range(4))
        self.head = nn.Conv2d(48, 4 + len(CLASS_NAMES), 1)
        assert self.head.bias is not None
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias[:4])
        nn.init.constant_(self.head.bias[4:], -3.0)
        self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(48, 48, 1)) if whole_view else None
        self.frame_cells = torch.from_numpy(cell_centres(size))

    def candidates(self, images: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes as B×4×N (cx, cy, w, h), and class logits as B×C×N, for the 2×N centres `cells`."""
        features = self.neck(self.stem(images - 0.5))
        if self.pooled:
            features = features + self.pooled(features)
        for block in self.blocks:
            features = features + block(features)
        raw = self.head(features).flatten(2)
        centres = cells + BOX_UNIT * raw[:, :2]
        return torch.cat([centres, BOX_UNIT * raw[:, 2:4].exp()], dim=1), raw[:, 4:]

    def forward(self, images: Tensor) -> Tensor:
        boxes, logits = self.candidates(images, self.frame_cells)
        return torch.cat([boxes, logits.sigmoid()], dim=1)


def cell_centres(size: int) -> Array:
    """The x and y of each candidate of a square picture, as 2×N."""
    ticks = np.arange(STRIDE / 2, size, STRIDE, dtype=np.float32)
    return np.stack(np.meshgrid(ticks, ticks)).reshape(2, -1)


def cxcywh(box: Box) -> Array:
    x1, y1, x2, y2 = box
    return np.array([(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1])


def to_input(images: Sequence[Image]) -> Array:
    """BGR pictures as the network takes them: B×3×H×W, RGB, from 0 to 1."""
    rgb = np.stack([cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images])
    return rgb.transpose(0, 3, 1, 2) / np.float32(255)


def targets(size: int, animals: Sequence[tuple[Array, float]]) -> Array:
    """What each candidate should give, as (4+C)×N. An animal is its `cxcywh`, and its class from 0 to 1."""
    centres = cell_centres(size)
    target = np.zeros((4 + len(CLASS_NAMES), centres.shape[1]), np.float32)
    for box, extended in animals:
        # Full marks within a cell of the box's centre, fading to none at two cells.
        nearness = (2 - np.linalg.norm(centres - box[:2, None], axis=0) / STRIDE).clip(0, 1)
        near = nearness > 0
        target[:4, near] = box[:, None]
        target[4:, near] = CERTAINTY * np.outer([1 - extended, extended], nearness[near])
    return target


def _loss(boxes: Tensor, logits: Tensor, wanted: Tensor) -> Tensor:
    weights = wanted[:, 4:].sum(dim=1)
    class_loss = functional.binary_cross_entropy_with_logits(logits, wanted[:, 4:], reduction="sum")
    box_loss = ((boxes - wanted[:, :4]).abs().sum(dim=1) * weights).sum() / BOX_UNIT
    return (class_loss + 2 * box_loss) / weights.sum().clamp(min=1)


def fit(model: Detector, batch: Callable[[], Sequence[Example]], steps: int) -> Iterator[float]:
    """Train on so many batches, and give the loss of each."""
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        images, wanted = zip(*batch(), strict=True)
        cells = torch.from_numpy(cell_centres(len(images[0])))
        boxes, logits = model.candidates(torch.from_numpy(to_input(images)), cells)
        loss = _loss(boxes, logits, torch.from_numpy(np.stack(wanted)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        yield loss.item()


def exported(model: Detector) -> bytes:
    """The content of an ONNX file that whybox opens."""
    # The tracing exporter writes opset 17 as it is, and records no source paths in the file.
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            model.eval(),
            (torch.zeros(1, 3, model.size, model.size),),
            traced,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output0"],
            opset_version=17,
            dynamo=False,
        )
    proto = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(proto, {"names": repr(dict(enumerate(CLASS_NAMES)))})
    onnx.checker.check_model(proto, full_check=True)
    return bytes(proto.SerializeToString())
