"""How many calls a GPU is given, and how often the host waits for it. The pretend GPU counts them."""

import numpy as np
import pytest
import torch

import whybox
from support.pretend_gpu import pretend_gpu
from support.shared import fly_frame
from whybox.detections import Edit


@pytest.fixture
def count():
    with pretend_gpu() as gpu:
        yield gpu.count


def test_a_default_event_takes_few_calls_and_reads(weights, count):
    model = whybox.load_model(weights)
    frame = fly_frame("two-flies")
    count.clear()
    why = whybox.explain(model, frame, model.detect(frame)[0])  # the first event also records the network
    assert (why.summary["n_perturbations"], why.engine["audit"]) == (357, "passed")
    assert count["calls"] <= 6000 and count["reads"] <= 130


def test_plain_passes_go_in_batches_and_only_their_patches_are_sent(weights, count):
    model = whybox.load_model(weights, imgsz=320, conf=0.01)
    frame = fly_frame("two-flies")
    target = model.detect(frame)[0]
    count.clear()
    why = whybox.explain(model, frame, target, engine="full", region="full", stride=(224, 152))
    assert (why.summary["n_perturbations"], why.request.settings.batch_size) == (15, 8)
    passes = 5  # to find the target, two of the unchanged frame, and two batches
    assert count["reads"] <= 3 * passes
    assert count["bytes sent"] < 4 * 256 * 320 * 3


def test_pasted_patches_give_exactly_what_edited_frames_do(weights, count):
    random = np.random.default_rng(0)
    model = whybox.load_model(weights, imgsz=96)
    seen = []
    model.adapter.trunk.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0].cpu()))
    for height, width in [(96, 64), (40, 57), (192, 128), (333, 210)] * 2:
        frame = random.integers(0, 256, (height, width, 3), np.uint8)
        edits = [Edit((0, 0, width, height), frame)]
        for _ in range(9):
            x0, y0 = random.integers((width, height)).tolist()
            x1, y1 = np.minimum(np.add((x0, y0), random.integers(0, 30, 2)), (width, height)).tolist()
            edits.append(Edit((x0, y0, x1, y1), random.integers(0, 256, (y1 - y0, x1 - x0, 3), np.uint8)))
        random.shuffle(edits)
        model.adapter.predictor_on(frame, None)(edits)
        model.adapter.predict([edit.apply(frame) for edit in edits])
        assert torch.equal(*seen[-2:])


def test_frames_are_detected_in_batches_that_shrink_on_a_full_gpu(weights, count):
    model = whybox.load_model(weights, imgsz=160, conf=0.001)
    frames = [np.roll(fly_frame("two-flies"), 9 * number, axis=1) for number in range(16)]
    expected = [[found.score for found in model.detect(frame)] for frame in frames]
    count.clear()
    batched = list(model.detect_each(frames))
    assert count["reads"] <= 3 * 2

    def room_for_three(module, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    model.adapter.trunk.register_forward_pre_hook(room_for_three)
    for each_frame in (batched, model.detect_each(frames)):
        for detections, scores in zip(each_frame, expected, strict=True):
            assert scores and [found.score for found in detections] == pytest.approx(scores, abs=1e-5)
