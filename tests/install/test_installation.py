import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

import whybox
from support import torchvision_models
from support.plugin_docs import blocks
from support.shared import FLIES, ROOT, fly_frame, needs
from support.systems import needs_links
from whybox.conformance import demo_frame
from whybox.demo._project import DETECTOR

pytestmark = needs_links
PLUGINS = sorted(file.parent.name for file in ROOT.glob("plugins/*/pyproject.toml"))


def run_demo(environment):
    run = environment.json("demo")
    (row,) = run["results"]
    assert (row["status"], row["behavior_class"], row["noop_delta"]) == ("ok", "wing_extension", 0)
    assert cv2.imread(str(Path(run["folder"], row["preview_file"]))).shape[1] > 320
    home = environment.run("-c", "import whybox; print(whybox.__file__)").stdout
    assert Path(home.strip()).is_relative_to(environment.folder)


def test_the_bare_core_runs_the_demo_without_torch_and_names_the_plugin_for_a_checkpoint(bare):
    assert "No module named 'torch'" in bare.run("-c", "import torch", status=1).stderr
    bare.run("-c", "import sys; sys.audit('socket.connect')", status=99)
    run_demo(bare)
    assert bare.plugins() == set()
    (bare.folder / "best.pt").write_bytes(b"\x80\x02cmodels.yolo\nDetectionModel\n.")
    refused = bare.whybox("explain", "whybox-demo/demo-clip.avi", "--model", "best.pt", "--project", "p", status=1)
    assert "pip install ./plugins/yolov5" in refused.stderr


def test_everything_installs_from_a_git_url(environment, repository, wheels):
    environment.lend_for(*wheels.values())
    environment.lend("hatchling", "onnx", "imagecodecs")
    # Older versions of pip want a host in the URL.
    environment.install(f"whybox[all] @ git+{repository.as_uri().replace('file://', 'file://localhost')}")
    assert environment.plugins() == set(PLUGINS)
    run_demo(environment)


@pytest.mark.parametrize("origin", ["clone", "git"])
def test_the_line_that_a_missing_command_gives_installs_it(environment, repository, wheels, origin):
    environment.lend_for(wheels["whybox"], wheels["whybox_evaluation"])
    environment.lend("hatchling")
    url = repository.as_uri().replace("file://", "file://localhost")
    environment.install(repository if origin == "clone" else f"whybox @ git+{url}")
    line = re.search("`(.+)`", environment.whybox("evaluate", status=2).stderr)[1]
    *pip, source = shlex.split(line)
    assert pip == [str(environment.python), "-m", "pip", "install"]
    environment.install(source)
    assert "Evaluate a detector" in environment.whybox("evaluate", "--help").stdout


def test_doctor_finds_two_opencvs(bare):
    second = bare.lent / "opencv_contrib_python-4.10.0.dist-info"
    second.mkdir()
    (second / "METADATA").write_text("Name: opencv-contrib-python\nVersion: 4.10.0\n")
    (note,) = (line for line in bare.whybox("doctor").stdout.splitlines() if "Several OpenCVs" in line)
    assert "uninstall -y opencv-python opencv-contrib-python`" in note


def trained(name):
    return needs(FLIES / "models" / name), fly_frame("two-flies")


def ssd(folder):
    scene = torchvision_models.fly_scenes()[0]
    module = torchvision_models.full_detector("ssd", [scene])
    return torchvision_models.save_checkpoint(folder / "best.pt", "ssd", module), scene[0]


MODELS = {
    "yolov5": lambda _: trained("yolov5n.pt"),
    "ultralytics": lambda _: trained("yolo11n.pt"),
    "torchvision": ssd,
}


@pytest.mark.parametrize("plugin", MODELS)
def test_a_plugin_works_without_the_others(environment, wheels, plugin):
    weights, frame = MODELS[plugin](environment.folder)
    cv2.imwrite(str(environment.folder / "frame.png"), frame)
    both = wheels["whybox"], wheels[f"whybox_{plugin}"]
    environment.lend_for(*both)
    environment.install(*both)
    assert environment.plugins() == {plugin}
    options = ("--detection", 0, "--method", "gradcam", "--device", "cpu", "--project", "study")
    (row,) = environment.json("explain", "frame.png", "--model", weights, *options)["results"]
    assert row["status"] == "ok"
    assert row["gradient_score"] == pytest.approx(row["stored_score"], abs=1e-4)


