"""Frames, their labels, predictions, AP and the errors behind it. Each name is imported when it is first used."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

    from whybox_evaluation.api import evaluate as evaluate
    from whybox_evaluation.dataset import Predictions as Predictions
    from whybox_evaluation.grabbing import grab as grab
    from whybox_evaluation.labelling.clicking import click_to_box as click_to_box
    from whybox_evaluation.labelling.folder import Change as Change
    from whybox_evaluation.labelling.folder import LabelFolder as LabelFolder
    from whybox_evaluation.labelling.lines import Label as Label
    from whybox_evaluation.mistakes import Mistake as Mistake
    from whybox_evaluation.predicting import predict as predict
    from whybox_evaluation.predicting import predict_in_memory as predict_in_memory
    from whybox_evaluation.result import Evaluation as Evaluation

WHYBOX_API = 1

_HOMES = {
    "Evaluation": "result",
    "Mistake": "mistakes",
    "evaluate": "api",
    "grab": "grabbing",
    "predict": "predicting",
    "predict_in_memory": "predicting",
    "Predictions": "dataset",
    "Change": "labelling.folder",
    "LabelFolder": "labelling.folder",
    "Label": "labelling.lines",
    "click_to_box": "labelling.clicking",
}
__all__ = list(_HOMES)


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_evaluation import commands

    return [commands.grab, commands.predict, commands.evaluate]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
