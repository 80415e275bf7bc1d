"""Work on runs of rows, without a Python loop over the runs."""

from __future__ import annotations

import numpy as np

from whybox.arrays import Array


def stable_order(keys: Array) -> Array:
    """A stable argsort of whole numbers from 0 to 2**31. Sorting values is several times faster than sorting places."""
    packed = keys.astype(np.int64) << 32
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def run_starts(keys: Array) -> Array:
    """Whether each row is the first of a run of equal keys."""
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return first


def sums_before(values: Array, keys: Array) -> Array:
    """For each row, the sum of the values of the earlier rows in its run of equal keys."""
    before = np.cumsum(values) - values
    starts = np.flatnonzero(run_starts(keys))
    return np.asarray(before - np.repeat(before[starts], np.diff(starts, append=len(keys))))


def spans(starts: Array, counts: Array) -> Array:
    """The ranges `start, start + 1, …` of each length, end to end."""
    places = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    places += np.arange(len(places))
    return places


def best_of_each(keys: Array, values: Array) -> Array:
    """For each run of equal keys, the row of its largest value; the first, if there are several."""
    first = run_starts(keys)
    run = np.cumsum(first) - 1
    rows = np.flatnonzero(values == np.maximum.reduceat(values, np.flatnonzero(first))[run])
    return np.asarray(rows[run_starts(run[rows])])
