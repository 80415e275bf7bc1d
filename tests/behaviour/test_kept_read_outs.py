"""A project keeps each result, and knows when it is out of date."""

import os
import shutil

import pytest

import whybox
from support import lab
from support.behaviour import HEADER, make_project, scores_of, table_of, write_video
from support.study import refusal
from whybox.study.kept import MadeFrom, kept_result, kept_results
from whybox_behaviour import behaviour, draw_sample, keeping, load_detections

VIDEOS = {"a": "...#####..44..##....", "b": "##########..........", "c": "...................."}


@pytest.fixture
def study(tmp_path):
    return make_project(tmp_path, VIDEOS, groups={"a": "wt", "b": "wt", "c": "mut"})


def kept(study, **options):
    return behaviour(study, sweep=False, **options).kept


def test_no_result_replaces_another_and_the_same_one_is_kept_once(study):
    wide = kept(study)
    assert kept(study).result_id == wide.result_id
    narrow = kept(study, video="a", threshold=0.5)
    assert behaviour(load_detections(study)).kept is None and kept(study, threshold=0.7, keep=False) is None
    assert [it.result_id for it in kept_results(study, "behaviour")] == [narrow.result_id, wide.result_id]
    assert keeping.main_result(kept_results(study)).result_id == wide.result_id
    assert (wide.title, wide.model_names) == ("song in 3 videos, threshold 0.25", "the detection tables")
    shutil.rmtree(study.parent / "data")
    again = kept_result(study, wide.result_id)
    assert again.document()["classes"]["song"]["overall"]["detector"] == pytest.approx(19 / 60)
    assert again.answer[0].startswith("The detector finds song for 31.7% of the time")
    assert keeping.figures(again)[0].png.startswith(b"\x89PNG") and "videos.csv" in again.files()


def edit_table(study):
    """It keeps its size and its time, as on a drive that counts in two seconds."""
    path = study.parent / "data" / "a.csv"
    before = path.stat()
    path.write_text(path.read_text().replace("0.4", "0.2"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def regroup(study):
    with whybox.Project.editing(study) as project:
        project.update("src-001", group="mut")


def add_table(study):
    (path := study.parent / "a.csv").write_text(table_of(scores_of("##")))
    whybox.add_files(study, path)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (edit_table, "The detection tables have changed: a.csv."),
        (add_table, "Given other detection tables since: a.mkv."),
        (regroup, "The table of animals has changed."),
        (lambda study: (study.parent / "scored.csv").unlink(), "The scorings have changed: scored.csv."),
        (lambda study: write_video(study.parent / "data" / "c.mkv", [0, 100]), "Changed since: c.mkv."),
        (lambda it: whybox.add_files(it, write_video(it.parent / "d.mkv", [0])), "Added to the project since: d.mkv."),
        (lambda study: whybox.remove(study, ["src-001"]), "Removed from the project since: a.mkv."),
        (lambda study: draw_sample(study, "song", 10), "The marks have changed."),
    ],
)
def test_it_says_why_it_is_out_of_date(study, change, reason):
    os.utime(study.parent / "data" / "a.csv")
    (scoring := study.parent / "scored.csv").write_text("video,behaviour,start,stop\na,song,0,1\n")
    result = kept(study, scoring=scoring)
    assert result.out_of_date() == []
    change(study)
    assert result.out_of_date() == [reason]


def test_a_result_names_its_model_goes_with_it_and_knows_when_the_weights_change(study):
    weights = shutil.copy(lab.DETECTOR, study.parent / "best.onnx")
    whybox.add_files(study, weights)
    whybox.add_files(study, weights, conf=0.5)
    result = kept(study, model="mdl-002", video="c")
    usual, strict = whybox.Project.open(study).models.values()
    assert (result.model_names, result.is_of(usual), result.is_of(strict)) == ("best.onnx", False, True)
    whybox.remove(study, ["mdl-002"])
    assert kept_results(study) == []
    whybox.undo_removal(study)
    assert result.out_of_date() == []
    weights.write_bytes(b"trained again")
    assert result.out_of_date() == ["The file of best.onnx (mdl-002) has changed."]


def test_weights_that_were_trained_again_after_they_were_loaded_are_a_change(study):
    weights = shutil.copy(lab.DETECTOR, study.parent / "best.onnx")
    model = whybox.load_model(weights)
    weights.write_bytes(b"trained again")
    os.utime(weights, (1e9, 1e9))
    project = whybox.Project.open(study)
    noted = MadeFrom(project)
    noted.model(model)
    assert noted.changes(project) == ["The file of best.onnx has changed."]


def test_a_picture_that_is_moved_by_hand_is_a_change_but_a_moved_project_is_none(study):
    sample = draw_sample(study, "song", 10)
    for frame in sample.frames:
        frame.picture.rename(sample.folder / "yes" / frame.picture.name)
    result = kept(study)
    assert result.settings["corrected"] == ["song"] and result.out_of_date() == []
    assert kept_results(shutil.copytree(study, study.with_name("moved")))[0].out_of_date() == []
    name = sample.frames[0].picture.name
    (sample.folder / "yes" / name).rename(sample.folder / "no" / name)
    assert result.out_of_date() == ["The marks have changed."]


def test_a_damaged_result_is_never_current_and_can_be_removed(study):
    first, second = kept(study), kept(study, threshold=0.5)
    (first.folder / "made-from.json").write_text("[]")
    (second.folder / "kept.json").write_text('{"version": 2}')
    assert "is damaged" in first.out_of_date()[0] and len(kept_results(study)) == 1
    items = whybox.list_items(study, "read-out")
    assert [item.detail for item in items] == ["damaged"] * 2
    whybox.remove(study, [item.id for item in items])
    with refusal("missing_data", "has no result"):
        kept_result(study, first.result_id)
    assert kept(study).out_of_date() == []


def test_a_project_that_cannot_keep_it_is_still_measured(study):
    (study / "validation").write_text("")
    result = behaviour(study, sweep=False)
    assert result.kept is None and result.warnings[-1].startswith("The project does not keep this result. Cannot write")


@pytest.mark.parametrize(("rows", "is_refused"), [(7, True), (8, False), (12, False), (13, True), (100, True)])
def test_a_log_must_be_as_long_as_its_video(tmp_path, rows, is_refused):
    log = "frame,total_time\n" + "".join(f"{n},{n / 5}\n" for n in range(rows))
    tables = {"r_log.csv": log, "r_vid.csv": f"{HEADER}\n3,1.5,1.5,9.5,9.5,0.9,0,song\n"}
    study = make_project(tmp_path, {"r_vid": "." * 10}, tables=tables)
    if is_refused:
        with refusal("invalid_config", f"frames 0 to {rows - 1}, but r_vid.mkv has 10 frames"):
            load_detections(study)
    else:
        assert load_detections(study).recordings[0].edges[-1] == pytest.approx(2)
