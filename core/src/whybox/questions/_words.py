"""The words that a report explains, if it uses them."""

from __future__ import annotations

import re

_WORDS = (
    ("detector", r"detector", "The program that finds the animals. Its model is the file that training made."),
    ("detection", r"detection", "A box that the detector draws on a frame, with a class and a score."),
    ("class", r"\bclass", "What a box is said to show, such as one behaviour."),
    (
        "score",
        r"\bscore|confidence",
        "How sure the detector is of one detection, from 0 to 1. It is also called confidence.",
    ),
    ("threshold", r"threshold", "The lowest score at which a detection is kept."),
    ("label", r"\blabel", "A box with a class that is taken to be true. whybox does not check who made it."),
    ("event", r"\bevent", "One detection that was picked for the tests of question 1."),
    ("arena", r"\barena", "Everything in the frame that is not an animal. The floor is the bare ground in it."),
    (
        "overlap (IoU)",
        r"\bIoU|overlap",
        "Intersection over union: the area that two boxes share, divided by the area that they cover together.",
    ),
    (
        "correct detection",
        r"precision|recall",
        "It has the class of a label, and an overlap of at least 0.5 with it. Each label is used only once.",
    ),
    ("false detection", r"false (detection|positive)", "A detection that is not correct (a false positive)."),
    ("miss", r"\bmiss(es|ed)?\b", "A label that has no correct detection."),
    ("precision", r"precision", "The share of the detections that are correct."),
    ("recall", r"recall", "The share of the labels that the detector finds."),
    ("F1", r"\bF1\b", "One number for precision and recall together (their harmonic mean). 1 is perfect."),
    (
        "average precision (AP)",
        r"\bm?AP\b|average precision",
        "Precision, averaged over all levels of recall. 1 is perfect. AP .50 asks for an overlap of 0.5. The mean "
        "average precision, mAP .50:.95, is the mean over overlaps from 0.5 to 0.95, so it also asks for exact boxes.",
    ),
    (
        "non-maximum suppression (NMS)",
        r"non-maximum suppression|\bNMS\b",
        "Where the detector's boxes overlap too much, only the one with the highest score is kept.",
    ),
    ("share of time", r"share of time", "The part of a video's frames that show a behaviour."),
    ("bout", r"\bbouts?\b(?! and latencies\?)", "One unbroken stretch of a behaviour."),
    ("latency", r"latency", "The time from the start of a video to the first bout."),
    ("points", r"\d points", "Percentage points: from 50% to 60% is 10 points."),
    ("kappa", r"kappa", "Cohen's measure of agreement. 0 is what chance gives, and 1 is full agreement."),
    ("Shapley value", r"[Ss]hapley", "A region's fair share of the score, over all ways to hide several regions."),
    ("baseline", r"baseline", "What the hidden pixels are filled with."),
    ("very skewed", r"very skewed", "A few values lie far from the rest, so the interval may be too narrow."),
    ("p (Holm)", r"p \(Holm\)", "A p value that allows for the number of tests, by Holm's method."),
    ("SHA-256", r"SHA-256", "A fingerprint of a file, by which anyone can check that they have the same model."),
)


def words_in(text: str) -> list[tuple[str, str]]:
    """Each word with its meaning."""
    return [(word, meaning) for word, pattern, meaning in _WORDS if re.search(pattern, text)]
