"""`whybox doctor`: what is wrong with the installation or a project."""

from __future__ import annotations

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json
from whybox.registry import chatter_to_stderr

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
@click.argument("project", metavar="[DIR]", required=False)
@click.option(
    "--search", multiple=True, metavar="FOLDER", help="Also look in this folder for moved files. May be repeated."
)
@click.option("--dry-run", is_flag=True, help="Say where moved files are, but leave project.json as it is.")
@json_option
def doctor(project: str | None, search: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Check the installation or a project, and say how to fix it.

    Videos and weights that have moved are found again by their hashes, and project.json is corrected.
    """
    from whybox.study._doctor import diagnose

    if project is None and (search or dry_run):
        raise click.UsageError("--search and --dry-run need a project, DIR.")
    with chatter_to_stderr():
        findings = diagnose(project, search, write=not dry_run)
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        echo_json({"problems": problems, "findings": [vars(finding) for finding in findings]})
    else:
        for finding in findings:
            level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
            click.echo(f"{level} {finding.text}")
    if problems:
        click.get_current_context().exit(1)
