"""The one recipe for both of the tutorial's detectors: plain labels, with flips and changes of light."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from whybox.arrays import Image
from whybox.demo.scene import Fly
from whybox.progress import Progress
from whybox_study.tutorial.network import Detector, Example, cxcywh, exported, fit, targets
from whybox_study.tutorial.recordings import SIZE

_INPUT = SIZE // 2
_BATCH = 16
_STEPS = 500


def train(frames: Sequence[Image], labels: Sequence[Fly], seed: int, progress: Progress) -> bytes:
    """The ONNX file of a detector that has learnt each frame's box and class."""
    rng = np.random.default_rng(seed)
    pictures = [np.asarray(cv2.resize(frame, (_INPUT, _INPUT)), np.uint8) for frame in frames]
    boxes = [cxcywh(label.box) * _INPUT / SIZE for label in labels]

    def example(index: int) -> Example:
        light = rng.uniform(0.8, 1.15) + rng.uniform(-0.07, 0.07, 3)
        picture = cv2.transform(pictures[index], np.diag(light))
        box = boxes[index].copy()
        for axis in (0, 1):
            if rng.random() < 0.5:
                picture = np.flip(picture, 1 - axis)
                box[axis] = _INPUT - box[axis]
        return np.asarray(picture, np.uint8), targets(_INPUT, [(box, labels[index].class_id)])

    def batch() -> list[Example]:
        return [example(index) for index in rng.integers(len(frames), size=_BATCH)]

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = Detector(_INPUT, whole_view=True)
    for step, _ in enumerate(fit(model, batch, _STEPS), 1):
        progress("training", step, _STEPS)
    return exported(model)
