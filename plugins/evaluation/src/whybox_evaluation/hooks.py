"""What this plugin offers to whybox."""

from __future__ import annotations

from typing import TYPE_CHECKING

import whybox

if TYPE_CHECKING:
    import click

    from whybox.questions import Answerer

WHYBOX_API = 1


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_evaluation import commands
    from whybox_evaluation.robustness.commands import robustness

    return [commands.grab, commands.predict, commands.evaluate, robustness]


@whybox.hookimpl
def whybox_answerers() -> list[Answerer]:
    from whybox.questions import Answerer
    from whybox_evaluation.answers import accuracy, errors, evaluations, robustness

    return [
        Answerer("accuracy", accuracy.answers, evaluations.steps, description="How good is the detector?"),
        Answerer("robustness", robustness.answers, robustness.steps, description="Would it work in another lab?"),
        Answerer("errors", errors.answers, description="Where does it fail, and what should I label next?"),
    ]


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    from whybox_evaluation import items

    return [
        whybox.ItemKind("evaluation", items.evaluations, description="A kept result of `whybox evaluate`."),
        whybox.ItemKind("labelled folder", items.copied_folders, description="Frames saved for labels from elsewhere."),
        whybox.ItemKind("frame", items.frames, description="A grabbed frame with its labels."),
        whybox.ItemKind("robustness test", items.robustness_tests, description="A kept result of `whybox robustness`."),
    ]
