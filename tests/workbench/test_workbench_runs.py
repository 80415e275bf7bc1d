"""Runs and their results, in Chromium."""

import importlib
import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import whybox
import whybox_saliency
import whybox_study
from support import toy
from support.shared import ROOT
from support.workbench import PATIENCE_S, Gate, finished, on_screen, open_link, press, registry_with
from whybox.errors import Message, Remedy
from whybox.progress import say, warn
from whybox.store.documents import unpack_remedies
from whybox_workbench import jobs
from whybox_workbench.wording import in_page_words

QUICK = {"region": "box", "previews": False}


@pytest.fixture
def events(project):
    """The project gets four events: both flies on two frames."""
    return whybox.pick_events(project, scan=2, frames="24:32").events


def test_a_strangers_method_has_a_form_and_is_shown_beside_another(
    page, serve, project, events, monkeypatch, tolerated
):
    tolerated.append("status of 400")
    monkeypatch.syspath_prepend(ROOT / "examples" / "bands")
    occlusion = whybox.run(project, **QUICK)
    page.goto(serve(project, registry=registry_with(importlib.import_module("whybox_bands"))).address + "#/runs")
    page.get_by_label("Method").select_option("bands")
    expect(page.locator("form")).to_contain_text("How many bands the box is cut into.")
    page.get_by_label("Baseline").first.select_option("median")
    page.get_by_label("Classes").select_option("wing_extension")
    page.locator("[name=bands]").fill("0")
    press(page, "Explain 2 events")
    expect(page.get_by_role("alert")).to_contain_text("bands='0'")
    page.locator("[name=bands]").fill("4")
    press(page, "Explain 2 events")
    expect(page.locator("tr", has_text="bands")).to_contain_text("2 of 2")
    bands = whybox.Run.open(project)
    cells = {(row["behavior_class"], row["baseline"], row["n_perturbations"]) for row in bands.results}
    assert cells == {("wing_extension", "median", 4)}

    open_link(page, "bands")
    page.locator(".tile").first.click()
    press(page, "Side by side (2)")
    expect(page.locator(".choices label")).to_have_text(["bands (baseline median, bands 4)", "occlusion (region box)"])
    expect(page.locator(".side-by-side .stage")).to_have_count(2)
    row = bands.results[0]
    x, y = int(row["x1"] + row["x2"]) // 2, int(row["y1"] + row["y2"]) // 2
    page.mouse.move(*on_screen(page.locator(".stage").last, x + 0.5, y + 0.5))
    for run in (bands, occlusion):
        output = page.locator(f"[data-method={run.config['method']}] output")
        expect(output).to_contain_text(f"x {x}, y {y}")
        shown = float(output.locator("strong").inner_text().replace("−", "-"))
        assert shown == pytest.approx(run.map(row["event_id"])[y, x], 1e-3)


def test_exploring_goes_on_during_a_run_that_is_then_cancelled_and_resumed(page, serve, project, events):
    gate = Gate(free=1)
    page.goto(serve(project, registry=registry_with(gate)).address + "#/runs")
    page.get_by_label("Baseline").first.select_option("gated")
    page.locator("[name=region]").select_option("box")
    press(page, "Explain 4 events")
    assert gate.reached.wait(PATIENCE_S)
    expect(page.locator(".job")).to_contain_text(re.compile(r"1 of 4 events.*about .* left"))
    run = whybox.Run.open(project)

    open_link(page, "Explore")
    page.locator(".found .item").first.click()
    expect(page.locator(".explanation")).to_have_attribute("data-state", "measured")
    expect(page.locator("#activity")).to_contain_text("25%")

    open_link(page, "Runs")
    expect(page.locator("tr", has_text="of 4")).to_contain_text("running")
    press(page, "Cancel")
    expect(page.locator(".job")).to_contain_text("Stopping")
    gate.opened.set()
    expect(page.locator("tr", has_text="cancelled")).to_contain_text("1 of 4")
    press(page, "Resume")
    expect(page.locator("tr", has_text="4 of 4")).to_contain_text("done")
    assert [sitting["events_kept"] for sitting in whybox.Run.open(run.folder).manifest["sittings"]] == [0, 1]


