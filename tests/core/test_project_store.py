"""Projects that other programs, people and processes have also touched."""

import csv
import subprocess
import sys

import pytest

import whybox
from support import columns, toy
from support.study import outcomes, refusal
from support.toy import Paint, Scripted, found, read_json, read_rows, write_rows
from whybox.store import _project as project_module


@pytest.fixture
def events(study):
    study.explain()
    return study.project / "events.csv"


def extend(study):
    return study.explain(source=toy.write_image(study.root / "second.bmp", toy.scene()), detection=0)


def test_explaining_again_adds_nothing_to_the_project(study, events):
    before = events.read_bytes(), (study.project / "project.json").read_bytes()
    run = study.explain(source="study/../scene.png", detection=1)
    assert [row["event_id"] for row in run.results] == ["ev-0002"]
    assert (events.read_bytes(), (study.project / "project.json").read_bytes()) == before


def test_crossed_boxes_are_two_events_with_two_results(study, monkeypatch):
    crossed = [found((12, 12, 8, 2, 0.7), 0.9), found((12, 12, 8, 2, -0.7), 0.6)]
    monkeypatch.setattr(Paint, "detect", lambda self, frame: crossed)
    monkeypatch.setattr(Paint, "predict", Scripted.predict)
    monkeypatch.setattr(Paint, "candidate_kind", None)
    study.explain(detection=0)
    rows = study.explain().results
    assert [(row["event_id"], row["original_score"]) for row in rows] == [("ev-0001", 0.9), ("ev-0002", 0.6)]


def test_unknown_keys_and_columns_survive(study, events):
    study.edit_events(**{"My note": 'a, "b"\r\nc', "sum": "=A1", "note": "求愛"})
    with study.editing_json() as project:
        project["lab"], project["settings"]["x"] = {"a": [1]}, 2
        project["sources"][0]["unit_id"] = project["models"][0]["trained"] = "first"
    before = read_rows(events)
    extend(study)
    after = read_json(study.project / "project.json")
    assert after["event_purposes"].pop("ev-0003")["source_id"] == "src-002"
    assert after["sources"].pop()["source_id"] == "src-002" and after == project
    assert read_rows(events)[:2] == before and read_rows(events)[2]["sum"] == ""


def test_a_project_of_schema_0_1(study, events):
    rows = [{name: text for name, text in row.items() if not name.startswith("obb_")} for row in read_rows(events)]
    write_rows(events, [{**row, "schema_version": "0.1.0"} for row in rows])
    with study.editing_json() as project:
        project["schema_version"] = "0.1.0"
    assert outcomes(study.again()) == ["ok", "ok"]
    extend(study)
    assert [row["schema_version"] for row in read_rows(events)] == ["0.1.0", "0.1.0", "0.2.0"]
    assert list(read_rows(events)[0]) == columns.EVENTS.split()


@pytest.mark.parametrize("removed", [{"source_id": "src-007"}, "src-007"])
def test_ids_are_never_used_again(study, events, removed):
    write_rows(events, read_rows(events)[:1])
    with study.editing_json() as project:
        project.update(schema_version="0.3.0", removed={"sources": [removed], "models": []})
    (row,) = extend(study).results
    assert (row["video_id"], row["event_id"]) == ("src-008", "ev-0003")


def test_an_imported_event_with_few_cells(study, events):
    blank = "frame_sha1 frame_width frame_height model_id detection_index candidate_index candidate_locator"
    study.edit_events(**dict.fromkeys(blank.split(), ""), origin="csv_import", frame_access="unread", track_id=-1)
    row = study.again().results[1]
    assert [row[name] for name in ("status", "reproduction", "detection_id", "track_id")] == ["ok", "iou", 1, -1]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "'=1+1", "\t=a", "\uff1d1+1"])
def test_formulas_are_escaped_and_read_back(study, name):
    run = study.explain(toy.write_weights(study.weights, names=[name, "'plain"]), baseline_value=toy.GREEN)
    extend(study)
    assert [row["class_name"] for row in read_rows(study.project / "events.csv")] == [f"'{name}", "'plain", f"'{name}"]
    first, second = read_rows(run.folder / "results.csv")
    assert (first["behavior_class"], second["delta_min"]) == (f"'{name}", "-0.125")
    assert [row["behavior_class"] for row in study.again().results] == [name, "'plain", name]


