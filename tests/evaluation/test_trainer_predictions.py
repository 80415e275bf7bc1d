"""What trainers save as predictions, in small files whose AP is worked out by hand."""

import json

import numpy as np
import pytest

from support.labels import BOX, ELSEWHERE, write_folder
from whybox import WhyboxError
from whybox_evaluation import evaluate

SMALL = "0.3 0.6 0.2 0.1"
TURNED = "0.5 0.3 0.7 0.5 0.5 0.7 0.3 0.5"
AROUND_SMALL = "0.2 0.6 0.3 0.55 0.4 0.6 0.35 0.65 0.25 0.65"
MISS = "0.7 0.2 0.1 0.1"


def scored(tmp_path, labels, predictions, **options):
    """`labels` by the images' stems, and `predictions` by their files' names."""
    data = write_folder(tmp_path / "data", {f"{stem}.txt": text for stem, text in labels.items()})
    write_folder(data, {}, [f"{stem}.png" for stem in labels])
    return evaluate(data, predictions=write_folder(tmp_path / "run", predictions), **options)


@pytest.mark.parametrize("place", ["", "labels/"])
@pytest.mark.parametrize(
    ("label", "hit", "miss"),
    [
        (SMALL, SMALL, MISS),
        (TURNED, TURNED, "0.1 0 0.2 0.1 0.1 0.2 0 0.1"),
        (SMALL, f"{SMALL} 0.25 0.6 0.35 0.58", f"{MISS} 0.7 0.2 0 0"),
        (SMALL, f"{SMALL} 0.25 0.6 0.99 0.35 0.58 0.1", f"{MISS} 0.7 0.2 0.3 0.72 0.2 0.9"),
        (SMALL, f"{SMALL} 0.25 0.6 0.99", f"{MISS} 0.7 0.2 0.7"),
        (SMALL, AROUND_SMALL, "0.7 0.1 0.8 0.1 0.8 0.2"),
        (SMALL, "0.2 0.55 0.4 0.56 0.38 0.65 0.3 0.65", "0.7 0.1 0.8 0.1 0.8 0.2 0.78 0.15"),
    ],
    ids=["box", "rotated", "pose 2x2", "pose 2x3", "pose 1x3", "outline", "outline of four points"],
)
def test_each_kind_of_model_with_and_without_confidences(tmp_path, place, label, hit, miss):
    """Ranked hit, miss, hit, with one of three labels unfound: AP is 1/3 + 1/3 × 2/3."""
    labels = dict.fromkeys("abc", f"0 {label}")
    result = scored(
        tmp_path, labels, {f"{place}a.txt": f"0 {hit} 0.9\n", f"{place}b.txt": f"0 {miss} 0.8\n0 {hit} 0.4\n"}
    )
    assert result.map == pytest.approx(5 / 9)
    assert "no file for 1 image of 3 (c.png)" in result.warnings[0]
    with pytest.raises(WhyboxError, match=r"a\.txt, line 1: .*confidence.*save_conf"):
        scored(tmp_path, labels, {f"{place}a.txt": f"0 {hit}\n", f"{place}b.txt": f"0 {miss}\n0 {hit}\n"})


def test_one_keypoint_and_a_confidence_are_told_from_a_visibility_by_their_order(tmp_path):
    lines = [f"0 {SMALL} 0.3 0.6 0.99\n"] + [f"0 {MISS} 0.7 0.2 0.{rank}\n" for rank in range(90, 80, -1)]
    assert scored(tmp_path, {"a": f"0 {SMALL}"}, {"a.txt": "".join(lines)}).map == 1
    with pytest.raises(WhyboxError, match="may be the confidence or belong to a keypoint"):
        scored(tmp_path, {"a": f"0 {SMALL}"}, {"a.txt": "".join(lines[1:] + lines[:1])})


