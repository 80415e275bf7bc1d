"""Choosing events and the model, repeating a request, and the time that is left."""

import json
from dataclasses import replace

import numpy as np
import pytest

import whybox
from support import toy
from support.runs import make_study
from support.study import cli
from support.toy import read_json
from whybox._runner.time_left import Pace, duration
from whybox.cli._run_report import _line
from whybox.progress import listening
from whybox.study.lookup import project_model

RUN = "run study --no-previews --patch-size 4 --stride 4 --region box"


@pytest.fixture(autouse=True)
def clips(study):
    return make_study(study.root, whybox.load_model(study.weights), frames=1)


def ran(line, *more):
    done = cli(line, *more, "--json")
    assert done.exit_code == 0, done.output
    return whybox.Run.open(json.loads(done.stdout)["folder"])


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ("", "123456"),
        ("--event ev-0005,ev-0002 --event ev-0003", "235"),
        ("--video clip1.avi --video src-003", "3456"),
        ("--class green --limit 2", "24"),
        ("--min-score 0.9 --detected-by mdl-001", "135"),
    ],
)
def test_choosing_events(options, numbers):
    assert [row["event_id"] for row in ran(f"{RUN} {options}").results] == [f"ev-000{number}" for number in numbers]


def test_choosing_the_model(study):
    other = toy.write_weights(study.root / "other.toy", lamp=toy.RED_BOX)
    choices = ("", "--model other.toy", "--conf 0.5", "--model mdl-002", "--model paint.toy --conf 0.25")
    used = [ran(f"{RUN} --limit 1 {options}").config["model_id"] for options in choices]
    assert used == ["mdl-001", "mdl-002", "mdl-003", "mdl-002", "mdl-001"]
    study.explain(other)
    assert "--detected-by" in cli(RUN).stderr and len(ran(f"{RUN} --detected-by mdl-002").results) == 2


@pytest.mark.parametrize("command", [RUN, "events pick study"])
def test_a_run_and_a_draw_refuse_an_unknown_model_alike(command):
    assert "project.json does not list mdl-009; it has mdl-001" in cli(f"{command} --model mdl-009").stderr


def test_a_model_of_the_project_is_loaded_as_recorded(study):
    whybox.init_project("other")
    assert project_model(whybox.Project.open("other"), None, {}) is None
    whybox.add_files("other", study.weights, conf=0.5)
    project = whybox.Project.open("other")
    for given in (None, "mdl-001", study.weights):
        assert project_model(project, given, {}).adapter.options.conf == 0.5
        assert project_model(project, given, {"conf": 0.6}).adapter.options.conf == 0.6


def test_an_origin_gives_only_the_frame_of_its_event():
    project = whybox.Project.open("study")
    event = project.events["ev-0001"]
    origin = whybox.Origin(project, project.sources[event.source_id], event)
    assert origin.read_frame().sha1 == event.frame_sha1
    changes = [
        ({"frame_sha1": "0" * 40}, "other pixels.*frame_mismatch"),
        ({"frame_width": 7}, "rotated.*frame_mismatch"),
        ({"v_flip": True}, "flipped.*frame_mismatch"),
        ({"frame_index": 999}, "missing_data"),
    ]
    with project.open_source(origin.source) as media:
        for change, message in changes:
            with pytest.raises(whybox.WhyboxError, match=message):
                replace(origin, event=replace(event, **change)).read_frame(media)


def test_patches_are_told_from_other_edits_by_the_row():
    row = {**ran(f"{RUN} --limit 1").results[0], "method": "another"}
    assert f"in {row['n_perturbations']} patches" in _line(row)
    assert f"in {row['n_perturbations']} edited frames" in _line({**row, "delta_mean": None})


def test_imported_events_have_no_hash_candidate_or_model(study):
    study.edit_events(frame_sha1="", candidate_index="", candidate_locator="", model_id="", origin="csv_import")
    first, second = ran(RUN), ran(RUN)
    assert {(row["reproduction"], len(row["frame_sha1"])) for row in first.results + second.results} == {("iou", 40)}
    assert second.manifest["events"]["cached"] == 6


def test_trying_one_shows_the_checks_and_the_time_for_all():
    done = cli(f"{RUN} --limit 1")
    assert "found again at IoU 1.000, confidence 1.000, the unchanged frame changes it by 0\n" in done.stdout
    assert "all 6 events take about" in done.stderr


def test_the_time_left_is_told_after_one_event_without_a_terminal():
    assert "1 of 6 done" in cli(RUN).stderr.partition("The rest will take about")[0]
    assert "will take" not in cli(RUN).stderr


def test_the_estimate():
    told, now = [], [0]
    pace = Pace(lambda: now[0])
    for done in range(1, 31):
        now[0] += 4
        with listening(told.append):
            pace.computed(10, done=done, total=1000, left=1000 - done, workers=2)
    assert told == [
        "1 of 1000 done, 5.00 s each. The rest will take about 1 h 23 min.",
        "10 of 1000 done, 4.00 s each. The rest will take about 1 h 06 min.",
        "25 of 1000 done, 4.00 s each. The rest will take about 1 h 05 min.",
    ]
    assert [duration(seconds) for seconds in (0.1, 89, 200, 3599)] == ["1 s", "89 s", "3 min", "1 h 00 min"]


