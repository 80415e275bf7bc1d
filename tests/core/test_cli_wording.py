"""What a new user reads on the terminal."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

import whybox
from support import toy
from support.study import cli, refusal
from whybox.demo._project import run_demo

QUICK = "--patch-size 4 --stride 4 --region box"


def test_no_command_is_described_by_half_a_sentence():
    assert "..." not in cli("--help").stdout.partition("Commands:")[2]


def test_options_stand_under_headings():
    sections = {text.partition(":")[0]: text for text in cli("run --help").stdout.split("\n\n")}
    places = {
        "--resume": "Options",
        "--min-score": "Event filters",
        "--conf": "Model options",
        "--patch-size": "Settings of occlusion",
        "--layer": "Settings of other methods",
    }
    assert all(f"\n  {option} " in sections[heading] for option, heading in places.items())


def test_add_counts_what_it_was_given_and_names_options_as_they_are_typed(study):
    cli("init study")
    assert cli("add study scene.png").stdout.endswith("Added to study: 1 image.\n")
    shown = cli("add study paint.toy --conf 0.5").stdout
    assert "conf 0.5, iou 0.45" in shown and shown.endswith("Added to study: 1 model.\n")


def test_many_events_take_a_line_each_and_share_one_for_the_checks(study):
    for name in "abc":
        study.explain(source=toy.write_image(study.root / f"{name}.png", toy.scene()))
    _, *events, checks, pictures, _ = cli(f"run study {QUICK}").stdout.splitlines()
    assert [line[:7] for line in events] == [f"ev-000{number}" for number in range(1, 7)]
    assert checks == "At worst: found again at IoU 1.000, the unchanged frame changes the score by 0"
    assert len(list((study.root / pictures.removeprefix("The pictures are in ")).glob("*.png"))) == 6


def test_doctor_sums_up_a_sound_project(study):
    study.explain()
    lines = [line.split(maxsplit=1) for line in cli("doctor study").stdout.splitlines()]
    assert lines == [["ok", "project study, with 2 events"], ["ok", "unchanged: 1 image, 1 model"]]


def test_doctor_gives_one_line_to_files_that_moved_together(study):
    study.explain()
    (drive := study.root / "drive").mkdir()
    study.image.rename(drive / "scene.png"), study.weights.rename(drive / "paint.toy")
    (line,) = cli("doctor study").stdout.splitlines()[1:]
    assert line.endswith(f" 1 image, 1 model have moved to {drive}; project.json now says so.")


def test_doctor_names_what_no_font_can_draw(study):
    whybox.init_project("study")
    whybox.add_files("study", toy.write_image(study.root / "a\u0378.png", toy.scene()))
    assert "No font has all the letters of a\u0378.png" in cli("doctor study").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_the_demo_refuses_a_temporary_folder_that_would_crash_opencv(tmp_path, monkeypatch):
    (folder := tmp_path / os.fsdecode(b"\x8b\x81")).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with refusal("output_failed", "TMPDIR"):
        run_demo(tmp_path / "demo")


def test_add_says_which_methods_a_model_allows(study):
    cli("init study")
    assert "allows the methods occlusion, gradcam" in cli("add study paint.toy").stderr
    methods = whybox.load_model(lambda frame: []).methods
    assert "occlusion" in methods and "gradcam" not in methods


def test_a_video_is_not_taken_for_its_first_frame(study):
    with refusal("invalid_config", "is a video"):
        toy.live().detect(toy.write_clip(study.root / "clip.avi", [toy.scene()] * 2))


def test_a_project_that_is_opened_again_shows_edits_and_shares_no_changes(study):
    study.explain()
    first = whybox.Project.open("study")
    assert repr(first).startswith("<Project of 1 source, 1 model, 2 events")
    first.remove_events(["ev-0001"])
    assert list(whybox.Project.open("study").events) == ["ev-0001", "ev-0002"]
    study.edit_events(note="seen")
    assert {event.note for event in whybox.list_events("study")} == {"seen"}


def test_lost_files_are_not_each_compared_with_all(study, monkeypatch):
    (study.root / "old").mkdir()
    for size in range(1, 41):
        toy.write_image(study.root / "old" / f"{size}.bmp", np.zeros((size, 4, 3), np.uint8))
    whybox.init_project("study"), whybox.add_files("study", "old")
    for path in list((study.root / "old").iterdir()):
        path.rename(path.with_stem(f"new{path.stem}"))
    asked, is_file = [], Path.is_file
    monkeypatch.setattr(Path, "is_file", lambda path: asked.append(path) or is_file(path))
    assert {state.status for state in whybox.relink("study", dry_run=True)} == {"moved"} and len(asked) < 400
