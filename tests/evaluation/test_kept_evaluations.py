"""Evaluations that a project keeps, and the labelled folders that it remembers."""

import json
import shutil

import numpy as np
import pytest

import whybox
from support.labels import BOX, ELSEWHERE, write_coco, write_folder
from support.study import cli, refusal
from support.toy_study import write_video
from whybox.demo._project import DETECTOR
from whybox.hashes import file_sha256
from whybox.media import open_media
from whybox.study.kept import kept_results
from whybox_evaluation import (
    LabelFolder,
    add_labelled_folder,
    evaluate,
    forget_labelled_folder,
    grab,
    labelled_folders,
    open_evaluation,
)


@pytest.fixture
def root(tmp_path):
    """Six videos in two groups. Each has a labelled frame, and only the first is missed."""
    root = whybox.init_project(tmp_path / "study").root
    files = {"classes.txt": "fly"}
    for n in range(6):
        whybox.add_files(root, write_video(tmp_path / f"v{n}.avi", 3, shade=30 * n), unit=f"m{n}", group="ab"[n % 2])
        files |= {f"v{n}_0.txt": f"0 {BOX}", f"v{n}_0_yolo.txt": f"0 0.9 {BOX if n else ELSEWHERE}"}
    write_folder(root / "evaluation" / "data", files, [f"v{n}_0.png" for n in range(6)])
    return root


def test_a_kept_evaluation_opens_whole_after_the_project_has_moved(root, tmp_path):
    other = write_folder(tmp_path / "other", {f"v{n}_0_yolo.txt": f"0 0.9 {BOX}" * (n != 3) for n in range(6)})
    made = evaluate(root, compare=other)
    (kept,) = kept_results(root.rename(tmp_path / "moved"), "evaluation")
    opened = open_evaluation(kept)
    assert kept.result_id == made.kept.result_id and kept.out_of_date() == []
    assert (kept.settings["folder"], kept.settings["groups"]) == ("evaluation/data", ["a", "b"])
    assert opened.to_json() == json.loads(json.dumps(made.to_json())) and opened.recall == 5 / 6
    assert opened.errors == made.errors and opened.suspect_labels() == made.suspect_labels()
    changes = opened.error_changes["other"]
    assert [it.image for it in changes.mended] == ["v3_0.png"] and {it.image for it in changes.added} == {"v0_0.png"}
    assert opened.picture(opened.errors[0]).startswith(b"\xff\xd8")


@pytest.mark.parametrize(
    ("files", "images", "reason"),
    [
        ({"v1_0.txt": f"0 {ELSEWHERE}"}, [], "The labels have changed: v1_0.txt"),
        ({"v1_1.txt": ""}, ["v1_1.png"], "The labels have changed: v1_1.txt"),
        ({"v1_0_yolo.txt": ""}, [], "The saved predictions have changed"),
        ({"v1_0.png": b"other"}, [], "The images have changed"),
        ({"classes.txt": "bee"}, [], "The class names have changed"),
        ({}, ["v1_2.png"], None),
    ],
)
def test_it_says_why_it_is_out_of_date(root, files, images, reason):
    kept = evaluate(root, skip_unlabelled=True).kept
    write_folder(root / "evaluation" / "data", files, images)
    assert reason in " ".join(kept.out_of_date()) if reason else not kept.out_of_date()
    assert any("out of date" in warning for warning in open_evaluation(kept).warnings) == bool(reason)


def test_nothing_is_overwritten_and_the_command_keeps_it_too(root, tmp_path):
    first = evaluate(root).kept
    whybox.add_files(root, tmp_path / "v1.avi", group="a")
    assert first.out_of_date() == ["The table of animals has changed."]
    cli("evaluate", root, "--no-keep")
    assert len(kept_results(root)) == 1
    write_folder(root / "evaluation" / "data", {"v0_0.txt": f"0 {ELSEWHERE}"})
    said = cli("evaluate", root).stdout
    second, earlier = kept_results(root)
    assert second.result_id in said and (second.document()["recall"], earlier.document()["recall"]) == (1, 5 / 6)
    assert second.settings["labels_sha256"] != first.settings["labels_sha256"]


def test_a_project_that_cannot_be_written_still_gives_the_figures(root):
    (root / "validation").write_text("in the way")
    result = evaluate(root)
    assert result.kept is None and result.recall == 5 / 6 and "could not keep" in result.warnings[-1]


