"""Groups of animals, and several models, with answers from SciPy or worked out by hand."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from scipy import stats

import whybox
from support.labels import BOX, ELSEWHERE, write_folder
from support.study import cli, refusal
from whybox.conformance import demo_frame
from whybox.demo._project import DETECTOR
from whybox_evaluation import evaluate, predict

WILD = [9, 10, 8, 9, 7, 10]
MUTANT = [3, 6, 2, 7, 4]
MISSED = ((".txt", f"1 {BOX}"), ("_yolo.txt", ""))


def study(folder, found, rows, header="video,unit_id,group"):
    """Video n has ten labels, and the first `found[n]` are found."""
    files = {}
    for video, count in enumerate(found):
        for frame in range(10):
            files[f"data/v{video}_{frame}.txt"] = f"0 {BOX}"
            files[f"data/v{video}_{frame}_yolo.txt"] = f"0 0.9 {BOX}" if frame < count else ""
    write_folder(folder, {**files, "animals.csv": "\n".join([header, *rows])})
    return evaluate(folder / "data", groups=folder / "animals.csv")


def said(result):
    return " ".join(repr(result).split())


def welch(first, second):
    variances = np.array([np.var(side, ddof=1) / len(side) for side in (first, second)])
    freedom = variances.sum() ** 2 / (variances**2 / (len(first) - 1, len(second) - 1)).sum()
    return stats.t.interval(0.95, freedom, np.mean(first) - np.mean(second), variances.sum() ** 0.5)


@pytest.mark.parametrize("header", ["video,unit_id,group", "video,group"])
def test_two_genotypes_get_welchs_interval(tmp_path, header):
    animals = [f"a{n}," if "unit_id" in header else "" for n in range(11)]
    rows = [f"v{n}.mp4,{animals[n]}{'wild' if n < 6 else 'mutant'}" for n in range(11)]
    result = study(tmp_path, WILD + MUTANT, rows, header)
    found = result.to_json()["animal_groups"]
    assert {name: (row["animals"], row["labels"]) for name, row in found["groups"].items()} == {
        "mutant": (5, 50),
        "wild": (6, 60),
    }
    assert found["groups"]["mutant"]["recall"]["value"] == pytest.approx(0.44)
    (pair,) = found["differences"]
    assert pair["recall"]["interval"] == pytest.approx(welch(np.divide(MUTANT, 10), np.divide(WILD, 10)))
    assert "The recall in mutant minus that in wild is -0.44" in said(result)
    assert pair["recall"]["p_value"] == pytest.approx(stats.ttest_ind(MUTANT, WILD, equal_var=False).pvalue)


def test_one_difference_among_many_is_not_called_clear(tmp_path):
    lower = [count - 2 for count in WILD]
    between = [count - 1 for count in WILD]
    rows = [f"v{n},a{n},{'wxyz'[n // 6]}" for n in range(24)]
    assert "seems to differ" in said(study(tmp_path / "two", WILD + lower, rows[:12]))
    text = said(study(tmp_path / "four", WILD + lower + between * 2, rows))
    assert "No clear difference" in text and "In 1 of them the interval leaves out 0" in text


def test_animals_that_are_in_both_groups_are_paired(tmp_path):
    before, after = WILD[:5], [7, 9, 5, 8, 5]
    rows = [f"v{n},a{n % 5},{'before' if n < 5 else 'after'}" for n in range(10)]
    (pair,) = study(tmp_path, before + after, rows).to_json()["animal_groups"]["differences"]
    changes = np.subtract(after, before) / 10
    assert pair["recall"]["interval"] == pytest.approx(stats.t.interval(0.95, 4, changes.mean(), stats.sem(changes)))


def test_groups_that_are_alike_are_not_called_equal(tmp_path):
    text = said(study(tmp_path, WILD + WILD[::-1], [f"v{n},a{n},{'xy'[n // 6]}" for n in range(12)]))
    assert "No clear difference" in text and "do not rule out differences of up to 0.46" in text


def test_small_mixed_and_missing_groups_are_told(tmp_path):
    rows = [f"v{n},,a{n},{'xy'[n // 2]}" for n in range(4)] + ["v4,,a4,", "v5,0,a5,x", "v5,1,a6,y"]
    result = study(tmp_path, [1, 2, 9, 10, 5, 5], rows, "video,track,unit_id,group")
    assert [row["images"] for row in result.to_json()["animal_groups"]["groups"].values()] == [20, 20]
    for words in (
        "the recall in x minus that in y is -0.80",
        "fewer in x, y",
        "No group is named for v4_0",
        "several groups share v5_0",
    ):
        assert words in said(result)


def test_a_class_that_is_never_found_in_one_group_is_a_clear_difference(tmp_path):
    result = study(tmp_path, [10] * 6 + [0] * 6, [f"v{n},a{n},{'xy'[n // 6]}" for n in range(12)])
    reach = 1 - 0.025 ** (1 / 6)
    (pair,) = result.to_json()["animal_groups"]["differences"]
    assert pair["recall"]["interval"] == pytest.approx([1 - 2**0.5 * reach, 1])
    assert pair["recall"]["p_value"] == pytest.approx(stats.fisher_exact([[6, 0], [0, 6]])[1])
    assert "seems to differ" in said(result)


def test_groups_that_behave_differently_are_not_blamed_on_the_detector(tmp_path):
    """Only x shows class 1, which is never found. Class 0 is found alike in both."""
    extra = {f"data/v{n}_{frame}{end}": text for n in range(6) for frame in range(20, 40) for end, text in MISSED}
    result = study(write_folder(tmp_path, extra), WILD + WILD, [f"v{n},a{n},{'xy'[n // 6]}" for n in range(12)])
    (pair,) = result.to_json()["animal_groups"]["differences"]
    assert pair["recall"]["interval"][1] < 0 and "ap50" not in pair
    assert "seems to differ" not in said(result)


def test_a_group_without_images_and_an_animal_in_two_groups_are_told(tmp_path):
    mistyped = said(study(tmp_path, [5, 5], ["v0,x", "w1,y"], "video,group"))
    assert "No labelled image is of the group y" in mistyped and "No group is named for v1_0" in mistyped
    assert "a: in more than one group" in said(study(tmp_path, [5, 5], ["v0,a,x", "v1,a,y"]))


def test_videos_of_one_name_are_told_apart_by_their_folders(tmp_path):
    files = {"animals.csv": "video,unit_id,group\nD:\\wt\\v.mp4,a,x\nD:\\mut\\v.mp4,b,y"}
    for folder, found in (("wt", f"0 0.9 {BOX}"), ("mut", "")):
        files |= {f"labels/{folder}/v_1.txt": f"0 {BOX}", f"images/{folder}/v_1_yolo.txt": found}
    write_folder(tmp_path, files, ["images/wt/v_1.png", "images/mut/v_1.png"])
    groups = evaluate(tmp_path, groups=tmp_path / "animals.csv").to_json()["animal_groups"]["groups"]
    assert {name: row["recall"]["value"] for name, row in groups.items()} == {"x": 1, "y": 0}


def test_the_errors_that_are_mended_and_added(tmp_path):
    far, nudged = "0.9 0.9 0.1 0.1", "0.11 0.1 0.1 0.1"
    labels = {f"{name}.txt": f"0 {BOX}" for name in "abc"}
    old = {"a": f"0 0.9 {BOX}\n0 0.5 {ELSEWHERE}", "b": f"0 0.6 {far}", "c": f"0 0.9 {BOX}"}
    new = {"a": f"0 0.9 {BOX}\n0 0.7 {nudged}\n0 0.3 {nudged}", "b": f"0 0.8 {BOX}", "c": ""}
    write_folder(tmp_path / "data", labels | {f"{name}_yolo.txt": text for name, text in new.items()})
    write_folder(tmp_path / "old", {f"{name}_yolo.txt": text for name, text in old.items()})
    result = evaluate(tmp_path / "data", compare=tmp_path / "old", out=tmp_path / "out")
    changes = result.error_changes["old"]
    assert [(it.image, it.type, it.score) for it in changes.mended] == [
        ("b", "false_positive", 0.6),
        ("b", "miss", None),
    ]
    assert [(it.image, it.type, it.score) for it in changes.added] == [
        ("a", "false_positive", 0.3),
        ("c", "miss", None),
    ]
    assert result.to_json()["comparison"]["added"] == {"false_positives": 1, "misses": 1}
    rows = csv.DictReader((tmp_path / "out" / "model_error_changes.csv").read_text("utf-8").splitlines())
    assert [row["change"] for row in rows] == ["mended", "mended", "added", "added"]
    assert (tmp_path / "out" / "figures" / "model_models.pdf").read_bytes().startswith(b"%PDF")

    evaluate(tmp_path / "data", out=tmp_path / "out")
    assert not [*(tmp_path / "out").rglob("model_models.*"), *(tmp_path / "out").glob("*changes*")]


def test_a_compared_model_may_have_its_classes_in_another_order(tmp_path):
    write_folder(tmp_path, {"classes.txt": "solo\npair", "a.txt": f"1 {BOX}"}, ["a.png"])
    ours = whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.9, 1)], class_names=["solo", "pair"])
    theirs = whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.9, 0)], class_names=["Pair", "Solo"])
    models = evaluate(tmp_path, model=ours, name="new", compare={"old": theirs}).to_json()["models"]
    assert [(model["name"], model["classes"]["pair"]["recall"]["value"]) for model in models] == [
        ("new", 1),
        ("old", 1),
    ]


def test_weights_and_predictions_go_into_one_table_under_the_names_of_their_runs(tmp_path):
    data = write_folder(tmp_path / "data", {"a.txt": "0 0.8 0.8 0.15 0.2"})
    cv2.imwrite(str(data / "a.png"), demo_frame())
    weights = [tmp_path / run / "weights" / "best.onnx" for run in ("first", "second", "third")]
    for path in weights:
        path.parent.mkdir(parents=True)
        shutil.copyfile(DETECTOR, path)
    predict(data, DETECTOR, out=tmp_path / "saved")
    line = ["evaluate", data, "--model", weights[0], "--model", weights[1], "--conf", 0.3, "--json"]
    facts = json.loads(cli(*line, "--compare", weights[2], "--compare", tmp_path / "saved").stdout)
    names = ["first/best.onnx", "second/best.onnx", "third/best.onnx", "saved"]
    assert [model["name"] for model in facts["models"]] == names
    assert [it["model"] and it["model"]["conf_thresh"] for it in facts["comparisons"]] == [0.3, 0.3, None]
    in_python = evaluate(data, model=whybox.load_model(DETECTOR, conf=0.4), compare=weights[0]).to_json()
    assert in_python["comparison"]["model"]["conf_thresh"] == 0.4
    with refusal("missing_data", "nowhere.pt"):
        evaluate(data, model=DETECTOR, compare=tmp_path / "nowhere.pt")


def test_no_model_is_called_better_for_a_lower_threshold(tmp_path):
    """The same detector, saved once from confidence 0.25 and once from 0.001."""
    for video in range(6):
        for frame in range(10):
            score = 0.9 if frame > video else 0.1
            line = f"0 {score} {BOX}"
            files = {"data/{}.txt": f"0 {BOX}", "data/{}_yolo.txt": line * (score > 0.25), "val/{}_yolo.txt": line}
            write_folder(tmp_path, {name.format(f"v{video}_{frame}"): text for name, text in files.items()})
    result = evaluate(tmp_path / "data", compare=tmp_path / "val")
    assert result.to_json()["comparison"]["map"]["interval"][1] < 0
    assert "is better by" not in said(result) and "val has 21. If their thresholds differ" in said(result)
