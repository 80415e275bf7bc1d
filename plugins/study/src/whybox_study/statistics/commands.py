"""`whybox stats`. It imports what it needs when it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars, short

all_events_option = click.option(
    "--all-events", is_flag=True, help="Also count events that were not drawn. The result is then not a sample."
)
_SHARED = (
    click.option(
        "--compare",
        multiple=True,
        metavar="RUN",
        help="Another model's run to compare with: its id or its folder. May be repeated.",
    ),
    all_events_option,
    click.option(
        "--unit",
        type=click.Choice(["animal", "video", "track", "image"]),
        default="animal",
        show_default=True,
        help="What counts once. `animal` is the named animal, or else the video.",
    ),
    click.option("--units", metavar="FILE.csv", help="A table of video, unit_id and group, and perhaps track."),
    click.option(
        "--relevant",
        type=click.FloatRange(0, min_open=True),
        metavar="CHANGE",
        help="The smallest change of the score that matters.  [default: 0.1, or 0.5 for a logit]",
    ),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the permutation tests."),
    click.option("--force", is_flag=True, help="Also replace files that whybox did not write, or that were changed."),
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `report` has too."""
    for option in reversed(_SHARED):
        command = option(command)
    return command


@click.command()
@click.argument("project", metavar="DIR")
@click.option("--run", metavar="ID", help="The run to summarise.  [default: the one that fits the project now]")
@shared_options
@click.option("--measure", metavar="NAME", help="What the comparisons are of.  [default: lost, or share for a map]")
@click.option("--out", metavar="FOLDER", help="Where the tables go.  [default: DIR/stats/RUN_ID]")
@click.option("--patches", is_flag=True, help="Also write a row for each patch.")
@click.option("--excel", is_flag=True, help="Also write copies that Excel opens correctly.")
@click.option("--semicolons", is_flag=True, help="As --excel, for an Excel with decimal commas.")
@json_option
def stats(project: str, run: str | None, out: str | None, as_json: bool, **options: Any) -> None:
    """Summarise a run over animals: tables, intervals, tests, and videos that differ."""
    from whybox.files import full_path
    from whybox_study.statistics import api
    from whybox_study.statistics import run_choice as choosing
    from whybox_study.statistics import text_tables as printing

    chosen = choosing.choose_run(project, run)
    folder = full_path(out) if out else chosen.folder.parent.parent / "stats" / chosen.run_id
    again = (folder / "stats.json").exists()
    with progress_bars() as progress:
        result = api.stats(project, run=chosen, out=folder, progress=progress, **options)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        echo_json(result.to_json(without=("events",)))
    else:
        printing.echo_summary(result)
        click.echo(f"\nThe tables are in {short(folder)}{', in place of the earlier ones' if again else ''}.")
