"""From grabbing and labelling to an AP and an explained error, in Chromium."""

import json
import math
import re
from itertools import islice

import numpy as np
import pytest
from playwright.sync_api import expect

import whybox
from support.labelling import click, lines, open_labels, press, saved, shown
from support.labels import BOX, ELSEWHERE, write_folder
from support.toy_study import write_video
from support.workbench import drag, finished, until
from whybox.demo.scene import demo_clip
from whybox.geometry import box_iou, enclosing_boxes
from whybox_evaluation import LabelFolder, evaluate

MARKUP = "<img src=x onerror=alert(1)>"


def test_from_a_video_to_an_ap_and_an_explained_error(page, serve, project, demo):
    data, stage = project / "evaluation" / "data", page.locator(".stage")
    page.goto(f"{serve(project).address}#/evaluate?frame={demo.frame - 1}")
    page.locator(f'[data-frame="{demo.frame - 1}"]').wait_for()
    page.keyboard.press("ArrowRight")
    page.locator(f'[data-frame="{demo.frame}"]').wait_for()
    page.keyboard.press("g")
    page.get_by_label("Frames", exact=True).fill("2")
    page.get_by_label("From %").fill("75")
    press(page, "Grab automatically")
    press(page, "Label 3 images")
    first, second, third = (item.image for item in LabelFolder(data).images())
    scene = next(islice(demo_clip(), demo.frame, None))
    assert first == f"flies_{demo.frame}.png" and np.array_equal(LabelFolder(data).pixels(first), scene.image)

    # One fly by a click, the other not at all, and a box on the bare floor: a false positive and a miss.
    shown(page, first)
    press(page, "Name the classes…")
    press(page, "Take those of detector.onnx")
    press(page, "Save")
    expect(page.locator("dialog")).to_have_count(0)
    walker = next(fly for fly in scene.flies if fly.class_id == 0)
    click(stage, walker.x, walker.y)
    expect(page.locator(".shape.label")).to_have_count(1)
    drag(stage, (5, 5), (45, 35))
    saved(page)
    clicked, drawn = LabelFolder(data).read(first).labels
    assert box_iou(enclosing_boxes(clicked.box), walker.box) > 0.6
    assert drawn.box == pytest.approx((25, 20, 40, 30, 0), abs=0.6)

    page.keyboard.press("n")
    shown(page, second)
    page.keyboard.press("s")
    expect(page.locator(".shape.suggestion")).to_have_count(2)
    expect(page.get_by_text("raise this model's AP")).to_be_visible()
    assert not LabelFolder(data).read(second).labelled
    page.keyboard.press("Enter")
    page.keyboard.press("n")
    shown(page, third)

    press(page, "3 Score")
    press(page, "Predict")
    expect(page.get_by_text("6 detections on 3 images")).to_be_visible()
    press(page, "Calculate APs")
    expected = {ap: evaluate(data, model=demo.detector, skip_unlabelled=True, ap=ap) for ap in ("all-point", "voc11")}
    assert (expected["all-point"].precision, expected["all-point"].recall) == (0.75, 0.75)
    for ap, result in expected.items():
        page.get_by_role("combobox", name="AP", exact=True).select_option(ap)
        expect(page.locator(".tile strong")).to_have_text([f"{v:.3f}" for v in (result.map, result.ap50, 0.75, 0.75)])
    expect(page.locator(".scores .notice")).to_contain_text(["1 of 3 images", "2 labels are model-labelled"])
    expect(page.get_by_text("too few videos for an interval: 1, and it takes 5")).to_be_visible()
    expect(page.locator(".tile .interval")).to_have_count(0)
    expect(page.locator(".confusion td.number")).to_have_text([*"300", *"001", *"10", ""])
    expect(page.locator(".chart polyline")).to_have_count(2)

    press(page, "Errors (2)")
    singer = next(found for found in whybox.load_model(demo.detector).detect(scene.image) if found.class_id == 1)
    for kind, words in (("False positive", f"wing_extension {singer.score:.3f}"), ("Miss", "best candidate")):
        page.locator(".mistake", has_text=kind).click()
        expect(page.locator(".why")).to_contain_text(words)
        expect(page.locator(".why .viewer")).to_have_attribute("data-method", "occlusion")
    press(page, "Add all to the project as events")
    until(lambda: page.wait_for_timeout(20) or len(whybox.list_events(project)) == 2)
    press(page, "Check the label")
    shown(page, first)
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.get_by_label("Which").locator("option")).to_have_text(["An evaluation's errors (2)"])


