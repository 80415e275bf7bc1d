"""A few of the cases of benchmarks/baselines.py, which has the figures."""

import pytest

import whybox
from support import fly_maps
from support.shared import FLIES, needs
from whybox_saliency.faithfulness import measure

pytest.importorskip("whybox_yolov5")
pytest.importorskip("whybox_ultralytics")


@pytest.fixture(scope="module", params=["yolov5n", "yolov8n", "yolo11n"])
def model(request):
    return whybox.load_model(needs(FLIES / "models" / f"{request.param}.pt"))


def explained(model, index, beyond_rim=None):
    path = fly_maps.labelled_frames()[index]
    frame = fly_maps.read_frame(path)
    labels = fly_maps.read_boxes(path.with_suffix(".txt"), frame.shape)
    if beyond_rim is not None:
        frame = fly_maps.with_black_surround(frame, beyond_rim)
    target = next(found for found in model.detect(frame) if fly_maps.label_of(found, labels) is not None)
    values = whybox.explain(model, frame, target).map
    return frame, target, values, fly_maps.share_on(values, fly_maps.label_of(target, labels))


def test_the_default_map_is_faithful_and_on_the_fly(model):
    frame, target, values, on_fly = explained(model, 77)
    assert on_fly >= 0.7
    assert measure(model, frame, target, {"map": values}, ["mean"])["mean"]["map"].faithfulness >= 0.55


def test_the_default_map_is_on_a_fly_beside_a_black_surround(model):
    assert explained(model, 11, beyond_rim=8)[-1] >= 0.7
