"""`whybox figure`. It imports what it needs when it runs."""

from __future__ import annotations

from typing import Any

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars


@click.command()
@click.argument("project", metavar="DIR")
@click.option("--run", metavar="ID", help="The run to draw. Default: the newest.")
@json_option
def figure(project: str, as_json: bool, **options: Any) -> None:
    """Draw a run's figures for a paper."""
    from whybox_study.figures import api

    with progress_bars() as progress:
        made = api.figure(project, progress=progress, **options)
    if as_json:
        echo_json(vars(made))
