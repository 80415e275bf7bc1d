"""Joins the incremental network to an adapter: from edits of a frame to predictions."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np

from whybox.adapter import Question
from whybox.arrays import Array, Image
from whybox.detections import Edit, Prediction
from whybox.errors import WhyboxError, describe
from whybox_engine._host import Host
from whybox_engine._networks import Networks
from whybox_engine._patches import Patches
from whybox_engine._readings import Reading, WholeReading
from whybox_engine._rivals import first_reading
from whybox_engine._steps import Numbers

log = logging.getLogger("whybox")

_FEW = 3
_SHARE = 1 / 8
"""An attempt is given up once more edits are undecided than this number, and than this share of those done."""
_ATTEMPTS = 5
"""At an edit with part of the maps, before all of them are read."""


class IncrementalEngine:
    """The `Engine` for one question about one frame."""

    name = "incremental"

    def __init__(self, host: Host, networks: Networks, frame: Image, question: Question) -> None:
        self._host = host
        self._networks = networks
        self._frame = frame
        self._patches = Patches(host, frame)
        with host.inference():
            network = networks.keeping(host, frame)
            self._whole = WholeReading(host, network.maps, question)
            (self._unchanged,) = self._whole.answer(network.unchanged(self._whole.wanted))
            grids = host.grids()
            reading = (grids and first_reading(grids, network.maps, question, self._unchanged)) or self._whole
            # What the unchanged frame's answer rests on, most edits' answers will.
            while reading is not self._whole:
                (answer,) = reading.answer(network.unchanged(reading.wanted))
                if isinstance(answer, Prediction):
                    break
                reading = reading.widened([answer]) if answer is not None else self._whole
        self._first = reading

    def __call__(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Prediction | None]]:
        rects = self._patches.changed(edits)
        left = np.arange(len(edits))
        reading = self._first
        for attempt in range(1, _ATTEMPTS + 2):
            demands = {}
            untouched = set(left.tolist())
            batches = self._attempt(reading, [edits[place] for place in left.tolist()], rects[left])
            with contextlib.closing(batches):
                for places, answers in batches:
                    for place, answer in zip(left[places].tolist(), answers, strict=True):
                        untouched.remove(place)
                        if answer is None or isinstance(answer, Prediction):
                            yield place, answer
                        else:
                            demands[place] = answer
                    if len(demands) > max(_FEW, (len(left) - len(untouched)) * _SHARE):
                        break  # reading more for the rest costs less than doing so many of them twice
                else:
                    yield from ((place, self._unchanged) for place in sorted(untouched))
                    untouched.clear()
            if not demands:
                return
            left = np.array(sorted({*demands, *untouched}))
            reading = reading.widened(list(demands.values())) if attempt < _ATTEMPTS else self._whole

    def _attempt(
        self, reading: Reading, edits: Sequence[Edit], rects: Array
    ) -> Generator[tuple[Array, list[Any]], None, None]:
        def pixels(worker: int, places: Array, parts: Array) -> Numbers:
            rows = self._patches.rows([edits[place] for place in places], rects[places], parts, worker)
            return self._host.normalised(rows)

        def read(maps: list[Numbers]) -> list[Any]:
            try:
                with self._host.inference():
                    return reading.answer(maps)
            except WhyboxError as error:  # the plain path will find out which edit it was
                log.info("%d edits are left to the plain path: %s", len(maps[0]), describe(error))
                return [None] * len(maps[0])

        with self._host.inference():
            batches = self._networks.keeping(self._host, self._frame).run(reading.wanted, rects, pixels, read)
        with contextlib.closing(batches):  # a traceback that is held, as in a notebook, must not keep workers going
            while True:
                # The caller runs between two batches, and must not find torch's modes changed.
                with self._host.inference():
                    done = next(batches, None)
                if done is None:
                    return
                yield done
