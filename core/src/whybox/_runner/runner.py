"""The loop of a run. This process reads every frame and writes every file; an executor does the rest."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2

from whybox._identity.detector import DetectorCheck
from whybox._runner.interrupts import remembering_ctrl_c
from whybox._runner.run_log import logging_to
from whybox._runner.time_left import Pace
from whybox._runner.worker import Answer, Executor, Task, WorkerCheck
from whybox.errors import Message, Remedy, WhyboxError, describe
from whybox.hashes import given_hash, json_sha256
from whybox.progress import Progress, say
from whybox.request import Request
from whybox.store import _provenance as provenance
from whybox.store._cache import Cache, Hit
from whybox.store._event_cells import stored_cells
from whybox.store._events import Event
from whybox.store._journal import Entry, Journal
from whybox.store._project import Project
from whybox.store._run_writer import create_run, writing_run
from whybox.store._runs import Run
from whybox.store._schema import now
from whybox.store.documents import plain
from whybox.study._event_frames import EventFrames

log = logging.getLogger("whybox")

_UNWRITTEN_LIMIT = 3
"""A run stops when this many events in a row could not be written: the disk will not empty itself."""


@dataclasses.dataclass
class _Pending:
    """An event that is under way. `key` is its key in the cache, and `seconds` is what it took to prepare."""

    event_id: str
    wait: Callable[[], Answer]
    key: str | None
    seconds: float


class Runner:
    """Works on one run until it ends or stops. The manifest has an entry under `sittings` for each time that one did.

    An event's failure becomes its row. What stops all further work is raised.
    """

    def __init__(
        self, project: Project, request: Request, executor: Executor, frames: EventFrames, progress: Progress
    ) -> None:
        self._project = project
        self._request = request
        self._executor = executor
        self._frames = frames
        self._progress = progress
        self._pace = Pace()
        self._pending: deque[_Pending] = deque()
        self._check: DetectorCheck | None = None
        self._cache: Cache | None = None
        self._to_compute: set[str] = set()
        self._unwritten = 0
        self._no_task_yet = True

    def start(self, events: Sequence[Event]) -> Run:
        """Explain `events` in a new run."""
        config, manifest = self._executor.describe()
        in_order = sorted(events, key=lambda event: (event.source_id, event.frame_index))
        config = {**config, "events": [event.event_id for event in in_order]}
        project = {"name": self._project.name, "root": self._project.root}
        manifest = {**manifest, "project": project, "identity_check": None}
        folder = create_run(self._project.root, config, manifest)
        return self._run(folder, manifest["setup"], resuming=False)

    def resume(self, run: Run) -> Run:
        """Do what is left of `run`, if that would be computed as the rest was."""
        _, manifest = self._executor.describe()
        setup = manifest["setup"]
        at_start = dict(run.manifest["setup"])
        at_start["method"] = plain(self._request.completed(at_start["method"]))
        if changes := provenance.differences(at_start, setup) or self._changed_project_data(run):
            raise WhyboxError(
                "invalid_config",
                f"The run {run.run_id} cannot be finished as it was begun: {'; '.join(changes)}. "
                "Undo that to finish it.",
                Remedy(
                    "Or start a new run with {--config} {file} in place of {--resume}.",
                    action="repeat_run",
                    file=run.folder / "config.json",
                ),
            )
        return self._run(run.folder, setup, resuming=True)

    def _changed_project_data(self, run: Run) -> list[str]:
        """In words, the first finished event for which something else would be gathered now."""
        if not self._request.gathers:
            return []
        for _, entry in Journal(run.folder).entries():
            event = self._project.events.get(entry.row["event_id"])
            if event and entry.row["status"] == "ok":
                given = self._request.gather(self._frames.origin(event))
                if given_hash(given) != entry.row.get("given_hash"):
                    names = " or ".join(given) or self._request.explainer.name
                    return [f"what the project holds for {names} has changed since {event.event_id} was explained"]
        return []

    def _run(self, folder: Path, setup: dict[str, Any], *, resuming: bool) -> Run:
        with writing_run(folder) as writer, logging_to(folder / "logs" / "run.log"), contextlib.closing(self._frames):
            self._writer = writer
            if resuming:
                writer.recover()

            try:
                with remembering_ctrl_c() as self._raise_if_interrupted:
                    self._explain_the_rest(setup)
            except BaseException as error:
                with contextlib.suppress(WhyboxError):
                    self._record_stop(error)
                raise
            self._finish("failed" if self._check and self._check.status == "failed" else "completed")
        return Run(folder)

    def _explain_the_rest(self, setup: dict[str, Any]) -> None:
        writer = self._writer
        options = self._request.options
        total = len(writer.config["events"])
        left = [event_id for event_id in writer.config["events"] if event_id not in writer.done]
        log.info("Run %s: %d of %d events, %s", writer.folder.name, len(left), total, setup)
        say(f"Run {writer.folder.name}: {len(left)} of {total} events to explain.")
        writer.manifest.setdefault("sittings", []).append({"started": now(), "events_kept": len(writer.done)})
        if options.cache:
            self._cache = Cache(self._project.root, setup, previews=options.previews)
        self._to_compute = {event_id for event_id in left if not self._is_cached(event_id)}
        self._progress("events", len(writer.done), total)
        for event_id in left:
            # A copy made without the model waits until the model has passed its check in this runner.
            if event_id not in self._to_compute and not self._detector_passed:
                self._collect(0)
            self._pending.append(self._submit(event_id))
            self._collect(self._executor.backlog())
        self._collect(0)

    @property
    def _detector_passed(self) -> bool:
        return not self._request.options.verify or (self._check is not None and not self._check.inconclusive)

    def _event(self, event_id: str) -> Event:
        if event_id not in self._project.events:
            # No id is used again, so this is no cause that may pass and keep the run unfinished.
            raise WhyboxError("invalid_config", f"{event_id} has been removed from events.csv since the run began.")
        return self._project.events[event_id]

    def _event_key(self, event: Event, gathered: str | None) -> str:
        """Under one setup, equal keys mean equal files: the frame need not be decoded to know that."""
        source, state = self._frames.source(event)
        parts = {
            "event": {**vars(event), "detection": event.detection.to_json(), "note": None, "purpose": None},
            "source": [source.path, source.quick_id, *source.pixel_settings, *state, cv2.__version__],
            "model": [self._writer.manifest["model"][name] for name in ("model_id", "weights")],
            "given": gathered,
        }
        return json_sha256(plain(parts))

    def _is_cached(self, event_id: str) -> bool:
        if self._cache:
            with contextlib.suppress(Exception):  # it is met again, and becomes a row, when the event's turn comes
                event = self._event(event_id)
                given = self._request.gather(self._frames.origin(event))
                return self._cache.has_event(self._event_key(event, given_hash(given)))
        return False

    def _submit(self, event_id: str) -> _Pending:
        """Hand an event to the executor, unless the cache or a failure answers it at once."""
        began = time.perf_counter()
        key = None
        try:
            if self._check:
                self._check.enforce()
            event = self._event(event_id)
            given = self._request.gather(self._frames.origin(event))
            gathered = given_hash(given)
            key = self._event_key(event, gathered)
            hit = self._cache.of_event(key) if self._cache and self._detector_passed else None
            work = self._copy(hit) if hit else self._task(event, given, gathered)
        except Exception as error:
            work = Answer().fail(event_id, error)
        wait = self._executor.submit(work) if isinstance(work, Task) else lambda: work
        return _Pending(event_id, wait, key, time.perf_counter() - began)

    def _copy(self, hit: Hit) -> Answer:
        entry, products = hit
        wanted = products if self._request.options.previews else dataclasses.replace(products, preview=None)
        return Answer(entry.row, wanted, entry.engine)

    def _task(self, event: Event, given: dict[str, Any], gathered: str | None) -> Task:
        frame = self._frames.read(event)
        earlier = self._cache.on_frame(frame.sha1) if self._cache else {}
        first = self._no_task_yet
        self._no_task_yet = False
        return Task(event, self._project.sources[event.source_id], frame, earlier, first, given, gathered)

    def _collect(self, backlog: int) -> None:
        """Write the oldest answers, until only `backlog` are outstanding. So rows are in order, whoever is faster."""
        while len(self._pending) > backlog:
            self._raise_if_interrupted()
            pending = self._pending.popleft()
            answer = pending.wait()
            if answer.worker_check:
                self._record_check(answer.worker_check)
            self._write(pending, answer)
            self._to_compute.discard(pending.event_id)
            self._report_progress(answer)

    def _report_progress(self, answer: Answer) -> None:
        done = len(self._writer.done)
        total = len(self._writer.config["events"])
        self._progress("events", done, total)
        if answer.products and not answer.row["cached_from"]:
            workers = self._executor.workers()
            self._pace.computed(answer.seconds, done=done, total=total, left=len(self._to_compute), workers=workers)

    def _record_check(self, reported: WorkerCheck) -> None:
        """Put a worker's check into the manifest before the first of its results is written."""
        check = reported.check
        manifest = self._writer.manifest
        outcome = {**check.to_json(), "frame": reported.frame} if check else None
        entry = {"model_sha256": reported.model_sha256, "gpus": reported.gpus, "identity_check": outcome}
        workers = manifest["sittings"][-1].setdefault("workers", {})
        if workers.get(reported.worker) == entry:
            return
        workers[reported.worker] = entry
        if check and (check.status == "failed" or not self._detector_passed):
            self._check = check
            before = manifest["identity_check"]
            # `sittings` has every check. This one stays that of the run's earliest frame, however it was resumed.
            if not before or before["status"] != check.status or _order(reported.frame) < _order(before["frame"]):
                manifest["identity_check"] = outcome
        self._writer.note({})

    def _cells(self, event_id: str) -> dict[str, Any]:
        """The cells of a row that are known before any work is done."""
        event = self._project.events.get(event_id)
        stored = stored_cells(event, self._project.sources.get(event.source_id)) if event else {"event_id": event_id}
        return {**stored, **self._request.columns()}

    def _write(self, pending: _Pending, answer: Answer) -> None:
        """Write an answer. If its files cannot be written, the event fails with that error."""
        event_id = pending.event_id
        cells = {**self._cells(event_id), "elapsed_s": round(pending.seconds + answer.seconds, 4)}
        row = {**cells, **answer.row, "elapsed_s": cells["elapsed_s"]}
        try:
            self._writer.add(Entry(row, answer.engine, pending.key, self._request.options.previews), answer.products)
        except WhyboxError as error:
            answer.products = None
            self._unwritten += 1
            self._writer.add(Entry({**cells, **Answer().fail(event_id, error).row}))
            if self._unwritten == _UNWRITTEN_LIMIT:
                raise
        if answer.products:
            self._unwritten = 0
            log.info("%s ok%s", event_id, f", copied from {row['cached_from']}" if row["cached_from"] else "")

    def _record_stop(self, error: BaseException) -> None:
        """Close a run that was interrupted, or cannot go on."""
        cancelled = isinstance(error, KeyboardInterrupt)
        log.error("The run stopped: %s", "cancelled" if cancelled else describe(error))
        explained = sum(event.status == "ok" for event in self._writer.done.values())
        cause = f"The run stopped with {explained} of {len(self._writer.config['events'])} explained."
        say(Message(cause, Remedy("{--resume} does the rest.", action="resume_run")))
        try:
            if cancelled:
                self._cancel_the_rest()
        finally:
            self._finish("cancelled" if cancelled else "failed")

    def _cancel_the_rest(self) -> None:
        outcome = {"status": "cancelled", "error_code": "cancelled", "message": "The run was cancelled."}
        for event_id in self._writer.config["events"]:
            if event_id not in self._writer.done:
                self._writer.add(Entry({**self._cells(event_id), **outcome}))

    def _finish(self, status: str) -> None:
        events = [self._project.events[name] for name in self._writer.config["events"] if name in self._project.events]
        self._writer.finish(status, self._frames.inputs(events))
        log.info("Run %s: %s", status, self._writer.manifest["events"])


def _order(frame: Any) -> tuple[str, int]:
    return frame["source_id"], frame["frame_index"]
