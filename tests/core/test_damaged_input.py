"""Hand-edited and damaged files that once gave a traceback or a wrong number."""

import json
from pathlib import Path

import pytest

import whybox
from support import toy
from support.study import cli, refusal
from support.toy_study import REALTIME, start, write_table
from whybox.store._run_types import Config, Manifest
from whybox.store.tables import as_number
from whybox.store.yoru_config import read_yoru_config


@pytest.mark.parametrize(
    ("key", "value"),
    [("width", "48"), ("fps", []), ("path", "a\0"), ("seek_check", 1), ("detections_files", [{}]), ("unit_id", [])],
)
def test_a_sources_key_of_the_wrong_type(study, key, value):
    whybox.init_project("study"), whybox.add_files("study", study.image)
    with study.editing_json() as project:
        project["sources"][0][key] = value
    with refusal("invalid_config", rf"project\.json: sources\.0\.{key}.* is wrong"):
        whybox.Project.open("study")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("config", "device", None), ("config", "events", 1), ("manifest", "model", {}), ("manifest", "error_codes", 1)],
)
def test_a_runs_key_of_the_wrong_type(study, name, key, value):
    run = study.explain()
    path = run.folder / f"{name}.json"
    path.write_text(json.dumps({**toy.read_json(path), key: value}), "utf-8")
    with refusal("invalid_config", rf"{name}\.json: {key}.* is wrong"):
        whybox.run("study", resume=run.run_id)


def test_a_changed_digit_in_the_journal_reaches_no_result(study):
    run = study.explain()
    path = run.folder / "journal.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"delta_score": 0.25', b'"delta_score": 0.35', 1) + b"[" * 9999)
    assert b"0.35" in path.read_bytes()
    for again in (study.again(), whybox.run("study", resume=run.run_id)):
        assert again.result("ev-0001")["delta_score"] == 0.25


def test_a_finished_run_with_emptied_cells_is_still_reported(study):
    path = study.explain().folder / "results.csv"
    toy.write_rows(path, [{**row, "stored_score": ""} for row in toy.read_rows(path)])
    assert "2 of 2 explained" in cli("run study --resume").stdout


def test_hidden_files_are_neither_runs_nor_tables(study):
    folder = study.explain().folder
    (folder / "._results.csv").write_bytes(b"\0\5\26\7\xff")  # as macOS leaves on a shared drive
    (folder.parent / ".1234.part").mkdir()
    assert len(whybox.excel_copies("study")) == 3


def test_a_log_as_a_european_spreadsheet_saves_it(study):
    start(study, "a_vid.avi")
    write_table("a_detect.csv", [[8, 8, 16, 16, 0.75, 0, "求愛", 1.5, 12, 12, 8, 8, 0]], REALTIME)
    Path("a_log.csv").write_bytes(b"Log\r\rFrame;Total time\r2;1,5\r0;0,5\r;\r1;1")
    (event,) = whybox.import_events("study", "a_detect.csv", verify=False).events
    assert event.frame_index == 2


def test_a_number_beside_a_control_character():
    assert as_number("\x1c1.5") == 1.5


@pytest.mark.parametrize(
    "text", [r'path: "C:\UFFFFFFFF"', r'path: "\ud800"', f"names: {{? {'1' * 5000} : a}}"], ids=len
)
def test_yaml_that_its_parser_does_not_refuse_itself(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    with refusal("invalid_config", r"config\.yaml: "):
        read_yoru_config(tmp_path).locate("path")


def test_unknown_keys_and_odd_values_that_whybox_does_not_read_are_kept(study):
    run = study.explain()
    own = {"fourcc": 7, "added": [], "lab": {"a": None}, "seek_check": {"status": "passed", "samples": "all"}}
    with study.editing_json() as project:
        project["sources"][0] |= own
        project["models"][0]["lab"] = 1
        stored = dict(project["sources"][0])
    with whybox.Project.editing("study") as project:
        project.update("src-001", group="wt")
    project = whybox.Project.open("study")
    dumped = project.sources["src-001"].model_dump()
    assert json.dumps(dumped, sort_keys=True) == json.dumps({**stored, "group": "wt"}, sort_keys=True)
    assert project.models["mdl-001"].get("lab") == 1

    path = run.folder / "manifest.json"
    odd = {**toy.read_json(path), "hardware": "a laptop", "lab": [1]}
    path.write_text(json.dumps(odd), "utf-8")
    assert whybox.Run.open(run.folder).manifest == odd


def test_the_types_of_a_runs_files_name_every_key_that_is_written(study):
    run = study.explain()
    assert run.config.keys() <= Config.__annotations__.keys()
    assert run.manifest.keys() <= Manifest.__annotations__.keys()