def test_a_tracker_adds_an_id(tmp_path):
    assert scored(tmp_path, {"a": f"0 {SMALL}"}, {"a.txt": f"0 {MISS} 0.3 2\n0 {SMALL} 0.9 1\n"}).map == 1
    with pytest.raises(WhyboxError, match=r"a\.txt, line 1: .*confidence outside"):
        scored(tmp_path, {"a": f"0 {SMALL}"}, {"a.txt": f"0 {MISS} 2\n0 {SMALL} 1\n"})


@pytest.mark.parametrize("box", [SMALL, TURNED])
@pytest.mark.parametrize("endings", [("_yolo.txt", "_yolo.txt"), (".txt", ".txt"), ("_yolo.txt", ".txt")])
@pytest.mark.parametrize("last", [1, 10, 20])
def test_the_confidence_is_last_in_some_of_the_files(tmp_path, box, endings, last):
    files = {f"{n}{endings[n < last]}": f"0 {box} 0.9" if n < last else f"0 0.9 {box}" for n in range(20)}
    assert scored(tmp_path, dict.fromkeys(range(20), f"0 {box}"), files).map == 1


def test_a_file_that_fits_both_orders_follows_the_others_or_is_refused_by_name(tmp_path):
    """The false box ranks before the three hits if its confidence is 0.4, and after them if that is 0.2."""
    labels = dict.fromkeys("abc", f"0 {SMALL}") | {"both": ""}
    files = {f"{stem}_yolo.txt": f"0 {SMALL} 0.3" for stem in "abc"} | {"both_yolo.txt": "0 0.4 0.5 0.2 0.2 0.2"}
    assert scored(tmp_path, labels, files).map == 1
    first = {f"{stem}_yolo.txt": f"0 0.3 {SMALL}" for stem in "abc"}
    assert scored(tmp_path, labels, files | first).map == pytest.approx(3 / 4)
    with pytest.raises(WhyboxError, match=r"two orders.*second or last in \S*both_yolo\.txt"):
        scored(tmp_path, labels, files | {"a_yolo.txt": first["a_yolo.txt"]})


def test_one_odd_file_among_many_is_named(tmp_path):
    """As it is named, its box is half outside the image. It finds nothing in either order."""
    files = {f"{n}_yolo.txt": f"0 0.5 {SMALL}" for n in range(10)} | {"odd_yolo.txt": f"0 {MISS} 0.9"}
    result = scored(tmp_path, dict.fromkeys(range(10), f"0 {SMALL}") | {"odd": ""}, files)
    (warning,) = result.warnings
    assert "odd_yolo.txt may be in another order" in warning


def test_one_file_whose_box_is_near_a_label_in_the_other_order_is_not_taken_for_chance(tmp_path):
    labels = dict.fromkeys(range(20), f"0 {SMALL}") | {"odd": "0 0.47 0.44 0.14 0.24"}
    files = {f"{n}_yolo.txt": f"0 0.5 {SMALL}" if n < 12 else "0 0.4 0.5 0.2 0.2 0.2" for n in range(20)}
    with pytest.raises(WhyboxError, match=r"odd_yolo\.txt must be read in another"):
        scored(tmp_path, labels, files | {"odd_yolo.txt": "0 0.48 0.43 0.14 0.24 0.38"})


def random_set(seed, largest):
    """For each image its labels and its predictions, as rows of cx, cy, w, h and a confidence."""
    random = np.random.default_rng(seed)

    def boxes(count):
        size = random.uniform(largest / 3, largest, (count, 2))
        return np.column_stack([random.uniform(size / 2, 1 - size / 2), size, random.uniform(0.05, 1, count)])

    for _ in range(40):
        labels = boxes(random.integers(3))
        hits = labels[random.random(len(labels)) < 0.7]
        hits = hits + random.normal(0, largest / 60, hits.shape) * [1, 1, 1, 1, 0]
        yield labels, np.vstack([hits, boxes(random.integers(2))])


