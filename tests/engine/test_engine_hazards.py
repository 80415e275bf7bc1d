"""Networks, adapters and callers that could lead the engine astray without its stopping."""

import numpy as np
import pytest
import torch
from torch import nn

from support.crowd import Confidence, noise, scene
from whybox._identity.audit import AuditSample, EngineFailure
from whybox.detections import Edit
from whybox.explainer._scorer import Scorer
from whybox.matching import Outcome
from whybox.settings import PerturbationSettings
from whybox_engine._torch.host import TorchHost

SETTINGS = PerturbationSettings(identity="fixed")


def scorer(adapter, frame, fast=True, **more):
    return Scorer(adapter, frame, adapter.detect(frame)[0], Confidence(), SETTINGS, fast=fast, **more)


def all_over(frame, count):
    rng, (height, width) = np.random.default_rng(0), frame.shape[:2]
    return [Edit((0, 0, width, height), noise(rng, height, width)) for _ in range(count)]


def assert_same(fast, plain):
    assert [each.kept for each in fast] == [each.kept for each in plain]
    assert [each.score for each in fast] == pytest.approx([each.score for each in plain], abs=1e-5)


def test_a_branch_that_cannot_be_recorded_stops_the_engine():
    adapter, frame, _ = scene(0, "sides")
    hidden = torch.jit.CompilationUnit("def tenth(x):\n    return x / 10\n").tenth
    adapter.trunk.register_forward_pre_hook(lambda _, inputs: inputs[0] + hidden(inputs[0]))
    with pytest.raises(EngineFailure):
        scorer(adapter, frame)


def test_weights_that_changed_since_the_last_event_stop_the_engine():
    adapter, frame, _ = scene(0, "sides")
    scorer(adapter, frame)
    for layer in adapter.trunk.modules():
        if isinstance(layer, nn.Conv2d):
            layer.bias -= 0.05
    with pytest.raises(EngineFailure):
        scorer(adapter, frame)


def test_finish_may_overwrite_its_maps(monkeypatch):
    adapter, frame, edits = scene(0, "sides")
    finish = adapter.finish_batch
    adapter.finish_batch = lambda maps, *rest: finish([each.mul_(0.9) for each in maps], *rest)
    monkeypatch.setattr(TorchHost, "grids", lambda _: None)
    assert_same(scorer(adapter, frame)(edits), scorer(adapter, frame, fast=False)(edits))


def test_an_engine_is_used_again_after_another_frame():
    adapter, frame, edits = scene(0, "sides")
    first = scorer(adapter, frame)
    scorer(adapter, 255 - frame)
    assert_same(first(edits), scorer(adapter, frame, fast=False)(edits))


def test_another_frame_in_the_middle_stops_the_engine():
    adapter, frame, _ = scene(0, "sides")
    interrupted = scorer(adapter, frame, progress=lambda *_: scorer(adapter, 255 - frame))
    with pytest.raises(EngineFailure, match="another frame"):
        interrupted(all_over(frame, 40), 40)


@pytest.mark.parametrize("error", [KeyboardInterrupt, InterruptedError])
def test_the_caller_can_stop_two_workers_and_start_again(error):
    def stop(*_):
        raise error

    adapter, frame, edits = scene(0, "sides")
    edits = (edits + all_over(frame, 4)) * 5
    with pytest.raises(error):
        scorer(adapter, frame, progress=stop)(edits, len(edits))
    assert_same(scorer(adapter, frame)(edits), scorer(adapter, frame, fast=False)(edits[:20]) * 5)


def test_two_workers_in_a_callers_inference_mode():
    adapter, frame, edits = scene(0, "sides")
    with torch.inference_mode():
        assert_same(scorer(adapter, frame)(edits), scorer(adapter, frame, fast=False)(edits))


def test_more_edits_than_one_chunk():
    adapter, frame, edits = scene(0, "sides")
    assert_same(scorer(adapter, frame)(edits * 65), scorer(adapter, frame, fast=False)(edits) * 65)


@pytest.mark.parametrize("score", [0.1, 0.0])
def test_the_audit_takes_the_strongest_patch_of_all_chunks(score):
    strong, weak, other, whole = (Edit((0, 0, n, n), np.zeros((n, n, 3), np.uint8)) for n in (2, 2, 2, 9))
    sample = AuditSample()
    sample.consider([strong, weak], [Outcome("ok", score), Outcome("ok", 0.8)], 0.9)
    sample.consider([other, whole], [Outcome("ok", 0.7), Outcome("ok", 0.01)], 0.9)
    assert sample.chosen(1)[0][0] is strong
