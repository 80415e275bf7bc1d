import json
from pathlib import Path

import numpy as np
import pytest

import whybox
from support import toy
from support.study import cli
from support.toy import Paint, read_json, read_rows

EXPLAIN = "explain --model paint.toy --project study --no-previews"
FINE = "--patch-size 4 --stride 4,4 --region box"
DETECT = "detect --model paint.toy --out found.csv"
LAYOUT = "x1,y1,x2,y2,x_center,y_center,w,h,angle,confidence,class,class_name"


@pytest.fixture
def clip(study):
    return toy.write_clip(study.root / "clip.avi", [toy.scene(), toy.scene() * 0, toy.scene(), toy.scene()])


def results(line, *more):
    done = cli(f"{line} --json", *more)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["results"]


def test_explain_says_what_it_found_and_where(study):
    done = cli(f"explain scene.png --model paint.toy --project study --detection 1 {FINE}")
    check, line, picture, total = done.stdout.splitlines()
    assert done.exit_code == 0 and "BGR input" in done.stderr and "not applicable" in check
    assert line.startswith("ev-0001  green 0.750, largest drop 0.25 in 4 patches")
    assert Path(picture.strip()).read_bytes().startswith(b"\x89PNG") and total.startswith("1 of 1 explained")


def test_patches_that_lose_the_target_are_not_passed_over(study):
    assert "4 of 4 lost the target" in cli(f"{EXPLAIN} scene.png {FINE} --identity redetect --conf 0.8").stdout
    assert "not in the map" not in cli(f"{EXPLAIN} scene.png {FINE} --conf 0.8").stdout


def test_the_picture_of_a_miss_says_that_it_is_no_detection(study, monkeypatch):
    titles = []
    monkeypatch.setattr(
        "whybox._explain.explanation.render_png", lambda preview, body: titles.append(preview.title) or b"png"
    )
    for target in ("--box 8,20,16,28 --class red", "--detection 0"):
        cli(f"explain scene.png --model paint.toy --project study {FINE} {target}")
    assert titles == ["red 0.125 (best candidate at the box)", "red 1.000"]


def test_options_reach_the_run(study, clip):
    options = "--identity redetect --baseline constant --baseline-value 1,2,3 --score cls_logit --seed 5 --batch-size 2"
    (row,) = results(f"{EXPLAIN} clip.avi --frame 2 --conf 0.8 {FINE} {options} --engine full --no-cache")
    assert [row[name] for name in ("frame_index", "timestamp_ms", "original_score", "n_disappeared")] == [2, 80, 2, 4]
    config = read_json(study.project / "runs" / row["run_id"] / "config.json")
    assert (config["seed"], config["engine"], config["request"]["use_cache"]) == (5, "full", False)
    assert (row["baseline"], config["method_config"]["batch_size"]) == ("constant BGR (1, 2, 3)", 2)


@pytest.mark.parametrize("name", ["red", "0"])
def test_explain_a_miss(study, name):
    (row,) = results(f"{EXPLAIN} scene.png --box 8,20,16,28 --class {name} --method gradcam")
    assert (row["gradient_score"], row["detection_id"]) == (0.125, None)


def test_names_in_any_script(study):
    image = toy.write_image(study.root / "実験 1" / "ハエ.png", toy.scene())
    model = toy.write_weights(study.root / "検出.toy", names=["求愛", "緑"])
    (row,) = results(f"explain {FINE} --detection 0 --project 結果", image, "--model", model)
    assert (row["behavior_class"], row["delta_score"], row["source_path"]) == ("求愛", 0.25, str(image))
    assert all(Path("結果/runs", row["run_id"], row[name]).is_file() for name in ("map_file", "preview_file"))


def test_a_red_square_scores_alike_as_png_and_lossless_video(study, clip):
    still, filmed = (results(f"{EXPLAIN} {name} --detection 0")[0] for name in ("scene.png", "clip.avi"))
    assert still["original_score"] == filmed["original_score"] == 1 and still["frame_sha1"] == filmed["frame_sha1"]
    assert read_json(study.project / "runs" / still["run_id"] / "manifest.json")["model"]["channel_order"] == "BGR"


