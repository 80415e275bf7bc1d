import json

import numpy as np
import pytest
import shapely
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.labels import BOX, ELSEWHERE, write_coco, write_folder
from support.shared import SHARED, needs
from whybox.geometry import corners, polygon_iou
from whybox_evaluation import evaluate, intervals
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.overlaps import overlaps
from whybox_evaluation.readers import coco

KINDS = ("all-point", "voc11", "coco")
SQUARE = [0, 0, 10, 10]


def known(name, ap):
    folder = needs(SHARED / "evaluation")
    return evaluate(truth=folder / f"{name}-truth.json", predictions=folder / f"{name}-predictions.json", ap=ap)


def test_published_answers():
    cats = [known("cats", ap) for ap in KINDS]
    assert [cat.ap50 for cat in cats] == pytest.approx([0.895833, 0.886364, 0.890264], abs=1e-6)
    assert [cat.ap75 for cat in cats] == pytest.approx([0.509722, 0.492424, 0.509241], abs=1e-6)
    assert [cats[0].map, cats[2].map] == pytest.approx([0.599365, 0.597923], abs=1e-6)
    precisions = [0.503647, 0.696973, 0.571667, 0.593252, 0.557991, 0.489363]
    recalls = [0.386813, 0.593680, 0.595353, 0.654764, 0.603130, 0.553744]
    assert [*known("coco100", "coco").to_json()["coco"].values()] == pytest.approx(precisions + recalls, abs=1e-6)


def ranked(folder, pattern, count):
    places = iter(range(count))
    found = [
        {"bbox": [20 * next(places), 0, 10, 10] if mark == "T" else [0, 50, 10, 10], "score": 0.9 - rank / 100}
        for rank, mark in enumerate(pattern)
    ]
    return write_coco(folder, [{"bbox": [20 * place, 0, 10, 10]} for place in range(count)], found)


@pytest.mark.parametrize(
    ("pattern", "count", "answers"),
    [
        ("T", 1, (1, 1, 1)),
        ("T", 2, (0.5, 6 / 11, 51 / 101)),
        ("FT", 1, (0.5, 0.5, 0.5)),
        ("TFTFT", 4, (17 / 30, 31 / 55, 173 / 303)),
        ("TTTTTTT", 10, (0.7, 7 / 11, 70 / 101)),
        ("", 1, (0, 0, 0)),
    ],
)
def test_worked_rankings(tmp_path, pattern, count, answers):
    files = ranked(tmp_path, pattern, count)
    assert [evaluate(**files, ap=ap).ap50 for ap in KINDS] == pytest.approx(answers)


def test_best_f1_and_precision_at_k(tmp_path):
    facts = evaluate(**ranked(tmp_path, "TFTFT", 4), top=[3, 6]).to_json()
    assert facts["best_f1"] == pytest.approx({"threshold": 0.86, "f1": 2 / 3, "precision": 0.6, "recall": 0.75})
    assert facts["precision_at"] == {"3": 2 / 3, "6": None}


def test_a_taken_best_box_makes_a_false_positive_only_in_voc(tmp_path):
    found = [{"bbox": SQUARE, "score": 0.9}, {"bbox": [1, 0, 10, 10], "score": 0.8}]
    files = write_coco(tmp_path, [{"bbox": SQUARE}, {"bbox": [4, 0, 10, 10]}], found)
    assert [evaluate(**files, ap=ap).recall for ap in KINDS] == [1, 0.5, 1]
    assert evaluate(**files).map == pytest.approx(0.55)
    assert evaluate(**files).scoring.free_ious[1] == pytest.approx([1, 7 / 13])


@pytest.mark.parametrize("ap", KINDS)
def test_a_crowd_excuses_predictions(tmp_path, ap):
    found = [{"bbox": [x, 0, 10, 10], "score": score} for x, score in ((20, 0.9), (30, 0.8), (0, 0.7))]
    labels = [{"bbox": SQUARE}, {"bbox": [20, 0, 40, 40], "iscrowd": 1}]
    result = evaluate(**write_coco(tmp_path, labels, found), ap=ap)
    assert (result.map, result.precision, result.errors) == (1, 1, [])
    assert evaluate(**write_coco(tmp_path, labels[:1], found), ap=ap).map == pytest.approx(1 / 3)


