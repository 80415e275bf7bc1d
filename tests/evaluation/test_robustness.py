"""`whybox robustness`, on detectors whose limits are known."""

import json
import shutil

import cv2
import numpy as np
import pytest

import whybox
from support import lab, spots, toy
from support.study import cli, refusal
from whybox_evaluation import FrameChange, change_frame, evaluate, measure_robustness
from whybox_evaluation.robustness import figures, page
from whybox_evaluation.robustness.changes import BUILT_IN

FIGURES = ("precision", "recall", "ap50")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return spots.write_folder(tmp_path_factory.mktemp("spots") / "labelled")


@pytest.fixture
def no_figures(monkeypatch):
    """To draw them takes longer than all the rest."""
    monkeypatch.setattr(page, "drawings", lambda result: [])


def numbers(cell):
    return [row[name] for row in (cell, *cell["classes"].values()) for name in FIGURES]


def evaluated(folder, model):
    scoring = evaluate(folder, model=model).scoring
    rows = [(scoring.rates(()), scoring.ap[0].mean())]
    rows += [(scoring.rates((), slot), scoring.ap[0, slot]) for slot in range(2)]
    return [number for rates, ap in rows for number in (rates["precision"], rates["recall"], ap)]


def moved_by_hand(name, strength, box):
    class_id, x1, y1, x2, y2 = box
    width, height = spots.SIZE
    if name == "magnification":
        return class_id, *(np.array(box[1:]) - (48, 32, 48, 32)) * strength + (48, 32, 48, 32)
    if name == "mirroring":
        return class_id, width - x2, y1, width - x1, y2
    return (class_id, height - y2, x1, height - y1, x2) if name == "rotation" else box


def test_each_cell_equals_evaluate_on_changed_copies(labelled, tmp_path):
    model = spots.model(spots.brittle)
    changes = [f"{name}={change.strengths[0]}" for name, change in BUILT_IN.items() if name != "magnification"]
    result = measure_robustness(labelled, model, changes=[*changes, "magnification=0.625", "noise=30"])
    assert len({tuple(numbers(cell)) for cell in result.results}) >= 5
    copies = shutil.copytree(labelled, tmp_path / "copies")
    for cell in result.results:
        name, strength = cell["change"], cell["strength"]
        for video, number in np.ndindex(6, 2):
            frame, boxes = spots.scene((video, number))
            pixels = change_frame(frame, name, strength).pixels
            path = toy.write_image(copies / f"fly{video}_{number}.png", pixels)
            moved = [moved_by_hand(name, strength, box) for box in boxes]
            path.with_suffix(".txt").write_text(spots.yolo_lines(moved, pixels.shape[1::-1]))
        assert numbers(cell) == pytest.approx(evaluated(copies, model), abs=1e-12), name


@pytest.mark.parametrize("labels", [True, False])
def test_a_perfect_detector_stays_perfect_when_the_frame_moves(labelled, labels):
    changes = ["mirroring", "rotation=90,180,270,-90,12", "magnification=0.5,0.8,1.25,1.5"]
    result = measure_robustness(labelled, spots.model(), changes=changes, labels=labels)
    assert {number for cell in result.results for number in numbers(cell)} == {1}
    assert result.results[-1]["labels"] < 24 == result.results[0]["labels"]  # the edge has cut some
    assert "after rotation 12, so the figures there may be too low" in result.warnings[-1]


def test_rotated_labels_move_exactly_at_any_angle(tmp_path):
    for number in range(12):
        corners = cv2.boxPoints(((60 + number, 58), (60, 10), 15 * number))
        frame = np.full((120, 130, 3), 120, np.uint8)
        cv2.fillConvexPoly(frame, np.rint((corners - 0.5) * 16).astype(int), spots.COLOURS[0], shift=4)
        path = toy.write_image(tmp_path / f"{number}.png", frame)
        path.with_suffix(".txt").write_text(" ".join(map(str, (0, *(corners / (130, 120)).ravel()))))

    def detect(frame):
        (x, y), (width, height), angle = cv2.minAreaRect(cv2.findNonZero(spots.masks(frame, 90)[0]))
        rotated = {"cx": x + 0.5, "cy": y + 0.5, "w": width, "h": height, "angle": np.radians(angle)}
        box = whybox.geometry.enclosing_boxes(tuple(rotated.values()))
        return [{**dict(zip(("x1", "y1", "x2", "y2"), box, strict=True)), "conf": 1, **rotated}]

    result = measure_robustness(tmp_path, spots.model(detect), changes=["rotation=37,90,-130", "mirroring"])
    assert {(cell["precision"], cell["recall"], cell["labels"]) for cell in result.results} == {(1, 1, 12)}
    assert not any("upright" in warning for warning in result.warnings)


