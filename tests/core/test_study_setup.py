"""Making a project, picking and removing events, and finding moved files."""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import pytest

import whybox
from support import columns, toy
from support.study import cli, outcomes, refusal
from support.toy_study import NAMES, answer, start, true_rows, write_table, write_video
from whybox.hashes import quick_id
from whybox.store.records import ModelRecord, load_recorded_model
from whybox.study import excel


@pytest.fixture(autouse=True)
def no_torch(monkeypatch):
    monkeypatch.setattr("whybox.study._doctor._OPTIONAL", {})


def test_a_study_of_thirty_videos_that_then_moves(study, tmp_path_factory):
    for n in range(30):
        video = write_video(Path("求愛実験", f"ハエ{n:02}.avi"), shade=n, v_flip=n == 7)
        rows = [*true_rows(), ["total"]] if n == 3 else true_rows()
        write_table(video.with_suffix(".csv"), rows, encoding="cp932" if n % 2 else "utf-8", separator=",;"[n % 3 == 1])
    write_table(
        "animals.csv", [[f"ハエ{n:02}", f"雄{n // 2}", "wt"] for n in range(30)], "Video,Unit ID,group", "cp932"
    )
    toy.write_weights(study.weights, names=NAMES)
    assert cli("init study").exit_code == 0
    lines = cli("add study 求愛実験 paint.toy --units animals.csv").stdout.splitlines()
    assert lines[30].split() == ["src-030", "ハエ29.avi", "48x32", "25", "16", "none", "safe", "雄14", "wt"]
    assert not [path for path in study.project.rglob("*") if path.suffix in (".avi", ".toy")]

    done = cli("events import study --count 10 --per video --bands 2 --seed 1")
    assert "300 events of 960" in done.stdout and "ハエ03.csv, line 34: rejected" in done.stderr
    events = answer("events list study")["events"]
    assert all(it["timestamp_ms"] == 40 * it["frame_index"] and it["track_id"] == it["class_id"] for it in events)
    assert sum(it["score"] < 0.6875 for it in events) == 150
    assert {it["source_id"] for it in events if it["v_flip"]} == {"src-008"}
    some = [it["event_id"] for it in events[::70]]
    before = study.again(events=some).results

    drive = tmp_path_factory.mktemp("drive")
    shutil.move("求愛実験", drive), shutil.move("paint.toy", drive / "renamed.toy")
    write_video(drive / "求愛実験" / "ハエ05.avi", shade=99)
    assert cli("doctor study --dry-run --search", drive).exit_code == 1
    assert whybox.Project.open("study").models["mdl-001"].path == str(study.weights)
    done = cli("doctor study --json --search", drive)
    (problem,) = [it["text"] for it in json.loads(done.stdout)["findings"] if it["level"] == "problem"]
    assert "ハエ05.avi has its name, but has changed" in problem
    after = study.again(events=some, cache=False).results
    assert [it["delta_score"] for it in after] == [it["delta_score"] for it in before] and after[0]["status"] == "ok"
    assert whybox.import_events("study", video="ハエ00", count=10, bands=2, seed=1).new == 0


