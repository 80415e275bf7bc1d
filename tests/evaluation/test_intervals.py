import json
import math
import runpy

import numpy as np
import pytest
from scipy import special, stats

from support.labels import BOX, ELSEWHERE, write_folder
from support.shared import ROOT
from support.study import cli
from whybox.progress import silent
from whybox_evaluation import evaluate
from whybox_evaluation.intervals import FIGURES, Jackknife, figures_of

T_4 = 2.7764451
"""Student's t for 4 degrees of freedom, from a table."""


def videos(folder, found, frames=10):
    """Each frame has one label. In video n, the first `found[n]` are found."""
    files = {}
    for video, count in enumerate(found):
        for frame in range(frames):
            files[f"v{video}_{frame}.txt"] = f"0 {BOX}"
            files[f"v{video}_{frame}_yolo.txt"] = f"0 0.9 {BOX if frame < count else ELSEWHERE}"
    return write_folder(folder, files)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_under_five_videos_there_is_no_interval_anywhere(tmp_path, count):
    ours = videos(tmp_path / "ours", [3, 9, 5, 7][:count])
    result = evaluate(ours, compare=videos(tmp_path / "theirs", [2] * count))
    facts = result.to_json()
    assert [facts["intervals"][name] for name in FIGURES] == [None] * 5
    assert [facts["comparison"][name]["interval"] for name in FIGURES] == [None] * 5
    assert facts["comparison"]["recall"]["difference"] == pytest.approx(result.recall - 0.2)
    for text in (repr(result), facts["warnings"][0]):
        assert f"too few videos for an interval: {count}, and it takes 5" in text
        assert "95%" not in text


def test_the_page_says_why_there_is_no_interval(tmp_path):
    page = evaluate(videos(tmp_path / "data", [3, 9]), groups="video").save(tmp_path / "out").read_text("utf-8")
    assert "too few videos for an interval: 2" in page
    assert "95%" not in page


def test_with_equal_videos_the_intervals_are_students_over_the_videos_shares(tmp_path):
    found = np.array([3, 9, 5, 7, 10])
    other = np.array([2, 9, 1, 7, 6])
    facts = evaluate(videos(tmp_path / "ours", found), compare=videos(tmp_path / "theirs", other)).to_json()
    reach = T_4 * (found / 10).std(ddof=1) / math.sqrt(5) / (0.68 * 0.32)
    odds = 0.68 / 0.32 * np.exp([-reach, reach])
    assert facts["intervals"]["recall"] == pytest.approx(odds / (1 + odds))
    margin = T_4 * ((found - other) / 10).std(ddof=1) / math.sqrt(5)
    assert facts["comparison"]["recall"]["interval"] == pytest.approx([0.18 - margin, 0.18 + margin])


def test_intervals_stay_within_what_is_possible(tmp_path):
    ours = videos(tmp_path / "ours", [10, 10, 10, 10, 0])
    facts = evaluate(ours, compare=videos(tmp_path / "theirs", [0] * 5)).to_json()
    assert all(0 < end < 1 for name in FIGURES for end in facts["intervals"][name])
    assert facts["comparison"]["recall"]["interval"] == pytest.approx([0.8 - T_4 * 0.2, 1])


def test_a_faultless_model_on_five_videos_is_not_certain(tmp_path):
    facts = evaluate(videos(tmp_path, [10] * 5), groups="video").to_json()
    assert facts["intervals"]["recall"] == pytest.approx([0.478, 1], abs=1e-3)


def test_videos_without_labels_do_not_make_up_the_five(tmp_path):
    videos(tmp_path, [3, 9])
    write_folder(tmp_path, {f"empty{n}_0{end}": "" for n in range(6) for end in (".txt", "_yolo.txt")})
    intervals = evaluate(tmp_path, groups="video").to_json()["intervals"]
    assert [intervals[name] for name in FIGURES] == [None] * 5
    assert "For recall, there are too few videos for an interval: 2 with labels" in intervals["note"]


def test_a_class_in_few_videos_is_named(tmp_path):
    videos(tmp_path, [3, 9, 5, 7, 10])
    write_folder(tmp_path, {"classes.txt": "solo\npair", "v0_0.txt": f"1 {BOX}"})
    assert "Fewer than 5 videos have labels of pair," in evaluate(tmp_path, groups="video").warnings[0]


