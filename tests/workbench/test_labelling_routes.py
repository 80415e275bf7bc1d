"""The rules of the Evaluate screen's routes, without a browser."""

import io
import json
import shutil
import zipfile
from itertools import islice

import numpy as np
import pytest

import whybox
from support.labelling import OWN, evaluated, open_labels
from support.labels import BOX, ELSEWHERE, write_folder
from support.toy_study import write_video
from support.workbench import finished
from whybox.demo.scene import demo_clip
from whybox.hashes import file_sha256
from whybox_evaluation import LabelFolder, evaluate, grab


def test_grabbed_frames_have_the_projects_flips_and_stay_in_the_project(serve, tmp_path, demo):
    root = whybox.init_project(tmp_path / "study").root
    whybox.add_files(root, [demo.clip], v_flip=True)
    http = serve(root).http
    opened = write_folder(tmp_path / "mine", {"a.txt": ""}, ["a.png"])
    query = {"folder": open_labels(http, opened)}
    http.post("api/evaluate/grab/frame", params=query, json={"source": "src-001", "index": 1})
    picking = {"count": 5, "stop": 0.01}
    assert finished(http, http.post("api/evaluate/grab/random", params=query, json=picking))["result"] == 1
    assert "already" in finished(http, http.post("api/evaluate/grab/random", json=picking))["error"]["message"]
    for index, scene in zip((0, 1), demo_clip(), strict=False):
        assert np.array_equal(LabelFolder(root / OWN).pixels(f"flies_{index}.png"), scene.image[::-1])
    assert sorted(path.name for path in opened.iterdir()) == ["a.png", "a.txt"]


def test_a_video_does_not_get_the_frames_of_a_removed_one_of_its_name(serve, tmp_path):
    root = whybox.init_project(tmp_path / "study").root
    for day in (1, 2):
        (tmp_path / f"day{day}").mkdir()
        whybox.add_files(root, write_video(tmp_path / f"day{day}" / "a.avi", 3, shade=60 * day))
    http = serve(root).http

    def frames_of(source):
        return [frame["item"] for frame in http.get("api/evaluate/grab/frames", params={"source": source}).json()]

    for source, index in (("src-001", 1), ("src-002", 2)):
        http.post("api/evaluate/grab/frame", json={"source": source, "index": index})
    whybox.remove(root, "src-001")
    assert frames_of("src-002") == [f"{OWN}/a-src-002_2.png"]
    whybox.remove(root, "src-002")
    whybox.add_files(root, tmp_path / "day1" / "a.avi")
    assert frames_of("src-003") == [f"{OWN}/a_1.png"]


def test_only_the_images_of_listed_folders_are_served(serve, tmp_path):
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
    assert http.get("api/evaluate/folder/download", params={"folder": folder}).status_code == 400
    http.post("api/evaluate/folders/forget", json={"key": folder})
    assert http.get("api/evaluate/image", params={"folder": folder, "image": "a.png"}).status_code == 400


def test_two_models_of_one_name_are_kept_apart_and_saved(serve, tmp_path, demo, monkeypatch):
    root = whybox.init_project(tmp_path / "study").root
    for run, conf in (("old", 0.25), ("new", 0.9999)):
        (tmp_path / run).mkdir()
        whybox.add_files(root, shutil.copy(demo.detector, tmp_path / run / "best.onnx"), conf=conf)
    folder = grab(demo.clip, tmp_path / "frames", frames=[demo.frame]).folder
    name = f"flies_{demo.frame}"
    # An image without labels is not read, and the classes may have another order than the model's.
    classes = list(whybox.load_model(demo.detector).class_names.values())[::-1]
    write_folder(folder, {"empty.png": b"", f"{name}_yolo.txt": "", "classes.txt": "\n".join(classes)})
    scene = next(islice(demo_clip(), demo.frame, None))
    height, width = scene.image.shape[:2]
    lines = []
    for fly in scene.flies:
        x0, y0, x1, y1 = np.divide(fly.box, (width, height) * 2)
        lines.append(f"{1 - fly.class_id} {(x0 + x1) / 2} {(y0 + y1) / 2} {x1 - x0} {y1 - y0}")
    write_folder(folder, {f"{name}.txt": "\n".join(lines)})

    workbench = serve(root)
    http, key = workbench.http, open_labels(workbench.http, folder)
    alone = evaluated(http, ["mdl-001"], key)
    monkeypatch.setattr(workbench.session.model("mdl-001", "tasks").adapter, "detect_many", None)  # it is not run again
    evaluated(http, ["mdl-002", "mdl-001"], key)
    both, first = http.get("api/evaluate/evaluations").json()
    rows = [(it["name"], it["id"], it["threshold"], it["ap50"]) for it in (*both["figures"], *first["figures"])]
    assert rows == [("new/best.onnx", "mdl-002", 0.9999, 0), *[("old/best.onnx", "mdl-001", 0.25, 1)] * 2]
    assert (folder / f"{name}_yolo.txt").read_text() == "" and not list(root.rglob("*_yolo.txt"))

    write_folder(folder, {f"{name}.txt": ""})
    with zipfile.ZipFile(io.BytesIO(http.get(f"{alone}/download").content)) as files:
        page = files.read("index.html").decode()
        figures = json.loads(files.read("old_best.onnx_evaluation.json"))
    assert all(fact in page for fact in (file_sha256(demo.detector)[:12], "threshold 0.25", "/frames", "out of date"))
    assert figures["ap50"] == 1


