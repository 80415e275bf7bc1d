"""The baseline that shows the empty arena of a fixed camera where the animal was.

Every listing of the baselines imports this module, so it imports what reads a project only when that is needed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from whybox import Baseline, Detection, PerturbationSettings, WhyboxError
from whybox.arena import MARGIN, boxes_mask, difference, floor_colour
from whybox.arrays import Array, Image
from whybox.errors import Remedy
from whybox.ingredients import Fill, Scene
from whybox_study.camera import moved
from whybox_study.regions.shapes import other_animals

if TYPE_CHECKING:
    from whybox import Origin

_UNLIKE = 24
"""Grey levels at which two pixels differ."""
_STILL_SHARE = 0.8


def _gather_background(origin: Origin, settings: PerturbationSettings) -> Image:
    from whybox_study.median_frame import usual_picture

    return usual_picture(origin)


def _prepare_background(subject: Scene, settings: PerturbationSettings) -> Fill:
    frame = subject.frame
    arena = _given_arena(subject)
    animals = [subject.target, *other_animals(subject.target, subject.detections)]
    in_arena = list(subject.detect(arena))
    in_arena += [animal for animal in animals if _is_still(animal, animals, frame, arena)]
    open_floor = ~boxes_mask([*animals, *in_arena], frame.shape, MARGIN)
    _check_camera(frame, arena, open_floor)
    _note_other_light(subject, arena, open_floor)

    empty = arena.copy()
    for animal in in_arena:
        empty[boxes_mask([animal], frame.shape, MARGIN)] = floor_colour(arena, animal, in_arena)
    if in_arena:
        subject.notes.append("An animal seems to sit in the empty arena. Its box is filled with the floor's colour.")
    return lambda rect, patch_id: empty[rect[1] : rect[3], rect[0] : rect[2]]


def _given_arena(subject: Scene) -> Image:
    arena = subject.given.get(BACKGROUND.name)
    frame = subject.frame
    if isinstance(arena, np.ndarray) and arena.shape == frame.shape and arena.dtype == frame.dtype:
        return arena
    raise WhyboxError(
        "invalid_config",
        f"The baseline `background` needs the empty arena as a {frame.shape[1]}×{frame.shape[0]} BGR image.",
        Remedy(
            "Give it with `whybox regions background` or, in memory, as {argument}; or use {--baseline} floor.",
            action="give_empty_arena_of_size",
            argument='given={"background": image}',
        ),
    )


def _is_still(animal: Detection, animals: list[Detection], frame: Image, arena: Image) -> bool:
    """Whether most of what stands out in its box is in the empty arena too."""
    stands_out = difference(frame, floor_colour(frame, animal, animals)) > _UNLIKE
    body = boxes_mask([animal], frame.shape) & stands_out
    if not body.any():
        return False
    as_in_arena = difference(frame, arena)[body] <= _UNLIKE
    return bool(as_in_arena.mean() > _STILL_SHARE)


def _check_camera(frame: Image, arena: Image, open_floor: Array) -> None:
    if cause := moved(frame, arena, open_floor):
        raise WhyboxError(
            "invalid_config",
            f"{cause}, as when the camera or the arena moves. The baseline `background` needs a fixed view.",
            Remedy("Use {--baseline} floor."),
        )


def _note_other_light(subject: Scene, arena: Image, open_floor: Array) -> None:
    change = subject.frame[open_floor][::7].astype(np.int16) - arena[open_floor][::7]
    if not len(change):
        return
    levels = float(np.abs(np.median(change, axis=0)).max())
    if levels > _UNLIKE / 2:
        subject.notes.append(f"The light differs from the empty arena's by {levels:.0f} grey levels.")


BACKGROUND = Baseline(
    name="background",
    description="the empty arena of a fixed camera: the median of the video's frames",
    prepare=_prepare_background,
    gather=_gather_background,
    label=lambda _: "empty arena",
)