def test_doctor_looks_nearby_and_goes_by_content(study):
    start(study, "a.avi", "b.avi")
    Path("sub").mkdir(), Path("a.avi").rename("sub/x.avi"), Path("b.avi").rename("a.avi")
    assert cli("doctor study").exit_code == 0
    paths = [source.path for source in whybox.Project.open("study").sources.values()]
    assert paths == [str(study.root / "sub" / "x.avi"), str(study.root / "a.avi")]


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_project_of_yoru_explain_from_windows(study, version):
    """Written out from its published format."""
    video, table = write_video(Path("a.avi")), write_table("boxes.csv", true_rows())
    toy.write_weights(study.weights, names=NAMES)
    source = {"source_id": "src-002", "path": "D:\\data\\a.avi", "kind": "video", "v_flip": False, "h_flip": False}
    source |= {"size": video.stat().st_size, "quick_id": quick_id(video), "quick_id_method": "x", "width": 48}
    source |= {"height": 32, "fps": 25.0, "frame_count": 16, "fourcc": "FFV1", "seek_check": None, "added": "then"}
    source["detections_files"] = [{"path": f"D:\\{table}", "layout": "yoru-analysis", "frames": 16, "detections": 32}]
    model = {"model_id": "mdl-001", "path": "D:\\paint.toy", "adapter": "toy"}
    model |= {"sha256": hashlib.sha256(study.weights.read_bytes()).hexdigest()}
    model["options"] = {"conf_thresh": 0.25, "iou_thresh": 0.45}
    theirs = {"schema_version": version, "kind": "yoru-explain-project", "name": "old", "created": "then"}
    theirs |= {"sources": [source], "models": [model], "settings": {}}
    if version == "0.3.0":
        source["unit_id"], theirs["removed"] = "m1", {"sources": [{"source_id": "src-003"}], "models": []}
    names = [name for name in columns.EVENTS.split() if version != "0.1.0" or not name.startswith("obb_")]
    row = {"schema_version": version, "event_id": "ev-0004", "source_id": "src-002", "frame_index": "3.0"}
    row |= {"class_id": 1, "class_name": "green", "x1": 32, "y1": 16, "x2": 40, "y2": 24, "score": 0.75}
    study.project.mkdir()
    (study.project / "project.json").write_text(json.dumps(theirs))
    toy.write_rows(study.project / "events.csv", [dict.fromkeys(names, "") | row | {"origin": "csv_import"}])

    assert [state.status for state in whybox.relink("study")] == ["moved"] * 3
    assert [it.event_id for it in whybox.import_events("study", frames=3).events] == ["ev-0004", "ev-0005"]
    assert outcomes(study.again()) == ["ok", "ok"]
    assert whybox.add_files("study", study.image).sources[0].source_id == (
        "src-004" if "removed" in theirs else "src-003"
    )
    ours = toy.read_json(study.project / "project.json")
    assert ours.keys() == theirs.keys() and ours["schema_version"] == version and len(ours["models"]) == 1
    assert {key for key in source if ours["sources"][0][key] != source[key]} == {"path", "detections_files"}
    assert list(toy.read_rows(study.project / "events.csv")[0]) == columns.EVENTS.split()


def test_init_takes_the_trained_model_of_a_yoru_project(study):
    Path("yoru/exp/weights").mkdir(parents=True)
    Path("yoru/config.yaml").write_text("path: C:\\old\nnames: [a, b]\nweights: yolov5s.pt")
    assert "no best.pt" in answer("init study --yoru yoru/config.yaml")["notes"][0]
    shutil.copy(study.weights, "yoru/exp/weights/best.pt")
    made = answer("init study --yoru yoru/config.yaml --adapter toy --conf 0.3")
    assert made["models"][0]["options"]["conf_thresh"] == 0.3 and "other classes (a, b)" in made["notes"][1]
    shutil.copytree("yoru/exp", "yoru/exp2")
    made = answer("init other --yoru yoru")
    assert made["models"] == [] and "several" in made["notes"][0]


def test_adding_again_changes_only_what_is_given(study):
    start(study, "a.avi")
    whybox.add_files("study", "a.avi", h_flip=True, group="wt")
    (source,) = whybox.add_files("study", "*.avi", unit="m1").sources
    assert (source.source_id, source.h_flip, source.get("group"), source.get("unit_id")) == (
        "src-001",
        True,
        "wt",
        "m1",
    )
    assert "is a copy of" in whybox.add_files("study", shutil.copy("a.avi", "b.avi")).notes[0]