def text_of(rows, columns):
    return "".join("0 " + " ".join(f"{value:g}" for value in row[columns]) + "\n" for row in rows)


@pytest.mark.parametrize("largest", [0.1, 0.6])
@pytest.mark.parametrize("seed", range(6))
def test_random_sets_give_the_figures_of_their_json_in_either_order_and_no_others_when_mixed(tmp_path, seed, largest):
    images = list(random_set(seed, largest))
    data = write_folder(tmp_path / "data", {f"{n}.txt": text_of(rows, slice(4)) for n, (rows, _) in enumerate(images)})
    write_folder(data, {}, [f"{n}.png" for n in range(len(images))])
    listed = [
        {"image_id": n, "category_id": 0, "bbox": [(x - w / 2) * 200, (y - h / 2) * 100, w * 200, h * 100], "score": p}
        for n, (_, rows) in enumerate(images)
        for x, y, w, h, p in rows.tolist()
    ]
    expected = evaluate(data, predictions=write_folder(tmp_path, {"p.json": json.dumps(listed)}) / "p.json").map

    def mean_ap(ending, is_last):
        orders = [slice(5) if is_last(n) else [4, 0, 1, 2, 3] for n in range(len(images))]
        files = {f"{n}{ending}": text_of(rows, orders[n]) for n, (_, rows) in enumerate(images)}
        return evaluate(data, predictions=write_folder(tmp_path / ending[:2].strip("."), files)).map

    assert mean_ap("_yolo.txt", lambda n: False) == pytest.approx(expected)
    assert mean_ap(".txt", lambda n: True) == pytest.approx(expected)
    try:
        assert mean_ap("_yolo.txt", lambda n: n % 2) == pytest.approx(expected)
    except WhyboxError as error:
        assert "two orders" in error.message


@pytest.mark.parametrize(
    "content", [f"\ufeff0 {SMALL} 0.9\r\n\r\n", f"0\t{SMALL}\t9E-1\r\n".encode("utf-16"), f"\n0.0 {SMALL} .9 "]
)
def test_files_as_windows_saves_them(tmp_path, content):
    result = scored(tmp_path, {"蝿 é": f"0 {SMALL}"}, {"蝿 e\u0301.TXT": content})
    assert (result.map, result.warnings) == (1, [])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"other.txt": f"0 {SMALL} 0.9"}, "lacks the predictions"),
        ({f"v_{n}.txt": f"0 {SMALL} 0.9" for n in range(1, 9)}, "of a video, whose frames a trainer counts from 1"),
        ({f"v_{n}.txt": 2 * f"0 {SMALL} 0.9\r\n" for n in (2, 5)}, r"v_2\.txt holds a line twice"),
        ({"v_2.txt": f"0 {SMALL} 0.9", "v_5.txt": f"0 {SMALL}"}, r"v_5\.txt, line 1: .* no confidence"),
        ({"v_2.txt": "0 60 60 40 10 0.9"}, "pixel units"),
        ({"v_2.txt": "0.98 fly"}, "'fly' is not a number"),
        ({"v_2.txt": f"0 {SMALL} 0.9", "v_5.txt": f"0 {SMALL} 0.3 0.6 0.3 0.6 0.9"}, "Keep the models' files apart"),
        ({"v_2.txt": f"0 {MISS} 0.7 0.2 0.7 0.2 0.9"}, "keypoints or the outline of a mask"),
        ({"v_2_yolo.txt": f"0 0.9 {SMALL}", "v_5.txt": ""}, r"lacks the predictions v_5_yolo\.txt"),
    ],
)
def test_what_cannot_be_scored_is_refused(tmp_path, files, words):
    with pytest.raises(WhyboxError, match=words):
        scored(tmp_path, {"v_2": f"0 {SMALL}", "v_5": f"0 {SMALL}"}, files)


