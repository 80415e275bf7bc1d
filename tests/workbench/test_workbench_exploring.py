"""The Explore screen, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

import whybox
import whybox_study
from support import toy
from support.runs import scenes
from support.workbench import PATIENCE_S, Gate, drag, on_screen, open_link, press, registry_with, until
from whybox.installing import install_line


def at_frame(page, index):
    expect(page.locator(".main > .stage .boxes")).to_have_attribute("data-frame", str(index))


def click_at(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page.locator(".main > .stage"), *point))


@pytest.fixture(scope="module")
def seen(demo):
    """The demo's model, its frame and the detections there."""
    model = whybox.load_model(demo.detector)
    pixels = whybox.open_media(demo.clip).read(demo.frame).pixels
    return model, pixels, model.detect(pixels)


@pytest.fixture
def explore(page, serve, project, demo):
    """Opens the demo's frame, and gives the workbench."""

    def open_frame(**options):
        workbench = serve(project, **options)
        page.goto(f"{workbench.address}#/explore?frame={demo.frame}")
        expect(page.locator(".found")).to_have_attribute("data-frame", str(demo.frame))
        return workbench

    return open_frame


def test_a_click_is_explained_again_with_another_fill_and_kept(page, explore, project, demo, seen):
    explore()
    for key, index in (("Shift+ArrowLeft", demo.frame - 10), ("End", 47), ("Home", 0)):
        page.keyboard.press(key)
        at_frame(page, index)
    page.get_by_label("Frame", exact=True).fill(str(demo.frame))
    page.keyboard.press("Enter")
    _, _, found = seen
    expect(page.locator(".detections text")).to_have_text([f"{it.class_name} {it.score:.2f}" for it in found])

    x1, y1, x2, y2 = found[-1].box
    click_at(page, ((x1 + x2) / 2, (y1 + y2) / 2))
    expect(page.locator(".caption")).to_contain_text("Hidden with “floor”")
    page.get_by_label("Hide with").select_option("constant")
    expect(page.locator("[data-stage=full] .caption")).to_contain_text("Hidden with “constant”")
    assert page.locator(".scale img").evaluate("bar => bar.src.startsWith('data:') && bar.naturalWidth") == 255
    press(page, "Keep")
    expect(page.locator(".explanation")).to_contain_text("Kept as ev-0001")
    (run,) = whybox.Run.all(project)
    row = run.result("ev-0001")
    assert (row["frame_index"], row["x1"], row["baseline"].startswith("constant")) == (demo.frame, x1, True)

    page.reload()
    at_frame(page, demo.frame)
    expect(page.get_by_label("Hide with")).to_have_value("constant")


def test_a_drag_around_a_fly_scores_that_fly_wherever_it_begins_and_esc_forgets_it(page, explore, seen):
    explore()
    model, pixels, found = seen
    stage = page.locator(".main > .stage")
    for target, neighbour in (found[:2], found[1::-1]):
        x1, y1, x2, y2 = map(round, target.box)
        near = [round((neighbour.box[axis] + neighbour.box[axis + 2]) / 2) for axis in (0, 1)]
        # From the corner of its box that is nearest to the neighbour, and a little beyond.
        start = (x1 - 8 if near[0] < x1 else x2 + 8, y1 - 8 if near[1] < y1 else y2 + 8)
        end = (x2 if near[0] < x1 else x1, y2 if near[1] < y1 else y1)
        rect = [pick(start[axis], end[axis]) for pick in (min, max) for axis in (0, 1)]
        drag(stage, start, end)
        expect(page.locator(".hidden-score")).to_have_attribute("data-rect", ",".join(map(str, rect)))
        after = whybox.score_hidden(model, pixels, target, tuple(rect)).after
        expect(page.locator(".hidden-score output")).to_have_text(f"{target.score:.3f} → {after:.3f}")
        expect(page.locator(".detections .chosen")).to_contain_text(target.class_name)
        page.keyboard.press("Escape")
        expect(page.locator(".detections .chosen")).to_have_count(0)


