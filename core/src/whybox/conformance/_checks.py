"""The checks. Each is named for what it demands, and skips what an adapter does not claim."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from unittest import SkipTest

import numpy as np

from whybox._identity.detector import check_detector
from whybox.adapter import Question
from whybox.conformance._network_checks import gradients, input_gradients, scrambled
from whybox.conformance._passes import Trial, require
from whybox.dense import NEAR_BOX_IOU
from whybox.detections import Detection, Prediction
from whybox.explainer._outcomes import judge
from whybox.explainer._scorer import NOOP
from whybox.geometry import box_iou, enclosing_boxes, iou
from whybox.settings import FIXED
from whybox.store.documents import plain

_SAME_PLACE_IOU = 0.5
_MANY = 16
"""Frames. An adapter may take its quick way only for so many."""


def well_formed(trial: Trial) -> None:
    """Boxes and scores are finite and in order, with the classes and candidates that the adapter declares."""
    _require_well_formed(trial, trial.detections)


def _require_well_formed(trial: Trial, detections: Sequence[Detection]) -> None:
    names = trial.adapter.class_names
    for found in detections:
        numbers = [*found.box, found.score, *(found.obb or ())]
        require(len(found.box) == 4 and np.isfinite(numbers).all(), f"{found} needs four finite sides and a score.")
        require(found.box[0] <= found.box[2] and found.box[1] <= found.box[3], f"{found} is not x1, y1, x2, y2.")
        require(
            not names or names.get(found.class_id) == found.class_name,
            f"Class {found.class_id}, {found.class_name!r}, is not in class_names.",
        )
        require(found.candidate or not trial.adapter.candidate_kind, "candidate_kind is set, but a detection has none.")
        if found.obb:
            encloses = np.allclose(found.box, enclosing_boxes(found.obb), atol=0.5)
            require(encloses, f"The box of {found} must enclose its obb, whose angle is in radians.")


def frame_pixels(trial: Trial) -> None:
    """Boxes are in frame pixels: they lie on the frame, and do not stay put when it is enlarged."""
    (height, width), box = trial.frame.shape[:2], np.array(trial.target.box)
    require(box_iou(box, (0, 0, width, height)) > 0, f"The box {trial.target.box} is off the {width}×{height} frame.")
    enlarged = [found.box for found in trial.detect(trial.frame.repeat(2, axis=0).repeat(2, axis=1))]
    stayed, followed = (any(box_iou(other, box * k) > _SAME_PLACE_IOU for other in enlarged) for k in (1, 2))
    require(
        followed or not stayed,
        "On a frame twice as large the box stays where it was. Give frame pixels, not fractions or input pixels.",
    )


def blank_frame(trial: Trial) -> None:
    """A blank frame of an odd shape is no error."""
    found = trial.detect(np.full((97, 131, 3), 200, np.uint8))
    require(isinstance(found, list), f"On a blank frame detect must return a list, not {found!r}.")
    _require_well_formed(trial, found)


def repeatable(trial: Trial) -> None:
    """One frame gives exactly one answer, whatever was seen in between."""
    trial.require_same("The same frame a second time", trial.detect(trial.frame), trial.detections, exact=True)


def predict_agrees(trial: Trial) -> None:
    """`predict` gives the detections of `detect`."""
    trial.require_same("predict against detect", trial.predictions[0].detections, trial.detections)


def batches(trial: Trial) -> None:
    """A frame's prediction does not depend on its batch, and the order is kept."""
    for together, alone in zip(trial.predict(trial.edits[:2]), trial.predictions, strict=False):
        trial.require_same("A frame in a batch against alone", together.detections, alone.detections)
        trial.require_same("The held candidate in a batch against alone", _held(together), _held(alone))


