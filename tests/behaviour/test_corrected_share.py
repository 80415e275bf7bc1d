"""The estimator, against ppi-python and against known truths. benchmarks/behaviour_intervals.py has more draws."""

import numpy as np
import pytest
from pytest import approx

import whybox
from support.behaviour import Study, arena_study, recording_of, unequal_study
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.bouts import read_outs
from whybox_behaviour.correction.estimator import Estimate
from whybox_behaviour.groups import comparisons


def test_it_agrees_with_ppi_python():
    ppi = pytest.importorskip("ppi_py")
    rng = np.random.default_rng(0)
    truth = rng.random(400_000) < 0.3
    scores = (rng.random(len(truth)) < np.where(truth, 0.85, 0.1)) * rng.uniform(0.8, 1, len(truth))
    marked = (truth[:1000].astype(float), scores[:1000])
    ours = Estimate(*marked, np.full(1000, 1000 / len(truth)), np.ones(1000), scores.mean())
    assert ours.share == approx(ppi.ppi_mean_pointestimate(*marked, scores, lam=ours.slope).item(), abs=1e-12)
    assert ours.share == approx(ppi.ppi_mean_pointestimate(*marked, scores).item(), abs=1e-3)
    assert ours.interval() == approx(np.ravel(ppi.ppi_mean_ci(*marked, scores, alpha=0.05)), abs=1e-3)


@pytest.mark.parametrize(
    ("share", "missed", "false"),
    [(0.02, 0.2, 0.01), (0.4, 0.5, 0.5), (0.3, 0.05, 0)],
    ids=["rare", "useless", "few errors"],
)
def test_the_interval_holds_the_truth(share, missed, false):
    study = Study.simulated(np.random.default_rng(0), [share] * 2, missed=missed, false=false)
    for draw in (study.random_sample, study.drawn_sample):
        covered, length = study.coverage(draw, 48, 150)
        assert covered > 0.9 and length < 0.32


def test_a_sample_that_often_has_no_frame_of_a_rare_behaviour():
    study = Study.simulated(np.random.default_rng(0), [0.02], missed=1, false=0, n_frames=3000)
    assert study.coverage(study.random_sample, 105, 300)[0] > 0.95


def test_short_videos_long_frames_and_unequal_chances_are_weighted():
    """The detector is unsure exactly where the behaviour is absent, so a plain mean of the marks would be far off."""
    edges = np.append(0, np.cumsum(np.tile([3, 1], 200)))
    recordings = [recording_of("long", np.tile([0.95, 0.5], 200), edges), recording_of("short", np.zeros(40))]
    study = Study(recordings, [np.tile([1, 0], 200), np.arange(40) < 10])
    estimates = [study.corrected(study.drawn_sample(40, seed)).overall.corrected for seed in range(200)]
    assert np.mean(estimates) == approx((0.75 + 0.25) / 2, abs=0.015)
    everything = study.corrected(study.drawn_sample(440, 0)).overall
    assert [everything.low, everything.corrected, everything.high] == approx([0.5] * 3)


def test_so_many_more_frames_give_the_wanted_precision():
    study = Study.simulated(np.random.default_rng(0), [0.3] * 4, missed=0.2, false=0.15)
    reaches = []
    for seed in range(20):
        more = study.corrected(study.drawn_sample(80, seed), precision=0.04).overall.more_needed
        row = study.corrected(study.drawn_sample(80 + more, seed)).overall
        reaches.append((row.high - row.low) / 2)
    assert np.median(reaches) == approx(0.04, rel=0.1)


@pytest.mark.parametrize("true_difference", [0, 0.2])
def test_a_detector_that_errs_more_in_one_group(true_difference):
    """It makes an effect where there is none, and hides one that is there."""
    found = []
    for seed in range(25):
        study = unequal_study(np.random.default_rng(seed), true_difference)
        animals = {study.animals[it.recording.source_id]: read_outs([it]) for it in study.bouts}
        correction = study.corrected(study.drawn_sample(200, seed))
        rows = (comparisons(animals, "animal", tests=False)[0], *correction.comparisons, *correction.unequal_errors)
        found.append([row.conclusion != "unclear" for row in rows])
    raw, corrected, warned = np.mean(found, axis=0)
    assert warned > 0.8
    assert (raw < 0.35 and corrected > 0.8) if true_difference else (raw > 0.9 and corrected < 0.15)


def test_the_real_arenas(flies, yolov5n, tmp_path):
    """Four of them. The benchmark has all."""
    whybox.init_project(tmp_path)
    whybox.add_files(tmp_path, flies / "arenas" / "videos")
    detections = load_detections(tmp_path, model=yolov5n, video=[f"arena{number}" for number in range(21, 25)])
    labels = flies / "arenas" / "labels"
    result = behaviour(detections, class_="copulation", labels=labels, random_labels=True, sweep=False)
    overall = result.to_json()["classes"]["copulation"]["overall"]
    study = arena_study(flies, detections)
    assert overall["corrected"] == approx(study.share) and overall["detector"] > study.share + 0.05
    assert study.coverage(study.random_sample, 16, 200)[0] >= 0.93
