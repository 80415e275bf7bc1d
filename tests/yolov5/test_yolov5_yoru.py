"""The identity check against YORU, here a stand-in with YORU's API that replays the `yolov5` package's answers."""

import shutil
import sys

import numpy as np
import pytest

import whybox
from support.yolov5_models import blob_frame
from whybox._identity.detector import check_detector

FRAME = blob_frame((631, 901))

PLUGINS = """
import os
import numpy as np
import whybox
from support.yolov5_models import blob_frame

class Detector:
    names = {0: "copulation", 1: "solo"}

    def __init__(self, path, rgb):
        self.path = path
        self.rgb = os.environ.get("YORU_YOLOV5_RGB", "").lower() in ("1", "true", "yes", "on") if rgb is None else rgb

    def detect(self, frame):
        assert frame.flags.c_contiguous
        if self.rgb:
            frame = frame[..., ::-1]
        FAULT
        if np.array_equal(frame, blob_frame((631, 901))):
            rows = np.load(self.path.replace(".pt", ".npz"))["631x901"]
        else:
            found = whybox.load_model(self.path, device="cpu", rgb=False).detect(frame)
            rows = [(*d.box, d.score, d.class_id) for d in found]
        keys = "x1", "y1", "x2", "y2", "conf", "class_id"
        return [dict(zip(keys, row), class_name=self.names[row[5]]) for row in rows]

def get_detector(backend, model_path, conf_thresh=0.25, iou_thresh=0.45, rgb_input=None):
    assert (backend, conf_thresh, iou_thresh) == ("yolov5", 0.25, 0.45)
    return Detector(model_path, rgb_input)
"""


@pytest.fixture
def install_yoru(tmp_path, monkeypatch):
    def install(fault="pass"):
        (tmp_path / "yoru" / "libs").mkdir(parents=True)
        (tmp_path / "yoru" / "__init__.py").write_text('__version__ = "2.0.0b4"')
        (tmp_path / "yoru" / "libs" / "plugins.py").write_text(PLUGINS.replace("FAULT", fault))
        monkeypatch.syspath_prepend(tmp_path)

    monkeypatch.delenv("YORU_YOLOV5_RGB", raising=False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    yield install
    for name in ("yoru", "yoru.libs", "yoru.libs.plugins"):
        sys.modules.pop(name, None)


def checked(path, frame=FRAME, **options):
    model = whybox.load_model(path, **options)
    return model, check_detector(model.adapter, frame, model.detect(frame))


def test_at_another_size_like_is_compared_with_like(written, install_yoru):
    install_yoru()
    model, check = checked(written / "n.pt", imgsz=320, max_det=2)
    assert (check.status, check.reference) == ("passed", "YORU 2.0.0b4 (yolov5) at 640 px")
    assert check.n_reference > 2 and model.settings()["input_size"] == 320


def test_without_yoru_nothing_is_claimed(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "yoru", None)
    assert checked(written / "n.pt")[1].status == "not_applicable"


@pytest.mark.parametrize(
    ("variable", "rgb", "order"),
    [
        *((variable, None, "BGR") for variable in (None, "0", "off")),
        *((variable, None, "RGB") for variable in ("1", "true", "Yes", "ON")),
        (None, True, "RGB"),
        ("1", False, "BGR"),
    ],
)
def test_it_passes_in_either_channel_order(written, install_yoru, monkeypatch, variable, rgb, order):
    install_yoru()
    if variable:
        monkeypatch.setenv("YORU_YOLOV5_RGB", variable)
    # Swapped beforehand for RGB, so that the network sees the pixels whose detections are known.
    model, check = checked(written / "n.pt", FRAME[..., :: -1 if order == "RGB" else 1].copy(), rgb=rgb)
    assert (check.status, check.reference) == ("passed", "YORU 2.0.0b4 (yolov5)")
    assert check.n_reference == len(np.load(written / "n.npz")["631x901"])
    assert (model.settings()["channel_order"], model.settings()["rgb_input"]) == (order, order == "RGB")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("frame = frame[..., ::-1]", "boxes|classes"),
        ("frame = np.pad(frame, [(0, 270), (0, 0), (0, 0)], constant_values=114)", "boxes|classes"),
        ("raise RuntimeError('no backend')", "no backend"),
    ],
    ids=["swapped channels", "square letterbox", "crash"],
)
def test_nothing_is_explained_if_yoru_differs(written, install_yoru, fault, reason):
    install_yoru(fault)
    model = whybox.load_model(written / "n.pt")
    with pytest.raises(whybox.WhyboxError, match=reason) as caught:
        whybox.explain(model, FRAME, model.detect(FRAME)[0], method="gradcam")
    assert caught.value.code == "identity_check_failed"


def test_yoru_is_not_given_a_file_that_would_make_it_import_another_package(written, install_yoru, tmp_path):
    install_yoru()
    path = shutil.copy(written / "legacy.pt", tmp_path / "best.pt")
    path.write_bytes(path.read_bytes().replace(b"cmodels.", b"cother.yolov5.models."))
    assert checked(path)[1].status == "not_applicable"
