"""Frames from images and videos, with the pixels that OpenCV decodes. More than 8 bits are scaled down."""

from __future__ import annotations

import functools
import os
from pathlib import Path

from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path
from whybox.installing._opencv import require_opencv
from whybox.media._base import MAX_PIXELS, Frame, Media
from whybox.media._folders import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    distinct_stems,
    left_out,
    list_images,
    list_recordings,
    list_videos,
)
from whybox.media._image import ImageMedia, image_format
from whybox.media._levels import GivenLevels, Levels, parse_levels
from whybox.media._neighbours import alone, with_its_folder
from whybox.media._stack import StackMedia
from whybox.media._stills import levels_of_still
from whybox.media._tiff import is_stack
from whybox.media._video import VideoMedia
from whybox.progress import warn

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "VIDEO_SUFFIXES",
    "Frame",
    "GivenLevels",
    "Levels",
    "Media",
    "distinct_stems",
    "left_out",
    "list_images",
    "list_recordings",
    "list_videos",
    "open_media",
    "open_still",
]


def open_media(
    path: str | os.PathLike[str],
    *,
    v_flip: bool = False,
    h_flip: bool = False,
    index_folder: Path | None = None,
    levels: GivenLevels = None,
    whole_folder: bool = False,
) -> Media:
    """Open a local image or video. Its first frame is decoded at once, so an unusable file fails here.

    Args:
        path: The file.
        v_flip: Turn each frame upside down.
        h_flip: Mirror each frame.
        index_folder: Where to keep what is learnt about a video's frames, so that later readers can seek.
            Without it, nothing is written.
        levels: For a file of more than 8 bits: the camera's depth, such as `"12bit"`, or the values of black and
            white, such as `(100, 3000)`. By default it is the depth that the file states, or else the smallest of 8,
            10, 12, 14 and 16 bits that holds the recording's values. `"opencv"` leaves it to OpenCV, as YORU does.
        whole_folder: For the default levels of a still, take all stills of its size in its folder as one recording.
            Otherwise only those of its numbered series are. Likewise, a video or a stack shares its depth with the
            others of its size there.

    Returns:
        The open file. Use it in a `with` block, or close it.

    Raises:
        WhyboxError: If the file is missing, damaged or too large, or is no image or video.
    """
    require_opencv()
    path = full_path(path)  # FFmpeg cannot take an absolute path for a URL or a device
    choice = parse_levels(levels)
    with reading(path):
        if path.is_dir():
            raise WhyboxError("missing_data", f"{path} is a folder. Name an image or a video in it.")
        if path.stat().st_size == 0:
            raise WhyboxError("missing_data", f"{path} is empty. Copy it again from the original.")
        format_name = image_format(path)
    measure = with_its_folder if whole_folder else alone
    media: Media
    if format_name == "TIFF" and is_stack(path):
        media = StackMedia(path, v_flip=v_flip, h_flip=h_flip, levels=choice, measure=measure)
    elif format_name:
        levels_of = functools.partial(levels_of_still, path, choice=choice, whole_folder=whole_folder)
        media = ImageMedia(path, format_name, v_flip=v_flip, h_flip=h_flip, levels_of=levels_of)
    else:
        media = VideoMedia(
            path, v_flip=v_flip, h_flip=h_flip, index_folder=index_folder, levels=choice, measure=measure
        )
    if isinstance(choice, Levels) and media.bits == 8:
        warn("The levels do not apply to files of 8 bits, which are read as they are.", once=True)
    return media


def open_still(path: str | os.PathLike[str], levels: GivenLevels = None, *, whole_folder: bool = False) -> Media:
    """As `open_media`, but a video or a stack is refused. An image holds no file open, so it need not be closed.

    Args:
        path: The file.
        levels: As in `open_media`.
        whole_folder: As in `open_media`.
    """
    with open_media(path, levels=levels, whole_folder=whole_folder) as media:
        if media.kind == "video":
            raise WhyboxError(
                "invalid_config",
                f"{media.path} is a video or a stack, and only single images can be used here.",
                Remedy(
                    "Keep it apart from the images, and save its frames with `whybox grab`. "
                    "In Python, frame n is whybox.open_media(path).read(n).pixels"
                ),
            )
        return media