def test_the_answer_names_the_limits_that_were_planted(labelled):
    changes = ["brightness=0.4,0.5,0.8,1.25", "magnification=0.25", "defocus=0.5,1", "rotation=180", "grey"]
    result = measure_robustness(labelled, spots.model(spots.brittle), changes=changes)
    assert " fails under 3 of 5 changes. On 12 frames as they are" in result.answer[0]
    assert result.answer[1:] == [
        "Magnification: the detector fails at 0.25 times. At that strength, it finds nothing.",
        "Grey frames: the detector fails. It finds nothing.",
        "Brightness: the detector still works from 0.8 to 1.25 times; fails at 0.4 and 0.5 times. At 0.4 times, "
        "the precision of red falls from 1.00 to 0.25.",
        "The detector is little harmed by defocus blur (up to 1 px) and rotation (at 180°): it still works at every "
        "strength tried.",
        "For defocus blur and rotation, the intervals do not rule out a failure in other videos.",
    ]
    statuses = {(it["class_name"], it["status"]) for it in result.to_json()["findings"] if it["change"] == "brightness"}
    assert statuses == {(None, "fails"), ("red", "fails"), ("blue", "holds")}


def test_a_range_never_spans_a_failure(labelled):
    def flicker(frame, strength):
        return frame // 8 if strength == 2 else frame

    (finding,) = measure_robustness(labelled, spots.model(), changes=FrameChange("lamp", flicker, [1, 2, 3])).findings
    assert finding.text.startswith("Lamp: the detector still works at 1 and 3; fails at 2.")


def test_few_frames_can_show_a_collapse_but_not_that_it_holds(tmp_path):
    few = spots.write_folder(tmp_path, videos=2)
    result = measure_robustness(few, spots.model(spots.brittle), changes="brightness=0.\uff15\uff0c0.9")
    assert [cell["status"] for cell in result.results] == ["fails", "unclear"]
    assert "cannot be judged at 0.9 times. At 0.5 times, " in result.answer[1]
    assert result.results[0]["intervals"] == dict.fromkeys(FIGURES)
    assert "only 8 correct detections" in result.warnings[0] and "no intervals" in result.warnings[1]


def labelled_scenes(folder, scenes):
    for number, (frame, boxes) in enumerate(scenes):
        path = toy.write_image(folder / f"fly_{number}.png", frame)
        path.with_suffix(".txt").write_text(spots.yolo_lines(boxes))
    return folder


@pytest.mark.parametrize(("blue", "status"), [(5, "fails"), (4, "holds")])
def test_a_rare_class_that_vanishes_is_a_failure(tmp_path, blue, status):
    scenes = [spots.scene(number) for number in range(50)]
    for frame, boxes in scenes[blue:]:
        frame[:, 50:] = 120
        del boxes[1]
    model = spots.model(lambda frame: spots.perfect(frame, 40)[: 1 if np.median(frame) < 70 else 2])
    result = measure_robustness(labelled_scenes(tmp_path, scenes), model, changes="brightness=0.5")
    (cell,) = result.results
    assert cell["recall"] > 0.9 and cell["status"] == status
    assert (cell["classes"]["blue"]["status"] == "fails") == (status == "fails")
    assert ("the recall of blue falls from 1.00 to 0.00" in result.answer[1]) == (status == "fails")


def test_a_weak_detector_that_finds_nothing_does_not_hold(tmp_path):
    unseen = [(0, x, 60, x + 4, 64) for x in range(0, 90, 9)]
    scenes = [(frame, [boxes[0], *unseen]) for frame, boxes in map(spots.scene, range(10))]
    model = spots.model(lambda frame: spots.perfect(frame)[:1])
    result = measure_robustness(labelled_scenes(tmp_path, scenes), model, changes="brightness=0.4")
    assert result.unchanged.overall.recall < 0.1 and result.answer[1].endswith("At that strength, it finds nothing.")


