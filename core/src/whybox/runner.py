"""Explains a project's events in a new run, with every identity check."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whybox.detections import Detection
from whybox.errors import WhyboxError, describe
from whybox.event_frames import EventFrames
from whybox.explanation import Explanation, explain_target
from whybox.identity import DetectorCheck, aim, check_detector, find_again
from whybox.media import Frame
from whybox.model import Model
from whybox.probe import capabilities
from whybox.progress import Progress
from whybox.request import Request
from whybox.store import provenance
from whybox.store.cache import Cache, cache_key
from whybox.store.describe import found_cells, stored_cells, target_json
from whybox.store.events import Event
from whybox.store.project import ModelRecord, Project
from whybox.store.runs import Run

log = logging.getLogger("whybox")


def check_gradients(model: Model, request: Request) -> None:
    """Refuse a method that needs gradients if the model's did not pass the probe."""
    if request.explainer.needs_gradients and not capabilities(model)["gradients"]:
        reason = capabilities(model)["gradients_reason"]
        raise WhyboxError("gradients_unavailable", f"The gradients of {model.name} failed their test. {reason}")


class Runner:
    """One run. An event's failure becomes its row; only an interruption or an unwritable folder is raised."""

    def __init__(
        self,
        project: Project,
        record: ModelRecord,
        model: Model,
        request: Request,
        frames: EventFrames,
        progress: Progress,
    ) -> None:
        self._project, self._record, self._model, self._request = project, record, model, request
        self._frames, self._progress = frames, progress
        self._detected: tuple[str, list[Detection]] = ("", [])
        self._check: DetectorCheck | None = None
        self._check_json: dict[str, Any] | None = None
        self._engines: dict[str, Any] = {}

    def run(self, events: Sequence[Event]) -> Run:
        events = sorted(events, key=lambda event: (event.source_id, event.frame_index))
        config = provenance.config(self._request, self._model, self._record, events)
        manifest = provenance.manifest(self._project, self._request, self._model, self._record)
        run = Run(self._project.root, config, manifest)
        with run.logging(), contextlib.closing(self._frames):
            try:
                log.info("Run %s: %d events, %r, %s", run.run_id, len(events), self._model, config["method_config"])
                cache = Cache(self._project.root) if self._request.options.cache else None
                for done, event in enumerate(events):
                    self._progress("events", done, len(events))
                    self._attempt(run, event, cache)
                self._progress("events", len(events), len(events))
            except BaseException as error:
                with contextlib.suppress(WhyboxError):
                    self._abandon(run, events[len(run.results) :], error)
                raise
            self._finish(run, "failed" if self._check and self._check.status == "failed" else "completed")
        return run

    def _abandon(self, run: Run, left: Sequence[Event], error: BaseException) -> None:
        cancelled = isinstance(error, KeyboardInterrupt)
        log.error("The run stopped: %s", "cancelled" if cancelled else describe(error))
        try:
            outcome = {"status": "cancelled", "error_code": "cancelled", "message": "The run was cancelled."}
            for event in left if cancelled else ():
                run.add_result({**self._cells(event), **outcome})
        finally:
            self._finish(run, "cancelled" if cancelled else "failed")

    def _finish(self, run: Run, status: str) -> None:
        engine = {"requested": self._request.options.engine, "events": self._engines}
        run.finish(status, {"identity_check": self._check_json, "inputs": self._frames.inputs(), "engine": engine})
        log.info("Run %s: %s", status, run.manifest["events"])

    def _cells(self, event: Event) -> dict[str, Any]:
        return {**stored_cells(event, self._project.sources.get(event.source_id)), **self._request.columns()}

    def _attempt(self, run: Run, event: Event, cache: Cache | None) -> None:
        started, row = time.perf_counter(), self._cells(event)
        try:
            explanation, meta = self._explain(event, row, cache)
            run.add_explanation(explanation, row, meta, started)
        except Exception as error:
            failure = error if isinstance(error, WhyboxError) else _unexpected(error, run)
            log.error("%s failed: %s", event.event_id, failure, exc_info=failure is not error)
            outcome = {
                "status": "failed",
                "error_code": failure.code,
                "message": failure.message,
                "cached_from": None,
            }
            run.add_result({**row, **outcome}, started)
        else:
            log.info(
                "%s ok%s",
                event.event_id,
                f", copied from {row['cached_from']}" if "cached_from" in row else "",
            )
            if explanation.engine:
                self._engines[event.event_id] = explanation.engine

    def _explain(self, event: Event, row: dict[str, Any], cache: Cache | None) -> tuple[Explanation, dict[str, Any]]:
        """The explanation and its map file's metadata. `row` learns what is found out on the way."""
        model, request = self._model, self._request
        if self._check:
            self._check.enforce()
        frame = self._frames.read(event)
        detections = self._detect(event, frame)
        same_model = event.model_id in (None, self._record.model_id)
        found = find_again(
            model.adapter,
            frame.pixels,
            event.detection,
            detections,
            miss=event.origin == "box",
            same_model=same_model,
        )
        target = aim(model.adapter, found.detection, event.target_class)
        key = cache_key(model, frame.sha1, target, found.detection.class_id, request)
        description = f"{request.settings.score} of {target.class_name}: {model.scores[request.settings.score]}"
        row.update(found_cells(frame, found), cache_key=key, message=description)

        source = self._project.sources[event.source_id]
        place = f" · frame {frame.index}" if source.kind == "video" else ""
        caption = f"{event.event_id} · {Path(source.path).name}{place} · {model.name}"
        transform = model.adapter.transform(frame.pixels.shape[:2])
        meta = {
            "target": target_json(event, source, frame, found, self._record.model_id, transform),
            "score_description": description,
            "cache_key": key,
        }
        if cache and (hit := cache.find(key)):
            row["cached_from"] = meta["cached_from"] = hit[0]
            return Explanation(frame.pixels, target, request, hit[1], caption, hit[2]), meta
        return explain_target(model, frame.pixels, target, request, caption, self._progress), meta

    def _detect(self, event: Event, frame: Frame) -> list[Detection]:
        if self._detected[0] != frame.sha1:
            self._detected = frame.sha1, self._model.adapter.detect(frame.pixels.copy())
        # A frame on which neither side detects anything proves nothing, so the next one is tried.
        if self._request.options.verify and (self._check is None or self._check.inconclusive):
            self._check = check_detector(self._model.adapter, frame.pixels, self._detected[1])
            where = {"source_id": event.source_id, "frame_index": frame.index, "sha1": frame.sha1}
            self._check_json = {**self._check.to_json(), "frame": where}
            log.info("Identity check: %s", self._check_json)
            self._check.enforce()
        return self._detected[1]


def _unexpected(error: Exception, run: Run) -> WhyboxError:
    return WhyboxError("internal_error", f"{describe(error)}. The traceback is in {run.folder / 'logs' / 'run.log'}.")
