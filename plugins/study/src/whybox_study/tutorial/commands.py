"""`whybox tutorial`. It imports what it needs when it runs."""

from __future__ import annotations

import click

from whybox.cli.options import json_option


@click.command()
@click.option("--out", default="whybox-tutorial", show_default=True, metavar="DIR", help="Where the files go.")
@json_option
def tutorial(out: str, as_json: bool) -> None:
    """Draw the tutorial's videos and train its two detectors."""