@pytest.mark.parametrize("is_hidden", [True, False])
def test_animals_that_leave_the_view_neither_hide_nor_feign_a_fall(tmp_path, is_hidden):
    """Of the two animals in a frame, only the one in the middle stays in view."""
    scenes = []
    for number in range(20):
        frame = np.full((64, 96, 3), 100 + number, np.uint8)
        frame[26:38, 42:54], frame[:8, :8] = spots.COLOURS
        scenes.append((frame, [(0, 42, 26, 54, 38), (0, 0, 0, 8, 8)]))

    def detect(frame):
        middle, *corner = [(*box[:5], 0) for box in spots.perfect(frame)]
        is_hard = frame[-1, -1, 0] % 2
        if is_hidden:  # it never finds the corner, and loses half of the others when they are magnified
            return [] if is_hard and not corner else [middle]
        return corner if is_hard else [middle, *corner]

    result = measure_robustness(labelled_scenes(tmp_path, scenes), spots.model(detect), changes="zoom=1.5")
    (cell,) = result.results
    assert (result.unchanged.overall.recall, cell["recall"]) == (0.5 if is_hidden else 0.75, 0.5)
    assert cell["unchanged_in_view"]["recall"] == (1 if is_hidden else 0.5)
    assert result.answer[1].endswith("from 1.00 to 0.50 in what stays in view." if is_hidden else "strength tried.")


def test_a_change_of_ones_own_has_a_range_only_with_a_neutral_strength(labelled):
    def dim(frame, factor):
        return cv2.convertScaleAbs(frame, alpha=factor)

    changes = [FrameChange("dim", dim, [0.7, 0.9]), FrameChange("dimmer", dim, [0.7, 0.9], neutral=1)]
    result = measure_robustness(labelled, spots.model(), changes=changes)
    assert [finding.tried for finding in result.findings] == ["dim (at 0.7 and 0.9)", "dimmer (down to 0.7)"]
    ticks = [[label.get_text() for label in axes.get_xticklabels()] for axes in figures.curves(result).figure.axes]
    assert ticks == [["none", "0.7", "0.9"], ["0.7", "0.9", "1"]]


def test_the_intervals_are_those_of_evaluate(labelled):
    model = spots.model(lambda frame: [box for box in spots.perfect(frame) if box[1] % 4])
    ours = measure_robustness(labelled, model, changes="brightness=1").results[0]
    theirs = evaluate(labelled, model=model, groups="video").to_json()["intervals"]
    assert 0 < ours["intervals"]["recall"][0] < ours["recall"] < 1
    assert ours["intervals"]["recall"] == pytest.approx(theirs["recall"])


@pytest.mark.parametrize("layout", ["beside", "in labels", "given", "project"])
def test_labelled_videos_give_what_their_frames_give(labelled, tmp_path, layout, no_figures):
    labels = tmp_path / {"beside": "videos", "given": "elsewhere"}.get(layout, "labels")
    source = videos = spots.write_videos(tmp_path / "videos", labels)
    if layout == "in labels":
        source = tmp_path
    elif layout == "project":
        whybox.init_project(source := tmp_path / "study")
        whybox.add_files(source, videos)
    model, changes = spots.model(spots.brittle), ["brightness=0.5", "magnification=0.625"]
    result = measure_robustness(source, model, changes=changes, truth=labels if layout == "given" else None)
    assert result.results == measure_robustness(labelled, model, changes=changes).results