def test_a_new_click_supersedes_the_last_and_a_cancelled_one_can_be_measured_again(page, explore, project):
    gate = Gate()
    workbench = explore(registry=registry_with(gate))
    page.get_by_label("Hide with").select_option("gated")
    page.get_by_role("button", name="wing_extension").click()
    expect(page.locator(".explanation")).to_contain_text("First look, by a coarse occlusion")
    assert gate.reached.wait(PATIENCE_S)
    with page.expect_response("**/explore/explain"):
        page.get_by_role("button", name="walking").click()
    with page.expect_response("**/cancel"):
        page.locator(".explanation", has_text="walking").get_by_role("button", name="Cancel").click()
    gate.opened.set()
    press(page, "Measure again")
    expect(page.locator("[data-stage=full]")).to_contain_text("walking")
    superseded, cancelled, last = [job for job in workbench.session.jobs.all() if job.lane == "clicks"][-3:]
    assert superseded.state == cancelled.state == "cancelled"
    assert workbench.http.get("api/maps/{run}/{event}".format(**last.result)).json()["title"].startswith("walking")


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


def test_a_region_is_drawn_renamed_reshaped_downloaded_removed_and_brought_back(page, explore, project, tolerated):
    tolerated.append("status of 400")
    explore()
    stage = page.locator(".main > .stage")

    def stored():
        (region,) = whybox_study.list_regions(project)
        return region.name, region.video, [tuple(map(round, corner)) for corner in region.polygon]

    press(page, "Outline")
    hint = page.locator(".stage-message").bounding_box()
    page.mouse.click(hint["x"] + hint["width"] / 2, hint["y"] + 9)
    expect(page.locator(".draft circle")).to_have_count(1)
    page.keyboard.press("Backspace")
    corners = [(40, 50), (120, 40), (100, 130)]
    click_at(page, *corners, corners[0])
    page.get_by_label("Name", exact=True).fill("background")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("choose another name")
    page.get_by_label("Name", exact=True).fill("<b>food")
    press(page, "Save")
    expect(page.locator(".regions text")).to_have_text("<b>food")
    assert stored() == ("<b>food", "src-001", corners)

    press(page, "Edit <b>food")
    page.get_by_label("Name", exact=True).fill("餌")
    page.get_by_label("It is a part of").select_option(label="The arena, in all videos")
    press(page, "Save")
    press(page, "Reshape 餌")
    drag(stage, corners[1], (140, 30))
    click_at(page, (50, 110))
    page.keyboard.press("Enter")
    expect(page.locator(".draft")).to_have_count(0)
    assert stored() == ("餌", None, [(40, 50), (140, 30), (100, 130), (50, 110)])
    press(page, "Undo")
    until(lambda: stored() == ("餌", None, corners))

    press(page, "All regions")
    with page.expect_download() as saving:
        open_link(page, "Download")
    assert saving.value.suggested_filename == "regions.json"
    assert saving.value.path().read_bytes() == (project / "regions.json").read_bytes()
    page.get_by_role("dialog").get_by_label("Remove 餌").click()
    press(page, "Remove")
    expect(page.locator(".regions text")).to_have_count(0)
    press(page, "Undo")
    expect(page.locator(".regions text")).to_have_text("餌")


def test_only_an_outline_within_an_animal_is_offered_to_it_and_goes_with_its_event(page, explore, project, demo):
    (event,) = whybox.pick_events(project, frames=str(demo.frame), count=1).events
    explore()
    expect(page.get_by_role("button", name="Next event")).to_be_visible()

    def mark(tool, points, name):
        press(page, tool)
        click_at(page, *points)
        page.get_by_label("Name", exact=True).fill(name)
        press(page, "Save")
        expect(page.locator(".named-regions")).to_contain_text(name)

    x1, y1, x2, y2 = event.detection.box
    around = [(x1 - 35, y1 - 35), (x2 + 35, y1 - 35), (x2 + 35, y2 + 35), (x1 - 35, y2 + 35)]
    mark("Outline", [*around, around[0]], "dish")
    mark("Outline", [(x1, y1), (x2, y1), (x2, y2), (x1, y1)], "wing")
    mark("Ring", [(160, 120), (100, 180), (40, 120), (100, 160)], "rim")
    dish, wing, rim = whybox_study.list_regions(project)
    assert [(it.kind, it.event) for it in (dish, wing)] == [("arena", None), ("target", event.event_id)]
    assert rim.ring == pytest.approx((100, 120, 40, 60), abs=1)
    whybox.remove_events(project, [event.event_id])
    expect(page.locator(".regions text")).to_have_text(["dish", "rim"])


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
    expect(page.locator(".named-regions")).to_have_count(0)
