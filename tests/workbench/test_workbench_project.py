"""Setting a project up in the page."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import expect

import whybox
from support import toy
from support.toy_study import write_table
from support.workbench import press

MARKUP = "<img src=x onerror=alert(1)><b>=1+1"


def choose(page, button, path):
    press(page, button)
    page.get_by_label("Path").fill(str(path))
    page.keyboard.press("Enter")


def show(page, title):
    page.get_by_role("group", name="Lists").get_by_role("button", name=title).click()


def in_dialog(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def with_stills(project, names):
    folder = project.parent / "stills"
    folder.mkdir()
    for shade, name in enumerate(names):
        scene = toy.scene()
        scene[0, 0] = shade
        toy.write_image(folder / f"{name}.png", scene)
    whybox.add_files(project, folder)


def test_a_yoru_project_with_its_tables_becomes_events(page, serve, demo, tmp_path):
    weights = tmp_path / "yoru" / "exp" / "weights" / "best.onnx"
    weights.parent.mkdir(parents=True)
    config = tmp_path / "yoru" / "config.yaml"
    config.write_text(f"names: [walking, wing_extension]\nweights: '{weights}'\n")
    shutil.copy(demo.detector, weights)
    model = whybox.load_model(demo.detector)
    with whybox.open_media(demo.clip) as media:
        seen = {frame: model.detect(media.read(frame).pixels)[0] for frame in (3, 5)}
    late = [[*found.box, found.score, found.class_id, found.class_name, frame + 2] for frame, found in seen.items()]
    write_table(tmp_path / "flies_log.csv", [[n, n] for n in range(9)], "frame,total_time")
    table = write_table(tmp_path / "flies_detect.csv", late, "x1,y1,x2,y2,confidence,class,class_name,total_time")
    root = tmp_path / "study"
    page.goto(serve(root).address + "#/project")

    choose(page, "Add a model…", config)
    press(page, "Details of best.onnx")
    expect(page.get_by_role("dialog")).to_contain_text("gradcam needs gradients")
    page.keyboard.press("Escape")
    choose(page, "Add videos…", demo.folder)
    expect(page.locator(".news")).to_contain_text("Added 1 video.")
    press(page, "Edit flies.avi")
    page.get_by_label("Animal").fill(MARKUP)
    press(page, "Save")
    expect(page.get_by_title(MARKUP)).to_have_text(MARKUP)
    show(page, "Tables")
    choose(page, "Add YORU's tables…", table)
    press(page, "Import from the tables…")
    press(page, "Import")
    expect(page.locator(".news")).to_contain_text("The events were put 2 frames earlier")
    assert [(event.frame_index, event.origin) for event in whybox.list_events(root)] == [
        (3, "csv_import"),
        (5, "csv_import"),
    ]
    show(page, "Events")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download all").click()
    assert [row["unit_id"] for row in toy.read_rows(saved.value.path())] == [MARKUP] * 2


def test_files_that_have_moved_far_away_are_found(page, serve, demo, tmp_path, tmp_path_factory):
    clip = Path(shutil.copy(demo.clip, tmp_path))
    whybox.init_project(tmp_path / "study")
    whybox.add_files(tmp_path / "study", clip)
    far = tmp_path_factory.mktemp("far")
    page.goto(serve(tmp_path / "study").address + "#/project")
    expect(page.get_by_role("link", name="flies.avi")).to_be_visible()
    clip.rename(far / "renamed.avi")
    expect(page.locator("main")).to_contain_text("1 file is missing")
    press(page, "Check the files")
    expect(page.locator(".news")).to_contain_text("1 file could not be found")

    choose(page, "Search a folder…", far / "nowhere")
    expect(page.get_by_role("dialog")).to_contain_text("nowhere is not a folder")
    page.get_by_label("Path").fill(str(far))
    press(page, "Search this folder")
    expect(page.get_by_role("link", name="renamed.avi")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("missing")
    (far / "renamed.avi").write_bytes(b"another video")
    press(page, "Check the files")
    expect(page.get_by_role("alert")).to_contain_text("renamed.avi has changed")


def test_a_wrong_video_is_removed_and_comes_back_as_does_one_that_was_left_out(page, serve, project):
    whybox.pick_events(project, scan=1, count=2)
    with_stills(project, ["old"])
    document = toy.read_json(project / "project.json")
    document["sources"][1]["left_out"] = True
    (project / "project.json").write_text(json.dumps(document), "utf-8")
    page.goto(serve(project).address + "#/project")

    press(page, "Check the files")
    expect(page.locator(".news")).to_be_visible()
    press(page, "Remove flies.avi")
    expect(page.get_by_role("dialog")).to_contain_text("This also removes 2 events.")
    page.get_by_role("dialog").get_by_role("button", name="Remove", exact=True).dblclick()
    expect(page.locator("main")).to_contain_text("No videos yet")
    expect(page.locator(".news")).to_have_count(0)
    page.reload()
    show(page, "Removed")
    page.get_by_role("button", name="Undo the removal of the video flies.avi, with 2 events").dblclick()
    expect(page.locator("tbody tr")).to_have_text(["The image old.png–Undo"])
    assert (list(whybox.Project.open(project).sources), len(whybox.list_events(project))) == (["src-001"], 2)
    press(page, "Undo the removal of the image old.png")
    expect(page.get_by_role("group", name="Lists")).to_contain_text("Videos 2")


def test_many_videos_are_named_by_clicking_and_the_list_keeps_its_place(page, serve, project):
    with_stills(
        project, [f"{line}_m{number:02}_day{day}" for line in ("mut", "wt") for number in range(15) for day in (1, 2)]
    )
    page.goto(serve(project).address + "#/project")
    page.get_by_label("Select flies.avi").check()
    page.get_by_label("Find videos").fill("day")
    expect(page.locator(".total")).to_have_text("60 of 61 videos")
    expect(page.locator("tbody tr").nth(11)).to_be_in_viewport(ratio=1)
    page.locator(".scrolls").hover()
    page.mouse.wheel(0, 600)
    expect(page.locator(".scrolls")).to_have_js_property("scrollTop", 600)

    press(page, "Animals and groups…")
    page.get_by_role("combobox", name="Animal").select_option("parts to 2")
    page.get_by_role("combobox", name="Group").select_option("same")
    page.get_by_label("Name of the group").fill("half typ")
    whybox.pick_events(project, video="src-001", scan=1, count=1)
    expect(page.get_by_role("group", name="Lists")).to_contain_text("Events 1")
    expect(page.get_by_label("Name of the group")).to_have_value("half typ")
    page.get_by_role("combobox", name="Group").select_option("part 1")
    expect(page.get_by_role("dialog")).to_contain_text("This gives 30 animals and 2 groups.")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".scrolls")).to_have_js_property("scrollTop", 600)
    sources = whybox.Project.open(project).sources
    assert [(sources[name].unit_id, sources[name].group) for name in ("src-001", "src-003", "src-061")] == [
        (None, None),
        ("mut_m00", "mut"),
        ("wt_m14", "wt"),
    ]

    page.get_by_label("Select mut_m10_day1.png").click()
    page.get_by_label("Select mut_m11_day2.png").click(modifiers=["Shift"])
    press(page, "Remove selected…")
    expect(page.get_by_role("dialog")).to_contain_text("Remove 4 images?")
    in_dialog(page, "Remove")
    expect(page.locator(".total")).to_have_text("56 of 57 videos")
    page.locator(".toast", has_text="Removed").get_by_role("button", name="Undo").click()
    expect(page.locator(".total")).to_have_text("60 of 61 videos")


def test_models_of_one_name_are_told_apart_and_a_pick_takes_the_shared_choice(page, serve, project, demo, tmp_path):
    (tmp_path / "exp2").mkdir()
    whybox.add_files(project, shutil.copy(demo.detector, tmp_path / "exp2"))
    page.goto(serve(project).address + "#/project?view=models")
    press(page, "Rename exp2/detector.onnx")
    page.get_by_label("Name", exact=True).fill("新しい")
    press(page, "Save")
    expect(page.get_by_role("button", name="Remove 新しい")).to_be_visible()

    show(page, "Events")
    press(page, "Pick with the model…")
    expect(page.get_by_role("combobox", name="Model")).to_have_value("mdl-001")
    page.get_by_role("combobox", name="Model").select_option(label="新しい")
    page.get_by_label("Frames to scan").fill("1")
    page.get_by_label("wing_extension").uncheck()
    page.get_by_label("animal", exact=True).check()
    press(page, "Pick")
    expect(page.get_by_role("alert")).to_contain_text("flies.avi has no animal")
    press(page, "Pick with the model…")
    page.get_by_label("animal", exact=True).uncheck()
    press(page, "Pick")
    expect(page.locator("tbody tr").first).to_contain_text("新しい")
    assert {(event.model_id, event.detection.class_name) for event in whybox.list_events(project)} == {
        ("mdl-002", "walking")
    }


def test_the_page_cannot_be_given_markup(page, serve, project, tolerated):
    tolerated.append("TrustedHTML")
    whybox.pick_events(project, scan=1, count=1, note=MARKUP)
    page.goto(serve(project).address + "#/project?view=events")
    expect(page.get_by_title(MARKUP)).to_have_text(MARKUP)
    attempt = "() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } }"
    with page.expect_console_message() as refused:
        assert page.evaluate(attempt) == "TypeError"
    assert "TrustedHTML" in refused.value.text
