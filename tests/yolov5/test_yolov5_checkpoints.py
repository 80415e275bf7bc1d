"""Checkpoints as trainers leave them, damaged ones, and ones that would run code."""

import argparse
import collections
import datetime
import os
import pathlib
import pickle
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch

import whybox
from support.opcodes import adding, call, make, named, value
from support.yolov5_models import CLASS_NAMES, blob_frame
from whybox.torchkit import load_checkpoint

FRAME = blob_frame((128, 640))


def detected(path):
    found = whybox.load_model(path, device="cpu").detect(FRAME)
    assert found
    return [(d.box, d.score, d.class_id, d.candidate.index) for d in found]


def refusal(path):
    with pytest.raises(whybox.WhyboxError) as caught:
        whybox.load_model(path, device="cpu")
    assert path.name in caught.value.message
    return caught.value


@pytest.fixture
def edited(written, tmp_path):
    def edit_pickle(edit):
        with zipfile.ZipFile(written / "n.pt") as old, zipfile.ZipFile(tmp_path / "best.pt", "w") as new:
            for name in old.namelist():
                new.writestr(name, edit(old.read(name)) if name.endswith("data.pkl") else old.read(name))
        return tmp_path / "best.pt"

    return edit_pickle


@pytest.fixture(scope="module")
def expected(written):
    return detected(written / "n.pt")


@pytest.mark.parametrize("state", ["unfinished", "float32", "fused", "data-parallel", "bare", "unnamed"])
def test_every_state_gives_the_same_detections(written, expected, state):
    assert detected(written / f"{state}.pt") == expected
    names = ("0", "1") if state == "unnamed" else CLASS_NAMES
    assert whybox.load_model(written / f"{state}.pt").class_names == dict(enumerate(names))


def test_the_format_before_torch_1_6(written):
    assert not zipfile.is_zipfile(written / "legacy.pt")
    assert detected(written / "legacy.pt") == detected(written / "v3.pt")


def test_float16_weights_run_in_float32_on_a_cpu(written):
    assert "torch.HalfStorage" in whybox.ModelSource(written / "n.pt").pickled_names
    model = whybox.load_model(written / "n.pt", device="cpu")
    assert model.settings()["precision"] == "fp32"
    assert {weights.dtype for weights in model.adapter.trunk.parameters()} == {torch.float32}


@pytest.mark.parametrize("module", ["pathlib", "pathlib._local"])
@pytest.mark.parametrize("kind", ["WindowsPath", "PosixPath", "PureWindowsPath"])
def test_paths_of_any_system(edited, expected, module, kind):
    before = dict(vars(pathlib))
    assert detected(edited(adding(call(f"{module}.{kind}", value("C:\\"), value("実験"))))) == expected
    assert vars(pathlib) == before


def test_training_records(edited, expected):
    records = [argparse.Namespace(epochs=3), datetime.datetime.now(datetime.timezone.utc), range(3), {1}, b"", b"x"]
    assert detected(edited(adding(value([*records, torch.device("cuda", 0), torch.float16])))) == expected


@pytest.mark.parametrize("core", [b"numpy.core", b"numpy._core"])
def test_values_of_numpy_1_and_2(tmp_path, core):
    values = [np.float64(0.5), np.float16(2), np.int64(-3), np.bool_(True), np.str_("求愛"), np.str_(""), np.zeros(0)]
    values += [np.arange(6.0).reshape(2, 3).T, np.array(["a", "bc"]), np.arange(3, dtype=">i4")]
    torch.save(values, tmp_path / "values.pt", _use_new_zipfile_serialization=False)
    content = (tmp_path / "values.pt").read_bytes()
    (tmp_path / "values.pt").write_bytes(content.replace(b"numpy._core", core).replace(b"numpy.core", core))
    for loaded, saved in zip(load_checkpoint(whybox.ModelSource(tmp_path / "values.pt")), values, strict=True):
        np.testing.assert_array_equal(loaded, saved)
        assert loaded.dtype.kind == saved.dtype.kind


def test_classes_of_a_package_that_carries_a_copy(edited, expected):
    assert detected(edited(lambda content: content.replace(b"cmodels.", b"cyolov5.models."))) == expected


def test_sets_as_dill_saves_them(edited, expected):
    def as_dill(content):
        assert named("__builtin__.set") in content
        return content.replace(named("__builtin__.set"), call("dill._dill._load_type", value("set")))

    assert detected(edited(as_dill)) == expected


def test_a_path_that_is_not_ascii(written, expected, tmp_path):
    (tmp_path / "実験 1").mkdir()
    assert detected(shutil.copy(written / "n.pt", tmp_path / "実験 1" / "ハエ.pt")) == expected


