"""The images or videos in a folder, going by their names."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from whybox.errors import reading
from whybox.media._tiff import is_stack
from whybox.text import counted

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
    | {".btf", ".tf8"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"}
    | {".ts", ".webm", ".wmv", ".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
    | {".avc", ".dv", ".m2t", ".m2v", ".mj2", ".nut", ".qt", ".tod", ".vob"}
)
_TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf8"}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "system volume information"}
_NAMED = 8


class Recordings(NamedTuple):
    """What is directly in a folder, sorted by name. TIFF stacks are among the videos."""

    videos: list[Path]
    images: list[Path]
    others: list[Path]
    """The other files, and the subfolders."""


def list_recordings(folder: str | os.PathLike[str]) -> Recordings:
    """All that is directly in `folder`, except for hidden files and those of the operating system."""
    found = Recordings([], [], [])
    for path in visible_entries(folder):
        suffix = "" if path.is_dir() else path.suffix.lower()
        if suffix in VIDEO_SUFFIXES or (suffix in _TIFF_SUFFIXES and path.is_file() and is_stack(path)):
            found.videos.append(path)
        elif suffix in IMAGE_SUFFIXES:
            found.images.append(path)
        else:
            found.others.append(path)
    return found


def visible_entries(folder: str | os.PathLike[str]) -> list[Path]:
    with reading(folder):
        paths = sorted(Path(folder).iterdir(), key=lambda path: path.name)
    return [path for path in paths if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES]


def left_out(folder: Path, paths: Collection[Path], wanted: str) -> str:
    """The sentence on the `paths` in a `folder` that are not the `wanted` kind of file. Every extension is named."""
    by_kind: dict[str, list[str]] = {}
    for path in paths:
        kind = "subfolder" if path.is_dir() else f"{path.suffix.lower()} file".strip()
        by_kind.setdefault(kind, []).append(path.relative_to(folder).as_posix())
    parts = [
        ", ".join(names)
        if len(paths) <= _NAMED or len(names) == 1
        else f"{counted(len(names), kind)} such as {names[0]}"
        for kind, names in by_kind.items()
    ]
    return f"Left out of {folder.name}, as they are not {wanted}: {', '.join(parts)}."


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """A name for what is made from each of the `paths`: its stem, or its whole name if another has that stem."""
    stems = Counter(path.stem.casefold() for path in paths)
    return [path.stem if stems[path.stem.casefold()] == 1 else path.name for path in paths]


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in `folder`, without hidden files, sorted by name alike on every system."""
    return _list(folder, IMAGE_SUFFIXES)


def list_videos(folder: str | os.PathLike[str]) -> list[Path]:
    """The videos directly in `folder`, chosen and sorted as `list_images` does."""
    return _list(folder, VIDEO_SUFFIXES)


def _list(folder: str | os.PathLike[str], suffixes: frozenset[str]) -> list[Path]:
    with reading(folder):
        return [path for path in visible_entries(folder) if path.suffix.lower() in suffixes and not path.is_dir()]
