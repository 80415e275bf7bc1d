"""Intervals and tests against SciPy, and by hand."""

import itertools

import numpy as np
import pytest
from scipy import stats as reference

from support import simulation
from whybox.study import inference
from whybox.study.inference import Limits
from whybox_study.statistics import comparisons as comparing
from whybox_study.statistics import summaries
from whybox_study.statistics.ranges import Ranges
from whybox_study.statistics.text_tables import span

RNG = np.random.default_rng(5)
FIRST, SECOND = RNG.normal(0.3, 0.1, 8), RNG.normal(0.2, 0.2, 6)
CHANGES = Ranges({"lost": Limits(-1, 1)})
YES_OR_NO = Ranges({"lost": Limits(0, 1)}, frozenset(["lost"]))
SKEWED = np.array([0.0, 0.0, 0.1, 0.1, 0.05, 0.02, 0.9])


def summary(animals, ranges=CHANGES):
    """Each animal is one value, or a list of its events' values."""
    rows = simulation.events([np.atleast_1d(np.array(it, float)) for it in animals])
    (row,) = summaries.group_means(summaries.animal_means(rows), "lost", "animal", 0, ranges)
    return row


def difference(first, second, ranges=CHANGES):
    rows = simulation.events(np.c_[first], "a") + simulation.events(np.c_[second], "b")
    (row,) = comparing.compare(summaries.animal_means(rows), [], "lost", "animal", 0, ranges)
    return row


@pytest.mark.parametrize("values", [FIRST, SKEWED, -SKEWED])
def test_intervals_are_students_and_welchs_whatever_the_skew(values):
    row = summary(values)
    assert (row.low, row.high) == pytest.approx(reference.ttest_1samp(values, 0).confidence_interval())
    row = difference(values, SECOND)
    welch = reference.ttest_ind(values, SECOND, equal_var=False)
    # At the end of Welch's interval, his test has p = 0.05.
    for end in (row.low, row.high):
        assert reference.ttest_ind(values - end, SECOND, equal_var=False).pvalue == pytest.approx(0.05)
    assert (row.low > 0 or row.high < 0) == (welch.pvalue < 0.05)


def test_five_animals_that_lose_from_040_to_084_get_about_034_to_078():
    row = summary([0.40, 0.47, 0.49, 0.60, 0.84])
    assert (row.low, row.high) == pytest.approx((0.346, 0.774), abs=1e-3)


def test_an_interval_stays_within_the_possible_range():
    values = np.array([0.99, 0.98, 0.97, 0.99, 0.3])
    low, high = reference.ttest_1samp(values, 0).confidence_interval()
    assert high > 1.2
    assert summary(values)[8:10] == pytest.approx((low, 1))
    assert summary(values, Ranges())[8:10] == pytest.approx((low, high))
    assert difference(values, -values).high == 2


def test_a_very_skewed_sample_says_so_beside_its_interval():
    assert span(summary(SKEWED)) == "-0.13 to 0.47, very skewed"
    assert span(difference(FIRST, SKEWED)).endswith(", very skewed")
    assert summary(FIRST).note == "" and "skewed" not in span(summary(FIRST))


@pytest.mark.parametrize("value", [0.0, 0.1, 0.5])
def test_equal_animals_give_a_point_and_say_why(value):
    row = summary([value] * 6)
    assert (row.low, row.high) == pytest.approx((value, value))
    assert row.p_value == (2 / 64 if value else 1)
    assert "all values are equal" in row.note
    assert difference([value] * 6, [value] * 7).p_value == 1


def test_a_share_of_events_on_which_all_animals_agree_is_not_certain():
    """If so many animals of a kind did otherwise, six in a row would still agree in 2.5% of the studies."""
    doubt = 1 - 0.025 ** (1 / 6)
    assert summary([[0, 0, 0]] * 6, YES_OR_NO)[8:10] == pytest.approx((0, doubt))
    assert summary([[1, 1, 1]] * 6, YES_OR_NO)[8:10] == pytest.approx((1 - doubt, 1))
    half = summary([[0, 1]] * 5, YES_OR_NO)
    assert 0 < half.low < 0.1 and 0.9 < half.high < 1
    assert difference([0] * 6, [0] * 6, YES_OR_NO).low is None


@pytest.mark.parametrize("values", [SECOND, SKEWED - 0.01, SKEWED + 0.01])
def test_a_paired_p_is_the_share_of_all_sign_flips_and_is_not_raised(values):
    sums = np.array(list(itertools.product((1, -1), repeat=len(values)))) @ values
    assert summary(values).p_value == pytest.approx(np.mean(np.abs(sums) >= abs(values.sum()) - 1e-12))


def test_an_unpaired_p_is_twice_the_smaller_tail_of_all_shuffles():
    pooled = np.concatenate([FIRST, SECOND])
    places = list(itertools.combinations(range(len(pooled)), len(FIRST)))
    rests = [np.delete(pooled, it) for it in places]
    t = reference.ttest_ind(pooled[places], rests, axis=1, equal_var=False).statistic
    assert difference(FIRST, SECOND).p_value == pytest.approx(2 * min(np.mean(t >= t[0]), np.mean(t <= t[0])))
    assert difference([0.5] * 5, [0.1] * 5).p_value == pytest.approx(2 / 252)


def test_large_permutation_tests_follow_their_seed():
    first, second = np.random.default_rng(1).normal([[0.3], [0]], 1, (2, 40))
    for test, samples, expected in (
        (inference.sign_flip_test, [first], reference.ttest_1samp(first, 0)),
        (inference.shuffle_test, [first, second], reference.ttest_ind(first, second)),
    ):
        assert test(*samples, 3) == test(*samples, 3) != test(*samples, 4)
        assert test(*samples, 3) == pytest.approx(expected.pvalue, abs=0.015)
    assert inference.sign_flip_test(first + 9, 0) == 2 / 10_000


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
    (row,) = comparing.compare(summaries.animal_means(rows), [], "lost", "animal", 0)
    assert (row.design, row.n_first, row.difference, row.low, row.p_value) == ("paired", 6, 0.5, 0.5, 2 / 64)
    assert row.note.startswith("left out, as they are on one side only: 1; ")
    rows = simulation.events(levels + 0.5, "mutant") + simulation.events(levels[:6], "wt")
    (row,) = comparing.compare(summaries.animal_means(rows), [], "lost", "animal", 0)
    assert (row.between, row.design, row.n_first, row.n_second, row.difference) == ("groups", "unpaired", 7, 6, 1)
    assert row.low < 0 < row.high


def test_two_odd_videos_do_not_hide_each_other():
    means = np.array([0.01, 0.03, 0.02, 0.0, 0.02, 0.01, 0.04, 0.02, 0.4, 0.45])
    assert np.flatnonzero(inference.outliers(means, 0.1)).tolist() == [8, 9]
    assert not inference.outliers(means / 5, 0.1).any()


def test_a_video_is_held_against_its_own_group():
    noise = np.random.default_rng(0).normal(0, 0.004, (17, 5))
    rows = simulation.events(noise[:12], "wt") + simulation.events(noise[12:] + 0.5, "mutant")
    assert not any(row.stands_out for row in summaries.video_means(rows, "lost", 0.1))
    noise[3] += 0.3
    (odd,) = (row for row in summaries.video_means(simulation.events(noise), "lost", 0.1) if row.stands_out)
    assert (odd.video, odd.typical) == ("3", pytest.approx(np.median(noise.mean(axis=1))))
