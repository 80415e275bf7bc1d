"""How a plugin answers one of the five questions of the report, and says which steps lead to its answer."""

from whybox.questions._contract import Answer, Answerer, Inputs, Number, Step, Support, lazily
from whybox.questions._detectors import Detector
from whybox.questions._methods import Citation, sentences_of
from whybox.questions._questions import QUESTIONS

__all__ = [
    "QUESTIONS",
    "Answer",
    "Answerer",
    "Citation",
    "Detector",
    "Inputs",
    "Number",
    "Step",
    "Support",
    "lazily",
    "sentences_of",
]
