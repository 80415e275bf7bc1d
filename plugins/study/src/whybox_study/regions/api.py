"""Listing, adding and removing a project's regions."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from whybox import Project, WhyboxError
from whybox.store.tables import as_name
from whybox_study.regions.book import Book
from whybox_study.regions.definitions import Region

PathLike: TypeAlias = str | os.PathLike[str]


def list_regions(project: PathLike, *, video: str | None = None, event: str | None = None) -> list[Region]:
    """A project's named regions: all of them, or those that hold on a `video` or an `event`."""
    book = Book(Project.open(project))
    source_id = _source_of(book, event) if event else book.source_id(video)
    return book.all(Region) if source_id is None else book.applying(Region, source_id, event)


def add_region(project: PathLike, name: str, *, replace: bool = False, **keys: Any) -> Region:
    """Add a region. `keys` are the fields of `Region`, such as `polygon=[(x, y), ...]`, `kind`, `video` and `event`.

    `kind` is target, others or arena. Without `video` or `event`, the region is for all videos.
    """
    with Book.editing(project) as book:
        region = book.checked(Region, {**keys, "name": name}, f"The region {name}")
        if region.event:
            region = region.model_copy(update={"video": _source_of(book, region.event)})
        if book.has(region) and not replace:
            raise WhyboxError("invalid_config", f"There is a {region.name} already. Use --replace, or another name.")
        book.put(region)
    return region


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


def _source_of(book: Book, event: str) -> str:
    if event not in book.project.events:
        raise WhyboxError("invalid_config", f"The project has no event {event}. `whybox events list` shows them.")
    return book.project.events[event].source_id
