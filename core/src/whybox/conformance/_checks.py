"""The checks. Each is named for what it demands, and skips what an adapter does not claim."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from unittest import SkipTest

import numpy as np

from whybox._identity.detector import check_detector
from whybox.adapter import Question
from whybox.arrays import Image
from whybox.conformance._network_checks import gradients, input_gradients, scrambled
from whybox.conformance._passes import Passes, require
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


def well_formed(passes: Passes) -> None:
    """Boxes and scores are finite and in order, with the classes and candidates that the adapter declares."""
    # A Detection refuses NaN and infinity when it is made, so such an adapter has failed by now.
    _require_well_formed(passes, passes.detections)


def _require_well_formed(passes: Passes, detections: Sequence[Detection]) -> None:
    names = passes.adapter.class_names
    for found in detections:
        require(found.box[0] <= found.box[2] and found.box[1] <= found.box[3], f"{found} is not x1, y1, x2, y2.")
        require(
            not names or names.get(found.class_id) == found.class_name,
            f"Class {found.class_id}, {found.class_name!r}, is not in class_names.",
        )
        require(
            found.candidate or not passes.adapter.candidate_kind, "candidate_kind is set, but a detection has none."
        )
        if found.obb:
            encloses = np.allclose(found.box, enclosing_boxes(found.obb), atol=0.5)
            require(encloses, f"The box of {found} must enclose its obb, whose angle is in radians.")


def frame_pixels(passes: Passes) -> None:
    """Boxes are in frame pixels: they lie on the frame, and do not stay put when it is enlarged."""
    height, width = passes.frame.shape[:2]
    box = np.array(passes.target.box)
    require(box_iou(box, (0, 0, width, height)) > 0, f"The box {passes.target.box} is off the {width}×{height} frame.")
    enlarged = [found.box for found in passes.detect(passes.frame.repeat(2, axis=0).repeat(2, axis=1))]
    stayed = any(box_iou(other, box) > _SAME_PLACE_IOU for other in enlarged)
    followed = any(box_iou(other, box * 2) > _SAME_PLACE_IOU for other in enlarged)
    require(
        followed or not stayed,
        "On a frame twice as large the box stays where it was. Give frame pixels, not fractions or input pixels.",
    )


def blank_frame(passes: Passes) -> None:
    """A blank frame of an odd shape is no error."""
    found = passes.detect(np.full((97, 131, 3), 200, np.uint8))
    require(isinstance(found, list), f"On a blank frame detect must return a list, not {found!r}.")
    _require_well_formed(passes, found)


def repeatable(passes: Passes) -> None:
    """One frame gives exactly one answer, whatever was seen in between."""
    passes.require_same("The same frame a second time", passes.detect(passes.frame), passes.detections, exact=True)


def predict_agrees(passes: Passes) -> None:
    """`predict` gives the detections of `detect`."""
    passes.require_same("predict against detect", passes.predictions[0].detections, passes.detections)


def batches(passes: Passes) -> None:
    """A frame's prediction does not depend on its batch, and the order is kept."""
    for together, alone in zip(passes.predict(passes.edits[:2]), passes.predictions, strict=False):
        passes.require_same("A frame in a batch against alone", together.detections, alone.detections)
        passes.require_same("The held candidate in a batch against alone", _held(together), _held(alone))


def many_frames(passes: Passes) -> None:
    """`detect_many` gives the detections of `predict` in order, on frames of one shape and of several."""
    passes.needs_own("detect_many")
    edited = [edit.apply(passes.frame) for edit in passes.edits]
    known = list(zip(edited, passes.predictions, strict=True))
    narrow = passes.frame[:, : math.ceil(passes.frame.shape[1] * 0.75)]
    on_narrow = passes.adapter.predict([narrow.copy()])[0]
    _require_many_agree(passes, list(itertools.islice(itertools.cycle(known), _MANY)))
    _require_many_agree(passes, [(narrow, on_narrow), known[0]])


def _require_many_agree(passes: Passes, expected: Sequence[tuple[Image, Prediction]]) -> None:
    found = passes.adapter.detect_many([frame.copy() for frame, _ in expected])
    require(len(found) == len(expected), f"detect_many gave {len(found)} lists for {len(expected)} frames.")
    for together, (_, alone) in zip(found, expected, strict=True):
        passes.require_same("detect_many against predict", together, alone.detections)
        require(_candidates(together) == _candidates(alone.detections), "detect_many gives other candidates.")


def _candidates(detections: Sequence[Detection]) -> set[int]:
    return {found.candidate.index for found in detections if found.candidate}


def _held(prediction: Prediction) -> list[Detection]:
    return [prediction.held] if prediction.held else []


def input_untouched(passes: Passes) -> None:
    """`detect` and `predict` do not write to the frames that they are given."""
    require(passes.predictions and not passes.writers, f"{' and '.join(sorted(passes.writers))} changed the frame.")


