"""The screens Runs and Results, in Chromium."""

import importlib
import re
import zipfile

import cv2
import pytest
from playwright.sync_api import expect

import whybox
import whybox_saliency
import whybox_study
from support import toy
from support.shared import ROOT
from support.two_models import two_models
from support.workbench import PATIENCE_S, Gate, on_screen, open_link, press, registry_with, until

QUICK = {"region": "box", "patch_size": 48, "stride": 48, "previews": False}


def downloaded(page, name):
    with page.expect_download() as saved:
        page.get_by_role("link", name=name, exact=True).first.click()
    return saved.value


def confirm(page, verb):
    page.locator("dialog").get_by_role("button", name=verb, exact=True).click()


def test_a_strangers_method_has_a_form_and_the_runs_side_by_side_stay_chosen(
    page, serve, project, events, monkeypatch, tolerated
):
    tolerated.append("status of 400")
    monkeypatch.syspath_prepend(ROOT / "examples" / "bands")
    occlusion = whybox.run(project, class_="wing_extension", **QUICK)
    page.goto(serve(project, registry=registry_with(importlib.import_module("whybox_bands"))).address + "#/runs")
    page.get_by_label("Method").select_option("bands")
    expect(page.locator("form")).to_contain_text("How many bands the box is cut into.")
    page.get_by_label("Classes").select_option("wing_extension")
    page.get_by_label("Only the first").fill("-2")
    expect(page.locator("form footer")).to_have_text("Explain 2 events")
    page.get_by_label("Only the first").fill("")
    page.get_by_label("Bands", exact=True).fill("1,5")
    press(page, "Explain 2 events")
    expect(page.get_by_role("alert")).to_have_text("“Bands” cannot be “1,5”. Give a whole number.")
    page.get_by_label("Bands", exact=True).fill("4")
    page.get_by_role("button", name="Explain 2 events").dblclick()
    expect(page.locator("tr", has_text="bands")).to_contain_text(re.compile("2 of 2.*done"))
    _, bands = whybox.Run.all(project)

    open_link(page, "bands (bands 4)")
    page.locator(".tile").first.click()
    press(page, "Side by side (2)")
    expect(page.locator(".side-by-side .stage")).to_have_count(2)
    row = bands.results[0]
    x, y = int(row["x1"] + row["x2"]) // 2, int(row["y1"] + row["y2"]) // 2
    page.mouse.move(*on_screen(page.locator(".stage").last, x + 0.5, y + 0.5))
    for run in (bands, occlusion):
        output = page.locator(f"[data-method={run.config['method']}] output")
        expect(output).to_contain_text(f"x {x}, y {y}")
        shown = float(output.locator("strong").inner_text().replace("−", "-"))
        assert shown == pytest.approx(run.map(row["event_id"])[y, x], 1e-3)

    page.get_by_label("detector.onnx · bands").uncheck()
    press(page, "Next event")
    expect(page.locator(".toolbar")).to_contain_text(bands.results[1]["event_id"])
    expect(page.locator(".side-by-side .viewer")).to_have_attribute("data-method", "occlusion")


