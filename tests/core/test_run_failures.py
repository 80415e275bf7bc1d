"""A failure is an error code and never a score, and leaves nothing half-written.

The codes of the identity checks are in test_identity_checks.py, and those of refusals in test_cli_commands.py.
"""

import dataclasses
import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import whybox
from support import toy
from support.runs import FaultyDisk, full
from support.study import outcomes, refusal
from support.toy import PINK, RED_BOX, Paint, Scripted, found, read_json, read_rows
from whybox.errors import Remedy
from whybox.store.documents import plain


class Failing(Paint):
    """Raises whenever a part of one box is hidden."""

    def __init__(self, error, box=RED_BOX):
        super().__init__()
        self.error, self.window = error, (slice(box[1], box[3]), slice(box[0], box[2]))

    def all_candidates(self, frame):
        if frame.shape == (32, 48, 3) and (frame[self.window] == PINK).all(axis=2).any():
            raise self.error
        return super().all_candidates(frame)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (whybox.WhyboxError("cuda_oom", "Try a smaller batch."), "cuda_oom"),
        (whybox.WhyboxError("non_finite", "NaN."), "non_finite"),
        (ZeroDivisionError("the detector broke"), "internal_error"),
    ],
)
def test_one_events_failure_spares_the_next(study, error, code):
    run = study.explain(Failing(error), baseline="constant")
    assert outcomes(run) == [code, "ok"] and not run.ok
    failed = read_rows(run.folder / "results.csv")[0]
    assert failed["message"] and not any(failed[name] for name in ("original_score", "delta_score", "map_file"))
    assert {row["event_id"] for row in read_rows(run.folder / "perturbations.csv")} == {"ev-0002"}
    assert (run.manifest["status"], run.manifest["error_codes"]) == ("completed", {code: 1})
    log = (run.folder / "logs" / "run.log").read_text("utf-8")
    assert f"[{code}]" in log and (code != "internal_error" or "Traceback" in log)


@pytest.mark.parametrize("bad", [(RED_BOX, math.nan), ((8, 8, math.inf, 16),)])
def test_a_non_finite_detection_never_enters_the_project(study, bad):
    with refusal("non_finite", "NaN or infinity"):
        study.explain(Scripted(lambda frame: [found(*bad)]))
    assert not study.project.exists()


@pytest.mark.parametrize(("factor", "code"), [(0, "gradients_unavailable"), (np.nan, "non_finite")])
def test_a_useless_gradient_is_no_map(study, factor, code):
    class Spoilt(Paint):
        def gradients(self, frame, *arguments):
            (right,) = super().gradients(frame, *arguments)
            return [dataclasses.replace(right, gradient=right.gradient * (factor if len(frame) == 32 else 1))]

    assert outcomes(study.explain(Spoilt(), method="gradcam")) == [code] * 2


@pytest.mark.parametrize("part", ["gradients", "best_candidate"])
def test_a_crash_in_the_probe_stops_gradcam_only(study, part):
    adapter = Paint()
    setattr(adapter, part, lambda *arguments: 1 / 0)
    with refusal("gradients_unavailable", "ZeroDivisionError"):
        study.explain(adapter, method="gradcam")
    assert not study.project.exists() and outcomes(study.explain(adapter)) == ["ok", "ok"]


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ({"score": "cls_logit"}, "model_unsupported", "one of: confidence"),
        ({"identity": "fixed"}, "model_unsupported", "one of: redetect"),
        ({"method": "gradcam"}, "gradients_unavailable", "black box"),
    ],
)
def test_what_a_black_box_lacks_is_refused_before_anything_is_written(study, settings, code, cause):
    with refusal(code, cause):
        study.explain(Scripted(lambda frame: [found(RED_BOX)]), **settings)
    assert not study.project.exists()


