"""`whybox.run`: a new run of a project's events, a repeated one, or the rest of an unfinished one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from whybox._explain.capabilities import check_gradients
from whybox._model.model import Model
from whybox._runner.execution import Execution
from whybox._runner.repeats import comparison, read_config, repeated_request
from whybox._runner.selection import choose_events, run_to_resume
from whybox._runner.time_left import duration
from whybox.errors import Remedy, WhyboxError
from whybox.progress import Listener, Progress, listening, say, silent
from whybox.registry import Registry
from whybox.request import DEFAULT_METHOD, Request
from whybox.store import _provenance as provenance
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store._run_events import replaced_ids
from whybox.store._run_writer import sweep_project, writing_run
from whybox.store._runs import Run
from whybox.store.records import ModelRecord
from whybox.study._model_choice import model_record, split_model_options
from whybox.study._selection import Filter
from whybox.study.lookup import PathLike, as_list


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
    **settings: Any,
) -> Run:
    """Explain a project's events in a new run, or finish an earlier one.

    What an earlier run has computed in just the same way is copied. Ctrl-C keeps all that is finished.

    Example:
        ``whybox.run("study", class_="wing_extension", patch_size=16, limit=3, tell=print)``

    Args:
        project: The project's folder.
        events: Only the events with this id or these ids, such as `ev-0001`.
        video: Only the events of this video or image, or of these. Give names, paths or ids.
        detected_by: Only the events of this model of the project, such as `mdl-001`.
        limit: Only the first so many of the chosen events. The run then says how long all would take.
        model: A model from `load_model`, a weights file, or the id of one of the project's models. By default it is
            the model that detected the events.
        method: The name of a method. The default is `occlusion`, and `model.methods` lists those that a model allows.
        config: A run's folder or its `config.json`, to use its method and settings again. Settings that are given
            as well take the place of those.
        resume: True to finish the newest unfinished run, or the id of the run to finish. It keeps its own events
            and settings, so do not choose others.
        workers: Compute in this many processes of this machine. More than one needs Dask, and a script must then
            call `run` under `if __name__ == "__main__":`.
        scheduler: The address of a Dask scheduler whose workers compute, in place of `workers`.
        progress: Is called with what is being counted, how many are done, and of how many.
        tell: Is called with each sentence for a person who waits, such as the time left. Give `print` to see them.
        settings: Further keywords, of four kinds. An unknown one is refused, with a list of the method's own.

            - To choose events: `class_` (names or ids), `min_score`, `max_score`, `track`, and `frames` (a number,
              or `"A:B"` for A up to but not including B).
            - For the method: `score` and `identity` for all; `baseline`, `batch_size` and `seed` for those that hide
              pixels; and the method's own, such as occlusion's `patch_size`, `stride` and `region`. The help of the
              `run` command describes those of every installed method.
            - For the run: `engine` (`auto` or `full`); and `verify`, `cache` and `previews`, which are True by
              default. They check the detector, copy earlier results, and write pictures.
            - For `load_model`, unless `model` is loaded already: `adapter`, and those of `ModelOptions`, such as
              `device`, `conf`, `imgsz`, `max_det` and `tile`.

    Returns:
        The run. An event that fails does not raise: its row in `run.results` has the error, and `run.ok` is False.

    Raises:
        WhyboxError: If the run cannot start, as with a bad setting or no events, or if it cannot go on.
    """
    with listening(tell):
        opened = Project.open(project)
        model_options, settings = split_model_options(settings)
        execution = Execution(model, model_options, workers, scheduler, progress)

        conditions = {name: settings.pop(name, None) for name in Filter.model_fields}
        conditions.update(ids=None if events is None else as_list(events), video=video, detected_by=detected_by)
        conditions = {name: value for name, value in conditions.items() if value is not None}

        if resume:
            if conditions or limit is not None or config is not None:
                remedy = Remedy(
                    "{--resume} keeps the run's own events and request. Leave out the options that choose them."
                )
                raise WhyboxError("invalid_config", "", remedy)
            return _resume(opened, execution, None if resume is True else resume, method, settings)

        if limit is not None and limit < 1:
            raise WhyboxError("invalid_config", "", Remedy("{--limit} is {limit}. Give 1 or more.", limit=limit))
        chosen = choose_events(opened, conditions, model_is_given=model is not None)
        if config is None:
            request = Request.create(execution.registry, method or DEFAULT_METHOD, settings)
            done = _start(opened, execution, chosen[:limit], request)
        else:
            done = _repeat(opened, execution, chosen[:limit], config, method, settings)
        if limit is not None and limit < len(chosen):
            _say_time_for_all(done, len(chosen))
        return done


def _start(project: Project, execution: Execution, events: Sequence[Event], request: Request) -> Run:
    """Make a new run. The project gets a record of the model, if it has none yet."""
    model, record = execution.open_model(project, events=events)
    request = request.for_model(model)
    check_gradients(model, request)
    if record is None:
        with Project.editing(project.root) as project:
            record = project.add_model(model)
    with execution.runner(project, model, record, request) as runner:
        return runner.start(events)


def _repeat(
    project: Project,
    execution: Execution,
    events: Sequence[Event],
    config: PathLike,
    method: str | None,
    settings: Mapping[str, Any],
) -> Run:
    """Make a new run from a `config.json`. One of this project also gives the model, and numbers to compare with."""
    document, path = read_config(config)
    request = repeated_request(execution.registry, document, path, method, settings)
    earlier = project.root / "runs" / str(document.get("run_id"))
    if not earlier.is_dir():
        return _start(project, execution, events, request)
    if execution.model is None and document.get("model_id"):
        execution = replace(execution, model=model_record(project, str(document["model_id"])).model_id)
    done = _start(project, execution, events, request)
    if request.method_config() == request.completed(document["request"]["method_config"]):
        _say_comparison(done, earlier)
    return done


def _say_comparison(run: Run, earlier: Path) -> None:
    try:
        if sentence := comparison(run, Run(earlier)):
            say(sentence)
    except WhyboxError as error:  # the new run is whole all the same
        say(error.message.after(f"The run cannot be compared with {earlier.name}."))


def _say_time_for_all(run: Run, count: int) -> None:
    times = [row["elapsed_s"] for row in run.results if row["status"] == "ok" and not row["cached_from"]]
    if times:
        whole = duration(sum(times) / len(times) * count)
        say(f"At this pace, all {count} events take about {whole} in one process.")


def _resume(
    project: Project, execution: Execution, run_id: str | None, method: str | None, settings: Mapping[str, Any]
) -> Run:
    """Finish a run in its own folder."""
    sweep_project(project.root)
    run = run_to_resume(project, run_id)
    if run_id is None and not run.unfinished:
        say(f"No run is unfinished. The newest is {run.run_id}.")
        return run
    with writing_run(run.folder):
        pass  # a run that is still going is refused before a model takes seconds to load
    request = _unchanged_request(execution.registry, run, method, settings)
    if not isinstance(execution.model, Model):
        execution = replace(execution, model_options={"device": run.config["device"], **execution.model_options})
    record = model_record(project, run.config["model_id"])
    model = execution.open_model(project, resumed=record).model
    for event_id in replaced_ids(run, project):
        del project.events[event_id]  # in memory only: to this run, its event has been removed
    with execution.runner(project, model, _as_loaded(record, model), request.for_model(model)) as runner:
        return runner.resume(run)


def _unchanged_request(registry: Registry, run: Run, method: str | None, settings: Mapping[str, Any]) -> Request:
    """The request of a run. A method or settings that are given besides must be the run's own."""
    path = run.folder / "config.json"
    request = repeated_request(registry, run.config, path, None, {})
    asked = repeated_request(registry, run.config, path, method, settings)
    if changes := provenance.differences(request.values(), asked.values()):
        raise WhyboxError(
            "invalid_config",
            f"The run {run.run_id} has other settings: here {'; '.join(changes)}.",
            Remedy("Give {--resume} alone to finish it, or leave out {--resume} for a new run."),
        )
    return request


def _as_loaded(record: ModelRecord, model: Model) -> ModelRecord:
    """Workers load what was asked for now, and the runner compares that with how the run began."""
    if not model.path:
        return record
    loaded = {
        "path": str(model.path),
        "sha256": model.sha256,
        "adapter": model.backend,
        "options": model.adapter.stored_options(),
    }
    return record.model_copy(update=loaded)
