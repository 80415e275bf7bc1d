"""An engine that is wrong, or that stops, costs time and never a number."""

import dataclasses

import numpy as np
import pytest

import whybox
from support.shared import fly_frame
from whybox._identity.audit import EngineFailure, largest_difference
from whybox.matching import Outcome
from whybox_engine._editor import IncrementalEngine

FEW = {"region": "box", "stride": 40}


@pytest.fixture
def model(flies):
    return whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu")


def spoil(monkeypatch, change):
    """Change the engine's predictions of all real edits."""
    original = IncrementalEngine.__call__

    def spoiled(self, edits):
        for place, prediction in original(self, edits):
            yield place, change(prediction) if edits[place].pixels.size else prediction

    monkeypatch.setattr(IncrementalEngine, "__call__", spoiled)


def slightly_off(prediction):
    values = {"confidence": prediction.held.values["confidence"] + 3e-4}
    return dataclasses.replace(prediction, held=dataclasses.replace(prediction.held, values=values))


def stop(prediction):
    raise RuntimeError("it broke")


@pytest.mark.parametrize(
    ("change", "audit", "reason"),
    [
        (slightly_off, "failed", "differ from those of plain passes by 0.0003"),
        (lambda prediction: dataclasses.replace(prediction, kept=not prediction.kept), "failed", "kept"),
        (stop, None, "it broke"),
    ],
)
def test_the_event_is_redone_and_the_manifest_says_so(flies, model, tmp_path, monkeypatch, change, audit, reason):
    spoil(monkeypatch, change)
    run = whybox.explain_source(model, flies / "frames" / "two-flies.png", tmp_path, detection=0, **FEW)
    record = run.manifest["engine"]["events"]["ev-0001"]
    assert run.ok
    assert (record["used"], record["audit"]) == ("full", audit)
    assert reason in record["reason"]
    assert reason in (run.folder / "logs" / "run.log").read_text()
    frame = fly_frame("two-flies")
    plain = whybox.explain(model, frame, model.detect(frame)[0], engine="full", **FEW)
    np.testing.assert_array_equal(np.load(run.folder / run.results[0]["map_file"])["delta_map"], plain.map)


def test_only_a_tie_excuses_another_class():
    def held(class_id, confidence):
        values = {"confidence": np.array(confidence)}
        detection = whybox.Detection((0, 0, 1, 1), confidence[class_id], class_id, "", values=values)
        return [Outcome("ok", confidence[0], held=detection, kept=False)]

    assert largest_difference(held(1, [1e-9, 2e-9]), held(0, [0.0, 0.0])) == 1e-9
    with pytest.raises(EngineFailure, match="'class': 1"):
        largest_difference(held(1, [0.2, 0.3]), held(0, [0.2, 0.1]))


def test_every_event_is_audited(flies, model, tmp_path):
    run = whybox.explain_source(model, flies / "frames" / "two-flies.png", tmp_path, **FEW)
    records = run.manifest["engine"]["events"].values()
    assert [(each["used"], each["audit"], each["audited"]) for each in records] == [
        ("incremental", "passed", count) for count in (4, 1, 1)
    ]
    assert all(each["max_abs_diff"] < 1e-5 for each in records)


def test_a_patch_that_changes_nothing_gives_exactly_zero(model):
    frame = fly_frame("two-flies")
    frame[:, 400:] = 180, 105, 255
    why = whybox.explain(model, frame, model.detect(frame)[0], stride=40, baseline="constant")
    blank = why.arrays["patch_pixel_change"] == 0
    assert blank.any()
    assert not why.arrays["patch_delta"][blank].any()


def test_a_full_gpu_halves_the_plain_batch(model, monkeypatch):
    predict = model.adapter.predict

    def cramped(frames, hold=None):
        if len(frames) > 2:
            raise whybox.WhyboxError("cuda_oom", "No room.")
        return predict(frames, hold)

    monkeypatch.setattr(model.adapter, "predict", cramped)
    frame = fly_frame("two-flies")
    why = whybox.explain(model, frame, model.detect(frame)[0], engine="full", batch_size=8, **FEW)
    assert why.engine == {"used": "full", "batch_size": 2}