def many_frames(trial: Trial) -> None:
    """`detect_many` gives the detections of `predict` in order, on frames of one shape and of several."""
    trial.needs_own("detect_many")
    narrow = trial.frame[:, : -(-trial.frame.shape[1] * 3 // 4)]
    known = [(edit.apply(trial.frame), each) for edit, each in zip(trial.edits, trial.predictions, strict=True)]
    for pairs in ((known * _MANY)[:_MANY], [(narrow, trial.adapter.predict([narrow.copy()])[0]), known[0]]):
        found = trial.adapter.detect_many([frame.copy() for frame, _ in pairs])
        require(len(found) == len(pairs), f"detect_many gave {len(found)} lists for {len(pairs)} frames.")
        for together, (_, alone) in zip(found, pairs, strict=True):
            trial.require_same("detect_many against predict", together, alone.detections)
            require(_candidates(together) == _candidates(alone.detections), "detect_many gives other candidates.")


def _candidates(detections: Sequence[Detection]) -> set[int]:
    return {found.candidate.index for found in detections if found.candidate}


def _held(prediction: Prediction) -> list[Detection]:
    return [prediction.held] if prediction.held else []


def input_untouched(trial: Trial) -> None:
    """`detect` and `predict` do not write to the frames that they are given."""
    require(trial.predictions and not trial.writers, f"{' and '.join(sorted(trial.writers))} changed the frame.")


def declared_values(trial: Trial) -> None:
    """Detections carry all that `values` declares, and `confidence` is their score."""
    declared, classes = set(trial.adapter.values), len(trial.adapter.class_names)
    require("confidence" in declared, "values must include confidence.")
    for found in trial.detections:
        if declared == {"confidence"} and not found.values and not trial.adapter.candidate_kind:
            continue
        require(declared <= set(found.values), f"A detection's values lack {sorted(declared - set(found.values))}.")
        for name in declared:
            value = np.asarray(found.values[name])
            require(np.isfinite(value).all(), f"The value {name} is not finite.")
            if name == "confidence" or name.startswith("cls_"):
                require(value.shape == (classes,), f"The value {name} needs one entry for each of {classes} classes.")
        gap = abs(found.values["confidence"][found.class_id] - found.score)
        require(gap <= trial.tolerance, f"The value confidence is {gap:.2g} from the detection's score.")


def storable(trial: Trial) -> None:
    """The options, settings and detections can be written as JSON."""
    try:
        json.dumps(plain([trial.model.settings(), trial.adapter.hardware(), trial.target.to_json()]))
        json.dumps(trial.target.candidate and dict(trial.target.candidate.locator))
    except TypeError as error:
        raise AssertionError(f"Settings and locators must hold JSON values: {error}.") from error


def _needs_candidates(trial: Trial) -> None:
    if not trial.adapter.candidate_kind:
        raise SkipTest("the adapter holds no candidates, so targets are followed by re-detection")


def held_candidate(trial: Trial) -> None:
    """A held candidate reads the detection's score, follows the pixels, and says whether it is kept."""
    _needs_candidates(trial)
    target, readings = trial.target, []
    for prediction in trial.predictions:
        held = prediction.held
        if held is None or held.candidate is None or prediction.kept is None:
            raise AssertionError("predict must give the held candidate and kept, however low its score.")
        require(target.candidate and held.candidate.index == target.candidate.index, "Another candidate was held.")
        aimed = replace(held, class_id=target.class_id, score=float(held.values["confidence"][target.class_id]))
        readings.append(aimed)
        if prediction.kept:
            there = any(iou(held, found) > _SAME_PLACE_IOU for found in prediction.detections)
            require(there, "kept is True, but the candidate is not among the detections.")
        else:
            own = aimed if trial.adapter.multi_label else held
            there = any(own == found for found in prediction.detections)
            require(not there, "kept is False, but the candidate is among the detections.")
    trial.require_same("The held candidate against its detection", readings[:1], [target])
    require(trial.predictions[0].kept, "kept is False on the unchanged frame.")
    moved = any(trial.difference([reading], readings[:1], exact=True) for reading in readings[1:])
    require(moved, "The held candidate reads the same when its box is hidden.")


def best_candidate(trial: Trial) -> None:
    """At a detection's box, the best candidate of its class scores at least as high."""
    _needs_candidates(trial)
    target = trial.target
    found = trial.adapter.best_candidate(trial.frame.copy(), target.class_id, target.box)
    if found is None or found.candidate is None:
        raise AssertionError("best_candidate finds no candidate at a detection's own box.")
    require(found.class_id == target.class_id, f"It gave class {found.class_id}, not {target.class_id}.")
    require(box_iou(found.box, target.box) >= NEAR_BOX_IOU, f"It gave {found.box}, far from {target.box}.")
    require(found.score >= target.score - trial.tolerance, f"It scores {found.score:g}, under {target.score:g}.")


def reference_agrees(trial: Trial) -> None:
    """The reference detector sees the same input and gives the same detections."""
    check = check_detector(trial.adapter, trial.frame, trial.detections)
    if check.status == "not_applicable":
        raise SkipTest(check.reason or "")
    require(check.status == "passed", f"Against {check.reference}, {check.reason}.")


def engine_agrees(trial: Trial) -> None:
    """The fast engine gives the outcomes of `predict`, in each identity mode."""
    confidence, compared = trial.model.registry.get("scores", "confidence"), 0
    # The unchanged frame comes last, to show anything that an edit leaves behind.
    edits, expected = trial.edits[::-1], trial.predictions[::-1]
    for mode in trial.model.identity_modes:
        question = Question(trial.target, mode == FIXED, _SAME_PLACE_IOU)
        if (engine := trial.adapter.engine(trial.frame.copy(), question)) is None:
            continue
        answers = list(engine(edits))
        places = sorted(place for place, _ in answers)
        require(places == list(range(len(edits))), f"Of {len(edits)} edits, the engine answered {places}.")
        for place, answer in answers:
            if answer is None:
                continue
            compared += edits[place] is not NOOP
            fast, slow = (judge(prediction, question, confidence, True) for prediction in (answer, expected[place]))
            close = abs((fast.score or 0) - (slow.score or 0)) <= trial.tolerance
            require(
                close and (fast.status, fast.kept) == (slow.status, slow.kept),
                f"With {mode}, {engine.name} gives {fast.status}, score {fast.score}, kept {fast.kept}; "
                f"predict gives {slow.status}, {slow.score}, {slow.kept}.",
            )
    if not compared:
        raise SkipTest("the adapter has no fast engine, or that left every edit to predict")


CHECKS = (
    well_formed,
    frame_pixels,
    blank_frame,
    repeatable,
    predict_agrees,
    batches,
    many_frames,
    input_untouched,
    declared_values,
    storable,
    held_candidate,
    best_candidate,
    gradients,
    input_gradients,
    scrambled,
    reference_agrees,
    engine_agrees,
)