def test_labels_are_not_taken_for_predictions(tmp_path):
    write_folder(tmp_path, {"a.txt": ""}, ["a.png"])
    with pytest.raises(WhyboxError, match="lacks the predictions"):
        evaluate(tmp_path, predictions=tmp_path)


def test_a_trainer_drops_the_subfolders(tmp_path):
    tree = write_folder(tmp_path / "set", {"labels/x/a.txt": f"0 {SMALL}"}, ["images/x/a.png"])
    run = write_folder(tmp_path / "run", {"a.txt": f"0 {SMALL} 0.9", "z.txt": f"0 {SMALL} 0.9"})
    result = evaluate(tree, predictions=run)
    assert result.map == 1
    assert "no labelled image has their name: z.txt" in result.warnings[0]
    write_folder(tree, {"labels/y/a.txt": ""}, ["images/y/a.png"])
    with pytest.raises(WhyboxError, match=r"a\.txt may belong to each of x/a\.png, y/a\.png"):
        evaluate(tree, predictions=run)


PIXELS = {BOX: [80, 40, 40, 20], ELSEWHERE: [10, 5, 20, 10]}


def json_of(*boxes, with_file=False):
    """Of the image's stem, the category and the box."""
    return json.dumps(
        [
            {"image_id": int(stem) if stem.isdecimal() else stem}
            | ({"file_name": f"{stem}.png"} if with_file else {})
            | {"category_id": category, "bbox": PIXELS[box], "score": 0.9}
            for stem, category, box in boxes
        ]
    )


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("stem", ["a", "007", "蝿"])
def test_json_counts_classes_from_0_or_1(tmp_path, first, stem):
    listed = json_of((stem, first, BOX), (stem, first + 1, ELSEWHERE))
    result = scored(tmp_path, {stem: f"0 {BOX}\n1 {ELSEWHERE}"}, {"predictions.json": listed})
    assert (result.map, result.warnings) == (1, [])


def test_json_of_one_middle_id_is_numbered_by_who_wrote_it_or_is_refused(tmp_path):
    labels = {"a": f"0 {BOX}", "b": f"1 {BOX}"}
    one = ("a", 1, BOX)
    assert scored(tmp_path / "new", labels, {"predictions.json": json_of(one, with_file=True)}).map == 0.5
    assert scored(tmp_path / "yolov5", labels, {"best_predictions.json": json_of(one)}).map == 0
    assert scored(tmp_path / "fits", labels, {"predictions.json": json_of(("b", 1, BOX))}).map == 0.5
    with pytest.raises(WhyboxError, match=r"predictions\.json does not show whether .* from 0 or from 1"):
        scored(tmp_path, labels, {"predictions.json": json_of(one)})


@pytest.mark.parametrize("stems", [("a", "b"), ("002", "001")])
@pytest.mark.parametrize("first", [0, 1])
def test_a_trainers_json_against_coco_labels_with_ids_of_their_own(tmp_path, stems, first):
    truth = {
        "images": [{"id": n, "file_name": f"{stem}.png"} for n, stem in enumerate(stems, 1)],
        "categories": [{"id": 1, "name": "wasp"}, {"id": 2, "name": "fly"}],
        "annotations": [
            {"image_id": 1, "category_id": 2, "bbox": PIXELS[BOX]},
            {"image_id": 2, "category_id": 1, "bbox": PIXELS[ELSEWHERE]},
        ],
    }
    listed = json_of((stems[0], first, BOX), (stems[1], first + 1, ELSEWHERE), with_file=bool(first))
    write_folder(tmp_path, {"truth.json": json.dumps(truth), "found.json": listed, "names.txt": "fly\nwasp"})
    files = {"truth": tmp_path / "truth.json", "predictions": tmp_path / "found.json"}
    assert evaluate(**files, classes=tmp_path / "names.txt").map == 1
    with pytest.raises(WhyboxError, match="--classes"):
        evaluate(**files)
