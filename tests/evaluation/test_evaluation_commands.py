import csv
import json
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import whybox
from support.labels import BOX, ELSEWHERE, write_coco, write_folder
from support.study import refusal
from whybox.cli import program
from whybox.conformance import demo_frame
from whybox.demo._project import DETECTOR
from whybox_evaluation import evaluate, grab, predict


def command(*arguments, status=0):
    done = CliRunner().invoke(program, [*map(str, arguments), "--json"])
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("weights", "labels", "count", "answers"),
    [
        ("yolov5n.pt", "labelled", 191, (0.4820, 0.9145, 0.4632)),
        ("yolo11n.pt", "labelled", 189, (0.5765, 0.8931, 0.7379)),
        ("yolo11n-obb.pt", "labels-rotated", 187, (0.4463, 0.9056, 0.3893)),
    ],
)
def test_the_fly_models(flies, tmp_path, weights, labels, count, answers):
    folder = shutil.copytree(flies / "labelled", tmp_path / "data", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    facts = command("evaluate", folder, "--truth", flies / labels, "--model", flies / "models" / weights)
    assert (facts["predictions"], facts["labels"], facts["warnings"]) == (count, 175, [])
    assert [facts["map"], facts["ap50"], facts["ap75"]] == pytest.approx(answers, abs=0.005)


def test_evaluate_imports_nothing_heavy(tmp_path):
    files = write_coco(tmp_path, [{"bbox": [0, 0, 9, 9]}], [])
    folder = write_folder(tmp_path / "data", {"a.txt": "", "a_yolo.txt": ""}, ["a.png"])
    for arguments in ([folder], [f"--{key}={path}" for key, path in files.items()]):
        line = [sys.executable, "-X", "importtime", "-m", "whybox", "evaluate", *arguments]
        done = subprocess.run(line, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "numpy" in imported and not imported & {"torch", "matplotlib", "pydantic", "scipy"}


def test_the_result_files_keep_names_as_text(tmp_path):
    name = r"=<b>$\x$/求愛"
    files = {"classes.txt": f"{name}\nnone", "a.txt": f"0 {BOX}", "a_yolo.txt": f"0 0.9 {ELSEWHERE}\n0 0.8 {BOX}"}
    folder, out = write_folder(tmp_path / "data", files, ["a.png"]), tmp_path / "結果"
    assert "--out" in command("evaluate", folder, "--out", folder, status=2)["message"]
    command("evaluate", folder, "--out", out, "--name", "M")
    assert len(list(folder.iterdir())) == 4
    results = json.loads((out / "M.txt").read_bytes())
    assert results["AP@[.50:.05:.95]_per_class"] == {"0": [0.5] * 10, "1": [None] * 10}
    assert (results["Precision of all"], results["Total YOLO predictions"]) == (0.5, 2)
    rows = list(csv.reader((out / "M_iou_results.csv").read_text("utf-8").splitlines()))
    assert rows[:2] == [["", "class", "value", "class_name"], ["0", "0", "0.0", f"'{name}"]]
    assert f"Predicted bounding box counts\n{name}(0): 2\n" in (out / "infomation.txt").read_text("utf-8")
    (error,) = csv.DictReader((out / "M_errors.csv").read_text("utf-8").splitlines())
    assert (error["kind"], float(error["x2"]), error["units"]) == ("background", pytest.approx(30), "pixels")
    assert len(list(out.glob("pr_curves/M_precision_recall_*求愛_IOU??.png"))) == 10
    for page in ((out / "index.html").read_text("utf-8"), evaluate(folder)._repr_html_()):
        assert name not in page and "=&lt;b&gt;" in page
        assert (page.count("image/png"), page.count("image/jpeg")) == (4, 2 if "Labels to check" in page else 1)


def test_cancelling_keeps_the_earlier_predictions(tmp_path):
    write_folder(tmp_path, {"a_yolo.txt": "earlier"}, ["a.png", "b.png"])
    model = whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.5)])

    def cancel(what, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        predict(tmp_path, model, progress=cancel)
    assert [path.read_text() for path in tmp_path.glob("*.txt")] == ["earlier"]
    predict(tmp_path, model)
    assert [path.read_text() for path in tmp_path.glob("*.txt")] == [f"0 0.5 {BOX}\n"] * 2


def test_g8_a_dataset_whose_name_begins_with_a_tilde_is_in_no_home(tmp_path, monkeypatch):
    """Windows would take any such name for a user's, and Linux takes `~root` so."""
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "me"))
    for typed, folder in {"~root": "~root", "~/data": "me/data"}.items():
        write_folder(tmp_path, {f"{folder}/a.txt": "0 0.25 0.25 0.5 0.5"}, [])
        cv2.imwrite(f"{folder}/a.png", np.zeros((20, 20, 3), np.uint8))
        model = whybox.load_model(lambda frame: [(0, 0, 10, 10, 0.5)])
        assert evaluate(typed, model=model, ap="coco").map == 1


