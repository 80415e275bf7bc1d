"""`whybox detect`: a model's detections, as a table."""

from __future__ import annotations

from typing import Any

import click

import whybox
from whybox.cli.options import DeclaredCommand, given_options, json_option, model_options, open_model
from whybox.cli.output import echo_json, progress_bars, short


def _frame_range(text: str) -> Any:
    from whybox.study._selection import frame_range

    return frame_range(text)


@click.command(cls=DeclaredCommand, declared=[model_options])
@click.argument("source")
@click.option("--out", required=True, metavar="FILE.csv", help="The table to write.")
@click.option(
    "--frames", default=":", type=_frame_range, metavar="A:B", help="Only frames A up to but not including B."
)
@click.option("--force", is_flag=True, help="Replace the table if it exists.")
@json_option
def detect(source: str, out: str, frames: tuple[int, int | None], force: bool, as_json: bool, **options: Any) -> None:
    """Detect on an image, a folder of images or a video.

    The table has the layout of YORU's analysis CSV.
    """
    model = open_model(given_options(options))
    start, stop = frames
    with progress_bars() as progress:
        table = whybox.detect_source(model, source, out, start=start, stop=stop, force=force, progress=progress)
    if as_json:
        echo_json(vars(table))
    else:
        click.echo(f"{table.detections} detections on {table.frames} frames, in {short(table.path)}")
