"""A run's events once more: their frames, their model and their targets, each checked as in the run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from whybox._explain.api import checked_request, explain
from whybox._explain.explanation import Explanation
from whybox._model.model import Model
from whybox._runner.repeats import repeated
from whybox._runner.selection import recorded
from whybox._runner.worker import find_event
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.progress import Progress, silent
from whybox.registry import installed
from whybox.settings import with_implied_baseline
from whybox.store._events import Event
from whybox.store._project import NO_FILE, Project, load_recorded_model
from whybox.store._run_events import RunEvents
from whybox.store._runs import Run
from whybox.study._event_frames import EventFrames


class Revisit:
    """For whatever judges or shows a run. Close it, or use it in a `with` block. Nothing is written.

    The model is loaded when it is first needed, with `model_options` such as `device`. A live one must be given.
    Events are quickest in the order of `run.results`.
    """

    def __init__(
        self, run: Run, *, model: Model | None = None, progress: Progress = silent, **model_options: Any
    ) -> None:
        self.run, self.project = run, Project.open(run.folder.parent.parent)
        self._given, self._options, self._progress = model, model_options, progress
        self._events = RunEvents(run, self.project)
        self._frames = EventFrames(self.project, progress)
        self._last: tuple[str, Image] | None = None

    @cached_property
    def model(self) -> Model:
        """The run's model, opened at first use and checked by its hash."""
        model = self._given or load_recorded_model(recorded(self.project, self.run.config["model_id"]), **self._options)
        if (model.sha256 or NO_FILE) != self.run.manifest["model"]["sha256"]:
            raise WhyboxError(
                "missing_data",
                f"{model.name} is not the model of the run {self.run.run_id}. Give the weights that it was made with.",
            )
        return model

    def event(self, event_id: str) -> Event:
        """The event that the run explained under this id, even if the project has removed it or reused its id."""
        return self._events.event(event_id)

    def frame(self, event_id: str) -> Image:
        """The very pixels that were explained. It needs no model."""
        if self._last is None or self._last[0] != event_id:
            frame = self._frames.read(self.event(event_id))
            if self.run.result(event_id)["frame_sha1"] not in (None, frame.sha1):
                raise WhyboxError(
                    "frame_mismatch",
                    f"The frame of {event_id} has other pixels than in the run {self.run.run_id}, as when another "
                    "version of OpenCV decodes it. Explain it afresh.",
                )
            self._last = event_id, frame.pixels
        return self._last[1]

    def target(self, event_id: str) -> Detection:
        """The event's detection, found again, as of the class whose score was explained."""
        event = replace(self.event(event_id), target_class=self.run.result(event_id)["target_class"])
        frame = self.frame(event_id)
        with self.model.lock:
            return find_event(self.model, self.run.config["model_id"], event, frame, self.model.detect(frame)).target

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings of the run's method, by the names that `explain` takes."""
        registry = self._given.registry if self._given else installed()
        request = repeated(registry, self.run.config, self.run.folder / "config.json", None, {})
        return request.settings.model_dump(mode="json")

    def explain(self, event_id: str, method: str | Explainer[Any] | None = None, **changes: Any) -> Explanation:
        """Explain an event again, in memory, with the run's settings but for the `changes`.

        Another `method` takes over only the run's score and identity mode. What is gathered, such as
        regions, is as the project has it now.
        """
        kept: Iterable[str] = self.settings if method in (None, self.run.config["method"]) else ("score", "identity")
        settings = {**{name: self.settings[name] for name in kept}, **with_implied_baseline(changes)}
        frame, target = self.frame(event_id), self.target(event_id)
        method = method or self.run.config["method"]
        given = settings.pop("given", None) or self.given(event_id, method, **settings)
        return explain(self.model, frame, target, method=method, given=given, progress=self._progress, **settings)

    def given(self, event_id: str, method: str | Explainer[Any], **settings: Any) -> dict[str, Any]:
        """What a method with these settings gathers about an event: the `given` of `whybox.explain`."""
        return checked_request(self.model, method, settings).gather(self._frames.origin(self.event(event_id)))

    def close(self) -> None:
        """Close the video that is open."""
        self._frames.close()

    def __enter__(self) -> Revisit:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