@pytest.mark.parametrize("where", ["grabbed", "grabbed elsewhere", "beside the videos"])
def test_labels_fit_the_frames_of_a_project_that_flips_its_videos(labelled, tmp_path, where, no_figures):
    whybox.init_project(study := tmp_path / "study")
    whybox.add_files(study, spots.write_videos(tmp_path / "videos", tmp_path / "labels"), v_flip=True)
    grabbed = study / "evaluation" / "data" if where == "grabbed" else tmp_path / "grabbed"
    for video, number in np.ndindex(6, 2) if where.startswith("grabbed") else ():
        frame, boxes = spots.scene((video, number))
        path = toy.write_image(grabbed / f"fly{video}_{number}.png", frame[::-1])
        flipped = [(class_id, x1, 64 - y2, x2, 64 - y1) for class_id, x1, y1, x2, y2 in boxes]
        path.with_suffix(".txt").write_text(spots.yolo_lines(flipped))
    truth = grabbed if where == "grabbed elsewhere" else None
    result = measure_robustness(study, spots.model(), changes="mirroring", truth=truth)
    assert (result.has_labels, result.unchanged.overall.recall, result.unchanged.overall.precision) == (True, 1, 1)


def test_coco_labels_keep_their_own_classes_and_size(labelled, tmp_path):
    images, annotations = [], []
    for place, (video, number) in enumerate(np.ndindex(6, 2)):
        images.append({"id": place, "file_name": f"fly{video}_{number}.png", "width": 192, "height": 128})
        for class_id, x1, y1, x2, y2 in spots.scene((video, number))[1]:
            box = [2 * x1, 2 * y1, 2 * (x2 - x1), 2 * (y2 - y1)]
            annotations.append({"id": len(annotations), "image_id": place, "category_id": 7 - class_id, "bbox": box})
    classes = [{"id": 7, "name": "red"}, {"id": 6, "name": "blue"}]
    (truth := tmp_path / "gt.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": classes})
    )
    options = {"model": spots.model(spots.brittle), "changes": ["brightness=0.5", "rotation=90"]}
    ours, theirs = (measure_robustness(labelled, truth=it, **options).results for it in (truth, None))
    assert [cell["classes"] for cell in ours] == [cell["classes"] for cell in theirs]


def test_without_labels_it_is_agreement_on_a_sample(tmp_path):
    videos = spots.write_videos(tmp_path, videos=3, frames=8)
    result = measure_robustness(videos, spots.model(spots.brittle), changes="brightness=0.5", frames=12)
    assert (result.frames, result.groups, result.to_json()["against"]) == (12, 3, "unchanged_detections")
    assert (result.results[0]["precision"], result.results[0]["recall"]) == (24 / 60, 1)
    assert "No labels were used, so all figures are of agreement" in result.answer[0]


def test_a_function_in_a_file_may_move_the_animals(labelled, tmp_path):
    (file := tmp_path / "a=b.py").write_text(
        "def crop(frame, px):\n    frame[0, 0] = 0\n    return frame[:, int(px):], [(1, 0, -px), (0, 1, 0)]"
    )
    (cell,) = measure_robustness(labelled, spots.model(), changes=f"{file}:crop=48").results
    assert (cell["change"], cell["labels"], cell["precision"], cell["recall"]) == ("crop", 12, 1, 1)
    with refusal("invalid_config", "has no function cut"):
        measure_robustness(labelled, spots.model(), changes=f"{file}:cut")


def test_a_new_set_up_is_placed_even_where_the_detector_is_blind(labelled, tmp_path):
    def detect(frame):
        """It is blind to small animals, and its boxes have one size."""
        found = [box for box in spots.perfect(frame, 60) if min(box[2] - box[0], box[3] - box[1]) in range(12, 24)]
        return [(x1 - 1, y1 - 1, x1 + 21, y1 + 21, 0.9, class_id) for x1, y1, _, _, _, class_id in found]

    frames = [spots.scene((video, 0))[0] for video in range(6)]
    for name, strength in [("brightness", 0.4), ("magnification", 0.5), ("brightness", 1)]:
        toy.write_clip(tmp_path / f"{strength}.avi", [change_frame(it, name, strength).pixels for it in frames])
    toy.write_clip(tmp_path / "empty.avi", [np.full_like(frames[0], 120)] * 2)
    changes = ["brightness=0.3,0.8", "magnification=0.7"]
    dark, small, same, empty = measure_robustness(labelled, spots.model(detect), changes=changes, new=tmp_path).new
    assert dark.strengths["brightness"] == pytest.approx(0.4, abs=0.02) and dark.statuses["brightness"] == "between"
    assert small.strengths["magnification"] == pytest.approx(0.5, abs=0.15)
    assert small.statuses["magnification"] == "beyond" and set(same.statuses.values()) == {"holds"}
    assert empty.strengths == {"brightness": pytest.approx(1, abs=0.1), "defocus": None, "magnification": None}


