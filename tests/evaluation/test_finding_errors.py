"""Where the errors are, which labels are suspect, and which frames to label next."""

import json
import re

import cv2
import numpy as np
import pytest

import whybox
from support.labels import BOX, ELSEWHERE, write_coco, write_folder
from support.study import cli, refusal
from whybox_evaluation import evaluate, grab


def random_scoring(folder, seed):
    random = np.random.default_rng(seed)

    def lines(count, scored):
        boxes = np.column_stack([random.uniform(0.2, 0.8, (count, 2)), random.uniform(0.25, 0.4, (count, 2))])
        scores = [f"{random.integers(1, 11) / 10} " * scored for _ in boxes]
        return "\n".join(
            f"{random.integers(2)} {it}{' '.join(map(str, box))}" for it, box in zip(scores, boxes, strict=True)
        )

    files = {}
    for image in range(24):
        files[f"v{image % 3}_{image}.txt"] = lines(random.integers(5), False)
        files[f"v{image % 3}_{image}_yolo.txt"] = lines(random.integers(8), True)
    return evaluate(write_folder(folder, files), same_class_ids=True)


@pytest.mark.parametrize("seed", range(5))
def test_every_way_of_counting_gives_the_same_errors(tmp_path, seed):
    result = random_scoring(tmp_path, seed)
    facts = result.to_json()
    false = sum(error.type == "false_positive" for error in result.errors)
    misses = len(result.errors) - false
    assert (false, misses) == (facts["predictions"] - facts["correct"], facts["labels"] - facts["correct"])
    for rows in (facts["errors"].values(), facts["errors_by"]["video"], facts["errors_by"]["place"]):
        assert [sum(row[key] for row in rows) for key in ("false_positives", "misses")] == [false, misses]
    assert sum(band["false_positives"] for band in facts["errors_by"]["score"]) == false
    listed = result.suspect_labels(1000)
    assert [it.suspicion for it in listed] == sorted((it.suspicion for it in listed), reverse=True)
    assert len({(it.image, str(it.predicted_corners)) for it in listed}) == len(listed) > 0


def test_each_point_of_a_threshold_curve_is_an_evaluation_of_the_predictions_from_there_up(tmp_path):
    result = random_scoring(tmp_path / "data", 0)
    curve = result.threshold_curves()["1"]
    assert max(curve["f1"]) == pytest.approx(result.to_json()["class_details"]["1"]["best_f1"]["f1"])
    for place, threshold in enumerate(curve["threshold"]):
        kept = {}
        for path in (tmp_path / "data").glob("*_yolo.txt"):
            kept[path.name] = "\n".join(it for it in path.read_text().splitlines() if float(it.split()[1]) >= threshold)
        above = evaluate(tmp_path / "data", predictions=write_folder(tmp_path / "kept", kept), same_class_ids=True)
        row = above.to_json()["class_details"]["1"]
        assert (curve["precision"][place], curve["recall"][place]) == pytest.approx((row["precision"], row["recall"]))


def test_errors_by_video_and_place(tmp_path):
    files = {"a_1.txt": f"0 {BOX}", "a_1_yolo.txt": "", "b_1.txt": "", "b_1_yolo.txt": "0 0.35 0.9 0.1 0.1 0.1\n" * 2}
    by = evaluate(write_folder(tmp_path, files)).to_json()["errors_by"]
    assert [(row["video"], row["false_positives"], row["misses"]) for row in by["video"]] == [("b", 2, 0), ("a", 0, 1)]
    assert [row["place"] for row in by["place"] if row["false_positives"] or row["misses"]] == ["top right", "middle"]
    assert by["score"] == [{"from": 0.3, "to": 0.4, "predictions": 2, "false_positives": 2}]
    without_sizes = evaluate(**write_coco(tmp_path, [{"bbox": [0, 0, 9, 9]}], []))
    assert without_sizes.to_json()["errors_by"]["place"] is None


def test_a_miss_names_the_prediction_that_covers_it(tmp_path):
    """One box of a pair lies over two single animals, and finds neither."""
    labels = "0 0.4 0.5 0.1 0.2\n0 0.6 0.5 0.1 0.2\n0 0.9 0.9 0.1 0.1"
    write_folder(tmp_path, {"classes.txt": "solo\npair", "a.txt": labels, "a_yolo.txt": "1 0.89 0.475 0.5 0.3 0.4"})
    misses = [error for error in evaluate(tmp_path).errors if error.type == "miss"]
    assert [(it.kind, it.other_class, it.score) for it in misses] == [("missed", "pair", 0.89)] * 2 + [
        ("missed", None, None)
    ]
    assert [it.covered for it in misses] == [pytest.approx(1), pytest.approx(0.75), None]


def test_the_picture_of_an_error_shows_the_label_and_the_kind(tmp_path):
    write_folder(tmp_path, {"a.txt": f"0 {BOX}", "a_yolo.txt": f"0 0.9 {BOX}\n0 0.8 0.3 0.5 0.19 0.2"}, ["a.png"])
    result = evaluate(tmp_path)
    (error,) = result.errors
    picture = cv2.imdecode(np.frombuffer(result.picture(error), np.uint8), cv2.IMREAD_COLOR).astype(int)
    assert error.kind == "background"
    assert (picture[:, 150:, 0] - picture[:, 150:, 2] > 60).sum() > 100  # the label beside it, in blue
    assert (picture[:18].max(axis=2) < 100).sum() > 50  # the letters of the kind


