"""The rules of runs and their results, without a browser."""

import io
import json
import re
import shutil
import zipfile

import pytest

import whybox
import whybox_saliency
import whybox_study
from support import toy
from support.shared import ROOT
from support.two_models import two_models
from support.workbench import PATIENCE_S, Gate, finished, registry_with, until
from whybox_workbench import job_counts

QUICK = {"region": "box", "patch_size": 48, "stride": 48, "previews": False}
OCCLUSION = {"model": "mdl-001", "method": "occlusion", "settings": QUICK}


def made(http, route="api/runs", **body):
    job = finished(http, http.post(route, json=body))
    assert job["state"] == "done", job
    return job["result"]


def unzipped(reply):
    assert reply.status_code == 200, reply.text
    return zipfile.ZipFile(io.BytesIO(reply.content))


def test_a_second_model_is_explained_on_its_own_detections_and_compared_by_animal(serve, tmp_path):
    project = two_models(tmp_path)
    http = serve(project).http
    first = made(http, **OCCLUSION)["id"]
    plan = http.get("api/models/mdl-002/run-plan").json()
    assert "up to 1 of each class from each of 5 videos" in plan["picking"] and plan["warning"] is None
    second = made(http, **{**OCCLUSION, "model": "mdl-002"})["id"]

    listed = [(run["model_name"], run["explained"], run["failed"]) for run in http.get("api/runs").json()]
    assert listed == [("new.onnx", 10, 0), ("old.onnx", 10, 0)]
    found = http.get(f"api/runs/{first}/statistics", params={"compare": second}).json()

    def of_the_target(rows):
        return [row for row in rows if (row["class_name"], row["region"]) == ("walking", "target")]

    (target,) = of_the_target(found["differences"])
    assert (target["first"], target["second"], target["design"], target["animals"]) == (first, second, "paired", [5, 5])
    means = [row["value"] for row in of_the_target(found["means"])]
    assert target["value"] == pytest.approx(means[0] - means[1])
    assert not [text for text in found["warnings"] if "drawn event" in text or "newer run" in text]
    tables = unzipped(http.get(f"api/runs/{first}/statistics/download", params={"compare": second}))
    assert second in tables.read("excel/comparisons.csv").decode("utf-8-sig")
    assert not (project / "stats").exists()

    page = (project / made(http, "api/reports")).read_text(encoding="utf-8")
    assert re.search(f"The run ({first}|{second}) is compared with the run", page) and "`whybox" not in page
    assert [row["state"] for row in http.get("api/reports").json()] == ["current"]


def test_another_models_events_are_warned_of_and_fail_with_the_right_advice(serve, tmp_path):
    project = two_models(tmp_path)
    rows = toy.read_rows(project / "events.csv")
    toy.write_rows(project / "events.csv", [{**row, "x1": float(row["x1"]) - 15} for row in rows])
    http = serve(project).http
    plan = http.get("api/models/mdl-002/run-plan", params={"which": "foreign"}).json()
    assert plan["events"] == 10 and "most will fail" in plan["warning"]
    run = made(http, **{**OCCLUSION, "model": "mdl-002", "which": "foreign", "limit": 1})["id"]
    (tile,) = http.get(f"api/runs/{run}/events").json()
    assert tile["score"] is None
    assert tile["reason"].endswith("Start a run of this model's own sample instead.")


@pytest.mark.parametrize("score", ["confidence", "cls_prob"])
def test_an_event_has_the_score_of_the_runs_model_and_not_the_stored_one(serve, project, events, score):
    first, *rest = toy.read_rows(project / "events.csv")
    toy.write_rows(project / "events.csv", [{**first, "model_id": "mdl-009", "score": "0.3"}, *rest])
    run = whybox.run(project, events="ev-0001", model="mdl-001", score=score, **QUICK)
    http = serve(project).http
    (tile,) = http.get(f"api/runs/{run.run_id}/events").json()
    assert run.results[0]["stored_score"] == 0.3
    assert tile["score"] == pytest.approx(events[0].detection.score, abs=1e-4)
    assert http.get(f"api/maps/{run.run_id}/ev-0001").json()["title"].endswith(f"{tile['score']:.3f}")