@pytest.mark.parametrize(("boxes", "answer"), [((BOX, ELSEWHERE), 1), ((ELSEWHERE, BOX), 0.5)])
def test_ties_go_by_file_name_and_line(tmp_path, boxes, answer):
    lines = [f"0 0.9 {box}\n" for box in boxes]
    result = evaluate(write_folder(tmp_path / "one", {"a.txt": f"0 {BOX}", "a_yolo.txt": "".join(lines)}))
    assert result.map == answer and "sorted file name, then line" in " ".join(str(result).split())
    files = {f"{name}_yolo.txt": line for name, line in zip("Ba", lines, strict=True)}
    files |= {f"{name}.txt": f"0 {BOX}" * (box == BOX) for name, box in zip("Ba", boxes, strict=True)}
    assert evaluate(write_folder(tmp_path / "two", files)).map == answer


def test_classes_without_labels_stay_out_of_the_mean(tmp_path):
    files = {"classes.txt": "a\nb\nc\nd", "x.txt": f"0 {BOX}", "x_yolo.txt": f"0 0.9 {BOX}\n2 0.8 {ELSEWHERE}"}
    result, none = evaluate(write_folder(tmp_path, files)), {"ap": None, "ap50": None}
    assert result.classes == {"a": {"ap": 1, "ap50": 1}, "b": none, "c": none, "d": none}
    assert (result.map, result.precision) == (1, 0.5)


def random_set(random, images=6):
    """On a coarse grid, so that scores, IoUs and areas tie."""

    def box(**more):
        xywh = [*(8 * random.integers(0, 5, 2)).tolist(), *random.choice([16, 24, 32, 40, 96, 104], 2).tolist()]
        image, category = random.integers(1, [images + 1, 4]).tolist()
        return {"image_id": image, "category_id": category, "bbox": xywh, **more}

    labels = [
        box(iscrowd=int(random.random() < 0.1), area=int(random.choice([500, 1024, 9216, 1e4]))) for _ in range(70)
    ]
    return labels, [box(score=int(random.integers(1, 12)) / 12) for _ in range(400)]


