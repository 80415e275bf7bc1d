"""Whether a frame shows the same view as the empty arena.

The arena is first put into the frame's light. Then the floor's fine pattern is compared, tile by tile. That catches
every kind of move alike, and a lamp or an overlooked animal spoils only a few tiles.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from whybox.arrays import Array, Image

_SIDE = 320
"""The pictures are shrunk until their longer side is about this. Sizes below are in those pixels."""
_TILE = 16
_FINE = 0.8
_COARSE = 2.5
"""The pattern is the difference between two blurs with these two sigmas."""
_NOISE_IN_PATTERN = 0.092
"""The share of white noise's variance that the pattern keeps."""
_MOST_NOISE = 12
"""A sigma in grey levels. What is rougher than this is the floor's own grain."""
_FAINTEST_IN_ARENA = 0.7
"""The faintest pattern that counts, in grey levels."""
_FAINTEST_IN_FRAME = 3
"""Compression leaves blotches in a frame, and few in a median."""
_UNLIKE = 24
"""Grey levels at which two pixels differ."""
_UNLIKE_SHARE = 0.15
"""The share of the floor that may differ so."""
_GONE_OF_PATTERNED = 0.3
_GONE_OF_ALL = 0.07
"""The view has changed if the arena's pattern is gone from these shares of its patterned tiles and of all tiles."""
_NEW_OF_ALL = 0.4
"""It has also changed if this share of the tiles has a new pattern. Less may be lamps and overlooked animals."""
_FEWEST_TILES = 8
_LEAST_SHIFT = 1.5
"""A shift counts from so many frame pixels."""
_BETTER = 0.15
"""It must raise the correlation by so much."""
_SHIFTED_SHARE = 0.04
"""And it must do so on this share of the floor."""


def moved(frame: Image, arena: Image, open_floor: Array) -> str | None:
    """Why `frame` is not the view that `arena` shows, or None if nothing says so.

    The pictures are BGR or grey. `open_floor` marks the pixels with no animal. A floor with no pattern shows no move.
    """
    if frame.shape[:2] != arena.shape[:2]:
        return "This frame has another size than the empty arena"
    step = _shrinking_step(frame)
    is_open = _shrunk(open_floor.astype(np.uint8) * np.uint8(255), step) == 255
    if not is_open.any():
        return None
    now = _shrunk(frame, step)
    then = _in_light_of(now, _shrunk(arena, step), is_open)
    is_clear = cv2.erode(is_open.view(np.uint8), np.ones((5, 5), np.uint8))
    pattern_now = _pattern(now) * is_clear
    pattern_then = _pattern(then) * is_clear

    shift = step * _shift(pattern_now, pattern_then, int(is_open.sum()))
    if shift > _LEAST_SHIFT:
        return f"The floor's pattern lies {shift:.0f} pixels from where the empty arena has it"

    noise_now = _noise(now, is_open, step)
    noise_then = _noise(then, is_open, step)
    unmatched = _unmatched_share(pattern_now, pattern_then, is_clear, noise_now, noise_then)
    if unmatched:
        return f"Outside the animals, {unmatched:.0%} of the floor's pattern is not where the empty arena has it"

    levels = np.abs(cv2.blur(now - then, (3, 3)))
    unlike = float((levels[is_open] > _UNLIKE).mean())
    if unlike > _UNLIKE_SHARE:
        return f"Outside the animals, {unlike:.0%} of this frame is unlike the empty arena"
    return None


def _shrinking_step(frame: Image) -> int:
    """How many pixels become one. The shorter side keeps room for a tile."""
    shorter, longer = sorted(frame.shape[:2])
    return max(1, min(round(longer / _SIDE), shorter // _TILE))


def _shrunk(image: Array, step: int) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    height = grey.shape[0] // step
    width = grey.shape[1] // step
    whole = grey[: height * step, : width * step].astype(np.float32)
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))


def _in_light_of(now: Array, then: Array, is_open: Array) -> Array:
    """`then` under the gain or the offset, whichever fits better, that makes it as bright as `now`."""
    wanted = now[is_open][::11]
    sample = then[is_open][::11]
    lit = sample > sample.max() / 8  # a black surround says nothing of the gain
    gain = float(np.median(wanted[lit] / sample[lit])) if lit.any() else 1.0
    offset = float(np.median(wanted - sample))

    def error(guess: Array) -> float:
        return float(np.abs(np.clip(guess, 0, 255) - wanted).mean())

    relit = then * gain if error(sample * gain) < error(sample + offset) else then + offset
    return np.asarray(np.clip(relit, 0, 255))


def _pattern(grey: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), _FINE) - cv2.GaussianBlur(grey, (0, 0), _COARSE))


def _noise(grey: Array, is_open: Array, step: int) -> float:
    """The variance that the sensor's noise adds to the pattern, judged from what changes from pixel to pixel."""
    second_difference = np.array([1, -2, 1], np.float32)
    rough = cv2.sepFilter2D(grey, -1, second_difference, second_difference)[is_open][::11]
    sigma = float(np.median(np.abs(rough))) / 0.6745 / 6  # a normal's median size, and the filter's norm
    return _NOISE_IN_PATTERN * min(sigma, _MOST_NOISE / step) ** 2


def _unmatched_share(now: Array, then: Array, is_clear: Array, noise_now: float, noise_then: float) -> float:
    """The share of the tiles in which one picture has under half of the other's pattern. 0 if they are too few."""
    grid = max(1, now.shape[1] // _TILE), max(1, now.shape[0] // _TILE)
    clear = cv2.resize(is_clear.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
    usable = clear > 0.5

    def tile_means(values: Array) -> Array:
        return np.asarray(cv2.resize(values, grid, interpolation=cv2.INTER_AREA)[usable] / clear[usable])

    shared = tile_means(now * then)
    in_frame = tile_means(now * now) - noise_now
    in_arena = tile_means(then * then) - noise_then
    noise = 2 * (noise_now + noise_then)
    tiles = len(shared)

    patterned = in_arena > noise + _FAINTEST_IN_ARENA**2
    gone = np.count_nonzero(patterned & (shared < in_arena / 2))
    if gone > max(_GONE_OF_PATTERNED * patterned.sum(), _GONE_OF_ALL * tiles, _FEWEST_TILES):
        return float(gone / patterned.sum())

    patterned_now = in_frame > noise + _FAINTEST_IN_FRAME**2
    new = np.count_nonzero(patterned_now & (shared < in_frame / 2))
    if new > max(_NEW_OF_ALL * tiles, _FEWEST_TILES):
        return float(new / tiles)
    return 0.0


def _shift(now: Array, then: Array, open_area: int) -> float:
    """How far the whole pattern has moved, however faint it is. 0 unless another place clearly fits better."""
    # Clipped, an overlooked animal counts no more than as much of the floor.
    now = np.clip(now, -1, 1)
    then = np.clip(then, -1, 1)
    height, width = (cv2.getOptimalDFTSize(side) for side in now.shape)
    padding = ((0, height - now.shape[0]), (0, width - now.shape[1]))
    product = cv2.mulSpectrums(cv2.dft(np.pad(now, padding)), cv2.dft(np.pad(then, padding)), 0, conjB=True)
    fits = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)  # the correlation at each shift
    _, best, _, (x, y) = cv2.minMaxLoc(fits)
    perfect = cv2.norm(now) * cv2.norm(then)
    if best < perfect / 2 or best - fits[0, 0] <= max(_BETTER * perfect, _SHIFTED_SHARE * open_area):
        return 0.0
    return math.hypot(min(x, width - x), min(y, height - y))
