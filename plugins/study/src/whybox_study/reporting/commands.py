"""`whybox report`. It imports what it needs when it runs."""

from __future__ import annotations

from typing import Any

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import warn
from whybox_study.statistics.commands import shared_options


@click.command()
@click.argument("project", metavar="DIR")
@click.option(
    "--run", multiple=True, metavar="ID", help="A run to show. The first gives the verdict.  [default: chosen]"
)
@shared_options
@click.option("--out", metavar="FILE.html", help="[default: DIR/report.html]")
@json_option
def report(project: str, as_json: bool, **options: Any) -> None:
    """Write one HTML file with the verdict, the figures, the checks and a methods paragraph."""
    from whybox.cli.listing import echo_table
    from whybox_study.reporting import api
    from whybox_study.statistics import text_tables

    with progress_bars() as progress:
        written = api.report(project, progress=progress, **options)
    for warning in written.warnings:
        warn(warning)
    document = written.to_json()
    if as_json:
        echo_json(document)
        return
    echo_table([{"class": verdict["class_name"], "verdict": verdict["text"]} for verdict in document["verdicts"]])
    more = f" The report also shows {', '.join(written.runs[1:])}." if written.runs[1:] else ""
    click.echo(f"\nThe verdict is from the run {text_tables.origin(written.statistics)}.{more}")
    ending = ", in place of the earlier one" if written.replaced else ""
    click.echo(f"The report is {short(written.path)}{ending}.")
