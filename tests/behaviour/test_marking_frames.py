"""Samples on the disk, and labels that may or may not correct a share."""

import json
import shutil

import cv2
import pytest
from pytest import approx

import whybox
from support.behaviour import make_project, song, table_of, write_video
from support.study import cli, refusal
from whybox_behaviour import Sample, behaviour, draw_sample

PATTERNS = {"a": "#" * 20 + "." * 20, "b": "." * 30 + "5" * 10}


@pytest.fixture
def project(tmp_path):
    """The truth is the first ten frames of each video."""
    return make_project(tmp_path, PATTERNS)


def mark_all(sample):
    for frame in sample.unmarked:
        frame.picture.rename(sample.folder / ("yes" if frame.frame < 10 else "no") / frame.picture.name)


def test_draw_mark_and_draw_more(project):
    assert "12 are to mark" in cli("behaviour --draw 12", project).stdout
    sample = Sample(project / "behaviour" / "sample-song")
    assert cv2.imread(str(sample.frames[0].picture)).shape == (32, 32, 3)
    assert "corrected" not in song(project)["overall"]
    mark_all(sample)
    first = song(project)["overall"]
    assert first["n_marked"] == 12 and first["low"] < first["corrected"] < first["high"]

    larger = draw_sample(project, "song", 99)
    assert [frame[:3] for frame in larger.frames[:12]] == [frame[:3] for frame in sample.frames]
    larger.mark(13, True)
    assert song(project)["overall"] == first, "a round counts only when all of it is marked"
    assert "67 frames still to mark" in behaviour(project, sweep=False).warnings[0]
    larger.mark(13, None)
    mark_all(larger)
    assert song(project)["overall"] == approx(
        {"detector": 0.375, "corrected": 0.25, "low": 0.25, "high": 0.25, "n_marked": 80, "more_needed": 0}
    )


def test_answers_outlast_their_pictures_and_a_new_detector(project, tmp_path):
    sample = draw_sample(project, "song", 20, folder=tmp_path / "求愛")
    sample.frames[0].picture.unlink()
    assert "--draw 20" in behaviour(project, labels=sample.folder, sweep=False).warnings[0]
    mark_all(draw_sample(project, "song", 20, folder=sample.folder))
    before = song(project, labels=sample.folder)["overall"]
    shutil.rmtree(sample.folder / "no")
    assert song(project, labels=sample.folder)["overall"] == before

    for name in PATTERNS:
        (tmp_path / "data" / f"{name}.csv").write_text(table_of([0.9] * 10))
    assert song(project, labels=sample.folder)["overall"]["corrected"] == approx(0.25)
    with refusal("invalid_config", "no frames can be added"):
        draw_sample(project, "song", 30, folder=sample.folder)


def test_a_sample_says_nothing_of_frames_that_it_was_not_drawn_from(project, tmp_path):
    mark_all(draw_sample(project, "song", 12))
    (tmp_path / "c.csv").write_text(table_of([0.9]))
    whybox.add_files(project, [write_video(tmp_path / "c.mkv", [0, 100]), tmp_path / "c.csv"])
    result = behaviour(project, sweep=False)
    assert result.table("corrected") == [] and "all frames of c" in result.warnings[0]
    assert "corrected" in song(project, video=["a", "b"])["overall"]


def test_a_muddled_folder_is_refused(project, tmp_path):
    sample = draw_sample(project, "song", 10)
    picture = sample.frames[0].picture
    shutil.copy(picture, sample.folder / "yes" / f"{picture.stem} - Copy.png")
    assert Sample(sample.folder).frames[0].answer is True
    shutil.copy(picture, sample.folder / "no")
    with refusal("invalid_config", "both yes and no"):
        song(project)
    (sample.folder / "no" / picture.name).rename(sample.folder / "no" / "0001-zzzz.png")
    with refusal("invalid_config", "no picture of this sample"):
        song(project)
    (sample.folder / "sample.json").write_text("[]")
    with refusal("invalid_config", "damaged"):
        song(project)
    with refusal("invalid_config", "has other files"):
        draw_sample(project, "song", 10, folder=tmp_path / "data")


@pytest.fixture
def labels(tmp_path):
    """Of every fourth frame. The list of classes has another order than the detector's."""
    (folder := tmp_path / "labels").mkdir()
    (folder / "classes.txt").write_bytes(b"walk\r\r\nSong\r\n")
    for name in PATTERNS:
        for frame in range(0, 40, 4):
            (folder / f"{name}_{frame}.txt").write_text(f"{int(frame < 10)} 0.5 0.5 0.2 0.2\n")
    return folder


def test_random_labels(project, labels):
    with refusal("invalid_config", "--random-labels"):
        song(project, labels=labels)
    overall = song(project, labels=labels, random_labels=True)["overall"]
    assert overall["n_marked"] == 20 and overall["corrected"] == approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model-labelled.json", json.dumps({"a_4.txt": {"1 0.5 0.5 0.2 0.2": "best.pt"}}), "a model's boxes"),
        ("chosen-frames.json", json.dumps({"version": 1, "frames": {"b_8.png": {}}}), "A model chose b_8"),
        ("a_5.png", "", "no label file for a_5.png"),
        ("a_40.txt", "", "has 40 frames"),
        ("z_1.txt", "", "no video or image z"),
        ("a_5.txt", "\nsong 0.5 0.5 0.2 0.2", "a_5.txt, line 2"),
    ],
)
def test_labels_that_cannot_correct(project, labels, name, content, cause):
    (labels / name).write_text(content)
    with pytest.raises(whybox.WhyboxError, match=cause):
        song(project, labels=labels, random_labels=True)


def test_labels_of_only_one_video_are_no_random_sample(project, labels):
    for frame in range(40):
        (labels / f"b_{frame}.txt").unlink(missing_ok=True)
        (labels / f"a_{frame}.txt").write_text("")
    with refusal("invalid_config", "only 1 of 2 videos"):
        song(project, labels=labels, random_labels=True)
