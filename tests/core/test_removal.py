"""Listing, naming and removing what is in a project, and undoing that."""

import json
import os
import shutil
from pathlib import Path

import pytest

import whybox
from support import toy, yoru_explain
from support.study import cli, refusal
from support.toy_study import answer, start, true_rows, write_table, write_video
from whybox.files import locked
from whybox.store import _removed


@pytest.fixture
def run(study):
    """A run of ev-0001 and ev-0002 of a.avi, and ev-0003 and ev-0004 of b.avi. a.avi has a table."""
    start(study, "a.avi", "b.avi")
    whybox.add_files("study", write_table("a.csv", true_rows()))
    whybox.pick_events("study", class_=0, count=2, per="video", scan=4)
    return study.again(baseline="constant")


def ids(kind):
    return [item.id for item in whybox.list_items("study", kind)]


def state(study):
    """All files. Of project.json, all but the counters."""
    files = study.files()
    document = json.loads(files.pop(study.project / "project.json"))
    assert not any(document.pop("removed", {}).values())
    return files, {key: value for key, value in document.items() if not key.startswith("last_")}


@pytest.mark.parametrize("name", ["a.avi", "src-002", "paint.toy", "ev-0002", "a.csv", "run"])
def test_undo_gives_back_every_byte(study, run, name):
    study.edit_events(note="'=1+1 求愛", mine="x")
    before = state(study)
    listed = whybox.list_items("study")
    removal = whybox.remove("study", run.run_id if name == "run" else name)
    assert len(whybox.list_items("study")) < len(listed)
    own = {path: content for path, content in before[0].items() if study.project not in path.parents}
    assert own.items() <= study.files().items()
    assert whybox.list_removals("study") == [removal]
    assert whybox.undo_removal("study") == removal
    assert state(study) == before
    assert whybox.list_removals("study") == []


def test_a_removed_video_is_gone_for_every_command(study, run):
    made_from = whybox.Standing(run).made_from()
    Path("a.avi").unlink()
    assert cli("doctor study").exit_code == 1
    assert "This also removes 1 table and 2 events. 1 run stays, but is then out" in cli("remove study a.avi").output
    assert "a.avi" not in cli("doctor study").output
    assert {event.source_id for event in whybox.pick_events("study", count=3, scan=4).events} == {"src-002"}
    assert {row["video_id"] for row in study.again(config=run).results} == {"src-002"}
    standing = whybox.Standing(run)
    assert sorted(standing.left_out(all_events=True)) == ["ev-0001", "ev-0002"]
    assert standing.changes_since(made_from)
    with refusal("invalid_config", "a.avi has been removed"):
        whybox.pick_events("study", video="a.avi")
    Path("units.csv").write_text("video,unit_id\na.avi,m1\nb.avi,m2\n")
    assert [source.unit_id for source in whybox.add_files("study", units="units.csv").sources] == ["m2"]
    assert yoru_explain.open_and_save(study.project) > 0


def test_a_model_takes_its_events_and_runs_along_and_a_dry_run_changes_nothing(study, run):
    before = study.files()
    plan = answer("remove study mdl-001 --dry-run")
    assert [item["id"] for item in plan["going_too"]] == [*ids("event"), run.run_id]
    assert study.files() == before
    assert whybox.remove("study", "mdl-001").summary == "the model paint.toy, with 4 events and 1 run"
    assert (whybox.Run.all("study"), whybox.list_events("study")) == ([], [])
    assert [model.model_id for model in whybox.add_files("study", study.weights).models] == ["mdl-002"]
    with refusal("invalid_config", "added again since, as mdl-002"):
        whybox.undo_removal("study")
    assert ids("run") == []
    whybox.remove("study", "mdl-002")
    assert cli("undo study rm-001").output == "Brought back the model paint.toy, with 4 events and 1 run.\n"
    assert whybox.Standing(whybox.Run.open("study")).shortfalls() == []


