"""Names that a shell or a system might take for something else."""

import os
import sys
from pathlib import Path

import pytest

import whybox
from support import toy
from support.study import refusal
from support.toy_study import start, true_rows, write_table, write_video
from whybox import files


def test_patterns_are_left_to_the_program(study):
    start(study)
    for place, name in enumerate(("day[1]/a", "day[2]/b", "day1/c")):
        write_video(Path(f"{name}.avi"), frames=1, shade=place)
        write_table(f"{name}.csv", true_rows(1))
    assert [source.name for source in whybox.add_files("study", "day[*]/*.avi").sources] == ["a.avi", "b.avi"]
    assert len(whybox.import_events("study", "day[*/*.csv", verify=False).events) == 4


def test_a_name_with_a_tilde_is_no_home(study, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(study.root / "me"))
    monkeypatch.setenv("USERNAME", "me")
    assert files.full_path("~a.mp4") == study.root / "~a.mp4"
    assert files.full_path("~/a.mp4") == study.root / "me" / "a.mp4"
    assert whybox.init_project("~study").root == study.root / "~study"


@pytest.mark.parametrize("event_id", ["EV-0001", "aux.1", "COM1.a"])
def test_an_id_that_would_name_another_file_or_a_device(study, event_id):
    study.explain()
    path = study.project / "events.csv"
    path.write_bytes(path.read_bytes().replace(b"ev-0002", event_id.encode()))
    with refusal("invalid_config", f"line 3: event_id is '{event_id}'"):
        whybox.Project.open("study")


def test_a_whole_drive_is_added_without_its_recycle_bin(study):
    start(study)
    for folder in ("$RECYCLE.BIN/S-1-5", "System Volume Information", "b", "a/old"):
        toy.write_image(study.root / "E" / folder / "x.png", toy.scene())
    added = whybox.add_files("study", "E", recursive=True).sources
    assert [Path(source.path).parent.name for source in added] == ["old", "b"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_video_from_a_zip_file_with_cp932_names(study):
    path = write_video(study.root / "a.avi", frames=1).rename(os.fsdecode("求愛.avi".encode("cp932")))
    with refusal("missing_data", "not Unicode. Rename"):
        whybox.open_media(path)
