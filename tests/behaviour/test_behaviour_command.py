"""The whole job, with a real detector on the drawn flies, whose true bout is known."""

import json
import shutil

import pytest
from pytest import approx

import whybox
from support import lab
from support.behaviour import make_project, read_rows
from support.study import cli, refusal
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.detections import model as stored

SINGS = [scene.flies[1].class_id == 1 for scene in lab.scenes()]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    lab.write_video(folder / "clip.mp4", 1)
    shutil.copy(lab.DETECTOR, folder / "best.onnx")
    return folder


@pytest.fixture
def project(clip, tmp_path):
    whybox.init_project(tmp_path / "study")
    whybox.add_files(tmp_path / "study", [clip / "clip.mp4", clip / "best.onnx"])
    return tmp_path / "study"


def test_the_drawn_flies_bouts_and_the_events_of_a_wrong_scoring(project, tmp_path):
    assert "".join("#" if it else "." for it in SINGS) == "#" * 6 + "." * 26 + "#" * 16
    (scoring := tmp_path / "scoring.csv").write_text("video,behaviour,start,stop\nclip,wing extension,0.5,2\n")
    done = cli("behaviour --json --class wing_extension --explain-errors --scoring", scoring, project)
    singing = json.loads(done.stdout)["classes"]["wing_extension"]
    (video,) = singing["videos"]
    assert [video[key] for key in ("video", "frames", "bouts", "latency_s")] == ["clip", 48, 2, 0]
    assert video["share"] == approx(22 / 48)
    assert [row["kind"] for row in singing["disagreements"]] == ["late onset", "false bout"]
    false, late = whybox.Project.open(project).events.values()
    assert {late.purpose, false.purpose} == {"error"} and (false.origin, late.origin) == ("adapter", "box")
    run = whybox.run(project, patch_size=64, stride=64, previews=False)
    assert [(row["status"], row["target_class"]) for row in run.results] == [("ok", 1)] * 2


def test_an_interrupted_detection_goes_on_where_it_was(project, clip, monkeypatch):
    def interrupt(what, done, total):
        if (what, done) == ("frames", 20):
            raise KeyboardInterrupt

    def detect(**options):
        counted = []
        detections = load_detections(project, progress=lambda what, *count: counted.append(what), **options)
        return counted.count("frames"), detections.recordings[0].scores(1)

    monkeypatch.setattr(stored, "_SAVE_EVERY_S", -1)
    with pytest.raises(KeyboardInterrupt):
        load_detections(project, progress=interrupt)
    monkeypatch.undo()
    count, scores = detect()
    assert count == 28 and (scores > 0.25).tolist() == SINGS
    assert detect()[0] == 0
    assert detect(conf=0.1, frames=(0, 5))[0] == 5, "other settings are other detections"
    whybox.add_files(project, clip / "clip.mp4", v_flip=True)
    assert detect(frames=(0, 5))[0] == 5


def test_workers_give_the_same_scores(project):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "processes": False, "dashboard_address": None, "protocol": "inproc"}
    with distributed.LocalCluster(**options) as cluster:
        (recording,) = load_detections(project, scheduler=cluster.scheduler_address).recordings
    assert (recording.scores(1) > 0.25).tolist() == SINGS


def test_the_files(tmp_path):
    groups = {f"{group}{n}": name for group, name in (("a", "=wt"), ("b", "<b>")) for n in range(5)}
    project = make_project(tmp_path, {name: f"..{name[1]}9#.5." for name in groups}, groups=groups)
    (scoring := tmp_path / "scoring.csv").write_text("video,behaviour,start,stop\na0,song,0.2,0.5\n")
    out = tmp_path / "結果"
    assert cli("behaviour --fps 1000 --semicolons --scoring", scoring, "--out", out, project).exit_code == 0
    assert [(row["video"], row["group"], row["bouts"]) for row in read_rows(out / "videos.csv")][4] == (
        "a4",
        "'=wt",
        "2",
    )
    assert ";0,375" in (out / "excel" / "videos.csv").read_text("utf-8-sig")
    page = (out / "behaviour.html").read_text("utf-8")
    assert page.count("<img") == 4 and "&lt;b&gt;" in page and "Cohen's kappa" in (out / "methods.txt").read_text()
    assert len(list(out.glob("figures/song_*"))) == 12

    result = behaviour(project, sweep=False)
    (out / "videos.csv").write_text("my notes")
    with refusal("output_failed", "videos.csv was changed"):
        result.save(out)
    result.save(out, force=True)
    assert not (out / "agreement.csv").exists() and not (out / "figures" / "song_bland-altman.pdf").exists()
    assert "kappa" not in result.methods and "other thresholds" not in result.methods


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threshold 50", "--threshold from 0"),
        ("--min-bout nan", "in seconds"),
        ("--class dance", "Choose one of: song"),
        ("--frames 5:2", "no frames from 5"),
        ("--draw 3", "--draw from 10"),
        ("--random-labels", "--labels"),
        ("--explain-errors", "need a --scoring"),
    ],
)
def test_misuse(tmp_path, options, cause):
    done = cli(f"behaviour {options}", make_project(tmp_path, {"a": "#."}))
    assert done.exit_code == 2 and cause in done.stderr