def test_a_bad_file_in_a_folder_is_named_and_the_rest_added(study):
    start(study)
    write_video(Path("all/day1/a.avi")), Path("all/day1/bad.mp4").write_text("no video")
    with refusal("missing_data", "--recursive"):
        whybox.add_files("study", "all")
    with refusal("missing_data", "bad.mp4"):
        whybox.add_files("study", ["all/day1/a.avi", "all/day1/bad.mp4"])
    assert not whybox.Project.open("study").sources
    done = cli("add study all --recursive")
    assert done.exit_code == 1 and "bad.mp4" in done.stderr and len(whybox.Project.open("study").sources) == 1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["c", "m1"]], "line 2: The project has no video"),
        ([["a", "m1"]], "line 2: a could be"),
        ([["one/a", "m1"], ["one\\A.avi", "m2"]], "line 3: unit_id is 'm2'"),
        ([["one/a", "#N/A"]], "line 2: unit_id"),
    ],
)
def test_a_doubtful_table_of_units_is_refused(study, rows, cause):
    start(study, "one/a.avi", "two/a.avi")
    with refusal("invalid_config", cause):
        whybox.add_files("study", units=write_table("units.csv", rows, "video,unit_id"))


def test_pick_spreads_over_the_video_and_uses_its_flips(study):
    start(study, "a.avi", h_flip=True)
    whybox.add_files("study", "a.avi", h_flip=True)
    events = answer("events pick study --scan 4 --class 求愛")["events"]
    assert [(it["frame_index"], it["score"]) for it in events] == [(2, 0.75), (6, 1), (10, 0.5), (14, 0.75)]
    assert answer("events pick study --frames 6")["new"] == 1
    assert whybox.import_events("study", write_table("a.csv", true_rows()), frames=6).new == 0
    assert outcomes(study.again()) == ["ok"] * 5
    with refusal("missing_data", "None of the 0 detections"):
        whybox.pick_events("study", frames=99)


def test_removing_keeps_results_and_frees_no_id(study):
    start(study, "a.avi")
    whybox.pick_events("study", frames=":2")
    run = study.again(events=["ev-0001"])
    results = {path: content for path, content in study.files().items() if run.folder in path.parents}
    assert [cli(f"events remove study {more}").exit_code for more in ("", "ev-0001 ev-0009", "ev-0001 --all")] == [
        2,
        1,
        2,
    ]
    assert [it["event_id"] for it in answer("events remove study --class green")["events"]] == ["ev-0002", "ev-0004"]
    assert [it.event_id for it in whybox.list_events("study")] == ["ev-0001", "ev-0003"]
    whybox.remove_events("study", everything=True)
    assert [it.event_id for it in whybox.pick_events("study", frames=0).events] == ["ev-0005", "ev-0006"]
    assert results.items() <= study.files().items()


def test_given_detections_and_misses_become_events(study):
    model = whybox.load_model(study.weights)
    given = [model.candidate_at(study.image, toy.FAINT_BOX, "red"), model.detect(study.image)[1]]
    assert whybox.add_detections(model, "study", study.image, 0, given, note="n") == ["ev-0001", "ev-0002"]
    assert whybox.add_detections(model, "study", study.image, 0, given[1:]) == ["ev-0002"]
    stored = [(it.origin, it.detection_index, it.note) for it in whybox.list_events("study")]
    assert stored == [("box", None, "n"), ("adapter", 1, "n")] and outcomes(study.again()) == ["ok", "ok"]
    with refusal("target_not_reproduced", "does not find"):
        whybox.add_detections(model, "study", study.image, 0, [toy.found((1, 1, 5, 5))])


def test_a_recorded_model_that_unpickles_is_opened_only_by_name(study, monkeypatch):
    opened = []
    monkeypatch.setattr("whybox.builtin.blackbox.yoru_version", lambda: "2")
    monkeypatch.setattr(
        "whybox.builtin.blackbox.open_detector",
        lambda backend, *_: opened.append(backend) or type("Detector", (), {"detect": list, "names": ["a"]}),
    )
    sha256 = hashlib.sha256(study.weights.read_bytes()).hexdigest()
    facts = {"path": str(study.weights), "sha256": sha256, "adapter": "yoru-detector"}
    record = ModelRecord(model_id="mdl-001", options={"backend": "rtdetr"}, **facts)
    with refusal("invalid_config", "--adapter yoru-detector"):
        load_recorded_model(record, adapter=None)
    assert opened == []
    assert load_recorded_model(record, adapter="yoru-detector").adapter.stored_options()["backend"] == "rtdetr"
    assert opened == ["rtdetr"]


