"""`whybox grab`, `whybox predict` and `whybox evaluate`. Each imports what it needs when it runs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import click

import whybox_evaluation
from whybox.cli.options import DeclaredCommand, json_option, levels_option, model_options, open_model, split_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.files import full_path
from whybox.progress import say, warn
from whybox.text import counted

if TYPE_CHECKING:
    from whybox_evaluation.error_events import Added


_OWN_OPTIONS_SUFFICE = "whybox_evaluation.own_options_suffice"


_split_option = click.option("--split", metavar="NAME", help="The split of a dataset, such as test.  [default: val]")


def _whole_numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\d{1,15}( *, *\d{1,15})*", text.strip()):
        raise click.BadParameter("write whole numbers with commas between them, such as 10,250")
    return None if text is None else [int(number) for number in text.split(",")]


def _fractions(ctx: click.Context, param: click.Parameter, text: str) -> tuple[float, float]:
    try:
        start, stop = text.split(":")
        return float(start or 0), float(stop or 1)
    except ValueError:
        raise click.BadParameter("write two fractions of the video, such as 0.5:1 for its second half") from None


@click.command(context_settings={"show_default": True})
@click.argument("video")
@click.option("--out", required=True, metavar="FOLDER", help="Where the frames go, as <name>_<frame>.png.")
@click.option("--frames", callback=_whole_numbers, metavar="N,N,...", help="These frames, counted from 0.")
@click.option("--count", default=20, help="How many frames to pick.")
@click.option("--method", type=click.Choice(["random", "kmeans"]), default="random", help="kmeans picks varied ones.")
@click.option("--range", "part", default="0:1", callback=_fractions, metavar="A:B", help="In fractions of the video.")
@click.option("--seed", default=0, help="The same seed picks the same frames.")
@click.option("--colour", is_flag=True, help="Cluster by colour, not grey.")
@click.option("--name", help="The start of the files' names.  [default: the video's]")
@click.option("--train", metavar="FOLDER", help="Leave out frames that are near these training images.")
@click.option("--gap", default=30, help="With --train: frames to leave out around each that is named after the video.")
@levels_option
@json_option
def grab(video: str, out: str, part: tuple[float, float], as_json: bool, **options: Any) -> None:
    """Save frames of a video, or of each video in a folder, to label."""
    source_of = click.get_current_context().get_parameter_source
    picks = any(source_of(name) != click.core.ParameterSource.DEFAULT for name in ("count", "method"))
    if options["frames"] and picks:
        raise click.UsageError("--frames names the frames, so it goes without --count and --method.")
    with progress_bars() as progress:
        grabbed = whybox_evaluation.grab(video, out, start=part[0], stop=part[1], progress=progress, **options)
    for warning in grabbed.warnings:
        warn(warning)
    if as_json:
        echo_json(vars(grabbed))
    else:
        left_out = f"; {grabbed.left_out} were too near the training set" if options["train"] else ""
        click.echo(f"{len(grabbed.files)} frames in {short(grabbed.folder)}{left_out}")
    for failure in grabbed.failures:
        say(f"Error: {failure}")
    if grabbed.failures:
        click.get_current_context().exit(1)


@click.command(cls=DeclaredCommand, declared=[model_options])
@click.argument("folder")
@_split_option
@click.option("--out", metavar="FOLDER", help="Write the files here instead, to keep those of several models.")
@levels_option
@json_option
def predict(folder: str, split: str | None, out: str | None, levels: str | None, as_json: bool, **options: Any) -> None:
    """Write a model's predictions beside each image, as <image>_yolo.txt.

    FOLDER may be any dataset that `whybox evaluate` takes. Earlier predictions are replaced, all of them or none. To
    keep them, give --out.
    """
    model = open_model(split_options(options)[0])
    with progress_bars() as progress:
        predicted = whybox_evaluation.predict(folder, model, split=split, out=out, levels=levels, progress=progress)
    if as_json:
        echo_json(vars(predicted))
    else:
        click.echo(f"{predicted.detections} detections on {predicted.images} images, in {short(predicted.folder)}")
    if predicted.replaced:
        say(f"They replace {counted(predicted.replaced, 'earlier file')}. --out keeps models apart.")


def _optional_model() -> list[click.Option]:
    options = model_options()
    for option in options:
        option.required = False
    return options


class _QuickCommand(DeclaredCommand):
    """Making the model's options takes as long as a large evaluation, so they are made only if they may be meant."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {flag for param in self.params for flag in param.opts}
        given = {arg.partition("=")[0] for arg in args if arg.startswith("-")}
        ctx.meta[_OWN_OPTIONS_SUFFICE] = given <= own and not ctx.resilient_parsing
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if ctx.meta.get(_OWN_OPTIONS_SUFFICE):
            return click.Command.get_params(self, ctx)
        return super().get_params(ctx)


