"""`whybox robustness`. It imports what it needs when it runs."""

from __future__ import annotations

from typing import Any

import click

from whybox.cli.options import DeclaredCommand, json_option, levels_option, model_options, open_model, split_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import say, warn
from whybox_evaluation.commands import label_options


@click.command(cls=DeclaredCommand, declared=[lambda: model_options(required=False)])
@click.argument("folder")
@click.option(
    "--change",
    "changes",
    multiple=True,
    metavar="NAME[=S,S...]",
    help="A change to try, with its strengths, or FILE.py:FUNCTION=S,S for your own. Repeatable.  [default: all]",
)
@click.option("--new", multiple=True, metavar="VIDEO|FOLDER", help="Place a new set-up on the curves. Repeatable.")
@click.option("--truth", metavar="FOLDER|FILE", help="The labels, if they are not in FOLDER.")
@click.option(
    "--no-labels", is_flag=True, help="Measure agreement with the unchanged frames, even if there are labels."
)
@click.option("--frames", type=int, metavar="N", help="How many frames to take.  [default: all labelled ones, or 200]")
@click.option("--tolerance", default=0.1, show_default=True, help="A larger fall of precision or recall is a failure.")
@click.option("--split", metavar="NAME", help="The split of a dataset, such as test.  [default: val]")
@click.option("--classes", metavar="FILE", help="Class names: a data.yaml, or one on each line.  [default: FOLDER's]")
@label_options
@click.option(
    "--groups", metavar="video|image|FILE.csv", help="Give intervals over these.  [default: animals or videos]"
)
@click.option("--project", metavar="DIR", help="The project that names the animals, and whose report gets the result.")
@click.option("--no-keep", is_flag=True, help="Do not keep the result in the project.")
@click.option("--out", metavar="FOLDER", help="Write the page, the figures and the table here.")
@levels_option
@json_option
def robustness(folder: str, no_labels: bool, no_keep: bool, as_json: bool, **options: Any) -> None:
    """Test a detector in other light, focus and magnification.

    It changes each frame, detects afresh, and scores against the labels. Without labels, it measures agreement with the
    detections on the unchanged frames. FOLDER holds images or videos, or is a dataset or a project. With --out or a
    project, a sweep that was stopped goes on when you repeat the command.

    The changes are brightness, contrast, gamma, colour_cast, green_cast, uneven_light, grey, infrared, defocus,
    motion_blur, noise, compression, magnification, rotation and mirroring.
    """
    from whybox.study.lookup import project_model
    from whybox_evaluation.robustness.api import measure_robustness, project_of

    settings, options = split_options(options)
    if project := project_of(folder, options.get("project")):
        with progress_bars():  # what a model prints as it loads goes to standard error
            model = project_model(project, settings.pop("model", None), settings)
        if model:
            say(repr(model))
    elif "model" in settings:
        model = open_model(settings)
    else:
        raise click.UsageError("Give the detector's weights with --model.")
    if not (project or "out" in options):
        say("Without --out there is no page, and a test that is stopped starts again from the beginning.")
    with progress_bars() as progress:
        result = measure_robustness(folder, model, labels=not no_labels, keep=not no_keep, progress=progress, **options)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        echo_json({**result.to_json(), "page": result.page, "result_id": result.kept and result.kept.result_id})
        return
    click.echo(result)
    if result.page:
        click.echo(f"\nThe curves, the pictures and a methods paragraph are in {short(result.page)}.")
