"""Setting a project up in the page."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import whybox
from support import toy
from support.study import refusal
from support.workbench import finished, open_link, press
from whybox_workbench.paths import pasted_path

MARKUP = "<img src=x onerror=alert(1)><b>=1+1"


def choose(page, button, path):
    press(page, button)
    page.get_by_label("Path").fill(str(path))
    page.keyboard.press("Enter")


def test_a_yoru_project_with_its_tables_becomes_events(page, serve, demo, tmp_path):
    weights, table = tmp_path / "yoru" / "exp" / "weights" / "best.pt", tmp_path / "flies.csv"
    weights.parent.mkdir(parents=True)
    config = tmp_path / "yoru" / "config.yaml"
    config.write_text(f"names: [walking, wing_extension]\nweights: '{weights.with_suffix('.onnx')}'\n")
    shutil.copy(demo.detector, weights.with_suffix(".onnx"))
    whybox.detect_source(whybox.load_model(demo.detector), demo.clip, table, start=28, stop=32)
    root = tmp_path / "study"
    page.goto(serve(root).address)

    choose(page, "Add a model…", config)
    expect(page.locator("table")).to_contain_text("best.onnx")
    choose(page, "Add videos…", demo.folder)
    expect(page.locator("main")).to_contain_text("Added 1 video")
    press(page, "Edit")
    page.get_by_label("Animal").fill(MARKUP)
    press(page, "Save")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    press(page, "Edit")
    page.get_by_label("Animal").fill("")
    press(page, "Save")
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(0)
    press(page, "Details")
    expect(page.locator("dialog")).to_contain_text("gradcam needs gradients")
    page.keyboard.press("Escape")
    choose(page, "Add YORU's tables…", table)
    press(page, "Import from the tables…")
    page.get_by_label("Count", exact=True).fill("3")
    press(page, "Import")
    expect(page.locator("main")).to_contain_text("Drew 6 events from 8 detections")
    assert {event.origin for event in whybox.list_events(root)} == {"csv_import"}

    press(page, "Pick with the model…")
    page.get_by_label("Scan").fill("1")
    press(page, "Pick")
    expect(page.get_by_role("cell", name="the model")).to_have_count(2)
    page.get_by_label("Class").select_option("walking")
    press(page, "Remove these 4…")
    press(page, "Remove")
    expect(page.locator("main")).to_contain_text("Removed 4 events")
    assert [event.detection.class_name for event in whybox.list_events(root)] == ["wing_extension"] * 4


def test_what_is_wrong_with_a_file_is_said_and_a_moved_one_is_found(page, serve, demo, tmp_path, tolerated):
    tolerated.append("status of 400")
    clip, broken = Path(shutil.copy(demo.clip, tmp_path)), tmp_path / "broken.mp4"
    broken.write_bytes(b"no video")
    whybox.init_project(tmp_path / "study")
    whybox.add_files(tmp_path / "study", clip)
    (tmp_path / "moved").mkdir()
    clip.rename(tmp_path / "moved" / "renamed.avi")
    page.goto(serve(tmp_path / "study").address)

    choose(page, "Add videos…", broken)
    expect(page.get_by_role("alert")).to_contain_text(f"{broken} is not an image or a video")
    open_link(page, "Explore")
    expect(page.locator(".stage")).to_contain_text(f"{clip} (src-001) is missing. If it has moved, “Check the files”")
    open_link(page, "Project")
    press(page, "Check the files")
    expect(page.get_by_role("link", name="renamed.avi")).to_be_visible()
    (tmp_path / "moved" / "renamed.avi").write_bytes(b"another video")
    press(page, "Check the files")
    expect(page.get_by_role("alert")).to_contain_text("renamed.avi has changed")
    (tmp_path / "study" / "project.json").write_text("{")
    open_link(page, "Runs")
    expect(page.locator("main")).to_contain_text("project.json is not valid JSON")


def test_names_and_notes_stay_text(page, serve, project, demo, tolerated):
    tolerated.append("TrustedHTML")
    model = whybox.load_model(demo.detector)
    whybox.explain_source(model, demo.clip, project, detection=0, region="box")
    results = whybox.Run.open(project).folder / "results.csv"
    for path, columns in ((project / "events.csv", ("class_name", "note")), (results, ("behavior_class",))):
        toy.write_rows(path, [{**row, **dict.fromkeys(columns, MARKUP)} for row in toy.read_rows(path)])
    page.goto(serve(project).address)
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(2)
    open_link(page, "Results")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("h2")).to_contain_text(MARKUP)
    expect(page.locator("dd", has_text=MARKUP)).to_be_visible()
    # The policy makes it impossible, not just absent.
    attempt = "() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } }"
    with page.expect_console_message() as refused:
        assert page.evaluate(attempt) == "TypeError"
    assert "TrustedHTML" in refused.value.text


@pytest.mark.parametrize("wrapped", ['"{}"', " '{}' \r\n", "\u202a{}", "“{}”", "{}"])
def test_a_pasted_path_loses_its_wrapping(tmp_path, wrapped):
    path = tmp_path / "day 1" / "Bob's 求愛 100%.mp4"
    for text in (path, path.as_uri(), Path("day 1", path.name)):
        assert pasted_path(wrapped.format(text), tmp_path) == path


@pytest.mark.parametrize("text", ["", ' "" ', "a\0b"])
def test_what_is_no_path_is_refused(tmp_path, text):
    with refusal("invalid_config", "Give the path"):
        pasted_path(text, tmp_path)


def test_the_cores_advice_is_in_the_words_of_the_page(serve, project, demo, tmp_path):
    (tmp_path / "days" / "one --seed").mkdir(parents=True)
    whybox.pick_events(project, scan=1)
    http = serve(project).http
    for route, body, advice in (
        ("project/add", {"path": str(tmp_path / "days")}, "with “Include subfolders”"),
        ("project/add", {"path": str(tmp_path / "days" / "one --seed")}, "one --seed. Name another"),
        ("project/add", {"path": str(demo.clip), "options": {"v_flip": True}}, "Remove them first, under Events."),
        ("events/pick", {"settings": {"scan": 1, "min_score": 1}}, "lower “Conf”"),
        ("events/pick", {"settings": {"scan": 1, "count": 1, "per": "unit"}}, "with “Animals and groups”"),
    ):
        assert advice in finished(http, http.post(f"api/{route}", json=body))["error"]["message"]


def test_a_form_passes_on_only_declared_settings(serve, project, demo):
    http = serve(project).http
    for route, body in {
        "project/add": {"path": str(demo.detector), "options": {"adapter": "yoru-detector"}},
        "runs": {"method": "occlusion", "model": "mdl-001", "settings": {"workers": 2}},
        "events/pick": {"settings": {"adapter": "yoru-detector"}},
    }.items():
        assert "There is no setting" in http.post(f"api/{route}", json=body).json()["message"]
    failed = finished(http, http.post("api/events/pick", json={"settings": {"count": "many"}}))
    assert "count='many'" in failed["error"]["message"]