def test_images_of_several_sizes_in_folders_that_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path, {f"~data/{side}.txt": "0 0.25 0.25 0.5 0.5" for side in (20, 40)}, [])
    for side in (20, 40):
        cv2.imwrite(f"~data/{side}.png", np.zeros((side, side, 3), np.uint8))
    model = whybox.load_model(lambda frame: [(0, 0, len(frame) / 2, len(frame) / 2, 0.5)])
    predict("~data", model, out="~found")
    assert command("evaluate", "~data", "--predictions", "~found", "--out", "~results")["map"] == 1
    assert (tmp_path / "~results" / "index.html").is_file()


def test_a_yoru_config_gives_the_folder_and_errors_become_events(tmp_path):
    config = "path: 'C:\\p'\ntrain: 'C:\\p\\train'\nevaluate_data_dir: 'C:\\p\\data'\n"
    write_folder(tmp_path, {"config.yaml": config, "data/a.txt": "0 0.8 0.8 0.15 0.2"}, ["train/grey.png"])
    for name in ("data/a.png", "train/twin.jpg"):
        cv2.imwrite(str(tmp_path / name), demo_frame())
    options = ("--model", DETECTOR, "--explain-errors", "--project", tmp_path / "study")
    facts = command("evaluate", tmp_path / "config.yaml", *options)
    assert facts["near_duplicates"][0]["training_image"].endswith("twin.jpg")
    assert len(facts["explain_errors"]["events"]) == 3
    events = csv.DictReader((tmp_path / "study" / "events.csv").read_text("utf-8").splitlines())
    assert [row["note"].partition(":")[0] for row in events] == ["false positive", "false positive", "miss"]
    assert {event.purpose for event in whybox.Project.open(tmp_path / "study").events.values()} == {"error"}
    assert whybox.run(tmp_path / "study", patch_size=64, stride=64).ok
    printed = CliRunner().invoke(program, [*map(str, ("evaluate", tmp_path / "data", *options[:-1], tmp_path / "a b"))])
    assert f'`whybox run "{tmp_path / "a b"}"`' in printed.stdout
    assert "--model" in command("evaluate", tmp_path / "data", "--conf", "0.5", status=2)["message"]


def test_the_misses_of_a_black_box_are_left_out_and_its_false_positives_are_added(tmp_path):
    write_folder(tmp_path, {"data/a.txt": "0 0.8 0.8 0.15 0.2"})
    cv2.imwrite(str(tmp_path / "data" / "a.png"), demo_frame())
    model = whybox.load_model(lambda frame: [(2, 2, 20, 20, 0.9)], class_names=["animal"])
    added = evaluate(tmp_path / "data", model=model).explain_errors(tmp_path / "study")
    assert added.events == list(whybox.Project.open(tmp_path / "study").events) == ["ev-0001"]
    (told,) = added.left_out
    assert "(miss: missed) has no event" in told


@pytest.fixture
def video(tmp_path):
    """A dark square that rests in three places, for 50, 5 and 5 frames."""
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (128, 96))
    for x in [0] * 50 + [48] * 5 + [96] * 5:
        frame = np.full((96, 128, 3), 200, np.uint8)
        frame[32:48, x : x + 16] = 20
        writer.write(frame)
    writer.release()
    return tmp_path / "clip.avi"


