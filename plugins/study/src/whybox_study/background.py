"""The baseline that shows the empty arena of a fixed camera where the animal was."""

from __future__ import annotations

import numpy as np

from whybox import Baseline, Detection, Origin, PerturbationSettings, WhyboxError
from whybox.arena import MARGIN, boxes_mask, difference, floor_colour
from whybox.arrays import Array, Image
from whybox.ingredients import Fill, Scene
from whybox.media import Media
from whybox.progress import Progress
from whybox_study.camera import moved
from whybox_study.frame_samples import stored, video_sample
from whybox_study.regions.marks import for_source, given_picture
from whybox_study.regions.shapes import other_animals

SAMPLE = 41
"""Frames in a median."""

_FEWEST = 5
_UNLIKE = 24
"""Grey levels at which two pixels differ."""
_STILL_SHARE = 0.8
_FORMAT = "whybox-background-1"


def median_frame(media: Media, progress: Progress) -> Image:
    """The median of evenly spaced frames."""
    with video_sample(media, SAMPLE, progress) as sample:
        if sample.count < _FEWEST:
            raise WhyboxError(
                "missing_data",
                f"{media.path.name} {'is a still image' if media.kind == 'image' else 'has too few frames'}, so no "
                "empty arena can be made from it. Give one with `whybox regions background`, or use --baseline floor.",
            )
        return sample.ranked([sample.count // 2])[0]


def usual_picture(origin: Origin) -> Image:
    """The user's picture, or else the median."""
    given = given_picture(origin)
    return for_source(origin, "median", lambda: _stored_median(origin)) if given is None else given


def _stored_median(origin: Origin) -> Image:
    source = origin.source

    def make() -> dict[str, Array]:
        with origin.project.open_source(source) as media:
            return {"median": median_frame(media, origin.progress)}

    key = [_FORMAT, source.quick_id or source.path, source.v_flip, source.h_flip, SAMPLE]
    return np.asarray(stored(origin.project, "background", key, make)["median"], np.uint8)


def _prepare_background(subject: Scene, settings: PerturbationSettings) -> Fill:
    arena, frame = subject.given.get(BACKGROUND.name), subject.frame
    if not isinstance(arena, np.ndarray) or (arena.shape, arena.dtype) != (frame.shape, frame.dtype):
        raise WhyboxError(
            "invalid_config",
            f"The baseline background needs the empty arena as a {frame.shape[1]}×{frame.shape[0]} BGR image. Give it "
            'with `whybox regions background` or, in memory, as given={"background": image}; or use --baseline floor.',
        )
    animals = [subject.target, *other_animals(subject.target, subject.detections)]
    ghosts = [*subject.detect(arena), *(animal for animal in animals if _is_still(animal, animals, frame, arena))]
    _check_camera(subject, arena, ~boxes_mask([*animals, *ghosts], frame.shape, MARGIN))
    empty = arena.copy()
    for ghost in ghosts:
        empty[boxes_mask([ghost], frame.shape, MARGIN)] = floor_colour(arena, ghost, ghosts)
    if ghosts:
        subject.notes.append("An animal seems to sit in the empty arena. Its box is filled with the floor's colour.")
    return lambda rect, patch_id: empty[rect[1] : rect[3], rect[0] : rect[2]]


def _is_still(animal: Detection, animals: list[Detection], frame: Image, arena: Image) -> bool:
    """Whether most of what stands out in its box is in the empty arena too."""
    body = boxes_mask([animal], frame.shape) & (difference(frame, floor_colour(frame, animal, animals)) > _UNLIKE)
    return bool(body.any() and (difference(frame, arena)[body] <= _UNLIKE).mean() > _STILL_SHARE)


def _check_camera(subject: Scene, arena: Image, open_floor: Array) -> None:
    """Another view is refused. Light that changes everywhere alike is noted."""
    if cause := moved(subject.frame, arena, open_floor):
        raise WhyboxError(
            "invalid_config",
            f"{cause}, as when the camera or the arena moves. The baseline background needs a fixed view; "
            "use --baseline floor.",
        )
    change = subject.frame[open_floor][::7].astype(np.int16) - arena[open_floor][::7]
    if len(change) and (light := float(np.abs(np.median(change, axis=0)).max())) > _UNLIKE / 2:
        subject.notes.append(f"The light differs from the empty arena's by {light:.0f} grey levels.")


BACKGROUND = Baseline(
    name="background",
    description="the empty arena of a fixed camera: the median of the video's frames",
    prepare=_prepare_background,
    gather=lambda origin, settings: usual_picture(origin),
    label=lambda _: "empty arena",
)
