"""Many frames at a time give the detections of one frame at a time."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import whybox
from support.crowd import KINDS, noise, scene
from support.shared import FLIES, needs
from whybox._identity.detector import largest_differences


def is_compiled(adapter, frames):
    return adapter.accelerator.detect_many(adapter, frames) is not None


def agree(many, single):
    assert [len(found) for found in many] == [len(found) for found in single]
    assert sum(map(len, single)) > 0
    score, box = np.max([largest_differences(*pair) for pair in zip(many, single, strict=True)], axis=0)
    assert score < 1e-4
    assert box < 0.01


@pytest.mark.parametrize("weights", ["yolov5n", "yolo11n", "yolo11n-obb"])
def test_real_frames_with_a_blank_one_among_them(weights):
    model = whybox.load_model(needs(FLIES / "models" / f"{weights}.pt"), device="cpu")
    frames = [cv2.imread(str(path)) for path in sorted((FLIES / "labelled").glob("*.jpg"))[::3]]
    frames.insert(3, np.full_like(frames[0], 200))
    many = list(model.detect_each((frames * 2)[:64]))
    assert is_compiled(model.adapter, frames[:1])
    agree(many[:5], [model.detect(frame) for frame in frames[:5]])


@pytest.mark.parametrize("kind", KINDS)
def test_crowded_boxes_on_frames_of_one_shape_and_of_several(kind):
    adapter, frame, _ = scene(0, kind)
    rng = np.random.default_rng(0)
    frames = [noise(rng, *frame.shape[:2]) for _ in range(64)]
    for chunk in (frames, [*frames, noise(rng, 40, 90)]):
        agree(adapter.detect_many(chunk), [adapter.detect(each) for each in chunk])
    assert is_compiled(adapter, frames)


def test_a_step_that_escapes_the_record_is_left_to_plain_passes():
    adapter, frame, _ = scene(0, "sides")

    def unseen(module, inputs):
        with torch._C.DisableTorchFunction():
            brightness = inputs[0][0, 0, 30, 40].clone()
        return inputs[0] * brightness

    adapter.trunk.register_forward_pre_hook(unseen)
    frames = [noise(np.random.default_rng(seed), *frame.shape[:2]) for seed in range(1, 65)]
    agree(adapter.detect_many(frames), [adapter.detect(each) for each in frames])
    assert not is_compiled(adapter, frames)


def test_frames_that_come_few_at_a_time_as_large_ones_do():
    adapter, frame, _ = scene(0, "sides")
    assert [is_compiled(adapter, [frame] * 22) for _ in range(4)] == [False, False, True, True]


def test_an_adapters_own_predict_is_not_passed_over():
    adapter, frame, _ = scene(0, "sides")

    class BestOnly(type(adapter)):
        def predict(self, frames, hold=None):
            return [replace(each, detections=each.detections[:1]) for each in super().predict(frames, hold)]

    assert len(adapter.detect(frame)) > 1
    adapter.__class__ = BestOnly
    assert {len(found) for found in adapter.detect_many([frame] * 64)} == {1}
