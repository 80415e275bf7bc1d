"""One event, from its pixels to the bytes of its files. It touches no project, so it can be done anywhere."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypedDict

from whybox._explain.explanation import Explanation, explain_target
from whybox._identity.audit import EngineRecord
from whybox._identity.detector import DetectorCheck, check_detector
from whybox._identity.target import Reproduction, find_target
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError, describe
from whybox.media import Frame
from whybox.progress import Progress, silent
from whybox.request import Request
from whybox.store import _provenance as provenance
from whybox.store._cache import Hit, cache_key
from whybox.store._event_cells import found_cells, target_json
from whybox.store._events import Event
from whybox.store._journal import Products
from whybox.store._maps import map_bytes, read_result
from whybox.store._project import ModelRecord, SourceRecord
from whybox.store._rows import PERTURBATION_COLUMNS, RESULT_COLUMNS
from whybox.store.tables import table_bytes

log = logging.getLogger("whybox")


@dataclass(frozen=True)
class Task:
    """An event with its frame, and the cache's results on that frame."""

    event: Event
    source: SourceRecord
    frame: Frame
    earlier: Mapping[str, Hit]
    first: bool
    """The detector is checked on a runner's first frame, even by a worker that was given another before."""
    given: Mapping[str, Any]
    given_hash: str | None


class CheckedFrame(TypedDict):
    """The frame on which a detector was checked, as the manifest names it."""

    source_id: str
    frame_index: int
    sha1: str


@dataclass(frozen=True)
class WorkerCheck:
    """What a worker reports of its model: the hash of the weights that it loaded, and their check on one `frame`."""

    worker: str
    model_sha256: str | None
    gpus: list[str]
    check: DetectorCheck | None = None
    frame: CheckedFrame | None = None


@dataclass
class Answer:
    """The cells of `results.csv` that the work gave, and the files. A failure has a code, and no files."""

    row: dict[str, Any] = field(default_factory=dict)
    products: Products | None = None
    engine: EngineRecord = field(default_factory=EngineRecord)
    worker_check: WorkerCheck | None = None
    seconds: float = 0.0

    def fail(self, event_id: str, error: Exception) -> Answer:
        """Log the error, and make it the outcome."""
        if isinstance(error, WhyboxError):
            failure = error
            log.error("%s failed: %s", event_id, failure)
        else:
            failure = WhyboxError("internal_error", f"{describe(error)}. The traceback is in the run's logs/run.log.")
            log.error("%s failed: %s", event_id, failure, exc_info=error)
        self.row.update(status="failed", error_code=failure.code, message=failure.message)
        return self


def find_event(
    model: Model, model_id: str, event: Event, frame: Image, detections: Sequence[Detection]
) -> Reproduction:
    """An event's target, found again by the project's model `model_id`."""
    stored = dataclasses.replace(event.detection, miss=event.origin == "box")
    same_model = event.model_id in (None, model_id)
    return find_target(model.adapter, frame, stored, detections, class_id=event.target_class, same_model=same_model)


