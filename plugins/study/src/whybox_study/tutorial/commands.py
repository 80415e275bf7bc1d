"""`whybox tutorial`. It imports what it needs when it runs."""

from __future__ import annotations

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json, progress_bars
from whybox.progress import say

_DESCRIPTIONS = {
    "videos": "a video of each male",
    "labelled": "frames of those videos, with labels",
    "animals.csv": "the genotype of each male",
    "scoring.csv": "when each male sings",
    "keypoints": "his head, tail and wing on every frame, in DeepLabCut's layout",
    "other-lab.mp4": "a male in dim light",
    "a.onnx": "one detector",
    "b.onnx": "another detector",
    "training": "the videos from which the detectors learnt",
}


@click.command(context_settings={"show_default": True})
@click.option("--out", default="whybox-tutorial", metavar="FOLDER", help="A new folder for the files.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="Another seed gives other flies, and trains new detectors. That needs torch and onnx.",
)
@json_option
def tutorial(out: str, seed: int, as_json: bool) -> None:
    """Make the tutorial's files: drawn videos, labels and two detectors."""
    from whybox_study.tutorial import api

    say("Drawing singing flies, and training two detectors on them." if seed else "Drawing singing flies.")
    with progress_bars() as progress:
        parts = api.tutorial(out, seed=seed, progress=progress)
    if as_json:
        echo_json(parts)
        return
    for name, path in parts.items():
        click.echo(f"{path}: {_DESCRIPTIONS[name]}")
    say("Go on with docs/guides/tutorial.md.")
