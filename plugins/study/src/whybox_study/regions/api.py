"""Listing, adding and removing a project's regions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import shapely

from whybox import Origin, Project, WhyboxError, open_media
from whybox.media import Media
from whybox.store.tables import as_name
from whybox_study.regions.definitions import Region, Tracks, flips_of
from whybox_study.regions.marks import gather_marks, mask_in, read_for, with_book
from whybox_study.regions.positions import Missing, Scene, is_symmetric, plain_shape
from whybox_study.regions.regions_file import Book
from whybox_study.regions.shapes import other_animals

PathLike: TypeAlias = str | os.PathLike[str]

_FARTHEST = 5
"""In sides of the box. A shape that reaches farther was surely given in pixels."""


def list_regions(project: PathLike, *, video: str | None = None, event: str | None = None) -> list[Region]:
    """A project's named regions: all of them, or those that hold on a `video` or an `event`."""
    book = Book(Project.open(project))
    source_id = origin_of(book.project, event).source.source_id if event else book.source_id(video)
    return book.all(Region) if source_id is None else book.regions_on(source_id, event)


def add_region(
    project: PathLike, name: str, *, drawn_on: str | None = None, replace: bool = False, **keys: Any
) -> Region:
    """Add a region. `keys` are the fields of `Region`, such as `polygon=[(x, y), ...]`, `kind`, `video` and `event`.

    `kind` is target, others or arena. Without `video` or `event`, the region is for all videos.
    A polygon or circle that `follows` the animal may be given in the pixels of the event that it was `drawn_on`.
    """
    with Book.editing(project) as book:
        if unknown := keys.keys() - Region.model_fields.keys():
            raise WhyboxError("invalid_config", f"A region has no {min(unknown)}; see whybox_study.Region.")
        mask = {"mask": book.name_of(keys["mask"])} if isinstance(keys.get("mask"), str | os.PathLike) else {}
        region = book.checked(Region, {**keys, **mask, "name": name}, f"The region {name}")
        if drawn_on:
            region = _on_the_animal(region, stored_scene(origin_of(book.project, drawn_on, book)), drawn_on)
        if region.event:
            event = origin_of(book.project, region.event).event
            region = region.model_copy(update={"video": event.source_id, "frame": event.frame_index})
        sources = [source for source in book.project.sources.values() if region.video in (None, source.source_id)]
        flips = {flips_of(source.v_flip, source.h_flip) for source in sources}
        if region.in_frame_pixels and not region.flips and not region.event and len(flips) == 1:
            region = region.model_copy(update={"flips": flips.pop()})
        if book.has(region) and not replace:
            raise WhyboxError("invalid_config", f"There is a {region.name} already. Use --replace, or another name.")
        book.put(region)
        _check(book, region)
        for source in sources:
            book.check_size(region, source.source_id)
    return region


def _on_the_animal(region: Region, scene: Scene, event: str) -> Region:
    if not region.follows or region.ring:
        raise WhyboxError("invalid_config", "--drawn-on is for a --polygon or --circle that --follows the animal.")
    try:
        axes = scene.axes(region)
    except Missing as why:
        raise WhyboxError("invalid_config", f"{region.name} cannot follow {event}: {why}. Try another.") from None
    points = np.array(region.polygon or shapely.get_coordinates(plain_shape(region))[:-1:8])
    polygon = np.linalg.solve(axes[:, :2], (points - axes[:, 2]).T).T.round(4)
    return region.model_copy(update={"circle": None, "polygon": list(map(tuple, polygon.tolist()))})


def _check(book: Book, region: Region) -> None:
    """Refuse now what would fail, or be missing, on every event."""
    if region.mask:
        with open_media(book.file(region.mask)) as media:
            mask_in(media.read(0).pixels, region.mask)
            check_size(book, region.video, media)
    elif region.keypoints:
        for tracks in [it for it in book.all(Tracks) if region.video in (None, it.video)][:1]:
            read_for(book, tracks)
    elif not plain_shape(region).area:
        raise WhyboxError("invalid_config", f"The polygon of {region.name} has no area. Give its corners in turn.")
    elif region.follows == "box" and np.abs(plain_shape(region).bounds).max() > _FARTHEST:
        raise WhyboxError(
            "invalid_config",
            f"{region.name} follows the box, whose own sides are at ±0.5. For frame pixels, add --drawn-on EVENT.",
        )


def check_size(book: Book, source_id: str | None, picture: Media) -> None:
    for source in book.project.sources.values():
        size = source.get("width") or picture.width, source.get("height") or picture.height
        if source_id in (None, source.source_id) and size != (picture.width, picture.height):
            raise WhyboxError(
                "invalid_config",
                f"{picture.path.name} is {picture.width}×{picture.height}, and {source.name} is {size[0]}×{size[1]}. "
                "Give a picture of that size, or name its --video.",
            )


def cautions(project: PathLike, region: Region) -> Iterator[str]:
    """What a region still needs, without which it will be missing."""
    tracks = [it for it in Book(Project.open(project)).all(Tracks) if region.video in (None, it.video)]
    if not tracks and (region.keypoints or region.follows == "heading"):
        yield f"{region.name} needs keypoints or headings: attach them with `whybox regions tracks`."
    if not tracks and region.follows == "box" and not (region.both_ends or is_symmetric(plain_shape(region))):
        yield (
            f"A rotated box does not say which end is the head, so {region.name} will be missing. Attach headings "
            "with `whybox regions tracks`, or add it again with --both-ends."
        )


def remove_region(
    project: PathLike, name: str, *, video: str | None = None, event: str | None = None, everywhere: bool = False
) -> list[Region]:
    """Remove the region that was added with this name, `video` and `event`; or, `everywhere`, all of this name."""
    with Book.editing(project) as book:
        named = [region for region in book.all(Region) if region.name == as_name(name)]
        source_id = book.source_id(video)
        gone = [it for it in named if everywhere or (it.event == event and (event or it.video == source_id))]
        if not gone:
            advice = "Give its --video or --event, or --everywhere" if named else "`whybox regions list` shows them"
            raise WhyboxError(
                "invalid_config", f"There is no region {name} for {event or video or 'all videos'}. {advice}."
            )
        for region in gone:
            book.remove(region)
    return gone


def origin_of(project: Project, event: str, book: Book | None = None) -> Origin:
    """An event's origin, whose regions are those of a `book` that need not be saved yet."""
    if event not in project.events or project.events[event].source_id not in project.sources:
        raise WhyboxError("invalid_config", f"The project has no event {event}. `whybox events list` shows them.")
    origin = Origin(project, project.sources[project.events[event].source_id], project.events[event])
    return with_book(origin, book) if book else origin


def stored_scene(origin: Origin) -> Scene:
    """An event among the others on its frame, which is all that is known of the animals without a model."""
    event, place = origin.event, (origin.event.source_id, origin.event.frame_index)
    beside = [it.detection for it in origin.project.events.values() if (it.source_id, it.frame_index) == place]
    return Scene(event.detection, other_animals(event.detection, beside), gather_marks(origin))
