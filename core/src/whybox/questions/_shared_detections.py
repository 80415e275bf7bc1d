"""A model that remembers its detections, so that the steps of `validate` do not detect on one frame several times."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from whybox._model.frames import FrameOrPath, as_frame
from whybox._model.model import BYTES_AT_ONCE, FRAMES_AT_ONCE, Model
from whybox.adapter._chunks import next_chunk
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.hashes import frame_sha1
from whybox.media import GivenLevels

_MOST_REMEMBERED = 100_000
"""Frames and detections together. The first are kept, since the steps with few frames come first."""


@dataclass
class _Memory:
    detections: dict[tuple[tuple[int, ...], str], Sequence[Detection]] = field(default_factory=dict)
    size: int = 0

    def add(self, key: tuple[tuple[int, ...], str], detections: Sequence[Detection]) -> None:
        if self.size < _MOST_REMEMBERED:
            self.detections[key] = tuple(detections)
            self.size += 1 + len(detections)


@dataclass(eq=False, repr=False)
class RememberingModel(Model):
    """`detect` always detects, as an event must have the exact numbers. `detect_each` uses what either has found."""

    memory: _Memory = field(default_factory=_Memory)

    @classmethod
    def of(cls, model: Model) -> RememberingModel:
        return cls(**{it.name: getattr(model, it.name) for it in dataclasses.fields(Model) if it.init})

    def detect(self, frame: FrameOrPath, *, levels: GivenLevels = None) -> list[Detection]:
        pixels = as_frame(frame, levels)
        detections = super().detect(pixels)
        self._remember(_key(pixels), detections)
        return detections

    def detect_each(self, frames: Iterable[FrameOrPath]) -> Iterator[Sequence[Detection]]:
        copies = (as_frame(frame).copy() for frame in frames)
        while chunk := next_chunk(copies, FRAMES_AT_ONCE, BYTES_AT_ONCE, lambda frame: frame.size):
            keys = list(map(_key, chunk))
            known = list(map(self.memory.detections.get, keys))
            fresh = super().detect_each([frame for frame, found in zip(chunk, known, strict=True) if found is None])
            for key, found in zip(keys, known, strict=True):
                if found is None:
                    found = next(fresh)
                    self._remember(key, found)
                yield found

    def _remember(self, key: tuple[tuple[int, ...], str], detections: Sequence[Detection]) -> None:
        if not self.adapter.cut_off(detections):  # each step must give its own warning of the cap
            self.memory.add(key, detections)


def _key(frame: Image) -> tuple[tuple[int, ...], str]:
    return frame.shape, frame_sha1(frame)