def test_grab(video, tmp_path):
    out = tmp_path / "frames"
    assert command("grab", video, "--out", out, "--frames", "52,7")["frames"] == [7, 52]
    assert cv2.imread(str(out / "clip_52.png"))[40, 56, 0] < 50
    some = command("grab", video, "--out", out, "--range", "0.5:0.75", "--count", 5)["frames"]
    assert len(set(some) & set(range(30, 45))) == 5 and some == grab(video, out, start=0.5, stop=0.75, count=5).frames
    assert np.digitize(grab(video, out, method="kmeans", count=3).frames, [50, 55]).tolist() == [0, 1, 2]
    write_folder(out, {}, ["clip_59.png"])
    with pytest.raises(whybox.WhyboxError, match="other pixels"):
        grab(video, out, frames=[59])


def test_grab_leaves_out_frames_near_the_training_set(video, tmp_path):
    train = grab(video, tmp_path / "train", frames=[49]).folder
    grabbed = grab(video, tmp_path / "new", train=train, gap=2)
    assert (grabbed.frames, grabbed.left_out) == (list(range(52, 60)), 52) and grabbed.warnings


@pytest.mark.parametrize(("step", "twins"), [(0, 1), (4, 1), (8, 1), (40, 0)])
def test_a_frame_in_which_the_animal_has_hardly_moved_is_a_near_duplicate(tmp_path, step, twins):
    write_folder(tmp_path, {"data/a.txt": "", "data/a_yolo.txt": ""}, ["train/b.png"])
    for name, x in (("train/b.png", 300), ("data/a.png", 300 + step)):
        frame = np.full((480, 640, 3), 180, np.uint8)
        cv2.imwrite(str(tmp_path / name), cv2.ellipse(frame, (x, 200), (50, 25), 0, 0, 360, (60, 60, 60), -1))
    assert len(evaluate(tmp_path / "data", train=tmp_path / "train").to_json()["near_duplicates"]) == twins


def test_results_replace_only_earlier_results(tmp_path):
    files = {"labels/val/a.txt": f"0 {BOX}", "images/val/a_yolo.txt": "", "other/a.txt": "0", "site/index.html": "mine"}
    result = evaluate(write_folder(tmp_path, files, ["images/val/a.png"]), name="a")
    for out in ("labels/val", "images/results", "other", "site"):
        assert "--out" in command("evaluate", tmp_path, "--out", tmp_path / out, "--name", "a", status=2)["message"]
        with pytest.raises(whybox.WhyboxError, match="--out"):
            result.save(tmp_path / out)
    assert {name: (tmp_path / name).read_text() for name in files} == files
    assert result.save(tmp_path / "results") == result.save(tmp_path / "results")


def test_the_printed_threshold_keeps_the_prediction_that_sets_it(tmp_path):
    write_folder(tmp_path, {"a.txt": f"0 {BOX}", "a_yolo.txt": f"0 0.42509 {BOX}"})
    assert re.search(r"\nall classes +0.42 ", repr(evaluate(tmp_path)))
    write_folder(tmp_path, {"a_yolo.txt": f"0 0.42509 {BOX}\n0 0.4249 {ELSEWHERE}"})
    assert re.search(r"\nall classes +0.425 ", repr(evaluate(tmp_path)))
    assert "--draws" in command("evaluate", tmp_path, "--draws", 10**12, status=2)["message"]


def test_every_name_on_the_page_stays_text(tmp_path):
    files = {"classes.txt": "<i>{{7*7}}\n<u>", "a&b.txt": f"0 {BOX}", "a&b_yolo.txt": f"1 0.9 {BOX}\n5 0.8 {ELSEWHERE}"}
    folder = write_folder(tmp_path / "data", files, ["a&b.png"])
    page = evaluate(folder, name="<s>").save(tmp_path / "out").read_text("utf-8")
    assert not re.search("<[ius]>|a&b", page)
    assert "<title>Evaluation of &lt;s&gt;</title>" in page
    assert "(&lt;i&gt;{{7*7}}, &lt;u&gt;)" in page.partition('<p class="warning">')[2].partition("</p>")[0]
    assert "IoU 1.00 with label &lt;i&gt;{{7*7}}<" in page
    assert "detection &lt;u&gt; 0.90 covers 100% of it" in page


def test_a_detection_that_is_not_finite_names_its_image(tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((100, 200, 3), number, np.uint8))
    model = whybox.load_model(lambda frame: [(80, 40, 120, 60, np.nan if frame.max() == 1 else 0.5)])
    with refusal("non_finite", "NaN or infinity on 1.png"):
        predict(tmp_path, model)
    assert not list(tmp_path.glob("*.txt"))