@pytest.fixture
def groups(tmp_path):
    """Ten videos in two groups, with saved predictions. The labels of two are missed."""
    root = whybox.init_project(tmp_path / "flies").root
    files = {}
    for n in range(10):
        whybox.add_files(root, write_video(tmp_path / f"v{n}.avi", 2, shade=20 * n), unit=f"m{n}", group="ab"[n % 2])
        files |= {f"v{n}_0.txt": f"0 {BOX}", f"v{n}_0_yolo.txt": f"0 0.9 {BOX if n > 1 else ELSEWHERE}"}
    write_folder(root / OWN, files, [f"v{n}_0.png" for n in range(10)])
    return root


def test_the_figures_are_those_of_python_and_the_findings_can_be_looked_at(serve, groups):
    http = serve(groups).http
    address = evaluated(http)
    expected = evaluate(groups, keep=False).to_json()
    (row,) = http.get("api/evaluate/evaluations").json()
    assert (row["groups"], row["has_model"], row["out_of_date"]) == (["a", "b"], False, [])
    assert row["figures"][0]["map_interval"] == expected["intervals"]["map"] is not None
    parts = http.get(f"{address}/parts", params={"view": "groups"}).json()
    assert [part["rows"][1][0] for part in parts if part["type"] == "table"] == ["a", "a minus b"]

    listed = http.get(f"{address}/findings", params={"which": "errors", "most": 1}).json()
    assert (listed["total"], len(listed["tiles"])) == (4, 1)
    miss = http.get(f"{address}/findings/1", params={"which": "misses"}).json()
    assert (miss["in_editor"], miss["can_explain"], len(miss["boxes"])) == ("v1_0.png", False, 1)
    assert http.get(f"{address}/findings/1/thumbnail", params={"which": "misses"}).content[:2] == b"\xff\xd8"
    refused = [
        http.get(f"{address}/findings/2", params={"which": "misses"}),
        http.get(f"{address}/findings", params={"which": "mended"}),
        http.post(f"{address}/findings/0/explanation", params={"which": "misses"}),
        http.post("api/evaluate/evaluations", json={"folder": OWN, "models": ["mdl-001"]}),
    ]
    whybox.remove(groups, row["item"])
    refused.append(http.get(f"{address}/parts", params={"view": "groups"}))
    assert [reply.status_code for reply in refused] == [400] * 5


def test_errors_become_events_apart_from_the_sample(serve, project, demo):
    grab(demo.clip, project / OWN, frames=[demo.frame])
    write_folder(project / OWN, {f"flies_{demo.frame}.txt": ""})
    http = serve(project).http
    job = finished(http, http.post(f"{evaluated(http, ['mdl-001'])}/events"))
    opened = whybox.Project.open(project)
    assert job["result"]["events"] == len(opened.events) == 2 and not any(map(opened.in_sample, opened.events.values()))
    assert http.get("api/evaluate/evaluations").json()[0]["out_of_date"] == []


def test_what_the_first_release_saved_still_opens(serve, project):
    item = "evaluation/results/mdl-001-0a1b2c3d"
    write_folder(project / item, {"index.html": "<h1>Evaluation of best</h1>", "best.txt": "{}"})
    http = serve(project).http
    assert [(row["item"], row["has_page"]) for row in http.get("api/evaluate/others").json()] == [(item, True)]
    page = http.get("api/evaluate/others/page", params={"item": item})
    assert "Evaluation of best" in page.text and "sandbox" in page.headers["content-security-policy"]
    files = http.get("api/evaluate/others/download", params={"item": item}).content
    assert zipfile.ZipFile(io.BytesIO(files)).namelist() == ["best.txt", "index.html"]
    assert http.get("api/evaluate/others/download", params={"item": "."}).status_code == 400


def test_a_search_for_hard_frames_is_refused_at_once_if_all_are_used_for_evaluation(serve, tmp_path, demo):
    root = whybox.init_project(tmp_path / "study").root
    whybox.add_files(root, [write_video(tmp_path / "a.avi", 3), demo.detector])
    http = serve(root).http
    for index in range(3):
        assert http.get("api/evaluate/grab/left").json() == {"videos": ["src-001"], "notice": ""}
        http.post("api/evaluate/grab/frame", json={"source": "src-001", "index": index})
    message = http.post("api/evaluate/grab/hard", json={"count": 1, "models": ["mdl-001"]}).json()["message"]
    assert message.startswith("No frame of a.avi is left") and "untick" in message and str(root) not in message
    assert http.get("api/evaluate/grab/left?apart=false").json()["videos"] == ["src-001"]
