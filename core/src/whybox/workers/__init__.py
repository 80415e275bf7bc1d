"""Detections on many frames, in this process or on the workers that a run would use."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from whybox._model.model import Model
from whybox._runner.execution import check_workers, on_dask
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.workers._identity import detector_id

__all__ = ["DetectEach", "detecting", "detector_id"]

DetectEach: TypeAlias = Callable[[Iterable[Image]], Iterator[Sequence[Detection]]]
"""From frames to their detections, in order. It may read ahead."""


@contextlib.contextmanager
def detecting(model: Model, workers: int | None = None, scheduler: str | None = None) -> Iterator[DetectEach]:
    """A function like `Model.detect_each`. Its workers, if it has any, last until the block ends.

    Args:
        model: The detector. Workers load it from its file, and are sent the frames.
        workers: How many processes of this machine to start. It needs Dask.
        scheduler: The address of a Dask scheduler, whose workers are used.
    """
    check_workers(model, workers, scheduler)
    if not on_dask(workers, scheduler):
        yield model.detect_each
        return
    from whybox._runner.cluster import connected
    from whybox.workers._on_dask import detect_each

    with connected(workers, scheduler) as connection:
        yield functools.partial(detect_each, connection, model)
