"""Which model is meant when a project is worked on. A draw, a run and every plugin follow this one rule."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.progress import say
from whybox.settings import ModelOptions
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import NO_FILE, ModelRecord, load_recorded_model

UNDO = Remedy("`whybox undo DIR {--list}` shows how to bring it back.", action="undo_removal")


class ChosenModel(NamedTuple):
    """A loaded model. It has a `record` if it was found by its id, and is loaded as the project describes it."""

    model: Model
    record: ModelRecord | None = None


def choose_model(
    project: Project,
    model: Model | str | os.PathLike[str] | None,
    options: Mapping[str, Any],
    *,
    events: Sequence[Event] | None = None,
    resumed: ModelRecord | None = None,
) -> ChosenModel:
    """The model that the user gave, or else the one that goes without saying.

    Args:
        project: The project.
        model: A loaded model, the id or the name of one of the project's, a weights file, or None.
        options: Those of `load_model`. They take the place of recorded ones.
        events: The events of a new run. If no `model` is given, theirs is used.
        resumed: The model with which an unfinished run began. It is used if no `model` is given, and a file that
            is given is opened with its options.
    """
    if isinstance(model, Model):
        if options:
            raise WhyboxError("invalid_config", f"The model is loaded. Give {min(options)} to load_model.")
        return ChosenModel(model)
    if model is None:
        return _open_record(resumed or _default_record(project, events), options)
    name = os.fspath(model)
    if model in project.models or re.fullmatch(r"mdl-\d+", name):
        return _open_record(model_record(project, name), options)
    if model_id := _model_called(project, name):
        return _open_record(project.models[model_id], options)
    if resumed:
        return ChosenModel(load_model(model, **{**resumed.options_to_reopen(), **options}))
    path = str(full_path(name).resolve())
    if of_file := [record for record in project.models.values() if record.path == path]:
        return ChosenModel(load_recorded_model(_preferred(project, of_file)[-1], **options))
    return ChosenModel(load_model(model, **options))


def _model_called(project: Project, name: str) -> str | None:
    """The id of the model that has this name in the project's lists. A file of that name comes first."""
    if os.path.exists(name):  # noqa: PTH110 - never raises
        return None
    given = project.ids_named(name)
    return next((each for each in project.models if each in given or project.shown_name(each) == name), None)


def project_model(
    project: Project, model: Model | str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> Model | None:
    """The model that is given, or else the project's own.

    Args:
        project: The project.
        model: A loaded model, the id of one of the project's, a weights file, or None for the project's own.
        options: Those of `load_model`. A model that the project has is otherwise loaded as it was recorded.

    Returns:
        The loaded model. None if none is given, and the project has none with a file.

    Raises:
        WhyboxError: If the project has several models that could be meant, or the model cannot be loaded.
    """
    if model is None and not _records_with_files(project):
        return None
    return choose_model(project, model, options).model


def model_record(project: Project, model_id: str) -> ModelRecord:
    """The project's record of a model, or an error that lists those which it has."""
    if model_id not in project.models:
        known = ", ".join(project.models) or "no model"
        cause = f"project.json does not list {model_id}; it has {known}."
        if model_id in project.removed_ids:
            cause = f"The model {model_id} was removed from the project, which now has {known}."
        raise WhyboxError("missing_data", cause, Remedy("Give a {--model}."))
    return project.models[model_id]


def split_model_options(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that are for `load_model`, and the rest."""
    names = {*ModelOptions.model_fields, "adapter"}
    options = {name: value for name, value in settings.items() if name in names}
    rest = {name: value for name, value in settings.items() if name not in names}
    return options, rest


def say_model(model: Model) -> None:
    """Say which model has been loaded, with its adapter's notes."""
    say(repr(model))
    for note in model.adapter.notes:
        say(f"  {note}")


def _open_record(record: ModelRecord, options: Mapping[str, Any]) -> ChosenModel:
    model = load_recorded_model(record, **options)
    as_recorded = model.backend == record.adapter and options.keys() <= {"device", "adapter"}
    return ChosenModel(model, record if as_recorded else None)


def _default_record(project: Project, events: Sequence[Event] | None) -> ModelRecord:
    """The model that detected the events. Without events, it is the one that the study uses."""
    if events is None:
        records = _preferred(project, _records_with_files(project))
        if len({record.sha256 for record in records}) > 1:
            known = ", ".join(f"{record.model_id} ({project.shown_name(record.model_id)})" for record in records)
            cause = f"The project has several models: {known}."
            raise WhyboxError("invalid_config", cause, Remedy("Choose one with {--model}."))
        ids = [record.model_id for record in records]
    else:
        ids = sorted({event.model_id for event in events if event.model_id} or project.models)
        if len(ids) > 1:
            raise WhyboxError(
                "invalid_config",
                f"A run has one model, and these events may be of {' or '.join(ids)}.",
                Remedy("Choose the events of one with {--detected-by}, or explain them all with one {--model}."),
            )
    if not ids:
        remedy = Remedy("Give the detector's weights with {--model}.")
        raise WhyboxError("invalid_config", f"{project.root} has no model.", remedy)
    return model_record(project, ids[-1])


def _records_with_files(project: Project) -> list[ModelRecord]:
    return [record for record in project.models.values() if record.path != NO_FILE]


def _preferred(project: Project, records: list[ModelRecord]) -> list[ModelRecord]:
    """Narrow the records down to those that the study uses. A step that would leave none is skipped."""
    used = {event.model_id for event in project.events.values() if project.in_sample(event)}
    records = [record for record in records if record.model_id in used] or records
    return [record for record in records if not project.is_incidental(record.model_id)] or records
