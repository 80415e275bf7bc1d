"""`whybox regions`. Each command imports what it needs when it runs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import whybox
import whybox_study
from whybox.cli.listing import echo_table
from whybox.cli.options import DeclaredCommand, given_options, json_option, model_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import say
from whybox_study.presence import commands as presence

if TYPE_CHECKING:
    from whybox_study.regions.definitions import Region

_project = click.argument("project", metavar="DIR")
_video = click.option("--video", metavar="NAME", help="For this video or image only.")
_event = click.option("--event", metavar="ID", help="For this event only.")
_flipped = click.option("--flipped", is_flag=True, help="The file has the project's flips already.")


def _split_numbers(text: str) -> list[float]:
    """There are none if any word is not a number."""
    try:
        return [float(word) for word in re.split(r"[\s,;]+", text.strip())]
    except ValueError:
        return []


def _numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float] | None:
    """As many as the option's metavar names."""
    if text is None:
        return None
    numbers = _split_numbers(text)
    if len(numbers) != len(str(param.metavar).split(",")):
        raise click.BadParameter(f"write it as {param.metavar}")
    return numbers


def _corners(ctx: click.Context, param: click.Parameter, text: str | None) -> list[tuple[float, float]] | None:
    if text is None:
        return None
    numbers = _split_numbers(text)
    if not numbers or len(numbers) % 2:
        raise click.BadParameter(f"write it as {param.metavar}")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _names(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


@click.group()
def regions() -> None:
    """Find the animals, and name their parts and the arena's, for --method regions."""


@regions.command()
@_project
@click.argument("name")
@click.option("--polygon", callback=_corners, metavar='"X,Y X,Y X,Y ..."', help="Its corners, in frame pixels.")
@click.option("--circle", callback=_numbers, metavar="X,Y,R", help="Its centre and radius.")
@click.option("--ring", callback=_numbers, metavar="X,Y,INNER,OUTER", help="Its centre and radii.")
@click.option("--mask", metavar="IMAGE", help="An image of the frame's size, white where the region is.")
@click.option(
    "--keypoints", callback=_names, metavar="A,B,...", help="The smallest convex outline around these keypoints."
)
@click.option("--radius", type=float, metavar="PX", help="With --keypoints: how far the region reaches beyond them.")
@click.option("--follows", type=click.Choice(["box", "heading"]), help="Fix the shape to the animal, not the arena.")
@click.option("--drawn-on", metavar="ID", help="With --follows: the shape is in the pixels of this event's frame.")
@click.option("--both-ends", is_flag=True, help="With --follows: also take the shape turned by 180°.")
@click.option(
    "--kind",
    type=click.Choice(["target", "others", "arena"]),
    help="What it is a part of.  [default: target if it moves with the animal, else arena]",
)
@click.option("--over-boxes", is_flag=True, help="A part of the arena keeps its pixels within the animals' boxes.")
@_video
@_event
@_flipped
@click.option("--replace", is_flag=True, help="Replace the region of this name for the same video or event.")
@json_option
def add(project: str, name: str, as_json: bool, **options: Any) -> None:
    """Add a region, for all videos unless --video or --event is given."""
    from whybox_study.regions.api import cautions

    region = whybox_study.add_region(project, name, **given_options(options))
    _show(project, [region], as_json, "`whybox regions show` draws it.")
    for caution in cautions(project, region):
        say(caution)


@regions.command("list")
@_project
@_video
@_event
@json_option
def list_(project: str, as_json: bool, video: str | None, event: str | None) -> None:
    """Show the named regions."""
    listed = whybox_study.list_regions(project, video=video, event=event)
    _show(project, listed, as_json, f"{len(listed)} named, besides the automatic regions.")


@regions.command()
@_project
@click.argument("name")
@_video
@_event
@click.option("--everywhere", is_flag=True, help="Remove every region of this name.")
@json_option
def remove(project: str, name: str, as_json: bool, **options: Any) -> None:
    """Remove a region. Its results stay in the runs."""
    removed = whybox_study.remove_region(project, name, **options)
    _show(project, removed, as_json, f"{len(removed)} removed.")


@regions.command(cls=DeclaredCommand, declared=[lambda: model_options(required=False)])
@_project
@click.argument("event", required=False)
@click.option("--out", metavar="FILE.png", help="Where the picture goes.  [default: DIR/regions/EVENT.png]")
@json_option
def show(project: str, event: str | None, as_json: bool, **options: Any) -> None:
    """Draw the regions on an event's frame, or on the first event's. The model finds the other animals."""
    with progress_bars() as progress:
        shown = whybox_study.show_regions(project, event, progress=progress, **given_options(options))
    rows = [
        {"region": region.name, "kind": region.kind, "pixels": region.area_px, "missing": region.missing}
        for region in shown.regions
    ]
    if as_json:
        echo_json({"event": shown.event, "picture": shown.picture, "regions": rows})
    else:
        echo_table(rows)
        click.echo(short(shown.picture))


@regions.command()
@_project
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--video", metavar="NAME", help="The video of a single file.  [default: the one that it is named after]")
@click.option("--heading", callback=_names, metavar="TAIL,HEAD", help="The two keypoints that give the heading.")
@click.option("--min-likelihood", type=float, metavar="P", help="Of a keypoint.  [default: 0.6; for SLEAP, 0.2]")
@click.option("--anticlockwise", is_flag=True, help="A table's angles grow anticlockwise on the screen.")
@_flipped
@json_option
def tracks(project: str, files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Attach keypoints from DeepLabCut or SLEAP (.csv, .h5, .slp), or headings. A FILE may be a folder of them."""
    attached = whybox_study.attach_tracks(project, files, **given_options(options))
    if as_json:
        echo_json({"tracks": [vars(table) for table in attached]})
        return
    echo_table(
        [
            {
                "video": table.video,
                "file": Path(table.file).name,
                "of": table.form,
                "events matched": f"{table.matched} of {table.events}",
                "keypoints": ", ".join(table.keypoints),
            }
            for table in attached
        ]
    )
    for table in attached:
        if 2 * table.matched < table.events:
            say(
                f"{Path(table.file).name}: few events have a tracked animal in their box. "
                "Is it of this video, uncropped? Does it need --flipped?"
            )


@regions.command()
@_project
@click.argument("image")
@_video
@_flipped
@json_option
def background(project: str, image: str, as_json: bool, **options: Any) -> None:
    """Give a picture of the empty arena, for finding the animals and for --baseline background."""
    entry = whybox_study.attach_background(project, image, **options)
    if as_json:
        echo_json(entry.to_json())
    else:
        click.echo(f"{entry.file} is the empty arena of {options['video'] or 'all videos and images'}.")


for command in (presence.animals, presence.answer, presence.labels):
    regions.add_command(command)


def _show(project: str, listed: Sequence[Region], as_json: bool, summary: str) -> None:
    if as_json:
        echo_json({"regions": [region.to_json() for region in listed]})
        return
    names = {source_id: source.name for source_id, source in whybox.Project.open(project).sources.items()}
    echo_table(
        [
            {
                "region": region.name,
                "kind": region.kind,
                "shape": ", ".join(region.keypoints or [region.shape]),
                "follows": "keypoints" if region.keypoints else region.follows,
                "for": region.event or names.get(region.video or "", "all videos"),
            }
            for region in listed
        ]
    )
    click.echo(summary)
