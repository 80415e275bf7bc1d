"""The screen Behaviour, and the rules of its routes."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

import whybox
from support import lab
from support.behaviour import make_project, scores_of, table_of, write_video
from support.labels import write_folder
from support.workbench import finished, open_link, press
from whybox.study.kept import kept_results
from whybox_behaviour import behaviour, project_sample
from whybox_evaluation import add_labelled_folder

VIDEOS = {"a": "...#####..44..##....", "蝿": "##########..........", "c": "...................."}
TRUTH = {"src-001": "...#####......##....", "src-002": "#####...............", "src-003": "." * 20}
SONG = {"model": "tables", "class_name": "song"}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr("whybox_behaviour.figures.draw_all", lambda result: [])  # they take longer than all the rest
    return make_project(tmp_path, VIDEOS)


@pytest.fixture
def http(serve, study):
    http = serve(study).http
    assert finished(http, http.post("api/behaviour/detections", json={"model": "tables"}))["state"] == "done"
    return http


def measured(http, **settings):
    return finished(http, http.post("api/behaviour/results", json={"model": "tables", **settings}))


def drawn(http, count):
    assert finished(http, http.post("api/behaviour/marks", json={**SONG, "count": count}))["state"] == "done"
    return http.get("api/behaviour/marks", params=SONG).json()


@pytest.mark.parametrize(
    "rule", [{"threshold": 0.25}, {"threshold": 0.5, "max_gap": 0.6}, {"threshold": 0.3, "min_bout": 0.3}]
)
def test_the_slider_gives_what_the_command_gives(http, study, rule):
    shown = http.get("api/behaviour/bouts/src-001", params={**SONG, **rule}).json()
    result = behaviour(study, sweep=False, keep=False, **rule)
    assert shown["bouts"] == [
        [it["first_frame"], it["last_frame"]] for it in result.table("bouts") if it["video"] == "a"
    ]
    assert [it["share"] for it in shown["videos"]] == [it["share"] for it in result.table("videos")]
    assert shown["share"] == pytest.approx(result.classes["song"].share) and kept_results(study) == []


@pytest.mark.parametrize("change", ["table", "video", "model"])
def test_detections_in_memory_are_not_used_once_their_files_have_changed(http, study, change):
    if change == "table":
        (study.parent / "data" / "a.csv").write_text(table_of(scores_of("#")))
    else:
        whybox.add_files(study, lab.DETECTOR if change == "model" else write_video(study.parent / "d.mkv", [0, 100]))
    assert http.get("api/behaviour/detections", params=SONG).json()["held"] is None
    assert "have changed" in http.get("api/behaviour/bouts/src-001", params={**SONG, "threshold": 0.5}).text


def test_an_answer_never_lands_on_a_frame_that_was_drawn_since(http, study):
    first = drawn(http, 10)
    assert first.keys() == {"item", "draw", "answers"}
    http.post("api/items/remove", json={"ids": [first["item"]]})
    (study.parent / "data" / "a.csv").write_text(table_of(scores_of("4444")))
    second = drawn(http, 10)
    for draw, number, status in [(first, 1, 400), (second, 0, 400), (second, 11, 400), (second, 2, 200)]:
        address = f"api/behaviour/marks/{draw['draw']}/{number}"
        assert http.post(address, json={"class_name": "song", "answer": True}).status_code == status
    assert [frame.answer for frame in project_sample(study, "song").frames] == [None, True, *[None] * 8]
    warnings = http.get(f"api/behaviour/results/{measured(http)['result']}").json()["warnings"]
    assert warnings[0].endswith("is not corrected. Mark frames under “Check and correct” in Behaviour.")


def test_labels_need_the_users_word_and_a_scoring_may_have_other_names(http, study):
    (labels := study.parent / "data" / "labels").mkdir()
    for name, truth in zip(VIDEOS, TRUTH.values(), strict=True):
        for frame, sign in enumerate(truth):
            (labels / f"{name}_{frame}.txt").write_text("0 0.5 0.5 0.2 0.2" * (sign == "#"))
    (scoring := study / "scored.csv").write_text("video,behaviour,start,stop\na,singing,0.3,0.8\n")
    asked = {"labels": f'"{labels.parent}"', "scoring": ["scored.csv"], "rename": {"singing": "song"}}
    assert "at random" in http.post("api/behaviour/results", json={"model": "tables", **asked}).text
    result_id = measured(http, random_labels=True, **asked)["result"]
    song = http.get(f"api/behaviour/results/{result_id}").json()["classes"]["song"]
    assert song["overall"]["corrected"] == pytest.approx(12 / 60) and song["agreement"][1]["value"] == 1

    files = zipfile.ZipFile(io.BytesIO(http.get(f"api/kept/{result_id}/download").content))
    assert {"behaviour.html", "bouts.csv", "corrected.csv", "methods.txt"} <= set(files.namelist())
    assert "sandbox" in http.get(f"api/kept/{result_id}/files/behaviour.html").headers["content-security-policy"]
    assert http.get(f"api/robustness/tests/{result_id}").status_code == 400
    assert http.get("api/kept/index/download").status_code == 400
    scoring.write_text("video,behaviour,start,stop\n")
    (row,) = http.get("api/kept", params={"kind": "behaviour"}).json()
    assert row["out_of_date"] == ["The scorings have changed: scored.csv."]


def test_from_the_first_screen_to_a_corrected_share_by_clicks_and_keys(serve, study, page):
    page.goto(serve(study).address)
    question = page.locator("[data-question=behaviour]")
    expect(question).to_contain_text("not answered")
    open_link(page, "Measure the behaviour")
    press(page, "Ethogram")
    press(page, "Measure")
    expect(page.locator(".bout-count")).to_have_text("3 bouts of song")
    expect(page.locator(".mean-share")).to_have_text("31.7%")
    lane = page.get_by_role("img", name="Bouts")
    lane.click(position={"x": lane.bounding_box()["width"] * 15.5 / 20, "y": 9})
    expect(page.get_by_label("Frame", exact=True)).to_have_value("14")
    page.keyboard.press("p")
    expect(page.get_by_label("Frame", exact=True)).to_have_value("10")
    page.get_by_role("slider", name="Threshold").fill("0.5")
    expect(page.locator(".bout-count")).to_have_text("2 bouts of song")
    expect(page.locator(".mean-share")).to_have_text("28.3%")

    press(page, "Check and correct")
    page.get_by_label("Frames to draw").fill("12")
    press(page, "Draw frames")
    expect(page.locator(".marking")).to_be_visible()
    frames = project_sample(study, "song").frames
    shows = [TRUTH[frame.video_id][frame.frame] == "#" for frame in frames]
    for number, answer in enumerate(shows, 1):
        expect(page.locator(f".marking[data-item='{number}'][data-ready=true]")).to_be_visible()
        assert not page.locator(".shape, .ethogram, .mean-share").count()
        page.keyboard.press("y" if answer else "n")
    press(page, "Correct the share")
    expect(page.locator(".answer")).to_contain_text("Corrected by 12 marked frames")
    assert [frame.answer for frame in project_sample(study, "song").frames] == shows

    newer, older = kept_results(study)
    page.get_by_label("Compare with").select_option(older.result_id)
    expect(page.locator(".answer")).to_contain_text(["28.3%", "31.7%"])
    expect(page.get_by_text("The marks have changed.")).to_be_visible()
    open_link(page, "Questions")
    expect(question.locator("header .badge")).to_have_text("partly answered")
    open_link(page, "Check the bouts too")
    expect(page.locator(".card").first).to_contain_text("Compare with a person's scoring")
    open_link(page, "Questions")
    open_link(page, "See the result")
    page.get_by_role("button", name="Remove").first.click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".answer")).to_contain_text("31.7%")
    press(page, "Undo")
    expect(page.locator(".answer")).to_contain_text("28.3%")
    assert newer.folder.is_dir()


def test_labels_that_are_open_in_evaluate_are_offered_but_need_the_users_word(serve, study, tmp_path, page):
    lines = {
        f"{name}_{frame}.txt": "0 0.5 0.5 0.2 0.2\n" * (truth[frame] == "#")
        for name, truth in zip(VIDEOS, TRUTH.values(), strict=True)
        for frame in range(20)
    }
    folder = add_labelled_folder(study, write_folder(tmp_path / "checked", {**lines, "classes.txt": "song"}))
    page.goto(serve(study).address + "#/behaviour?view=marking")
    press(page, "Measure")
    press(page, "Check and correct")
    press(page, f"Use {folder.name}")
    press(page, "Use these labels")
    expect(page.get_by_role("dialog")).to_contain_text("Tick the box")
    page.get_by_label("These are all the frames").check()
    press(page, "Use these labels")
    expect(page.locator(".answer")).to_contain_text("All 60 frames are marked, and by those marks it is 20.0%.")
