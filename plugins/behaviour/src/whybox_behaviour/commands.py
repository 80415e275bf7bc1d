"""`whybox behaviour`. It imports what it needs when it runs."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Any

import click

from whybox.cli.options import DeclaredCommand, json_option, model_options, split_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import warn
from whybox.text import counted

if TYPE_CHECKING:
    from whybox_behaviour.correction.sample import Sample
    from whybox_behaviour.result import Behaviour

_OF_THE_DETECTIONS = ("video", "frames", "fps", "workers", "scheduler")
_OF_THE_FILES = ("excel", "semicolons", "force")


def _frames(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", text, re.ASCII)
    if match is None:
        raise click.BadParameter("Give A:B, such as 0:9000.")
    return int(match[1] or 0), int(match[2]) if match[2] else None


def _renamed(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("Give NAME=CLASS, such as singing=wing_extension.")
    return {name.strip(): class_.strip() for name, _, class_ in (text.rpartition("=") for text in given)}


@click.command(cls=DeclaredCommand, declared=[functools.partial(model_options, required=False)])
@click.argument("project", metavar="DIR")
@click.option("--class", "class_", multiple=True, metavar="NAME", help="Only this behaviour. May be repeated.")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="A frame shows the behaviour if a detection has a score over this.  [default: the model's conf, or 0.25]",
)
@click.option("--min-bout", type=float, default=0, metavar="S", help="Remove bouts that are shorter than S seconds.")
@click.option("--max-gap", type=float, default=0, metavar="S", help="Before that, close gaps of up to S seconds.")
@click.option("--video", multiple=True, metavar="NAME", help="Only this video. May be repeated.")
@click.option("--frames", default=":", callback=_frames, metavar="A:B", help="Only frames A up to but not including B.")
@click.option("--fps", type=float, metavar="N", help="The true frame rate, if the videos' own times are wrong.")
@click.option("--units", metavar="FILE.csv", help="A table of video, unit_id and group, and perhaps track.")
@click.option("--draw", type=int, metavar="N", help="Only draw frames to mark yes or no, until the sample has N.")
@click.option("--seed", type=int, metavar="N", help="Of the draw.  [default: 0]")
@click.option(
    "--labels", metavar="FOLDER", help="The frames that correct the share.  [default: DIR/behaviour/sample-CLASS]"
)
@click.option("--random-labels", is_flag=True, help="--labels has YOLO labels of a simple random sample of frames.")
@click.option(
    "--precision",
    type=float,
    default=0.05,
    show_default=True,
    metavar="SHARE",
    help="The wanted reach of the corrected share's interval.",
)
@click.option(
    "--scoring", multiple=True, metavar="FILE", help="A person's bouts, from BORIS or as a table. May be repeated."
)
@click.option(
    "--rename",
    multiple=True,
    callback=_renamed,
    metavar="NAME=CLASS",
    help="The class of a scored behaviour with another name. May be repeated.",
)
@click.option("--explain-errors", is_flag=True, help="Add the worst disagreements with the scoring as events.")
@click.option("--no-keep", is_flag=True, help="Do not keep the result in the project.")
@click.option("--out", metavar="FOLDER", help="Write the tables, the figures and a report there.")
@click.option("--excel", is_flag=True, help="Also write copies that Excel opens correctly.")
@click.option("--semicolons", is_flag=True, help="As --excel, for an Excel with decimal commas.")
@click.option("--force", is_flag=True, help="Also replace files that whybox did not write, or that were changed.")
@click.option("--workers", type=int, metavar="N", help="Detect in N processes of this machine. Needs Dask.")
@click.option("--scheduler", metavar="ADDRESS", help="Detect on the workers of a Dask scheduler.")
@json_option
def behaviour(project: str, draw: int | None, seed: int | None, out: str | None, as_json: bool, **options: Any) -> None:
    """Measure time in a behaviour, bouts and latency, and how wrong they are.

    It uses each video's table. A video without one is detected on, once: Ctrl-C keeps all that is finished. With
    --model or one of its options, no table is used.
    """
    import whybox_behaviour

    for_model, settings = split_options(options)
    loading = {name: settings.pop(name) for name in _OF_THE_DETECTIONS if name in settings} | for_model
    saving = {name: settings.pop(name) for name in _OF_THE_FILES}
    keep = False if settings.pop("no_keep", False) else None
    if any(saving.values()) and not out:
        raise click.UsageError("--excel, --semicolons and --force are for the files of --out. Add that.")
    if draw is not None:
        if out or settings["scoring"] or settings["random_labels"]:
            raise click.UsageError("--draw only draws frames. Give --out, --scoring or --random-labels without it.")
        _draw(project, draw, seed, settings, loading, as_json)
        return
    if seed is not None:
        raise click.UsageError("--seed is for --draw. Add that.")
    with progress_bars() as progress:
        result = whybox_behaviour.behaviour(project, keep=keep, progress=progress, **settings, **loading)
    if out:
        result.save(out, **saving)
    if as_json:
        echo_json({**result.to_json(), "result_id": result.kept and result.kept.result_id})
    else:
        click.echo("\n\n".join([str(result), *_next_steps(project, result)]))
    for warning in result.warnings:
        warn(warning)


def _draw(
    project: str, count: int, seed: int | None, settings: dict[str, Any], loading: dict[str, Any], as_json: bool
) -> None:
    from whybox_behaviour import draw_sample, load_detections

    with progress_bars() as progress:
        detections = load_detections(project, progress=progress, **loading)
        classes = settings["class_"] or list(detections.class_names.values())
        if len(classes) > 1:
            raise click.UsageError(
                f"A sample is for one behaviour. Give one of these as --class: {', '.join(classes)}."
            )
        folder = settings.get("labels")
        sample = draw_sample(detections, classes[0], count, folder=folder, seed=seed, progress=progress)
    for warning in detections.warnings:
        warn(warning)
    if as_json:
        frames = [frame._asdict() for frame in sample.frames]
        echo_json({"folder": sample.folder, "class_name": sample.class_name, "frames": frames})
    else:
        click.echo(_how_to_mark(sample, "--draw" if seed is None else "--draw and --seed"))


def _how_to_mark(sample: Sample, of_the_draw: str) -> str:
    opening = f"{short(sample.folder)} has {counted(len(sample.frames), 'frame')}"
    if not sample.unmarked:
        return f"{opening}, and all are marked. For more, give --draw a larger number."
    return (
        f"{opening}, of which {len(sample.unmarked)} are to mark.\n"
        f"Move each picture into the folder yes if it shows {sample.class_name}, and into no if it does not.\n"
        f"Then run this command again without {of_the_draw}."
    )


def _next_steps(project: str, result: Behaviour) -> list[str]:
    steps = []
    events = [row.event_id for it in result.classes.values() for row in it.disagreements if row.event_id]
    if events:
        folder = f'"{project}"' if re.search(r"[^\w./\\:-]", project) else project
        steps.append(f"To explain the disagreements: whybox run {folder} --event {','.join(dict.fromkeys(events))}")
    if not any(it.correction or it.agreement for it in result.classes.values()):
        steps.append("These numbers include the detector's errors. Measure those with --draw or --scoring.")
    if result.files:
        page = next(path for path in result.files if path.suffix == ".html")
        steps.append(f"The page is {short(page)}. The tables and figures are beside it.")
    return steps