def test_removals_are_undone_in_an_order_that_makes_sense_and_each_only_once(study, run):
    whybox.remove_events("study", "ev-0001")
    whybox.remove("study", "a.avi")
    with refusal("invalid_config", "First undo the removal of the video a.avi"):
        whybox.undo_removal("study", "rm-001")
    whybox.undo_removal("study", "rm-002")
    assert whybox.remove("study", "b.avi").removal_id == "rm-003"
    with refusal("missing_data", "no removal rm-002"):
        whybox.undo_removal("study", "rm-002")
    whybox.undo_removal("study", "rm-001")
    assert ids("event") == ["ev-0001", "ev-0002"]


def test_an_event_that_was_drawn_again_is_not_doubled(study, run):
    whybox.remove_events("study", everything=True)
    whybox.pick_events("study", class_=0, count=2, per="video", scan=4)
    assert "not added twice" in cli("undo study").output
    assert ids("event") == ["ev-0005", "ev-0006", "ev-0007", "ev-0008"]


def test_events_do_not_come_back_onto_frames_that_are_flipped_by_now(study, run):
    whybox.remove_events("study", video="a.avi")
    whybox.add_files("study", "a.avi", v_flip=True)
    with refusal("invalid_config", "The flips of a.avi have changed"):
        whybox.undo_removal("study")


class Crash(BaseException):
    pass


@pytest.mark.parametrize("undoing", [False, True])
def test_a_crash_at_any_step_loses_nothing(study, run, monkeypatch, undoing):
    before = state(study)
    for steps in range(100):
        if undoing:
            whybox.remove("study", ["mdl-001", "a.avi"])
        left = [steps]

        def dying(real, left=left):
            def step(*arguments, **keywords):
                left[0] -= 1
                if left[0] < 0:  # and so is every later step, as nothing is tidied after a kill
                    raise Crash
                return real(*arguments, **keywords)

            return step

        with monkeypatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            patch.setattr(_removed.RemovalFolder, "delete", dying(_removed.RemovalFolder.delete))
            try:
                whybox.undo_removal("study") if undoing else whybox.remove("study", ["mdl-001", "a.avi"])
                break
            except Crash:
                pass
        whybox.list_items("study")
        if whybox.list_removals("study"):
            whybox.undo_removal("study")
        else:
            shutil.rmtree("study/.removed", ignore_errors=True)
        assert state(study) == before, steps
    assert 3 <= steps < 99


def test_a_file_that_is_in_use_leaves_everything_as_it_was(study, run, monkeypatch):
    before = state(study)
    with locked(run.folder / ".lock", ""), refusal("output_failed", "is working on the run"):
        whybox.remove("study", "mdl-001")
    for action, name in (("replace", "events.csv"), ("rename", run.run_id)):

        def open_in_excel(path, target, real=getattr(Path, action), name=name):  # noqa: B008
            if Path(target).name == name:
                raise OSError(16, "It is in use")
            return real(path, target)

        with monkeypatch.context() as patch, refusal("output_failed", name):
            patch.setattr(Path, action, open_in_excel)
            whybox.remove("study", "mdl-001")
        assert state(study) == before


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_table_that_is_open_on_windows(study, run):
    before = state(study)
    with Path("study/events.csv").open("rb"), refusal("output_failed", "close any program"):
        whybox.remove("study", "mdl-001")
    assert state(study) == before


def test_the_users_own_file_is_never_moved(study, run):
    whybox.add_files("study", write_video(run.folder / "mine.avi", shade=7))
    for _ in range(2):
        with refusal("invalid_config", "contains your own file"):
            whybox.remove("study", run.run_id)
        if "src-003" in ids("video"):
            whybox.remove("study", "mine.avi")
    assert (run.folder / "mine.avi").exists()


@pytest.mark.parametrize("path", ["../a.avi", "runs/../../a.avi", "C:/a.avi", "/a.avi", "project.json", ""])
def test_an_edited_record_moves_nothing_out_of_the_project(study, run, path):
    whybox.remove("study", run.run_id)
    record = Path("study/.removed/rm-001/items.json")
    record.write_text(json.dumps([{**toy.read_json(record)[0], "paths": [path]}]))
    with refusal("invalid_config", "does not move it"):
        whybox.undo_removal("study")