def test_evaluation_works_without_torch(environment, wheels):
    both = wheels["whybox"], wheels["whybox_evaluation"]
    environment.lend_for(*both)
    environment.install(*both)
    assert environment.plugins() == {"evaluation"}
    (environment.folder / "data").mkdir()
    cv2.imwrite(str(environment.folder / "data" / "frame.png"), demo_frame())
    (environment.folder / "data" / "frame.txt").write_text("0 0.9 0.9 0.05 0.05\n")
    answer = environment.json("evaluate", "data", "--model", DETECTOR, "--out", "results")
    assert (answer["predictions"], answer["labels"], answer["map"]) == (2, 1, 0)
    assert (environment.folder / "results" / "index.html").is_file()


@pytest.mark.parametrize(
    ("plugin", "method", "command"), [("saliency", "drise", "check"), ("study", "regions", "report")]
)
def test_a_plugin_of_methods_works_alone_and_without_torch(environment, wheels, plugin, method, command):
    both = wheels["whybox"], wheels[f"whybox_{plugin}"]
    environment.lend_for(*both)
    environment.install(*both)
    assert environment.plugins() == {plugin}
    cv2.imwrite(str(environment.folder / "frame.png"), demo_frame())
    few = ("--masks", 50) if method == "drise" else ()
    run = environment.json("explain", "frame.png", "--model", DETECTOR, "--project", "p", "--method", method, *few)
    assert [row["status"] for row in run["results"]] == ["ok", "ok"]
    assert Path(run["folder"]).name in json.dumps(environment.json(command, "p"))


def test_the_workbench_serves_its_page_alone_and_from_its_wheel(environment, wheels):
    both = wheels["whybox"], wheels["whybox_workbench"]
    environment.lend_for(*both)
    environment.install(*both)
    command = [environment.python.with_name("whybox"), "view", "study", "--no-browser"]
    with subprocess.Popen(command, cwd=environment.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\S+", server.stdout.readline())[0]
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
                page = client.get(address)
                script = client.get(page.url.join(re.search(r'<script[^>]* src="([^"]+)"', page.text)[1]))
        finally:
            server.terminate()
    assert "import " in script.raise_for_status().text


def follow(environment, heading):
    """Type a tutorial's commands, and give the last one's run."""
    (commands,) = blocks(heading, "console")
    for program, *arguments in map(shlex.split, commands.splitlines()):
        if program == "pip":
            environment.install(*arguments[1:])
        else:
            answer = environment.json(*arguments)
    return Path(answer["folder"]), answer["results"]


def test_the_tutorials_work_as_written(bare, repository):
    shutil.copytree(repository / "examples", bare.folder / "examples")
    bare.lend("hatchling", "pytest")
    _, rows = follow(bare, "Tutorial: a detector of your own")
    assert [(row["status"], row["behavior_class"], row["identity_mode"]) for row in rows] == 2 * [
        ("ok", "animal", "redetect")
    ]
    assert all(row["in_box_mean_delta"] > 2 * row["out_box_mean_delta"] for row in rows)

    shutil.copy(bare.folder / "examples" / "blob-detector" / "flies.blobs", bare.folder)
    (bare.folder / "test_blobs.py").write_text(blocks("Check an adapter", "python")[0])
    report = bare.run("-m", "pytest", "-rs", "-v", "test_blobs.py").stdout
    assert "test_contract[frame_pixels] PASSED" in report
    assert "the detector is a black box" in report

    folder, rows = follow(bare, "Tutorial: a score, a baseline and a method")
    assert "--bands N" in bare.whybox("explain", "--help").stdout
    assert json.loads((folder / "config.json").read_bytes())["method_config"]["bands"] == 4
    row = rows[0]
    assert (row["method"], row["score_type"], row["baseline"]) == ("bands", "margin", "median")
    assert (folder / row["preview_file"]).is_file()

    model, frame = whybox.load_model(DETECTOR, device="cpu"), demo_frame()
    target, drop = model.detect(frame)[0], np.load(folder / row["map_file"])["drop"]
    assert len(np.unique(drop[np.isfinite(drop)])) == 4
    top_band = drop == drop[int(target.box[1]), int(target.box[0])]
    frame[top_band] = np.median(frame, axis=(0, 1)).round()
    before, after = target.values["cls_prob"], model.adapter.predict([frame], target)[0].held.values["cls_prob"]
    lost = before - after
    assert drop[top_band] == pytest.approx(lost[target.class_id] - lost[1 - target.class_id], abs=1e-5)
