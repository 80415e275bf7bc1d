"""The first screen."""

from playwright.sync_api import expect

import whybox
from support.behaviour import make_project, write_video
from support.workbench import open_link, press
from whybox_behaviour import behaviour


def test_an_empty_project_has_a_next_step_for_each_question_and_is_not_made(serve, tmp_path, page):
    page.goto(serve(tmp_path / "new").address)
    expect(page.locator(".question")).to_have_count(5)
    expect(page.locator(".question a.button")).to_have_text(
        ["Add videos", "Add a model", "Add a model", "Add videos", "Add a model"]
    )
    expect(page.get_by_role("button", name="Write the report")).to_be_disabled()
    for tab, words in [("Behaviour", "Add videos and a model"), ("Robustness", "Add a model and videos")]:
        open_link(page, tab)
        expect(page.get_by_role("heading", name=words)).to_be_visible()
    assert not (tmp_path / "new").exists()


def test_each_screen_says_what_to_install(serve, project, page):
    registry = whybox.Registry.discover()
    for plugin in ("behaviour", "evaluation"):
        del registry.plugins[plugin]
    page.goto(serve(project, registry=registry).address)
    expect(page.locator("[data-question=behaviour] code")).to_contain_text("behaviour")
    for tab, plugin in [("Behaviour", "behaviour"), ("Robustness", "evaluation")]:
        open_link(page, tab)
        expect(page.locator(".empty code")).to_contain_text(plugin)


def test_an_answer_and_its_report_are_not_shown_as_current_after_a_change(serve, tmp_path, page):
    study = make_project(tmp_path, {"a": "...#####..", "b": "##........"})
    (scoring := tmp_path / "scored.csv").write_text("video,behaviour,start,stop\na,song,0.3,0.8\nb,,,\n")
    behaviour(study, scoring=scoring, sweep=False)
    sentence = whybox.five_questions(study).questions[3].answers[0].sentences[0]
    page.goto(serve(study).address)
    question = page.locator("[data-question=behaviour]")
    expect(question).to_contain_text(sentence)
    press(page, "Write the report")
    with page.expect_download() as download:
        open_link(page, "Download the report")
    assert download.value.path().read_bytes() == whybox.list_reports(study)[0].path.read_bytes()

    whybox.add_files(study, write_video(tmp_path / "late.mkv", [0, 100]))
    expect(question).to_contain_text("Added to the project since: late.mkv.")
    expect(question).not_to_contain_text(sentence)
    expect(page.locator(".report")).to_contain_text("out of date")