def test_beside_an_unrelated_models_package_nothing_is_imported_fetched_or_started(written, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "__init__.py").write_text("raise SystemExit('imported')")
    script = f"""
import sys, torch, whybox
seen = []
sys.addaudithook(lambda event, _: event.startswith(("socket.", "subprocess.", "os.system")) and seen.append(event))
whybox.load_model({str(written / "unfinished.pt")!r}, device="cpu")
print(seen, sorted({{"models", "yolov5", "ultralytics"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "[] []", done.stderr


@pytest.mark.parametrize("name", ["classifier", "transformer", "state-dict", "backbone"])
def test_what_is_no_box_detector_is_unsupported(written, name):
    assert refusal(written / f"{name}.pt").code == "model_unsupported"


@pytest.mark.parametrize(("ours", "theirs"), [(b"\nSPPF\n", b"\nSPPCSPC\n"), (b"\nDetect\n", b"\nIDetect\n")])
def test_yolov7_layers_are_unsupported(edited, ours, theirs):
    error = refusal(edited(lambda content: content.replace(ours, theirs)))
    assert error.code == "model_unsupported"
    assert theirs.decode().strip() in error.message


@pytest.mark.parametrize("name", ["n", "legacy"])
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.999])
def test_a_truncated_file(written, tmp_path, name, kept):
    content = (written / f"{name}.pt").read_bytes()
    (tmp_path / "best.pt").write_bytes(content[: int(len(content) * kept)])
    error = refusal(tmp_path / "best.pt")
    assert error.code == "model_load_failed"
    assert "damaged" in error.message


@pytest.mark.parametrize("member", ["data.pkl", "data/0"])
def test_one_flipped_bit(written, tmp_path, member):
    content = bytearray((written / "n.pt").read_bytes())
    with zipfile.ZipFile(written / "n.pt") as archive:
        content[content.index(archive.read(f"n/{member}")) + 100] ^= 1
    (tmp_path / "best.pt").write_bytes(content)
    error = refusal(tmp_path / "best.pt")
    assert error.code == "model_load_failed"
    assert "damaged" in error.message


def payloads(marker):
    """Opcodes that would make the folder `marker` if unpickled in earnest, or are steps towards such a thing."""
    code = f"__import__('os').mkdir({str(marker)!r})"
    config = value({"anchors": 1, "nc": 1, "depth_multiple": 1, "width_multiple": 1, "activation": code})
    network, layer = named("models.yolo.DetectionModel"), make("models.common.Conv")
    method = call("__builtin__.getattr", layer, value("forward"))
    second_build = config + pickle.BUILD
    return {
        "function": call(f"{os.name}.mkdir", value(str(marker))),
        "eval": call("__builtin__.eval", value(code)),
        "function within torch.nn": call("torch.nn.modules.module.torch.save", value(1), value(str(marker))),
        "module within datetime": named("datetime.sys"),
        "constructor that evaluates": call("models.yolo.DetectionModel", config),
        "constructor of a torch layer": call("torch.nn.modules.linear.Linear", value(1), value(1)),
        "constructor as a hook": make("models.common.Conv", _forward_hooks=b"}K\x00" + network + pickle.SETITEM),
        "constructor as a record's __setstate__": make("argparse.Namespace", __setstate__=network) + second_build,
        "constructor as a dictionary's": make("collections.OrderedDict", __setstate__=network) + second_build,
        "attribute": call("__builtin__.getattr", layer, value("__class__")),
        "attribute without __init__": make("__builtin__.getattr", owner=layer, name=value("__class__")),
        "attribute renamed": method + value({"name": "__class__"}) + pickle.BUILD,
        "type of code from dill": call("dill._dill._load_type", value("CodeType")),
        "dill's lookup as a record's": make("argparse.Namespace", __setstate__=named("dill._dill._load_type")),
        "array over raw memory": call("numpy.ndarray", value((1,)), value("O"), value(bytes(8))),
        "array of objects": value(np.array([None])),
        "altered NumPy type": value(np.dtype("i8")) + value((3, "<", None, None, None, -1, -1, 63)) + pickle.BUILD,
    }


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("name", payloads(""))
def test_a_file_that_would_run_code_is_refused(edited, tmp_path, name, legacy):
    edit = adding(payloads(tmp_path / "marker")[name])
    if legacy:
        content = edit(b"\x80\x02}" + value("model") + make("models.yolo.Model") + pickle.SETITEM + pickle.STOP)
        head = [pickle.dumps(part, 2) for part in (torch.serialization.MAGIC_NUMBER, 1001, {})]
        (path := tmp_path / "best.pt").write_bytes(b"".join([*head, content, pickle.dumps([], 2)]))
    error = refusal(path if legacy else edited(edit))
    assert error.code == "model_load_failed"
    assert "Nothing in it was run" in error.message or "was refused" in error.message
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("name", ["function", "eval"])
def test_the_payloads_are_live(tmp_path, name):
    pickle.loads(payloads(tmp_path / "marker")[name] + pickle.STOP)
    assert (tmp_path / "marker").is_dir()


def test_what_other_libraries_allow_is_neither_used_nor_lost(edited):
    with torch.serialization.safe_globals([collections.deque]):
        before = set(torch.serialization.get_safe_globals())
        assert refusal(edited(adding(value(collections.deque())))).code == "model_load_failed"
        assert detected(edited(adding(value(1))))
        assert set(torch.serialization.get_safe_globals()) == before


@pytest.mark.parametrize("member", ["n/other/data.pkl", "n/constants.pkl"])
def test_an_archive_that_torch_would_read_otherwise(written, tmp_path, member):
    """With a decoy before the real pickle, or the mark of TorchScript, which holds code."""
    with zipfile.ZipFile(written / "n.pt") as old, zipfile.ZipFile(tmp_path / "best.pt", "w") as new:
        new.writestr(member, adding(value(1))(old.read("n/data.pkl")))
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert refusal(tmp_path / "best.pt").code == "model_load_failed"