def test_what_was_kept_or_left_out_is_not_in_the_sample(page, serve, project, events, demo, tmp_path):
    whybox.add_files(project, shutil.copy(demo.clip, tmp_path / "mistake.avi"))
    whybox.pick_events(project, video="src-002", scan=1)
    workbench = serve(project)
    http, click = workbench.http, {"source": "src-001", "model": "mdl-001", "frame": 0, "detection": 0}
    kept = finished(http, http.post("api/explore/keep", json=click))["result"]["event"]
    page.goto(workbench.address)
    page.locator("tr", has_text="mistake.avi").get_by_role("button", name="Leave out").click()
    expect(page.locator("tr", has_text=kept)).to_contain_text("not in the sample")
    expect(page.get_by_role("button", name="Use again")).to_be_visible()
    again = finished(http, http.post("api/events/pick", json={"settings": {"scan": 2, "frames": "24:32"}}))["result"]
    assert (again["events"], again["new"]) == (4, 0)

    open_link(page, "Runs")
    groups = ["The sample (4)", "Kept in Explore (1)", "All, sampled or not (5)"]
    expect(page.get_by_label("Which").locator("option")).to_have_text(groups)
    page.locator("[name=region]").select_option("box")
    page.get_by_label("Only the first").fill("1")
    press(page, "Explain 1 event")
    expect(page.locator("main")).to_contain_text("all 4 events take about")
    trial = whybox.Run.open(project)
    repeated = finished(http, http.post(f"api/runs/{trial.run_id}/repeat"))["result"]["id"]
    (row,) = whybox.Run.open(project, repeated).results
    assert (row["cached_from"], row["delta_score"]) == (None, trial.results[0]["delta_score"])
    finished(http, http.post("api/runs", json={"method": "occlusion", "model": "mdl-001", "settings": QUICK}))
    sampled = whybox.Run.open(project)
    assert sampled.config["events"] == [event.event_id for event in events]
    mixed = whybox.run(project, video="src-001", **QUICK)
    look = whybox.run(project, events=kept, **QUICK)
    page.goto(f"{workbench.address}#/results?view=statistics")
    expect(page.get_by_role("combobox", name="Run")).to_have_value(mixed.run_id)
    expect(page.locator("main")).to_contain_text("Left out: 1 chosen by hand")
    expect(page.locator("[data-model]")).to_contain_text("detector.onnx (mdl-001, SHA-256")
    page.get_by_role("combobox", name="Run").select_option(look.run_id)
    expect(page.locator("main")).to_contain_text("not a sample")


def test_the_purpose_and_not_the_note_decides_what_is_in_the_sample(serve, project):
    drawn = whybox.pick_events(project, scan=1, note="kept in Explore").events
    whybox.set_purpose(project, "chosen", drawn[0].event_id)
    assert [event["purpose"] for event in serve(project).http.get("api/events").json()] == ["kept", "sample"]


def test_a_check_and_figures_are_not_shown_once_they_are_out_of_date(page, serve, project, events):
    run = whybox.run(project, limit=2, **QUICK)
    whybox_saliency.check(project, limit=1, scramble=0)
    whybox_study.figure(project, only=["gallery"], formats=["png"])
    workbench = serve(project)
    page.goto(workbench.address + "#/results?view=checks")
    expect(page.locator("[data-verdict]")).to_be_visible()
    expect(page.locator("main")).to_contain_text("2 of the project's 4 drawn events are in no run")
    press(page, "Statistics")
    expect(page.locator(".drawing").first).to_be_visible()

    whybox.remove_events(project, run.config["events"][0])
    for view, result in (("Checks", "[data-verdict], .plots"), ("Statistics", ".drawing")):
        press(page, view)
        expect(page.locator("main")).to_contain_text("Events of the run have been removed")
        expect(page.locator(result)).to_have_count(0)

    for name in ("check", "figures"):
        (path,) = project.glob(f"*/{run.run_id}/{name}.json")
        path.write_text(json.dumps({**toy.read_json(path), "version": 2}), "utf-8")
        (reason,) = workbench.http.get(f"api/runs/{run.run_id}/{name}").json()["outdated"]
        assert f"{name}.json has version 2" in reason


def test_what_an_earlier_whybox_stored_is_shown_with_a_doubt(page, serve, tmp_path):
    project = shutil.copytree(ROOT / "tests" / "formats" / "0.1.0" / "study", tmp_path / "earlier")
    (check,) = project.glob("checks/*")
    (figures,) = project.glob("figures/*")
    workbench = serve(project)
    page.goto(f"{workbench.address}#/results?view=checks&run={check.name}")
    expect(page.locator("[data-verdict]")).to_be_visible()
    expect(page.locator("main")).to_contain_text("it may be out of date")
    drawn = workbench.http.get(f"api/runs/{figures.name}/figures").json()
    assert drawn["figures"] and "it may be out of date" in drawn["doubts"][0]


def test_figures_of_regions_that_have_changed_are_out_of_date(serve, project, events):
    run = whybox.run(project, limit=1, method="regions", previews=False)
    whybox_study.figure(project, only=["regions"], formats=["png"])
    http = serve(project).http
    assert http.get(f"api/runs/{run.run_id}/figures").json()["figures"]
    whybox_study.add_region(project, "corner", circle=(10, 10, 8))
    assert "regions" in http.get(f"api/runs/{run.run_id}/figures").json()["outdated"][0]


