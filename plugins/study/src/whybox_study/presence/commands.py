"""The commands of `whybox regions` that concern what the boxes hold."""

from __future__ import annotations

from collections import Counter
from typing import Any

import click

import whybox_study
from whybox.cli.listing import echo_table
from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import say
from whybox.text import counted

_project = click.argument("project", metavar="DIR")
_ANSWERS = {"yes": True, "no": False, "forget": None}
_HOLDS_ANIMAL = {"animal": "yes", "none": "no", "unsure": "not sure"}


@click.command()
@_project
@click.argument("events", metavar="[ID]...", nargs=-1)
@json_option
def animals(project: str, events: tuple[str, ...], as_json: bool) -> None:
    """Show whether each event's box contains an animal, with pictures. It needs no model."""
    with progress_bars() as progress:
        boxes = whybox_study.find_animals(project, events, progress=progress)
    if as_json:
        echo_json({"events": [vars(box) for box in boxes]})
        return
    echo_table(
        [
            {
                "event": box.event,
                "video": box.video,
                "class": box.class_name,
                "animal": _HOLDS_ANIMAL[box.holds],
                "why": box.why,
            }
            for box in boxes
        ]
    )
    counts = Counter(box.holds for box in boxes)
    click.echo(f"Boxes with an animal: {counts['animal']}. With none: {counts['none']}. Not sure: {counts['unsure']}.")
    for path in dict.fromkeys(box.picture for box in boxes):
        click.echo(short(path))
    if counts["unsure"]:
        say("Look at the pictures, and give your answers with `whybox regions answer DIR yes|no ID...`.")


@click.command()
@_project
@click.argument("word", metavar="yes|no|forget", type=click.Choice(list(_ANSWERS), case_sensitive=False))
@click.argument("events", metavar="ID...", nargs=-1, required=True)
@json_option
def answer(project: str, word: str, events: tuple[str, ...], as_json: bool) -> None:
    """Say whether these events' boxes contain an animal. Your answer overrides all other evidence."""
    names = whybox_study.answer(project, events, _ANSWERS[word])
    if as_json:
        echo_json({"events": names, "animal": _ANSWERS[word]})
    else:
        click.echo(f"Noted for {counted(len(names), 'event')}. `whybox run DIR --method regions` now uses it.")


@click.command()
@_project
@click.argument("folder")
@click.option("--video", metavar="NAME", help="For this video or image only.")
@click.option("--flipped", is_flag=True, help="The labels have the project's flips already.")
@json_option
def labels(project: str, folder: str, as_json: bool, **options: Any) -> None:
    """Attach a folder of YOLO labels that mark every animal on their frames."""
    attached = whybox_study.attach_labels(project, folder, **options)
    if as_json:
        echo_json(vars(attached))
        return
    rest = attached.events - attached.on_label - attached.off_label
    click.echo(
        f"Events on a label: {attached.on_label}. On a labelled frame but on no label: {attached.off_label}. "
        f"Left to other evidence: {rest}."
    )
    if attached.off_label > attached.on_label:
        say("Most boxes lie on no label. Does every animal have one? Do the labels need --flipped?")
