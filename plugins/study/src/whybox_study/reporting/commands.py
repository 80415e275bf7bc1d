"""`whybox report`. It imports what it needs when it runs."""

from __future__ import annotations

import click


@click.command()
@click.argument("project", metavar="DIR")
def report(project: str) -> None:
    """Summarise a run over animals."""
    from whybox_study.reporting import api

    api.report(project)
