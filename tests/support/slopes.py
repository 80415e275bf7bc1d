"""What the gradient methods and `whybox check` ask of every torch family."""

import numpy as np
import pytest
import torch

import whybox
from whybox.scrambling import explain_scrambled


def assert_deep_gradients(model, frame):
    adapter, before = model.adapter, model.detect(frame)
    target = before[0]
    gradients = whybox.Subject(model, frame, target, whybox.MethodSettings(score="cls_logit")).gradients
    layers = gradients.at_layers("stride8,stride16,neck", tolerance=1e-3)
    assert layers[0].stride == 8
    assert adapter.default_layer(target) in [each.layer for each in layers]

    pixels, transform = gradients.network_input(frame)
    ((score, slope),) = gradients.at_inputs(lambda _: pixels, 1)
    image = torch.from_numpy(pixels)[None].requires_grad_()
    plain = adapter.held_values(adapter.trunk(image), transform, target)["cls_logit"][target.class_id]
    expected = torch.autograd.grad(plain, image)[0][0].numpy()
    assert score == pytest.approx(plain.item(), abs=1e-3)
    assert np.linalg.norm(slope - expected) < 0.01 * np.linalg.norm(expected)

    scrambled = explain_scrambled(
        model, frame, target, "gradcam", {"score": "cls_logit", "score_tolerance": 1}, share=1
    )
    assert abs(scrambled.summary["original_score"] - score) > 0.01
    assert model.detect(frame) == before