def test_one_cause_is_one_line(clips):
    clips[1].unlink()
    done = cli(RUN)
    assert done.exit_code == 1 and done.stderr.count("Error") == 1 and "ev-0003 and 1 more" in done.stderr
    assert "--resume" in done.stderr and "4 of 6 explained" in done.stdout


@pytest.mark.parametrize(
    "options",
    [
        "--patch-size 2,4 --stride 3 --baseline blur --baseline-sigma 2 --score cls_logit --seed 7 --engine full",
        "--region box --identity redetect --iou-threshold 0.6 --include-ambiguous --batch-size 2 --no-verify",
        "--method gradcam --layer cells --precision fp32 --conf 0.5",
    ],
)
def test_a_config_is_repeated(options):
    first = ran(f"run study --no-previews {options}")
    second = ran("run study --config", first.folder / "config.json")
    assert {**second.config, "run_id": first.run_id, "created": first.config["created"]} == first.config
    assert second.manifest["events"]["cached"] == 6


def test_options_change_a_config():
    first = ran(RUN)
    second = ran("run study --baseline noise --config", first.folder)
    first.config["method_config"]["baseline"]["kind"] = "noise"
    assert second.config["method_config"] == first.config["method_config"]


def test_the_model_id_of_another_projects_config_is_not_used(study):
    config = {**ran(RUN).config, "run_id": "elsewhere", "model_id": "mdl-007"}
    (study.root / "config.json").write_text(json.dumps(config), "utf-8-sig")
    assert ran("run study --config config.json").config["model_id"] == "mdl-001"


@pytest.mark.parametrize(
    ("place", "key", "value", "cause"),
    [
        ("method_config", "patch_shape", "disc", "sets patch_shape to 'disc'"),
        ("method_config", "baseline", {"kind": "constant", "radius": 3}, "baseline.radius"),
        ("method_config", "baseline", "blur", "sets baseline to 'blur'"),
        ("method_config", "baseline", {"kind": "fog"}, "No baseline 'fog'"),
        ("method_config", "method_version", "0.9.0", "method_version is '0.9.0'"),
        ("method_config", "stride", [0, 4], "stride"),
        ("request", "method", "magic", "No method 'magic'"),
        ("request", "method_config", None, "no request"),
        ("request", "export", True, "export"),
        ("request", "use_cache", "perhaps", "cache"),
        ("config", "request", [], "no request"),
        ("config", "kind", "yoru-explain-project", "is not a yoru-explain-run-config"),
        ("config", "schema_version", "1.0.0", "schema version"),
    ],
)
def test_a_config_that_cannot_be_repeated(study, place, key, value, cause):
    config = read_json(study.again(limit=1).folder / "config.json")
    {"config": config, "request": config["request"], **config["request"]}[place][key] = value
    (study.root / "config.json").write_text(json.dumps(config), "utf-8")
    done = cli("run study --config config.json")
    assert done.exit_code == 2 and "config.json" in done.stderr and cause in done.stderr
    assert len(whybox.Run.all(study.project)) == 1


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("run nowhere", 1, "not a project"),
        ("run study --event ev-0009", 1, "no event ev-0009"),
        ("run study --video clip9.avi", 2, "no video or image clip9.avi"),
        ("run study --class red --max-score 0.5", 1, "None meets"),
        ("run study --limit 0", 2, "1 or more"),
        ("run study --model mdl-009", 1, "it has mdl-001"),
        ("run study --model none.toy", 1, "none.toy"),
        ("run study --conf 25", 2, "conf"),
        ("run study --method gradcam --stride 4", 2, "no such setting"),
        ("run study --config none.json", 1, "none.json"),
        ("run study --resume", 1, "has no run"),
        ("run study --run x", 2, "Add --resume"),
        ("run study --workers 0", 2, "1 or more"),
    ],
)
def test_a_refused_run_writes_nothing(study, line, status, cause):
    before = study.files()
    done = cli(line)
    assert done.exit_code == status and cause in done.stderr and study.files() == before


def test_no_events_are_not_all_events(study):
    with pytest.raises(whybox.WhyboxError, match="no events"):
        study.again(events=[])


def test_a_repeated_run_says_how_far_it_is_from_the_first():
    first = ran(RUN)
    again = ("run study --no-cache --config", first.folder)
    assert f"6 events are those of {first.run_id}, within 0.0001" in cli(*again).stderr
    assert first.run_id not in cli(*again, "--baseline", "noise").stderr

    path = first.folder / first.result("ev-0002")["map_file"]
    arrays = dict(np.load(path))
    np.savez(path, **{**arrays, "delta_map": arrays["delta_map"] + 0.25})
    assert f"1 of 6 recomputed events differ from {first.run_id}, by up to 0.25" in cli(*again).stderr
    path.unlink()
    done = cli(*again)
    assert (done.exit_code, "cannot be compared" in done.stderr) == (0, True)