def test_a_run_is_cancelled_looks_unfinished_and_is_resumed_named_downloaded_and_removed(page, serve, project, events):
    gate = Gate(free=1)
    page.goto(serve(project, registry=registry_with(gate)).address + "#/runs")
    page.get_by_label("Baseline").first.select_option("gated")
    page.get_by_role("combobox", name="Region", exact=True).select_option("box")
    press(page, "Explain 4 events")
    assert gate.reached.wait(PATIENCE_S)
    expect(page.locator("tbody tr")).to_contain_text("running")
    page.locator("main").get_by_role("button", name="Cancel").click()
    expect(page.locator("main .job")).to_contain_text("Stopping")
    gate.opened.set()
    expect(page.locator("tbody tr")).to_contain_text(re.compile("1 of 4.*not finished"))
    page.locator("tbody a").first.click()
    expect(page.get_by_role("combobox", name="Run")).to_contain_text(re.compile("detector.onnx.*not finished"))
    press(page, "Resume")
    expect(page.locator(".tile")).to_have_count(4)
    expect(page.locator(".tile").last).to_contain_text("detector.onnx")

    open_link(page, "Runs")
    press(page, "Rename")
    page.locator("dialog").get_by_label("Name").fill("最初の試み")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_contain_text("最初の試み")
    saved = downloaded(page, "Download")
    assert saved.suggested_filename == "最初の試み.zip"
    assert zipfile.ZipFile(saved.path()).read("results.csv") == next(project.glob("runs/*/results.csv")).read_bytes()
    press(page, "Remove")
    confirm(page, "Remove")
    expect(page.locator("tbody tr")).to_have_count(0)
    assert whybox.Run.all(project) == []
    press(page, "Undo")
    expect(page.locator("tbody tr")).to_contain_text(re.compile("最初の試み.*4 of 4"))


def test_the_gallery_keeps_its_filters_for_another_run_and_gives_the_reason_of_a_failure(page, serve, project, events):
    first, *rest = toy.read_rows(project / "events.csv")
    toy.write_rows(project / "events.csv", [{**first, "frame_sha1": "0" * 40}, *rest])
    runs = [whybox.run(project, **QUICK) for _ in range(2)]
    page.goto(serve(project).address + "#/runs")
    page.get_by_role("link", name="1 failed").first.click()
    page.locator(".tile", has_text="has other pixels").click()
    expect(page.locator(".empty")).to_contain_text("has other pixels")
    expect(page.locator("main")).not_to_contain_text("frame_mismatch")
    page.keyboard.press("Escape")

    page.get_by_label("Outcome").select_option("ok")
    page.get_by_label("Order").select_option("highest")
    page.get_by_role("combobox", name="Run").select_option(runs[0].run_id)
    expect(page.locator(".tile").first).to_have_attribute("href", re.compile(f"of={runs[0].run_id}"))
    by_score = sorted(events[1:], key=lambda event: -event.detection.score)
    order = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.event)")
    assert order == [event.event_id for event in by_score]


def test_a_check_and_figures_appear_and_go_by_themselves(page, serve, project, events, tolerated):
    tolerated.append("status of 409")
    run = whybox.run(project, limit=2, **QUICK)
    page.goto(serve(project).address + "#/results?view=figures")
    expect(page.get_by_role("button", name="Draw the figures")).to_be_visible()
    whybox_study.figure(project, only=["gallery"], formats=["png"])
    picture = page.locator(".drawing img").first
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    pixels = cv2.imread(str(next(project.glob("figures/*/gallery*.png")))).shape[1]
    assert picture.bounding_box()["width"] == pytest.approx(min(pixels / 2, 1000), abs=1)
    press(page, "Draw again")
    expect(page.locator("dialog")).to_contain_text("drawn before")
    confirm(page, "Cancel")

    whybox_saliency.check(project, limit=1, scramble=0)
    press(page, "Checks")
    expect(page.locator("[data-verdict]")).to_be_visible()
    assert not re.search("--|`whybox", page.locator("main").inner_text())
    whybox.remove_events(project, run.config["events"][0])
    for view in ("Checks", "Figures"):
        press(page, view)
        expect(page.locator("main")).to_contain_text("Events of the run have been removed")
        expect(page.locator("[data-verdict], .drawing")).to_have_count(0)


