"""The five questions that a reviewer asks."""

from __future__ import annotations

from typing import NamedTuple

from whybox.errors import Remedy


class Question(NamedTuple):
    key: str
    text: str
    test: str
    """How it is answered, for a reader who does not know whybox."""
    remedy: Remedy


QUESTIONS = (
    Question(
        "animal",
        "Does the detector look at the animal?",
        "A detector can be right for the wrong reason, for example by recognising the arena. So parts of the frame "
        "are hidden in turn, and the change in the detector's score is measured.",
        Remedy(
            "To answer it, run `whybox events pick DIR` and then `whybox run DIR --method {method}`.",
            action="test_animal",
            method="regions",
        ),
    ),
    Question(
        "accuracy",
        "How good is the detector?",
        "The detections are compared with labelled boxes.",
        Remedy(
            "To answer it, run `whybox evaluate FOLDER --model WEIGHTS --project DIR` on a folder of labelled frames.",
            action="evaluate_model",
        ),
    ),
    Question(
        "robustness",
        "Would it work in another lab?",
        "Frames are changed by computer, as another light or camera would change them, and the detector is run again.",
        Remedy("To answer it, run `whybox robustness DIR`.", action="measure_robustness"),
    ),
    Question(
        "behaviour",
        "How accurate are the times, bouts and latencies?",
        "A detector with few errors can still give a wrong time in a behaviour. So its times must be checked against "
        "a person's.",
        Remedy("To answer it, run `whybox behaviour DIR`.", action="measure_behaviour"),
    ),
    Question(
        "errors",
        "Where does it fail, and what should I label next?",
        "The false detections and the misses are sorted by kind, class and video.",
        Remedy(
            "To answer it, run `whybox evaluate FOLDER --model WEIGHTS --project DIR` on a folder of labelled frames.",
            action="evaluate_model",
        ),
    ),
)
