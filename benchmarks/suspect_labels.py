"""How well planted label errors are ranked, by whybox and by cleanlab's ObjectLab, from the same predictions.

    pip install --no-deps cleanlab termcolor
    python benchmarks/suspect_labels.py [labelled] [arenas] [coco]

5% of the labels get an error, of each kind alike: the label is removed, gets another class, or is moved by 20 to 50% of
its size and resized by up to a third. The figure is the average precision of a ranking of the images, where an image
is as suspect as its worst label, over 20 plantings. whybox's constants were chosen on `labelled` alone.

cleanlab trusts only predictions with a confidence over 0.95, which the fly detectors never reach. So it is also run
with that limit lowered to 0.5.
"""

import sys
import tempfile
from dataclasses import replace
from unittest import mock

import numpy as np
from cleanlab.object_detection import rank as objectlab
from fly_models import FLIES, labelled_arenas
from sklearn.metrics import average_precision_score

import whybox
from whybox_evaluation import evaluate
from whybox_evaluation.conventions import CONVENTIONS
from whybox_evaluation.scores import Scoring
from whybox_evaluation.suspects import suspects

PLANTINGS = 20
SHARE = 0.05


def planted(scoring, random):
    """The same predictions against labels with errors, and which images have one."""
    truth = scoring.matcher.truth
    truth = truth.take(np.flatnonzero(scoring.matcher.regular))
    rows = random.choice(len(truth), round(SHARE * len(truth)), replace=False)
    removed, swapped, moved = rows[0::3], rows[1::3], rows[2::3]
    class_ids = np.unique(truth.class_id)
    others = np.searchsorted(class_ids, truth.class_id[swapped]) + random.integers(1, len(class_ids), len(swapped))
    truth.class_id[swapped] = class_ids[others % len(class_ids)]
    turn = random.uniform(0, 2 * np.pi, len(moved))
    shift = random.uniform(0.2, 0.5, (len(moved), 1)) * np.column_stack([np.cos(turn), np.sin(turn)])
    zoom = random.uniform(0.75, 4 / 3, (len(moved), 2))
    size = truth.xywh[moved, 2:]
    truth.xywh[moved] += np.hstack([size * (shift + (1 - zoom) / 2), size * (zoom - 1)])
    dataset = replace(scoring.dataset, truth=truth.take(np.delete(np.arange(len(truth)), removed)))
    has_error = np.isin(np.arange(len(dataset.images)), truth.image[rows])
    return Scoring(dataset, scoring.matcher.found, CONVENTIONS["all-point"]), has_error


def by_whybox(scoring):
    suspicion = np.zeros(len(scoring.dataset.images))
    for suspect in suspects(scoring, 10**6):
        suspicion[suspect.image_index] = max(suspicion[suspect.image_index], suspect.suspicion)
    return suspicion


def by_cleanlab(scoring, confident):
    matcher = scoring.matcher
    truth, found = matcher.truth, matcher.found
    true_boxes, found_boxes = (np.hstack([it.xywh[:, :2], it.xywh[:, :2] + it.xywh[:, 2:]]) for it in (truth, found))
    scored = np.column_stack([found_boxes, found.score])
    labels, predictions = [], []
    for image in range(len(scoring.dataset.images)):
        labels.append({"bboxes": true_boxes[truth.image == image], "labels": matcher.true_slot[truth.image == image]})
        of_classes = np.empty(len(scoring.names), object)
        for slot in range(len(of_classes)):
            of_classes[slot] = scored[(found.image == image) & (matcher.slot == slot)]
        predictions.append(of_classes)
    with mock.patch.object(objectlab, "HIGH_PROBABILITY_THRESHOLD", confident):
        return -objectlab.get_label_quality_scores(labels, predictions, verbose=False)


def compare(title, scoring):
    random = np.random.default_rng(0)
    figures = []
    for _ in range(PLANTINGS):
        wrong, has_error = planted(scoring, random)
        rankings = [by_whybox(wrong), by_cleanlab(wrong, objectlab.HIGH_PROBABILITY_THRESHOLD), by_cleanlab(wrong, 0.5)]
        figures.append([average_precision_score(has_error, ranking) for ranking in rankings])
    print("|", " | ".join([title, *(f"{mean:.2f}" for mean in np.mean(figures, axis=0))]), "|", flush=True)


def main(sets):
    print("| Labels, model and threshold | whybox | cleanlab | cleanlab, trusting from 0.5 |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in (each for each in sets if each != "coco"):
            folder = FLIES / "labelled" if name == "labelled" else labelled_arenas(scratch)
            for weights in ("yolov5n", "yolov8n", "yolo11n"):
                for conf in (0.25, 0.01):
                    model = whybox.load_model(FLIES / "models" / f"{weights}.pt", conf=conf)
                    compare(f"{name}, {weights}, {conf}", evaluate(folder, model=model, ap="coco").scoring)
    if "coco" in sets:
        files = {key: FLIES.parent / "evaluation" / f"coco100-{key}.json" for key in ("truth", "predictions")}
        compare("100 images of COCO", evaluate(**files).scoring)


if __name__ == "__main__":
    main(sys.argv[1:] or ["labelled", "arenas", "coco"])