def test_grey_rgb_and_rgba_give_the_same_detections(study, monkeypatch):
    monkeypatch.setattr("toy_plugin.RED", (200, 200, 200))
    grey = np.zeros((32, 48, 1), np.uint8)
    grey[8:14, 8:16] = 200
    for name, planes in {"grey": [grey], "rgb": [grey] * 3, "rgba": [grey] * 3 + [grey * 0 + 255]}.items():
        toy.write_image(study.root / "kinds" / f"{name}.png", np.dstack(planes))
    assert cli(f"{DETECT} kinds").exit_code == 0
    rows = [(row["file_name"], row["confidence"]) for row in read_rows(Path("found.csv"))]
    assert rows == [("grey", "0.75"), ("rgb", "0.75"), ("rgba", "0.75")]


def test_detect_on_an_image(study):
    assert json.loads(cli(f"{DETECT} scene.png --json").stdout)["detections"] == 2
    assert Path("found.csv").read_bytes().decode().split("\r\n") == [
        f"file_name,{LAYOUT}",
        "scene,8.0,8.0,16.0,16.0,12.0,12.0,8.0,8.0,0.0,1.0,0,red",
        "scene,32.0,16.0,40.0,24.0,36.0,20.0,8.0,8.0,0.0,0.75,1,green",
        "",
    ]


@pytest.mark.parametrize(("frames", "expected"), [(":", "023"), ("1:3", "2"), ("2:", "23"), ("3:99", "3"), ("1:2", "")])
def test_detect_on_a_video(clip, frames, expected):
    assert cli(f"{DETECT} clip.avi --conf 0.8 --frames {frames}").exit_code == 0
    assert Path("found.csv").read_text().startswith(f"frame,{LAYOUT}\n")
    assert "".join(row["frame"] for row in read_rows(Path("found.csv"))) == expected


def test_detect_keeps_namesakes_apart_and_boxes_rotated(study):
    for name in ("b.png", "a.png", "a.bmp"):
        toy.write_image(study.root / "folder" / name, toy.scene())
    toy.write_weights(study.weights, boxes=[(12, 12, 6, 2, 0.5)])
    cli(f"{DETECT} folder")
    rows = [(row["file_name"], row["w"], row["h"], row["angle"]) for row in read_rows(Path("found.csv"))]
    assert rows == [(name, "6.0", "2.0", "0.5") for name in ("a.bmp", "a.png", "b")]


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("explain --project study scene.png --model notes.csv", "model_unsupported", "notes.csv is not a detector"),
        ("explain --project study scene.png --model bad.toy", "model_load_failed", "bad.toy"),
        ("explain --project study scene.png --model none.toy", "missing_data", "none.toy"),
        (f"{EXPLAIN} none.png", "missing_data", "none.png"),
        (f"{EXPLAIN} torn.png", "missing_data", "torn.png is a damaged"),
        (f"{EXPLAIN} clip.avi --frame 4", "invalid_config", "from 0 to 3"),
        (f"{EXPLAIN} scene.png --frame 1", "invalid_config", "no frame 1"),
        (f"{EXPLAIN} clip.avi --frame 1", "missing_data", "detects nothing on frame 1"),
        (f"{EXPLAIN} scene.png --detection -1", "invalid_config", "from 0 to 1"),
        (f"{EXPLAIN} scene.png --box 8,8,16,16", "invalid_config", "--class"),
        (f"{EXPLAIN} scene.png --box 8,8,16 --class red", "invalid_config", "X1,Y1,X2,Y2"),
        (f"{EXPLAIN} scene.png --box 8,8,16,16 --class blue", "invalid_config", "it has red, green"),
        (f"{EXPLAIN} scene.png --box 20,0,24,4 --class red", "score_unavailable", "No candidate"),
        (f"{EXPLAIN} scene.png --patch-size 0", "invalid_config", "patch_size"),
        (f"{EXPLAIN} scene.png --stride 1,2,3", "invalid_config", "N or H,W"),
        (f"{EXPLAIN} scene.png --context-scale nan", "invalid_config", "context_scale"),
        (f"{EXPLAIN} scene.png --baseline-value 0,0,256", "invalid_config", "255"),
        (f"{EXPLAIN} scene.png --baseline fog", "invalid_config", "image_mean"),
        (f"{EXPLAIN} scene.png --method magic", "invalid_config", "occlusion, gradcam"),
        (f"{EXPLAIN} scene.png --method gradcam --stride 4", "invalid_config", "no such setting"),
        (f"{EXPLAIN} scene.png --method gradcam --layer top", "invalid_config", "such as cells"),
        (f"{EXPLAIN} scene.png --method gradcam --identity redetect", "invalid_config", "Drop --identity"),
        (f"{EXPLAIN} scene.png --conf 25", "invalid_config", "conf"),
        ("explain --model paint.toy scene.png --project notes.csv", "invalid_config", "is a file"),
        ("explain --model paint.toy scene.png --project notes.csv/study", "output_failed", "notes.csv"),
        (f"{EXPLAIN} scene.png --no-such-option", "invalid_config", "--no-such-option"),
        ("explain scene.png --project study", "invalid_config", "--model"),
        ("explian", "invalid_config", "explain"),
        ("detect --model paint.toy . --out new/found.csv", "missing_data", "torn.png"),
        (f"{DETECT} clip.avi --frames 4:", "invalid_config", "from 0 to 3"),
        (f"{DETECT} clip.avi --frames 2:2", "invalid_config", "no frames"),
        (f"{DETECT} clip.avi --frames 2-3", "invalid_config", "A:B"),
        ("detect --model paint.toy scene.png --out notes.csv", "invalid_config", "--force"),
        ("detect --model paint.toy scene.png --out scene.png --force", "invalid_config", ".csv"),
    ],
)
def test_a_refusal_is_clear_and_writes_nothing(study, clip, line, code, cause):
    Path("torn.png").write_bytes(study.image.read_bytes()[:-30])
    Path("notes.csv").write_text("notes")
    Path("bad.toy").write_text("{")
    before = study.files(), set(study.root.iterdir())
    plain, as_json = cli(line), cli(f"{line} --json")
    assert plain.exit_code == as_json.exit_code == (2 if code == "invalid_config" else 1)
    assert plain.stdout == "" and cause in plain.stderr
    answer = json.loads(as_json.stdout)
    assert (answer["status"], answer["error_code"]) == ("failed", code) and cause in answer["message"]
    assert (study.files(), set(study.root.iterdir())) == before


