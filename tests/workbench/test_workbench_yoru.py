"""What comes from YORU and YORU-Explain, in Chromium."""

import json

from playwright.sync_api import expect

import whybox
from support import toy
from support.toy_study import write_table
from support.workbench import open_link, press


def test_late_rows_become_events_and_get_patches_of_their_own_size(page, serve, project, demo, tmp_path):
    model = whybox.load_model(demo.detector)
    with whybox.open_media(demo.clip) as media:
        seen = {frame: model.detect(media.read(frame).pixels)[0] for frame in (3, 5)}
    rows = [[*found.box, found.score, found.class_id, found.class_name, frame + 2] for frame, found in seen.items()]
    write_table(tmp_path / "flies_log.csv", [[n, n] for n in range(9)], "frame,total_time")
    header = "x1,y1,x2,y2,confidence,class,class_name,total_time"
    whybox.add_files(project, write_table(tmp_path / "flies_detect.csv", rows, header))
    page.goto(serve(project).address + "#/project")
    press(page, "Import from the tables…")
    press(page, "Import")
    expect(page.locator("main")).to_contain_text("The events were put 2 frames earlier")
    assert [event.frame_index for event in whybox.list_events(project)] == [3, 5]

    open_link(page, "Explain them in a run")
    page.locator("[name=patch_fraction]").fill("1.5")
    press(page, "Explain 2 events")
    expect(page.locator("tr", has_text="patch fraction 1.5")).to_contain_text("2 of 2")


def test_a_project_whose_video_and_model_were_removed(page, serve, project, demo, tolerated):
    tolerated.append("status of 40[04]")
    whybox.pick_events(project, frames="24:26", count=1, scan=1)
    run = whybox.run(project, region="box")
    whybox.add_files(project, [toy.write_image(project.parent / "other.png", toy.scene()), demo.detector], conf=0.5)
    document = toy.read_json(project / "project.json")
    document["removed"] = {kind: [document[kind].pop(0)] for kind in ("sources", "models")}
    (project / "project.json").write_text(json.dumps(document), "utf-8")
    page.goto(serve(project).address + "#/project")
    expect(page.locator("tr", has_text="ev-0001")).to_contain_text("left out")
    open_link(page, "Explain them in a run")
    expect(page.locator("tr", has_text="occlusion")).to_contain_text("1 of 1")
    page.locator(f"a[href*='{run.run_id}']").first.click()
    expect(page.locator(".tile")).to_have_count(1)
