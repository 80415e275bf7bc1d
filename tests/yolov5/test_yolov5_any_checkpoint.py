"""What a checkpoint says of itself is followed, and no other network than its own is explained."""

import shutil

import numpy as np
import pytest

import whybox
from support.arenas import one_arena_nine_times
from support.study import cli
from support.yolov5_models import blob_frame, with_keys
from whybox._identity.detector import largest_differences
from whybox.records import from_records


@pytest.mark.parametrize(("name", "shape"), [("s6-1280", (631, 901)), ("segment", (384, 640)), ("grey", (384, 640))])
def test_it_gives_the_packages_detections_and_is_explained(written, name, shape):
    model, frame = whybox.load_model(written / f"{name}.pt", device="cpu"), blob_frame(shape)
    expected = np.load(written / f"{name}.npz")["{}x{}".format(*shape)]
    expected[:, :4] = expected[:, :4].clip(0, shape[::-1] * 2)
    found = model.detect(frame)
    score, box = largest_differences(found, from_records(expected, model.class_names))
    assert len(found) == len(expected) > 0 and score < 1e-4 and box < 2e-3

    target = model.detect(frame)[0]
    why = whybox.explain(model, frame, target, region="box", patch_size=16, stride=64)
    assert why.engine["audit"] == "passed"
    for method, settings in {"gradcam": {}, "integrated-gradients": {"passes": 2}, "smoothgrad": {"passes": 2}}.items():
        assert np.isfinite(whybox.explain(model, frame, target, method=method, **settings).map).all()


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("attention", "model.4.attention"),
        ("weighted-concat", "model.12"),
        ("group-norm", "model.1.bn"),
        ("plain-norm", "model.9.norm"),
    ],
)
def test_a_stock_layer_with_further_weights_is_refused_by_name(written, name, layer):
    with pytest.raises(whybox.WhyboxError, match=rf"{name}.pt has weights in the layer {layer} that") as refusal:
        whybox.load_model(written / f"{name}.pt")
    assert refusal.value.code == "model_unsupported"


def test_nine_arenas_are_seen_at_the_size_that_the_model_was_trained_at(flies, tmp_path):
    plain, frame = flies / "models" / "yolov5n.pt", one_arena_nine_times()
    large = with_keys(plain, tmp_path / "large.pt", opt={"imgsz": 1920})
    model = whybox.load_model(large, device="cpu")
    arenas = {(found.box[0] // 640, found.box[1] // 480) for found in model.detect(frame)}
    assert len(arenas) == 9
    assert model.settings()["input_size"] == model.adapter.stored_options()["imgsz"] == 1920
    assert "in YORU at 640 px" in model.adapter.notes[-1]
    assert model.detect(frame) == whybox.load_model(plain, imgsz="1920", device="cpu").detect(frame)
    for size in ("yoru", 640):
        as_in_yoru = whybox.load_model(large, imgsz=size, device="cpu")
        assert as_in_yoru.detect(frame) == [] and "imgsz" not in as_in_yoru.adapter.stored_options()


def test_the_cap_can_be_set_and_reaching_it_is_said(flies, caplog):
    frame, path = one_arena_nine_times(), flies / "models" / "yolov5n.pt"
    everything = whybox.load_model(path, imgsz=1920, device="cpu").detect(frame)
    assert not caplog.text
    capped = whybox.load_model(path, imgsz=1920, max_det=5, device="cpu")
    assert capped.detect(frame) == everything[:5]
    assert "A frame has 5 detections" in caplog.text and "Raise --max-det" in caplog.text


@pytest.fixture
def trained_large(flies, tmp_path, monkeypatch):
    """In a new folder, a checkpoint that was trained at 768 px and a frame."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(flies / "frames" / "two-flies.png", "a.png")
    with_keys(flies / "models" / "yolov5n.pt", tmp_path / "best.pt", opt={"imgsz": 768})


def test_a_table_that_yoru_made_at_its_own_size_gives_its_events(trained_large):
    assert cli("detect a.png --model best.pt --imgsz 640 --out a.csv").exit_code == 0
    whybox.init_project("study")
    whybox.add_files("study", ["a.png", "best.pt"])
    imported = cli("events import study a.csv")
    assert imported.exit_code == 0 and "with YORU's input size" in imported.stderr
    run = whybox.run("study", method="gradcam")
    assert run.ok and run.manifest["model"]["input_size"] == 640
    assert [row["original_score"] for row in run.results] == pytest.approx(
        [row["stored_score"] for row in run.results], abs=1e-3
    )


def test_each_size_is_recorded_and_none_takes_the_results_of_another(trained_large):
    sizes = {}
    for option in ("", "--imgsz yoru", "--imgsz 704"):
        assert (
            cli(f"explain a.png --model best.pt --project study --detection 0 --method gradcam {option}").exit_code == 0
        )
        run = whybox.Run.open("study")
        assert not run.results[0]["cached_from"]
        sizes[run.config["model_id"]] = run.manifest["model"]["input_size"]
    assert list(sizes.values()) == [768, 640, 704]
    for model_id, size in sizes.items():
        again = whybox.run("study", detected_by=model_id, method="gradcam", cache=False)
        assert again.ok and again.manifest["model"]["input_size"] == size
