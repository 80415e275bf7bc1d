"""A trained model on two tiles that both see a real fly."""

import numpy as np
import pytest

import whybox
from support.arenas import nine_arenas
from support.exactness import SAME
from whybox.conformance import adapter_checks

TILE = (320, 640)


@pytest.fixture(scope="module")
def case(flies):
    """The model, the frame and a target of tile 2, which has x from 256 and ends with the frame."""
    frame = np.ascontiguousarray(nine_arenas()[0][: TILE[0], 1024:])
    model = whybox.load_model(flies / "models" / "yolov5n.pt", tile=TILE, device="cpu")
    target = next(found for found in model.detect(frame) if found.candidate.locator["tile"] == 2)
    return model, frame, target


@pytest.mark.parametrize("identity", ["fixed", "redetect"])
def test_the_engine_gives_what_plain_passes_over_all_tiles_give(case, identity):
    settings = {"identity": identity, "region": "box", "patch_size": 40, "stride": 30, "baseline": "constant"}
    fast, full = (whybox.explain(*case, engine=engine, **settings) for engine in ("auto", "full"))
    assert (fast.engine["used"], fast.engine["audit"]) == ("tiles+incremental", "passed")
    assert fast.summary["n_perturbations"] >= 8
    assert fast.summary["delta_score"] > 0.05
    for ours, theirs in zip(fast.result.rows, full.result.rows, strict=True):
        assert [ours.get(name) for name in SAME] == [theirs.get(name) for name in SAME]
        for name in ("perturbed_score", "iou"):
            assert ours[name] == pytest.approx(theirs[name], abs=1e-4)


@pytest.mark.parametrize("settings", [{"method": "gradcam"}, {"method": "smoothgrad", "passes": 1}])
def test_a_map_of_gradients_is_that_of_the_tile_at_its_place(case, yolov5n, settings):
    _, frame, target = case
    crop = frame[:, 256:]
    alone = next(found for found in yolov5n.detect(crop) if found.score == target.score)
    expected = whybox.explain(yolov5n, crop, alone, **settings).map
    assert expected.any()
    np.testing.assert_array_equal(whybox.explain(*case, **settings).map, np.pad(expected, ((0, 0), (256, 0))))


@pytest.mark.parametrize("name", ["held_candidate", "best_candidate", "gradients", "input_gradients", "scrambled"])
def test_conformance(case, name):
    model, frame, _ = case
    next(check for check in adapter_checks() if check.name == name)(model, frame)
