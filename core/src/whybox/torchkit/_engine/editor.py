"""Joins the incremental network to an adapter: from edits of a frame to predictions."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox.adapter import Question
from whybox.arrays import Array, Image
from whybox.detections import Edit, Prediction
from whybox.errors import WhyboxError, describe
from whybox.torchkit._engine.host import Host
from whybox.torchkit._engine.network import IncrementalNetwork
from whybox.torchkit._engine.patches import Patches
from whybox.torchkit._engine.readings import Reading, WholeReading
from whybox.torchkit._engine.stream import Stream
from whybox.transform import Transform

log = logging.getLogger("whybox")

ChooseReading = Callable[[Sequence[Tensor], Transform, Question, Prediction], Reading | None]
"""From the unchanged frame's maps and prediction to what must be read of each edit's, or None for all."""

_FEW = 3
_SHARE = 1 / 8
"""An attempt is given up once more edits are undecided than this number, and than this share of those done."""
_ATTEMPTS = 5
"""At an edit with part of the maps, before all of them are read."""


class EngineCache:
    """What an adapter keeps between explanations: its trunk's graph, and the last frame's maps."""

    def __init__(self, adapter: Host) -> None:
        self._adapter = adapter
        self.stream = Stream(adapter)
        self._frame: Image | None = None
        self._shape: tuple[int, ...] = ()
        self._network: IncrementalNetwork | None = None

    def network_on(self, frame: Image) -> IncrementalNetwork:
        if self._network is None or self._frame is None or not np.array_equal(frame, self._frame):
            image, _ = self._adapter.batch([frame], channels_last=True)
            self._frame = None
            if self._network is None or image.shape != self._shape:
                self._network = None  # its memory is free before the next one's is taken
                # Whatever escapes the record, such as TorchScript, becomes a constant. From a blank image
                # that spoils even the unchanged frame's score, which the scorer checks.
                blank = torch.zeros_like(image)
                self._network = IncrementalNetwork(self._adapter.trunk, blank)
                self._shape = image.shape
            self._network.keep(image)
            self._frame = frame.copy()
        return self._network


class IncrementalEngine:
    """The `Engine` that torch adapters share."""

    name = "incremental"

    def __init__(
        self, adapter: Host, cache: EngineCache, frame: Image, question: Question, choose_reading: ChooseReading
    ) -> None:
        self._adapter = adapter
        self._cache = cache
        self._frame = frame
        self._transform = adapter.transform(frame.shape[:2])
        self._patches = Patches(adapter, frame)
        with adapter.inference():
            network = cache.network_on(frame)
            copies = [each.clone() for each in network.maps]  # `finish` may overwrite them
            self._unchanged = adapter.finish(copies, self._transform, question.target if question.hold else None)
            self._whole = WholeReading(adapter, network.maps, self._transform, question)
            reading = choose_reading(network.maps, self._transform, question, self._unchanged) or self._whole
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
        def pixels(worker: int, places: Array, parts: Array) -> Tensor:
            rows = self._patches.rows([edits[place] for place in places], rects[places], parts, worker)
            return self._adapter.normalise(rows)

        def read(maps: list[Tensor]) -> list[Any]:
            try:
                return reading.answer(maps)
            except WhyboxError as error:  # the plain path will find out which edit it was
                log.info("%d edits are left to the plain path: %s", len(maps[0]), describe(error))
                return [None] * len(maps[0])

        with self._adapter.inference():
            batches = self._cache.network_on(self._frame).run(reading.wanted, rects, pixels, read)
        with contextlib.closing(batches):  # a traceback that is held, as in a notebook, must not keep workers going
            while True:
                # The caller runs between two batches, and must not find torch's modes changed.
                with self._adapter.inference():
                    done = next(batches, None)
                if done is None:
                    return
                yield done
