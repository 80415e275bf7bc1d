import functools
import importlib
import json
import math
import pickle
import sys
import types
import zipfile

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import whybox
from whybox import builtin
from whybox.cli import program
from whybox.conformance import check_model
from whybox.installing import install_line

BOX = (16, 8, 48, 40)


def redness(frame, gain=1.0):
    """A fixed box, scored by the share of its pixels that are pure red."""
    return [(*BOX, gain * (frame[8:40, 16:48] == (0, 0, 255)).all(axis=2).mean())]


@pytest.fixture
def frame():
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[8:24, 16:48] = (0, 0, 255)
    pixels[24:40, 16:32] = (0, 0, 255)
    return pixels


@pytest.fixture
def image(frame, tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), frame)
    return tmp_path / "red.png"


@pytest.fixture
def core():
    registry = whybox.Registry()
    registry.register(builtin, "builtin")
    return registry


def refusal(function, *arguments, **options):
    with pytest.raises(whybox.WhyboxError) as caught:
        function(*arguments, **options)
    return caught.value


def test_a_function_gets_the_map_worked_out_by_hand(frame):
    model = whybox.load_model(redness, class_names=["red"])
    (found,) = model.detect(frame)
    assert found == whybox.Detection(BOX, 0.75, 0, "red")
    explanation = whybox.explain(model, frame, found, region="box", patch_size=16, stride=16)
    assert explanation.summary["identity_mode"] == "redetect"
    np.testing.assert_array_equal(explanation.map[8:40, 16:48], np.kron([[0.25, 0.25], [0.25, 0]], np.ones((16, 16))))


def test_a_box_under_the_threshold_is_lost_and_has_no_score(frame):
    model = whybox.load_model(redness, conf=0.6)
    explanation = whybox.explain(model, frame, model.detect(frame)[0], region="box", patch_size=16, stride=16)
    np.testing.assert_array_equal(explanation.arrays["patch_score"], [np.nan, np.nan, np.nan, 0.75])


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"method": "gradcam"}, "gradients_unavailable"),
        ({"identity": "fixed"}, "model_unsupported"),
        ({"score": "cls_logit"}, "model_unsupported"),
    ],
)
def test_what_a_black_box_lacks_is_refused_before_a_project_exists(image, tmp_path, settings, code):
    assert refusal(whybox.explain_source, whybox.load_model(redness), image, tmp_path / "p", **settings).code == code
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize(
    "records",
    [
        [(1, 2, 5, 8, 0.5, 1)],
        np.array([[1, 2, 5, 8, 0.5, 1]], np.float32),
        [{"x1": 1, "y1": 2, "x2": 5, "y2": 8, "conf": 0.5, "class_id": 1}],
        [{"cx": 3, "cy": 5, "w": 6, "h": 4, "angle": math.pi / 2, "conf": 0.5, "class_id": 1.0}],
    ],
)
def test_every_form_of_record_is_read(frame, records):
    (found,) = whybox.load_model(lambda _: records, class_names={1: "求愛"}).detect(frame)
    assert (found.box, found.score, found.class_name) == (pytest.approx((1, 2, 5, 8)), 0.5, "求愛")


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (None, "Return a list"),
        ((1, 2, 5, 8, 0.5), "Return a list"),
        ([(1, 2, 5, 8)], "4 numbers"),
        ([(10, 20, 5, 8, 0.5)], "x, y, w, h"),
        ([(1, 2, 5, 8, 1, 0.5)], "class id 0.5"),
        ([(1, 2, 5, 8, 0.5, math.inf)], "class id inf"),
        ([(1, 2, 5, 8, math.nan)], "non_finite"),
        ([{"x1": 1, "y1": 2, "x2": 5, "y2": 8, "score": 0.5}], "'conf'"),
        ([{"x1": 1, "y1": 2, "x2": 5, "y2": 8, "conf": 0.5, "class_name": "a"}], "no class_id"),
        ([{"cx": 3, "cy": 5, "w": -6, "h": 4, "angle": 0, "conf": 0.5}], "sides -6"),
    ],
)
def test_an_unreadable_answer_says_what_is_wrong(frame, records, words):
    assert words in str(refusal(whybox.load_model(lambda _: records).detect, frame))