def test_the_sample_is_apart_from_what_was_chosen_and_a_repeat_copies_nothing(serve, project, events):
    whybox.set_purpose(project, "chosen", events[0].event_id)
    http = serve(project).http
    groups = http.get("api/models/mdl-001/run-plan").json()["groups"]
    assert [(group["which"], group["size"]) for group in groups] == [("sample", 3), ("kept", 1), ("own", 4)]
    trial = made(http, **OCCLUSION, limit=1)
    assert trial["all_events"] == 3 and trial["seconds_for_all"] > 0
    (before,) = whybox.Run.open(project, trial["id"]).results
    (row,) = whybox.Run.open(project, made(http, f"api/runs/{trial['id']}/repeat")["id"]).results
    assert (row["event_id"], row["cached_from"], row["delta_score"]) == ("ev-0002", None, before["delta_score"])
    kept = made(http, **OCCLUSION, which="kept")["id"]
    assert "not a sample" in " ".join(http.get(f"api/runs/{kept}/statistics").json()["warnings"])
    assert "results.csv" in unzipped(http.get(f"api/runs/{kept}/download")).namelist()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"settings": {"context_scale": "1,5"}}, "“Context scale” cannot be “1,5”. Give a number, with a point"),
        ({"settings": {"seed": "-1"}}, "“Seed” cannot be “-1”. It should be greater than or equal to 0."),
        ({"limit": -2}, "“Only the first” takes a number from 1."),
        ({"model": "mdl-009"}, "The project does not list mdl-009."),
    ],
)
def test_a_bad_run_is_refused_at_once_in_the_words_of_the_page(serve, project, asked, message):
    workbench = serve(project)
    reply = workbench.http.post("api/runs", json={**OCCLUSION, **asked})
    assert (reply.status_code, workbench.session.jobs.all()) == (400, [])
    assert reply.json()["message"].startswith(message)


def test_a_run_is_not_queued_twice_and_goes_on_in_its_own_folder_after_a_restart(serve, project, events):
    gate = Gate(free=1)
    workbench = serve(project, registry=registry_with(gate))
    asked = {**OCCLUSION, "settings": {"region": "box", "previews": False, "baseline": "gated"}}
    assert len({workbench.http.post("api/runs", json=asked).json()["id"] for _ in range(2)}) == 1
    assert gate.reached.wait(PATIENCE_S)
    (going,) = workbench.http.get("api/runs").json()
    assert (going["state"], going["explained"], going["can_resume"]) == ("running", 1, False)
    workbench.session.jobs.all()[0].suspend()
    gate.opened.set()
    workbench.session.close()

    again = serve(project, registry=registry_with(gate))
    (job,) = until(lambda: again.http.get("api/pulse").json()["jobs"])
    assert finished(again.http, again.http.get(f"api/jobs/{job['id']}"))["error"] is None
    assert [(run["id"], run["explained"]) for run in again.http.get("api/runs").json()] == [(going["id"], 4)]


@pytest.mark.parametrize("file", ["manifest.json", "config.json", "results.csv"])
def test_a_damaged_run_is_listed_and_blocks_no_other(serve, project, events, file):
    good = whybox.run(project, limit=1, **QUICK)
    bad = whybox.run(project, limit=1, baseline="blur", **QUICK)
    (bad.folder / file).write_bytes(b"\xff\x00{")
    http = serve(project).http
    assert {run["id"]: run["state"] for run in http.get("api/runs").json()} == {
        good.run_id: "done",
        bad.run_id: "damaged",
    }
    assert http.get("api/current-run?view=checks").json() == good.run_id
    assert len(http.get("api/runs/all/events").json()) == 1
    assert http.get(f"api/runs/{good.run_id}/events/ev-0001").json()["others"] == []
    assert http.get(f"api/runs/{good.run_id}/statistics").json()["means"]
    if file == "results.csv":  # a check takes seconds
        made(http, f"api/runs/{good.run_id}/check")
        assert http.get(f"api/runs/{good.run_id}/check").json()["stored"]["content"]["events"] == 1


