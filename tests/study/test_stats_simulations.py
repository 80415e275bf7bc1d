"""Intervals and tests against studies whose truth is known."""

import pytest

from support import simulation
from whybox.study import inference


@pytest.mark.parametrize("count", [10, 30])
@pytest.mark.parametrize(("shape", "least"), list(zip(simulation.SHAPES, (0.93, 0.87, 0.8), strict=True)))
def test_intervals_cover_the_truth_as_often_as_the_manual_says(shape, least, count):
    assert least <= simulation.rate(simulation.covers, 400, shape, count) <= 0.975


def test_intervals_over_frames_would_not():
    assert simulation.rate(simulation.covers_by_frames, 200, "normal", 10) < 0.6


@pytest.mark.parametrize(
    ("trial", "shape", "count", "studies"),
    [
        (simulation.excess_found, "normal", 10, 500),
        (simulation.excess_found, "normal, unequal", 30, 300),
        (simulation.classes_differ, "skewed, unequal", 10, 500),
        (simulation.groups_differ, "skewed, unequal", 6, 500),
    ],
)
def test_false_alarms_stay_near_five_percent(trial, shape, count, studies, monkeypatch):
    monkeypatch.setattr(inference, "DRAWS", simulation.DRAWS)
    assert 0.02 <= simulation.rate(trial, studies, shape, count) <= 0.075


def test_an_odd_video_is_found_and_others_seldom_are():
    assert simulation.rate(simulation.stands_out, 30, "normal, unequal", 12, 0.3) >= 0.9
    assert simulation.rate(simulation.stands_out, 400, "normal, unequal", 12) <= 0.05