def test_two_models_are_compared_and_a_missing_interval_has_its_reason_in_the_table(page, serve, tmp_path):
    project = two_models(tmp_path)
    with whybox.Project.editing(project) as edited:
        for number, source_id in enumerate(list(edited.sources)):
            edited.update(source_id, unit_id=f"fly {number}", group="mutant" if number < 2 else "wild")
    whybox.run(project, **QUICK)
    page.goto(serve(project).address + "#/results?view=statistics")
    groups = page.locator(".card", has_text="Differences between groups")
    expect(groups.locator("tbody tr").first).to_contain_text(re.compile("none.*Too few"))

    press(page, "Compare")
    open_link(page, "Explain new.onnx")
    page.get_by_role("combobox", name="Region", exact=True).select_option("box")
    for name in ("Patch size", "Stride"):
        page.get_by_label(name, exact=True).fill("48")
    page.get_by_text("More settings").click()
    page.get_by_label("Previews").uncheck()
    press(page, "Pick events and explain them")
    expect(page.locator("tr", has_text="new.onnx")).to_contain_text(re.compile("10 of 10.*done"))
    open_link(page, "Compare")
    pair = page.locator(".card", has_text="new.onnx minus old.onnx")
    expect(pair.locator("tbody tr").first).to_contain_text("5, paired")


def test_the_first_question_by_clicking_alone_with_an_answer_by_key_and_two_reports(page, serve, project, events):
    whybox.remove_events(project, [event.event_id for event in events[1:]])
    page.goto(serve(project).address + "#/results")
    open_link(page, "Save as a report")
    for count in (1, 2):
        press(page, "Write a report")
        expect(page.locator("tbody .badge")).to_have_text(["current"] * count)
    assert downloaded(page, "Download").path().read_bytes() == whybox.list_reports(project)[0].path.read_bytes()

    press(page, "Verdict")
    press(page, "Find out")
    expect(page.locator("[data-verdict]")).to_have_count(1)
    press(page, "Boxes")
    expect(page.locator("[data-ready=true]")).to_be_visible()
    page.keyboard.press("n")
    press(page, "Bring the verdict up to date")
    expect(page.locator("[data-verdict=no_animal]")).to_be_visible()
    assert not re.search("--|`whybox", page.locator("main").text_content())

    press(page, "Reports")
    expect(page.locator("tbody .badge")).to_have_text(["out of date"] * 2)
    with page.expect_popup() as report:
        page.locator("tbody a").first.click()
    expect(report.value.locator("body")).to_contain_text("look at the animal")


def test_each_key_is_saved_at_once_and_none_counts_unseen_or_is_lost_unsaid(page, serve, project, events, tolerated):
    tolerated.append("status of 400")
    fetched, held = [], []
    page.on("request", lambda request: request.url.endswith("/picture") and fetched.append(request.url))
    page.route("**/ev-0004/picture", lambda route: held.append(route))
    page.goto(serve(project).address + "#/results?view=boxes")

    def shows(event_id, ready="true"):
        expect(page.locator(f"[data-item={event_id}][data-ready={ready}]")).to_be_visible()

    def saved():
        expect(page.locator(".marking .badge")).to_have_text("saved")
        return whybox_study.list_answers(project)

    shows("ev-0001")
    until(lambda: page.wait_for_timeout(20) or held)
    for _ in range(3):
        page.keyboard.down("y")  # it is held, and repeats
    page.keyboard.up("y")
    shows("ev-0002")
    assert saved() == {"ev-0001": True}
    for key in ("n", "ArrowLeft", "ArrowLeft", "u", "ArrowRight", "y", "y"):
        page.keyboard.press(key)
    shows("ev-0004", ready="false")
    assert saved() == {"ev-0002": False, "ev-0003": True}
    assert len(fetched) == len(set(fetched)) == 4

    held[0].continue_()
    shows("ev-0004")
    refusal = {"code": "output_failed", "message": "The disk is full."}
    page.route("**/answer", lambda route: route.fulfill(status=400, json=refusal), times=1)
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("was not saved. The disk is full.")
    shows("ev-0004")
    page.keyboard.press("n")
    expect(page.locator(".empty")).to_contain_text("With an animal: 1. With none: 2. Left to whybox: 1.")
    page.reload()
    expect(page.locator(".empty")).to_contain_text("That was the last box")  # "cannot tell" is not asked again
