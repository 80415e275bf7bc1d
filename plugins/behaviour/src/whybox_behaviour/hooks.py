"""What this plugin offers to whybox."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import whybox

if TYPE_CHECKING:
    import click

    from whybox.questions import Answerer

WHYBOX_API = 1
_READ_OUTS = "read-out"
_MARKS = "marking"


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    from whybox_behaviour.commands import behaviour

    return [behaviour]


@whybox.hookimpl
def whybox_answerers() -> list[Answerer]:
    from whybox.questions import Answerer, lazily

    answers = lazily("whybox_behaviour.answers.times:answers")
    steps = lazily("whybox_behaviour.answers.steps:steps")
    return [Answerer("behaviour", answers, steps, description="How accurate are the times, bouts and latencies?")]


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    return [
        whybox.ItemKind(_READ_OUTS, _read_outs, description="Times, bouts and latencies that were measured."),
        whybox.ItemKind(_MARKS, _marks, description="Frames that were drawn to be marked yes or no, with the marks."),
    ]


def _read_outs(project: whybox.Project) -> Iterator[whybox.Item]:
    from whybox.study.kept import kept_items

    return kept_items(project, "behaviour", _READ_OUTS)


def _marks(project: whybox.Project) -> Iterator[whybox.Item]:
    for record in sorted(project.root.glob("behaviour/sample-*/sample.json")):
        yield whybox.Item.stored(project, _MARKS, record.parent, name=record.parent.name.removeprefix("sample-"))