def test_a_failed_event_exits_with_1(study):
    done = cli(f"{EXPLAIN} scene.png --box 8,20,16,28 --class red --identity redetect --json")
    assert done.exit_code == 1 and "ev-0001" in done.stderr
    assert json.loads(done.stdout)["results"][0]["error_code"] == "score_unavailable"


def test_a_detector_that_prints_does_not_spoil_the_json(study, monkeypatch):
    for name in ("__init__", "detect"):
        real = getattr(Paint, name)
        monkeypatch.setattr(Paint, name, lambda *arguments, real=real: print("chatter") or real(*arguments))
    assert len(results(f"{EXPLAIN} scene.png")) == 2


def test_a_bug_is_one_line_unless_debugging(study, monkeypatch):
    monkeypatch.setattr(Paint, "detect", lambda self, frame: 1 / 0)
    done = cli(f"{EXPLAIN} scene.png")
    assert done.exit_code == 1 and "[internal_error]" in done.stderr and "Traceback" not in done.stderr
    with pytest.raises(ZeroDivisionError):
        cli(f"--debug {EXPLAIN} scene.png")


def test_doctor_finds_what_has_changed(study, monkeypatch):
    monkeypatch.setattr("whybox.study._doctor._OPTIONAL", {})
    study.explain()
    assert cli("doctor study").exit_code == 0 and cli("doctor nowhere").exit_code == 1
    study.image.unlink()
    toy.write_weights(study.weights, lamp=None)
    done = cli("doctor study --json")
    problems = [finding["text"] for finding in json.loads(done.stdout)["findings"] if finding["level"] == "problem"]
    assert done.exit_code == 1 and "is missing" in problems[0] and "has changed" in problems[1]


def test_the_demo_is_an_ordinary_project(study):
    (row,) = results("demo --out デモ")
    assert row["behavior_class"] == "wing_extension" and row["delta_score"] > 0.3 and row["noop_delta"] == 0
    assert Path("デモ/runs", row["run_id"], row["preview_file"]).is_file()
    (again,) = whybox.run("デモ", stride=8, previews=False).results
    assert (again["event_id"], again["cached_from"]) == ("ev-0001", row["run_id"])
