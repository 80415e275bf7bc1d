"""Models that are folders, options that an adapter declares, and files that are no detector of ours."""

import hashlib
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import cv2
import pytest
from pydantic import Field

import whybox
from support import toy
from support.study import cli, refusal
from whybox.demo._project import DETECTOR
from whybox.hashes import model_sha256
from whybox.settings import Settings
from whybox.store.records import load_recorded_model


class FolderOptions(Settings):
    gain: float = Field(1.0, gt=0, description="Multiplies the score.")
    head: str = Field("main", description="Which head to use.")


def open_folder(source, options):
    score = json.loads((source.path / "config.json").read_bytes())["score"] * options.adapter_option["gain"]
    return whybox.BlackBox(lambda frame: [(*toy.RED_BOX, score * (frame[8:16, 8:16, 2] > 200).mean())], options)


class FolderPlugin:
    WHYBOX_API = 1

    @whybox.hookimpl
    def whybox_adapters(self):
        def accepts(source):
            return source.path is not None and (source.path / "config.json").is_file()

        return [
            whybox.Backend(
                name="folder", description="a folder", accepts=accepts, open=open_folder, options=FolderOptions
            )
        ]


@pytest.fixture
def folder(study, tmp_path):
    whybox.registry.installed().register(FolderPlugin(), "folder")
    (tmp_path / "モデル.v1" / "weights").mkdir(parents=True)
    (tmp_path / "モデル.v1" / "config.json").write_text('{"score": 0.4}')
    (tmp_path / "モデル.v1" / "weights" / "a.bin").write_bytes(b"a")
    return tmp_path / "モデル.v1"


def test_a_folders_hash_is_of_its_files_and_their_names_alone(folder, tmp_path):
    hashes = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in ("config.json", "weights/a.bin")
    }
    expected = hashlib.sha256(json.dumps(hashes, separators=(",", ":")).encode()).hexdigest()
    copy = shutil.copytree(folder, tmp_path / "elsewhere")
    (copy / ".git").mkdir()
    for clutter in (".git/HEAD", "Thumbs.db", ".DS_Store"):
        (copy / clutter).write_text("x")
    assert whybox.load_model(folder).sha256 == model_sha256(copy) == expected
    (copy / "weights" / "a.bin").rename(copy / "weights" / "b.bin")
    assert model_sha256(copy) != expected


def test_a_folder_with_too_many_files_is_refused(folder, monkeypatch):
    monkeypatch.setattr("whybox.hashes.MAX_MODEL_FILES", 2)
    with refusal("invalid_config", "contains only the model"):
        whybox.load_model(folder)


@pytest.mark.parametrize("given", [{"gain": 2}, "gain=2", ("gain=2.0", "head=main")])
def test_an_adapter_gets_its_options_validated(folder, given):
    model = whybox.load_model(folder, adapter_option=given)
    assert model.detect(toy.scene())[0].score == 0.8
    assert model.settings()["adapter_option"] == {"gain": 2.0, "head": "main"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"adapter_option": "gian=2"}, "it has gain, head"),
        ({"adapter_option": "gain=-1"}, "greater than 0"),
        ({"adapter_option": "gain"}, "NAME=VALUE"),
        ({"adapter_option": ["gain=1", "gain=2"]}, "each name once"),
        ({"imgsz": 320}, "does not take the option imgsz"),
        ({"max_det": 3}, "does not take the option max_det"),
        ({"imgsz": "640.5"}, "a whole number from 32"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(folder, options, words):
    with refusal("invalid_config", words):
        whybox.load_model(folder, **options)


def test_a_folder_and_its_options_go_through_a_whole_study(folder, tmp_path):
    cv2.imwrite("a.png", toy.scene())
    assert "--adapter-option gain=...  Multiplies the score." in cli("plugins").stdout
    whybox.init_project("study")
    added = cli("add study a.png", str(folder), "--adapter-option", "gain=2", "--adapter-option", "head=b")
    assert added.exit_code == 0 and "gain=2" in added.stdout
    assert cli("events pick study --count 1").exit_code == 0
    first = whybox.run("study")
    halved = whybox.run("study", adapter_option={"gain": 1})
    assert [run.results[0]["original_score"] for run in (first, halved)] == [0.8, 0.4]
    assert halved.config["model_options"]["adapter_option"] == {"gain": 1, "head": "b"}

    moved = Path(shutil.move(folder, tmp_path / "study"))
    assert {state.status for state in whybox.relink("study") if state.kind == "model"} == {"moved"}
    assert not whybox.Standing(first).changed_inputs
    (moved / "weights" / "a.bin").write_bytes(b"b")
    assert whybox.Standing(first).changed_inputs
    with refusal("missing_data", "has changed since it was added"):
        whybox.run("study")


def test_a_recorded_model_opens_with_an_adapter_that_lacks_its_options(folder):
    class OtherPlugin:
        WHYBOX_API = 1

        @whybox.hookimpl
        def whybox_adapters(self):
            def open_blind(source, options):
                return whybox.BlackBox(lambda frame: [], options)

            return [whybox.Backend(name="other", description="anything", accepts=None, open=open_blind)]

    whybox.registry.installed().register(OtherPlugin(), "other")
    whybox.init_project("study")
    (record,) = whybox.add_files("study", folder, adapter_option="gain=2").models
    record = record.model_copy(update={"options": {**record.options, "imgsz": 320}})
    with refusal("invalid_config", "set it to auto"):
        load_recorded_model(record, adapter="other")
    assert load_recorded_model(record, adapter="other", imgsz="auto").adapter.options.adapter_option == {}


def archive(content):
    def write(path):
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("archive/data.pkl", pickle.dumps(content, 2))

    return write


def holding(*names):
    def write(path):
        for name in names:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text("{}")

    return write


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("best.engine", lambda path: path.write_bytes(b"ftrt"), "a TensorRT engine.*Give the .pt file"),
        ("best.pt", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        ("best.pt", lambda path: path.write_text("\n<!DOCTYPE html><html>"), "a web page"),
        ("best.pt", lambda path: path.touch(), "is empty"),
        ("best.pt", lambda path: shutil.copy(DETECTOR, path), "ONNX export under another name"),
        ("data.yaml", lambda path: path.write_text("nc: 2"), "not a trained model"),
        ("snapshot-200.pt", archive({"model": {"heads.bodypart.heatmap_head.weight": 0}}), "a DeepLabCut snapshot"),
        ("best_ckpt.pth", archive({"model": {"head.obj_preds.0.weight": 0}}), "a YOLOX checkpoint"),
        ("train3", holding("weights/best.pt", "results.csv"), r"Give the weights in it, such as .*best\.pt"),
        ("detr", holding("config.json", "model.safetensors"), "as Hugging Face stores one"),
        ("centroid", holding("training_config.json", "best_model.h5"), "a SLEAP model"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named_for_what_it_is(study, tmp_path, name, write, words):
    write(tmp_path / name)
    with pytest.raises(whybox.WhyboxError, match=words) as caught:
        whybox.load_model(tmp_path / name)
    assert caught.value.code == "model_unsupported" and name in caught.value.message
