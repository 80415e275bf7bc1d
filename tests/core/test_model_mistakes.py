"""Models that are given in a way that cannot work."""

import onnx
import pytest

import whybox
from whybox.demo.project import DETECTOR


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
