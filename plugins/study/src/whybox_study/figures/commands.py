"""`whybox figure`. It imports what it needs when it runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import say, warn
from whybox_study.figures.kinds import ALIGNMENTS, FORMATS, KINDS
from whybox_study.statistics.commands import all_events_option

_LISTED = 60


@click.command(context_settings={"show_default": True})
@click.argument("project", metavar="DIR")
@click.option("--run", metavar="ID", help="The run to draw.  [default: the one that `stats` takes]")
@click.option(
    "--compare", multiple=True, metavar="RUN", help="Put this run's region effects beside them. May be repeated."
)
@all_events_option
@click.option("--only", multiple=True, type=click.Choice(KINDS), help="[default: all that the run allows, but events]")
@click.option("--class", "class_", multiple=True, metavar="NAME", help="Only this class. May be repeated.")
@click.option("--unit", type=click.Choice(["animal", "video", "track", "image"]), default="animal", help="As in stats.")
@click.option("--units", metavar="FILE.csv", help="As in stats: the animal and the group of each video.")
@click.option("--align", type=click.Choice(["auto", *ALIGNMENTS]), default="auto", help="How animals are turned.")
@click.option("--orientations", metavar="FILE.csv", help="A table of event_id, cx, cy, angle_deg, length, directed.")
@click.option(
    "--colour-max", type=float, help="The end of the colour scale.  [default: high enough for 95% of the maps]"
)
@click.option("--examples", default=6, help="The events in each class's gallery.")
@click.option("--video", metavar="NAME", help="The video of the track.  [default: that of the longest]")
@click.option("--track", type=int, metavar="ID", help="The track to follow.  [default: the longest]")
@click.option("--width", default=180.0, metavar="MM", help="The greatest width. One column of a journal is about 85.")
@click.option("--format", "formats", multiple=True, type=click.Choice(FORMATS), help="[default: all three]")
@click.option("--dpi", default=300, help="Of the PNG files.")
@click.option("--out", metavar="FOLDER", help="Where the files go.  [default: DIR/figures/RUN_ID]")
@click.option("--force", is_flag=True, help="Also replace files that were edited.")
@json_option
def figure(project: str, as_json: bool, **options: Any) -> None:
    """Draw a run's figures for a paper: region effects, mean maps, galleries, a track and its video."""
    from whybox_study.figures import api
    from whybox_study.statistics import text_tables

    with progress_bars() as progress:
        figures = api.figure(project, progress=progress, **options)
    for warning in figures.warnings:
        warn(warning)
    for kind, why in figures.skipped.items():
        outcome = "Error" if kind in figures.failed else "Not made"
        say(f"{outcome}: {kind}: {why}")
    if as_json:
        echo_json({**figures.to_json(), "folder": figures.folder, "files": figures.files})
    elif figures.folder and figures.files:
        _echo_files(figures.folder, figures.files[:_LISTED])
        click.echo(f"They are from the run {text_tables.origin(figures.statistics)}.")
        click.echo(f"{len(figures.files)} files are in {short(figures.folder)}. A .txt file is a figure's caption.")
    if figures.failed or (options["only"] and figures.skipped):
        click.get_current_context().exit(1)


def _echo_files(folder: Path, files: Sequence[Path]) -> None:
    """A line for each figure or subfolder, with the suffixes of its files."""
    suffixes: dict[str, list[str]] = {}
    for path in files:
        name = path.stem if path.parent == folder else f"{path.parent.name}/"
        suffixes.setdefault(name, []).append(path.suffix)
    for name, found in suffixes.items():
        click.echo(f"{name:16}{' '.join(dict.fromkeys(found))}")
