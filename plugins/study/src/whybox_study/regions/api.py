"""Listing, adding, changing and removing a project's regions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import shapely

from whybox import Origin, Project, WhyboxError, open_media, remove
from whybox.errors import Message, Remedy
from whybox.media import Media
from whybox.store.tables import as_name
from whybox_study.regions.definitions import Region, Tracks, flips_of
from whybox_study.regions.marks import gather_marks, mask_in, read_track_file, with_regions_file
from whybox_study.regions.positions import Missing, Scene, is_symmetric, plain_shape
from whybox_study.regions.regions_file import RegionsFile
from whybox_study.regions.shapes import other_animals

PathLike: TypeAlias = str | os.PathLike[str]

ADD_EVENTS = Remedy("`whybox events pick` adds some.", action="add_events")

_FARTHEST = 5
"""In sides of the box. A shape that reaches farther was surely given in pixels."""


def list_regions(project: PathLike, *, video: str | None = None, event: str | None = None) -> list[Region]:
    """A project's named regions: all of them, or those that apply to one video or event.

    Args:
        project: The project's folder.
        video: The name or id of a video or image.
        event: The id of an event. With it, `video` is not needed.
    """
    regions_file = RegionsFile(Project.open(project))
    source_id = origin_of(regions_file.project, event).source.source_id if event else regions_file.source_id(video)
    if source_id is None:
        return regions_file.all(Region)
    return regions_file.regions_on(source_id, event)


def add_region(
    project: PathLike, name: str, *, drawn_on: str | None = None, replace: bool = False, **keys: Any
) -> Region:
    """Add a region to the project's regions.json.

    Example:
        ``add_region("study", "lamp", circle=(24, 24, 15))``

    Args:
        project: The project's folder.
        name: What tables and pictures call the region.
        drawn_on: The id of an event. A polygon or circle that `follows` the animal is then given in the pixels of
            that event's frame.
        replace: Whether to replace the region of this name for the same video or event.
        keys: The fields of `Region`. One is a shape: `polygon`, `circle`, `ring`, `mask` or `keypoints`.
            `kind` is target, others or arena. Without `video` or `event`, the region is for all videos.

    Returns:
        The region as it was stored.

    Raises:
        WhyboxError: If the region is there already, or could be placed on no event.
    """
    with RegionsFile.editing(project) as regions_file:
        region = _new_region(regions_file, name, keys)
        if drawn_on:
            scene = stored_scene(origin_of(regions_file.project, drawn_on, regions_file))
            region = _on_the_animal(region, scene, drawn_on)
        return _put(regions_file, region, replace)


def change_region(project: PathLike, region_id: str, *, replace: bool = False, **keys: Any) -> Region:
    """Rename or reshape a region, or give it to another video or event. It keeps all else.

    Example:
        ``change_region("study", "region:lamp", name="light", video="day1.mp4")``

    Args:
        project: The project's folder.
        region_id: The region's `item_id`, which `list_items` gives too.
        replace: Whether to replace another region that has the new name, for the same video or event.
        keys: The fields of `Region` that change. None takes one away, such as the earlier shape or the `video`.

    Returns:
        The region as it is stored now.

    Raises:
        WhyboxError: If there is no such region, or `add_region` would refuse the changed one.
    """
    with RegionsFile.editing(project) as regions_file:
        old = next((region for region in regions_file.all(Region) if region.item_id == region_id), None)
        if old is None:
            remedy = Remedy("`whybox regions list` shows them.", action="list_regions")
            raise WhyboxError("invalid_config", f"There is no {region_id}.", remedy)
        values = {**old.to_json(), "frame": None, **keys}
        region = _new_region(regions_file, values.pop("name"), values)
        stored = regions_file.stored_values(old) or {}
        regions_file.remove(old)
        region = _put(regions_file, region, replace)
        users_own = {key: value for key, value in stored.items() if key not in Region.model_fields}
        regions_file.put_stored(region, region.to_json() | users_own)
        return region


def _put(regions_file: RegionsFile, region: Region, replace: bool) -> Region:
    region = _tied_to_its_frames(regions_file.project, region)
    if regions_file.has(region) and not replace:
        raise WhyboxError(
            "invalid_config",
            f"There is a {region.name} already.",
            Remedy("Use {--replace}, or another name.", action="replace_region"),
        )
    regions_file.put(region)
    _check_shape(regions_file, region)
    for source_id in source_ids(regions_file.project, region.video):
        regions_file.check_size(region, source_id)
    return region


def _new_region(regions_file: RegionsFile, name: str, keys: dict[str, Any]) -> Region:
    if unknown := keys.keys() - Region.model_fields.keys():
        raise WhyboxError("invalid_config", f"A region has no {min(unknown)}; see whybox_study.Region.")
    values = {**keys, "name": name}
    if isinstance(keys.get("mask"), str | os.PathLike):
        values["mask"] = regions_file.name_of(keys["mask"])
    return regions_file.checked(Region, values, f"The region {name}")


def _on_the_animal(region: Region, scene: Scene, event: str) -> Region:
    """From the pixels of this scene's frame to the animal's own coordinates."""
    if not region.follows or region.ring:
        raise WhyboxError(
            "invalid_config",
            "",
            Remedy("{--drawn-on} is for a {--polygon} or {--circle} that {--follows} the animal."),
        )
    try:
        axes = scene.axes(region)
    except Missing as why:
        raise WhyboxError("invalid_config", f"{region.name} cannot follow {event}: {why}. Try another.") from None
    corners = np.array(region.polygon or shapely.get_coordinates(plain_shape(region))[:-1:8])
    polygon = np.linalg.solve(axes[:, :2], (corners - axes[:, 2]).T).T.round(4)
    return region.model_copy(update={"circle": None, "polygon": list(map(tuple, polygon.tolist()))})


def _tied_to_its_frames(project: Project, region: Region) -> Region:
    """With its event's video and frame, or else with the flips of the frames that it was drawn on."""
    if region.event:
        event = origin_of(project, region.event).event
        return region.model_copy(update={"video": event.source_id, "frame": event.frame_index})
    sources = [project.sources[source_id] for source_id in source_ids(project, region.video)]
    flips = {flips_of(source.v_flip, source.h_flip) for source in sources}
    if region.in_frame_pixels and not region.flips and len(flips) == 1:
        return region.model_copy(update={"flips": flips.pop()})
    return region