def declared_values(passes: Passes) -> None:
    """Detections carry all that `values` declares, and `confidence` is their score."""
    declared = set(passes.adapter.values)
    classes = len(passes.adapter.class_names)
    require("confidence" in declared, "values must include confidence.")
    for found in passes.detections:
        if declared == {"confidence"} and not found.values and not passes.adapter.candidate_kind:
            continue
        require(declared <= set(found.values), f"A detection's values lack {sorted(declared - set(found.values))}.")
        for name in declared:
            value = np.asarray(found.values[name])
            require(np.isfinite(value).all(), f"The value {name} is not finite.")
            if name == "confidence" or name.startswith("cls_"):
                require(value.shape == (classes,), f"The value {name} needs one entry for each of {classes} classes.")
        gap = abs(found.values["confidence"][found.class_id] - found.score)
        require(gap <= passes.tolerance, f"The value confidence is {gap:.2g} from the detection's score.")


def storable(passes: Passes) -> None:
    """The options, settings and detections can be written as JSON."""
    try:
        json.dumps(plain([passes.model.settings(), passes.adapter.hardware(), passes.target.to_json()]))
        json.dumps(passes.target.candidate and dict(passes.target.candidate.locator))
    except TypeError as error:
        raise AssertionError(f"Settings and locators must hold JSON values: {error}.") from error


def _needs_candidates(passes: Passes) -> None:
    if not passes.adapter.candidate_kind:
        raise SkipTest("the adapter holds no candidates, so targets are followed by re-detection")


def held_candidate(passes: Passes) -> None:
    """A held candidate reads the detection's score, follows the pixels, and says whether it is kept."""
    _needs_candidates(passes)
    target = passes.own_target
    same_place = 0 if passes.adapter.options.tile else _SAME_PLACE_IOU  # a merged box may be far larger
    readings = []
    for prediction in passes.predictions:
        held = prediction.held
        if held is None or held.candidate is None or prediction.kept is None:
            raise AssertionError("predict must give the held candidate and kept, however low its score.")
        require(target.candidate and held.candidate.index == target.candidate.index, "Another candidate was held.")
        reading = replace(held, class_id=target.class_id, score=float(held.values["confidence"][target.class_id]))
        readings.append(reading)
        if prediction.kept:
            listed = any(iou(held, found) > same_place for found in prediction.detections)
            require(listed, "kept is True, but the candidate is not among the detections.")
        else:
            own = reading if passes.adapter.multi_label else held
            listed = any(own == found for found in prediction.detections)
            require(not listed, "kept is False, but the candidate is among the detections.")
    passes.require_same("The held candidate against its detection", readings[:1], [target])
    require(passes.predictions[0].kept, "kept is False on the unchanged frame.")
    moved = any(passes.difference([reading], readings[:1], exact=True) for reading in readings[1:])
    require(moved, "The held candidate reads the same when its box is hidden.")


def best_candidate(passes: Passes) -> None:
    """At a detection's box, the best candidate of its class scores at least as high."""
    _needs_candidates(passes)
    target = passes.own_target
    found = passes.adapter.best_candidate(passes.frame.copy(), target.class_id, target.box)
    if found is None or found.candidate is None:
        raise AssertionError("best_candidate finds no candidate at a detection's own box.")
    require(found.class_id == target.class_id, f"It gave class {found.class_id}, not {target.class_id}.")
    require(box_iou(found.box, target.box) >= NEAR_BOX_IOU, f"It gave {found.box}, far from {target.box}.")
    require(found.score >= target.score - passes.tolerance, f"It scores {found.score:g}, under {target.score:g}.")


def reference_agrees(passes: Passes) -> None:
    """The reference detector sees the same input and gives the same detections."""
    check = check_detector(passes.adapter, passes.frame, passes.detections)
    if check.status == "not_applicable":
        raise SkipTest(check.reason or "")
    require(check.status == "passed", f"Against {check.reference}, {check.reason}.")


def engine_agrees(passes: Passes) -> None:
    """The fast engine gives the outcomes of `predict`, in each identity mode."""
    compared = sum(_compare_engine(passes, mode) for mode in passes.model.identity_modes)
    if not compared:
        raise SkipTest("the adapter has no fast engine that answers these edits")


def _compare_engine(passes: Passes, mode: str) -> int:
    """Require the engine's answers to agree with `predict`. Returns how many real edits it answered."""
    question = Question(passes.target, mode == FIXED, _SAME_PLACE_IOU)
    engine = passes.adapter.engine(passes.frame.copy(), question)
    if engine is None:
        return 0
    # The unchanged frame comes last, to show anything that an edit leaves behind.
    edits = passes.edits[::-1]
    expected = passes.predictions[::-1]
    answers = list(engine(edits))
    places = sorted(place for place, _ in answers)
    require(places == list(range(len(edits))), f"Of {len(edits)} edits, the engine answered {places}.")
    confidence = passes.model.registry.get("scores", "confidence")
    compared = 0
    for place, answer in answers:
        if answer is None:
            continue
        if edits[place] is not NOOP:
            compared += 1
        fast = judge(answer, question, confidence, True)
        slow = judge(expected[place], question, confidence, True)
        close = abs((fast.score or 0) - (slow.score or 0)) <= passes.tolerance
        require(
            close and (fast.status, fast.kept) == (slow.status, slow.kept),
            f"With {mode}, {engine.name} gives {fast.status}, score {fast.score}, kept {fast.kept}; "
            f"predict gives {slow.status}, {slow.score}, {slow.kept}.",
        )
    return compared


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