def test_an_interruption_keeps_what_was_finished(study):
    with pytest.raises(KeyboardInterrupt):
        study.explain(Failing(KeyboardInterrupt(), toy.GREEN_BOX), baseline="constant")
    (folder,) = study.project.glob("runs/*")
    assert [(row["status"], row["error_code"]) for row in read_rows(folder / "results.csv")] == [
        ("ok", ""),
        ("cancelled", "cancelled"),
    ]
    manifest = read_json(folder / "manifest.json")
    assert (manifest["status"], manifest["events"]) == ("cancelled", {"requested": 2, "ok": 1, "cancelled": 1})


def assert_whole(project):
    assert not list(project.rglob("*.part"))
    if not project.exists():
        return
    whybox.Project.open(project)
    for folder in project.glob("runs/*"):
        status, _ = read_json(folder / "manifest.json")["status"], read_json(folder / "config.json")
        assert all(path.read_bytes().endswith(b"\r\n") for path in folder.glob("*.csv"))
        results = read_rows(folder / "results.csv")
        done = [row for row in results if row["status"] == "ok"]
        assert {row["error_code"] for row in results} <= {"", "output_failed", "cancelled"}
        assert status != "completed" or len(results) == 1
        assert set(folder.glob("*/ev-*")) == {
            folder / row[name] for row in done for name in ("map_file", "preview_file")
        }
        assert len(read_rows(folder / "perturbations.csv")) == 6 * len(done)


@pytest.mark.parametrize(("error", "lasting"), [(full, False), (full, True), (KeyboardInterrupt, False)])
def test_a_fault_at_every_step_of_writing(study, monkeypatch, error, lasting):
    monkeypatch.setattr(whybox.Explanation, "png", lambda self: b"a picture")
    model = whybox.load_model(study.weights)
    for at in itertools.count(1):
        shutil.rmtree(study.project, ignore_errors=True)
        with monkeypatch.context() as patch:
            disk = FaultyDisk(patch, at, lasting, error)
            try:
                (row,) = study.explain(model, detection=0, previews=True).results
                code, message = row["error_code"], row["message"]
            except whybox.WhyboxError as failure:
                code, message = failure.code, failure.message
            except KeyboardInterrupt:
                code = "cancelled"
        assert_whole(study.project)
        if disk.count < at:
            break
        assert code == ("output_failed" if error is full else "cancelled")
        assert error is not full or ("No space left" in message and str(study.project) in message)
    assert at > 30 and code is None


def test_a_full_disk_leaves_a_project_and_a_table_as_they_were(study, monkeypatch):
    study.explain()
    model, other = whybox.load_model(study.weights), toy.write_image(study.root / "other.bmp", toy.scene())
    Path("table.csv").write_text("mine")
    before = study.files()
    jobs = {
        lambda: study.explain(model, other): range(1, 7),  # up to the last sync before a file is replaced
        lambda: whybox.detect_source(model, other, "table.csv", force=True): range(1, 6),
    }
    for job, steps in jobs.items():
        for at in steps:
            with monkeypatch.context() as patch, refusal("output_failed", "No space left"):
                FaultyDisk(patch, at, True, full)
                job()
            assert study.files() == before


def test_a_failures_remedy_is_read_back_until_its_cell_is_edited(study):
    error = whybox.WhyboxError("cuda_oom", "It is full.", Remedy("Lower {--batch-size}.", action="shrink"))
    run = study.explain(Failing(error), baseline="constant")
    message = whybox.Run.open(run.folder).results[0]["message"]
    assert (message, message.cause, message.remedy.action) == (
        "It is full. Lower --batch-size.",
        "It is full.",
        "shrink",
    )
    assert plain({"warnings": [message]})["warnings"][0] is message
    with pytest.raises(whybox.WhyboxError, match="ev-0001 was not explained: It is full") as raised:
        run.result("ev-0001")
    assert raised.value.remedy.settings == ["batch_size"]

    table = run.folder / "results.csv"
    written = table.read_bytes()
    table.write_bytes(written.replace(b"It is full.", b"It was full."))
    assert type(whybox.Run.open(run.folder).results[0]["message"]) is str
    table.write_bytes(written)
    (run.folder / "journal.jsonl").unlink()
    assert whybox.Run.open(run.folder).results[0]["message"] == message
