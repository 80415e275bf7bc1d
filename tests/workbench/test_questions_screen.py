"""The first screen."""

import re

from playwright.sync_api import expect

import whybox
from support.behaviour import make_project, write_video
from support.labels import write_folder
from support.workbench import PATIENCE_S, Gate, open_link, press, registry_with, until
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
    held = []
    page.route("**/api/questions", lambda route: held.append(route))
    whybox.report(study, out=study / "reports" / "older.html")
    until(lambda: page.wait_for_timeout(20) or held)
    expect(page.locator(".report")).to_contain_text("updating")
    expect(page.locator(".answers")).to_have_attribute("aria-busy", "true")
    press(page, "Write the report")
    until(lambda: page.wait_for_timeout(20) or len(whybox.list_reports(study)) == 2)
    page.unroute("**/api/questions")
    with page.expect_download() as download:
        open_link(page, "Download the report")
    report = download.value.path().read_text(encoding="utf-8")
    assert "Press “Find out” in Results." in report and "<code>" not in report

    whybox.add_files(study, write_video(tmp_path / "late.mkv", [0, 100]))
    expect(question).to_contain_text("Added to the project since: late.mkv.")
    expect(question).not_to_contain_text(sentence)
    expect(page.locator(".report")).to_contain_text("out of date")

    open_link(page, "Bring it up to date")
    expect(page.get_by_role("button", name="Measure with the present settings")).to_be_visible()
    with page.expect_download() as download:
        open_link(page, "Download")
    assert download.value.suggested_filename.startswith("The detection tables_")


def test_a_job_is_shown_with_its_question_and_esc_closes_the_list_of_jobs(serve, project, demo, page):
    whybox.pick_events(project, scan=1, count=1)
    gate = Gate()
    workbench = serve(project, registry=registry_with(gate))
    settings = {"region": "box", "previews": False, "baseline": "gated"}
    workbench.http.post("api/runs", json={"model": "mdl-001", "method": "occlusion", "settings": settings})
    assert gate.reached.wait(PATIENCE_S)
    page.goto(workbench.address)
    expect(page.locator("[data-question=animal] .job")).to_contain_text("Explaining")
    expect(page.locator(".question .job")).to_have_count(1)

    page.goto(f"{workbench.address}#/explore?frame={demo.frame}")
    page.get_by_role("button", name="walking").click()
    press(page, "Jobs")
    expect(page.locator("#all-jobs")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#all-jobs")).to_be_hidden()
    expect(page.locator(".explanation")).to_contain_text("walking")
    gate.opened.set()


def test_a_model_that_was_only_compared_leads_to_its_own_details(serve, project, demo, tmp_path, page):
    classes = "\n".join(whybox.load_model(demo.detector).class_names.values())
    labels = write_folder(
        tmp_path / "labels", {f"flies_{demo.frame}.txt": "0 0.5 0.5 0.2 0.2\n", "classes.txt": classes}
    )
    whybox.add_files(project, demo.detector, conf=0.9999)
    whybox.rename(project, "mdl-001", "usual")
    whybox.rename(project, "mdl-002", "strict")
    page.goto(serve(project).address)
    expect(page.locator("[data-question=animal] .steps")).to_have_text([re.compile("Test what.*takes roughly")] * 2)
    open_link(page, "Evaluate")
    page.locator(".card").get_by_role("button", name="Open a folder…").click()
    page.get_by_label("Path").fill(str(labels))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Evaluate", exact=True).click()
    expect(page.locator(".answer")).to_contain_text("usual was tested")

    open_link(page, "Questions")
    errors = page.locator("[data-question=errors]")
    expect(errors.locator(".who")).to_have_text(["usual", "strict", "usual and strict"])
    open_link(page, "Find its errors")
    press(page, "Make them")
    expect(page.locator(".whose .model-name").first).to_have_text("strict")

    open_link(page, "Questions")
    expect(errors).not_to_contain_text("no answer for this model")
    accuracy = page.locator("[data-question=accuracy]")
    expect(accuracy.locator(".who")).to_have_text(["usual", "strict", "strict and usual"])
    accuracy.get_by_role("link", name="See the result").first.click()
    expect(page.locator(".answer")).to_contain_text("usual was tested")
