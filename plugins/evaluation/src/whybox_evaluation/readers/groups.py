"""Which animal, or else which video, each image comes from."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whybox.errors import Message, Remedy, WhyboxError
from whybox.files import full_path
from whybox.media import VIDEO_SUFFIXES
from whybox.store.animal_table import Animals, look_alike_warnings, read_animal_table
from whybox.store.tables import NO_VALUE, as_name
from whybox.text import encoding_hint
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import frame_of, stem_of

Groups = str | os.PathLike[str] | Mapping[str, str]
_MOST_GROUPS = 500


@dataclass(frozen=True)
class Grouping:
    """The group of each image, numbered from 0, and the word for one group."""

    numbers: list[int]
    unit: str
    warnings: list[str] = field(default_factory=list)
    """They matter only if intervals are given."""
    animal_groups: list[str | None] = field(default_factory=list)
    """The genotype or treatment of each image, where there are at least two of them."""


@dataclass(frozen=True)
class Origin:
    """The animals that are named for an image, and its video if that is known."""

    animals: set[str]
    video: str | None
    animal_groups: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, named: Sequence[Animals], video: str | None) -> Origin:
        """From the names of the videos or images that it may be."""
        tracks = [animals.of_track(track) or {} for animals in named for track in (None, *animals.tracks)]
        unit_ids = {unit_id for animals in named for unit_id in animals.unit_ids}
        return cls(unit_ids, video, {names["group"] for names in tracks if names.get("group")})


def groups_of(dataset: Dataset, groups: Groups | None, project: Path | None) -> Grouping:
    """By the `video` in each name, each `image` alone, or by animals: those of a table or mapping, or the project's."""
    images = [image.replace("\\", "/") for image in dataset.images]
    if groups == "image":
        return Grouping(list(range(len(images))), "image")
    warnings: list[str] = []
    origins = [_by_name(image) for image in images]
    if project is not None:
        from whybox_evaluation.readers.project import origins_in  # it loads pydantic

        known = origins_in(project, images, dataset.paths)
        origins = [theirs or ours for theirs, ours in zip(known, origins, strict=True)]
    if groups == "video":
        origins = [replace(origin, animals=set()) for origin in origins]
    elif groups is not None:
        origins = _with_given_animals(images, origins, groups, warnings)
    warnings += _warnings_of(images, origins)
    keys: list[set[Hashable]] = []
    for image, origin in zip(images, origins, strict=True):
        recording = ("video", origin.video) if origin.video else ("folder", image.rpartition("/")[0])
        keys.append({*origin.animals} or {recording})
    if any(len(origin.animals) > 1 for origin in origins):
        unit = "animal set"
    elif any(origin.animals for origin in origins):
        unit = "animal"
    elif all(origin.video for origin in origins):
        unit = "video"
    else:
        unit = "recording"
    return Grouping(_numbers_of_linked(keys), unit, warnings, _animal_groups(images, origins, warnings))


def _animal_groups(images: Sequence[str], origins: Sequence[Origin], warnings: list[str]) -> list[str | None]:
    named = {name for origin in origins for name in origin.animal_groups}
    if not named:
        return []
    if len(named) > _MOST_GROUPS:
        raise WhyboxError(
            "invalid_config",
            f"The animals are in {len(named):,} groups, and the limit is {_MOST_GROUPS:,}. "
            "Check that the column group gives the genotype or treatment, and not the animal's name.",
        )
    warnings += look_alike_warnings(named)
    counts = {image: len(origin.animal_groups) for image, origin in zip(images, origins, strict=True)}
    if without := [image for image, count in counts.items() if count == 0]:
        warnings.append(f"No group is named for {first_few(without)}, so they are not in the comparison of groups.")
    if mixed := [image for image, count in counts.items() if count > 1]:
        warnings.append(
            f"Animals of several groups share {first_few(mixed)}. Labels have no tracks, so these images are not in "
            "the comparison of groups."
        )
    groups_of_animal: dict[str, set[str]] = defaultdict(set)
    for origin in (origin for origin in origins if len(origin.animal_groups) == 1):
        for animal in origin.animals:
            groups_of_animal[animal] |= origin.animal_groups
    if in_several := sorted(animal for animal, its_groups in groups_of_animal.items() if len(its_groups) > 1):
        warnings.append(
            f"{first_few(in_several)}: in more than one group, and taken to be the same animal in each. "
            "If they are different animals, give them different names."
        )
    groups = [min(origin.animal_groups) if len(origin.animal_groups) == 1 else None for origin in origins]
    return groups if len(set(filter(None, groups))) > 1 else []


def _by_name(image: str) -> Origin:
    """The folder does not count: a video's frames may lie in several."""
    video, number = frame_of(image.rpartition("/")[2])
    return Origin(set(), None if number is None else _folded(video))


