"""`whybox detect`: a model's detections, as a table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import whybox
from whybox.cli.listing import echo_notes
from whybox.cli.options import DeclaredCommand, given_options, json_option, levels_option, model_options, open_model
from whybox.cli.output import echo_json, progress_bars, short
from whybox.text import counted

if TYPE_CHECKING:
    from whybox._runner.detection_table import DetectionTable


def _frame_range(text: str) -> Any:
    from whybox.study._selection import frame_range

    try:
        return frame_range(text)
    except ValueError as error:  # click 8.2 would leave out its text
        raise click.BadParameter(str(error)) from error


@click.command(cls=DeclaredCommand, declared=[model_options])
@click.argument("source")
@click.option(
    "--out", required=True, metavar="FILE.csv|FOLDER", help="The table to write, or a folder for a table of each video."
)
@click.option(
    "--frames", default=":", type=_frame_range, metavar="A:B", help="Only frames A up to but not including B."
)
@click.option("--force", is_flag=True, help="Replace the table if it exists.")
@levels_option
@json_option
def detect(
    source: str,
    out: str,
    frames: tuple[int, int | None],
    force: bool,
    levels: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Detect on an image, a video, or a folder of either.

    The table has the layout of YORU's analysis CSV. For a folder of videos, give a folder as --out: each video gets
    its own table there.
    """
    from whybox.files import full_path

    model = open_model(given_options(options))
    start, stop = frames
    settings: dict[str, Any] = {"start": start, "stop": stop, "force": force, "levels": levels}
    if not full_path(source).is_dir() or Path(out).suffix.lower() == ".csv":
        with progress_bars() as progress:
            table = whybox.detect_source(model, source, out, progress=progress, **settings)
        if as_json:
            echo_json(vars(table))
        else:
            _echo_table(table)
        return
    with progress_bars() as progress:
        done = whybox.detect_folder(model, source, out, progress=progress, **settings)
    if as_json:
        echo_json({"tables": [vars(table) for table in done.tables], "failures": done.failures})
    else:
        for table in done.tables:
            _echo_table(table)
    echo_notes(f"Error: {failure}" for failure in done.failures)
    if done.failures:
        click.get_current_context().exit(1)


def _echo_table(table: DetectionTable) -> None:
    levels = f" (levels {', '.join(map(str, table.levels))})" if table.levels else ""
    click.echo(
        f"{counted(table.detections, 'detection')} on {counted(table.frames, 'frame')}{levels}, in {short(table.path)}"
    )
