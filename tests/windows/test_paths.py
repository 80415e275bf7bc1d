"""Names as Windows takes them."""

import sys

import pytest

import whybox
from support import toy
from support.study import refusal
from support.systems import only_on_windows
from support.toy_study import start
from whybox.cli import main

pytestmark = only_on_windows


def test_arguments_are_not_expanded(study, monkeypatch):
    """click would expand them on Windows."""
    start(study)
    for name in ("fly1.png", "fly[1].png", "%OS%.png"):
        toy.write_image(study.root / name, toy.scene())
    monkeypatch.setattr(sys, "argv", ["whybox", "add", "study", "fly[1].png", "%OS%.png"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert [source.name for source in whybox.Project.open("study").sources.values()] == ["fly[1].png", "%OS%.png"]


def test_a_name_in_another_letter_case_is_the_same_source(study):
    study.explain()
    assert [source.source_id for source in whybox.add_files("study", "SCENE.PNG").sources] == ["src-001"]
    assert study.explain(source="SCENE.PNG").config["events"] == ["ev-0001", "ev-0002"]


@pytest.mark.parametrize(
    ("name", "remedy"), [("a" * 260, "too long"), ("why?", "cannot have any of")], ids=["long", "?"]
)
def test_a_name_that_windows_refuses(study, name, remedy):
    with refusal("output_failed", remedy):
        whybox.init_project(name)
    with refusal("output_failed", remedy):
        whybox.files.write_atomically({study.root / name: b""})


def test_a_project_on_another_drive_than_its_files(study):
    """Under Wine the checkout is on drive Z, and temporary folders are on drive C."""
    from whybox.demo._project import DETECTOR

    if DETECTOR.drive.lower() == study.root.drive.lower():
        pytest.skip("whybox and the temporary folder are on one drive")
    whybox.init_project("study")
    whybox.add_files("study", [study.image, DETECTOR])
    study.project.rename("moved")
    (model,) = whybox.Project.open("moved").models.values()
    assert DETECTOR.samefile(model.path)
