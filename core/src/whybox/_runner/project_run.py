"""`whybox.run`: a new run of a project's events, a repeated one, or the rest of an unfinished one."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from whybox._explain.capabilities import check_gradients
from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox._runner.repeats import comparison, read_config, repeated
from whybox._runner.runner import Runner
from whybox._runner.selection import choose_events, model_of, recorded, run_to_resume
from whybox._runner.time_left import duration
from whybox._runner.worker import Executor, Worker
from whybox.errors import Remedy, WhyboxError
from whybox.progress import Listener, Progress, listening, say, silent
from whybox.registry import installed
from whybox.request import DEFAULT_METHOD, Request
from whybox.settings import ModelOptions
from whybox.store import _provenance as provenance
from whybox.store._project import ModelRecord, Project, load_recorded_model
from whybox.store._run_events import replaced_ids
from whybox.store._run_writer import sweep_project, writing_run
from whybox.store._runs import Run
from whybox.study._event_frames import EventFrames
from whybox.study._selection import Filter
from whybox.study.lookup import PathLike, as_list, project_model, split_model_options


def run(
    project: PathLike,
    *,
    events: str | Iterable[str] | None = None,
    video: PathLike | Iterable[PathLike] | None = None,
    detected_by: str | None = None,
    limit: int | None = None,
    model: Model | PathLike | None = None,
    method: str | None = None,
    config: PathLike | None = None,
    resume: bool | str = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    tell: Listener | None = None,
    **given_settings: Any,
) -> Run:
    """Explain a project's events in a new run, or finish an earlier one.

    `events`, `video`, `detected_by` and the conditions of `list_events` choose events; `limit` takes the first few.
    `model` is a loaded model, a weights file or an id in the project; without it, the events' own is loaded.
    `config` repeats the request in a `config.json`. `resume` is True for the newest unfinished run, or a run's id.
    `workers` starts that many processes, and `scheduler` is the address of a Dask cluster.
    `tell=print` shows the time that is left. Further settings are those of the method, the run and the model.
    """
    with listening(tell):
        opened = Project.open(project)
        options, settings = split_model_options(given_settings)
        conditions = {name: settings.pop(name, None) for name in Filter.model_fields}
        conditions |= {"ids": None if events is None else as_list(events), "video": video, "detected_by": detected_by}
        conditions = {name: value for name, value in conditions.items() if value is not None}
        sitting = _Sitting(opened, model, options, workers, scheduler, progress)
        if resume:
            if conditions or limit is not None or config is not None:
                raise WhyboxError(
                    "invalid_config",
                    "",
                    Remedy("{--resume} keeps the run's own events and request. Drop the options that choose them."),
                )
            return _resume(sitting, None if resume is True else resume, method, settings)
        if limit is not None and limit < 1:
            raise WhyboxError("invalid_config", "", Remedy("{--limit} is {limit}. Give 1 or more.", limit=limit))
        chosen, model_id, earlier = choose_events(opened, conditions), None, None
        registry = model.registry if isinstance(model, Model) else installed()
        if config is None:
            request = Request.create(registry, method or DEFAULT_METHOD, settings)
        else:
            document, path = read_config(config)
            request = repeated(registry, document, path, method, settings)
            # A model's id means nothing in another project.
            if (folder := opened.root / "runs" / str(document.get("run_id"))).is_dir():
                model_id = document.get("model_id")
                earlier = folder if request.method_config() == document["request"]["method_config"] else None
        loaded, record = sitting.open_model(None if model else model_id or model_of(opened, chosen[:limit]))
        request = request.for_model(loaded)
        check_gradients(loaded, request)
        if record is None:
            with Project.editing(project) as sitting.project:
                record = sitting.project.add_model(loaded)
        with sitting.runner(loaded, record, request) as runner:
            done = runner.start(chosen[:limit])
        if earlier:
            try:
                if said := comparison(done, Run(earlier)):
                    say(said)
            except WhyboxError as error:  # the new run is whole all the same
                say(f"The run cannot be compared with {earlier.name}. {error.message}")
        if chosen[:limit] != chosen and (times := _computing_times(done)):
            whole = duration(sum(times) / len(times) * len(chosen))
            say(f"At this pace, all {len(chosen)} events take about {whole} in one process.")
        return done


def _computing_times(run: Run) -> list[float]:
    return [row["elapsed_s"] for row in run.results if row["status"] == "ok" and not row["cached_from"]]


def _resume(sitting: _Sitting, run_id: str | None, method: str | None, settings: Mapping[str, Any]) -> Run:
    sweep_project(sitting.project.root)
    run = run_to_resume(sitting.project, run_id)
    if run_id is None and not run.unfinished:
        say(f"No run is unfinished. The newest is {run.run_id}.")
        return run
    with writing_run(run.folder):
        pass  # a run that is still going is refused before a model takes seconds to load
    registry = sitting.model.registry if isinstance(sitting.model, Model) else installed()
    path = run.folder / "config.json"
    request, asked = (repeated(registry, run.config, path, *given) for given in ((None, {}), (method, settings)))
    if changes := provenance.differences(request.values(), asked.values()):
        raise WhyboxError(
            "invalid_config",
            f"The run {run.run_id} has other settings: here {'; '.join(changes)}.",
            Remedy("Give {--resume} alone to finish it, or drop {--resume} for a new run."),
        )
    if not isinstance(sitting.model, Model):
        sitting.options.setdefault("device", run.config["device"])
    record = recorded(sitting.project, run.config["model_id"])
    loaded, _ = sitting.open_model(record.model_id, like=record)
    if loaded.path:
        # Workers load what was asked for now, and the runner compares that with how the run began.
        facts = {"path": str(loaded.path), "sha256": loaded.sha256, "adapter": loaded.backend}
        record = record.model_copy(update={**facts, "options": loaded.adapter.stored_options()})
    for event_id in replaced_ids(run, sitting.project):
        del sitting.project.events[event_id]  # in memory only: to this run, its event has been removed
    with sitting.runner(loaded, record, request.for_model(loaded)) as runner:
        return runner.resume(run)


@dataclasses.dataclass
class _Sitting:
    """What a new run and a resumed one are both told: the model, and where to compute."""

    project: Project
    model: Model | PathLike | None
    options: dict[str, Any]
    workers: int | None
    scheduler: str | None
    progress: Progress

    def __post_init__(self) -> None:
        if self.workers is not None and (self.workers < 1 or self.scheduler):
            raise WhyboxError(
                "invalid_config", "", Remedy("Give either {--workers}, with 1 or more, or {--scheduler}.")
            )
        if self._on_dask and not importlib.util.find_spec("distributed"):
            raise WhyboxError(
                "invalid_config",
                "",
                Remedy(
                    '{--workers} and {--scheduler} need Dask. Install it from the whybox checkout: pip install ".[dask]"'
                ),
            )
        if isinstance(self.model, Model):
            if self.options:
                raise WhyboxError("invalid_config", f"The model is loaded. Give {min(self.options)} to load_model.")
            if self._on_dask and self.model.path is None:
                raise WhyboxError(
                    "invalid_config",
                    f"Workers load a model from its file, and {self.model.name} has none. Run it without workers.",
                )
        ModelOptions.create("the model", {name: value for name, value in self.options.items() if name != "adapter"})

    @property
    def _on_dask(self) -> bool:
        return bool(self.scheduler) or (self.workers or 1) > 1

    def open_model(self, model_id: str | None, like: ModelRecord | None = None) -> tuple[Model, ModelRecord | None]:
        """The model that was given, else the project's `model_id`; and its record, unless it may need a new one.

        A file is opened with the options of `like`.
        """
        given, options, record = self.model, dict(self.options), None
        if isinstance(given, Model):
            return given, None
        if self._on_dask and options.get("device", "").startswith("cuda"):
            options["device"] = "cpu"  # this process only looks at the model, and its machine may have no GPU
        if given is None or given in self.project.models or re.fullmatch(r"mdl-\d+", str(given)):
            record = recorded(self.project, str(given or model_id))
            model = load_recorded_model(record, **options)
        elif like:
            model = load_model(given, **{**like.load_options(), **options})
        else:
            model = cast(Model, project_model(self.project, given, options))
        for line in (repr(model), *(f"  {note}" for note in model.adapter.notes)):
            say(line)
        unchanged = record and model.backend == record.adapter and options.keys() <= {"device", "adapter"}
        return model, record if unchanged else None

    @contextlib.contextmanager
    def runner(self, model: Model, record: ModelRecord, request: Request) -> Iterator[Runner]:
        executor: Executor
        with contextlib.ExitStack() as stack:
            if self._on_dask:
                from whybox._runner.cluster import Job, cluster

                device = self.options.get("device", model.adapter.options.device)
                job = Job(record, device, request.explainer.name, request.values())
                executor = stack.enter_context(cluster(job, self.workers, self.scheduler))
            else:
                executor = Worker(model, record, request, self.progress)
            frames = EventFrames(self.project, self.progress)
            yield Runner(self.project, request, executor, frames, self.progress)
