"""The gradient methods on a detector whose evidence is known, and against Captum and pytorch-grad-cam on a real one."""

import dataclasses
import tracemalloc

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import whybox
from support import marked_network as marks
from support import toy
from support.shared import fly_frame
from support.study import cli, refusal
from whybox._explain.capabilities import capabilities
from whybox.geometry import inside_mask
from whybox.torchkit._packed import Packed
from whybox.transform import letterbox
from whybox_saliency.faithfulness import box_area, top_pixels

OF_ONE = ("hirescam", "layercam", "odam", "ssgradcam", "integrated-gradients", "smoothgrad")
OF_ALL = ("gradcam++", "eigencam")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return marks.load(tmp_path_factory.mktemp("marks"))


def why(model, method, index=0, frame=None, **more):
    frame = marks.scene(1)[0] if frame is None else frame
    return whybox.explain(model, frame, model.detect(frame)[index], method=method, **more)


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("method", OF_ONE)
def test_a_method_finds_the_mark_of_the_chosen_animal(model, method, index):
    masks, values = marks.scene(1)[1], why(model, method, index).map
    assert masks[index].flat[top_pixels(values, 128)].all()
    assert np.abs(values[masks[1 - index]]).max() < 1e-6 * values.max()


@pytest.mark.parametrize("method", OF_ALL)
def test_a_method_that_lights_up_both_animals_says_so(model, method):
    masks, first = marks.scene(1)[1], why(model, method)
    assert masks.any(axis=0).flat[top_pixels(first.map, 256)].all()
    assert first.map[masks[1]].max() > 0.7 * first.map.max()
    assert ("same for every detection" if method == "eigencam" else "not specific to one") in first.result.notes[0]
    assert np.array_equal(first.map, why(model, method, 1).map) == (method == "eigencam")


def test_eigencam_does_not_depend_on_the_sign_of_the_component(model):
    frame, eigencam = marks.scene()[0], model.registry.get("explainers", "eigencam")
    found = whybox.Subject(model, frame, model.detect(frame)[0], eigencam.settings()).gradients.at_layer()
    negated = dataclasses.replace(found, activation=-found.activation)
    assert eigencam.feature(negated, None) == pytest.approx(eigencam.feature(found, None), abs=1e-6)


def test_the_formulas_by_hand(model):
    gradient, activation = np.float32([[[2, -1]], [[0, 4]]]), np.float32([[[1, 3]], [[5, -1]]])
    found = whybox.Gradient(layer="", stride=1, activation=activation, gradient=gradient, score=0, transform=None)
    first, second = 2 * 4 / (2 * 4 + 8 * 4), 4 * 16 / (2 * 16 + 64 * 4)
    expected = {
        "hirescam": [2, -7],
        "layercam": [2, -4],
        "ssgradcam": [0.5 * 1 * 1 + 0, 0.5 * 3 * 0.5 + 2 * -1 * 1],
        "gradcam++": [first * 1 + second * 5, first * 3 - second],
        "odam": [0.5 * 1 + 2 * 5, 0.5 * 3 - 2],  # smoothed so widely that each channel's gradient is its mean
    }
    for name, values in expected.items():
        method = model.registry.get("explainers", name)
        chosen = method.settings(**({"gradient_sigma": 20} if name == "odam" else {}))
        assert method.feature(found, chosen)[0] == pytest.approx(values, rel=1e-3), name


def test_layers_by_group_and_in_lists(model):
    assert why(model, "hirescam").summary["gradcam_layer"] == "model.4,model.5"
    parts = [why(model, "layercam", layer=layer) for layer in ("stride4", "stride16")]
    assert [part.summary["gradcam_layer"] for part in parts] == ["model.0", "model.2"]
    both = why(model, "layercam", layer="stride16, model.0,stride4")
    assert both.map == pytest.approx(sum(part.map / part.map.max() for part in parts) / 2, abs=1e-6)
    assert np.array_equal(both.arrays["cam_feature_2"], parts[1].arrays["cam_feature"])
    for layer in ("stride64", "neck,", ""):
        with refusal("invalid_config", "neck, stride4, stride8, stride16"):
            why(model, "hirescam", layer=layer)


@pytest.mark.parametrize("size", [(192, 128), (480, 400), (150, 100)])
def test_integrated_gradients_add_up_to_the_change_whatever_the_frames_size(model, size):
    frame = marks.scene(1)[0]
    frame = cv2.resize(np.pad(frame, ((16, 16), (0, 0), (0, 0)), mode="edge") if size[1] == 400 else frame, size)
    target = model.adapter.best_candidate(frame, 0)
    found = whybox.explain(
        model, frame, dataclasses.replace(target, miss=True), method="integrated-gradients", passes=64
    )
    change = target.score - 1 / (1 + np.exp(4))
    assert found.summary["delta_score"] == pytest.approx(change, abs=1e-5)
    assert found.map.sum() == pytest.approx(change, rel=0.02)
    assert found.result.meta["completeness_gap"] == pytest.approx(found.map.sum() - change, abs=1e-5)
    assert "--passes" not in found.result.notes[0]


