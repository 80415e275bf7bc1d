import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from support.labels import BOX, voc, write_folder
from whybox import WhyboxError
from whybox.geometry import polygon_iou
from whybox_evaluation import Change, Label, LabelFolder, evaluate
from whybox_evaluation.labelling.changes import merge

PRECISE = "1 0.123456789012 5e-1 .1 0.25"
NEW, NEW_LINE = Label(0, (150, 25, 20, 10, 0)), "0 0.750000 0.250000 0.100000 0.100000"


def opened(tmp_path, files=None, images=("a.png",)):
    return LabelFolder(write_folder(tmp_path, files or {}, images))


def shifted(label, dx):
    return replace(label, box=(label.box[0] + dx, *label.box[1:]), line=None)


def test_lines_are_yolos_and_untouched_ones_keep_their_numbers(tmp_path):
    folder = opened(tmp_path, {"a.txt": f"\ufeff0 {BOX}\r\n\r\n{PRECISE}\r\n".encode("utf-16")})
    first, _ = folder.read("a.png").labels
    assert first.box == pytest.approx((100, 50, 40, 20, 0))
    turned = Label(1, (100, 50, 40, 20, math.pi / 2), rotated=True)
    sheet = folder.save("a.png", [Change(first, NEW), Change(new=turned)])
    obb = "1 0.550000 0.300000 0.550000 0.700000 0.450000 0.700000 0.450000 0.300000"
    assert (tmp_path / "a.txt").read_bytes() == f"{NEW_LINE}\n{PRECISE}\n{obb}\n".encode()
    assert sheet.written == [NEW_LINE, obb] and "upright and rotated" in sheet.warnings[0]


def test_a_rotated_box_comes_back_as_it_was_also_if_the_edge_cut_a_corner(tmp_path):
    folder, random = opened(tmp_path), np.random.default_rng(0)
    boxes = [(14, 50, 40, 10, 0.6), *map(tuple, random.uniform((40, 30, 5, 5, -3), (160, 70, 40, 40, 3), (30, 5)))]
    labels = folder.save("a.png", [Change(new=Label(0, box, True)) for box in boxes]).labels
    assert "0.000000" in labels[0].line
    np.testing.assert_allclose([label.box for label in labels], boxes, atol=2e-3)
    assert polygon_iou(labels[0].box, boxes[0]) > 0.9999


def test_only_an_explicit_mark_makes_an_empty_file(tmp_path):
    folder, path = opened(tmp_path), tmp_path / "a.txt"
    assert not folder.read("a.png").labelled and not folder.save("a.png", []).labelled
    assert not folder.save("a.png", [Change(new=NEW), Change(old=NEW)]).labelled and not path.exists()
    assert folder.save("a.png", [Change(new="empty")]).labelled and path.read_bytes() == b""
    folder.save("a.png", [Change("empty", NEW)])
    assert "not marked as empty" in folder.save("a.png", [Change(new="empty")]).conflicts[0]
    assert path.read_text() == f"{NEW_LINE}\n"
    assert not folder.save("a.png", [Change(old=NEW)]).labelled and not path.exists()


def test_two_editors_of_one_box_keep_both_versions_and_are_told(tmp_path):
    one, other = opened(tmp_path, {"a.txt": f"0 {BOX}\n"}), LabelFolder(tmp_path)
    (label,) = one.read("a.png").labels
    assert not one.save("a.png", [Change(label, shifted(label, 2))]).conflicts
    sheet = other.save("a.png", [Change(label, shifted(label, -2))])
    assert [round(kept.box[0]) for kept in sheet.labels] == [102, 98]
    assert sheet.conflicts and sheet.contested == [sheet.labels[1].line] and "nearly coincide" in sheet.warnings[0]


def test_many_editors_at_once_lose_nothing(tmp_path):
    opened(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: LabelFolder(tmp_path).save("a.png", [Change(new=replace(NEW, class_id=n))]), range(12)))
    assert sorted(label.class_id for label in LabelFolder(tmp_path).read("a.png").labels) == list(range(12))


def test_changes_that_are_sent_again_give_the_same_labels():
    random = np.random.default_rng(0)
    for _ in range(500):
        states, changes = [["a", "b"]], []
        for number in range(6):  # as an editor makes them, with undo
            now = states[-1]
            old = random.choice([None, *now])
            new = random.choice([None, f"new {number}", *sorted({line for state in states for line in state} - {*now})])
            states.append([line for line in [*now, new] if line not in (None, old)])
            changes.append((old, new))
        for arrived in states:
            assert sorted(merge(arrived or None, changes).lines or ()) == sorted(states[-1])