class Executor(Protocol):
    """Where tasks are done. This is all that the runner knows of processes and machines."""

    def describe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What `config.json` and `manifest.json` say of the model, as it is loaded where the work is done."""

    def workers(self) -> int:
        """How many tasks are done at once just now."""

    def backlog(self) -> int:
        """How many tasks may still be under way when another is submitted."""

    def submit(self, task: Task) -> Callable[[], Answer]:
        """Start a task. The function waits for its answer, and raises only if no more work can be done."""


class Worker:
    """A model at work on one run, and the executor that does each task in this process."""

    def __init__(
        self, model: Model, record: ModelRecord, request: Request, progress: Progress = silent, name: str = "local"
    ) -> None:
        self._model = model
        self._record = record
        self._request = request.on_device_of(model)
        self._progress = progress
        self.setup = provenance.setup(self._request, model)
        self._worker_check = WorkerCheck(name, model.sha256, model.adapter.hardware().get("gpus", []))
        self.detected: tuple[str, list[Detection]] = ("", [])
        """The last frame's hash and its detections."""

    def describe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        config = provenance.config(self._request, self._model, self._record)
        manifest = provenance.manifest(self._request, self._model, self._record)
        return config, manifest

    def workers(self) -> int:
        return 1

    def backlog(self) -> int:
        return 0

    def submit(self, task: Task) -> Callable[[], Answer]:
        return lambda: self.answer(task)

    def answer(self, task: Task) -> Answer:
        """Do a task. Whatever goes wrong becomes the answer's error."""
        answer = Answer()
        started = None
        try:
            with self._model.lock:
                self._verify(task)
                started = time.perf_counter()  # the check is made once, so it is no part of an event's time
                self._explain(task, answer)
        except Exception as error:
            answer.fail(task.event.event_id, error)
        answer.worker_check = self._worker_check
        if started is not None:
            answer.seconds = time.perf_counter() - started
        return answer

    def _detect(self, frame: Frame) -> list[Detection]:
        if self.detected[0] != frame.sha1:
            self.detected = frame.sha1, self._model.detect(frame.pixels)
        return self.detected[1]

    def _verify(self, task: Task) -> None:
        """Check the detector if that is due, and raise if it has ever failed its check."""
        if self._check_is_due(task):
            frame = task.frame
            check = check_detector(self._model.adapter, frame.pixels, self._detect(frame))
            where = CheckedFrame(source_id=task.event.source_id, frame_index=frame.index, sha1=frame.sha1)
            self._worker_check = dataclasses.replace(self._worker_check, check=check, frame=where)
            log.info("Identity check: %s on %s", check.to_json(), where)
        if self._worker_check.check:
            self._worker_check.check.enforce()

    def _check_is_due(self, task: Task) -> bool:
        if not self._request.options.verify:
            return False
        check = self._worker_check.check
        # A frame on which neither side detects anything proves nothing, so the next one is tried.
        if check is None or check.inconclusive:
            return True
        return task.first and check.status != "failed"

    def _explain(self, task: Task, answer: Answer) -> None:
        """`answer.row` learns what is found out on the way, so that a failure's row has it too."""
        frame = task.frame
        detections = self._detect(frame)
        found = find_event(self._model, self._record.model_id, task.event, frame.pixels, detections)
        target = found.target
        key = cache_key(self.setup, frame.sha1, target, found.detection.class_id, task.given_hash)
        score = self._request.settings.score
        description = f"{score} of {target.class_name}: {self._model.scores[score]}"
        answer.row.update(found_cells(frame, found), cache_key=key, given_hash=task.given_hash, message=description)

        transform = self._model.adapter.transform(frame.pixels.shape[:2])
        meta = {
            "target": target_json(task.event, task.source, frame, found, self._record.model_id, transform),
            "score_description": description,
            "cache_key": key,
        }
        if task.given_hash:
            meta["given_hash"] = task.given_hash

        caption = self._caption(task)
        if hit := task.earlier.get(key or ""):
            entry, stored = hit
            result = read_result(stored.map)
            explanation = Explanation(frame.pixels, target, self._request, result, caption, entry.engine)
            rows = stored.rows
            cached_from = entry.row["cached_from"]
        else:
            explanation = explain_target(
                self._model,
                frame.pixels,
                target,
                self._request,
                caption,
                self._progress,
                detections=detections,
                given=task.given,
            )
            rows = table_bytes(PERTURBATION_COLUMNS[3:], explanation.result.rows)
            cached_from = None

        picture = explanation.png() if self._request.options.previews else None
        others = [other for index, other in enumerate(detections) if index != found.index]
        answer.products = Products(map_bytes(explanation, meta, others), rows, picture)
        answer.engine = explanation.engine
        figures = {name: value for name, value in explanation.summary.items() if name in RESULT_COLUMNS}
        answer.row = {**figures, **answer.row, "status": "ok", "cached_from": cached_from}

    def _caption(self, task: Task) -> str:
        parts = [task.event.event_id, Path(task.source.path).name]
        if task.source.kind == "video":
            parts.append(f"frame {task.frame.index}")
        return " · ".join([*parts, self._model.name])