def test_a_check_and_figures_are_replaced_only_after_a_question_and_never_given_when_old(serve, project, events):
    run = whybox.run(project, limit=2, **QUICK)
    whybox_saliency.check(project, limit=1, scramble=0)
    whybox_study.figure(project, only=["gallery"], formats=["png"], dpi=50)
    http = serve(project).http
    routes = {name: f"api/runs/{run.run_id}/{name}" for name in ("check", "figures")}
    for name, route in routes.items():
        assert http.post(route, json={}).json()["code"] == "already_there"
        assert f"{name}.json" in unzipped(http.get(f"{route}/download")).namelist()

    whybox.remove_events(project, run.config["events"][0])
    for name, route in routes.items():
        stored = http.get(route).json()["stored"]
        assert stored["content"] is None and "Events of the run have been removed" in stored["out_of_date"][0]
        assert http.get(f"{route}/download").status_code == 400
        (path,) = project.glob(f"*/{run.run_id}/{name}.json")
        record = toy.read_json(path)
        for change, words in (({"version": 2}, "has version 2"), ({"figures": 3, "checks": 3}, "is damaged")):
            path.write_text(json.dumps(record | change), "utf-8")
            assert words in http.get(route).json()["stored"]["out_of_date"][0]


def test_what_an_earlier_whybox_stored_is_given_with_a_doubt(serve, tmp_path):
    project = shutil.copytree(ROOT / "tests" / "formats" / "0.1.0" / "study", tmp_path / "earlier")
    http = serve(project).http
    for name, folder in (("check", "checks"), ("figures", "figures")):
        (path,) = project.glob(f"{folder}/*")
        stored = http.get(f"api/runs/{path.name}/{name}").json()["stored"]
        assert stored["content"] and "it may be out of date" in stored["doubts"][0]


def test_the_verdict_follows_answers_regions_and_labels_outside_the_project(serve, project, events, tmp_path):
    labels = tmp_path / "labels"
    labels.mkdir()
    label = labels / f"flies_{events[0].frame_index}.txt"
    label.write_text("0 0.5 0.5 1 1\n", "utf-8")
    whybox_study.attach_labels(project, labels)
    whybox.remove_events(project, [event.event_id for event in events[1:]])
    http = serve(project).http

    def verdict():
        return http.get("api/models/mdl-001/verdict").json()

    assert (verdict()["step"], verdict()["sample"]) == ("start", 1)
    run = made(http, model="mdl-001", method="regions", settings={"previews": False})["id"]
    assert (verdict()["step"], verdict()["run"], len(verdict()["verdicts"])) == (None, run, 1)
    assert "does not apply" in http.get(f"api/runs/{run}/check").json()["not_applicable"]

    def answer(animal):
        assert http.post("api/boxes/ev-0001/answer", json={"animal": animal}).status_code == 200

    changes = [
        (lambda: answer(False), lambda: answer(None)),
        (lambda: label.write_text("", "utf-8"), lambda: label.write_text("0 0.5 0.5 1 1\n", "utf-8")),
        (lambda: whybox_study.add_region(project, "corner", circle=(10, 10, 8)), lambda: None),
    ]
    for change, take_back in changes:
        assert verdict()["step"] is None
        change()
        assert (verdict()["step"], verdict()["verdicts"]) == ("update", [])
        assert "out of date" in http.get("api/runs").json()[0]["out_of_date"][0]
        take_back()


def test_a_run_in_which_all_failed_gives_its_reason_in_place_of_a_verdict(serve, project, events):
    rows = toy.read_rows(project / "events.csv")
    toy.write_rows(project / "events.csv", [{**rows[0], "frame_sha1": "0" * 40}])
    http = serve(project).http
    made(http, model="mdl-001", method="regions")
    found = http.get("api/models/mdl-001/verdict").json()
    assert (found["step"], found["verdicts"]) == ("start", [])
    assert found["warnings"][0].startswith("The last attempt failed.") and "other pixels" in found["warnings"][0]
    assert "other pixels" in http.get("api/boxes/ev-0001/picture").json()["message"]


def test_the_time_left_is_of_what_was_done_since_the_start(monkeypatch):
    clock = [100.0]
    with monkeypatch.context() as patch:
        patch.setattr(job_counts.time, "monotonic", lambda: clock[0])
        count = job_counts.Count("events", 50)
        count.update(50, 60)
        assert count.to_json()["seconds_left"] is None
        clock[0] += 6
        count.update(52, 60)
    assert count.to_json()["seconds_left"] == 24
