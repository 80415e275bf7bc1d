"""Which video or animal each image comes from."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.media import VIDEO_SUFFIXES
from whybox.store.tables import NO_VALUE, UNIT_COLUMNS, parse_table
from whybox.text import read_user_text
from whybox_evaluation.readers import brief, some, tidy, unreadable
from whybox_evaluation.readers.folder import frame_of, key, stem_of

Groups = str | os.PathLike[str] | Mapping[str, str]


def groups_of(images: Sequence[str], groups: Groups, warnings: list[str]) -> list[str]:
    """By the `video` in each name, each `image` alone, or by a table or mapping from images or videos to units."""
    if groups == "image":
        return [str(place) for place in range(len(images))]
    if groups == "video":
        frames = [frame_of(image) for image in images]
        if alone := [image for image, (_, number) in zip(images, frames, strict=True) if number is None]:
            warnings.append(
                f"{some(alone)}: not named <video>_<frame>, so each counts as a video of its own. If they share "
                "videos or animals, the intervals are too narrow: give --groups a table."
            )
        return [video for video, _ in frames]
    units = (
        {_bare(name): str(unit) for name, unit in groups.items()}
        if isinstance(groups, Mapping)
        else _table(groups, images)
    )
    found = []
    for image in images:
        names = [name for whole in (image, image.rpartition("/")[2]) for name in (stem_of(whole), frame_of(whole)[0])]
        found.append(next((units[name] for name in names if name in units), ""))
    if missing := [image for image, unit in zip(images, found, strict=True) if _is_no_unit(unit)]:
        origin = "" if isinstance(groups, Mapping) else f" in {groups}"
        raise WhyboxError(
            "invalid_config",
            f"The groups{origin} name no unit_id for {some(missing)}. Give one for each image, or its video.",
        )
    return found


def _is_no_unit(unit: str) -> bool:
    return unit.lower() in ("", "none") or bool(NO_VALUE.fullmatch(unit))


def _bare(name: str) -> str:
    stem, suffix = os.path.splitext(name := name.replace("\\", "/"))  # noqa: PTH122 - it keeps the folders
    return key(stem.rpartition("/")[2]) if suffix.lower() in VIDEO_SUFFIXES else stem_of(name)


def _table(source: str | os.PathLike[str], images: Sequence[str]) -> dict[str, str]:
    path, units = full_path(source), dict[str, str]()
    if not path.is_file():
        raise WhyboxError("invalid_config", f"--groups is `video`, `image` or a table, and {source} is no file.")
    videos = {frame_of(image)[0] for image in images}
    table = parse_table(path, read_user_text(path, expect=videos), ("image", "video", *UNIT_COLUMNS), UNIT_COLUMNS)
    column, *others = (name for name in UNIT_COLUMNS if name in table.columns)
    if others and column != "unit_id":
        raise WhyboxError("invalid_config", f"{path} has both {column} and {others[0]}. Rename one to unit_id.")
    for row in table.rows:
        name, unit = row.word("image") or row.word("video"), row.word(column)
        if not name or not unit:
            raise unreadable(path, row.line, "a row needs an `image` or a `video`, and a `unit_id`. Fill them in")
        if units.setdefault(_bare(name), tidy(unit)) != tidy(unit):
            raise unreadable(path, row.line, f"{brief(name)} already has another unit_id. Keep one")
    return units