def test_labels_of_a_projects_videos_are_evaluated_with_the_weights_named(root, tmp_path):
    weights = shutil.copyfile(DETECTOR, tmp_path / "best.onnx")
    labels = write_folder(tmp_path / "arenas" / "labels", {"v1_2.txt": f"0 {BOX}", "v2_1.txt": ""})
    result = evaluate(root, truth=labels, model=whybox.load_model(weights, conf=0.3))
    (model,) = result.kept.models
    assert (model.sha256, model.settings["conf_thresh"], result.to_json()["images"]) == (file_sha256(weights), 0.3, 2)
    assert result.kept.settings["again"] == str(labels)
    assert evaluate(root, groups="image").kept.settings["again"] is None
    copy = add_labelled_folder(root, labels.parent)
    assert [it.key for it in labelled_folders(root)][1:-1] == [copy.key] == ["evaluation/imported/arenas-labels"]
    with open_media(tmp_path / "v1.avi") as video:
        assert np.array_equal(LabelFolder(copy.path).pixels("v1_2.png"), video.read(2).pixels)
    write_folder(labels, {"v2_1.txt": f"0 {BOX}"})
    weights.write_bytes(b"trained again")
    assert result.kept.out_of_date() == [
        "The file of best.onnx has changed.",
        "The labels have changed: v2_1.txt.",
    ]
    assert add_labelled_folder(root, labels).key == f"{copy.key}-2" and (copy.path / "v2_1.txt").read_text() == ""


@pytest.mark.parametrize(("name", "cause"), [("w_0.txt", "no video of the project"), ("v1_9.txt", "v1_9.txt has no")])
def test_labels_without_their_frames_leave_nothing_behind(root, tmp_path, name, cause):
    with pytest.raises(whybox.WhyboxError, match=cause):
        add_labelled_folder(root, write_folder(tmp_path / "labels", {name: ""}))
    assert not (root / "evaluation" / "imported").exists() and len(labelled_folders(root)) == 2


def test_a_folder_is_remembered_and_forgotten(root, tmp_path):
    folder = write_folder(tmp_path / "ハエ", {"a.txt": ""}, ["a.png", "b.png"])
    added = add_labelled_folder(root, folder / "a.png")
    assert labelled_folders(root)[1] == added and (added.path, added.counts(), added.is_own) == (folder, (2, 1), False)
    forget_labelled_folder(root, added.key)
    assert len(labelled_folders(root)) == 2 and (folder / "a.txt").exists()
    shutil.rmtree(folder)
    folder.mkdir()
    with refusal("missing_data", "no images or labels"):
        add_labelled_folder(root, folder)


def test_a_new_subfolder_of_a_dataset_is_a_change(root, tmp_path):
    def add(day):
        write_folder(tmp_path / "set" / "images" / day, {}, [f"{day}.png"])
        write_folder(tmp_path / "set" / "labels" / day, {f"{day}.txt": f"0 {BOX}", f"{day}_yolo.txt": f"0 0.9 {BOX}"})

    add("monday")
    (tmp_path / "set" / "data.yaml").write_text("val: images\nnames: [fly]\n")
    kept = evaluate(tmp_path / "set", project=root).kept
    assert kept.out_of_date() == []
    add("tuesday")
    assert "The labels have changed: tuesday/." in kept.out_of_date()


def test_a_removed_frame_takes_its_labels_along_and_comes_back(root):
    kept = evaluate(root).kept
    earlier = write_folder(root / "evaluation" / "results" / "mdl-001-0a1b2c3d", {"index.html": ""})
    listed = [item.id for item in whybox.list_items(root, "evaluation")]
    assert listed == [f"validation/{kept.result_id}", earlier.relative_to(root).as_posix()]
    frame = "evaluation/data/v0_0.png"
    assert [item.id for item in whybox.plan_removal(root, frame).affected] == listed[:1]
    whybox.remove(root, frame)
    assert kept.out_of_date() and evaluate(root, keep=False).recall == 1
    whybox.undo_removal(root)
    assert not kept.out_of_date()


def test_frames_of_other_folders_are_not_picked(root, tmp_path):
    data = root / "evaluation" / "data"
    assert grab(tmp_path / "v0.avi", tmp_path / "more", count=3, apart_from=[data]).frames == [1, 2]
    with refusal("missing_data", "already"):
        grab(tmp_path / "v0.avi", tmp_path / "more", apart_from=[data, tmp_path / "more"])


def test_a_class_with_labels_keeps_its_place_in_any_letter_case(tmp_path):
    folder = LabelFolder(write_folder(tmp_path, {"a.txt": f"0 {BOX}", "classes.txt": "Solo\nPair"}, ["a.png"]))
    with refusal("invalid_config", "Solo has labels"):
        folder.save_classes(["pair", "solo"])
    assert folder.save_classes(["solo", "pair", "Solo2"]) == folder.classes()


def test_chosen_frames_are_left_out_with_the_labels_of_coco(tmp_path):
    box = {"bbox": [10, 10, 20, 20]}
    found = [{**box, "image_id": 1, "score": 0.9, "bbox": [50, 50, 9, 9]}, {**box, "image_id": 2, "score": 0.8}]
    files = write_coco(tmp_path, [box, {**box, "image_id": 2}], found, images=(1, 2))
    record = json.dumps({"version": 1, "frames": {"1.png": {}}})
    images = write_folder(tmp_path / "images", {"chosen-frames.json": record}, ["1.png", "2.png"])
    results = [evaluate(images, **files, with_chosen=counted).to_json() for counted in (False, True)]
    assert [(it["images"], it["precision"], it["recall"]) for it in results] == [(1, 1, 1), (2, 0.5, 0.5)]
