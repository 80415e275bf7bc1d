"""Where each map lies in a worker's memory.

A map is channels-last, with zeros after each row and a last row of zeros. Steps that only copy or join take no room and
no time: their readers are sent to the cells where those lie already.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox_engine._steps import Copy, Join, Step

_REACH = 3
"""The most zeros after a row."""
_FEW_CHANNELS = 8
"""A map with fewer gets all those zeros, so that a wide kernel's taps lie side by side even at the edges."""
LINE = 16
"""Floats in a line of the cache, and in the widest vector."""


@dataclass(frozen=True)
class Strip:
    """Channels that lie side by side in each cell. A cell's place is the sum of an entry `down` and one `across`.

    Each table begins and ends with `_REACH` entries that lead to zeros.
    """

    down: Array
    across: Array
    channels: int

    def at(self, ys: Array, xs: Array) -> tuple[Array, Array]:
        """The entries for some rows and columns, which may lie outside the map."""
        return self.down.take(ys + _REACH, mode="clip"), self.across.take(xs + _REACH, mode="clip")

    def resampled(self, ys: Array, xs: Array) -> Strip:
        down, across = self.at(*(np.pad(places, _REACH, constant_values=-1) for places in (ys, xs)))
        return Strip(down, across, self.channels)


def channel_range(strips: Sequence[Strip], start: int, stop: int) -> list[Strip]:
    found = []
    for strip in strips:
        skipped = max(start, 0)
        if (count := min(stop, strip.channels) - skipped) > 0:
            found.append(dataclasses.replace(strip, down=strip.down + skipped, channels=count))
        start -= strip.channels
        stop -= strip.channels
    return found


@dataclass(frozen=True)
class Home:
    """A map's own room: the place of its first cell, and the distance between its rows."""

    place: int
    row: int
    shape: tuple[int, ...]

    def view(self, maps: Array) -> Array:
        """H×W×C"""
        channels, height, width = self.shape
        rows = maps[self.place : self.place + height * self.row].reshape(height, -1, channels)
        return rows[:, :width]


class Layout:
    """Each map as `strips`, and the `homes` of those that are computed or that must be `in_one_piece`.

    A step that a later one has `absorbed` gets neither.
    """

    def __init__(self, steps: Sequence[Step], in_one_piece: Collection[Step], absorbed: Collection[Step]) -> None:
        self.homes: dict[Step, Home] = {}
        self.strips: dict[Step, list[Strip]] = {}
        self.size = LINE
        read_by_cells = {each for step in steps if not step.is_whole for each in step.inputs}
        for step in steps:
            if step in absorbed or (step.is_whole and step not in read_by_cells and step not in in_one_piece):
                continue
            if isinstance(step.operation, Copy | Join) and step not in in_one_piece:
                self.strips[step] = self.copied(step)
            else:
                self.strips[step] = [self._make_room(step)]

    def copied(self, step: Step) -> list[Strip]:
        """What a step that copies or joins is made of."""
        strips = [strip for source in step.inputs for strip in self.strips[source]]
        if isinstance(step.operation, Copy):
            strips = channel_range(strips, step.operation.start, step.operation.stop)
        if step.taps:
            strips = [strip.resampled(step.taps[0].given[0], step.taps[1].given[0]) for strip in strips]
        return strips

    def _make_room(self, step: Step) -> Strip:
        channels, height, width = step.shape
        margin = _REACH if channels < _FEW_CHANNELS else 1
        row = (width + margin) * channels
        # The zeros before a row are those after the row above it.
        home = self.homes[step] = Home(_whole_lines(self.size + margin * channels), row, step.shape)
        self.size = home.place + (height + 1) * row + LINE  # a kernel may load a whole vector at any channel
        down = home.place + np.pad(np.arange(height), _REACH, constant_values=height) * row
        across = np.arange(-_REACH, width + _REACH).clip(-margin, width + margin - 1) * channels
        return Strip(down, across, channels)


def _whole_lines(floats: int) -> int:
    return -(-floats // LINE) * LINE


def aligned_zeros(count: int) -> Array:
    """Floats that begin at a line of the cache. They take no memory until they are written."""
    floats = np.zeros(count + LINE, np.float32)
    skipped = -floats.ctypes.data // floats.itemsize % LINE
    return floats[skipped : skipped + count]
