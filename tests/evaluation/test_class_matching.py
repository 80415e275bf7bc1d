"""Classes go by their names. Where nothing names them, a numbering that does not fit stops the evaluation."""

import json
import shutil

import pytest

import whybox
from support.labels import BOX, ELSEWHERE, voc, write_coco, write_folder
from support.shared import SHARED, needs
from whybox import WhyboxError
from whybox.progress import listening
from whybox.store.yoru_config import read_yoru_config
from whybox_evaluation import evaluate, predict, predict_in_memory

SOLO = (80, 40, 120, 60)
PAIR = (10, 5, 30, 15)


@pytest.fixture
def model():
    return whybox.load_model(lambda frame: [(*SOLO, 0.9, 0), (*PAIR, 0.8, 1)], class_names=["solo", "pair"])


def swapped(folder, images=3, **files):
    """Labels in which `solo` is class 1."""
    labels = {f"{image}.txt": f"1 {BOX}\n0 {ELSEWHERE}" for image in range(images)}
    return write_folder(folder, labels | files, [f"{image}.png" for image in range(images)])


def test_the_fly_model_gets_its_figures_from_labels_in_another_order(flies, tmp_path):
    detector = whybox.load_model(flies / "models" / "yolo11n.pt")
    folder = tmp_path / "valid"
    folder.mkdir()
    for image in sorted((flies / "labelled").glob("*.jpg"))[::6]:
        shutil.copyfile(image, folder / image.name)
        lines = image.with_suffix(".txt").read_text().splitlines()
        write_folder(folder, {f"{image.stem}.txt": "".join(f"{1 - int(line[0])}{line[1:]}\n" for line in lines)})
    found = predict_in_memory(folder, detector)
    right = evaluate(folder, truth=flies / "labelled", predictions=found)
    with pytest.raises(WhyboxError, match="Another numbering"):
        evaluate(folder, predictions=found)
    write_folder(tmp_path, {"data.yaml": "val: ../valid\nnames: [Solo, Copulation]"})
    assert evaluate(tmp_path / "data.yaml", predictions=found).classes == right.classes
    assert right.map > 0.4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "Pair\r\nSOLO\r\n"),
        ("classes.txt", "Pair, Solo"),
        ("obj.names", "pair\nsolo\n\n"),
        ("_darknet.labels", "pair\nsolo"),
        ("data.yaml", "names: {1: solo, 0: pair}"),
        ("flies.yml", "nc: 2\nnames:\n- pair\n- solo"),
    ],
)
def test_classes_are_matched_by_name(tmp_path, model, name, text):
    result = evaluate(swapped(tmp_path, **{name: text}), model=model)
    assert (result.map, list(result.classes), result.warnings) == (1, ["solo", "pair"], [])


def test_letter_case_counts_where_it_tells_classes_apart(tmp_path):
    model = whybox.load_model(lambda frame: [(*SOLO, 0.9, 0), (*PAIR, 0.8, 1)], class_names=["wt", "WT"])
    assert evaluate(swapped(tmp_path / "yolo", **{"classes.txt": "WT\nwt"}), model=model).map == 1
    labels = {"a.xml": voc(("wt", *SOLO, 0), ("WT", *PAIR, 0))}
    assert evaluate(write_folder(tmp_path / "voc", labels, ["a.png"]), model=model).map == 1
    with pytest.raises(WhyboxError, match="Wt fits 2 classes"):
        evaluate(write_folder(tmp_path / "voc", {"a.xml": voc(("Wt", *SOLO, 0))}), model=model)


def test_a_class_that_the_model_lacks_does_not_take_the_place_of_another(tmp_path, model):
    result = evaluate(swapped(tmp_path, **{"classes.txt": "dirt\nsolo"}), model=model)
    assert (result.classes["solo"]["ap"], result.classes["pair"]["ap"], result.recall) == (1, None, 0.5)
    assert "class dirt is not among" in result.warnings[1]


def test_two_lists_of_the_labels_that_disagree(tmp_path, model):
    swapped(tmp_path, **{"classes.txt": "pair\nsolo", "data.yaml": "names: [solo, pair]"})
    with pytest.raises(WhyboxError, match=r"give different ids to pair, solo.*--classes"):
        evaluate(tmp_path, model=model)
    assert evaluate(tmp_path, model=model, classes=tmp_path / "classes.txt").map == 1


def test_saved_predictions_in_another_order_stop_until_they_are_named(tmp_path, model):
    folder = swapped(tmp_path / "data", **{"classes.txt": "pair\nsolo"})
    predict(folder, model)
    with pytest.raises(WhyboxError, match=r"say pair for solo \(3 of 3 found labels\).*--model-classes"):
        evaluate(folder)
    with pytest.raises(WhyboxError, match="Another numbering"):
        evaluate(folder, predictions=predict_in_memory(folder, model), compare=write_other(tmp_path / "other"))
    names = write_folder(tmp_path, {"model.yaml": "names: [solo, pair]"}) / "model.yaml"
    assert evaluate(folder, model_classes=names).map == 1


def write_other(folder):
    return write_folder(folder, {f"{image}_yolo.txt": f"1 0.9 {BOX}\n0 0.8 {ELSEWHERE}" for image in range(3)})