@pytest.mark.parametrize("options", [{"iou": 0.3}, {"rgb": True}, {"class_names": "fly"}, {"class_names": 3}])
def test_an_option_that_would_do_nothing_is_refused(options):
    assert refusal(whybox.load_model, redness, **options).code == "invalid_config"


def test_a_file_keeps_its_own_class_names(tmp_path):
    assert "own class names" in refusal(whybox.load_model, tmp_path / "best.pt", class_names=["fly"]).message


def test_two_functions_of_one_name_share_no_record_event_or_result(image, tmp_path):
    first, second = (whybox.load_model(functools.partial(redness, gain=gain)) for gain in (1.0, 0.5))
    rows = [whybox.explain_source(model, image, tmp_path / "p").results[0] for model in (first, second, first)]
    assert [row["original_score"] for row in rows] == [0.75, 0.375, 0.75]
    assert not any(row["cached_from"] for row in rows)
    events = whybox.Project.open(tmp_path / "p").events
    assert [events[row["event_id"]].model_id for row in rows] == ["mdl-001", "mdl-002", "mdl-001"]


class Callable:
    __call__ = staticmethod(redness)


def test_a_callable_object_is_a_black_box_unless_a_plugin_knows_it(core):
    assert whybox.load_model(Callable(), registry=core).backend == "black-box"
    backend = whybox.Backend(
        name="own",
        description="",
        accepts=lambda source: isinstance(source.live, Callable),
        open=lambda source, options: whybox.BlackBox(source.live, options, ["red"]),
    )
    plugin = types.ModuleType("own")
    plugin.WHYBOX_API, plugin.whybox_adapters = 1, whybox.hookimpl(lambda: [backend])
    core.register(plugin, "own")
    assert whybox.load_model(Callable(), registry=core).backend == "own"
    assert "one name for each" in refusal(whybox.load_model, Callable(), registry=core, class_names=["a", "b"]).message


def test_a_torch_module_is_never_taken_for_a_function(core):
    from torch import nn
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large
    from ultralytics.nn.modules import Conv

    detector = ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=2)
    for live, words in [
        (detector, install_line("torchvision")),
        (Conv(3, 4), install_line("ultralytics")),
        (nn.Linear(1, 1), "a function from a BGR frame to boxes"),
    ]:
        assert words in refusal(whybox.load_model, live, registry=core).message


@pytest.mark.parametrize(
    ("content", "plugin"),
    [
        (b"\x80\x02cmodels.yolo\nDetectionModel\n.", "yolov5"),
        (b"\x80\x02cyolov5.models.yolo\nModel\n.", "yolov5"),
        (b"\x80\x02cultralytics.nn.tasks\nOBBModel\n.", "ultralytics"),
        (pickle.dumps({"model_state_dict": {}, "model_type": "maskrcnn"}, 2), "torchvision"),
        (pickle.dumps({"note": "ssd drive"}, 2), None),
    ],
)
def test_a_checkpoint_names_the_plugin_that_it_needs(core, tmp_path, content, plugin):
    with zipfile.ZipFile(tmp_path / "best.pt", "w") as archive:
        archive.writestr("best/data.pkl", content)
    error = refusal(whybox.load_model, tmp_path / "best.pt", registry=core)
    assert error.code == "model_unsupported"
    assert (install_line(plugin) if plugin else "is not a detector") in error.message


YORU_API = """
opened = []

class Detector:
    names = {0: "other", 1: "red"}

    def detect(self, frame):
        rows, columns = (frame == (0, 0, 255)).all(axis=2).nonzero()
        if not len(rows):
            return []
        box = dict(x1=columns.min(), y1=rows.min(), x2=columns.max() + 1, y2=rows.max() + 1)
        return [dict(box, conf=min(1, len(rows) / 1024), class_id=1, class_name="red")]

def get_detector(backend, model_path, conf_thresh=0.25, iou_thresh=0.45, **others):
    opened.append((backend, model_path, conf_thresh, iou_thresh, *others.items()))
    return Detector()
"""


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"only YORU reads this")
    return tmp_path / "best.pt"


