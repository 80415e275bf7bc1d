"""Whatever stops a run, --resume gives the files of an undisturbed one."""

import contextlib
import itertools
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import whybox
from support import toy
from support.runs import FaultyDisk, assert_same, content, full, make_study
from support.shared import ROOT
from support.study import cli, outcomes, refusal
from support.toy import Paint, read_rows, write_rows


@pytest.fixture
def clips(study, monkeypatch):
    monkeypatch.setattr(whybox.Explanation, "png", lambda self: self.caption.encode())
    return make_study(study.root, whybox.load_model(study.weights), frames=1)


@pytest.fixture
def expected(study, clips):
    found = content(study.again(previews=True).folder)
    shutil.rmtree(study.project / "runs")
    return found


def at_event(number, action):
    return lambda what, done, total: action() if (what, done) == ("events", number) else None


def interrupt():
    raise KeyboardInterrupt


def stopped(study, after=3, **options):
    with pytest.raises(KeyboardInterrupt):
        study.again(**{"previews": True, **options}, progress=at_event(after, interrupt))
    return whybox.Run.open(study.project)


def resume(study, **options):
    return whybox.run(study.project, **{"resume": True, **options})


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_kills_a_full_disk_a_vanishing_video_and_a_dying_worker():
    for arguments, kinds in (("kill disk video --trials 4", 3), ("worker --trials 1", 1)):
        command = [sys.executable, ROOT / "benchmarks" / "disturbances.py", *arguments.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0 and done.stdout.count("equal to the undisturbed") == kinds, done.stderr


def test_after_ctrl_c_only_the_rest_is_done(study, expected):
    run = stopped(study)
    assert outcomes(run) == ["ok"] * 3 + ["cancelled"] * 3 and run.unfinished
    done = cli("run study --resume")
    assert done.exit_code == 0 and "3 of 6 events to explain" in done.stderr and "6 of 6 explained" in done.stdout
    (finished,) = whybox.Run.all(study.project)
    assert finished.results[:3] == run.results[:3] and not finished.unfinished
    assert [sitting["events_kept"] for sitting in finished.manifest["sittings"]] == [0, 3]
    assert_same(finished, expected)
    before = study.files()
    assert "No run is unfinished" in cli("run study --resume").stderr and study.files() == before


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_run(study, clips):
    def swallow():
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        study.again(progress=at_event(2, swallow))
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert outcomes(whybox.Run.open(study.project)) == ["ok"] * 2 + ["cancelled"] * 4


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def zero_the_middle(path):
    raw = path.read_bytes()
    path.write_bytes(raw[: len(raw) // 2] + bytes(40) + raw[len(raw) // 2 + 40 :])


@pytest.mark.parametrize("damage", [halve, zero_the_middle, os.remove])
@pytest.mark.parametrize("name", ["results.csv", "perturbations.csv", "journal.jsonl", "maps/*2_*", "previews/*2_*"])
def test_what_a_power_cut_has_damaged_is_done_again(study, expected, name, damage):
    folder = stopped(study).folder
    damage(next(folder.glob(name)))
    for place in (folder, folder / "maps", study.project / "runs" / ".1234.part"):
        place.mkdir(exist_ok=True)
        (place / ".manifest.jso.1234.part").touch()
    (study.project / ".project.json.1234.part").touch()
    assert_same(resume(study), expected)


@pytest.mark.parametrize("error", [full, KeyboardInterrupt])
def test_a_resume_that_fails_at_any_step_can_be_resumed(study, clips, monkeypatch, error):
    """The missing video comes first, so the rows have to be put in order as well."""
    monkeypatch.setattr(whybox.Explanation, "png", lambda self: b"a picture")
    chosen = {"events": ["ev-0001", "ev-0003"], "previews": True}
    expected = content(study.again(**chosen).folder)
    shutil.rmtree(study.project / "runs")
    away = clips[0].rename(study.root / "away")
    start = study.again(**chosen).folder
    away.rename(clips[0])
    saved, model = shutil.copytree(start, study.root / "saved"), whybox.load_model(study.weights)
    for at in itertools.count(1):
        with monkeypatch.context() as patch, contextlib.suppress(whybox.WhyboxError, KeyboardInterrupt):
            disk = FaultyDisk(patch, at, error is full, error)
            resume(study, model=model)
        assert_same(resume(study, model=model), expected)
        if disk.count < at:
            break
        shutil.rmtree(start)
        shutil.copytree(saved, start)
    assert at > 25


def test_a_video_that_vanishes_and_comes_back_during_the_run(study, clips, expected):
    away = study.root / "away"
    moves = {2: lambda: clips[1].rename(away), 3: lambda: away.rename(clips[1])}
    run = study.again(previews=True, progress=lambda what, done, _: what == "events" and moves.get(done, int)())
    assert outcomes(run) == ["ok", "ok", "missing_data", "ok", "ok", "ok"] and run.unfinished
    assert_same(resume(study), expected)


def test_a_disk_that_takes_no_map_stops_the_run_early(study, expected, monkeypatch):
    def block():
        (folder,) = study.project.glob("runs/*/maps")
        folder.rmdir()

    with refusal("output_failed", "Cannot write"):
        study.again(previews=True, progress=at_event(0, block))
    assert outcomes(whybox.Run.open(study.project)) == ["output_failed"] * 3
    assert_same(resume(study), expected)


def test_a_kill_before_the_run_had_its_folder(study, clips):
    (study.project / "runs" / ".1234.part" / "maps").mkdir(parents=True)
    with refusal("missing_data", "has no run"):
        resume(study)
    assert not list(study.project.glob("runs/*"))


def test_a_lasting_failure_leaves_a_run_finished(study, clips):
    study.edit_events(target_class=5)
    run = study.again()
    assert set(outcomes(run)) == {"score_unavailable"} and not run.unfinished
    assert resume(study, resume=run.run_id).results == run.results


def test_the_newest_unfinished_run_is_taken_unless_one_is_named(study, clips):
    oldest, older, newer = (stopped(study, seed=seed) for seed in range(3))
    study.again(seed=3)
    assert cli(f"run study --resume --run {oldest.run_id}").exit_code == 0
    assert [resume(study).run_id for _ in range(2)] == [newer.run_id, older.run_id]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--patch-size 8", "patch_size is [8, 8], not [4, 4]"),
        ("--method gradcam", "is of occlusion"),
        ("--engine full", "engine is full"),
        ("--conf 0.3", "conf_thresh is 0.3"),
        ("--model other.toy", "model_sha256 is"),
        ("--limit 1", "own events"),
        ("--run nothing", "has no run nothing"),
    ],
)
def test_a_run_is_not_finished_in_another_way(study, clips, options, cause):
    stopped(study)
    toy.write_weights(study.root / "other.toy", lamp=None)
    before = study.files()
    done = cli(f"run study --resume {options}")
    assert done.exit_code and cause in done.stderr and study.files() == before
    assert cli("run study --resume --patch-size 4 --model paint.toy").exit_code == 0


@pytest.mark.parametrize("what", ["version", "precision", "weights"])
def test_nor_with_other_software_or_weights(study, clips, monkeypatch, what):
    stopped(study)
    toy.write_weights(study.weights, lamp=None) if what == "weights" else monkeypatch.setattr(Paint, what, "other")
    with pytest.raises(whybox.WhyboxError, match="has changed" if what == "weights" else f"{what} is other"):
        resume(study)


def test_a_live_model_resumes_only_as_the_same_object(study, clips):
    model = toy.live()
    stopped(study, model=model)
    with refusal("invalid_config", "live_model is"):
        resume(study, model=toy.live())
    assert resume(study, model=model).ok


def test_a_users_column_is_not_written_over(study, expected):
    table = stopped(study).folder / "results.csv"
    write_rows(table, [{**row, "seen": "yes"} for row in read_rows(table)])
    with refusal("invalid_config", "saved by another program"):
        resume(study)
    assert read_rows(table.rename(study.root / "mine.csv"))[0]["seen"] == "yes"
    assert_same(resume(study), expected)


def test_an_event_that_was_removed_meanwhile(study, clips):
    stopped(study)
    whybox.remove_events(study.project, "ev-0005")
    run = resume(study)
    assert outcomes(run) == ["ok"] * 4 + ["invalid_config", "ok"] and not run.unfinished


def test_a_run_has_one_writer(study, expected):
    attempts = []
    run = study.again(previews=True, progress=at_event(2, lambda: attempts.append(cli("run study --resume"))))
    assert attempts[0].exit_code == 1 and "Another whybox is working" in attempts[0].stderr
    assert_same(run, expected)


def test_runs_in_two_threads_keep_their_logs_apart(study, clips):
    meeting, level = threading.Barrier(2, timeout=60), logging.getLogger("whybox").level

    def explain(event_id):
        return study.again(events=event_id, progress=lambda what, done, total: what == "events" and meeting.wait())

    with ThreadPoolExecutor(2) as pool:
        logs = [(run.folder / "logs/run.log").read_text("utf-8") for run in pool.map(explain, ["ev-0001", "ev-0002"])]
    assert [("ev-0001 ok" in log, "ev-0002 ok" in log) for log in logs] == [(True, False), (False, True)]
    assert logging.getLogger("whybox").level == level
