"""Text and YORU configs, as people save them."""

import random

import pytest

import whybox
from support.study import refusal
from support.toy_study import write_video
from whybox import text
from whybox.store.yoru_config import read_yoru_config
from whybox.study._table_frames import name_classes, place_table

JAPANESE = ["求愛", "交尾", "ハエ", "単独", "頭", "オス\r\nメス", "羽ばたき", "①求愛", "雄\r\n雌"]
WESTERN = ["Männchen", "mâle\r\nfemelle", "größe", "µm", "côté", "été", "Öl", "l\u2019aile", "ação", "20 °C"]
CODE_PAGES = {"cp932": JAPANESE, "cp1252": WESTERN, "cp1250": ["křídlo", "głowa", "nőstény"], "cp1251": ["муха"]}
EVERY_NAME = ["翅", *(name for names in CODE_PAGES.values() for name in names)]
SAVED = CODE_PAGES | dict.fromkeys(["utf-8", "utf-8-sig", "utf-16"], EVERY_NAME)


def streamed(path):
    with text.open_user_text(path) as file:
        return file.read()


@pytest.mark.parametrize("encoding", SAVED)
def test_short_files_are_read_right(tmp_path, encoding):
    for name in SAVED[encoding]:
        for content in (name, f"fly\r\n{name}\r\n", f"video,unit_id\r\na.mp4,{name}\r\n"):
            (tmp_path / "a").write_bytes(content.encode(encoding))
            assert text.read_user_text(tmp_path / "a") == streamed(tmp_path / "a") == content


@pytest.mark.parametrize(("name", "encoding"), [("křídlo", "cp1250"), ("求愛", "cp932"), ("Männchen", "cp1252")])
@pytest.mark.parametrize(("before", "rows"), [(0, 1), (0, 500), (900, 2)])
def test_a_name_is_read_right_among_many_numbers(tmp_path, name, encoding, before, rows):
    content = "frame,x1,y1,x2,y2,confidence,class,class_name\n"
    content += "0,1,2,30,40,0.9,0,walking\n" * before + f"1,1,2,30,40,0.9,1,{name}\n" * rows
    (tmp_path / "a").write_bytes(content.encode(encoding))
    assert text.read_user_text(tmp_path / "a") == streamed(tmp_path / "a") == content


def test_valid_utf8_is_always_read_as_utf8():
    draw = random.Random(0)
    openings = ["", "MZ", "PAR1", "%PDF-", "+AGE-", "\x1b$B", '<?xml version="1.0" encoding="windows-1252"?>']
    codes = [*range(1, 0x500), *range(0x3040, 0x3100), 0x6C42, 0x1F41D]
    for _ in range(3000):
        content = draw.choice(openings) + "".join(map(chr, draw.choices(codes, k=draw.randrange(5))))
        assert text.decode(content.encode(), "a") == content


@pytest.mark.parametrize("content", [b"\x98\x81", "fly".encode("utf-16-le"), b"fly\n\0\0\0", b"\xff\xfea\0b"])
def test_what_is_no_text_is_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with refusal("invalid_config", "Cannot tell.*UTF-8"):
        text.read_user_text(tmp_path / "a")


def test_a_misread_name_that_matches_nothing_is_put_down_to_the_encoding(study):
    video = write_video(study.root / "ķermenis.avi", frames=1)
    whybox.init_project(study.project)
    whybox.add_files(study.project, [video])
    table = study.root / "animals.csv"
    table.write_bytes("video,unit_id\nķermenis,a\n".encode("cp1257"))
    with refusal("invalid_config", "has no video.*text encoding.*Save the file as UTF-8"):
        whybox.add_files(study.project, units=table)
    assert text.encoding_hint("fly") == ""


def test_a_tables_unknown_image_and_class_are_put_down_to_the_encoding(study):
    whybox.init_project(study.project)
    whybox.add_files(study.project, study.image)
    rows = [f"{name},8,8,16,16,0.9,0,žiurkė\n" for name in (study.image.name, "ķermenis.png")]
    path = study.root / "found.csv"
    path.write_bytes(("file_name,x1,y1,x2,y2,confidence,class,class_name\n" + "".join(rows)).encode("cp1257"))
    table = place_table(whybox.Project.open(study.project), path)
    name_classes(table, {0: "žiurkė"})
    assert ["text encoding" in note for note in table.notes] == [True, True]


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
