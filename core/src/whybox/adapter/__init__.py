"""The contract between whybox and a family of detectors."""

from whybox.adapter._accelerator import Accelerator
from whybox.adapter._blackbox import BlackBox
from whybox.adapter._contract import Adapter, Backend, Engine, Gradient, Inputs, Predictor, Question, Reader, Reference
from whybox.adapter._source import ModelSource

__all__ = [
    "Accelerator",
    "Adapter",
    "Backend",
    "BlackBox",
    "Engine",
    "Gradient",
    "Inputs",
    "ModelSource",
    "Predictor",
    "Question",
    "Reader",
    "Reference",
]
