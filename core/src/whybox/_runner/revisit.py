"""A run's events once more: their frames, their model and their targets, each checked as in the run."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from whybox._explain.api import checked_request, explain
from whybox._explain.explanation import Explanation
from whybox._model.model import Model
from whybox._runner.repeats import repeated_request
from whybox._runner.worker import find_event
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.progress import Progress, silent
from whybox.registry import installed
from whybox.settings import MethodSettings
from whybox.store._events import Event
from whybox.store._project import NO_FILE, Project, load_recorded_model
from whybox.store._run_events import RunEvents
from whybox.store._runs import Run
from whybox.store.records import changed_options
from whybox.study._event_frames import EventFrames
from whybox.study._model_choice import model_record


class Revisit:
    """A run's events once more, for whatever judges or shows the run. Nothing is written.

    Close it, or use it in a `with` block. Events are quickest in the order of `run.results`.

    Args:
        run: The run.
        model: The run's model, if it is loaded already, with the run's options. A live one, without a file, must be
            given. By default it is loaded when it is first needed.
        progress: Is called with what is being counted, how many are done, and of how many.
        model_options: Those of `load_model` for that, such as `device`.
    """

    def __init__(
        self, run: Run, *, model: Model | None = None, progress: Progress = silent, **model_options: Any
    ) -> None:
        self.run = run
        self.project = Project.open(run.folder.parent.parent)
        self._given_model = model
        self._model_options = model_options
        self._progress = progress
        self._events = RunEvents(run, self.project)
        self._frames = EventFrames(self.project, progress)
        self._last_frame: tuple[str, Image] | None = None

    @cached_property
    def model(self) -> Model:
        """The run's model, opened at first use and checked by its hash. A given one must have the run's options."""
        model = self._given_model
        if model is None:
            record = model_record(self.project, self.run.config["model_id"])
            model = load_recorded_model(record, **self._model_options)
        if (model.sha256 or NO_FILE) != self.run.manifest["model"]["sha256"]:
            raise WhyboxError(
                "missing_data",
                f"{model.name} is not the model of the run {self.run.run_id}. Give the weights that it was made with.",
            )
        if self._given_model and (changed := changed_options(self.run.config.get("model_options") or {}, model)):
            wanted = ", ".join(f"{name}={value!r}" for name, value in changed.items())
            raise WhyboxError(
                "invalid_config",
                f"{model.name} is loaded with other options than in the run {self.run.run_id}. Load it with {wanted}.",
            )
        return model

    def event(self, event_id: str) -> Event:
        """The event that the run explained under this id, even if the project has removed it or reused its id."""
        return self._events.event(event_id)

    def frame(self, event_id: str) -> Image:
        """The very pixels that were explained. It needs no model."""
        if self._last_frame is None or self._last_frame[0] != event_id:
            frame = self._frames.read(self.event(event_id))
            if self.run.result(event_id)["frame_sha1"] not in (None, frame.sha1):
                raise WhyboxError(
                    "frame_mismatch",
                    f"The frame of {event_id} has other pixels than in the run {self.run.run_id}, as when another "
                    "version of OpenCV decodes it. Explain it again.",
                )
            self._last_frame = event_id, frame.pixels
        return self._last_frame[1]

    def target(self, event_id: str) -> Detection:
        """The event's detection, found again, as of the class whose score was explained."""
        event = replace(self.event(event_id), target_class=self.run.result(event_id)["target_class"])
        frame = self.frame(event_id)
        with self.model.lock:
            return find_event(self.model, self.run.config["model_id"], event, frame, self.model.detect(frame)).target

    @cached_property
    def _method_settings(self) -> MethodSettings:
        registry = self._given_model.registry if self._given_model else installed()
        return repeated_request(registry, self.run.config, self.run.folder / "config.json", None, {}).settings

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings of the run's method, by the names that `explain` takes."""
        return self._method_settings.model_dump(mode="json")

    def explain(self, event_id: str, method: str | Explainer[Any] | None = None, **changes: Any) -> Explanation:
        """Explain an event again, in memory. What is gathered, such as regions, is as the project has it now.

        Args:
            event_id: The event's id in the run.
            method: By default the run's. Another takes over only the run's score and identity mode.
            changes: Settings that take the place of the run's.
        """
        if method in (None, self.run.config["method"]):
            settings = self._method_settings.with_changes(self.settings, changes)
        else:
            settings = {name: self.settings[name] for name in ("score", "identity")} | changes
        frame = self.frame(event_id)
        target = self.target(event_id)
        method = method or self.run.config["method"]
        given = settings.pop("given", None) or self.given(event_id, method, **settings)
        return explain(self.model, frame, target, method=method, given=given, progress=self._progress, **settings)

    def given(self, event_id: str, method: str | Explainer[Any], **settings: Any) -> dict[str, Any]:
        """What a method gathers about an event from the project: the `given` of `whybox.explain`.

        Args:
            event_id: The event's id in the run.
            method: The name of a method, or an `Explainer`.
            settings: The method's settings. Those of the run are not added.
        """
        return checked_request(self.model, method, settings).gather(self._frames.origin(self.event(event_id)))

    def close(self) -> None:
        """Close the video that is open."""
        self._frames.close()

    def __enter__(self) -> Revisit:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
