"""The rivals' proof against plain passes, where nearly every candidate has rivals."""

import itertools
import random

import numpy as np
import pytest

from support.crowd import CLASSES, KINDS, Confidence, scene
from whybox.adapter import Question
from whybox.explainer._outcomes import judge
from whybox_engine import _editor, _rivals


def verdict(prediction, question):
    outcome = judge(prediction, question, Confidence(), include_ambiguous=True)
    found = outcome.held or outcome.match
    facts = outcome.status, outcome.kept, outcome.n_overlapping, found and (found.class_id, found.candidate.index)
    return facts, outcome.score or 0


def differences(seed, kind, iou=None):
    """How many edits the engine answers otherwise than plain passes, and the statuses that occur."""
    adapter, frame, edits = scene(seed, kind, iou)
    draw, frames = random.Random(seed), [edit.apply(frame) for edit in edits]
    target = draw.choice(adapter.detect(frame))
    # Any candidate may be a miss, under any class.
    table, row = adapter.all_candidates(frame), np.array([draw.randrange(96)])
    (miss,) = adapter.detections_of(table, row, row % CLASSES, adapter.transform(frame.shape[:2]))
    threshold = draw.choice([0.05, 0.3, 0.5, 0.5, 0.9, 0.99])  # at 1, the last digit of a box decides
    wrong, seen = 0, set()
    for question in (Question(target, True, 0.5), Question(miss, True, 0.5), Question(target, False, threshold)):
        plain = adapter.predict(frames, question.target if question.hold else None)
        fast = dict(adapter.engine(frame, question)(edits))
        for place, prediction in enumerate(plain):
            (ours, score), (theirs, expected) = verdict(fast[place], question), verdict(prediction, question)
            wrong += ours != theirs or abs(score - expected) > 1e-5
            seen.add(theirs[:2])
    return wrong, seen


@pytest.mark.parametrize("kind", KINDS)
def test_crowded_boxes(kind):
    results = [differences(seed, kind) for seed in range(2 if "rotated" in kind else 4)]
    assert [wrong for wrong, _ in results] == [0] * len(results)
    assert {("ok", True), ("ok", False), ("matched", None)} <= set().union(*(seen for _, seen in results))


@pytest.mark.parametrize("iou", [0, 1])
@pytest.mark.parametrize("kind", KINDS[:3])
def test_the_ends_of_the_nms_threshold(kind, iou):
    assert differences(0, kind, iou)[0] == 0


@pytest.mark.parametrize("kind", KINDS[:2])
def test_without_the_proof_these_scenes_go_wrong(kind, monkeypatch):
    monkeypatch.setattr(_rivals, "_relied_on", lambda *_: [])
    assert any(differences(seed, kind)[0] for seed in range(4))


def test_an_attempt_that_is_given_up_loses_no_edit(monkeypatch):
    attempts, attempt = [], _editor.IncrementalEngine._attempt

    def counted(self, reading, edits, rects):
        attempts.append([len(edits), 0])
        for places, answers in attempt(self, reading, edits, rects):
            attempts[-1][1] += len(places)
            yield places, answers

    monkeypatch.setattr(_editor.IncrementalEngine, "_attempt", counted)
    monkeypatch.setattr(_editor, "_FEW", 0)
    monkeypatch.setattr(_editor, "_SHARE", 0)
    assert [differences(seed, "centred")[0] for seed in range(4)] == [0] * 4
    assert any(before[0] - after[0] < before[1] < after[0] for before, after in itertools.pairwise(attempts))