@pytest.mark.parametrize("is_project", [False, True])
def test_some_of_the_labelled_frames_give_what_those_frames_alone_give(labelled, tmp_path, is_project, no_figures):
    (some := tmp_path / "some").mkdir()
    for path in labelled.iterdir():
        if not path.stem.endswith("_0"):
            shutil.copy(path, some)
    source = spots.write_videos(tmp_path / "videos", tmp_path / "labels") if is_project else labelled
    options = {"model": spots.model(spots.brittle), "changes": ["brightness=0.5", "magnification=0.625"]}
    result = measure_robustness(source, frames=6, **options)
    assert (result.frames, result.groups) == (6, 6) and "among its 12 labelled frames" in result.to_json()["methods"]
    assert result.results == measure_robustness(some, **options).results


def test_a_darker_recording_of_16_bits_is_placed_as_darker(labelled, tmp_path):
    """At a quarter of the light, a 12-bit camera's values would pass for those of a 10-bit one."""
    for folder, gain in (("tested", 16), ("dark", 4), ("other", 256)):
        (tmp_path / folder).mkdir()
        for path in labelled.glob("*.png"):
            cv2.imwrite(str(tmp_path / folder / path.name), cv2.imread(str(path)).astype(np.uint16) * gain)
    options = {"model": spots.model(), "changes": "brightness=0.25", "new": [tmp_path / "dark", tmp_path / "other"]}
    result = measure_robustness(tmp_path / "tested", **options)
    assert [it.strengths["brightness"] for it in result.new] == [pytest.approx(0.25, abs=0.02), None]
    assert "0:4095" in result.warnings[-2] and "The brightness of other is not measured" in result.warnings[-1]
    assert [it.strengths["brightness"] for it in measure_robustness(labelled, **options).new] == [None, None]


def test_a_sweep_that_was_stopped_goes_on_and_never_uses_what_is_out_of_date(tmp_path, monkeypatch, no_figures):
    for index in range(0, 24, 4):
        lab.write_image(tmp_path / "frames" / f"clip_{index}.png", lab.scenes()[index].image)
    model = whybox.load_model(lab.DETECTOR)
    detect_many, seen = type(model.adapter).detect_many, []
    monkeypatch.setattr(type(model.adapter), "detect_many", lambda it, some: seen.extend(some) or detect_many(it, some))

    def sweep(model, out=tmp_path / "out", **options):
        seen.clear()
        return measure_robustness(tmp_path / "frames", model, changes="brightness=0.5,0.7", out=out, **options).results

    def stop(what, done, total):
        if done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(model, progress=stop)
    resumed = sweep(model)
    assert len(seen) == 18 - 10 and resumed == sweep(model, out=None)
    lab.write_image(tmp_path / "frames" / "clip_0.png", lab.scenes()[1].image)
    assert sweep(model) and len(seen) == 3
    assert sweep(whybox.load_model(lab.DETECTOR, conf=0.5)) and len(seen) == 18
    (tmp_path / "out" / ".robustness-cache" / "detections-1.sqlite").write_bytes(b"damaged" * 100)
    with refusal("output_failed", "remove the file"):
        sweep(model)


def test_two_functions_of_one_name_share_no_detections(labelled, tmp_path, no_figures):
    detectors = [spots.model(lambda frame, count=count: spots.perfect(frame)[:count]) for count in (2, 1)]
    recalls = [
        measure_robustness(labelled, it, changes="mirror", out=tmp_path).results[0]["recall"] for it in detectors
    ]
    assert recalls == [1, 0.5]


