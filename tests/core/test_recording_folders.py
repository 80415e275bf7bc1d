"""Nothing in a folder is passed over silently."""

import json

import numpy as np
import pytest
import tifffile

import whybox
import whybox_evaluation
from support import toy
from support.study import cli
from support.toy_study import write_video


@pytest.fixture
def folder(study):
    folder = study.root / "lab"
    write_video(folder / "a.avi", frames=2)
    write_video(folder / "A.MKV", frames=3)
    (folder / "b.mp4").write_bytes(b"no video")
    tifffile.imwrite(folder / "求愛.tif", np.array([toy.scene()[..., ::-1]] * 4), photometric="rgb")
    toy.write_image(folder / "still.png", toy.scene())
    write_video(folder / "day2" / "c.avi", frames=1)
    for name in ("camera.ufmf", "Thumbs.db", "._a.avi"):
        (folder / name).write_bytes(b"x")
    return folder


def test_detect_writes_a_table_for_each_video_and_survives_a_bad_one(study, folder):
    done = cli("detect lab --model paint.toy --out tables --json")
    assert done.exit_code == 1
    rows = {path.name: len(toy.read_rows(path)) for path in (study.root / "tables").iterdir()}
    assert rows == {"a.avi.csv": 4, "A.MKV.csv": 6, "求愛.csv": 8, "lab_images.csv": 2}
    (failure,) = json.loads(done.stdout)["failures"]
    assert failure.startswith("No table for b.mp4")
    assert "not videos or images: camera.ufmf, day2." in done.stderr
    (folder / "b.mp4").unlink()
    assert cli("detect lab --model paint.toy --out tables").stderr.count("--force") == 4
    assert cli("detect lab --model paint.toy --out tables --force").exit_code == 0


def test_the_tables_of_a_folder_find_their_videos(study, folder):
    whybox.detect_folder(whybox.load_model(study.weights), folder, folder)
    whybox.init_project(study.project)
    added = whybox.add_files(study.project, folder)
    names = {source.source_id: source.name for source in added.sources}
    found = {table["path"].name: names[table["sources"][0]] for table in added.tables}
    assert found == {"a.avi.csv": "a.avi", "A.MKV.csv": "A.MKV", "求愛.csv": "求愛.tif", "lab_images.csv": "still.png"}


def test_one_table_is_for_images_and_names_the_videos(folder):
    done = cli("detect lab --model paint.toy --out all.csv")
    assert done.exit_code == 0
    assert all(name in done.stderr for name in ("a.avi", "A.MKV", "b.mp4", "求愛.tif", "Give a folder as --out"))
    done = cli("detect lab/day2 --model paint.toy --out day2.csv")
    assert (done.exit_code, "Give a folder as --out" in done.stderr) == (2, True)


def test_add_names_every_kind_that_it_leaves_out(study, folder):
    for n in range(12):
        (folder / "day2" / f"{n:02}.nd2").write_bytes(b"x")
    whybox.init_project(study.project)
    added = whybox.add_files(study.project, folder, recursive=True)
    assert len(added.sources) == 5
    assert added.notes[0].endswith("detection tables: camera.ufmf, 12 .nd2 files such as day2/00.nd2.")


def test_grab_takes_each_video_of_a_folder(study, folder):
    grabbed = whybox_evaluation.grab(folder, "frames", frames=[1])
    assert [path.name for path in grabbed.files] == ["A.MKV_1.png", "a.avi_1.png", "求愛_1.png"]
    assert grabbed.warnings == ["Left out of lab, as they are not videos: still.png, camera.ufmf, day2."]
    assert [failure.split()[0] for failure in grabbed.failures] == ["b.mp4"]
