"""`whybox check`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import click

import whybox_saliency
from whybox.cli.options import DeclaredCommand, declared_options, given_options, json_option
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import say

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
        checks = whybox_saliency.check(project, run_id, progress=progress, **given_options(options))
    if as_json:
        echo_json({"runs": [{**judged.document, "folder": judged.folder} for judged in checks]})
    else:
        for judged in checks:
            _echo_findings(judged)
        click.echo("Verdicts")
        for judged in checks:
            _echo_verdict(judged)
    for judged in checks:
        _report_errors(judged)
    if any(judged.document["errors"] for judged in checks):
        ctx.exit(1)


def _echo_wrapped(text: str, indent: str) -> None:
    click.echo(textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=" " * max(4, len(indent))))


def _echo_findings(judged: Check) -> None:
    if judged.folder is None:
        return
    document = judged.document
    fills = f", hidden by {' or '.join(document['fills'])}" if document["fills"] else ""
    click.echo(f"{document['label']}: {document['events']} of {document['events_in_run']} events{fills}")
    click.echo(f"  Run {document['run_id']}, of the model {document['model_name']}")
    for finding in document["checks"]:
        _echo_wrapped(f"{finding['title']}. {finding['text']}", f"  {_MARKS[finding['outcome']]:5}")
    click.echo(f"  Plots and table: {short(judged.folder)}\n")


def _echo_verdict(judged: Check) -> None:
    document = judged.document
    _echo_wrapped(f"{document['label']}, of {document['model_name']}: {judged.summary}", "  ")
    for note in (*document["notes"], *document["shortfalls"]):
        _echo_wrapped(note, "    ")


def _report_errors(judged: Check) -> None:
    for error in judged.document["errors"]:
        where = judged.document["run_id"]
        if error["event_id"]:
            where += f" {error['event_id']}"
        say(f"Error: {where}: {error['message']} [{error['error_code']}]")
