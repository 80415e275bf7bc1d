"""Whole studies of detectors whose cue is known. benchmarks/verdicts.py runs all of them."""

import dataclasses
import functools
import json
import shutil

import pytest

import whybox
import whybox_study
from support import fly_arenas, planted, planted_later
from support.shared import ROOT
from support.study import cli
from support.systems import OLDEST_PYAV
from whybox.demo import scene
from whybox_study.reporting.sentences import headline

CASES = {case.name: case for case in planted.HONEST + planted.GUILTY + planted_later.LATER}
NEED_ALL_FRAMES = ("an animal that rests for 70% of the time", "an animal that never moves", "the place")
NARROW = pytest.mark.skipif(OLDEST_PYAV, reason="less can be told from these videos as PyAV 14 compresses them")


@pytest.fixture(scope="module", autouse=True)
def each_pose_is_painted_once():
    """Most of the worlds have the same walks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scene, "_sprite", functools.cache(scene._sprite))
        yield


def make_study(case, root):
    """Half of a recording's 48 frames are more than whybox looks at, and will do for most."""
    return planted.make_study(case, root, every=1 if case.name in NEED_ALL_FRAMES else 2)


@pytest.mark.parametrize(
    ("name", "code", "rests_on"),
    [
        ("the wing, beside a lamp", "animal", ["target"]),
        pytest.param("a light animal on a dark floor", "animal", ["target"], marks=NARROW),
        ("an animal that rests for 70% of the time", "animal", ["target"]),
        ("a hand-held camera", "animal", ["target"]),
        ("one still of each arena", "animal", ["target"]),
        ("a lamp, in stills of a light animal", "arena", ["background"]),
        ("the rim", "arena", ["in the middle"]),
        ("the animal's shadow", "arena", ["floor in box"]),
        ("the floor's brightness", "arena", ["floor's brightness"]),
        ("a class for each floor", "arena", ["other animal", "other arena"]),
        pytest.param("the place", "arena", ["in the middle", "other place"], marks=NARROW),
        ("the colour of the light under a fish", "arena", ["floor's colour", "other light"]),
        ("the other animal", "other_animals", ["other animals"]),
        ("a fixed mark, in stills", "no_animal", ["empty box"]),
    ],
)
def test_the_verdict_names_the_planted_cue(tmp_path, name, code, rests_on):
    verdict, _ = planted.verdict_of(*make_study(CASES[name], tmp_path))
    assert (verdict.code, sorted(verdict.rests_on)) == (code, rests_on)


def test_a_cue_that_every_region_holds_is_found_in_the_whole_arena(tmp_path):
    """Any crumb will do, so neither hiding one region nor moving the animal takes the cue away."""
    anywhere = planted.scoring(lambda frame, *_: planted.crumbs(frame, (0, 0, 256, 256)) > 1, weight=0.4)
    case = dataclasses.replace(CASES["the floor inside the box"], detector=anywhere)
    verdict, _ = planted.verdict_of(*make_study(case, tmp_path))
    assert (verdict.code, verdict.rests_on) == ("arena", ["whole arena"])


@pytest.mark.parametrize(
    ("name", "word", "code"),
    [("an animal that never moves", "yes", "animal"), ("a fixed mark like the animal", "no", "no_animal")],
)
def test_what_never_moves_is_asked_about(tmp_path, name, word, code):
    project, model = make_study(CASES[name], tmp_path)
    verdict, result = planted.verdict_of(project, model)
    assert (verdict.code, verdict.reason) == ("cannot_tell", "animal_unsure")
    assert "whybox regions answer" in headline(verdict, result)

    assert cli("regions answer", project, word, *verdict.boxes.unsure).exit_code == 0
    assert whybox_study.stats(project).out_of_date
    verdict, result = planted.verdict_of(project, model)
    assert (verdict.code, result.out_of_date) == (code, [])


def test_the_report_shows_the_empty_boxes_and_says_where_they_lie(tmp_path):
    project, model = make_study(CASES["a fixed mark"], tmp_path)
    whybox.run(project, model=model, method="regions", previews=False)
    answer = json.loads(cli("report --json", project).stdout)
    (verdict,) = answer["verdicts"]
    assert verdict["text"].startswith("The box contains no animal in 16 of 16 events.")
    assert verdict["boxes"]["places"] == {"at the bottom left": 16}
    assert "Boxes without an animal (n = 16) were counted" in answer["methods"]
    page = (project / "report.html").read_text("utf-8")
    assert page.count("<b>no animal</b>") == 12 and "Where the boxes without an animal lie" in page
    assert cli("stats", project).exit_code == cli("figure --only regions", project).exit_code == 0


def test_a_run_that_takes_the_whole_box_clears_nothing(tmp_path):
    """The same detector and mark, as whybox 0.1.0 explained them. Its stored request is repeated as it ran."""
    project, model = make_study(CASES["a fixed mark"], tmp_path)
    stored = next((ROOT / "tests" / "formats" / "0.1.0" / "study" / "runs").glob("*_regions_*")) / "config.json"
    config = json.loads(stored.read_text("utf-8"))
    assert "find_animal" not in config["method_config"]
    config["request"]["method_config"]["score"]["identity_mode"] = "redetect"
    (tmp_path / "config.json").write_text(json.dumps(config))
    whybox.run(project, model=model, config=tmp_path / "config.json", events=list(whybox.Project.open(project).events))
    done = whybox_study.report(project)
    (verdict,) = done.to_json()["verdicts"]
    assert (verdict["code"], verdict["boxes"]) == ("box", None)
    assert verdict["text"].startswith("The score depends on its box.")
    assert "the animal" not in " ".join([verdict["text"], *verdict["evidence"]])
    assert "We did not test whether the detector's box contained an animal" in done.methods


def test_a_stored_run_is_read_as_one_of_boxes(tmp_path):
    study = shutil.copytree(ROOT / "tests" / "formats" / "0.1.0", tmp_path / "old") / "study"
    for verdict in whybox_study.report(study).to_json()["verdicts"]:
        assert any(
            sentence.startswith("Hiding the rest of the box") or "Hiding the box" in sentence
            for sentence in verdict["evidence"]
        )


@pytest.mark.parametrize(("brightness", "code"), [(1, "animal"), (0.5, "no_animal")])
def test_real_flies_are_cleared_in_their_own_light_and_not_in_half_of_it(flies, tmp_path, brightness, code):
    videos = sorted((flies / "arenas" / "videos").glob("*.mp4"))[:8]
    model = flies / "models" / "yolov5n.pt"
    project = fly_arenas.study(tmp_path, videos, brightness, model, "copulation", count=1, scan=5)
    assert whybox.run(project, method="regions", previews=False).ok
    assert whybox_study.report(project).verdicts[0].code == code
