"""The rules of the routes that set a project up, without a browser."""

import csv
import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile

import whybox
from support import toy
from support.study import refusal
from support.workbench import finished
from whybox_workbench.paths import pasted_path


def add(http, path, **more):
    job = finished(http, http.post("api/project/add", json={"path": str(path), **more}))
    return job["result"] or job["error"]


def change(http, *changes):
    return http.post("api/project/sources", json={"changes": changes})


def rows_of(reply):
    assert reply.content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


@pytest.mark.parametrize("wrapped", ['"{}"', " '{}' \r\n", "\u202a{}", "“{}”", "{}"])
def test_a_pasted_path_loses_its_wrapping(tmp_path, wrapped):
    path = tmp_path / "day 1" / "Bob's 求愛 100%.mp4"
    for text in (path, path.as_uri(), Path("day 1", path.name)):
        assert pasted_path(wrapped.format(text), tmp_path) == path


@pytest.mark.parametrize("text", ["", ' "" ', "a\0b"])
def test_what_is_no_path_is_refused(tmp_path, text):
    with refusal("invalid_config", "Give the path"):
        pasted_path(text, tmp_path)


def test_adding_says_what_was_new_and_a_moved_folder_doubles_nothing(serve, demo, tmp_path):
    folder = Path(shutil.copytree(demo.folder, tmp_path / "day 1"))
    http = serve(tmp_path / "study").http
    assert [http.get(f"api/{route}").json() for route in ("removals", "items/stored", "project/tables")] == [[]] * 3
    assert add(http, folder)["summary"] == "Added 1 video."
    assert add(http, folder)["summary"] == "Nothing was added. The project had 1 video already."
    toy.write_image(folder / "still.png", toy.scene())
    folder = folder.rename(tmp_path / "moved")
    assert add(http, folder)["summary"] == "Added 1 image. The project had 1 video already."
    assert [(it["id"], it["missing"]) for it in http.get("api/project").json()["sources"]] == [
        ("src-001", False),
        ("src-002", False),
    ]


def test_videos_are_changed_by_id_and_all_or_none(serve, project, demo):
    whybox.add_files(project, shutil.copy(demo.clip, project.parent))
    whybox.pick_events(project, video="src-001", scan=1)
    http = serve(project).http

    def names():
        return [(it["unit_id"], it["group"]) for it in http.get("api/project").json()["sources"]]

    assert change(http, {"id": "src-002", "unit": " 雄  1", "group": "wt"}).is_success
    assert names() == [(None, None), ("雄 1", "wt")]
    for wrong, cause in (
        ({"id": "src-001", "v_flip": True}, "Remove them first, under Events."),
        ({"id": "src-001", "group": "NA"}, "missing value"),
        ({"id": "src-009", "unit": "x"}, "no longer in the project"),
    ):
        assert cause in change(http, {"id": "src-002", "unit": "other"}, wrong).json()["message"]
    change(http, {"id": "src-002", "group": ""})
    assert names() == [(None, None), ("雄 1", None)]


def test_the_table_of_animals_can_be_filled_in_and_read_again(serve, project, demo, tmp_path):
    whybox.add_files(project, shutil.copy(demo.clip, tmp_path / "=求愛.avi"))
    whybox.pick_events(project, video="src-002", scan=1, count=1)
    http = serve(project).http
    rows = rows_of(http.get("api/project/animals.csv"))
    assert [row["video"] for row in rows] == ["flies.avi", "'=求愛.avi"]
    toy.write_rows(tmp_path / "filled.csv", [{**row, "unit_id": "m1", "group": "wt"} for row in rows])
    assert "of 2 videos" in http.post("api/project/animals", json={"path": "../filled.csv"}).json()["summary"]
    (event,) = rows_of(http.get("api/events.csv"))
    assert [event[name] for name in ("video", "unit_id", "model")] == ["'=求愛.avi", "m1", "detector.onnx"]
    assert float(event["score"]) == whybox.list_events(project)[0].detection.score


