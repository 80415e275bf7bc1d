"""`whybox grab`, `whybox predict` and `whybox evaluate`. Each imports what it needs when it runs."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import whybox_evaluation
from whybox.cli.options import DeclaredCommand, json_option, levels_option, model_options, open_model, split_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.files import full_path
from whybox.progress import say, warn
from whybox.text import counted

if TYPE_CHECKING:
    from whybox import Model
    from whybox_evaluation.error_events import Added
    from whybox_evaluation.result import Evaluation
    from whybox_evaluation.suspects import Suspect


_OWN_OPTIONS_SUFFICE = "whybox_evaluation.own_options_suffice"


_split_option = click.option("--split", metavar="NAME", help="The split of a dataset, such as test.  [default: val]")


def label_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options with which `evaluate` and `robustness` read labels."""
    options = [
        click.option(
            "--same-class-ids", is_flag=True, help="Score even if another numbering of the classes fits far better."
        ),
        click.option(
            "--label-shape",
            type=click.Choice(["rotated", "polygon", "pose"]),
            help="What YOLO labels with over 5 fields are.",
        ),
        click.option("--allow-unlabelled", is_flag=True, help="Take an image without a label file to show no objects."),
        click.option("--skip-unlabelled", is_flag=True, help="Leave out the images that have no label file."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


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


def _models_option(text: str) -> Callable[[], list[click.Option]]:
    """A `--model` that may be left out or repeated, with the options that say how the models are run."""
    return lambda: [click.Option(["--model"], multiple=True, metavar="FILE", help=text), *model_options()[1:]]


def _refuse_settings_without_model(settings: dict[str, Any]) -> None:
    if settings:
        raise click.UsageError(f"--{next(iter(settings))} says how a model is run, so it needs --model.")


_grab_models = _models_option("Pick the frames that it is least sure of, for training. It may be repeated.")
_evaluated_models = _models_option("The detector's weights. Give it again for each model to compare with the first.")


@click.command(cls=DeclaredCommand, declared=[_grab_models], context_settings={"show_default": True})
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
    settings, options = split_options(options)
    weights = settings.pop("model", ())
    if not weights:
        _refuse_settings_without_model(settings)
    options["model"] = [open_model({**settings, "model": each}) for each in weights]
    with progress_bars() as progress:
        grabbed = whybox_evaluation.grab(video, out, start=part[0], stop=part[1], progress=progress, **options)
    for warning in grabbed.warnings:
        warn(warning)
    if as_json:
        echo_json(vars(grabbed))
    else:
        left_out = f"; {grabbed.left_out} were too near the training set" if "train" in options else ""
        click.echo(f"{len(grabbed.files)} frames in {short(grabbed.folder)}{left_out}")
        if weights:
            click.echo("They are hard for the model. Label them for training, and evaluate on other frames.")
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


@click.command(cls=_QuickCommand, declared=[_evaluated_models], context_settings={"show_default": True})
@click.argument("folder", required=False)
@_split_option
@click.option("--truth", metavar="GT.json|FOLDER", help="The labels, if they are not in FOLDER.")
@click.option("--predictions", metavar="DETS.json|FOLDER", help="The predictions, if they are not in FOLDER.")
@click.option("--ap", type=click.Choice(["all-point", "voc11", "coco"]), default="all-point", help="The kind of AP.")
@click.option("--classes", metavar="FILE", help="Class names: a data.yaml, or one on each line.  [default: FOLDER's]")
@click.option("--model-classes", metavar="FILE", help="The same for the predictions, if they have another order.")
@label_options
@click.option("--with-chosen", is_flag=True, help="Also count the frames that `grab --model` chose.")
@click.option("--top", default="10,100", callback=_whole_numbers, metavar="K,K,...", help="The k of precision@k.")
@click.option(
    "--groups",
    metavar="video|image|FILE.csv",
    help="What counts once in an interval: each video, each image, or each animal of a table.",
)
@click.option(
    "--draws", default=200, help="With more animals or videos than this, intervals use this many random blocks of them."
)
@click.option("--seed", default=0, help="Of those blocks.")
@click.option(
    "--compare", multiple=True, metavar="FILE|FOLDER", help="Another model's weights or predictions. Repeatable."
)
@click.option("--suspects", type=click.IntRange(1), metavar="N", help="List the N labels that are most likely wrong.")
@click.option("--train", metavar="FOLDER", help="Warn of images that nearly duplicate these training images.")
@click.option("--out", metavar="FOLDER", help="Write YORU's result files, the plots and the gallery of errors here.")
@click.option("--name", help="The start of the result files' names.  [default: the model's]")
@click.option("--no-keep", is_flag=True, help="Do not keep the result in the project.")
@click.option("--explain-errors", is_flag=True, help="Add the errors to --project as events. Needs --model.")
@click.option("--project", metavar="DIR", help="It names the animals, and keeps the result. --explain-errors makes it.")
@levels_option
@json_option
def evaluate(
    folder: str | None, explain_errors: bool, project: str | None, suspects: int | None, as_json: bool, **options: Any
) -> None:
    """Evaluate a detector: average precision (AP), precision, recall and its errors.

    FOLDER holds labelled images, or a dataset as Ultralytics, Roboflow, CVAT, Label Studio or LabelMe exports it. It
    may be a data.yaml, a project, or a YORU project's config.yaml. With --model, the predictions are made in memory;
    otherwise they are the _yolo.txt files beside the images. Files are written only under --out, and a project keeps
    its evaluations for the report.
    """
    if explain_errors and not (project and options.get("model")):
        raise click.UsageError("Give --explain-errors together with --project and --model.")
    options["keep"] = not options.pop("no_keep")
    model, options = _open_models(options)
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
    listed = result.suspect_labels(suspects) if suspects else None
    if listed is not None:
        figures["suspect_labels"] = [vars(suspect) for suspect in listed]
    if as_json:
        echo_json(figures)
        return
    _echo_figures(result, listed)
    if result.kept:
        click.echo(f"\nThe project keeps this evaluation as {result.kept.result_id}.")
    if out := options.get("out"):
        click.echo(f"\nThe results are in {out}. Open its index.html for the figures and the pictures of the errors.")
    if added:
        _echo_added(added, str(project))


def _open_models(options: dict[str, Any]) -> tuple[Model | None, dict[str, Any]]:
    """The first model, and the options of `evaluate` with the other models opened. All have the same settings."""
    from whybox_evaluation.compared_models import is_weights

    settings: dict[str, Any] = {}
    if "model" in options:
        settings, options = split_options(options)
    first, *others = dict.fromkeys(settings.pop("model", None) or [None])
    to_open = [*others, *filter(is_weights, options["compare"])]
    if not (first or to_open):
        _refuse_settings_without_model(settings)
    model = open_model({**settings, "model": first}) if first else None
    sources = [*others, *options["compare"]]
    compare = [open_model({**settings, "model": source}) if source in to_open else source for source in sources]
    return model, {**options, "compare": compare}


def _echo_figures(result: Evaluation, suspects: list[Suspect] | None) -> None:
    from whybox.reports import Heading, as_text
    from whybox_evaluation.report.summary import summary
    from whybox_evaluation.report.tables import suspect_labels

    click.echo(summary(result))
    if suspects is not None:
        table = suspect_labels(suspects) if suspects else "No prediction disagrees with the labels."
        click.echo("\n" + as_text([Heading("Labels to check"), table]))


def _echo_added(added: Added, project: str) -> None:
    if not added.events:
        click.echo(f"\nNo event was added to {project}.")
        return
    quoted = project if re.fullmatch(r"[\w./~:-]+", project) else f'"{project}"'
    click.echo(f"\n{len(added.events)} events in {project}. `whybox run {quoted}` explains them.")
