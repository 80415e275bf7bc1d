import collections
import os

import numpy as np
import pytest

import whybox
from support import toy
from support.runs import make_study, scenes
from support.study import outcomes
from support.toy import Paint, read_map, read_rows, write_rows
from whybox.media._video import VideoMedia


def without(names, rows):
    return [{name: text for name, text in row.items() if name not in names} for row in rows]


@pytest.mark.parametrize("settings", [{}, {"identity": "redetect", "patch_size": 8}, {"method": "gradcam"}])
def test_a_hit_is_a_faithful_copy_of_the_oldest(study, monkeypatch, settings):
    first = study.explain(**settings)
    monkeypatch.setattr("whybox._runner.worker.explain_target", None)
    study.explain(**settings)
    copy = study.explain(**settings, previews=True)
    assert [row["cached_from"] for row in copy.results] == [first.run_id] * 2
    assert copy.manifest["events"] == {"requested": 2, "ok": 2, "cached": 2}
    assert (copy.folder / copy.results[0]["preview_file"]).is_file()
    for table in ("results.csv", "perturbations.csv"):
        old, new = (read_rows(run.folder / table) for run in (first, copy))
        differing = ("run_id", "cached_from", "elapsed_s", "preview_file")
        assert without(differing, old) == without(differing, new) and all(row["run_id"] == copy.run_id for row in new)
    (old, old_meta), (new, new_meta) = read_map(first, 1), read_map(copy, 1)
    np.testing.assert_equal(*without(["meta_json"], [old, new]))
    assert new_meta == {**old_meta, "run_id": copy.run_id, "cached_from": first.run_id}


def test_a_hit_on_a_copied_picture_speaks_of_the_new_event(study):
    study.explain(detection=0)
    run = study.explain(source=toy.write_image(study.root / "copy.bmp", toy.scene()), detection=0)
    assert run.results[0]["cached_from"] and read_map(run)[1]["target"]["event_id"] == "ev-0002"
    assert {row["event_id"] for row in read_rows(run.folder / "perturbations.csv")} == {"ev-0002"}


@pytest.mark.parametrize(
    "change",
    [
        *[{"cache": False}, {"engine": "full"}, {"detection": 1}, {"patch_size": 5}, {"stride": 2}, {"seed": 1}],
        *[{"region": "context"}, {"baseline": "blur"}, {"baseline_value": 0}, {"score": "cls_logit"}],
        *[{"identity": "redetect"}, {"batch_size": 2}, {"iou_threshold": 0.6}, {"include_ambiguous": True}],
        {"detection": None, "box": toy.RED_BOX, "class_": "green"},
    ],
    ids=str,
)
def test_another_request_is_a_miss(study, change):
    study.explain(detection=0)
    assert study.explain(**{"detection": 0, **change}).manifest["events"] == {"requested": 1, "ok": 1}


@pytest.mark.parametrize("what", ["pixels", "weights", "conf", "version", "precision", "channel_order", "live"])
def test_another_model_or_frame_is_a_miss(study, monkeypatch, what):
    study.explain(Paint() if what == "live" else None)
    if what == "pixels":
        toy.write_image(study.image, np.where(toy.scene() == 100, 101, toy.scene()).astype(np.uint8))
    elif what == "weights":
        toy.write_weights(study.weights, lamp=toy.RED_BOX)
    elif hasattr(Paint, what):
        monkeypatch.setattr(Paint, what, "other")
    model = Paint() if what == "live" else whybox.load_model(study.weights, conf=0.3 if what == "conf" else 0.25)
    assert study.explain(model).manifest["events"] == {"requested": 2, "ok": 2}


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4]),
    "garbage": lambda path: path.write_bytes(bytes(range(256))),
}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", ["manifest.json", "journal.jsonl", "perturbations.csv", "maps/ev-0001__occlusion.npz"])
def test_damaged_old_files_are_computed_afresh(study, name, how):
    DAMAGE[how](study.explain(detection=0).folder / name)
    run = study.explain(detection=0)
    assert run.manifest["events"] == {"requested": 1, "ok": 1} and run.results[0]["delta_score"] == 0.25
    assert study.explain(detection=0).results[0]["cached_from"] == run.run_id


def test_rows_that_a_spreadsheet_rounded_are_not_copied(study):
    path = study.explain(detection=0).folder / "perturbations.csv"
    write_rows(path, [{**row, "delta_score": row["delta_score"][:3]} for row in read_rows(path)])
    run = study.explain(detection=0)
    assert not run.results[0]["cached_from"] and "cannot be reused" in (run.folder / "logs/run.log").read_text("utf-8")


@pytest.fixture
def counted(study, monkeypatch):
    """A study of three videos that has been run, and counts of what later runs decode and draw."""
    clips, counts = make_study(study.root, whybox.load_model(study.weights)), collections.Counter()
    monkeypatch.setattr(whybox.Explanation, "png", lambda self: counts.update(["drawn"]) or self.caption.encode())
    read = VideoMedia.read
    monkeypatch.setattr(VideoMedia, "read", lambda self, *rest: counts.update([self.path.name]) or read(self, *rest))
    first = study.again(previews=True)
    counts.clear()
    return clips, counts, first


def test_only_the_frame_of_the_detector_check_is_decoded_again(study, counted):
    _, counts, first = counted
    copy = study.again(previews=True)
    assert (
        counts == {"clip0.avi": 1, "drawn": 1} and copy.manifest["identity_check"] == first.manifest["identity_check"]
    )
    assert {row["cached_from"] for row in copy.results} == {first.run_id}
    differing = ("run_id", "cached_from", "elapsed_s")
    assert without(differing, copy.results) == without(differing, first.results)
    assert without(differing, copy.perturbations()) == without(differing, first.perturbations())
    assert copy.manifest["engine"] == first.manifest["engine"] and len(copy.manifest["engine"]["events"]) == 12
    for event_id in first.config["events"]:
        np.testing.assert_equal(copy.arrays(event_id), first.arrays(event_id))
        assert copy.meta(event_id) == {**first.meta(event_id), "run_id": copy.run_id, "cached_from": first.run_id}
        assert copy.preview(event_id).read_bytes() == first.preview(event_id).read_bytes()
    assert not list(study.again(previews=False).folder.glob("previews/*"))


def test_a_video_that_was_touched_is_decoded_and_checked_again(study, counted):
    clips, counts, _ = counted
    os.utime(clips[2], (1, 1))
    assert study.again().manifest["events"]["cached"] == 12 and counts == {"clip0.avi": 1, "clip2.avi": 4}


def test_a_change_that_the_quick_id_misses_is_not_hidden_by_the_cache(study, counted, monkeypatch):
    monkeypatch.setattr(whybox.store._project.SourceRecord, "verify", lambda self: "ok")
    toy.write_clip(counted[0][1], scenes(2, salt=9))
    assert outcomes(study.again()) == ["ok"] * 4 + ["frame_mismatch"] * 4 + ["ok"] * 4


def test_an_edited_event_is_found_again(study, counted):
    rows = read_rows(study.project / "events.csv")
    write_rows(study.project / "events.csv", [*rows[:-1], {**rows[-1], "x1": 20}])
    assert outcomes(study.again()) == ["ok"] * 11 + ["target_not_reproduced"]


def test_nothing_is_copied_for_a_detector_that_fails_its_check(study, counted, monkeypatch):
    monkeypatch.setattr(Paint, "reference", lambda self: whybox.Reference("the original", lambda frame: []))
    assert outcomes(study.again()) == ["identity_check_failed"] * 12