RESAVED = {
    "a BOM": lambda text: "\ufeff" + text,
    "LF": lambda text: text.replace("\r\n", "\n"),
    "a title and empty rows": lambda text: f"My events\r\n\r\n{text},,,\r\n",
    "a capitalised header": lambda text: text.replace("event_id", "Event ID").replace("x1", " X1"),
    "a space after each comma": lambda text: text.replace(",", ", "),
    "Excel's flags": lambda text: text.replace("false", "FALSE"),
    "whole numbers as floats": lambda text: text.replace(",48,32,", ",48.0,32.0,"),
}


@pytest.mark.parametrize("how", [*RESAVED, ";", "\t"])
def test_a_resaved_table_gives_the_same_events(study, events, how):
    expected = whybox.Project.open(study.project).events
    if how in RESAVED:
        events.write_bytes(RESAVED[how](events.read_bytes().decode()).encode())
    else:
        rows = [{**row, "score": row["score"].replace(".", ",")} for row in read_rows(events)]
        write_rows(events, rows, delimiter=how, quoting=csv.QUOTE_ALL)
    assert whybox.Project.open(study.project).events == expected
    extend(study)
    assert read_rows(events)[1]["score"] == "0.75"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("score", text) for text in ("", "nan", "0,75", "75%")],
        *[("frame_index", text) for text in ("1.5", "1.000", "-1")],
        *[("x2", "7"), ("obb_cx", "x"), ("v_flip", "maybe"), ("candidate_locator", "[1]"), ("event_id", "../up")],
    ],
)
def test_a_bad_cell_is_named_and_the_file_left_alone(study, events, name, value):
    study.edit_events(**{name: value})
    before = study.files()
    with refusal("invalid_config", rf"events\.csv, line 2: {name} is"):
        study.explain()
    assert study.files() == before


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("events.csv", lambda data: data[: data.rindex(b"0.75") + 3], "line 3 ends before"),
        ("events.csv", lambda data: data.replace(b"ev-0002", b"ev-0001"), "line 3: event_id"),
        ("events.csv", lambda data: data.replace(b"green", "求愛".encode("cp932")), "line 3.*UTF-8"),
        ("events.csv", lambda data: data.replace(b"green", b"gr,een"), "line 3 has a cell"),
        ("events.csv", lambda data: data.replace(b"0.2.0", b"1.0.0"), "schema version 1.0.0"),
        ("events.csv", lambda data: data + b"Total" + b"," * 31, "line 4: schema_version is 'Total'"),
        ("events.csv", lambda data: b"", "no header"),
        ("project.json", lambda data: data[:99], "not valid JSON"),
        ("project.json", lambda data: data.replace(b"0.2.0", b"1.0.0"), "schema version 1.0.0"),
        ("project.json", lambda data: data.replace(b'"path"', b'"file"'), "sources.0.path"),
        ("project.json", lambda data: b"[]", "not a yoru-explain-project"),
    ],
)
def test_a_damaged_file_is_named(study, events, name, spoil, cause):
    (study.project / name).write_bytes(spoil((study.project / name).read_bytes()))
    with refusal("invalid_config", f"{name}.*{cause}"):
        whybox.Project.open(study.project)


def test_two_sources_with_one_id(study, events):
    with study.editing_json() as project:
        project["sources"].append({**project["sources"][0], "path": "other.png"})
    with refusal("invalid_config", "src-001 twice"):
        study.again()


def test_a_strangers_events_table_is_not_overwritten(study, events):
    (study.project / "project.json").unlink()
    with refusal("invalid_config", "no project.json"):
        study.explain()
    assert len(read_rows(events)) == 2


WRITER = """
import sys, whybox
model = whybox.load_model("paint.toy")
print(flush=True), input()
for name in sys.argv[1:]:
    whybox.explain_source(model, name, "study", previews=False)
"""


def test_two_writers_lose_nothing(study):
    names = [toy.write_image(study.root / f"{n}.png", toy.scene()).name for n in range(8)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": toy.environment(study.root / "site")}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, *half], **pipes) for half in (names[:4], names[4:])]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0, 0]
    project = whybox.Project.open(study.project)
    assert (len(project.sources), len(project.models), len(project.events)) == (8, 1, 16)
    rows = [row for path in study.project.glob("runs/*/results.csv") for row in read_rows(path)]
    assert {row["event_id"]: row["source_path"] for row in rows} == {
        name: project.sources[event.source_id].path for name, event in project.events.items()
    }


def test_a_writer_that_never_ends_is_reported(study, monkeypatch):
    monkeypatch.setattr(project_module, "_LOCK_WAIT_S", 0.01)
    with whybox.Project.editing(study.project), refusal("output_failed", "Another whybox"):
        study.explain()
