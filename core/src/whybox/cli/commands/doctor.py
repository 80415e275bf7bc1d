from __future__ import annotations

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json
from whybox.registry import chatter_to_stderr

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
@click.argument("project", required=False)
@json_option
def doctor(project: str | None, as_json: bool) -> None:
    """Check the installation or a PROJECT, and say how to mend it."""
    from whybox.diagnosis import diagnose

    with chatter_to_stderr():
        findings = diagnose(project)
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        echo_json({"problems": problems, "findings": [vars(finding) for finding in findings]})
    else:
        for finding in findings:
            click.echo(f"{click.style(f'{finding.level:<8}', fg=_COLOURS[finding.level])} {finding.text}")
    if problems:
        click.get_current_context().exit(1)
