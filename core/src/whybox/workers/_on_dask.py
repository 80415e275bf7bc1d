"""Frames go to Dask's workers a few at a time, and their detections come back."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import distributed

from whybox._model.model import Model
from whybox._runner.cluster import Connection, model_lock, reporting_failures
from whybox.adapter._chunks import next_chunk
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.progress import listening, warn
from whybox.registry import chatter_to_stderr
from whybox.store.records import ModelRecord, load_recorded_model, model_facts
from whybox.workers._identity import detector_id

_FRAMES_AT_ONCE = 32
_BYTES_AT_ONCE = 32 * 2**20
_TASKS_FOR_EACH_WORKER = 2


@dataclass(frozen=True)
class _Detector:
    """What a worker needs in order to load the model."""

    identity: str | None
    device: str
    record: ModelRecord = field(compare=False)


def detect_each(connection: Connection, model: Model, frames: Iterable[Image]) -> Iterator[Sequence[Detection]]:
    record = ModelRecord(model_id="the model", **model_facts(model))
    detector = _Detector(detector_id(model), model.adapter.options.device, record)
    remaining = iter(frames)
    waiting: deque[Any] = deque()
    while chunk := next_chunk(remaining, _FRAMES_AT_ONCE, _BYTES_AT_ONCE, lambda frame: frame.size):
        with reporting_failures():
            waiting.append(connection.submit(functools.partial(_detect, detector, chunk)))
        if len(waiting) >= _TASKS_FOR_EACH_WORKER * connection.workers():
            yield from _wait_for(connection, waiting.popleft())
    while waiting:
        yield from _wait_for(connection, waiting.popleft())


def _wait_for(connection: Connection, future: Any) -> list[list[Detection]]:
    with reporting_failures():
        found, said = connection.result(future)
    for sentence in said:
        if sentence.startswith("Warning: "):
            warn(sentence.removeprefix("Warning: "))
    return list(found)


# These run on the workers.


@functools.lru_cache(maxsize=2)
def _loaded(detector: _Detector) -> Model:
    name = distributed.get_worker().address
    try:
        model = load_recorded_model(detector.record, adapter=detector.record.adapter, device=detector.device)
    except WhyboxError as error:
        raise WhyboxError(error.code, error.message.after(f"The worker {name} cannot open the model.")) from None
    if detector_id(model) != detector.identity:
        raise WhyboxError(
            "identity_check_failed",
            f"The worker {name} would run the model in another way than this machine. "
            "Give them the same software and precision.",
        )
    return model


def _detect(detector: _Detector, frames: list[Image]) -> tuple[list[list[Detection]], list[str]]:
    """The detections on each frame, and what was said meanwhile."""
    said: list[str] = []
    with model_lock, chatter_to_stderr(), listening(said.append):
        found = _loaded(detector).detect_each(frames)
        return [[replace(each, values={}) for each in on_frame] for on_frame in found], said
