"""From grabbing and labelling to a comparison of models and a corrected label, in Chromium."""

import json
import math
import re
import zipfile
from itertools import islice

import numpy as np
import pytest
from playwright.sync_api import expect

import whybox
from support.labelling import click, lines, saved, shown
from support.labels import BOX, write_folder
from support.workbench import drag, press
from whybox.demo.scene import demo_clip
from whybox.geometry import box_iou, enclosing_boxes
from whybox_evaluation import LabelFolder

MARKUP = "<img src=x onerror=alert(1)>"


def confirm(page, verb):
    page.locator("dialog").get_by_role("button", name=verb, exact=True).click()
    expect(page.locator("dialog")).to_have_count(0)


def test_frames_are_grabbed_labelled_and_removed(page, serve, project, demo, tolerated):
    tolerated.append("status of 400.*api/evaluate/labels")  # of the frame that has just been removed
    data = project / "evaluation" / "data"
    page.goto(f"{serve(project).address}#/evaluate?step=grab&frame={demo.frame}")
    page.locator(f'[data-frame="{demo.frame}"]').wait_for(state="attached")
    page.keyboard.press("g")
    page.get_by_label("Frames", exact=True).fill("1")
    page.get_by_label("From %").fill("75")
    for total in (2, 3):  # the second time takes further frames
        expect(page.locator("form [aria-busy=true]")).to_have_count(0)
        press(page, "Grab automatically")
        expect(page.locator(".chips button")).to_have_count(total)
    press(page, "Label 3 frames")
    first, second, third = (item.image for item in LabelFolder(data).images())
    scene = next(islice(demo_clip(), demo.frame, None))
    assert first == f"flies_{demo.frame}.png" and np.array_equal(LabelFolder(data).pixels(first), scene.image)

    stage = shown(page, first)
    press(page, "Name the classes…")
    press(page, "Add those of detector.onnx")
    confirm(page, "Save")
    walker = next(fly for fly in scene.flies if fly.class_id == 0)
    click(stage, walker.x, walker.y)
    expect(page.locator(".tally")).to_have_text("1 of 3 labelled")
    page.keyboard.press("2")  # for the next box alone
    drag(stage, (5, 5), (45, 35))
    saved(page)
    clicked, drawn = LabelFolder(data).read(first).labels
    assert (clicked.class_id, drawn.class_id) == (0, 1) and box_iou(enclosing_boxes(clicked.box), walker.box) > 0.6
    assert drawn.box == pytest.approx((25, 20, 40, 30, 0), abs=0.6)

    page.keyboard.press("n")
    shown(page, second)
    page.keyboard.press("s")
    expect(page.locator(".shape.suggestion")).to_have_count(2)
    assert not LabelFolder(data).read(second).labelled
    page.keyboard.press("Enter")
    expect(page.locator(".tally")).to_have_text("2 of 3 labelled")
    press(page, "Remove this frame")
    confirm(page, "Remove")
    shown(page, third)
    expect(page.locator(".tally")).to_have_text("1 of 2 labelled")
    press(page, "Undo")
    expect(page.locator(".tally")).to_have_text("2 of 3 labelled")
    assert [label.model for label in LabelFolder(data).read(second).labels] == ["detector.onnx"] * 2