def test_a_model_that_really_confuses_two_classes_can_be_scored(tmp_path, model):
    swapped(tmp_path)
    with pytest.raises(WhyboxError, match="--same-class-ids"):
        evaluate(tmp_path, model=model)
    assert evaluate(tmp_path, model=model, same_class_ids=True).map == 0
    named = evaluate(write_folder(tmp_path, {"classes.txt": "solo\npair"}), model=model)
    assert named.map == 0
    assert "Either the model confuses these classes" in named.warnings[-1]


def test_a_model_that_calls_everything_one_class_is_only_weak(tmp_path):
    model = whybox.load_model(lambda frame: [(*SOLO, 0.9, 0), (*PAIR, 0.8, 0)], class_names=["solo", "pair"])
    result = evaluate(swapped(tmp_path, images=8), model=model)
    assert (result.recall, result.warnings) == (0.5, [])


def test_few_labels_only_warn(tmp_path, model):
    assert "Another numbering" in evaluate(swapped(tmp_path, images=1), model=model).warnings[0]


def test_two_rare_classes_that_are_swapped_beside_a_common_one(tmp_path):
    classes = [(1, 1)] * 30 + [(2, 3), (3, 2)] * 3
    labels = [{"bbox": [20 * n, 0, 9, 9], "category_id": true} for n, (true, _) in enumerate(classes)]
    found = [{**label, "category_id": said, "score": 0.5} for label, (_, said) in zip(labels, classes, strict=True)]
    with pytest.raises(WhyboxError, match="c3 for c2"):
        evaluate(**write_coco(tmp_path, labels, found, classes=(1, 2, 3)))


def test_roboflows_parent_category_with_the_name_of_the_class():
    folder = needs(SHARED / "files" / "roboflow-one-class")
    for labels in ({"folder": folder}, {"truth": folder / "_annotations.coco.json", "classes": folder / "classes.txt"}):
        result = evaluate(**labels, predictions=folder / "predictions")
        assert (result.classes, result.warnings) == ({"fly": {"ap": 1, "ap50": 1}}, [])


@pytest.mark.parametrize("used", [0, 1])
def test_a_namesake_without_labels_is_no_class(tmp_path, model, used):
    files = write_coco(tmp_path, [{"bbox": [80, 40, 40, 20], "category_id": used}], [], classes=(0, 1))
    files["truth"].write_text(files["truth"].read_text().replace('"c0"', '"Solo"').replace('"c1"', '"Solo"'))
    result = evaluate(write_folder(tmp_path, {}, ["1.png"]), truth=files["truth"], model=model)
    assert result.classes == {"Solo": {"ap": 1, "ap50": 1}}
    assert "class pair is not among" in result.warnings[0]


@pytest.mark.parametrize("count", ["nc: 3", "nc: 2", ""])
def test_a_blank_name_in_a_yoru_config_is_no_class(tmp_path, count):
    config = f"evaluate_data_dir: data\n{count}\nnames: [solo, pair, '']"
    files = {"config.yaml": config, "data/a.txt": f"1 {BOX}", "data/a_yolo.txt": f"0 0.9 {BOX}"}
    write_folder(tmp_path, files | {"data/classes.txt": "pair\nsolo\n\n"})
    assert read_yoru_config(tmp_path).class_names == {0: "solo", 1: "pair"}
    result = evaluate(tmp_path / "config.yaml")
    assert (list(result.classes), result.map, result.warnings) == (["solo", "pair"], 1, [])


def test_the_cap_and_the_fixed_thresholds_of_a_model_are_in_the_results(tmp_path, model):
    folder = swapped(tmp_path / "data", **{"classes.txt": "pair\nsolo"})
    model.adapter.max_det = 2
    model.adapter.options = model.adapter.options.model_copy(update={"max_det": 2})
    model.adapter.fixed_thresholds = "Its thresholds are fixed."
    result = evaluate(folder, model=model)
    assert "Its thresholds are fixed." in result.warnings[0]
    assert "reached its cap on 3 of 3 images (0.png, 1.png, 2.png)" in result.warnings[1]
    assert result.warnings[1].remedy.settings == ["max_det"]
    assert json.loads(json.dumps(result.to_json()))["model"]["max_det"] == 2
    assert "reached its cap" in result._repr_html_()
    assert "at most 2 detections" in repr(result)
    predict(folder, model)
    write_folder(folder, {"0_yolo.txt": ""})
    assert "cap on 2 of 3 images" in evaluate(folder, model=model, predicted=True).warnings[1]


def test_evaluate_says_the_cap_once(tmp_path, model):
    folder = swapped(tmp_path / "data", **{"classes.txt": "solo\npair"})
    model.adapter.max_det = 2
    said = []
    with listening(said.append):
        result = evaluate(folder, model=model)
        assert result.explain_errors(tmp_path / "errors").events
        assert said == []
        predict(folder, model)
    assert sum("More may be missing" in sentence for sentence in [*said, *result.warnings]) == 2


def test_the_tiles_of_a_model_are_in_the_summary(tmp_path, model):
    tiled = whybox.load_model(model.live, class_names=model.class_names, tile=(600, 800), tile_overlap=0.25)
    folder = swapped(tmp_path / "data", **{"classes.txt": "pair\nsolo"})
    assert "tiles of 800×600 px that overlap by 25%" in repr(evaluate(folder, model=tiled))
