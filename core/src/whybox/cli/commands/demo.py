"""`whybox demo`: the whole job on a built-in clip and detector."""

from __future__ import annotations

import click

from whybox.cli.options import json_option
from whybox.cli.output import progress_bars
from whybox.progress import say


@click.command()
@click.option("--out", default="whybox-demo", show_default=True, metavar="DIR", help="The project's folder.")
@json_option
def demo(out: str, as_json: bool) -> None:
    """Explain a built-in detector on a built-in clip, offline."""
    from whybox.cli._run_report import report
    from whybox.demo._project import run_demo

    say("Drawing two courting flies, and asking why the detector sees a wing extension.")
    with progress_bars() as progress:
        run = run_demo(out, progress)
    report(run, as_json)
    say("Open the picture: hiding a red area lowers the score.")