def test_two_models_are_compared_and_a_label_is_corrected(page, serve, project, demo, tmp_path):
    """The labels come without images. The walking fly has the wrong class, and the second model finds nothing."""
    scene = next(islice(demo_clip(), demo.frame, None))
    height, width = scene.image.shape[:2]
    found = whybox.load_model(demo.detector).detect(scene.image)
    boxes = [np.divide(each.box, (width, height) * 2) for each in sorted(found, key=lambda each: each.class_id)]
    text = "".join(f"1 {(x0 + x1) / 2} {(y0 + y1) / 2} {x1 - x0} {y1 - y0}\n" for x0, y0, x1, y1 in boxes)
    classes = "\n".join(whybox.load_model(demo.detector).class_names.values())
    image = f"flies_{demo.frame}"
    labels = write_folder(tmp_path / "labels", {f"{image}.txt": text, "classes.txt": classes})
    whybox.add_files(project, demo.detector, conf=0.9999)
    whybox.rename(project, "mdl-001", MARKUP)
    whybox.rename(project, "mdl-002", "厳しいモデル")

    page.goto(f"{serve(project).address}#/evaluate")
    page.locator(".card").get_by_role("button", name="Open a folder…").click()
    page.get_by_label("Path").fill(f'"{labels}"')
    confirm(page, "Open")
    page.get_by_role("button", name="Evaluate", exact=True).dblclick()
    expect(page.locator(".answer")).to_contain_text(f"{MARKUP} was tested on 1 image")
    expect(page.locator(".answer")).to_contain_text("It found 1 of 2 labelled boxes")
    press(page, "Models")
    expect(page.locator(".parts")).to_contain_text("厳しいモデル")
    press(page, "See the errors that are fixed")
    expect(page.locator(".finding")).to_have_count(1)
    page.get_by_label("Which errors").select_option("misses")
    expect(page.locator(".why")).to_contain_text("covers 100% of this label")
    expect(page.locator(".why .shape.of-label")).to_have_count(2)
    expect(page.locator(".why .shape.of-model")).to_have_count(1)
    press(page, "Why?")
    expect(page.locator(".why .viewer")).to_have_attribute("data-method", "occlusion")

    press(page, "Labels to check")
    expect(page.locator(".why h2")).to_contain_text("Wrong class?")
    press(page, "Check the label")
    shown(page, f"{image}.png")
    page.get_by_label("Class of box 1").select_option("0")
    page.locator(".suggesting select").select_option("mdl-002")  # the evaluation keeps its own models
    saved(page)
    press(page, "← Back to the results")
    expect(page.locator(".results > .notice")).to_contain_text(f"out of date. The labels have changed: {image}.txt")
    press(page, "Evaluate again")
    expect(page.get_by_text("No confident detection disagrees")).to_be_visible()
    expect(page.locator(".whose .model-name").first).to_have_text(MARKUP)
    assert (labels / f"{image}.txt").read_text() == text

    press(page, "3 Evaluate")
    rows = page.locator(".list tbody tr")
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text("1.00")
    expect(rows.get_by_text("out of date")).to_have_count(1)
    rows.last.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill("before")
    confirm(page, "Save")
    rows.filter(has_text="before").get_by_role("button", name="Remove").click()
    confirm(page, "Remove")
    expect(rows).to_have_count(1)
    press(page, "Undo")
    expect(rows.last).to_contain_text("before")
    for tick in rows.get_by_role("checkbox").all():
        tick.check()
    press(page, "Compare")
    press(page, "Swap")
    expect(page.locator(".whose .model-name").first).to_have_text("厳しいモデル")

    press(page, "5 Label next")
    page.locator(".choices select").first.select_option("mdl-001")
    page.get_by_role("checkbox", name="厳しいモデル").uncheck()
    press(page, "Find frames")
    expect(page.locator(".finding")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as files:
        chosen = json.loads(files.read("chosen-frames.json"))["frames"]
        assert len(chosen) == 3 and chosen.keys() <= {*files.namelist()} - {f"{image}.png"}


def test_editing_by_pointer_and_keys(page, serve, tmp_path, tolerated):
    tolerated.append("status of 400")
    untouched, bad = "1 0.123456789 0.2 0.1 0.2", "0 320 240 50 40\n"
    files = {"a.txt": f"0 {BOX}\n{untouched}\n", "c.txt": bad, "classes.txt": f"fly\n{MARKUP}\n"}
    folder = write_folder(tmp_path / "ハエ & co #1", files, ["a.png", "b.png", "c.png"])
    page.goto(f"{serve(tmp_path / 'study').address}#/evaluate?step=label")
    page.locator(".empty").get_by_role("button", name="Open a folder…").click()
    page.get_by_label("Path").fill(str(folder))
    confirm(page, "Open")
    shown(page, "b.png")
    page.keyboard.press("ArrowLeft")
    stage = shown(page, "a.png")

    def first_label_is(*box, class_id=0):
        saved(page)
        label, other = LabelFolder(folder).read("a.png").labels
        assert (label.box, label.class_id, other.line) == (pytest.approx(box, abs=0.3), class_id, untouched)

    drag(stage, (100, 50), (120, 60))
    first_label_is(120, 60, 40, 20, 0)

    press(page, "Edit")  # after a refusal the keys are still the dialog's
    page.get_by_label("One name on each line").fill("fly\nfly")
    press(page, "Save")
    expect(page.locator("dialog")).to_contain_text("a name of its own")
    page.keyboard.press("Backspace")
    confirm(page, "Cancel")
    first_label_is(120, 60, 40, 20, 0)

    drag(stage, (140, 70), (160, 80))
    page.keyboard.press("c")
    page.keyboard.press("Shift+ArrowUp")
    first_label_is(130, 64, 60, 30, 0, class_id=1)
    expect(page.locator(".shape.chosen text")).to_have_text(MARKUP)
    press(page, "Rotated")
    page.locator('[data-handle="turn"]').hover()
    page.mouse.down()
    click(stage, 180, 64, only_move=True)
    page.mouse.up()
    drag(stage, (130, 94), (130, 74))  # the box's right side, which now faces down
    page.keyboard.press("Shift+X")
    first_label_is(130, 54, 40, 30, math.radians(105), class_id=1)
    assert LabelFolder(folder).read("a.png").labels[0].box[4] == pytest.approx(math.radians(105), abs=0.01)
    drag(stage, (130, 54), (130, 98))  # over the edge, and back
    saved(page)
    drag(stage, (130, 90), (130, 46))
    first_label_is(130, 54, 40, 30, math.radians(105), class_id=1)
    page.keyboard.press("Delete")
    saved(page)
    assert lines(folder / "a.txt") == [untouched]
    for _ in range(10):
        page.keyboard.press("Control+z")
    saved(page)
    assert sorted(lines(folder / "a.txt")) == [f"0 {BOX}", untouched]
    page.keyboard.press("Control+y")
    saved(page)
    assert LabelFolder(folder).read("a.png").labels[1].box == pytest.approx((120, 60, 40, 20, 0), abs=0.3)

    page.keyboard.press("ArrowRight")
    click(shown(page, "b.png"), 100, 50)
    expect(page.get_by_text("Nothing stands out")).to_be_visible()
    assert not (folder / "b.txt").exists()
    page.keyboard.press("e")
    page.keyboard.press("ArrowRight")
    expect(stage.get_by_role("alert")).to_contain_text(re.compile("c.txt, line 1.*pixel units"))
    drag(stage, (20, 40), (60, 80))
    page.keyboard.press("e")
    saved(page)
    assert [(folder / name).read_text() for name in ("b.txt", "c.txt")] == ["", bad]
