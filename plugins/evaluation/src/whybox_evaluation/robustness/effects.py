"""What another lamp or camera does to a frame, while every animal stays in its place."""

from __future__ import annotations

import functools
import math
import zlib

import cv2
import numpy as np

from whybox.arrays import Array, Image

_LEVELS = np.arange(256.0)
_FINE = 8
"""A disc is drawn so many times larger, so that the pixels on its rim get their share."""


def _looked_up(frame: Image, table: Array) -> Image:
    """`table` has the new value of each level, or three of them for blue, green and red."""
    return np.asarray(cv2.LUT(frame, np.rint(table).clip(0, 255).astype(np.uint8).reshape(1, 256, -1)))


def _as_grey(channel: Array) -> Image:
    return np.asarray(cv2.cvtColor(channel, cv2.COLOR_GRAY2BGR))


def mean_level(frame: Image) -> float:
    return sum(cv2.mean(frame)[:3]) / 3


def resized(frame: Image, factor: float) -> Image:
    size = [max(round(side * factor), 1) for side in frame.shape[1::-1]]
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC))


def brightness(frame: Image, factor: float) -> Image:
    return _looked_up(frame, _LEVELS * factor)


def contrast(frame: Image, factor: float) -> Image:
    mean = mean_level(frame)
    return _looked_up(frame, mean + (_LEVELS - mean) * factor)


def gamma(frame: Image, exponent: float) -> Image:
    return _looked_up(frame, 255 * (_LEVELS / 255) ** exponent)


def colour_cast(frame: Image, red_over_blue: float) -> Image:
    gain = math.sqrt(red_over_blue)
    return _looked_up(frame, np.outer(_LEVELS, [1 / gain, 1, gain]))


def green_cast(frame: Image, factor: float) -> Image:
    return _looked_up(frame, np.outer(_LEVELS, [1, factor, 1]))


def grey(frame: Image, _: float) -> Image:
    return _as_grey(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))


def infrared(frame: Image, _: float) -> Image:
    """The red channel is the nearest to infrared that a colour frame has."""
    return _as_grey(cv2.extractChannel(frame, 2))


def uneven_light(frame: Image, at_right_edge: float) -> Image:
    gains = np.linspace(1, at_right_edge, frame.shape[1], dtype=np.float32).repeat(3)
    rows = frame.reshape(len(frame), -1)
    return np.asarray(cv2.convertScaleAbs(rows * gains), np.uint8).reshape(frame.shape)


def defocus(frame: Image, radius: float) -> Image:
    side = 2 * math.ceil(radius) + 1
    places = (np.arange(side * _FINE) + 0.5) / _FINE - side / 2
    distances = np.hypot(places, places[:, None])
    disc = (distances <= max(radius, distances.min())).reshape(side, _FINE, side, _FINE).sum(axis=(1, 3))
    return np.asarray(cv2.filter2D(frame, -1, disc / disc.sum()))


def motion_blur(frame: Image, length: float) -> Image:
    reach = math.ceil(length / 2)
    line = (max(length, 1) / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1))).clip(0, 1)
    return np.asarray(cv2.filter2D(frame, -1, (line / line.sum())[None]))


def noise(frame: Image, sigma: float) -> Image:
    """The frame is its own seed, so it gets the same noise wherever it is changed."""
    rng = np.random.default_rng(zlib.crc32(frame.data))
    draws = rng.bit_generator.random_raw(frame.size // 4 + 1).view(np.uint16)[: frame.size]
    return np.asarray(cv2.add(frame, _normal_levels(sigma).take(draws).reshape(frame.shape), dtype=cv2.CV_8U))


@functools.lru_cache(maxsize=16)
def _normal_levels(sigma: float) -> Array:
    """65,536 evenly spaced quantiles. To pick from them is several times faster than to draw normal numbers."""
    from scipy.special import ndtri

    return np.asarray(np.rint(sigma * ndtri((np.arange(2**16) + 0.5) / 2**16)), np.int16)


def compression(frame: Image, quality: float) -> Image:
    content = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1]
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR))