def test_each_kind_of_wrong_label_is_found_and_a_weak_prediction_comes_last(tmp_path):
    cases = {
        "right": (f"0 {BOX}", f"0 0.99 {BOX}"),
        "overlooked": ("", f"0 0.9 {BOX}"),
        "swapped": (f"1 {BOX}", f"0 0.8 {BOX}"),
        "badly_placed": ("0 0.6 0.5 0.2 0.2", f"0 0.7 {BOX}"),
        "both_classes": (f"0 {BOX}", f"0 0.95 {BOX}\n1 0.9 {BOX}"),
        "weak": ("", f"0 0.3 {ELSEWHERE}"),
    }
    for name, (labels, predictions) in cases.items():
        write_folder(tmp_path, {f"{name}.txt": labels, f"{name}_yolo.txt": predictions})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    listed = json.loads(cli("evaluate", tmp_path, "--suspects", 9, "--json").stdout)["suspect_labels"]
    kinds = ["overlooked", "swapped", "badly_placed"]
    assert [(it["image"], it["kind"]) for it in listed] == [*zip(kinds, kinds, strict=True), ("weak", "overlooked")]
    assert re.search(r"\nswapped +swapped +1, line 1 +0 0.80 +0.80", cli("evaluate", tmp_path, "--suspects", 2).stdout)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def clip(folder, places, fps=1):
    """A dark square at each of the `places` in turn."""
    writer = cv2.VideoWriter(str(folder / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), fps, (256, 64))
    for x in places:
        frame = np.full((64, 256, 3), 200, np.uint8)
        frame[24:40, x : x + 16] = 20
        writer.write(frame)
    writer.release()
    return folder / "clip.avi"


def detector(score_at):
    """It finds the square, with a confidence that depends on its distance from the nearer side."""

    def detect(frame):
        x = int((frame[32, :, 0] < 100).argmax())
        score = score_at(min(x, 240 - x))
        return [(x, 24, x + 16, 40, score)] if score else []

    return whybox.load_model(detect, class_names=["square"])


def test_the_least_sure_frames_are_chosen_and_no_two_alike(tmp_path):
    video = clip(tmp_path, [0, 24, 48, 48, 48, 72, 96])
    model = detector(lambda x: {48: 0.3, 96: 0.5, 24: 0.6}.get(x, 0.9))
    assert grab(video, tmp_path / "out", model=model, count=3).frames == [1, 2, 6]
    assert grab(video, tmp_path / "out", model=model, count=2).frames == [0, 5]  # unlike those that it has
    with refusal("invalid_config", "goes without"):
        grab(video, tmp_path / "out", model=model, method="kmeans")


def test_frames_that_are_disputed_empty_or_flickering_are_chosen(tmp_path):
    video = clip(tmp_path, [0, 24, 48, 72, 73, 96])
    sure = detector(lambda x: 0.9)
    assert grab(video, tmp_path / "a", model=[sure, detector(lambda x: 0.9 * (x != 24))], count=1).frames == [1]
    assert grab(video, tmp_path / "b", model=detector(lambda x: 0.9 * (x != 48)), count=1).frames == [2]
    assert grab(video, tmp_path / "c", model=detector(lambda x: 0.9 * (x != 73)), count=6).frames == [*range(6)]
    record = json.loads((tmp_path / "c" / "chosen-frames.json").read_text())["frames"]
    assert [record[f"clip_{frame}.png"]["flickering"] for frame in range(6)] == [0, 0, 0, 1, 0, 0]
    rare = detector(lambda x: 0.6 * (x == 96))  # an empty frame is the rule here, and so is not in doubt
    assert grab(video, tmp_path / "d", model=rare, count=1).frames == [5]


def test_chosen_frames_are_kept_out_of_an_evaluation(tmp_path):
    video, out = clip(tmp_path, [0, 24, 48, 72]), tmp_path / "frames"
    model = detector(lambda x: 0.3 if x == 48 else 0.9)
    grab(video, out, model=model, count=1)
    assert "not those of typical frames" in evaluate(out, model=model, allow_unlabelled=True).warnings[0]
    grab(video, out, frames=[0])
    write_folder(out, {"clip_0.txt": f"0 {8 / 256} 0.5 {16 / 256} 0.25"})
    result = evaluate(out, model=model)
    assert (result.precision, result.to_json()["images"]) == (1, 1)
    assert "chose 1 of the 2 images" in result.warnings[0]
    assert evaluate(out, model=model, with_chosen=True, allow_unlabelled=True).precision == 0.5

    grab(video, out, count=4)  # a random sample has them all now
    assert evaluate(out, model=model, allow_unlabelled=True).to_json()["images"] == 4
    write_folder(out, {"chosen-frames.json": '{"version": 2, "frames": {}}'})
    with refusal("missing_data", "chosen-frames.json"):
        evaluate(out, model=model, allow_unlabelled=True)


def test_the_page_begins_with_the_answer_and_names_what_was_used(tmp_path):
    write_folder(tmp_path / "lab" / "data", {"a.txt": f"0 {BOX}\n0 {ELSEWHERE}"}, ["a.png"])
    model = whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.9)], class_names=["fly"], conf=0.4)
    page = evaluate(tmp_path / "lab" / "data", model=model, name="m").save(tmp_path / "out").read_text("utf-8")
    text = re.sub(r"<style>.*?</style>|<.*?>", "", page.partition("</h1>")[2], flags=re.S).strip()
    assert text.startswith("m was tested on 1 image, at a score threshold of 0.4. It found 1 of 2 labelled boxes")
    assert "lab/data" in text and tmp_path.name not in text
    for unwanted in ("Ties of confidence", "jackknife", "The models", "groups of animals", "Labels to check"):
        assert unwanted not in text
    assert ">fly" in (tmp_path / "out" / "figures" / "m_accuracy.svg").read_text("utf-8")