def test_a_damaged_record_is_refused_by_name(study, run):
    whybox.remove("study", "a.avi")
    record = Path("study/.removed/rm-001/items.json")
    record.write_text(record.read_text("utf-8").replace('"width": ', '"width": "NA", "was": '), "utf-8")
    with refusal("invalid_config", "items.json is damaged"):
        whybox.undo_removal("study")
    assert ids("video") == ["src-002"]


def test_a_damaged_run_can_be_removed_and_a_newer_folder_is_not_overwritten(study, run):
    (run.folder / "manifest.json").write_text("{")
    assert [item.detail for item in whybox.list_items("study", "runs")] == ["cannot be read"]
    whybox.remove("study", f"study/runs/{run.run_id}")
    assert "manifest.json" not in cli("doctor study").output
    run.folder.mkdir()
    with refusal("output_failed", "There is a newer"):
        whybox.undo_removal("study")


def test_what_was_left_out_in_the_released_workbench_is_removed_and_can_come_back(study, run):
    with study.editing_json() as document:
        document["sources"][0]["left_out"] = True
        document["sources"][1]["left_out"] = False
    assert [(it.removal_id, it.summary) for it in whybox.list_removals("study")] == [("src-001", "the video a.avi")]
    assert {event.source_id for event in whybox.pick_events("study", count=3, scan=4).events} == {"src-002"}
    assert {row["video_id"] for row in study.again().results} == {"src-002"}
    assert sorted(whybox.Standing(run).left_out()) == ["ev-0001", "ev-0002"]
    assert toy.read_json(study.project / "project.json")["sources"][0]["left_out"] is True
    whybox.undo_removal("study", "src-001")
    assert ids("video") == ["src-001", "src-002"]
    assert whybox.Standing(run).left_out() == {}

    with study.editing_json() as document:
        document["models"][0]["left_out"] = True
    assert whybox.ranked_runs("study") == []
    assert any("has been removed" in sentence for sentence in whybox.Standing(run).shortfalls())
    whybox.undo_removal("study")
    assert whybox.ranked_runs("study")


def test_namesakes_are_told_apart_and_names_are_understood(study, run):
    for folder, names in (("exp1", ("a", "b")), ("exp2", ("c", "d"))):
        Path(folder, "weights").mkdir(parents=True)
        whybox.add_files("study", toy.write_weights(Path(folder, "weights", "best.toy"), names=names))
    whybox.add_files("study", study.weights, conf=0.5)
    assert [item.name for item in whybox.list_items("study", "model")] == [
        "paint.toy (mdl-001)",
        "exp1/weights/best.toy",
        "exp2/weights/best.toy",
        "paint.toy (mdl-004)",
    ]
    with refusal("invalid_config", "could be the model mdl-002 or the model mdl-003"):
        whybox.remove("study", "best.toy")
    assert answer("rename study mdl-001", " 古い  model")["name"] == "古い model"
    assert whybox.Standing(run).model_name.startswith("古い model (mdl-001, SHA-256 ")
    assert study.again(model="古い Model", baseline="constant").config["model_id"] == "mdl-001"
    with refusal("invalid_config", "Another model is called"):
        whybox.rename("study", "mdl-002", "古い MODEL")
    whybox.rename("study", run.run_id, "first")
    assert whybox.Run.open("study", "first").run_id == run.run_id
    assert whybox.rename("study", "first", "").name == run.run_id
    assert yoru_explain.open_and_save(study.project) > 0


def test_to_add_a_moved_folder_again_doubles_nothing(study, run):
    whybox.add_files("study", "a.avi", unit="m1")
    Path("far/away").mkdir(parents=True)
    for name in ("a.avi", "a.csv", "paint.toy"):
        Path(name).rename(Path("far/away", name))
    Path("b.avi").rename("far/away/renamed.avi")
    write_video(Path("far/away/c.avi"), shade=9)
    added = whybox.add_files("study", ["far/away", "far/away/paint.toy"])
    assert added.new == ["src-003"]
    project = whybox.Project.open("study")
    assert [(it.name, it.unit_id, len(it.tables)) for it in project.sources.values()] == [
        ("a.avi", "m1", 1),
        ("renamed.avi", None, 0),
        ("c.avi", None, 0),
    ]
    assert list(project.models) == ["mdl-001"]
    assert {state.status for state in whybox.relink("study", dry_run=True)} == {"ok"}