def _check_shape(regions_file: RegionsFile, region: Region) -> None:
    """Refuse now what would fail, or be missing, on every event."""
    if region.mask:
        with open_media(regions_file.file(region.mask), levels="opencv") as media:
            mask_in(media.read(0).pixels, region.mask)
            check_picture_size(regions_file.project, region.video, media)
    elif region.keypoints:
        if tracks := _tracks_for(regions_file, region):
            read_track_file(regions_file, tracks[0])
    elif not plain_shape(region).area:
        raise WhyboxError(
            "invalid_config", f"The polygon of {region.name} has no area. Give its corners in their order around it."
        )
    elif region.follows == "box" and np.abs(plain_shape(region).bounds).max() > _FARTHEST:
        raise WhyboxError(
            "invalid_config",
            f"{region.name} follows the box, whose own sides are at ±0.5.",
            Remedy("For frame pixels, add {--drawn-on} EVENT."),
        )


def _tracks_for(regions_file: RegionsFile, region: Region) -> list[Tracks]:
    return [tracks for tracks in regions_file.all(Tracks) if region.video in (None, tracks.video)]


def source_ids(project: Project, video: str | None) -> list[str]:
    """The sources that an entry is for: the one with the id `video`, or else all."""
    return [source_id for source_id in project.sources if video in (None, source_id)]


def check_picture_size(project: Project, video: str | None, picture: Media) -> None:
    """Refuse a mask or an empty arena that does not fit the frames that it is for."""
    for source_id in source_ids(project, video):
        source = project.sources[source_id]
        width = source.get("width") or picture.width
        height = source.get("height") or picture.height
        if (width, height) != (picture.width, picture.height):
            raise WhyboxError(
                "invalid_config",
                f"{picture.path.name} is {picture.width}×{picture.height}, and {source.name} is {width}×{height}.",
                Remedy("Give a picture of that size, or name its {--video}."),
            )


def cautions(project: PathLike, region: Region) -> Iterator[Message]:
    """What a region still needs, without which it will be missing."""
    if _tracks_for(RegionsFile(Project.open(project)), region):
        return
    if region.keypoints or region.follows == "heading":
        yield Message(
            f"{region.name} needs keypoints or headings.",
            Remedy("Attach them with `whybox regions tracks`.", action="attach_tracks"),
        )
    if region.follows == "box" and not region.both_ends and not is_symmetric(plain_shape(region)):
        yield Message(
            f"A rotated box does not say which end is the head, so {region.name} will be missing.",
            Remedy(
                "Attach headings with `whybox regions tracks`, or add it again with {--both-ends}.",
                action="attach_headings",
            ),
        )


def remove_region(
    project: PathLike, name: str, *, video: str | None = None, event: str | None = None, everywhere: bool = False
) -> list[Region]:
    """Remove a region from the project's regions.json. Its results stay in the runs, and it can be undone.

    Args:
        project: The project's folder.
        name: The region's name.
        video: The video or image for which it was added. Without it or `event`, the region for all videos is meant.
        event: The event for which it was added.
        everywhere: Whether to remove every region of this name.

    Returns:
        The regions that were removed.

    Raises:
        WhyboxError: If there is no such region.
    """
    regions_file = RegionsFile(Project.open(project))
    named = [region for region in regions_file.all(Region) if region.name == as_name(name)]
    source_id = regions_file.source_id(video)
    removed = [region for region in named if everywhere or _was_added_for(region, source_id, event)]
    if not removed:
        if named:
            remedy = Remedy("Give its {--video} or {--event}, or {--everywhere}.")
        else:
            remedy = Remedy("`whybox regions list` shows them.", action="list_regions")
        cause = f"There is no region {name} for {event or video or 'all videos'}."
        raise WhyboxError("invalid_config", cause, remedy)
    remove(project, [region.item_id for region in removed])
    return removed


def _was_added_for(region: Region, source_id: str | None, event: str | None) -> bool:
    if event:
        return region.event == event
    return region.event == event and region.video == source_id


def ids_with_sources(project: Project) -> list[str]:
    """The ids of the events whose video or image has not been removed."""
    return [name for name, event in project.events.items() if event.source_id not in project.removed_ids]


def origin_of(project: Project, event_id: str, regions_file: RegionsFile | None = None) -> Origin:
    """An event's origin. Its regions may be those of a `regions_file` that is not saved yet."""
    event = project.events.get(event_id)
    if event is None or event.source_id not in project.sources:
        raise WhyboxError(
            "invalid_config",
            f"The project has no event {event_id}.",
            Remedy("`whybox events list` shows them.", action="list_events"),
        )
    origin = Origin(project, project.sources[event.source_id], event)
    return with_regions_file(origin, regions_file) if regions_file else origin


def stored_scene(origin: Origin) -> Scene:
    """An event among the others on its frame, which is all that is known of the animals without a model."""
    event = origin.event
    on_frame = [
        other.detection
        for other in origin.project.events.values()
        if other.source_id == event.source_id and other.frame_index == event.frame_index
    ]
    return Scene(event.detection, other_animals(event.detection, on_frame), gather_marks(origin))
