"""The images or videos in a folder, going by their names."""

from __future__ import annotations

import os
from pathlib import Path

from whybox.errors import reading

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"}
    | {".ts", ".webm", ".wmv", ".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in `folder`, without hidden files, sorted by name alike on every system."""
    return _list(folder, IMAGE_SUFFIXES)


def list_videos(folder: str | os.PathLike[str]) -> list[Path]:
    """The videos directly in `folder`, chosen and sorted as `list_images` does."""
    return _list(folder, VIDEO_SUFFIXES)


def _list(folder: str | os.PathLike[str], suffixes: frozenset[str]) -> list[Path]:
    with reading(folder):
        paths = sorted(Path(folder).iterdir(), key=lambda path: path.name)
        return [
            path
            for path in paths
            if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir()
        ]
