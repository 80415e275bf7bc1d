"""Datasets as their tools export them. The folders in `exports` are the vendors' own; `make.py` says what they show."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import whybox
from support.labels import BOX, ELSEWHERE, voc, write_folder
from whybox import WhyboxError
from whybox.cli import program
from whybox_evaluation import LabelFolder, evaluate, predict

EXPORTS = Path(__file__).parent / "exports"
SOLO = (80, 40, 120, 60)
PAIR = (10, 5, 30, 15)
ROBOFLOW_YAML = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n\nnc: 2\nnames: ['pair', 'solo']\n"
BOTH = f"1 {BOX}\n0 {ELSEWHERE}\n"


@pytest.fixture(scope="module")
def model():
    """It has the classes in another order and letter case than the datasets."""
    return whybox.load_model(lambda frame: [(*SOLO, 0.9, 0), (*PAIR, 0.8, 1)], class_names=["Solo", "Pair"])


def counts(result):
    figures = result.to_json()
    return figures["images"], figures["labels"], figures["correct"], round(result.map, 6)


def outlines(folder, **options):
    """The corners of each label, in pixels."""
    nothing = whybox.load_model(lambda frame: [])
    errors = evaluate(folder, model=nothing, ap="coco", **options).errors
    return np.array([error.corners for error in errors])


def box_of(corners):
    return [*corners.min(axis=0), *corners.max(axis=0)]


def roboflow(folder, description=ROBOFLOW_YAML):
    labels = {"train/labels/t.txt": "", "valid/labels/a.txt": BOTH, "test/labels/z.txt": f"1 {BOX}"}
    images = ["train/images/t.png", "valid/images/a.png", "test/images/z.png"]
    return write_folder(folder, {"data.yaml": description, "README.roboflow.txt": "Flies", **labels}, images)


@pytest.mark.parametrize("export", sorted(path.name for path in EXPORTS.glob("[dl]*")))
def test_each_export_gives_its_three_labels(export, model, tmp_path):
    result = evaluate(EXPORTS / export, model=model)
    assert (counts(result), result.warnings) == ((2, 3, 3, 1), [])
    assert result.split == ("val" if export.startswith("datumaro") else None)
    predict(EXPORTS / export, model, out=tmp_path / "found")
    names = write_folder(tmp_path, {"names.txt": "solo\npair"}) / "names.txt"
    assert counts(evaluate(EXPORTS / export, predictions=tmp_path / "found", model_classes=names)) == (2, 3, 3, 1)
    if result.split:
        training = evaluate(EXPORTS / export, model=model, split="train")
        assert counts(training) == (1, 1, 1, 1)
        assert "If the model was trained on them" in training.warnings[0]


@pytest.mark.parametrize("given", ["", "data.yaml", "valid", "valid/images", "valid/labels"])
def test_roboflows_validation_split_is_scored(tmp_path, model, given):
    roboflow(tmp_path / "flies")
    write_folder(tmp_path, {"valid/labels/other.txt": ""}, ["valid/images/other.png"])  # where `../valid` leads
    result = evaluate(tmp_path / "flies" / given, model=model)
    assert (counts(result), result.split, result.warnings) == ((1, 2, 2, 1), "valid" if "valid" in given else "val", [])
    assert f"on 1 image in the split {result.split}" in repr(result)


def test_the_split_is_chosen_on_the_command_line(tmp_path):
    write_folder(roboflow(tmp_path), {"test/images/z_yolo.txt": f"1 0.9 {BOX}"})
    done = CliRunner().invoke(program, ["evaluate", str(tmp_path), "--split", "Test", "--json"])
    figures = json.loads(done.stdout)
    assert (figures["split"], figures["labels"], figures["map"]) == ("test", 1, 1)
    assert "Other splits: train, val." in figures["notes"][0]
    with pytest.raises(WhyboxError, match=r"no single split dev\. It has train, val, test"):
        evaluate(tmp_path, split="dev")
    with pytest.raises(WhyboxError, match="no single split test"):
        evaluate(tmp_path / "valid", split="test")


@pytest.mark.parametrize(
    "entries",
    [
        "path: /content/datasets/flies\nval: valid/images",
        "path: ../datasets/flies\nvalidation: valid/images\ntest:",
        "val: /content/drive/flies/valid/images",
        "val: C:\\Users\\求愛\\flies\\valid\\images",
        "val: [valid/images]",
        "val: list.txt",
        "val: valid/images\ntask: segment",
    ],
)
def test_paths_as_people_write_them(tmp_path, model, entries):
    folder = roboflow(tmp_path / "ハエ 1", f"\ufeff{entries}\nnames:\n  1: solo\n  0: pair\n".replace("\n", "\r\n"))
    write_folder(folder, {"list.txt": '\r\n"D:\\old\\valid\\images\\a.png"\r\n\r\n'.encode("utf-16")})
    assert counts(evaluate(folder / "data.yaml", model=model)) == (1, 2, 2, 1)


def test_a_split_of_several_folders_with_a_background_image(tmp_path, model):
    roboflow(tmp_path, "val: [valid/images, test/images]\nnames: [pair, solo]")
    write_folder(tmp_path, {}, ["test/images/empty.png"])
    result = evaluate(tmp_path, model=model)
    assert counts(result)[:3] == (3, 3, 3)
    assert "1 of 3 images have no label file (test/images/empty.png)" in result.warnings[0]
    assert counts(evaluate(tmp_path, model=model, skip_unlabelled=True))[0] == 2


def test_a_missing_split_is_not_downloaded_or_replaced_by_another(tmp_path, model):
    script = f"download: |\n  open({str(tmp_path / 'ran')!r}, 'w')\n"
    shutil.rmtree(roboflow(tmp_path, ROBOFLOW_YAML + script) / "valid")
    with pytest.raises(WhyboxError, match=r"images of val are not at \.\./valid/images.*--split"):
        evaluate(tmp_path, model=model)
    assert not (tmp_path / "ran").exists()


def test_a_copy_of_a_dataset_is_scored_and_not_its_original(tmp_path, model):
    original = roboflow(tmp_path / "original", f"path: {tmp_path / 'original'}\nval: valid/images\nnames: [pair, solo]")
    copy = write_folder(shutil.copytree(original, tmp_path / "copy"), {"valid/labels/a.txt": f"1 {BOX}"})
    assert counts(evaluate(copy, model=model))[1] == 1


def test_training_images_are_never_scored_silently(tmp_path, model):
    same = roboflow(tmp_path / "same", "train: valid/images\nval: valid/images\nnames: [pair, solo]")
    assert "training split has 1 image of val too" in evaluate(same, model=model).warnings[0]
    assert "split train" in evaluate(same / "train" / "images", model=model).warnings[0]
    tree = shutil.copytree(EXPORTS / "datumaro-yolo_ultralytics", tmp_path / "tree")
    (tree / "data.yaml").unlink()
    assert counts(evaluate(tree, model=model, same_class_ids=True))[0] == 2
    assert "subfolder train count too" in "".join(evaluate(tree, model=model, split="all").warnings)
    assert len(LabelFolder(tree).images()) == 3


@pytest.mark.parametrize(
    "files",
    [
        {"obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/\n"}
        | {"obj.names": "pair\nsolo\n", "train.txt": "data/obj_train_data/a.png\n", "obj_train_data/a.txt": BOTH},
        {"data.yaml": "Train: Train.txt\nnames:\n  0: pair\n  1: solo\npath: .\n"}
        | {"Train.txt": "data/images/Train/a.png\n", "labels/Train/a.txt": BOTH},
    ],
)
def test_a_cvat_task_without_images_has_only_a_training_split(tmp_path, files):
    write_folder(tmp_path, {**files, "found/a_yolo.txt": f"1 0.9 {BOX}\n0 0.8 {ELSEWHERE}"})
    result = evaluate(tmp_path, predictions=tmp_path / "found")
    assert (counts(result), list(result.classes)) == ((1, 2, 2, 1), ["pair", "solo"])
    assert "If the model was trained on them" in result.warnings[0]


def test_a_listed_image_that_is_missing_stops(tmp_path, model):
    folder = shutil.copytree(EXPORTS / "datumaro-yolo", tmp_path / "copy")
    (folder / "obj_val_data" / "b.png").unlink()
    with pytest.raises(WhyboxError, match=r"lists images that are not in .*: b\."):
        evaluate(folder, model=model)


@pytest.mark.parametrize("file", ["datumaro-cvat/val.xml", "label-studio-json/result.json", "labelme/a.json"])
def test_an_empty_export_is_named(tmp_path, model, file):
    export, name = file.split("/")
    folder = write_folder(shutil.copytree(EXPORTS / export, tmp_path / export), {name: ""})
    with pytest.raises(WhyboxError, match=f"{name}, line 1: not valid"):
        evaluate(folder, model=model, allow_unlabelled=True)


def test_a_cameras_json_files_are_no_labels(tmp_path, model):
    write_folder(tmp_path, {"a.txt": f"0 {BOX}", "a.json": '{"gain": 2}', "b.json": '{"gain": 2}'}, ["a.png", "b.png"])
    assert counts(evaluate(tmp_path, model=model, skip_unlabelled=True)) == (1, 1, 1, 1)
    assert not any(image.problem for image in LabelFolder(tmp_path).images())


def test_roboflows_coco_and_voc_exports(tmp_path, model):
    categories = [{"id": 0, "name": "flies", "supercategory": "none"}]
    categories += [{"id": key, "name": name, "supercategory": "flies"} for key, name in ((1, "pair"), (2, "solo"))]
    labels = [{"image_id": 0, "category_id": 2, "bbox": [80, 40, 40, 20]}]
    coco = json.dumps({"categories": categories, "images": [{"id": 0, "file_name": "a.png"}], "annotations": labels})
    for name, text in {"_annotations.coco.json": coco, "a.xml": voc(("solo", *SOLO, 0))}.items():
        files = {"README.dataset.txt": "Flies", f"train/{name}": "never read", f"valid/{name}": text}
        result = evaluate(write_folder(tmp_path / name[0], files, ["train/a.png", "valid/a.png"]), model=model)
        assert (counts(result), result.split, len(result.classes), result.warnings) == ((1, 1, 1, 1), "valid", 2, [])


def test_what_a_folder_holds_besides_is_named(tmp_path, model):
    files = {"a.txt": f"0 {BOX}", "b.HEIC": "", "clip.mp4": "", "notes.csv": "", "Thumbs.db": ""}
    unread, below = evaluate(write_folder(tmp_path, files, ["a.png", "day 2/c.png"]), model=model).warnings
    assert "b.HEIC, clip.mp4, in" in unread
    assert "subfolders: day 2" in below
    export = write_folder(shutil.copytree(EXPORTS / "label-studio-coco", tmp_path / "coco"), {}, ["images/new.png"])
    assert "does not list them: 1 image (new.png)" in evaluate(export, model=model).warnings[0]
    assert all("not edited here" in image.problem for image in LabelFolder(export).images())


def test_cvats_shapes_and_subsets(tmp_path):
    shapes = (
        '<box label="a" xtl="80" ytl="40" xbr="120" ybr="60" rotation="36.86989764584402"/>'
        '<polygon label="a" points="10,5;30.5,8;20,15"/>'
        '<ellipse label="a" cx="50" cy="50" rx="20" ry="5" rotation="90"/>'
        '<mask label="a" rle="0, 12" left="3" top="4" width="4" height="3"/><points label="a" points="1,1"/>'
    )
    image = '<image name="frame_0" subset="{}" width="200" height="100">{}</image>'
    text = f"<annotations>{image.format('Train', '')}{image.format('Validation', shapes)}</annotations>"
    turned, *upright = outlines(write_folder(tmp_path, {"annotations.xml": text}, ["images/Validation/frame_0.png"]))
    assert turned == pytest.approx(np.array([(90, 30), (122, 54), (110, 70), (78, 46)]))  # cos 0.8, sin 0.6
    assert np.array([*map(box_of, upright)]) == pytest.approx(
        np.array([(10, 5, 30.5, 15), (45, 30, 55, 70), (3, 4, 7, 7)])
    )
    found = write_folder(tmp_path / "found", {"frame_0_yolo.txt": ""})
    assert "1 shape (points in frame_0)" in evaluate(tmp_path, predictions=found).warnings[0]
    with pytest.raises(WhyboxError, match="CVAT for video"):
        evaluate(write_folder(tmp_path, {"annotations.xml": '<annotations><track id="0"/></annotations>'}))


def test_cvats_rotation_counts_in_coco_and_voc_too(tmp_path):
    label = {"image_id": 1, "category_id": 1, "bbox": [80, 40, 40, 20], "attributes": {"rotation": 90.0}}
    coco = json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [label]})
    turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>"
    exports = {"annotations/instances_default.json": coco, "a.xml": voc(("a", *SOLO, 0)).replace("</object>", turn)}
    for (name, text), image in zip(exports.items(), ["images/default/a.png", "a.png"], strict=True):
        (corners,) = outlines(write_folder(tmp_path / name[-3:], {name: text}, [image]))
        assert box_of(corners) == pytest.approx([90, 30, 110, 70])


def test_label_studios_turned_boxes_uploads_and_open_tasks(tmp_path):
    value = {"x": 40, "y": 40, "width": 20, "height": 20, "rotation": 36.86989764584402, "rectanglelabels": ["a"]}
    done = {"result": [{"type": "rectanglelabels", "original_width": 200, "original_height": 100, "value": value}]}
    skipped = {"result": [], "was_cancelled": True}
    tasks = [
        {"data": {"image": "/data/local-files/?d=lab/b%201.png"}, "annotations": [skipped], "predictions": [done]},
        {"data": {"img": "/data/upload/3/0a1b2c3d-my_fly.png", "note": "dim"}, "annotations": [skipped, done]},
    ]
    write_folder(tmp_path, {"project-3-at-2025.json": json.dumps(tasks)}, ["my fly.png", "b 1.png"])
    with pytest.raises(WhyboxError, match=r"no annotation of lab/b 1\.png"):
        outlines(tmp_path)
    (corners,) = outlines(tmp_path, skip_unlabelled=True)
    assert corners == pytest.approx(np.array([(80, 40), (112, 64), (100, 80), (68, 56)]))
    tasks[1]["annotations"] = [done, done]
    with pytest.raises(WhyboxError, match="2 annotations"):
        outlines(write_folder(tmp_path, {"project-3-at-2025.json": json.dumps(tasks)}))


def test_labelmes_shapes(tmp_path):
    shapes = [
        {"label": "Fly", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
        {"label": "fly", "shape_type": "polygon", "group_id": 1, "points": [[10, 5], [12, 9], [11, 7]]},
        {"label": "fly", "shape_type": "polygon", "group_id": 1, "points": [[30, 15], [28, 9], [29, 7]]},
        {"label": "head", "shape_type": "point", "points": [[1, 1]]},
    ]
    write_folder(tmp_path, {"a.json": json.dumps({"shapes": shapes}), "a_yolo.txt": ""}, ["a.png"])
    assert [box_of(corners) for corners in outlines(tmp_path)] == [[45, 45, 55, 55], [*PAIR]]
    result = evaluate(tmp_path)
    assert list(result.classes) == ["Fly"]
    assert "point in a.json" in result.warnings[0]


POSE = f"{BOX} 0.45 0.5 0.55 0.52"


@pytest.mark.parametrize(
    ("line", "description", "options"),
    [
        (POSE, "kpt_shape: [2, 2]", {}),
        (f"{BOX} 0.45 0.5 2 0 0 0", "kpt_shape: [2, 3]", {}),
        (f"{BOX} 0.45 0.5 2 0 0 0", None, {}),
        (f"{BOX} 0.45 0.5 1", None, {}),
        (POSE, None, {"label_shape": "pose"}),
        ("0.4 0.5 0.5 0.4 0.6 0.5 0.55 0.6 0.45 0.6", "", {}),
        ("0.4 0.4 0.6 0.5 0.45 0.6 0.42 0.5", "task: segment", {}),
        ("0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6", None, {}),
    ],
)
def test_a_pose_or_a_polygon_gives_its_box(tmp_path, line, description, options):
    files = {"labels/val/a.txt": f"0 {line}\n0 {ELSEWHERE}", "images/val/a_yolo.txt": f"0 0.9 {BOX}\n0 0.8 {ELSEWHERE}"}
    if description is not None:
        files["data.yaml"] = f"val: images/val\nnames: [fly]\n{description}"
    write_folder(tmp_path, files, ["images/val/a.png"])
    for given in ("", "images/val"):
        assert counts(evaluate(tmp_path / given, **options)) == (1, 2, 2, 1)


@pytest.mark.parametrize(
    ("line", "description", "words"),
    [
        (POSE, "", "9 fields could be a rotated box or a polygon or a box with keypoints.*--label-shape"),
        (f"{BOX} 0 0 0.55 0.52", "", "9 fields could be"),
        (f"{POSE} 0.5 0.5", "", "11 fields could be a polygon or a box with keypoints"),
        (POSE, "names: [fly]\nkpt_shape: [2, 3]", "a line has 11"),
    ],
)
def test_a_line_that_nothing_decides_is_refused(tmp_path, line, description, words):
    files = {"a.txt": f"\n0 {line}", "a_yolo.txt": ""} | ({"data.yaml": description} if description else {})
    with pytest.raises(WhyboxError, match=f"a.txt, line 2: .*{words}"):
        evaluate(write_folder(tmp_path, files, ["a.png"]))


def test_random_polygons_give_the_boxes_of_ultralytics(tmp_path):
    to_boxes = pytest.importorskip("ultralytics.utils.ops").segments2boxes
    random = np.random.default_rng(0)
    polygons = [random.random((random.integers(3, 40), 2)).round(5) for _ in range(200)]
    labels = "".join(f"0 {' '.join(map(str, polygon.ravel()))}\n" for polygon in polygons)
    found = "".join(f"0 0.5 {' '.join(map(str, box))}\n" for box in to_boxes(polygons))
    assert counts(evaluate(write_folder(tmp_path, {"a.txt": labels, "a_yolo.txt": found}))) == (1, 200, 200, 1)


def test_random_rotated_boxes_that_the_edge_cuts_stay_rotated(tmp_path):
    from whybox.geometry import corners

    random = np.random.default_rng(1)
    for _ in range(100):
        box = (*random.random(2), *random.uniform(0.05, 0.4, 2), random.uniform(0, 3))
        line = " ".join(f"{number:.6f}" for number in np.clip(corners(box), 0, 1).ravel())
        assert evaluate(write_folder(tmp_path, {"a.txt": f"0 {line}", "a_yolo.txt": f"0 0.9 {line}"})).map == 1


@pytest.mark.parametrize(
    "file",
    [
        "datumaro-cvat/val.xml",
        "datumaro-yolo/obj.data",
        "datumaro-yolo_ultralytics/data.yaml",
        "datumaro-yolo_ultralytics/val.txt",
        "label-studio-json/result.json",
        "labelme/a.json",
    ],
)
def test_a_damaged_file_gives_figures_or_a_clear_error(tmp_path, model, file):
    export, name = file.split("/")
    folder = shutil.copytree(EXPORTS / export, tmp_path / export)
    text = (folder / name).read_text()
    random = np.random.default_rng(2)
    scraps = ["", "\0", "1e999", "-", "null", "[]", '"', "/", "..", "nan", "\n", "9" * 300]
    outcomes = set()
    for _ in range(40):
        start = random.integers(len(text))
        (folder / name).write_text(
            text[:start] + scraps[random.integers(len(scraps))] + text[start + random.integers(4) :]
        )
        try:
            outcomes.add(type(evaluate(folder, model=model).precision))
        except WhyboxError as error:
            outcomes.add(error.code)
    assert outcomes - {float} <= {"missing_data", "invalid_config"}
    assert outcomes - {float}


@pytest.mark.parametrize("parts", [["val"], ["val/day1", "val/day2"]], ids=["YORU", "several"])
def test_a_split_may_name_a_folder_above_images_and_labels(tmp_path, model, parts):
    description = "project_dir: C:/flies\ntrain: C:/flies/train/\nval: C:/flies/val/\nnames: [pair, solo, '']\n"
    labels = {f"{part}/labels/a.txt": BOTH for part in parts}
    write_folder(tmp_path, {"config.yaml": description, **labels}, [f"{part}/images/a.png" for part in parts])
    result = evaluate(tmp_path / "config.yaml", model=model)
    assert (counts(result), result.warnings) == ((len(parts), 2 * len(parts), 2 * len(parts), 1), [])


def test_several_descriptions_stop_only_where_they_differ(tmp_path, model):
    files = {f"{name}.yaml": f"val: images/{name}\nnames: [pair, solo]" for name in ("day1", "day2")}
    write_folder(tmp_path, {**files, "labels/day1/a.txt": BOTH}, ["images/day1/a.png"])
    assert counts(evaluate(tmp_path / "images/day1", model=model)) == (1, 2, 2, 1)
    with pytest.raises(WhyboxError, match="several datasets"):
        evaluate(tmp_path, model=model)
    write_folder(tmp_path, {"day2.yaml": "val: images/day2\nnames: [solo, pair]"})
    with pytest.raises(WhyboxError, match="several datasets"):
        evaluate(tmp_path / "images/day1", model=model)


def test_an_image_labelled_in_another_format_is_no_background(tmp_path, model):
    drawn = json.dumps({"shapes": [{"label": "solo", "points": [SOLO[:2], SOLO[2:]], "shape_type": "rectangle"}]})
    files = {"data.yaml": "val: .\nnames: [pair, solo]", "a.txt": BOTH, "b.txt": BOTH, "c.json": drawn}
    write_folder(tmp_path, files, ["a.png", "b.png", "c.png"])
    with pytest.raises(WhyboxError, match=r"two formats.*c\.json.*--skip-unlabelled"):
        evaluate(tmp_path, model=model)
    assert counts(evaluate(tmp_path, model=model, skip_unlabelled=True)) == (2, 4, 4, 1)


def test_a_dataset_that_is_not_found_is_pointed_to(tmp_path, model):
    roboflow(tmp_path / "export", 'val: "D:\\flies\\valid"\nnames: [pair, solo]')
    with pytest.raises(WhyboxError, match="It has the subfolders export"):
        evaluate(tmp_path, model=model)
    with pytest.raises(WhyboxError, match="single quotes"):
        evaluate(tmp_path / "export" / "data.yaml", model=model)