@pytest.mark.parametrize("seed", range(12))
def test_the_twelve_numbers_are_those_of_pycocotools(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(coco, "_PIECE", 500)
    images = (1, 3, 20)[seed % 3]
    labels, found = random_set(np.random.default_rng(seed), images)
    files = write_coco(tmp_path, labels, found, range(images + 1, 0, -1), (1, 2, 3, 7))
    truth = COCO(files["truth"])
    job = COCOeval(truth, truth.loadRes(json.loads(files["predictions"].read_text())), "bbox")
    job.evaluate(), job.accumulate(), job.summarize()
    ours = evaluate(**files, ap="coco").to_json()["coco"]
    assert [-1 if value is None else value for value in ours.values()] == pytest.approx(job.stats, abs=1e-9)


@pytest.mark.parametrize("count", [60, 200])
def test_polygon_iou_is_that_of_shapely(count):
    """Any four points: concave, crossed, flat, and on a grid so that edges coincide. 200 use the spatial index."""
    random = np.random.default_rng(count)
    points = np.concatenate([random.random((count // 2, 4, 2)), random.integers(0, 4, (count // 2, 4, 2)) / 3])
    xywh = np.column_stack([points.min(axis=1), np.ptp(points, axis=1)])
    boxes = Boxes(np.zeros(count, int), np.zeros(count, int), xywh, np.arange(count), points)
    pairs, ours = overlaps(boxes, boxes, 1), np.zeros((count, count))
    ours[pairs.found, pairs.true] = pairs.iou
    hulls = shapely.convex_hull(shapely.multipoints(points))
    shared = shapely.area(shapely.intersection(hulls[:, None].copy(), hulls))
    union = shapely.area(hulls)[:, None] + shapely.area(hulls) - shared
    assert np.abs(ours - shared / np.maximum(union, 1e-6))[union > 1e-6].max() < 1e-9


def test_crossed_rotated_boxes_barely_overlap(tmp_path):
    one, other = (" ".join(map(str, corners((0.5, 0.5, 0.5, 0.05, turn * np.pi / 4)).ravel())) for turn in (1, -1))
    result = evaluate(write_folder(tmp_path, {"a.txt": f"0 {one}", "a_yolo.txt": f"0 0.9 {other}"}))
    assert result.map == 0 and result.scoring.free_ious[1] == pytest.approx([1 / 19])


def test_each_kind_of_error_and_its_cost(tmp_path):
    labels = [{"bbox": [100 * place, 0, 10, 10]} for place in range(4)]
    rows = [(0, 1), (1, 1), (106, 1), (200, 2), (500, 1), (6, 2)]
    found = [{"bbox": [x, 0, 10, 10], "category_id": key, "score": 0.9 - n / 100} for n, (x, key) in enumerate(rows)]
    result = evaluate(**write_coco(tmp_path, labels, found, classes=(1, 2)))
    false = ["duplicate", "localisation", "classification", "background", "both"]
    assert [error.kind for error in result.errors] == [*false, "localisation", "classification", "missed"]
    assert [error.line for error in result.errors] == [2, 3, 4, 5, 6, 2, 3, 4]
    facts = result.to_json()
    costs = {
        "localisation": 1 / 6,
        "classification": 1 / 8,
        "missed": 1 / 12,
        "duplicate": 0,
        "background": 0,
        "both": 0,
    }
    assert {kind: row["ap50_cost"] for kind, row in facts["errors"].items()} == pytest.approx(costs)
    assert facts["confusion"]["counts"] == [[1, 0, 3], [1, 0, 1], [2, 0, None]]


@pytest.mark.parametrize("classes", [(1, 2), (2**40, 2**40 + 2**32)])
def test_the_cost_of_an_error_in_a_later_class(tmp_path, classes):
    """Windows's NumPy 1 has integers of 32 bits, which hold neither these ids nor the keys that order classes."""
    first, second = classes
    labels = [{"bbox": SQUARE, "category_id": key} for key in classes]
    rows = [(0, first, 0.9), (500, second, 0.8), (0, second, 0.7)]
    found = [{"bbox": [x, 0, 10, 10], "category_id": key, "score": score} for x, key, score in rows]
    result = evaluate(**write_coco(tmp_path, labels, found, classes=classes))
    assert result.ap50 == pytest.approx((1 + 1 / 2) / 2)
    assert result.to_json()["errors"]["background"] == {
        "count": 1,
        "false_positives": 1,
        "misses": 0,
        "ap50_cost": pytest.approx(1 / 4),
    }


@pytest.mark.parametrize("ap", KINDS)
def test_a_draw_scores_as_if_its_images_were_repeated(tmp_path, ap):
    random, copies = np.random.default_rng(1), np.array([2, 0, 1, 3, 0, 1])
    labels, found = random_set(random)
    for box in found:
        box["score"] = random.random()
    whole = evaluate(**write_coco(tmp_path, labels, found, range(1, 7), (1, 2, 3)), ap=ap)
    repeated = [
        [{**box, "image_id": box["image_id"] + 6 * n} for box in boxes for n in range(copies[box["image_id"] - 1])]
        for boxes in (labels, found)
    ]
    facts = evaluate(**write_coco(tmp_path, *repeated, range(1, 19), (1, 2, 3)), ap=ap).to_json()
    assert intervals.figures_of(whole.scoring, copies)[0] == pytest.approx([facts[key] for key in intervals.FIGURES])


def test_the_iou_of_two_rotated_boxes_is_shapelys_and_exact_at_both_ends():
    for first, second in np.random.default_rng(0).uniform((3000, 3000, 2, 2, -4), (3040, 3040, 40, 40, 4), (300, 2, 5)):
        one, other = shapely.Polygon(corners(first)), shapely.Polygon(corners(second))
        expected = one.intersection(other).area / one.union(other).area
        assert polygon_iou(first, second) == (pytest.approx(expected, abs=1e-11) if expected else 0)
        assert polygon_iou(first, first) == 1
