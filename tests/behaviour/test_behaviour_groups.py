"""Groups, censored latencies, and whether a conclusion survives other settings."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from support.behaviour import make_project, song
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import ReadOuts
from whybox_behaviour.groups import comparisons
from whybox_behaviour.latency import Latencies, log_rank

GROUPS = {f"{group}{n}": group for group in "ab" for n in range(5)}


@pytest.fixture(scope="module")
def faint(tmp_path_factory):
    """Both groups sing alike, but b has a faint false bout first."""
    patterns = {
        name: ("4" if group == "b" else ".") * 8 + ("#" * (2 + int(name[1]))).ljust(12, ".")
        for name, group in GROUPS.items()
    }
    return load_detections(make_project(tmp_path_factory.mktemp("faint"), patterns, groups=GROUPS))


def test_the_means_and_their_difference(faint):
    result = song(faint)
    shares = np.arange(2, 7) / 20
    share = result["groups"][0]
    assert [share["low"], share["high"]] == approx(stats.t.interval(0.95, 4, shares.mean(), stats.sem(shares)))
    difference = result["comparisons"][0]
    half = stats.t.ppf(0.975, 8) * stats.sem(shares) * 2**0.5
    assert [difference[key] for key in ("difference", "low", "high")] == approx([-0.4, -0.4 - half, -0.4 + half])
    assert difference["p_value"] == approx(2 / 252) and difference["conclusion"] == "lower"
    assert result["comparisons"][3]["difference"] == approx(0.8) and result["comparisons"][3]["conclusion"] == "higher"


def test_a_conclusion_that_rests_on_the_threshold_is_said_to(faint):
    result = song(faint, sweep=True, threshold=0.3)
    by_threshold = {row["threshold"]: row["share"] for row in result["by_threshold"]}
    assert [by_threshold[0.3], by_threshold[0.4], by_threshold[0.85]] == approx([0.4, 0.2, 0.2])
    share = [row for row in result["conclusions"] if row["read_out"] == "share"]
    assert [(row["setting"], row["survives"]) for row in share] == [
        ("threshold", False),
        ("min_bout", True),
        ("max_gap", True),
    ]
    assert "lower in a than in b" in result["sentences"][0] and "true for thresholds of 0.3 (" in result["sentences"][0]


def test_the_same_animals_in_both_groups_are_paired(faint, tmp_path):
    (units := tmp_path / "units.csv").write_text(
        "video,unit_id,group\n" + "".join(f"{it},m{it[1]},{it[0]}\n" for it in GROUPS)
    )
    result = behaviour(faint, units=units, sweep=False)
    share, *_, latency = result.table("comparisons")
    assert (share["design"], share["p_value"]) == ("paired", approx(2 / 32))
    assert latency["p_value"] == approx(stats.chi2.sf(5, 1))  # five pairs, in all of which b starts first
    assert "paired differences" in result.methods and "Welch" not in result.methods


def test_too_few_animals_give_no_conclusion(faint, tmp_path):
    (units := tmp_path / "units.csv").write_text("video,unit_id\na0,one\na1,one\n")
    result = song(faint, units=units)
    assert {(row["conclusion"], row["low"], row["p_value"]) for row in result["comparisons"]} == {
        ("unknown", None, None)
    }


def test_censored_latencies_on_freireichs_trial():
    """The textbook figures: medians of 23 and 8 weeks, and a log-rank statistic of 16.79."""
    weeks = [6, 6, 6, 7, 10, 13, 16, 22, 23, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    treated = Latencies(np.array(weeks, float), np.repeat([1, 0], [9, 12]))
    weeks = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    control = Latencies(np.array(weeks, float), np.ones(21, int))
    assert (treated.median(), control.median()) == (23, 8)
    assert stats.chi2.isf(log_rank(treated, control, paired=False), 1) == approx(16.79, abs=0.01)
    assert control.restricted_mean(10) == approx(np.minimum(weeks, 10).mean())
    never = Latencies(np.full(5, 9.0), np.zeros(5, int))
    assert (never.median(), never.median_interval(), log_rank(never, never, paired=False)) == (None, (None, None), 1)
    assert log_rank(never, Latencies(np.arange(5.0), np.ones(5, int)), paired=False) < 0.01


@pytest.mark.parametrize(("paired", "starts"), [(True, range(2, 11)), (False, [0] * 29)])
def test_one_very_late_animal_does_not_turn_the_latency_around(paired, starts):
    def watched(start):
        return ReadOuts(1, 0, 900.0, latency_s=start, censored=False, latency_or_end_s=start, watched_s=900.0)

    sides = {"a": [*starts, 800], "b": [*range(3, 3 + len(starts)), 3]}
    animals = {
        Animal(f"{n}" if paired else f"{group}{n}", group): watched(start)
        for group, own in sides.items()
        for n, start in enumerate(own)
    }
    latency = comparisons(animals, "animal")[-1]
    assert latency.p_value < 0.05 and latency.difference > 0
    assert latency.conclusion == "lower" and "the other way" in latency.note


def test_groups_that_are_alike_seldom_differ_clearly_in_anything():
    """Four groups give 24 comparisons. By its own interval, one of them is clear in most studies."""
    rng = np.random.default_rng(0)

    def animal():
        share, rate, length, latency = rng.uniform(0.2, 0.8, 4)
        return ReadOuts(1, 0, 1.0, share, share, 1, rate, length, latency, False, latency, 1.0)

    studies = [{Animal(f"{it}{n}", it): animal() for it in "abcd" for n in range(8)} for _ in range(100)]
    rows = [comparisons(animals, "animal", tests=False) for animals in studies]
    assert sum(any("as one of 24 comparisons" in row.note for row in its) for its in rows) >= 45
    assert sum(any(row.conclusion != "unclear" for row in its) for its in rows) <= 12


def test_animals_that_a_comparison_leaves_out_are_told(tmp_path):
    names = [*GROUPS, "a5", "b5"]
    project = make_project(tmp_path, {name: "#" * (1 + n % 7) + "." for n, name in enumerate(names)})
    rows = [f"{it},{it[1] if it in GROUPS else it},{it[0]}\n" for it in names]
    (units := tmp_path / "units.csv").write_text("video,unit_id,group\n" + "".join(rows))
    result = behaviour(project, units=units, sweep=False)
    assert "without 2 animals with a value in only one" in result.to_json()["classes"]["song"]["sentences"][0]
    assert "Where only some animals" in result.methods


def test_a_group_without_bouts_keeps_the_panels_wide(faint):
    result = behaviour(faint, threshold=0.95, sweep=False)
    (drawing,) = [it for it in result.figures() if it.name == "song_read-outs"]
    lefts = [axes.get_position().x0 for axes in drawing.figure.axes]
    assert np.diff(lefts) == approx(0.25, abs=0.04)
