"""`whybox explain`: the detections of one frame, in a new run."""

from __future__ import annotations

from typing import Any

import click

import whybox
from whybox.cli.options import (
    DeclaredCommand,
    json_option,
    levels_option,
    model_options,
    open_model,
    run_options,
    split_options,
)
from whybox.cli.output import progress_bars
from whybox.registry import installed


def _box(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("write it as X1,Y1,X2,Y2, in frame pixels") from None
    return x1, y1, x2, y2


@click.command(cls=DeclaredCommand, declared=[model_options, run_options])
@click.argument("source")
@click.option("--project", required=True, metavar="DIR", help="The project's folder. It is made if it does not exist.")
@click.option("--frame", type=int, default=0, metavar="N", help="The frame of a video, counted from 0.")
@click.option("--detection", type=int, metavar="I", help="Explain only the I-th detection, counted from 0.")
@click.option("--box", callback=_box, metavar="X1,Y1,X2,Y2", help="Explain a miss: the best candidate at this box.")
@click.option("--class", "class_", metavar="NAME", help="The class that was missed at --box.")
@levels_option
@json_option
def explain(
    source: str,
    project: str,
    frame: int,
    detection: int | None,
    box: Any,
    class_: str | None,
    levels: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Explain the detections on an image, or on one frame of a video.

    Makes or extends a project, and writes maps, tables and pictures to a new run in it.
    """
    from whybox.cli._run_report import report
    from whybox.media._levels import parse_levels
    from whybox.request import Request

    for_model, settings = split_options(options)
    method = settings.pop("method")
    # A slip in either is reported before the model takes seconds to load.
    Request.create(installed(), method, settings)
    parse_levels(levels)
    whybox.open_media(source, levels="opencv").close()
    model = open_model(for_model)
    with progress_bars() as progress:
        run = whybox.explain_source(
            model,
            source,
            project,
            frame=frame,
            detection=detection,
            box=box,
            class_=class_,
            levels=levels,
            method=method,
            progress=progress,
            **settings,
        )
    report(run, as_json)
