"""`whybox stats`. It imports what it needs when it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import warn

if TYPE_CHECKING:
    from whybox_study.statistics.result import Statistics

_MOST_ROWS = 30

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
    from whybox_study.statistics.run_choice import choose_run, project_folder

    chosen = choose_run(project, run)
    folder = full_path(out) if out else project_folder(chosen) / "stats" / chosen.run_id
    replaced = (folder / "stats.json").exists()
    with progress_bars() as progress:
        result = api.stats(project, run=chosen, out=folder, progress=progress, **options)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        echo_json(result.to_json(without=("events",)))
    else:
        _echo_summary(result)
        ending = ", in place of the earlier ones" if replaced else ""
        click.echo(f"\nThe tables are in {short(folder)}{ending}.")


def _echo_summary(result: Statistics) -> None:
    from whybox.cli.listing import echo_table
    from whybox_study.statistics import text_tables

    click.echo(f"Run {text_tables.origin(result)}. {result.sample}")
    compared_measure = result.comparisons[0].measure if result.comparisons else ""
    tables = {
        result.measures[result.main]: text_tables.group_rows(result),
        f"Differences in {compared_measure}": text_tables.comparison_rows(result),
        "Videos that differ from the rest": text_tables.outlier_rows(result),
        "Left out": text_tables.exclusion_rows(result),
    }
    for title, rows in tables.items():
        if rows:
            click.echo(f"\n{title}")
            echo_table(rows[:_MOST_ROWS])
        if len(rows) > _MOST_ROWS:
            click.echo(f"and {len(rows) - _MOST_ROWS} more")
    if sentences := text_tables.other_comparisons(result):
        click.echo("\n".join(["", *sentences]))