def test_a_wide_gap_is_pointed_out(model):
    frame = marks.scene()[0]
    frame[:16, :64] = frame[0, 0]  # so much red that the score has saturated half way
    assert "Raise --passes" in why(model, "integrated-gradients", frame=frame, passes=1).result.notes[0]


@pytest.mark.parametrize("method", ["smoothgrad", "hirescam", "gradcam++"])
def test_a_saturated_score_gives_no_blank_map(model, method):
    frame = np.full((128, 192, 3), toy.RED, np.uint8)
    with refusal("gradients_unavailable", "is saturated: use"):
        why(model, method, frame=frame)
    assert why(model, method, frame=frame, score="cls_logit").map.any()
    with refusal("invalid_config", "--path-from"):
        why(model, "integrated-gradients", frame=frame)


def test_a_model_that_noise_saturates_passes_the_probe(tmp_path):
    eager = marks.load(tmp_path)
    eager.adapter.trunk.head.bias += 100
    assert capabilities(eager)["gradients"]


def test_a_gradient_pass_of_another_score_is_refused(model, monkeypatch):
    monkeypatch.setattr(model.adapter, "held_maps", lambda inputs, hold: model.adapter.trunk(inputs * 0.9))
    with refusal("score_mismatch", "gradient pass"):
        why(model, "smoothgrad")


def test_an_adapter_with_layer_gradients_alone():
    model = whybox.load_model(toy.Paint(), registry=marks.registry())
    assert why(model, "hirescam", frame=toy.scene()).arrays["cam_feature"].sum() == pytest.approx(1)
    with refusal("gradients_unavailable", "no gradients at its input"):
        why(model, "smoothgrad", frame=toy.scene())


def test_one_seed_gives_one_map(model):
    first, again, other = (why(model, "smoothgrad", seed=seed, passes=4).map for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_memory_does_not_follow_the_number_of_passes(model):
    def peak(passes):
        tracemalloc.start()
        why(model, "smoothgrad", passes=passes)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    why(model, "smoothgrad", passes=1)
    assert peak(100) < peak(16) + 10 * marks.scene()[0].size * 4


def test_passes_side_by_side_give_the_same_map(model, monkeypatch):
    maps = []
    for workers in (1, 2):
        monkeypatch.setattr(model.adapter, "side_by_side", lambda workers=workers: workers)
        maps.append(why(model, "integrated-gradients").map)
    assert maps[1] == pytest.approx(maps[0], abs=1e-8)


@pytest.mark.parametrize("method", ["layercam", "gradcam++", "integrated-gradients"])
def test_an_ordinary_run_with_cache_and_preview(model, method, tmp_path):
    image = toy.write_image(tmp_path / "scene.png", marks.scene(1)[0])
    run, again = (whybox.explain_source(model, image, tmp_path / "p", method=method, detection=0) for _ in range(2))
    (row,) = run.results
    assert run.ok
    assert row["gradient_score"] == pytest.approx(row["original_score"], abs=1e-6)
    assert np.array_equal(run.map(row["event_id"]), why(model, method).map)
    assert cv2.imread(str(run.preview(row["event_id"]))).std() > 0
    assert again.results[0]["cached_from"]
    assert whybox.run(tmp_path / "p", config=run.folder / "config.json", model=model).results[0]["cached_from"]


def test_the_help_gives_each_methods_default():
    text = " ".join(cli("run --help").output.split())
    assert "auto for gradcam, odam, ssgradcam; neck for hirescam, layercam;" in text


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 90), st.integers(1, 90))
def test_shares_keep_their_sum_on_the_way_to_the_frame(height, width):
    transform = letterbox("any", (height, width), (40, 48))
    top, bottom, left, right = transform.padding
    shares = np.random.default_rng(0).random((40, 48), np.float32)
    dealt = transform.shares_to_frame(shares)
    assert dealt.shape == (height, width)
    assert dealt.sum() == pytest.approx(shares[top : 40 - bottom, left : 48 - right].sum(), rel=1e-5)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(*(st.integers(*span) for span in ((1, 6), (1, 3), (0, 3), (1, 2), (11, 14))), st.sampled_from([1, 1, 2, 4]))
def test_a_packed_convolution_is_torchs_both_ways(size, stride, padding, dilation, width, groups):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(4, 8, size, stride, padding, dilation, groups, bias=width % 2).requires_grad_(False)
    image = torch.randn(1, 4, 12, width, requires_grad=True)
    with Packed({}):
        packed = torch.nn.functional.silu(layer(image), inplace=True)
    plain = torch.nn.functional.silu(layer(image))
    slopes = [torch.autograd.grad(each.square().sum(), image)[0] for each in (packed, plain)]
    torch.testing.assert_close(packed, plain, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-4)