def _warnings_of(images: Sequence[str], origins: Sequence[Origin]) -> list[str]:
    warnings: list[str] = []
    unnamed = {image: origin.video for image, origin in zip(images, origins, strict=True) if not origin.animals}
    if without_video := [image for image, video in unnamed.items() if video is None]:
        cause = "not named <video>_<frame>, so the images of one folder count as one recording."
        remedy = Remedy(
            "Give {--groups} a table of their animals, or `{--groups} image` if each shows another animal.",
            action="give_table_of_animals",
        )
        warnings.append(Message(f"{first_few(without_video)}: {cause}", remedy))
    videos = sorted(set(filter(None, unnamed.values())))
    if videos and len(unnamed) < len(images):
        warnings.append(f"No animal is named for {first_few(videos)}, so each counts as one of its own.")
    if together := sorted({name for origin in origins if len(origin.animals) > 1 for name in origin.animals}):
        warnings.append(f"Labels have no tracks, so animals that share a video count as one: {first_few(together)}.")
    return warnings + look_alike_warnings(name for origin in origins for name in origin.animals)


def _numbers_of_linked(keys: Sequence[set[Hashable]]) -> list[int]:
    """A number for each image, which is the same for all that are linked by a shared key."""
    leaders: dict[Hashable, Hashable] = {}

    def leader(key: Hashable) -> Hashable:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    for first, *others in keys:
        for other in others:
            leaders[leader(other)] = leader(first)
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(leader(first), len(numbers)) for first, *_ in keys]


def _with_given_animals(
    images: Sequence[str], origins: Sequence[Origin], groups: Groups, warnings: list[str]
) -> list[Origin]:
    """An image's own row comes first, then its video's, and then the project's names."""
    if isinstance(groups, Mapping):
        units = {name: str(unit) for name, unit in groups.items() if _is_name(str(unit))}
        given = {_row_key(name): Origin({as_name(unit)}, None) for name, unit in units.items()}
    else:
        given = _table(groups, images, warnings)
    found = []
    unlisted = []
    for image, origin in zip(images, origins, strict=True):
        listed = _listed_for(image, given)
        animals = next(filter(None, (row.animals for row in listed)), None)
        animal_groups = next(filter(None, (row.animal_groups for row in listed)), None)
        found.append(Origin(animals or origin.animals, origin.video, animal_groups or origin.animal_groups))
        if not animals:
            unlisted.append(image)
    listed_groups = {name for row in given.values() for name in row.animal_groups}
    if absent := sorted(listed_groups - {name for origin in found for name in origin.animal_groups}):
        warnings.append(
            f"No labelled image is of the group {first_few(absent)}. Check that the table names its videos as the "
            "images' names begin."
        )
    names_groups_alone = bool(given) and not any(row.animals for row in given.values())
    if names_groups_alone and any(origin.animal_groups for origin in found):
        return found
    subject = "The groups" if isinstance(groups, Mapping) else f"The groups in {groups}"
    if missing := [image for image, origin in zip(images, found, strict=True) if not origin.animals]:
        hint = "" if isinstance(groups, Mapping) else encoding_hint(*missing)
        raise WhyboxError(
            "invalid_config",
            f"{subject} name no unit_id for {first_few(missing)}. Give one for each image, or its video.{hint}",
        )
    if unlisted:
        warnings.append(f"{subject} name no unit_id for {first_few(unlisted)}, which keep the animals of the project.")
    return found


def _listed_for(image: str, given: Mapping[str, Origin]) -> list[Origin]:
    """The rows of the image, and then those of its video. A name with its folders comes before the bare one."""
    bare = image.rpartition("/")[2]
    video = frame_of(image)[0]
    names = (stem_of(image), stem_of(bare), video, _last_two(video), frame_of(bare)[0])
    return [given[name] for name in map(_folded, names) if name in given]


def _last_two(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _is_name(unit: str) -> bool:
    return as_name(unit).lower() not in ("", "none") and not NO_VALUE.fullmatch(as_name(unit))


def _folded(name: str) -> str:
    return as_name(name).casefold()


def _row_key(name: str, *, with_folder: bool = False) -> str:
    """A video's name, or an image's path, without the ending."""
    name = name.replace("\\", "/")
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 - it keeps the folders
    if suffix.lower() not in VIDEO_SUFFIXES:
        return _folded(stem_of(name))
    return _folded(_last_two(stem) if with_folder else stem.rpartition("/")[2])


def _table(source: str | os.PathLike[str], images: Sequence[str], warnings: list[str]) -> dict[str, Origin]:
    path = full_path(source)
    if not path.is_file():
        remedy = Remedy("{--groups} is `video`, `image` or a table.")
        raise WhyboxError("invalid_config", f"{source} is no file.", remedy)
    table = read_animal_table(path)
    warnings += table.warnings
    folders = defaultdict(set)
    for entry in table.entries:
        if "/" in (key := _row_key(entry.name, with_folder=True)):
            folders[_row_key(entry.name)].add(key)
    by_name = defaultdict(list)
    for entry in table.entries:
        is_shared_name = len(folders[_row_key(entry.name)]) > 1
        by_name[_row_key(entry.name, with_folder=is_shared_name)].append(entry)
    return {name: Origin.of([Animals.from_entries(entries)], None) for name, entries in by_name.items()}
