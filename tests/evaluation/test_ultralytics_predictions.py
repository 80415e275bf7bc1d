"""Predictions as the installed Ultralytics saves them, scored beside its own figures."""

import shutil

import numpy as np
import pytest
import torch

from support.labels import write_folder
from support.shared import FLIES, needs
from support.ultralytics_models import open_with_vendor, undisturbed, vendor
from whybox import WhyboxError
from whybox_evaluation import evaluate


def validated(folder, weights, labels):
    """The vendor's figures on ten images. Its files are in `run`."""
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for image in sorted(needs(FLIES / "labelled").glob("*.jpg"))[::12]:
        shutil.copy(image, folder / "images")
        shutil.copy(FLIES / labels / f"{image.stem}.txt", folder / "labels")
    (folder / "set.yaml").write_text("train: images\nval: images\nnames: [copulation, solo]\n")
    saving = {"save_txt": True, "save_conf": True, "save_json": True, "project": folder, "name": "run"}
    with undisturbed(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(vendor("data.utils"), "check_font", lambda *_: None)  # it would download one
        model = open_with_vendor(needs(FLIES / "models" / weights))
        return model.val(data=str(folder / "set.yaml"), plots=False, device="cpu", workers=0, **saving).box


def scored_from_each_file(folder):
    results = [
        evaluate(folder / "images", predictions=folder / "run" / name) for name in ("labels", "predictions.json")
    ]
    assert [result.warnings for result in results] == [[], []]
    assert (
        results[0].map == pytest.approx(results[1].map) == evaluate(folder / "images", predictions=folder / "run").map
    )
    return results[0].to_json()


def test_val_gives_the_vendors_ap(tmp_path):
    """The vendor reads its curve at 101 recalls, and so gives 0.995 for a perfect one."""
    theirs = validated(tmp_path, "yolo11n.pt", "labelled")
    ours = scored_from_each_file(tmp_path)
    assert (ours["ap50"], ours["map"]) == pytest.approx((theirs.map50, theirs.map), abs=0.006)


def test_val_of_rotated_boxes(tmp_path):
    """The vendor matches by ProbIoU, which is higher than the IoU, so only the loose threshold compares."""
    theirs = validated(tmp_path, "yolo11n-obb.pt", "labels-rotated")
    assert scored_from_each_file(tmp_path)["ap50"] == pytest.approx(theirs.map50, abs=0.02)


@pytest.mark.parametrize("kind", ["detect", "track", "obb", "segment", "pose 2x2", "pose 2x3", "pose 17x3"])
def test_what_predict_saves(tmp_path, kind):
    """A hit, a miss and a hit on two labels give an AP of 1/2 + 1/2 × 2/3."""
    boxes = torch.tensor([[20, 20, 60, 40, 0.9, 0], [150, 10, 190, 30, 0.8, 0], [100, 60, 140, 90, 0.7, 0]])
    centres = (boxes[:, :2] + boxes[:, 2:4]) / 2
    parts = {"boxes": boxes}
    if kind == "track":
        parts["boxes"] = torch.column_stack([boxes[:, :4], torch.arange(1, 4), boxes[:, 4:]])
    elif kind == "obb":
        parts = {"obb": torch.column_stack([centres, boxes[:, 2:4] - boxes[:, :2], torch.full([3], 0.1), boxes[:, 4:]])}
    elif kind == "segment":
        parts["masks"] = torch.zeros(3, 100, 200)
        for notch, (mask, (x1, y1, x2, y2)) in enumerate(zip(parts["masks"], boxes[:, :4].int(), strict=True)):
            mask[y1:y2, x1:x2] = 1
            mask[y1 : y1 + notch, x1 : x1 + 5] = 0
    elif kind != "detect":
        count, size = map(int, kind.split()[1].split("x"))
        points = torch.rand(3, count, 3, generator=torch.Generator().manual_seed(0))
        points[..., :2] = centres[:, None] + 16 * (points[..., :2] - 0.5)
        parts["keypoints"] = points[..., :size]
    with undisturbed():
        result = vendor("engine.results").Results(np.zeros((100, 200, 3), np.uint8), "a.png", {0: "fly"}, **parts)
        result.save_txt(tmp_path / "with" / "a.txt", save_conf=True)
        result.save_txt(tmp_path / "without" / "a.txt")
    data = write_folder(tmp_path / "data", {"a.txt": "0 0.2 0.3 0.2 0.2\n0 0.6 0.75 0.2 0.3\n"}, ["a.png"])
    assert evaluate(data, predictions=tmp_path / "with").to_json()["ap50"] == pytest.approx(5 / 6)
    with pytest.raises(WhyboxError, match=r"a\.txt, line \d: .*confidence"):
        evaluate(data, predictions=tmp_path / "without")
