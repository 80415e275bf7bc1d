"""Where a run is computed, in this process or on workers, and the model that is loaded for that."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from whybox._model.model import Model
from whybox._runner.runner import Runner
from whybox._runner.worker import Executor, Worker
from whybox.errors import Remedy, WhyboxError
from whybox.installing import pip_line, requirements
from whybox.progress import Progress
from whybox.registry import Registry, installed
from whybox.request import Request
from whybox.settings import ModelOptions
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import ModelRecord
from whybox.study._event_frames import EventFrames
from whybox.study._model_choice import ChosenModel, choose_model, say_model
from whybox.study.lookup import PathLike


def on_dask(workers: int | None, scheduler: str | None) -> bool:
    return bool(scheduler) or (workers or 1) > 1


def check_workers(model: Model | PathLike | None, workers: int | None, scheduler: str | None) -> None:
    if workers is not None and (workers < 1 or scheduler):
        remedy = Remedy("Give either {--workers}, with 1 or more, or {--scheduler}.")
        raise WhyboxError("invalid_config", "", remedy)
    if not on_dask(workers, scheduler):
        return
    if not importlib.util.find_spec("distributed"):
        line = pip_line("install", *requirements("dask"))
        remedy = Remedy("{--workers} and {--scheduler} need Dask. Install it with `{line}`.", line=line)
        raise WhyboxError("invalid_config", "", remedy)
    if isinstance(model, Model) and model.path is None:
        raise WhyboxError(
            "invalid_config",
            f"Workers load a model from its file, and {model.name} has none. Run it without workers.",
        )


@dataclass(frozen=True)
class Execution:
    """The arguments of `whybox.run` that a new run and a resumed one have in common."""

    model: Model | PathLike | None
    model_options: dict[str, Any]
    workers: int | None
    scheduler: str | None
    progress: Progress

    def __post_init__(self) -> None:
        check_workers(self.model, self.workers, self.scheduler)
        options = {name: value for name, value in self.model_options.items() if name != "adapter"}
        ModelOptions.create("the model", options)

    @property
    def _on_dask(self) -> bool:
        return on_dask(self.workers, self.scheduler)

    @property
    def registry(self) -> Registry:
        """The plugins of a loaded model, or else all that are installed."""
        return self.model.registry if isinstance(self.model, Model) else installed()

    def open_model(
        self, project: Project, *, events: Sequence[Event] | None = None, resumed: ModelRecord | None = None
    ) -> ChosenModel:
        """`choose_model` for this process, which also says what it has loaded."""
        options = dict(self.model_options)
        if self._on_dask and options.get("device", "auto") != "auto":
            options["device"] = "cpu"  # this process only looks at the model, and its machine may have no GPU
        chosen = choose_model(project, self.model, options, events=events, resumed=resumed)
        if not isinstance(self.model, Model):
            say_model(chosen.model)
        return chosen

    @contextlib.contextmanager
    def runner(self, project: Project, model: Model, record: ModelRecord, request: Request) -> Iterator[Runner]:
        """A runner whose workers, if it has any, last until the block ends."""
        with self._executor(model, record, request) as executor:
            yield Runner(project, request, executor, EventFrames(project, self.progress), self.progress)

    def _executor(
        self, model: Model, record: ModelRecord, request: Request
    ) -> contextlib.AbstractContextManager[Executor]:
        if not self._on_dask:
            return contextlib.nullcontext(Worker(model, record, request, self.progress))
        from whybox._runner.cluster import Job, cluster

        device = self.model_options.get("device", model.adapter.options.device)
        job = Job(record, device, request.explainer.name, request.values())
        return cluster(job, self.workers, self.scheduler)
