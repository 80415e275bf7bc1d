"""`whybox check`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import click

import whybox_saliency
from whybox.cli.options import DeclaredCommand, declared_options, given_options, json_option
from whybox.cli.output import echo_json, progress_bars, short

if TYPE_CHECKING:
    from whybox_saliency import Check

_MARKS = {"passed": "yes", "failed": "NO", "undefined": "?", "not_applicable": "n/a"}
_WIDTH = 100


def _options() -> list[click.Option]:
    from whybox_saliency.checking.settings import CheckSettings

    return declared_options(CheckSettings)


@click.command(cls=DeclaredCommand, declared=[_options])
@click.argument("project", metavar="DIR")
@click.option(
    "--run", "run_id", metavar="ID", help="Only this run. Default: the current one of each model, method and settings."
)
@json_option
@click.pass_context
def check(ctx: click.Context, /, project: str, run_id: str | None, as_json: bool, **options: Any) -> None:
    """Say whether a project's maps can be trusted.

    Each run's maps are tried against chance, a blob on the box, scrambled weights and the other runs. The result and
    its plots go into DIR/checks. The exit status is 1 if something could not be checked, not for a poor verdict.
    """
    with progress_bars() as progress:
        done = whybox_saliency.check(project, run_id, progress=progress, **given_options(options))
    if as_json:
        echo_json({"runs": [{**each.document, "folder": each.folder} for each in done]})
    else:
        for each in filter(lambda each: each.folder, done):
            _details(each)
        click.echo("Verdicts")
        for each in done:
            _say(f"{each.document['label']}, of {each.document['model_name']}: {each.summary}", "  ")
            for note in (*each.document["notes"], *each.document["shortfalls"]):
                _say(note, "    ")
    failures = [(each.document["run_id"], error) for each in done for error in each.document["errors"]]
    for run, error in failures:
        where = " ".join(filter(None, (run, error["event_id"])))
        click.echo(f"Error: {where}: {error['message']} [{error['error_code']}]", err=True)
    if failures:
        ctx.exit(1)


def _say(text: str, lead: str) -> None:
    click.echo(textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * max(4, len(lead))))


def _details(done: Check) -> None:
    assert done.folder is not None
    about = done.document
    fills = f", hidden by {' or '.join(about['fills'])}" if about["fills"] else ""
    click.echo(f"{about['label']}: {about['events']} of {about['events_in_run']} events{fills}")
    click.echo(f"  Run {about['run_id']}, of the model {about['model_name']}")
    for each in about["checks"]:
        _say(f"{each['title']}. {each['text']}", f"  {_MARKS[each['outcome']]:5}")
    click.echo(f"  Plots and table: {short(done.folder)}\n")
