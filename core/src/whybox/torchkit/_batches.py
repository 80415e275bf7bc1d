"""Detections on many frames, as many at once as the device takes."""

from __future__ import annotations

from collections.abc import Sequence

from whybox.adapter import Adapter
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError


def in_batches(adapter: Adapter, frames: Sequence[Image]) -> list[Sequence[Detection]]:
    """Frames of one shape go together. A batch for which the GPU has no room is halved."""
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for place, frame in enumerate(frames):
        by_shape.setdefault(frame.shape, []).append(place)
    size = adapter.frames_at_once
    found: dict[int, Sequence[Detection]] = {}
    for left in by_shape.values():
        while batch := left[:size]:
            try:
                predictions = adapter.predict([frames[place] for place in batch])
            except WhyboxError as error:
                if error.code != "cuda_oom" or len(batch) == 1:
                    raise
                size = len(batch) // 2
                continue
            found.update(zip(batch, (prediction.detections for prediction in predictions), strict=True))
            del left[:size]
    return [found[place] for place in range(len(frames))]
