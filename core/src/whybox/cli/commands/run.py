"""`whybox run`: a project's events, in a new or an unfinished run."""

from __future__ import annotations

from typing import Any

import click

import whybox
from whybox.cli.commands.events import filter_options
from whybox.cli.options import DeclaredCommand, json_option, model_options, run_options
from whybox.cli.output import progress_bars


def _ids(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in given for name in text.split(",")]


@click.command(cls=DeclaredCommand, declared=[filter_options, model_options, run_options])
@click.argument("project", metavar="DIR")
@click.option("--event", "events", multiple=True, callback=_ids, metavar="ID[,ID]", help="Only these events.")
@click.option("--video", multiple=True, metavar="NAME", help="Only this video or image. May be repeated.")
@click.option("--detected-by", metavar="ID", help="Only events of this model of the project.")
@click.option("--limit", type=int, metavar="N", help="Only the first N events, and say how long all would take.")
@click.option("--model", metavar="FILE|ID", help="The detector's weights. Default: the model of the events.")
@click.option("--config", metavar="FILE", help="Repeat the request in a run's config.json. Other options change it.")
@click.option("--resume", is_flag=True, help="Finish the newest unfinished run, in its own folder.")
@click.option("--run", "run_id", metavar="ID", help="With --resume: finish this run instead.")
@click.option("--workers", type=int, metavar="N", help="Explain in N processes of this machine. Needs Dask.")
@click.option("--scheduler", metavar="ADDRESS", help="Explain on the workers of a Dask scheduler.")
@json_option
@click.pass_context
def run(ctx: click.Context, /, project: str, resume: bool, run_id: str | None, as_json: bool, **options: Any) -> None:
    """Explain a project's events in a new run, or finish one that was stopped.

    Results that an earlier run has computed are copied. Ctrl-C keeps all that is finished.
    """
    from whybox.cli._run_report import report

    if run_id and not resume:
        raise click.UsageError("--run names the run to finish. Add --resume.")
    given = {
        name: value
        for name, value in options.items()
        if ctx.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
    }
    with progress_bars() as progress:
        done = whybox.run(project, resume=run_id or resume, progress=progress, **given)
    report(done, as_json, with_checks=True)
