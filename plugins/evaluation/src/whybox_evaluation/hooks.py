"""What this plugin offers to whybox."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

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
    from whybox.questions import Answerer, lazily

    def own(name: str) -> Callable[..., Any]:
        return lazily(f"whybox_evaluation.answers.{name}")

    return [
        Answerer("accuracy", own("accuracy:answers"), own("evaluations:steps"), (), "How good is the detector?"),
        Answerer("robustness", own("robustness:answers"), own("robustness:steps"), (), "Would it work in another lab?"),
        Answerer("errors", own("errors:answers"), description="Where does it fail, and what should I label next?"),
    ]


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    from whybox_evaluation import items

    return [
        whybox.ItemKind("evaluation", items.evaluations, description="A kept comparison with labels."),
        whybox.ItemKind("labelled folder", items.copied_folders, description="Frames saved for labels from elsewhere."),
        whybox.ItemKind("frame", items.frames, description="A grabbed frame with its labels."),
        whybox.ItemKind("robustness test", items.robustness_tests, description="A kept test in other light and focus."),
    ]
