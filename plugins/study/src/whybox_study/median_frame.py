"""The empty arena that the baseline `background` takes from a project: the user's picture, or a video's median."""

from __future__ import annotations

import numpy as np

from whybox import Origin, WhyboxError
from whybox.arrays import Array, Image
from whybox.errors import Remedy
from whybox.media import Media
from whybox.progress import Progress
from whybox_study.frame_samples import stored, video_sample
from whybox_study.memo import for_source
from whybox_study.regions.marks import given_picture

SAMPLE = 41
"""Frames in a median."""

_FEWEST_FRAMES = 5
_FORMAT = "whybox-background-1"


def median_frame(media: Media, progress: Progress) -> Image:
    """The median of evenly spaced frames."""
    with video_sample(media, SAMPLE, progress) as sample:
        if sample.count < _FEWEST_FRAMES:
            fault = "is a still image" if media.kind == "image" else "has too few frames"
            raise WhyboxError(
                "missing_data",
                f"{media.path.name} {fault}, so no empty arena can be made from it.",
                Remedy(
                    "Give one with `whybox regions background`, or use {--baseline} floor.", action="give_empty_arena"
                ),
            )
        return sample.ranked([sample.count // 2])[0]


def usual_picture(origin: Origin) -> Image:
    """The user's picture, or else the median."""
    given = given_picture(origin)
    if given is not None:
        return given
    return for_source(origin, "median", lambda: _stored_median(origin))


def _stored_median(origin: Origin) -> Image:
    source = origin.source

    def make() -> dict[str, Array]:
        with origin.project.open_source(source) as media:
            return {"median": median_frame(media, origin.progress)}

    key = [_FORMAT, source.quick_id or source.path, *source.pixel_settings, SAMPLE]
    return np.asarray(stored(origin.project, "background", key, make)["median"], np.uint8)
