"""The frame with another floor under the same animal, and in another light of its own video."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from whybox.arena import difference
from whybox.arrays import Array, Image
from whybox_study.presence.change import gain_of, relit
from whybox_study.presence.cutouts import Cutout
from whybox_study.presence.silhouette import Finder
from whybox_study.regions.floor import LIGHT_STEP, with_levels_added
from whybox_study.regions.results import DARKER_FLOOR, GREY_FLOOR, LIGHTER_FLOOR, NO_TINT, OTHER_LIGHT

_COLOURED = 16
"""Grey levels between a floor's channels, from which it has a colour."""
_OTHER_LIGHT = 0.04
"""A light of the video is tried only if a channel differs from the frame's by this share."""
_MOST_GAIN = 2
"""A light that differs more would hide the animal from any detector."""
_RARE = 0.1
"""The share of its frames with the most different light that is passed over, such as a black first one."""


def relit_frames(finder: Finder, animal: Cutout) -> Iterator[tuple[str, Image]]:
    """Each with the name of its measure."""
    frame = finder.frame
    step = min(LIGHT_STEP, round(abs(animal.body_level - animal.floor_level) / 3))  # a faint animal stays visible
    yield LIGHTER_FLOOR, _floor_changed(frame, animal, np.full(3, step))
    yield DARKER_FLOOR, _floor_changed(frame, animal, np.full(3, -step))
    colour = np.median(animal.floor[animal.silhouette], axis=0)
    if np.ptp(colour) >= _COLOURED:
        yield GREY_FLOOR, _floor_changed(frame, animal, colour.mean() - colour)
        yield NO_TINT, with_levels_added(frame, colour.mean() - colour)
    gain = _other_light(finder)
    if gain is not None:
        yield OTHER_LIGHT, relit(frame, gain)


def _floor_changed(frame: Image, animal: Cutout, levels: Array) -> Image:
    """All but the animal gets these grey levels added. The floor shines through its faint parts."""
    x0, y0, x1, y1 = animal.rect
    unlike_floor = np.minimum(difference(animal.pixels, animal.floor) / LIGHT_STEP, 1)
    opacity = np.maximum(animal.solid, unlike_floor * animal.silhouette)
    picture = with_levels_added(frame, levels)
    picture[y0:y1, x0:x1] = (animal.pixels + levels * (1 - opacity[..., None])).round().clip(0, 255)
    return picture


def _other_light(finder: Finder) -> Array | None:
    """For each channel, the factor that takes this frame to the most different light of its video."""
    if finder.arena is None or not finder.arena.lights or finder.floor is None:
        return None
    own_light = gain_of(finder.frame, finder.arena.picture)
    gains = sorted(np.divide(finder.arena.lights, own_light), key=_unlikeness)
    gain = gains[-1 - int(_RARE * len(gains))]
    gain = gain * np.clip(gain.mean(), 1 / _MOST_GAIN, _MOST_GAIN) / gain.mean()
    return gain if _unlikeness(gain) >= _OTHER_LIGHT else None


def _unlikeness(gain: Array) -> float:
    return float(np.abs(np.log(gain)).max())
