"""The screen Robustness, and the rules of its routes."""

import pytest
from playwright.sync_api import expect

import whybox
from support.workbench import finished, open_link, press
from whybox.study.kept import kept_results
from whybox_evaluation import change_frame


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """To draw them takes longer than all the rest."""
    monkeypatch.setattr("whybox_evaluation.robustness.page.drawings", lambda result: [])


def test_a_changed_frame_has_the_detections_of_those_pixels(serve, project, demo):
    http = serve(project).http
    address = f"api/robustness/frames/src-001/{demo.frame}"
    asked = {"model": "mdl-001", "change": ["mirroring", "brightness"], "strength": [1, 0.8]}
    with whybox.open_media(demo.clip) as clip:
        pixels = change_frame(clip.read(demo.frame).pixels[:, ::-1], "brightness", 0.8).pixels
    expected = [list(detection.box) for detection in whybox.load_model(demo.detector).detect(pixels)]
    assert expected and [it["box"] for it in http.get(address, params=asked).json()["detections"]] == expected
    for wrong in ({"strength": [1]}, {"strength": [1, -1]}, {"change": ["fog", "grey"]}, {"model": "mdl-009"}):
        assert http.get(address, params={**asked, **wrong}).status_code == 400


def test_a_page_can_ask_only_for_the_built_in_changes_and_the_projects_folders(serve, project, tmp_path):
    http = serve(project).http
    (own := tmp_path / "own.py").write_text("def fog(frame, strength):\n    return frame\n")
    for wrong in ({"changes": [f"{own}:fog"]}, {"changes": []}, {"folder": str(tmp_path)}, {"frames": 0}):
        assert (
            http.post("api/robustness/tests", json={"model": "mdl-001", "changes": ["grey"], **wrong}).status_code
            == 400
        )
    job = finished(http, http.post("api/robustness/tests", json={"model": "mdl-001", "changes": ["grey"], "frames": 2}))
    (kept := kept_results(project)[0]).folder.joinpath("result.json").write_text("{}")
    assert job["result"] == kept.result_id
    assert "is damaged" in http.get(f"api/robustness/tests/{kept.result_id}").json()["message"]


def test_two_models_are_tested_compared_and_tried_on_a_frame(serve, project, demo, page, tolerated):
    tolerated.append("robustness_examples.png")
    whybox.add_files(project, demo.detector, conf=0.5)
    whybox.rename(project, "mdl-002", "strict")
    page.goto(serve(project).address)
    open_link(page, "Test in other set-ups")
    press(page, "None")
    page.get_by_label("Brightness").check()
    page.get_by_label("At most").fill("6")
    page.get_by_label("Test every model").check()
    press(page, "Start the test")
    expect(page.get_by_text("2 results")).to_be_visible()
    strict, usual = kept_results(project)
    assert [it.models[0].model_id for it in (usual, strict)] == ["mdl-001", "mdl-002"]
    assert strict.answer[0].startswith("strict ")
    expect(page.locator(".answer p").first).to_have_text(usual.answer[0])
    page.get_by_label("Compare with").select_option(strict.result_id)
    expect(page.locator(".sides strong")).to_contain_text(["detector.onnx", "strict"])
    darkest = usual.document()["results"][0]
    expect(page.locator(".curve title").first).to_have_text(f"0.5 times: recall {darkest['recall']:.2f}")

    press(page, "Try brightness")
    page.get_by_role("slider", name="Brightness").fill("1")
    changed = page.locator(".caption.changed")
    expect(changed).to_contain_text("No change")
    assert changed.locator("span").inner_text() == page.locator(".caption span").first.inner_text() != "No detection"
    page.get_by_role("slider", name="Brightness").fill("0.25")
    page.get_by_role("slider", name="Contrast").fill("0.25")
    expect(changed).to_have_text("Brightness 0.25 times, contrast 0.25 timesNo detection")
    expect(page.locator(".changed-stage .shape")).to_have_count(0)
