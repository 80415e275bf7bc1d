"""Models that are given in a way that cannot work."""

import cv2
import numpy as np
import onnx
import pytest

import whybox
from whybox.demo._project import DETECTOR
from whybox.records import from_records


def test_weights_in_a_second_file_are_refused_and_the_remedy_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(DETECTOR), "split.onnx", save_as_external_data=True, location="split.data")
    with pytest.raises(whybox.WhyboxError, match="another file") as refusal:
        whybox.load_model("split.onnx")
    assert refusal.value.code == "model_unsupported"
    onnx.save(onnx.load("split.onnx"), "joined.onnx")
    assert whybox.load_model("joined.onnx").class_names[1] == "wing_extension"


def test_a_path_where_a_loaded_model_belongs(tmp_path):
    with pytest.raises(whybox.WhyboxError, match="load_model first, not a str"):
        whybox.explain("best.pt", "frame.png", None)
    with pytest.raises(whybox.WhyboxError, match="load_model first, not a str"):
        whybox.explain_source("best.pt", "frame.png", tmp_path)


def test_yorus_backend_without_yorus_detector():
    with pytest.raises(whybox.WhyboxError, match="--adapter yoru-detector"):
        whybox.load_model(DETECTOR, backend="yolov5")


def test_a_box_that_ends_before_it_begins_does_not_get_into_a_project(tmp_path):
    class InsideOut(whybox.Adapter):
        def detect(self, frame):
            return [whybox.Detection((9.0, 2.0, 5.0, 8.0), 0.9, 0, "fly")]

    model = whybox.Model(InsideOut(whybox.ModelOptions()), "inside-out", "inside-out", whybox.Registry.discover())
    cv2.imwrite(str(tmp_path / "frame.png"), np.zeros((16, 16, 3), np.uint8))
    with pytest.raises(whybox.WhyboxError, match="ends before it begins"):
        whybox.explain_source(model, tmp_path / "frame.png", tmp_path / "study", region="full")
    assert not (tmp_path / "study").exists()
    (found,) = from_records([(9, 2, 5, 8, 0.9)], {}, known_layout=True)
    assert found.box == (9, 2, 5, 8)