def test_a_late_copy_of_a_change_is_not_applied_again(tmp_path):
    folder, add = opened(tmp_path), Change(new=NEW, id="1")
    folder.save("a.png", [add, Change(NEW, shifted(NEW, 9), id="2")])
    assert [round(label.box[0]) for label in folder.save("a.png", [add]).labels] == [159]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.txt": "0 320 240 50 40\n"}, "line 1"),
        ({"a.txt": "notes on this frame"}, "not a number"),
        ({"a.txt": f"0 {BOX}\r" * 2001}, "too many"),
        ({"a.xml": voc(("fly", 1, 1, 9, 9, 0))}, "VOC"),
    ],
)
def test_labels_that_cannot_be_read_are_never_replaced(tmp_path, files, words):
    folder = opened(tmp_path, files)
    for change in (Change(new=NEW), Change(new="empty")):
        with pytest.raises(WhyboxError, match=words):
            folder.save("a.png", [change])
    assert {path.name: path.read_bytes().decode() for path in tmp_path.glob("a.[tx]*")} == files


@pytest.mark.parametrize(
    "label",
    [
        Label(0, None),
        Label(-1, NEW.box),
        Label(0, (math.nan, 1, 1, 1, 0)),
        Label(0, (900, 1, 5, 5, 0)),
        replace(NEW, line="x"),
    ],
)
def test_a_bad_label_is_refused_before_anything_is_written(tmp_path, label):
    with pytest.raises(WhyboxError):
        opened(tmp_path, {"a.txt": PRECISE}).save("a.png", [Change(new=label)])
    assert (tmp_path / "a.txt").read_text() == PRECISE


def test_a_full_disk_leaves_the_file_whole_and_the_change_can_be_repeated(tmp_path, monkeypatch):
    folder, change = opened(tmp_path, {"a.txt": PRECISE}), Change(new=NEW, id="1")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(WhyboxError, match="No space"):
        patch.setattr(os, "fsync", full)
        folder.save("a.png", [change])
    assert (tmp_path / "a.txt").read_text() == PRECISE
    assert len(folder.save("a.png", [change]).labels) == 2


def test_a_tree_in_the_order_of_its_frames_and_nothing_outside_it(tmp_path):
    images = ["images/val/v_10.png", "images/val/v_9.png", "other.png"]
    folder = opened(tmp_path, {"labels/val/v_10.TXT": PRECISE}, images)
    folder.save("val/v_9.png", [Change(new="empty")])
    folder.save("val/v_10.png", [Change(new=NEW)])
    assert [(item.image, item.boxes) for item in folder.images()] == [("val/v_9.png", 0), ("val/v_10.png", 2)]
    assert sorted(path.name for path in (tmp_path / "labels/val").iterdir()) == ["v_10.TXT", "v_9.txt"]
    with pytest.raises(WhyboxError, match="has no image"):
        folder.save("../other.png", [Change(new=NEW)])


def test_classes_can_be_added_and_renamed_but_not_moved_under_their_labels(tmp_path):
    folder = opened(tmp_path, {"classes.txt": "求愛\r\n交尾\r\n".encode("cp932"), "a.txt": PRECISE})
    refused = {"has labels": ["交尾", "求愛"], "its place": ["求愛"], "of its own": ["a", "a"], "1 to": []}
    for words, names in refused.items():
        with pytest.raises(WhyboxError, match=words):
            folder.save_classes(names)
    folder.save_classes(["求愛", " mating ", "solo"], before=["求愛", "交尾"])
    with pytest.raises(WhyboxError, match="Another tab"):
        folder.save_classes(["求愛", "交尾", "wasp"], before=["求愛", "交尾"])
    assert (tmp_path / "classes.txt").read_bytes() == "求愛\nmating\nsolo\n".encode()


def test_a_models_box_stays_on_record_while_it_is_a_label(tmp_path):
    folder = opened(tmp_path, {"a_yolo.txt": f"0 0.9 {BOX}", "a.txt": PRECISE})
    _, taken = folder.save("a.png", [Change(new=replace(NEW, model="best.pt"))]).labels
    folder.save("a.png", [Change(taken, moved := shifted(taken, 20))])
    assert [label.model for label in LabelFolder(tmp_path).read("a.png").labels] == [None, "best.pt"]
    assert evaluate(tmp_path).warnings[0].startswith("1 label is model-labelled, by best.pt.")
    assert list(json.loads((tmp_path / "model-labelled.json").read_text())) == ["a.txt"]
    folder.save("a.png", [Change(old=moved)])
    assert evaluate(tmp_path).warnings == []


def test_images_without_labels_can_be_left_out(tmp_path):
    files = {"a.txt": f"0 {BOX}", "a_yolo.txt": f"0 0.8 {BOX}", "b_yolo.txt": f"0 0.9 {BOX}"}
    result = evaluate(write_folder(tmp_path, files, ["a.png", "b.png"]), skip_unlabelled=True)
    assert result.map == 1 and "1 of 2 images" in result.warnings[0]
    assert evaluate(tmp_path, allow_unlabelled=True).curves()["0"]["precision"] == [0.5, 0.5]
