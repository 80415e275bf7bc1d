"""What Windows does differently, imitated."""

import errno
import itertools
import ntpath
import os
import sys
from pathlib import Path

import click
import pytest

import whybox
from support import toy
from support.study import outcomes, refusal
from support.toy_study import start, true_rows, write_table, write_video
from whybox import files
from whybox.cli import main


@pytest.fixture
def scanner(monkeypatch):
    """Makes all but each `period`-th renaming, appending or reading of a whole file fail, as if it were held open."""
    monkeypatch.setattr(files, "_PAUSES_S", (0, 0))

    def hold(period):
        def held(real, when):
            turns = itertools.count(1)

            def attempt(path, *arguments, **options):
                if when(path, *arguments) and next(turns) % period:
                    raise PermissionError(errno.EACCES, "The file is being used by another process")
                return real(path, *arguments, **options)

            return attempt

        monkeypatch.setattr(Path, "replace", held(Path.replace, lambda *_: True))
        monkeypatch.setattr(Path, "open", held(Path.open, lambda path, mode="r", *_: mode == "ab"))
        monkeypatch.setattr(Path, "read_bytes", held(Path.read_bytes, lambda path: path.suffix == ".json"))

    return hold


def test_files_that_a_virus_scanner_holds_for_a_moment(study, scanner):
    scanner(3)
    assert outcomes(study.explain()) == ["ok", "ok"]


def test_a_file_that_stays_open_is_left_as_it_was(study, scanner):
    before = study.files()
    scanner(4)
    with refusal("output_failed", "paint.toy.*close any program"):
        files.write_atomically({study.weights: b"new"})
    assert study.files() == before


def test_arguments_are_not_expanded(study, monkeypatch):
    start(study)
    for name in ("fly1.png", "fly[1].png"):
        toy.write_image(study.root / name, toy.scene())
    monkeypatch.setattr(click.core, "os", type("Windows", (), {**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["whybox", "add", "study", "fly[1].png"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert [source.name for source in whybox.Project.open("study").sources.values()] == ["fly[1].png"]


def test_patterns_are_left_to_the_program(study):
    start(study)
    for place, name in enumerate(("day[1]/a", "day[2]/b", "day1/c")):
        write_video(Path(f"{name}.avi"), frames=1, shade=place)
        write_table(f"{name}.csv", true_rows(1))
    assert [source.name for source in whybox.add_files("study", "day[*]/*.avi").sources] == ["a.avi", "b.avi"]
    assert len(whybox.import_events("study", "day[*/*.csv", verify=False).events) == 4


def test_a_name_with_a_tilde_is_no_home(study, monkeypatch):
    monkeypatch.setenv("USERPROFILE", str(study.root / "me"))
    monkeypatch.setenv("USERNAME", "me")
    monkeypatch.setattr(os.path, "expanduser", ntpath.expanduser)
    assert files.full_path("~a.mp4") == study.root / "~a.mp4"
    assert files.full_path("~/a.mp4") == study.root / "me" / "a.mp4"
    assert whybox.init_project("~study").root == study.root / "~study"


def test_a_name_in_another_letter_case_is_the_same_source(study, monkeypatch):
    study.explain()
    real = os.path.realpath  # which on Windows gives the spelling on the disk
    monkeypatch.setattr(os.path, "realpath", lambda path, **_: real(path).replace("SCENE.PNG", "scene.png"))
    assert [source.source_id for source in whybox.add_files("study", "SCENE.PNG").sources] == ["src-001"]
    assert study.explain(source="SCENE.PNG").config["events"] == ["ev-0001", "ev-0002"]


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


@pytest.mark.parametrize(
    ("number", "name", "remedy"), [(errno.ENOENT, "a" * 260, "too long"), (errno.EINVAL, "why?", "cannot have any of")]
)
def test_a_path_that_windows_refuses(number, name, remedy):
    with refusal("output_failed", remedy), whybox.errors.writing(name):
        raise OSError(number, os.strerror(number), name)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_video_from_a_zip_file_with_cp932_names(study):
    path = write_video(study.root / "a.avi", frames=1).rename(os.fsdecode("求愛.avi".encode("cp932")))
    with refusal("missing_data", "not Unicode. Rename"):
        whybox.open_media(path)