def test_the_levels_of_a_stack_can_be_changed(serve, tmp_path):
    tifffile.imwrite(tmp_path / "dusk.tif", np.full((5, 32, 48), 800, np.uint16))
    workbench = serve(tmp_path / "study")
    add(workbench.http, tmp_path / "dusk.tif")
    assert set(workbench.session.frame("src-001", 4).pixels.flat) == {200}
    assert change(workbench.http, {"id": "src-001", "levels": "12bit"}).is_success
    assert workbench.http.get("api/project").json()["sources"][0]["levels"] == [0, 4095]
    assert set(workbench.session.frame("src-001", 4).pixels.flat) == {50}


def test_a_run_is_named_downloaded_removed_and_brought_back_after_a_restart(serve, project):
    whybox.pick_events(project, scan=1, count=1)
    run = whybox.run(project, region="box", previews=False)
    http = serve(project).http
    http.post("api/items/rename", json={"id": run.run_id, "name": "最初"})
    assert [(it["kind"], it["name"]) for it in http.get("api/items/stored").json()] == [("run", "最初")]
    archive = zipfile.ZipFile(io.BytesIO(http.get("api/items/download", params={"id": run.run_id}).content))
    assert archive.read(f"{run.run_id}/results.csv") == (run.folder / "results.csv").read_bytes()
    for no_result in ("src-001", "project.json", "../study/project.json"):
        assert http.get("api/items/download", params={"id": no_result}).is_client_error

    plan = http.post("api/items/plan", json={"ids": ["mdl-001"]}).json()
    assert (plan["sentences"][0], [it["name"] for it in plan["going"]]) == (
        "This also removes 1 event and 1 run.",
        ["最初"],
    )
    removal = http.post("api/items/remove", json={"ids": ["mdl-001"]}).json()
    assert "removed already" in http.post("api/items/remove", json={"ids": ["mdl-001"]}).json()["message"]
    assert (http.get("api/project").json()["models"], http.get("api/events").json()) == ([], [])

    http = serve(project).http
    assert http.get("api/removals").json() == [removal]
    assert http.post("api/removals/undo", json={"id": removal["removal_id"]}).is_success
    assert "undone already" in http.post("api/removals/undo", json={"id": removal["removal_id"]}).json()["message"]
    assert whybox.Run.open(project, "最初").ok


def test_a_draw_takes_the_words_of_the_page_and_its_advice_is_in_them(serve, project, tmp_path):
    (tmp_path / "days" / "one --seed").mkdir(parents=True)
    http = serve(project).http

    def pick(**settings):
        job = finished(http, http.post("api/events/pick", json={"settings": {"scan": 1, **settings}}))
        return job["result"]["summary"] if job["result"] else job["error"]["message"]

    assert "with “Include subfolders”" in add(http, tmp_path / "days")["message"]
    assert "one --seed. Name another" in add(http, tmp_path / "days" / "one --seed")["message"]
    assert "lower “Conf”" in pick(min_score=1)
    assert "has no animal. Name the animals with “Animals and groups”" in pick(count=1, per="animal")
    change(http, {"id": "src-001", "unit": "m1"})
    assert pick(count=1, per="animal", class_="Walking").startswith("Drew 1 event from")
    assert pick(count=1, per="unit", class_=["walking"]).endswith("The project had 1 of them already.")


def test_a_form_passes_on_only_declared_and_valid_settings(serve, project, demo):
    http = serve(project).http
    for route, body, cause in (
        ("project/add", {"path": str(demo.detector), "options": {"adapter": "yoru-detector"}}, "There is no setting"),
        ("project/add", {"path": str(demo.detector), "options": {"conf": "0,5"}}, "“Conf” cannot be “0,5”"),
        ("events/pick", {"settings": {"adapter": "yoru-detector"}}, "There is no setting"),
        ("events/pick", {"settings": {"count": "many"}}, "“Count” cannot be “many”"),
    ):
        assert cause in http.post(f"api/{route}", json=body).json()["message"]


def test_adding_speaks_only_of_what_the_user_is_adding(serve, tmp_path, demo):
    http = serve(tmp_path / "study").http
    (notes := tmp_path / "notes.docx").write_text("")
    refused = http.post("api/project/add", json={"path": str(notes), "only_videos": True}).json()
    assert refused["message"].startswith("notes.docx is not a video or an image.")
    assert add(http, demo.detector)["notes"] == ["“Details” in the list of models says more about detector.onnx."]