@click.command(cls=_QuickCommand, declared=[_optional_model], context_settings={"show_default": True})
@click.argument("folder", required=False)
@_split_option
@click.option("--truth", metavar="GT.json|FOLDER", help="The labels, if they are not in FOLDER.")
@click.option("--predictions", metavar="DETS.json|FOLDER", help="The predictions, if they are not in FOLDER.")
@click.option("--ap", type=click.Choice(["all-point", "voc11", "coco"]), default="all-point", help="The kind of AP.")
@click.option("--classes", metavar="FILE", help="Class names: a data.yaml, or one on each line.  [default: FOLDER's]")
@click.option("--model-classes", metavar="FILE", help="The same for the predictions, if they have another order.")
@click.option("--same-class-ids", is_flag=True, help="Score even if another numbering of the classes fits far better.")
@click.option(
    "--label-shape", type=click.Choice(["rotated", "polygon", "pose"]), help="What YOLO labels with over 5 fields are."
)
@click.option("--allow-unlabelled", is_flag=True, help="Take an image without a label file to show no objects.")
@click.option("--skip-unlabelled", is_flag=True, help="Leave out the images that have no label file.")
@click.option("--top", default="10,100", callback=_whole_numbers, metavar="K,K,...", help="The k of precision@k.")
@click.option("--groups", metavar="video|image|FILE.csv", help="Give intervals over these, if there are at least 5.")
@click.option("--draws", default=2000, help="More groups than this are left out in so many random blocks.")
@click.option("--seed", default=0, help="Of those blocks.")
@click.option("--compare", multiple=True, metavar="DETS.json|FOLDER", help="Another model's predictions. Repeatable.")
@click.option("--train", metavar="FOLDER", help="Warn of images that nearly duplicate these training images.")
@click.option("--out", metavar="FOLDER", help="Write YORU's result files, the plots and the gallery of errors here.")
@click.option("--name", help="The start of the result files' names.  [default: the model's]")
@click.option("--explain-errors", is_flag=True, help="Add the errors to --project as events. Needs --model.")
@click.option(
    "--project", metavar="DIR", help="The project that names the animals. --explain-errors makes it if need be."
)
@levels_option
@json_option
def evaluate(folder: str | None, explain_errors: bool, project: str | None, as_json: bool, **options: Any) -> None:
    """Score a detector: AP, precision, recall and the errors behind them.

    FOLDER holds labelled images, or a dataset as Ultralytics, Roboflow, CVAT, Label Studio or LabelMe exports it. It
    may be a data.yaml, a project, or a YORU project's config.yaml. With --model, the predictions are made in memory;
    otherwise they are the _yolo.txt files beside the images. Files are written only under --out.
    """
    from whybox_evaluation.report.summary import summary

    model_settings: dict[str, Any] = {}
    if "model" in options:
        model_settings, options = split_options(options)
    if model_settings and "model" not in model_settings:
        raise click.UsageError(f"--{next(iter(model_settings))} says how a model is run, so it needs --model.")
    if explain_errors and not (project and model_settings):
        raise click.UsageError("Give --explain-errors together with --project and --model.")
    model = open_model(model_settings) if model_settings else None
    if project and (not explain_errors or (full_path(project) / "project.json").is_file()):
        options["project"] = project
    with progress_bars() as progress:
        result = whybox_evaluation.evaluate(folder, model=model, progress=progress, **options)
        added = result.explain_errors(project, progress=progress) if project and explain_errors else None
    figures = result.to_json()
    for warning in result.warnings:
        warn(warning)
    if added:
        for sentence in added.left_out:
            warn(sentence)
        figures["explain_errors"] = vars(added)
    if as_json:
        echo_json(figures)
        return
    click.echo(summary(figures))
    if out := options.get("out"):
        click.echo(f"\nThe results are in {out}. Open its index.html for the plots and the gallery of errors.")
    if added:
        _echo_added(added, str(project))


def _echo_added(added: Added, project: str) -> None:
    if not added.events:
        click.echo(f"\nNo event was added to {project}.")
        return
    quoted = project if re.fullmatch(r"[\w./~:-]+", project) else f'"{project}"'
    click.echo(f"\n{len(added.events)} events in {project}. `whybox run {quoted}` explains them.")
