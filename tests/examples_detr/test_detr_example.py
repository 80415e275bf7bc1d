"""The DETR example, on a tiny model with seeded weights."""

import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import whybox
from whybox.conformance import check_model, demo_frame

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

EXAMPLE = Path(__file__).parents[2] / "examples" / "detr" / "whybox_detr.py"
CLASS_NAMES = {0: "fly", 1: "moth", 2: "ant"}
THRESHOLD = 0.25


def run(network, processor):
    """The outputs of transformers on the demo's frame."""
    rgb = demo_frame()[..., ::-1].copy()
    with torch.no_grad():
        return network(**processor(rgb, return_tensors="pt"))


@pytest.fixture(scope="module")
def registry():
    spec = importlib.util.spec_from_file_location("whybox_detr", EXAMPLE)
    plugin = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(plugin)
    registry = whybox.Registry.discover()
    registry.register(plugin, "detr")
    return registry


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1, 1, 1, 1])
    config = transformers.DetrConfig(
        backbone_config=backbone,
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        num_queries=12,
        id2label=CLASS_NAMES,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.DetrForObjectDetection(config)
        # With the usual small weights, all queries would give the same box.
        for weight in network.parameters():
            if weight.ndim > 1:
                torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
        torch.nn.init.normal_(network.model.query_position_embeddings.weight, std=4)
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 100, "longest_edge": 160})
    # Without this, one class would win in every query.
    logits = run(network.eval(), processor).logits[0]
    network.class_labels_classifier.bias.data -= logits.mean(dim=0)
    folder = tmp_path_factory.mktemp("tiny-detr")
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def load(folder, registry):
    def load(path=folder, **options):
        return whybox.load_model(path, registry=registry, conf=THRESHOLD, device="cpu", **options)

    return load


def assert_kit_passes(model):
    verdicts = list(check_model(model, demo_frame()))
    failed = [verdict for verdict in verdicts if verdict.status == "failed"]
    skipped = [verdict.name for verdict in verdicts if verdict.status == "skipped"]
    assert failed == []
    assert len(skipped) <= 3
    assert "reference_agrees" not in skipped


def test_the_kit_passes(load):
    assert_kit_passes(load())


@pytest.mark.parametrize(
    ("options", "changes"),
    [({}, {}), ({"imgsz": 224}, {"size": {"shortest_edge": 224, "longest_edge": 224}})],
)
def test_the_detections_are_those_of_transformers(load, folder, options, changes):
    frame = demo_frame()
    processor = transformers.DetrImageProcessor.from_pretrained(folder, **changes)
    network = transformers.DetrForObjectDetection.from_pretrained(folder)
    outputs = run(network, processor)
    expected = processor.post_process_object_detection(outputs, THRESHOLD, [frame.shape[:2]])[0]
    order = expected["scores"].argsort(descending=True)

    found = load(**options).detect(frame)

    assert len(found) > 1
    assert [detection.class_id for detection in found] == expected["labels"][order].tolist()
    np.testing.assert_allclose([detection.score for detection in found], expected["scores"][order], atol=1e-4)
    np.testing.assert_allclose([detection.box for detection in found], expected["boxes"][order], atol=1e-3)


def test_the_option_keeps_only_the_named_classes(load):
    everything = load().detect(demo_frame())
    name = everything[-1].class_name
    expected = [(detection.box, detection.score) for detection in everything if detection.class_name == name]
    assert len(expected) < len(everything)

    model = load(adapter_option={"classes": name})

    assert [(detection.box, detection.score) for detection in model.detect(demo_frame())] == expected
    assert_kit_passes(model)


def test_an_unknown_class_is_refused(load):
    with pytest.raises(whybox.WhyboxError, match=r"no class 'bee'.*ant, fly, moth"):
        load(adapter_option={"classes": "fly,bee"})


@pytest.mark.parametrize(
    "changes",
    [
        {"backbone_config": None, "backbone": "resnet50", "use_timm_backbone": False},
        {"backbone_config": {"model_type": "timm_backbone", "backbone": "hf-hub:someone/something"}},
    ],
)
def test_a_backbone_from_the_internet_is_refused(load, folder, tmp_path, monkeypatch, changes):
    def never_load(*args, **kwargs):
        pytest.fail("The folder reached transformers.")

    monkeypatch.setattr(transformers.DetrForObjectDetection, "from_pretrained", never_load)
    changed = shutil.copytree(folder, tmp_path / "changed")
    config = json.loads((changed / "config.json").read_bytes())
    (changed / "config.json").write_text(json.dumps(config | changes), encoding="utf-8")
    with pytest.raises(whybox.WhyboxError, match="looked up online"):
        load(changed)
