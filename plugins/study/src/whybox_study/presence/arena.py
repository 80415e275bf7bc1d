"""A picture of the arena without its animals, made from frames of a fixed camera."""

from __future__ import annotations

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox_study.frame_samples import FrameSample
from whybox_study.presence.change import gain_of
from whybox_study.presence.masks import grown, numbered, smoothed, strongest

_RARE = 0.1
"""A place must be seen empty on more than this share of the frames."""
_DIFFERENT = 0.15
"""The contrast at which a place has two looks."""
_BLANK = 0.4
"""A frame in another light is blank if it has under this share of the usual spread of grey levels."""
_PLAINER = 0.7
"""A look replaces the usual one if it has under this share of its edges."""


def drop_blank_frames(sample: FrameSample) -> None:
    """Frames with the lights off, or white from a flash, show little of the arena and would pass for a plain floor."""
    means, spreads = np.array([(frame[::4, ::4].mean(), frame[::4, ::4].std()) for frame in sample]).T
    clear = spreads >= _BLANK * np.quantile(spreads, 0.75)
    usual_mean = max(np.median(means[clear]), 1)
    in_usual_light = np.abs(means / usual_mean - 1) < _DIFFERENT
    sample.keep(clear | in_usual_light)


def empty_arena(sample: FrameSample) -> Image:
    """Each pixel's median, with changes of the light divided out.

    An animal that rests for long is in the median. So where a place is at times much darker or lighter, and is
    plainer then, that look is taken for the floor. This holds for dark and light animals alike.
    """
    brightest = max(sample, key=lambda frame: frame[::8, ::8].mean())
    lights = np.array([gain_of(frame, brightest) for frame in sample])
    rare = int(_RARE * sample.count)
    ranks = (sample.count // 2, rare, sample.count - 1 - rare)
    usual, darkest, lightest = sample.ranked(ranks, np.median(lights, axis=0) / lights)
    for other in (darkest, lightest):
        plainer = _plainer_places(other, usual)
        usual = np.where(plainer[..., None], other, usual)
    return usual


def _plainer_places(other: Image, usual: Image) -> Array:
    """A mask of the places where `other` differs from `usual` and has fewer edges."""
    lighter = strongest(cv2.max(other, usual))
    levels = strongest(cv2.absdiff(smoothed(other), smoothed(usual)))
    different = levels > np.maximum(_DIFFERENT * lighter, 6)
    count, places = numbered(grown(different, 4))

    def edges_in_each_place(picture: Image) -> Array:
        return np.bincount(places.ravel(), _edges(picture).ravel(), count)

    plainer = edges_in_each_place(other) < _PLAINER * edges_in_each_place(usual)
    plainer[0] = False  # the number of all that does not differ
    return np.asarray(plainer[places])


def _edges(picture: Image) -> Array:
    """Squared, so that an animal's outline outweighs the floor's grain."""
    steps = cv2.morphologyEx(smoothed(picture), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.square(strongest(steps), dtype=np.float32)
