"""Frames from images and videos, with exactly the pixels that OpenCV decodes."""

from __future__ import annotations

import os
from pathlib import Path

from whybox.errors import WhyboxError, reading
from whybox.files import full_path
from whybox.media._base import MAX_PIXELS, Frame, Media
from whybox.media._folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_images, list_videos
from whybox.media._image import ImageMedia, image_format
from whybox.media._video import VideoMedia

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "VIDEO_SUFFIXES",
    "Frame",
    "Media",
    "list_images",
    "list_videos",
    "open_media",
]


def open_media(
    path: str | os.PathLike[str], *, v_flip: bool = False, h_flip: bool = False, index_folder: Path | None = None
) -> Media:
    """Open a local image or video. Its first frame is decoded at once, so an unusable file fails here.

    Args:
        path: The file.
        v_flip: Turn each frame upside down.
        h_flip: Mirror each frame.
        index_folder: Where to keep what is learnt about a video's frames, so that later readers can seek.
            Without it, nothing is written.

    Returns:
        The open file. Use it in a `with` block, or close it.

    Raises:
        WhyboxError: If the file is missing, damaged or too large, or is no image or video.
    """
    path = full_path(path)  # FFmpeg cannot take an absolute path for a URL or a device
    with reading(path):
        if path.is_dir():
            raise WhyboxError("missing_data", f"{path} is a folder. Name an image or a video in it.")
        if path.stat().st_size == 0:
            raise WhyboxError("missing_data", f"{path} is empty. Copy it again from the original.")
        if format_name := image_format(path):
            return ImageMedia(path, format_name, v_flip=v_flip, h_flip=h_flip)
    return VideoMedia(path, v_flip=v_flip, h_flip=h_flip, index_folder=index_folder)