def test_the_command_writes_a_page_that_a_supplement_can_use(tmp_path):
    for index in range(12):
        lab.write_image(tmp_path / "b" / f"fly{index % 6}_{index}.png", lab.scenes()[index].image)
    lab.label(tmp_path / "b")
    weights = shutil.copy(lab.DETECTOR, tmp_path / "a&b.onnx")
    out = tmp_path / "結果"
    done = cli("robustness --json --change brightness=0.1,0.9", tmp_path / "b", "--model", weights, "--out", out)
    document = json.loads(done.stdout)
    assert [(cell["change"], cell["strength"]) for cell in document["results"]] == [
        ("brightness", 0.1),
        ("brightness", 0.9),
    ]
    assert all({*FIGURES} <= its.keys() for cell in document["results"] for its in (cell, *cell["classes"].values()))
    html = (out / "robustness.html").read_text("utf-8")
    assert html.index("a&amp;b.onnx fails under 1 of 1 change") < html.index("<img") < html.index("We tested the")
    assert whybox.hashes.file_sha256(weights) in html and "confidence threshold 0.25" in html
    assert "input size 320×320 px" in html
    assert str(tmp_path) not in html and "a&b" not in html
    for name in ("curves", "examples"):
        starts = [(out / f"robustness_{name}.{kind}").read_bytes()[:4] for kind in ("png", "pdf", "svg")]
        assert starts == [b"\x89PNG", b"%PDF", b"<?xm"]
    rows = [row for row in toy.read_rows(out / "robustness.csv") if not row["class_name"]]
    assert float(rows[2]["recall"]) == document["results"][1]["recall"]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"tolerance": 10}, "invalid_config", "between 0 and 1"),
        ({"frames": 0}, "invalid_config", "from 1"),
        ({"truth": ".", "labels": False}, "invalid_config", "not both"),
        ({"model": None}, "invalid_config", "--model"),
        ({"new": "absent.mp4"}, "missing_data", "absent.mp4"),
        ({"model": spots.model(lambda frame: [])}, "missing_data", "finds none of the labels"),
        ({"model": spots.model(lambda frame: []), "labels": False}, "missing_data", "finds nothing"),
        ({"model": spots.model(lambda frame: [(0, 0, 9, 9, np.nan, 0)])}, "non_finite", "fly0_0.png"),
    ],
)
def test_bad_input_is_refused(labelled, options, code, cause):
    with refusal(code, cause):
        measure_robustness(labelled, **{"model": spots.model(), "changes": "grey", **options})


def test_no_file_of_the_user_is_replaced_and_no_frame_is_dropped_in_silence(tmp_path):
    folder, model = spots.write_folder(tmp_path / "frames", videos=1), spots.model()
    with refusal("invalid_config", "would be taken for frames"):
        measure_robustness(folder, model, out=folder)
    for name in ("robustness_curves.pdf", "robustness.csv"):
        (tmp_path / name).write_text("my own")
        with refusal("invalid_config", f"{name} is not an earlier result"):
            measure_robustness(folder, model, out=tmp_path)
    (folder / "fly0_1.txt").unlink()
    with refusal("missing_data", "No label file"):
        measure_robustness(folder, model)
    videos = spots.write_videos(tmp_path / "videos", tmp_path / "videos", videos=2)
    (videos / "fly1_0.txt").rename(videos / "fly7_0.txt"), (videos / "fly1_1.txt").unlink()
    warnings = " ".join(measure_robustness(videos, model, changes="grey").warnings)
    assert "the labels fly7_0" in warnings and "has a label file: fly1.avi" in warnings and "not images" not in warnings
    (videos / "fly1.avi").unlink()
    assert "the labels fly7_0" in " ".join(measure_robustness(videos, model, changes="grey").warnings)
    (videos / "fly0_9.txt").write_text("")
    with refusal("invalid_config", "has no frame 9"):
        measure_robustness(videos, model, changes="grey")


def test_the_fly_detector_fails_in_the_dark_and_at_half_size_but_not_with_blur(flies, yolov5n, tmp_path):
    for image in sorted((flies / "labelled").glob("*.jpg"))[::12]:
        shutil.copy(image, tmp_path), shutil.copy(image.with_suffix(".txt"), tmp_path)
    result = measure_robustness(tmp_path, yolov5n, changes=["brightness=0.5", "magnification=0.5", "blur=2"])
    dark, small, blurred = result.results
    assert dark["classes"]["copulation"]["precision"] < 0.15 and small["recall"] < 0.1
    assert blurred["status"] == "holds"