class Confidence(torch.nn.Module):
    """A YOLOv5 candidate's confidence from the whole network, decoded here."""

    def __init__(self, model, target):
        super().__init__()
        self.network, self.at, self.class_id = model.adapter.trunk, target.candidate.locator, target.class_id

    def forward(self, images):
        raw = self.network(images)[self.at["level"]][:, :, self.at["grid_y"], self.at["grid_x"]]
        chances = raw.view(len(images), 3, -1)[:, self.at["anchor"]].sigmoid()
        return (chances[:, 4] * chances[:, 5 + self.class_id])[:, None]


@pytest.fixture(scope="module")
def fly(yolov5n):
    """A strip with two flies that the network takes as it is, the first fly, its score, and the network's input."""
    frame = fly_frame("two-flies")[96:320].copy()
    target = yolov5n.detect(frame)[0]
    return frame, target, Confidence(yolov5n, target), torch.from_numpy(frame).permute(2, 0, 1)[None].div(255)


@pytest.mark.parametrize(
    ("method", "theirs"),
    [("hirescam", "HiResCAM"), ("layercam", "LayerCAM"), ("gradcam", "GradCAM"), ("eigencam", "EigenCAM")],
)
def test_pytorch_grad_cam_agrees(yolov5n, fly, method, theirs):
    import pytorch_grad_cam

    frame, target, score, image = fly
    names = ["model.13", "model.17"] if method in ("hirescam", "layercam") else ["model.17"]
    ours = whybox.explain(yolov5n, frame, target, method=method, layer=",".join(names))
    with getattr(pytorch_grad_cam, theirs)(score, [yolov5n.adapter.layers[name] for name in names]) as peer:
        expected = peer(image.clone().requires_grad_(), [torch.sum])[0]
        if method == "eigencam":  # its sign is arbitrary there
            layer = peer.activations_and_grads.activations[0].numpy()
            expected = peer.get_cam_image(image, None, None, layer, None, False)[0]
    values = ours.arrays["cam_feature"] if method == "eigencam" else ours.map
    assert abs(np.corrcoef(values.ravel(), expected.ravel())[0, 1]) > 0.995


def test_pytorch_grad_cam_agrees_on_gradcam_plus_plus_where_the_layer_is_not_negative(model):
    from pytorch_grad_cam import GradCAMPlusPlus

    rng, method = np.random.default_rng(0), model.registry.get("explainers", "gradcam++")
    activation, gradient = rng.random((1, 5, 6, 7), np.float32), rng.standard_normal((1, 5, 6, 7), np.float32)
    weights = GradCAMPlusPlus.get_cam_weights(None, None, None, None, activation, gradient)
    found = whybox.Gradient(layer="", stride=1, activation=activation[0], gradient=gradient[0], score=0, transform=None)
    assert method.feature(found, None) == pytest.approx(np.tensordot(weights[0], activation[0], 1), rel=1e-3)


def test_captum_agrees(yolov5n, fly):
    from captum.attr import IntegratedGradients, Saliency

    frame, target, score, image = fly

    def ours(method, **more):
        return whybox.explain(yolov5n, frame, target, method=method, map_sigma=0, **more).map

    expected = IntegratedGradients(score).attribute(image, target=0, n_steps=4)[0].sum(dim=0).numpy()
    assert np.abs(ours("integrated-gradients", passes=4, path_from="black") - expected).max() < 1e-3 * expected.max()
    noise = np.random.default_rng([0, 0]).standard_normal(frame.shape, np.float32)
    noisy = (image + 0.1 * torch.from_numpy(noise).permute(2, 0, 1)).requires_grad_()
    expected = Saliency(score).attribute(noisy, target=0)[0].sum(dim=0).numpy()
    assert np.abs(ours("smoothgrad", passes=1) - expected).max() < 1e-3 * expected.max()


@pytest.mark.parametrize("method", ["hirescam", "layercam", "odam"])
def test_the_default_layers_stay_on_one_of_two_real_flies_and_are_no_dot(yolov5n, method):
    frame = fly_frame("odd-size")
    before = yolov5n.detect(frame)
    for target, other in (before[:2], before[1::-1]):
        values = whybox.explain(yolov5n, frame, target, method=method).map
        theirs = inside_mask(other, frame.shape) & ~inside_mask(target, frame.shape)
        assert (values > 0).sum() > box_area(target) / 2
        assert theirs.flat[top_pixels(values, box_area(target) // 2)].mean() < 0.1
    assert yolov5n.detect(frame) == before
