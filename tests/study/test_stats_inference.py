"""Intervals and tests against SciPy, and against studies whose truth is known."""

import numpy as np
import pytest
from scipy import stats as reference

from support import simulation
from whybox_study.statistics import comparing, inference, summaries
from whybox_study.statistics.inference import Estimate

RNG = np.random.default_rng(5)
FIRST, SECOND = RNG.normal(0.3, 0.1, 8), RNG.normal(0.2, 0.2, 6)


def test_a_symmetric_sample_gets_the_t_interval():
    first, second = np.array([0.1, 0.25, 0.3, 0.35, 0.5]), np.array([-0.4, -0.1, 0, 0.2, 0.3, 0.6])
    assert Estimate(first).interval == pytest.approx(reference.ttest_1samp(first, 0).confidence_interval())
    welch = reference.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert Estimate(first, second).interval == pytest.approx(welch)


def test_skew_lengthens_only_the_side_of_the_tail():
    values = np.array([0.0, 0.0, 0.1, 0.1, 0.2, 0.8])
    t, skew = reference.t.ppf(0.975, 5), 2 * reference.skew(values, bias=False) / 6**0.5
    longer = t + skew * (2 * t * t + 1) / 6 + 5 * skew**2 * t * (4 * t * t - 1) / 72
    low, high = 0.2 - t * reference.sem(values), 0.2 + longer * reference.sem(values)
    assert Estimate(values).interval == pytest.approx((low, high))
    assert Estimate(-values).interval == pytest.approx((-high, -low))


@pytest.mark.parametrize("value", [0.0, 0.1, 0.5])
def test_equal_animals_give_a_point(value):
    estimate = Estimate(np.full(6, value))
    assert estimate.interval == pytest.approx((value, value))
    assert estimate.p_value(0) == (2 / 64 if value else 1)
    assert Estimate(np.full(6, value), np.full(7, value)).p_value(0) == 1


def test_small_permutation_tests_are_exact():
    flipped = reference.permutation_test(
        [SECOND], lambda x, axis: abs(x.mean(axis)), permutation_type="samples", alternative="greater"
    )
    assert inference.sign_flip_test(SECOND, 0) == pytest.approx(flipped.pvalue)

    def welch(a, b, axis):
        return abs(reference.ttest_ind(a, b, axis=axis, equal_var=False).statistic)

    shuffled = reference.permutation_test([FIRST, SECOND], welch, alternative="greater")
    assert inference.shuffle_test(FIRST, SECOND, 0) == pytest.approx(shuffled.pvalue)


def test_large_permutation_tests_follow_their_seed():
    first, second = np.random.default_rng(1).normal([[0.3], [0]], 1, (2, 40))
    for test, samples, expected in (
        (inference.sign_flip_test, [first], reference.ttest_1samp(first, 0)),
        (inference.shuffle_test, [first, second], reference.ttest_ind(first, second)),
    ):
        assert test(*samples, 3) == test(*samples, 3) != test(*samples, 4)
        assert test(*samples, 3) == pytest.approx(expected.pvalue, abs=0.015)
    assert inference.sign_flip_test(first + 9, 0) == 1 / 10_000


def test_a_small_p_never_goes_with_an_interval_that_holds_zero():
    rng, small = np.random.default_rng(2), 0
    for values in rng.exponential(1, (200, 9)) - 1.4:
        estimate = Estimate(values)
        if estimate.p_value(0) < 0.05:
            small += 1
            assert estimate.interval[1] < 0
    assert small > 20


def test_holm_by_hand():
    assert inference.holm([0.04, None, 0.01, 0.03, 0.6]) == pytest.approx([0.09, None, 0.04, 0.09, 0.6])


def test_animals_count_once_however_many_events_they_have():
    animals = [np.zeros(96), *np.ones((4, 1))]
    (row,) = summaries.group_means(summaries.animal_means(simulation.events(animals)), "", "animal", 0)
    assert (row.mean, row.n_animals, row.n_events) == (0.8, 5, 100)
    (few,) = summaries.group_means(summaries.animal_means(simulation.events(animals[:4])), "lost", "animal", 0)
    assert (few.mean, few.low, few.high, few.p_value) == (0.75, None, None, None)
    assert few.note == "too few animals for an interval: 4, and it takes 5"


def test_comparisons_are_paired_where_the_same_animals_are_on_both_sides():
    levels = np.arange(7.0)[:, None]
    rows = simulation.events(levels + 0.5, class_name="a") + simulation.events(levels[:6], class_name="b")
    (row,) = comparing.compare(summaries.animal_means(rows), {}, "lost", "animal", 0)
    assert (row.design, row.n_first, row.difference, row.low, row.p_value) == ("paired", 6, 0.5, 0.5, 2 / 64)
    assert row.note == "left out, as they are on one side only: 1"
    rows = simulation.events(levels + 0.5, "mutant") + simulation.events(levels[:6], "wt")
    (row,) = comparing.compare(summaries.animal_means(rows), {}, "lost", "animal", 0)
    assert (row.between, row.design, row.n_first, row.n_second, row.difference) == ("groups", "unpaired", 7, 6, 1)
    assert row.low < 0 < row.high


@pytest.mark.parametrize("count", [10, 30])
@pytest.mark.parametrize("shape", simulation.SHAPES)
def test_intervals_cover_the_truth(shape, count):
    assert 0.92 <= simulation.rate(simulation.covers, 600, shape, count) <= 0.98


def test_intervals_over_frames_would_not():
    assert simulation.rate(simulation.covers_by_frames, 200, "normal", 10) < 0.6


@pytest.mark.parametrize(
    ("trial", "shape", "count", "studies"),
    [
        (simulation.excess_found, "normal", 10, 500),
        (simulation.excess_found, "skewed, unequal", 30, 300),
        (simulation.classes_differ, "skewed, unequal", 10, 500),
        (simulation.groups_differ, "skewed, unequal", 6, 500),
    ],
)
def test_false_alarms_stay_near_five_percent(trial, shape, count, studies):
    assert 0.02 <= simulation.rate(trial, studies, shape, count) <= 0.075


def test_an_odd_video_is_found_and_others_seldom_are():
    assert simulation.rate(simulation.stands_out, 30, "normal, unequal", 12, 0.3) >= 0.9
    assert simulation.rate(simulation.stands_out, 100, "normal, unequal", 12) <= 0.05


def test_a_video_is_held_against_its_own_group():
    noise = np.random.default_rng(0).normal(0, 0.004, (17, 5))
    rows = simulation.events(noise[:12], "wt") + simulation.events(noise[12:] + 0.5, "mutant")
    assert not any(row.stands_out for row in summaries.video_means(rows, "lost", 0.1))
    noise[3] += 0.3
    (odd,) = (row for row in summaries.video_means(simulation.events(noise), "lost", 0.1) if row.stands_out)
    assert (odd.video, odd.typical) == ("3", pytest.approx(np.median(noise.mean(axis=1))))
