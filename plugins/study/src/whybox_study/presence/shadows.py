"""A cast shadow is a faint copy of the body that lies on the same side whichever way the animal faces."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from whybox.arrays import Array
from whybox_study.presence.masks import grown, shifted

_REACH = 16
"""Steps to each side that are tried. Together they span the square root of the body's area."""
_LEAST_FIT = 0.04


def shadow_fit(body: Array, shade: Array) -> Array:
    """For each shift of the body, the shade that it then covers less the clear floor, in areas of the body."""
    zoom = _REACH / np.sqrt(np.count_nonzero(body))
    size = max(1, round(body.shape[1] * zoom)), max(1, round(body.shape[0] * zoom))
    worth = np.where(shade, 1, -1).astype(np.float32)
    worth[grown(body, 1)] = 0
    small = cv2.resize(body.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    around = np.pad(cv2.resize(worth, size, interpolation=cv2.INTER_AREA), _REACH, constant_values=-1)
    return np.asarray(cv2.matchTemplate(around, small, cv2.TM_CCORR) / small.sum())


def usual_shadow(fits: Sequence[Array], side: float) -> list[int] | None:
    """The shift in pixels that fits most animals. A blurred outline would fit as well the other way round."""
    fit = np.median(fits, axis=0)
    row, column = np.unravel_index(fit.argmax(), fit.shape)
    opposite = fit[-1 - row, -1 - column]
    if fit[row, column] < _LEAST_FIT or opposite > 0:
        return None
    return [round((int(step) - _REACH) * side / _REACH) for step in (column, row)]


def shadow_of(body: Array, shift: Sequence[int], blur: int) -> Array:
    """Where the shadow of a body lies, with its soft edge."""
    across, down = shift
    cast = shifted(body, across, down) | shifted(body, across // 2, down // 2)
    return np.asarray(grown(cast, blur) & ~body)
