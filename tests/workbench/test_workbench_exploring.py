"""From an empty folder to an explanation, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import whybox
import whybox_study
from support import toy
from support.runs import scenes
from support.workbench import PATIENCE_S, Gate, drag, finished, on_screen, open_link, press, registry_with, until
from whybox.installing import install_line


def shown_number(text):
    return float(text.replace("−", "-"))


def at_frame(page, index):
    expect(page.locator(".main > .stage")).to_have_attribute("data-frame", str(index))


def test_from_an_empty_folder_to_an_explanation(page, serve, demo, tmp_path):
    root = tmp_path / "new study"
    page.goto(serve(root).address)
    for tab, text in (
        ("Explore", "No video"),
        ("Runs", "No model"),
        ("Results", "No results"),
        ("Project", "None yet"),
    ):
        open_link(page, tab)
        expect(page.locator("main")).to_contain_text(text)
    assert not root.exists()

    press(page, "Add videos…")
    page.get_by_label("Path").fill(str(demo.folder))
    press(page, "Browse")
    page.get_by_role("button", name="flies.avi").dblclick()
    expect(page.locator("table")).to_contain_text("48 frames")
    press(page, "Add a model…")
    page.get_by_label("Path").fill(f'"{demo.detector}"')
    page.keyboard.press("Enter")
    open_link(page, "Explore a video")

    at_frame(page, 0)
    press(page, "Play")
    at_frame(page, 47)
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", *["ArrowRight"] * (demo.frame - 27)):
        page.keyboard.press(key)
    at_frame(page, demo.frame)
    model, pixels = whybox.load_model(demo.detector), whybox.open_media(demo.clip).read(demo.frame).pixels
    found = model.detect(pixels)
    expect(page.locator(".detections text")).to_have_text([f"{it.class_name} {it.score:.2f}" for it in found])

    stage, target = page.locator(".main > .stage"), found[-1]
    x1, y1, x2, y2 = map(round, target.box)
    page.mouse.click(*on_screen(stage, (x1 + x2) / 2, (y1 + y2) / 2))
    expect(page.locator(".explanation")).to_have_attribute("data-state", "measured")
    assert whybox.Run.all(root) == whybox.list_events(root) == []
    press(page, "Keep")
    expect(page.locator(".explanation")).to_contain_text("Kept as ev-0001")
    (run,) = whybox.Run.all(root)
    row = run.result("ev-0001")
    assert (run.ok, row["method"], row["frame_index"], row["x1"]) == (True, "occlusion", demo.frame, target.box[0])
    assert not list(root.rglob("*.avi")) + list(root.rglob("*.onnx"))
    assert run.config["method_config"]["baseline"]["kind"] == "floor"

    page.get_by_label("Hide with").select_option("constant")
    page.mouse.wheel(0, -150)
    drag(stage, (x1, y1), (x1 + 50, y1 + 60))
    expect(page.locator(".hidden-score")).to_have_attribute("data-rect", f"{x1},{y1},{x1 + 50},{y1 + 60}")
    drag(stage, (x1 + 5, y1 + 5), (x1 + 15, y1 + 25))
    expect(page.locator(".hidden-score")).to_have_attribute("data-rect", f"{x1 + 10},{y1 + 20},{x1 + 60},{y1 + 80}")
    pink = pixels.copy()
    pink[y1 + 20 : y1 + 80, x1 + 10 : x1 + 60] = (180, 105, 255)
    after = model.adapter.predict([pink], target)[0].held.values["confidence"][target.class_id]
    assert after < target.score - 0.01
    expect(page.locator(".hidden-score output")).to_have_text(f"{target.score:.3f} → {after:.3f}")

    open_link(page, "Kept as ev-0001")
    frame, _, overlay = (page.locator(".event .stage").nth(place) for place in range(3))
    x, y = (x1 + x2) // 2, (y1 + y2) // 2
    overlay.hover()
    before = on_screen(frame, x + 10, y)
    page.mouse.wheel(0, -600)
    page.mouse.move(*on_screen(overlay, x + 0.5, y + 0.5))
    expect(page.locator("output")).to_contain_text(f"x {x}, y {y}")
    assert shown_number(page.locator("output strong").inner_text()) == pytest.approx(run.map("ev-0001")[y, x], 1e-3)
    assert on_screen(frame, x + 10, y) != before


def test_a_new_click_supersedes_the_last(page, serve, project, demo):
    gate = Gate()
    workbench = serve(project, registry=registry_with(gate))
    page.goto(f"{workbench.address}#/explore?frame={demo.frame}&baseline=gated")
    page.get_by_role("button", name="wing_extension").click()
    expect(page.locator(".explanation")).to_contain_text("First look, by a coarse occlusion")
    assert gate.reached.wait(PATIENCE_S)
    with page.expect_response("**/explore/explain"):
        page.get_by_role("button", name="walking").click()
    gate.opened.set()
    expect(page.locator(".explanation")).to_have_attribute("data-state", "measured")
    superseded, last = workbench.session.jobs.all()[-2:]
    assert superseded.state == "cancelled"
    assert workbench.http.get("api/maps/{run}/{event}".format(**last.result)).json()["title"].startswith("walking")
    assert whybox.Run.all(project) == whybox.list_events(project) == []


def test_a_model_with_gradients_answers_first_with_grad_cam(serve, tmp_path, flies):
    whybox.init_project(tmp_path)
    whybox.add_files(tmp_path, [flies / "frames" / "two-flies.png", flies / "models" / "yolov5n.pt"])
    gate = Gate()
    http = serve(tmp_path, registry=registry_with(gate)).http
    click = {"source": "src-001", "model": "mdl-001", "frame": 0, "detection": 0, "baseline": "gated"}
    started = http.post("api/explore/explain", json=click)
    job = f"api/jobs/{started.json()['id']}"
    assert gate.reached.wait(PATIENCE_S)
    first = http.get(job).json()["result"]
    http.post(f"{job}/cancel")
    gate.opened.set()
    assert http.get("api/maps/{run}/{event}".format(**first)).json()["method"] == "gradcam"
    assert finished(http, started)["state"] == "cancelled"


def test_a_long_video_is_read_once_so_that_every_reader_can_seek(page, serve, tmp_path):
    clip = toy.write_clip(tmp_path / "long.avi", scenes(800))
    whybox.init_project(tmp_path)
    whybox.add_files(tmp_path, clip)

    def access():
        with whybox.open_media(clip, index_folder=shutil.copytree(tmp_path / "index", tmp_path / "copy")) as media:
            found = media.read(790).access
        shutil.rmtree(tmp_path / "copy")
        return found

    assert access() == "sequential"
    workbench = serve(tmp_path)
    page.goto(f"{workbench.address}#/explore")
    until(lambda: [job.state for job in workbench.session.jobs.all()] == ["done"])
    assert access() == "seek_verified"
    page.get_by_label("Position").fill("790")
    at_frame(page, 790)


def test_a_region_is_drawn_named_and_removed(page, serve, project, tolerated):
    tolerated.append("status of 400")
    page.goto(f"{serve(project).address}#/explore")
    at_frame(page, 0)
    press(page, "Outline")
    corners = [(40, 50), (120, 40), (100, 130)]
    for corner in (*corners[:2], (200, 200)):
        page.mouse.click(*on_screen(page.locator(".stage"), *corner))
    page.keyboard.press("Backspace")
    for corner in (corners[2], corners[0]):
        page.mouse.click(*on_screen(page.locator(".stage"), *corner))
    page.get_by_label("Name", exact=True).fill("background")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("choose another name")
    page.get_by_label("Name", exact=True).fill("<b>food")
    press(page, "Save")
    expect(page.locator(".regions text")).to_have_text("<b>food")
    (region,) = whybox_study.list_regions(project)
    assert (region.name, region.video, region.kind) == ("<b>food", "src-001", "arena")
    assert [pytest.approx(corner, abs=0.6) for corner in corners] == region.polygon
    press(page, "Remove <b>food")
    press(page, "Remove")
    expect(page.locator(".regions text")).to_have_count(0)
    assert whybox_study.list_regions(project) == []


def test_a_ring_on_a_flipped_video_and_a_part_of_one_animal(page, serve, project, demo, tmp_path):
    whybox.add_files(project, shutil.copy(demo.clip, tmp_path / "unflipped.avi"))
    whybox.add_files(project, demo.clip, h_flip=True)
    (event,) = whybox.pick_events(project, video="src-001", frames=str(demo.frame), count=1).events
    whybox_study.add_region(project, "wing", circle=(30, 30, 10), video="src-001", kind="target")
    page.goto(f"{serve(project).address}#/explore")
    press(page, "Next event")
    at_frame(page, demo.frame)

    def mark(tool, points, name, owner=None):
        press(page, tool)
        for point in points:
            page.mouse.click(*on_screen(page.locator(".stage"), *point))
        page.get_by_label("Name", exact=True).fill(name)
        if owner:
            page.get_by_label("It is a part of").select_option(label=owner)
        press(page, "Save")
        expect(page.locator("dialog")).to_have_count(0)

    mark("Ring", [(160, 120), (100, 180), (40, 120), (100, 160)], "rim", "The arena, in all videos")
    mirrored = (whybox.Project.open(project).sources["src-002"].get("width") - 100, 120, 40, 60)
    assert whybox_study.list_regions(project, video="src-002")[0].ring == pytest.approx(mirrored, abs=1)
    x1, y1, x2, y2 = event.detection.box
    mark("Outline", [(x1, y1), (x2, y1), (x2, y2), (x1, y1)], "wing")
    (wing,) = (it for it in whybox_study.list_regions(project) if it.event)
    assert (wing.kind, wing.event) == ("target", event.event_id)
    page.locator(".row", has_text=event.event_id).get_by_label("Remove wing").click()
    press(page, "Remove")
    expect(page.locator(".regions text")).to_have_count(2)
    assert {(it.name, it.event) for it in whybox_study.list_regions(project)} == {("wing", None), ("rim", None)}


def test_a_screen_whose_plugin_is_missing_says_how_to_install_it(page, serve, project, demo):
    whybox.explain_source(whybox.load_model(demo.detector), demo.clip, project, detection=0, region="box")
    registry = whybox.Registry.discover()
    for plugin in ("evaluation", "saliency", "study"):
        del registry.plugins[plugin]
    address = serve(project, registry=registry).address
    screens = {"evaluation": "evaluate", "saliency": "results?view=checks", "study": "results?view=statistics"}
    for plugin, screen in screens.items():
        page.goto(f"{address}#/{screen}")
        expect(page.locator("main")).to_contain_text(install_line(plugin))
    open_link(page, "Explore")
    at_frame(page, 0)
    expect(page.locator("main")).not_to_contain_text(re.compile("named regions", re.IGNORECASE))