@pytest.fixture
def yoru(tmp_path, monkeypatch):
    """A stand-in that follows YORU's documented API."""
    libs = tmp_path / "site" / "yoru" / "libs"
    libs.mkdir(parents=True)
    (libs.parent / "__init__.py").write_text("__version__ = '2.0.0b4'")
    (libs / "plugins.py").write_text(YORU_API)
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield importlib.import_module("yoru.libs.plugins")
    for name in ("yoru", "yoru.libs", "yoru.libs.plugins"):
        del sys.modules[name]


def test_yoru_gets_no_file_unless_it_is_asked_for(yoru, weights):
    assert refusal(whybox.load_model, weights).code == "model_unsupported"
    assert yoru.opened == []


def test_yorus_detector_makes_a_run_that_can_be_repeated(yoru, weights, image, tmp_path):
    options = ["--model", weights, "--adapter", "yoru-detector", "--conf", 0.3, "--project", tmp_path / "p", "--json"]
    result = CliRunner().invoke(program, ["explain", *map(str, [image, *options])])
    assert result.exit_code == 0, result.output
    run = json.loads(result.stdout)
    assert run["identity_check"]["status"] == "not_applicable"
    assert (run["results"][0]["behavior_class"], run["results"][0]["original_score"]) == ("red", 0.75)
    (record,) = whybox.Project.open(tmp_path / "p").models.values()
    assert record.adapter == "yoru-detector"
    assert record.options == {"conf_thresh": 0.3, "iou_thresh": 0.45, "backend": "auto"}
    assert "--adapter yoru-detector" in refusal(whybox.run, tmp_path / "p").message
    model = whybox.load_model(weights, adapter="yoru-detector", conf=0.3)
    assert whybox.run(tmp_path / "p", model=model).results[0]["cached_from"] == run["run_id"]
    assert yoru.opened == [("auto", str(weights), 0.3, 0.45)] * 2


def test_yorus_channel_switch_is_no_cache_hit(yoru, weights, image, tmp_path, monkeypatch):
    whybox.explain_source(whybox.load_model(weights, adapter="yoru-detector"), image, tmp_path / "p")
    monkeypatch.setenv("YORU_YOLOV5_RGB", "1")
    model = whybox.load_model(weights, adapter="yoru-detector")
    assert not whybox.run(tmp_path / "p", model=model).results[0]["cached_from"]


def test_yorus_detector_is_told_the_device_and_the_channel_order_but_no_precision(yoru, weights):
    model = whybox.load_model(weights, adapter="yoru-detector", device="cuda:1", rgb=True)
    assert yoru.opened == [("auto", str(weights), 0.25, 0.45, ("device", "cuda:1"), ("rgb_input", True))]
    assert (model.settings()["device"], model.settings()["rgb_input"]) == ("cuda:1", True)
    assert refusal(whybox.load_model, weights, adapter="yoru-detector", fp32=True).code == "invalid_config"


def test_yorus_detector_passes_the_kit(yoru, weights, frame):
    verdicts = check_model(whybox.load_model(weights, adapter="yoru-detector"), frame)
    assert {verdict.status for verdict in verdicts} == {"passed", "skipped"}


def test_without_yoru_the_adapter_says_so(weights):
    assert "needs YORU" in refusal(whybox.load_model, weights, adapter="yoru-detector").message


def test_a_picture_is_saved_under_the_home_folder_but_not_as_a_folder(frame, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    model = whybox.load_model(redness)
    why = whybox.explain(model, frame, model.detect(frame)[0], region="box")
    why.save_png("~/why.png")
    with pytest.raises(whybox.WhyboxError, match="output_failed"):
        why.save_png(".")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["here", "why.png"]


def test_a_function_is_not_said_to_use_an_iou():
    assert "conf 0.25" in repr(whybox.load_model(redness)) and "iou" not in repr(whybox.load_model(redness))


def test_large_frames_after_a_small_one_are_not_all_held_at_once(monkeypatch):
    monkeypatch.setattr("whybox._model.model.BYTES_AT_ONCE", 5000)
    model, read = whybox.load_model(lambda frame: [(0, 0, len(frame), 1, 0.9)]), []
    frames = (read.append(side) or np.zeros((side, side, 3), np.uint8) for side in (2, 30, 31, 32, 33))
    assert [(found[0].box[2], len(read)) for found in model.detect_each(frames)] == [
        (2, 3),
        (30, 3),
        (31, 3),
        (32, 5),
        (33, 5),
    ]
