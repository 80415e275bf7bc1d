import json

import pytest

from support.labels import BOX, ELSEWHERE, voc, write_coco, write_folder
from whybox import WhyboxError
from whybox_evaluation import evaluate

FOUND = {"a.txt": f"0 {BOX}\n", "a_yolo.txt": f"0 0.8 {BOX}\n"}


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff0 {BOX}\r\n\r\n",
        f"0 {BOX}\r\n".encode("utf-16"),
        f"\n\n0 {BOX}\r",
        "0.0\t.5  5E-1\xa0+0.2\u30000.20 ",
    ],
)
def test_labels_as_people_save_them(tmp_path, content):
    result = evaluate(write_folder(tmp_path, {**FOUND, "a.txt": content, "classes.txt": "\ufefffly \r\n\r\n"}))
    assert (result.classes, result.recall, result.warnings) == ({"fly": {"ap": 1, "ap50": 1}}, 1, [])


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("a.txt", "0 320 240 50 40", "pixel units"),
        ("a.txt", "0 0,5 0,5 0,2 0,2", "not a number"),
        ("a.txt", "# checked", "not a number"),
        ("a.txt", "0 nan 0.5 0.2 0.2", "not a number"),
        ("a.txt", "0 1e999 0.5 0.2 0.2", "not a number"),
        ("a.txt", "0 0.5 0.5 0.2", "number of fields"),
        ("a.txt", f"0 0.9 {BOX}", "number of fields"),
        ("a.txt", f"0.5 {BOX}", "class id"),
        ("a.txt", "0 0.5 0.5 -0.2 0.2", "negative"),
        ("a_yolo.txt", f"0 90 {BOX}", "confidence"),
        ("a_yolo.txt", f"0 {BOX}", "number of fields"),
    ],
)
def test_a_bad_line_is_an_error_with_its_place(tmp_path, name, line, words):
    with pytest.raises(WhyboxError, match=f"{name}, line 3: .*{words}"):
        evaluate(write_folder(tmp_path, {**FOUND, name: f"{FOUND[name]}\n{line}\n"}))


def test_japanese_class_names_and_a_label_of_an_unlisted_class(tmp_path):
    files = {**FOUND, "classes.txt": "求愛\r\n交尾\r\n".encode("cp932"), "a.txt": f"0 {BOX}\n2 {ELSEWHERE}"}
    result = evaluate(write_folder(tmp_path, files))
    assert (list(result.classes), result.map, result.recall) == (["求愛", "交尾"], 1, 0.5)
    assert "a.txt, line 2: class 2" in result.warnings[0]
    with pytest.raises(WhyboxError, match=r"classes\.txt, line 2"):
        evaluate(write_folder(tmp_path, {"classes.txt": "a\n\nb"}))


def test_an_empty_file_means_no_objects_and_a_missing_one_stops(tmp_path):
    write_folder(tmp_path, {**FOUND, "b_yolo.txt": f"0 0.9 {BOX}"}, ["a.png", "b.JPEG"])
    with pytest.raises(WhyboxError, match=r"b\.txt"):
        evaluate(tmp_path)
    assert evaluate(tmp_path, allow_unlabelled=True).map == 0.5
    assert evaluate(write_folder(tmp_path, {"b.txt": ""})).classes == {"0": {"ap": 0.5, "ap50": 0.5}}
    (tmp_path / "b_yolo.txt").unlink()
    with pytest.raises(WhyboxError, match=r"b_yolo\.txt"):
        evaluate(tmp_path)


def test_a_corner_outside_the_image_is_kept(tmp_path):
    box = "0.9 0.4 1.08 0.5 1.0 0.7 0.82 0.6"
    assert evaluate(write_folder(tmp_path, {"a.txt": f"0 {box}", "a_yolo.txt": f"0 0.9 {box}"})).map == 1