def test_the_checks_do_not_apply_to_a_regions_run(page, serve, project, events):
    maps = whybox.run(project, limit=1, **QUICK)
    regions = whybox.run(project, limit=1, method="regions", previews=False)
    page.goto(serve(project).address + "#/results?view=checks")
    expect(page.get_by_role("combobox", name="Run")).to_have_value(maps.run_id)
    page.get_by_role("combobox", name="Run").select_option(regions.run_id)
    expect(page.locator("main")).to_contain_text("does not apply")
    expect(page.get_by_role("button", name="Check this run")).to_have_count(0)


def test_the_gallery_filters_sorts_and_gives_the_reason_of_a_failure(page, serve, project, events):
    first, *rest = toy.read_rows(project / "events.csv")
    toy.write_rows(project / "events.csv", [{**first, "frame_sha1": "0" * 40}, *rest])
    whybox.run(project, **QUICK)
    page.goto(serve(project).address + "#/runs")
    open_link(page, "1 failed")
    expect(page.locator(".tile")).to_contain_text(["has other pixels"])
    page.locator(".tile").click()
    expect(page.locator(".empty")).to_contain_text("frame_mismatch")
    page.keyboard.press("Escape")

    def order():
        return page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.event)")

    by_score = sorted(events[1:], key=lambda event: -event.detection.score)
    page.get_by_label("Outcome").select_option("ok")
    page.get_by_label("Order").select_option("highest")
    assert order() == [event.event_id for event in by_score]
    page.get_by_label("Class").select_option("walking")
    walking = [event.event_id for event in by_score if event.detection.class_name == "walking"]
    assert order() == walking
    page.locator(".tile").first.click()
    expect(page.locator(".toolbar")).to_contain_text(f"1 of {len(walking)}")


def test_checks_statistics_figures_and_the_report(page, serve, project, events):
    run = whybox.run(project, limit=1, **QUICK)
    page.goto(serve(project).address + "#/results?view=checks")
    press(page, "Check this run")
    expect(page.locator(".plots img").first).to_be_visible()
    stored = in_page_words(unpack_remedies(toy.read_json(project / "checks" / run.run_id / "check.json")))
    assert "--" not in stored["summary"]
    assert not any("`whybox" in check["text"] for check in stored["checks"])
    expect(page.locator("[data-verdict]")).to_have_text(stored["summary"])
    expect(page.locator("tbody td:last-child")).to_have_text([check["text"] for check in stored["checks"]])

    press(page, "Statistics")
    expect(page.locator("main")).to_contain_text("Too few")
    press(page, "Save the tables")
    with page.expect_download() as saved:
        open_link(page, "per_event.csv")
    assert saved.value.path().read_bytes() == (project / "stats" / run.run_id / "excel" / "per_event.csv").read_bytes()
    press(page, "Draw the figures")
    expect(page.locator(".drawing img").first).not_to_have_js_property("naturalWidth", 0)
    press(page, "Write the report")
    with page.expect_popup() as report:
        open_link(page, "Open the report")
    expect(report.value.locator("body")).to_contain_text(run.run_id)


def test_a_warning_during_a_job_is_shown_in_the_page_and_in_the_terminal(page, serve, project, events, capsys):
    class Doubtful:
        WHYBOX_API = 1

        @whybox.hookimpl
        def whybox_baselines(self):
            def prepare(scene, settings):
                say("All is well.")
                warn(Message("The fill is poor.", Remedy("Try another {--baseline}.")))
                return lambda rect, patch_id: np.zeros(3, np.uint8)

            return [whybox.Baseline(name="doubtful", description="black", prepare=prepare)]

    page.goto(serve(project, registry=registry_with(Doubtful())).address + "#/runs")
    page.get_by_label("Baseline").first.select_option("doubtful")
    page.locator("[name=region]").select_option("box")
    press(page, "Explain 4 events")
    expect(page.locator(".toast.warn span")).to_have_text(["Warning: The fill is poor. Try another “Baseline”."])
    expect(page.locator("tr", has_text="4 of 4")).to_contain_text("done")
    assert capsys.readouterr().err == "Warning: The fill is poor. Try another --baseline.\n"


def test_the_time_left_is_of_what_this_sitting_has_done(monkeypatch):
    job, clock = jobs.Job(1, "A resumed run", "runs"), [100.0]
    with monkeypatch.context() as patch:
        patch.setattr(jobs.time, "monotonic", lambda: clock[0])
        job.progress("events", 50, 60)
        assert job.to_json()["counts"][0]["seconds_left"] is None
        clock[0] += 6
        job.progress("events", 52, 60)
    assert job.to_json()["counts"][0]["seconds_left"] == 24