def test_images_whose_names_tell_no_video_are_one_recording(tmp_path):
    write_folder(tmp_path, {f"{name}{end}": "" for name in "abcdefgh" for end in (".txt", "_yolo.txt")})
    assert evaluate(tmp_path, compare=tmp_path).to_json()["intervals"]["groups"] == 1
    assert evaluate(tmp_path, groups="image").to_json()["intervals"]["groups"] == 8


def test_more_groups_than_draws_are_left_out_in_blocks(tmp_path):
    videos(tmp_path, [10] * 20 + [0] * 20)
    result = evaluate(tmp_path, groups="image", draws=100)
    assert "400 images, in 100 random blocks" in repr(result)
    assert result.to_json()["intervals"]["recall"] == pytest.approx([0.451, 0.549], abs=0.012)  # the binomial's


def test_every_compared_model_is_compared(tmp_path):
    ours, first, second = (videos(tmp_path / name, [found] * 2) for name, found in (("a", 9), ("b", 5), ("c", 2)))
    line = ("evaluate", ours, "--compare", first, "--compare", second)
    compared = json.loads(cli(*line, "--json").stdout)["comparisons"]
    assert [(it["other"], it["recall"]["other"]) for it in compared] == [(str(first), 0.5), (str(second), 0.2)]
    said = " ".join(cli(*line).stdout.split())
    assert "minus that of b is +0." in said and "minus that of c is +0." in said


def test_a_class_has_the_interval_that_it_would_have_alone(tmp_path):
    alone = evaluate(videos(tmp_path, [3, 9, 5, 7, 10])).to_json()["intervals"]
    others = {
        f"v{video}_99{end}": f"1 {it}{BOX}" for video in range(4) for end, it in ((".txt", ""), ("_yolo.txt", "0.8 "))
    }
    together = evaluate(write_folder(tmp_path, others)).to_json()["intervals"]
    for name in FIGURES:
        assert together["classes"]["0"][name] == pytest.approx(alone[name])
        assert together["classes"]["1"][name] is None  # four videos are too few
    assert together["recall"] != pytest.approx(alone["recall"])


def test_videos_of_unequal_size_count_as_fewer(tmp_path):
    """Kish's number for the sizes 10, 10, 10, 10 and 40 is 3.2."""
    labels = np.array([10, 10, 10, 10, 40])
    found = np.array([3, 9, 5, 7, 30])
    videos(tmp_path, found[:4])
    write_folder(tmp_path, {f"w_{n}.txt": f"0 {BOX}" for n in range(40)})
    write_folder(tmp_path, {f"w_{n}_yolo.txt": f"0 0.9 {BOX}" if n < 30 else "" for n in range(40)})
    recall = 54 / 80
    without = (54 - found) / (80 - labels)
    pseudo_values = 5 * recall - 4 * without
    ends = np.array(stats.t.interval(0.95, 2.2, pseudo_values.mean(), stats.sem(pseudo_values)))
    expected = special.expit(special.logit(recall) + (ends - recall) / (recall * (1 - recall)))
    assert evaluate(tmp_path).to_json()["intervals"]["recall"] == pytest.approx(expected)


def test_nine_in_ten_intervals_over_five_animals_hold_the_true_figure():
    study = runpy.run_path(str(ROOT / "benchmarks" / "evaluation_intervals.py"))["study"]
    random = np.random.default_rng(1)
    scorings, animal_of = study(1000, 3.5, random)
    true = figures_of(scorings[0], np.ones_like(animal_of))[0]
    held = []
    for _ in range(150):
        scorings, animal_of = study(5, 3.5, random)
        intervals = Jackknife(scorings[0], animal_of, silent).intervals()
        held += [intervals[name][0] <= value <= intervals[name][1] for name, value in zip(FIGURES, true, strict=True)]
    assert 0.9 <= np.mean(held) <= 0.99


def test_videos_that_all_agree_give_no_interval_and_the_reason(tmp_path):
    result = evaluate(videos(tmp_path / "ours", [7] * 6), compare=videos(tmp_path / "theirs", [5] * 6))
    facts = result.to_json()
    assert (facts["intervals"]["recall"], facts["comparison"]["recall"]["interval"]) == (None, None)
    assert facts["comparison"]["recall"]["difference"] == pytest.approx(0.2)
    said = " ".join(repr(result).split())
    assert "recall: the figure is the same whichever video" in said and "recall: the difference is the same" in said


def test_names_of_animals_that_look_alike_are_told(tmp_path):
    result = evaluate(videos(tmp_path, [3, 9, 5]), groups={"v0": "m0", "v1": "M0", "v2": "m1"})
    assert "These names look alike, and are kept apart: M0, m0." in result.warnings
