"""Text and YORU configs, as people save them."""

import pytest

from support.study import refusal
from whybox import text
from whybox.store.yoru_config import read_yoru_config

JAPANESE = ["求愛", "交尾", "ハエ", "翅", "オス\r\nメス", "羽ばたき", "①求愛", "雄\r\n雌"]
WESTERN = ["Männchen", "mâle\r\nfemelle", "größe", "µm", "côté", "été", "Öl", "l\u2019aile", "ação", "20 °C"]
SAVED = {"cp932": JAPANESE, "cp1252": WESTERN} | dict.fromkeys(["utf-8", "utf-8-sig", "utf-16"], JAPANESE + WESTERN)


def streamed(path):
    with text.open_user_text(path) as file:
        return file.read()


@pytest.mark.parametrize("encoding", SAVED)
def test_short_files_are_read_right(tmp_path, encoding):
    for name in SAVED[encoding]:
        for content in (name, f"fly\r\n{name}\r\n", f"video,unit_id\r\na.mp4,{name}\r\n"):
            (tmp_path / "a").write_bytes(content.encode(encoding))
            assert text.read_user_text(tmp_path / "a") == streamed(tmp_path / "a") == content


@pytest.mark.parametrize(("name", "encoding"), [("単独", "cp932"), ("æg", "cp1252")])
def test_a_doubt_is_refused_unless_the_models_names_tell(tmp_path, name, encoding):
    (tmp_path / "a").write_bytes(name.encode(encoding))
    with refusal("invalid_config", f"Cannot tell.*{name}.*UTF-8"):
        text.read_user_text(tmp_path / "a")
    assert text.read_user_text(tmp_path / "a", expect=["fly", name]) == name


@pytest.mark.parametrize("content", ["求爱".encode("gbk"), "муха".encode("cp1251"), "fly".encode("utf-16-le")])
def test_other_encodings_are_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with refusal("invalid_config", "Cannot tell"):
        text.read_user_text(tmp_path / "a")


def test_long_files(tmp_path, monkeypatch):
    path, filler = tmp_path / "a", b"fly\n" * 200_000
    path.write_bytes(filler + "求愛\n".encode("cp932"))
    assert streamed(path).endswith("fly\n求愛\n")
    path.write_bytes("求愛\n".encode() + filler + "求愛\n".encode("cp932"))
    with refusal("invalid_config", "does not go on so"):
        streamed(path)
    monkeypatch.setattr(text, "MAX_USER_TEXT_BYTES", 1000)
    with refusal("invalid_config", "over the limit"):
        text.read_user_text(path)


def config(folder, content):
    (folder / "config.yaml").write_bytes(content.encode("cp932"))
    return read_yoru_config(folder)


def test_a_config_from_windows_in_a_moved_folder(tmp_path):
    (data := tmp_path / "model_evaluation" / "data").mkdir(parents=True)
    (best := tmp_path / "exp" / "weights" / "best.pt").parent.mkdir(parents=True)
    best.touch(), (tmp_path / "yolov5s.pt").touch()
    read = config(
        tmp_path,
        "path: C:\\実験\\new\nobb: true\nnc: 3\nnames: [求愛, no, 01]\nweights: yolov5s.pt\n"
        "evaluate_data_dir: c:\\実験\\new/model_evaluation\\data\nevaluate_result_dir: C:\\実験\\new\\gone\n",
    )
    assert (read.task, read.class_names) == ("obb", {0: "求愛", 1: "no", 2: "01"})
    assert (read.locate("evaluate_data_dir"), read.locate("evaluate_result_dir")) == (data.resolve(), None)
    assert read.trained_weights() == [best]


def test_a_copied_project_uses_its_own_files(tmp_path):
    for name in ("old", "copy"):
        (tmp_path / name / "train").mkdir(parents=True)
    read = config(tmp_path / "copy", f"path: '{tmp_path / 'old'}'\ntrain: '{tmp_path / 'old' / 'train'}'")
    assert read.locate("train") == (tmp_path / "copy" / "train").resolve()


def test_a_python_tag_runs_nothing(tmp_path):
    read = config(tmp_path, f"path: .\nx: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert read.task == "detect" and not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('path: "C:\\Users"', "line 1.*single quotes"),
        ('path: "C:\\new\\table"', "no path"),
        ("names: a, b", "not a list"),
        ("nc: 3\nnames: [a, b]", "nc does not agree"),
        ("path: .\ntask: segment", "neither detect nor obb"),
        ("- a", "none of YORU's keys"),
    ],
)
def test_a_bad_config_is_named(tmp_path, content, cause):
    with refusal("invalid_config", f"config.yaml.*{cause}"):
        config(tmp_path, content).locate("path")