def test_copies_for_excel(study, monkeypatch):
    run = study.explain(toy.write_weights(study.weights, names=["求愛", "1.5"]))
    copies = answer("excel study")["files"]
    assert Path(copies[0]).read_bytes() == b"\xef\xbb\xbf" + (study.project / "events.csv").read_bytes()
    assert Path(copies[-1]).read_bytes() == b"\xef\xbb\xbf" + (run.folder / "results.csv").read_bytes()
    monkeypatch.setattr(excel, "SHEET_ROWS", 2)
    rows = []
    for path in whybox.excel_copies("study", semicolons=True)[:2]:
        rows += csv.DictReader(path.read_text("utf-8-sig").splitlines(), delimiter=";")
    assert [(it["class_name"], it["score"]) for it in rows] == [("求愛", "1,0"), ("1.5", "0,75")]


def test_explain_and_add_detections_use_the_recorded_flips(study):
    start(study, "a.avi", v_flip=True)
    whybox.add_files("study", "a.avi", v_flip=True)
    done = cli("explain a.avi --project study --model paint.toy --detection 0 --patch-size 8 --stride 8 --no-previews")
    assert done.exit_code == 0 and "a.avi is read with v_flip" in done.stderr
    model = whybox.load_model(study.weights)
    with whybox.open_media("a.avi") as plain, whybox.open_media("a.avi", v_flip=True) as flipped:
        with refusal("target_not_reproduced", "has a.avi with v_flip"):
            whybox.add_detections(model, "study", "a.avi", 0, model.detect(plain.read(0).pixels))
        ids = whybox.add_detections(model, "study", "a.avi", 0, model.detect(flipped.read(0).pixels))
    project = whybox.Project.open("study")
    assert ids == ["ev-0001", "ev-0002"] and list(project.sources) == ["src-001"]
    assert [(it.v_flip, it.detection.box) for it in project.events.values()] == [
        (True, toy.RED_BOX),
        (True, toy.GREEN_BOX),
    ]


def test_doctor_gives_no_video_the_table_of_its_namesake(study):
    start(study, "day1/a.avi", "day2/a.avi")
    whybox.add_files("study", [write_table(f"day{n}/a.csv", true_rows(n)) for n in (1, 2)])
    with study.editing_json() as document:
        for source in document["sources"]:
            del source["detections_files"][0]["quick_id"], source["detections_files"][0]["size"]
    Path("day1/a.csv").rename("away")
    before = study.files()
    assert [it.status for it in whybox.relink("study") if it.kind == "table"] == ["missing", "ok"]
    assert study.files() == before
    Path("new/day1").mkdir(parents=True), Path("away").rename("new/day1/a.csv")
    assert [it.other for it in whybox.relink("study") if it.other] == [study.root / "new/day1/a.csv"]


def test_a_file_is_not_taken_for_its_namesake_in_the_project(study):
    start(study, "day1/a.avi")
    whybox.pick_events("study", count=2)
    with refusal("invalid_config", "has no video or image"):
        whybox.remove_events("study", video=write_video(Path("day2/a.avi"), shade=5))
    assert len(whybox.list_events("study", video="D:\\old\\a.avi")) == 2


def test_a_table_goes_with_the_video_beside_it(study):
    start(study, "day1/a.avi", "day2/a.avi")
    added = whybox.add_files("study", [write_table(f"day{n}/a.csv", true_rows()) for n in (2, 1)])
    assert [table["sources"] for table in added.tables] == [["src-002"], ["src-001"]]


def test_explaining_an_imported_detection_adds_no_second_event(study):
    start(study, "a.avi")
    whybox.import_events("study", write_table("a.csv", true_rows()), frames=3, class_="green")
    run = study.explain(source="a.avi", frame=3)
    assert {it["event_id"]: (it["class_id"], it["track_id"], it["status"]) for it in run.results} == {
        "ev-0001": (1, 1, "ok"),
        "ev-0002": (0, None, "ok"),
    }