@pytest.mark.parametrize("given", ["", "images", "images/val", "labels/val"])
def test_a_tree_from_any_level(tmp_path, given):
    files = {"labels/val/a.txt": FOUND["a.txt"], "images/val/a_yolo.txt": FOUND["a_yolo.txt"], "classes.txt": "fly"}
    result = evaluate(write_folder(tmp_path, files, ["images/val/a.png"]) / given, ap="coco")
    coco = result.to_json()["coco"]
    assert (result.classes["fly"]["ap"], coco["ap_small"], coco["ap_medium"]) == (1, 1, None)


def test_voc_labels_with_a_difficult_box(tmp_path):
    labels = voc(("solo", 80, 40, 120, 60, 0), ("solo", 10, 5, 30, 15, 1), ("pair", 0, 50, 20, 90, 0))
    write_folder(tmp_path, {"a.xml": labels, "a_yolo.txt": f"0 0.9 {ELSEWHERE}\n0 0.8 {BOX}"})
    with pytest.raises(WhyboxError, match="--classes"):
        evaluate(tmp_path)
    result = evaluate(write_folder(tmp_path, {"classes.txt": "solo\npair"}), ap="voc11")
    assert (result.classes["solo"]["ap"], result.classes["pair"]["ap"], result.precision) == (1, 0, 1)
    with pytest.raises(WhyboxError, match=r"a\.xml, line 3: <xmin>"):
        evaluate(write_folder(tmp_path, {"a.xml": labels.replace(">80<", ">8,0<")}))


def test_names_that_look_alike_are_one_class(tmp_path):
    labels = voc(("ma\u0302le\xa0fly", 80, 40, 120, 60, 0), ("dirt", 0, 0, 9, 9, 0))
    result = evaluate(
        write_folder(tmp_path, {"a.xml": labels, "a_yolo.txt": f"0 0.9 {BOX}", "classes.txt": "mâle fly"})
    )
    assert result.classes == {"mâle fly": {"ap": 1, "ap50": 1}} and "line 4: class dirt" in result.warnings[0]


@pytest.mark.parametrize("flag", [True, 1, 1.0, "1"])
def test_the_spellings_of_a_crowd(tmp_path, flag):
    assert evaluate(**write_coco(tmp_path, [{"bbox": [0, 0, 9, 9], "iscrowd": flag}], [])).to_json()["labels"] == 0


def test_a_whole_file_of_predictions_goes_by_its_names(tmp_path):
    files = write_coco(tmp_path, [{"bbox": [0, 0, 9, 9]}], [], images=(1, 2), classes=(1, 2))
    whole = {
        "images": [{"id": 2, "file_name": "1.png"}, {"id": 1, "file_name": "2.png"}],
        "categories": [{"id": 2, "name": "c1"}],
        "annotations": [{"image_id": 2, "category_id": 2, "bbox": [0, 0, 9, 9], "score": 0.5}],
    }
    files["predictions"].write_text(json.dumps(whole), "utf-16")
    assert evaluate(**files).map == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image_id": 5}, "image_id 5"),
        ({"bbox": [0, 0, 9, 9, 1]}, "line 1.*bbox"),
        ({"bbox": [0, 0, -9, 9]}, "box 1.*negative"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "fractions"),
        ({"score": float("nan")}, "not valid JSON"),
    ],
)
def test_bad_coco_predictions(tmp_path, change, words):
    with pytest.raises(WhyboxError, match=words):
        evaluate(**write_coco(tmp_path, [{"bbox": [0, 0, 9, 9]}], [{"bbox": [0, 0, 9, 9], "score": 0.5, **change}]))


@pytest.mark.parametrize("unit", ["NA", "#N/A", "??", float("nan"), None])
def test_a_missing_value_is_no_animal(tmp_path, unit):
    folder = write_folder(tmp_path, {**FOUND, "units.csv": f"image,unit_id\na,{unit}\n"})
    for groups in (folder / "units.csv", {"a": unit}):
        with pytest.raises(WhyboxError, match="no unit_id for a"):
            evaluate(folder, groups=groups)
