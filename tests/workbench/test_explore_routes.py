"""The rules of Explore's routes, without a browser."""

import json
import shutil

import cv2
import numpy as np
import pytest

import whybox
import whybox_study
from support.workbench import finished
from whybox.preview._effects import LOST, STATUSES
from whybox_workbench import click_maps
from whybox_workbench.jobs import Job
from whybox_workbench.map_views import find, keep
from whybox_workbench.session import Session

TRIANGLE = [[40, 50], [120, 40], [100, 130]]


def saved(name="food", **keys):
    return {"name": name, "kind": "arena", "video": "src-001", "on": "src-001", "shape": {"polygon": TRIANGLE}, **keys}


def test_a_clicks_first_map_is_on_that_fly_and_the_next_has_few_patches(tmp_path, flies):
    whybox.init_project(tmp_path)
    whybox.add_files(tmp_path, [flies / "frames" / "two-flies.png", flies / "models" / "yolo11n.pt"])
    session = Session(tmp_path)
    pixels = session.frame("src-001", 0).pixels
    model = session.model("mdl-001")
    target, other = model.detect(pixels)[:2]

    def mass(values, detection):
        x0, y0, x1, y1 = map(int, detection.box)
        return np.nansum(values[y0:y1, x0:x1].clip(0))

    maps = click_maps._maps(model, pixels, target, "floor", lambda *_: None)
    (_, first), (stage, quick) = next(maps), next(maps)
    assert first.request.explainer.name == "odam" and mass(first.map, other) < 0.05 * mass(first.map, target)
    assert stage == "quick" and quick.summary["n_perturbations"] < 200
    session.close()


def test_a_clicks_last_map_is_the_one_that_is_kept_and_names_its_fill(serve, project, demo):
    workbench = serve(project)
    http = workbench.http
    click = {"source": "src-001", "model": "mdl-001", "frame": demo.frame, "detection": 0, "baseline": "constant"}
    shown = finished(http, http.post("api/explore/explain", json=click))["result"]
    assert (shown["stage"], shown["method"], shown["baseline"]) == ("full", "occlusion", "constant")
    assert whybox.Run.all(project) == whybox.list_events(project) == []
    kept = finished(http, http.post("api/explore/keep", json=click))["result"]
    stored = whybox.Run.open(project, kept["run"]).map(kept["event"])
    np.testing.assert_allclose(find(workbench.session, shown["run"], shown["event"]).values, stored, atol=1e-6)
    assert [event.purpose for event in whybox.list_events(project)] == ["chosen"]
    assert "no detection 9" in http.post("api/explore/explain", json={**click, "detection": 9}).json()["message"]


def test_warming_up_readies_the_model_and_never_cancels_a_click(serve, project):
    workbench = serve(project)
    place = {"source": "src-001", "model": "mdl-001", "frame": 0}
    assert finished(workbench.http, workbench.http.post("api/explore/warm", json=place))["state"] == "done"
    assert workbench.session.model("mdl-001", "clicks").findings["verified"]

    def wait(job: Job):
        while job.wanted:
            job._stopped.wait(1)

    click = workbench.session.jobs.start("A click", wait, "clicks")
    assert workbench.http.post("api/explore/warm", json=place).json()["id"] == click.id
    assert workbench.session.jobs.get(click.id).wanted


def test_a_region_is_replaced_only_when_asked_and_a_refused_change_loses_nothing(serve, project):
    http = serve(project).http
    food = http.post("api/regions", json=saved()).json()
    http.post("api/regions", json=saved("rim", shape={"ring": [100, 120, 40, 60]}))
    before = http.get("api/regions/file").content
    for request in (saved(), saved("rim", id=food)):
        assert http.post("api/regions", json=request).status_code == 409
    flat = saved(id=food, shape={"polygon": [[0, 0], [1, 1], [2, 2]]})
    assert "no area" in http.post("api/regions", json=flat).json()["message"]
    assert "There is no region:gone" in http.post("api/regions", json=saved(id="region:gone")).json()["message"]
    assert (project / "regions.json").read_bytes() == before
    http.post("api/regions", json=saved("rim", id=food, replace=True))
    assert [(region.name, region.shape) for region in whybox_study.list_regions(project)] == [("rim", "polygon")]


def test_a_changed_region_keeps_its_other_keys_and_its_place_on_a_flipped_video(serve, project, demo, tmp_path):
    whybox_study.add_region(project, "lamp", circle=(30, 40, 10), over_boxes=True)
    path = project / "regions.json"
    path.write_text(path.read_text().replace('"name"', '"mine": 7, "name"'))
    whybox.add_files(project, shutil.copy(demo.clip, tmp_path / "mirrored.avi"), h_flip=True)
    width = whybox.Project.open(project).sources["src-002"].width
    http = serve(project).http
    (row,) = http.get("api/regions?video=src-002").json()
    assert row["shape"]["circle"] == [width - 30, 40, 10]
    http.post("api/regions", json=saved("light", id=row["id"], shape=row["shape"], on="src-002", video="src-001"))
    (moved,) = whybox_study.list_regions(project, video="src-001")
    assert (moved.name, moved.circle, moved.over_boxes) == ("light", pytest.approx((30, 40, 10)), True)
    assert whybox_study.list_regions(project, video="src-002") == []
    assert json.loads(path.read_text())["regions"][0]["mine"] == 7


def test_a_region_whose_event_is_gone_is_listed_and_can_be_given_away(serve, project):
    stranded = {"name": "wing", "kind": "target", "video": "src-001", "event": "ev-0007", "frame": 3}
    (project / "regions.json").write_text(json.dumps({"version": 1, "regions": [{**stranded, "polygon": TRIANGLE}]}))
    http = serve(project).http
    (row,) = http.get("api/regions?video=src-001").json()
    assert (row["stranded"], row["frame"]) == (True, 3)
    http.post("api/regions", json=saved("wing", id=row["id"]))
    (region,) = whybox_study.list_regions(project)
    assert (region.kind, region.event, region.frame) == ("arena", None, None)


def test_the_patches_that_lose_the_detection_are_striped(serve, project, demo):
    workbench = serve(project)
    pixels = workbench.session.frame("src-001", demo.frame).pixels
    model = workbench.session.model("mdl-001")
    explanation = whybox.explain(model, pixels, model.detect(pixels)[0], region="box", patch_size=48, stride=48)
    arrays = explanation.result.arrays
    arrays["patch_status"][0] = STATUSES.index(next(iter(LOST)))
    x0, y0, x1, y1 = arrays["patch_xyxy"][0]
    address = "api/maps/{run}/{event}".format(**keep(workbench.session, explanation))
    assert "striped" in workbench.http.get(address).json()["notes"][0]
    painted = cv2.imdecode(np.frombuffer(workbench.http.get(f"{address}/map").content, np.uint8), cv2.IMREAD_COLOR)
    assert (painted[y0:y1, x0:x1].sum(axis=2) == 0).mean() == pytest.approx(3 / 8, abs=0.05)