def test_editing_by_pointer_and_keys(page, serve, tmp_path, tolerated):
    tolerated.append("status of 400")
    untouched, bad = "1 0.123456789 0.2 0.1 0.2", "0 320 240 50 40\n"
    files = {"a.txt": f"0 {BOX}\n{untouched}\n", "c.txt": bad, "classes.txt": f"fly\n{MARKUP}\n"}
    folder = write_folder(tmp_path / "ハエ & co #1", files, ["a.png", "b.png", "c.png"])
    page.goto(f"{serve(tmp_path / 'study').address}#/evaluate")
    press(page, "Open a folder…")
    page.get_by_label("Path").fill(f'"{folder}"')
    press(page, "Open")
    shown(page, "b.png")
    page.keyboard.press("ArrowLeft")
    stage = shown(page, "a.png")

    def first_label_is(*box, class_id=0):
        saved(page)
        label, other = LabelFolder(folder).read("a.png").labels
        assert (label.box, label.class_id, other.line) == (pytest.approx(box, abs=0.3), class_id, untouched)

    drag(stage, (100, 50), (120, 60))
    first_label_is(120, 60, 40, 20, 0)
    drag(stage, (140, 70), (160, 80))
    page.keyboard.press("2")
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
    page.keyboard.press("Delete")
    saved(page)
    assert lines(folder / "a.txt") == [untouched]
    for _ in range(8):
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
    drag(shown(page, "c.png"), (20, 40), (60, 80))
    page.keyboard.press("e")
    expect(stage.get_by_role("alert")).to_contain_text(re.compile("c.txt, line 1.*pixel units"))
    saved(page)
    assert [(folder / name).read_text() for name in ("b.txt", "c.txt")] == ["", bad]


def test_grabbed_frames_have_the_projects_flips(serve, tmp_path, demo):
    whybox.init_project(tmp_path)
    whybox.add_files(tmp_path, [demo.clip], v_flip=True)
    http, query = serve(tmp_path).http, {"folder": "evaluation/data"}
    http.post("api/evaluate/grab/frame", params=query, json={"source": "src-001", "index": 1})
    picking = {"source": "src-001", "count": 1, "method": "random", "start": 0, "stop": 0.01, "seed": 0}
    finished(http, http.post("api/evaluate/grab", params=query, json=picking))
    folder = LabelFolder(tmp_path / query["folder"])
    for index, scene in zip((0, 1), demo_clip(), strict=False):
        assert np.array_equal(folder.pixels(f"flies_{index}.png"), scene.image[::-1])


def test_only_the_images_of_opened_folders_are_served(serve, tmp_path):
    write_folder(tmp_path, {}, ["open/a.png", "private/b.png"])
    http = serve(tmp_path / "study").http
    folder = open_labels(http, tmp_path / "open")
    asked = [
        (folder, "a.png"),
        (folder, "../private/b.png"),
        (str(tmp_path / "private"), "b.png"),
        ("../private", "b.png"),
    ]
    for what in ("image", "labels"):
        replies = [http.get(f"api/evaluate/{what}", params={"folder": one, "image": image}) for one, image in asked]
        assert [reply.status_code for reply in replies] == [200, 400, 400, 400]


def test_predictions_are_made_again_for_new_images_and_spare_those_in_the_folder(serve, project, tmp_path):
    folder = write_folder(tmp_path / "yoru", {"a.txt": f"0 {BOX}", "a_yolo.txt": f"0 0.9 {BOX}"}, ["a.png"])
    http = serve(project).http
    query = {"folder": open_labels(http, folder), "ap": "all-point"}

    def calculated(**more):
        return finished(http, http.post("api/evaluate/results", params=query | more))["result"]

    models, own = calculated(model="mdl-001"), calculated()
    assert (models["map"], own["map"]) == (0, 1)
    assert not list(project.rglob("*_yolo.txt"))
    assert http.get("api/evaluate/predictions", params=query | {"model": "mdl-001"}).json() is True
    write_folder(folder, {"b.txt": ""}, ["b.png"])
    assert calculated(model="mdl-001")["images"] == 2
    saved_to = finished(http, http.post(f"api/evaluate/results/{own['key']}/files"))["result"]
    assert "Evaluation of model" in http.get(saved_to["page"]).text
    assert json.loads(next(project.glob("evaluation/results/*/model.txt")).read_text())["mAP@.50"] == 1


@pytest.mark.parametrize(("animals", "intervals"), [(2, 0), (6, 4)])
def test_the_figures_have_intervals_over_the_projects_animals(page, serve, tmp_path, animals, intervals):
    project = whybox.init_project(tmp_path / "flies").root
    files = {}
    for n in range(6):
        whybox.add_files(project, write_video(tmp_path / f"fly{n}.avi", 2, shade=30 * n), unit=f"m{n % animals}")
        files[f"fly{n}_0.txt"] = f"0 {BOX}"
        files[f"fly{n}_0_yolo.txt"] = f"0 0.9 {BOX if n else ELSEWHERE}"
    write_folder(project / "evaluation" / "data", files, [f"fly{n}_0.png" for n in range(6)])
    page.goto(f"{serve(project).address}#/evaluate")
    press(page, "3 Score")
    press(page, "Calculate APs")
    words = "95% intervals over 6 animals" if intervals else "too few animals for an interval: 2"
    expect(page.get_by_text(words)).to_be_visible()
    expect(page.locator(".tile .interval")).to_have_count(intervals)
