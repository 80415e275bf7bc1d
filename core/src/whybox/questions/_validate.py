"""`validate`: from videos, models and labels to the report."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.progress import Listener, Progress, listening, say, silent
from whybox.questions import _report_files as files
from whybox.questions._contract import Inputs
from whybox.questions._detectors import Detector
from whybox.questions._report import Report, write
from whybox.questions._shared_detections import RememberingModel
from whybox.questions._status import QuestionStatus, failure_text
from whybox.questions._steps import Work
from whybox.registry import Registry, installed
from whybox.store._project import Project
from whybox.store.documents import json_bytes
from whybox.study._given_paths import expand_folders
from whybox.study._model_choice import project_model, say_model
from whybox.study._project_files import add_files, init_project
from whybox.study.lookup import PathLike, as_list, current_sources, named_paths, sources_to_draw_from

_LAST_OPTIONS = "label-options.json"


@dataclass(frozen=True)
class Validation:
    """What `validate` did.

    Attributes:
        report: The report, with its `path` and the `status` of the five questions.
        steps: The titles of the steps that were needed. What was current is not among them.
        failures: A sentence for each step that failed, and for each file that could not be added.
        unanswered: The numbers of the questions that lack a full answer for one of the given models.
    """

    report: Report
    steps: list[str]
    failures: list[str]
    unanswered: list[int]

    def to_json(self) -> dict[str, Any]:
        """The report's JSON, with the `steps`, the `failures` and the `unanswered` questions."""
        return {**self.report.to_json(), "steps": self.steps, "failures": self.failures, "unanswered": self.unanswered}


def validate(
    project: PathLike,
    videos: PathLike | Iterable[PathLike] = (),
    *,
    model: Model | PathLike | Sequence[Model | PathLike] | None = None,
    labels: PathLike | None = None,
    random_labels: bool = False,
    classes: PathLike | None = None,
    allow_unlabelled: bool = False,
    skip_unlabelled: bool = False,
    scoring: PathLike | Iterable[PathLike] | None = None,
    units: PathLike | None = None,
    force: bool = False,
    registry: Registry | None = None,
    progress: Progress = silent,
    tell: Listener | None = None,
    **options: Any,
) -> Validation:
    """Do every test that the installed plugins offer, and write the report, as `whybox validate` does.

    Each step's result stays in the project. So the same call goes on after an interruption, and repeats nothing that
    is current.

    Args:
        project: The project's folder. It is made if need be.
        videos: Videos or images, or their folders. They are added to those that the project has.
        model: A weights file, a loaded model or an id in the project, or several. By default it is the project's own.
        labels: Labelled images in any layout that `evaluate` reads, or YOLO labels called `<video>_<frame>.txt`.
        random_labels: Your word that those frames are a simple random sample of the videos' frames. Only then do
            they correct the time in a behaviour.
        classes: A `data.yaml`, or a file with one class name on each line, which names the numbers of the labels.
        allow_unlabelled: Take an image without a label file to show no animal.
        skip_unlabelled: Leave out the images that have no label file.
        scoring: A person's bouts, as for `behaviour`. It may be several files.
        units: The table of animals, with the columns `video`, `unit_id` and `group`.
        force: Also replace a report that was edited.
        registry: The plugins. By default, those that are installed.
        progress: Is called with what is being counted, how many are done, and of how many. To stop, raise
            `KeyboardInterrupt` from it.
        tell: Is called with each sentence for a person who waits, such as the time left. Give `print` to see them.
        options: Those of `load_model`, such as `conf`, for every model that is not loaded yet.

    Returns:
        The `report`. A step that fails does not raise: it is among the `failures`, and the report says so.

    Raises:
        WhyboxError: If the work cannot begin, as when a file is missing or a model cannot be loaded.
    """
    root = full_path(project)
    registry = registry or installed()
    answerers = registry.all("answerers")
    scorings = named_paths(scoring)
    given = {"allow_unlabelled": allow_unlabelled, "skip_unlabelled": skip_unlabelled}
    label_options: dict[str, Any] = {name: value for name, value in given.items() if value}
    if classes:
        label_options["classes"] = str(full_path(classes))
    _check([*named_paths(videos), *scorings, labels, classes, units], labels, random_labels)
    files.may_replace(root / files.NAME, force)

    with listening(tell):
        models = _models(root, model, options, registry)
        not_added = _fill_project(root, as_list(videos), models, units, progress)
        opened = Project.open(root)
        last_options = opened.index_folder / _LAST_OPTIONS
        are_new = _stored(last_options) != json_bytes(label_options)
        folder = full_path(labels) if labels else None
        work = Work(Inputs(opened, models, folder, label_options, random_labels, scorings, are_new), answerers)
        work.run(progress)
        if are_new and not any(work.failures.values()):
            with new_folder(last_options.parent):
                write_atomically({last_options: json_bytes(label_options)})
        say("Writing the report.")
        failures = {key: [*texts, *not_added] for key, texts in work.failures.items()}  # each answer lacks those files
        path = root / files.NAME
        written = write(root, path, force=force, registry=registry, progress=progress, options={}, failures=failures)

    detectors = [Detector.loaded(opened, each) for each in models]
    questions = written.status.questions
    of_the_report = [question.notes[0] for question in questions if question.state == "failed"]
    failed = list(dict.fromkeys([*(text for texts in failures.values() for text in texts), *of_the_report]))
    unanswered = [question.number for question in questions if not _is_answered(question, detectors)]
    return Validation(written, [step.title for _, step in work.steps], failed, unanswered)


def _check(paths: Iterable[PathLike | None], labels: PathLike | None, random_labels: bool) -> None:
    if random_labels and not labels:
        raise WhyboxError("invalid_config", "", Remedy("{--random-labels} is said of a folder. Give it as {--labels}."))
    for path in paths:
        if path is not None and not os.path.exists(full_path(path)):  # noqa: PTH110 - never raises
            raise WhyboxError("missing_data", f"There is no file or folder {path}. Check the path.")


def _stored(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes() if path.is_file() else json_bytes({})


def _models(
    root: Path, given: Model | PathLike | Sequence[Model | PathLike] | None, options: dict[str, Any], registry: Registry
) -> list[Model]:
    """They are loaded before a project is made, so that a mistake leaves nothing behind."""
    project = Project.open(root) if (root / "project.json").is_file() else None
    named: list[Any] = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    models: dict[object, Model] = {}
    for name in named or [None]:
        if isinstance(name, Model):
            loaded: Model | None = name
        elif project:
            loaded = project_model(project, name, options)
        else:
            loaded = None if name is None else load_model(name, registry=registry, **options)
        if loaded is None:
            raise WhyboxError("invalid_config", "", Remedy("Give the detector's weights with {--model}."))
        say_model(loaded)
        models.setdefault(repr((loaded.sha256 or id(loaded), loaded.settings())), RememberingModel.of(loaded))
    return list(models.values())


def _fill_project(
    root: Path, videos: list[str], models: Sequence[Model], units: PathLike | None, progress: Progress
) -> list[str]:
    """Gives a sentence for each file of a folder that could not be added."""
    failures: list[str] = []
    if videos:
        init_project(root)
    elif not (root / "project.json").is_file():
        raise WhyboxError("invalid_config", f"{root} is not a project yet. Name the videos, or their folder.")
    if videos and _has_all(Project.open(root), videos):
        videos = []
    if videos or units:
        added = add_files(root, videos, units=units, progress=progress)
        for note in added.notes:
            say(note)
        errors = [WhyboxError("missing_data", failure) for failure in added.failures]
        failures += [failure_text("A file was left out.", error, root) for error in errors]
    with Project.editing(root) as project:
        if not sources_to_draw_from(project):
            raise WhyboxError("missing_data", " ".join([f"{root} has no video or image.", *failures]))
        for model in models:
            project.update(project.add_model(model).model_id, class_names=list(model.class_names.values()))
    return failures


def _has_all(project: Project, videos: Sequence[str]) -> bool:
    """Whether adding these again would change nothing. It would decode the start of each video."""
    sources = [it for it in current_sources(project) if not project.is_incidental(it.source_id) and it.verify() == "ok"]
    known = {path for source in sources for path in (source.path, *source.tables)}
    given = expand_folders(named_paths(videos), False, [])
    return bool(given) and known.issuperset(map(str, given))


def _is_answered(question: QuestionStatus, detectors: Sequence[Detector]) -> bool:
    complete = {answer.detectors[0] for answer in question.answers if answer.complete and len(answer.detectors) == 1}
    return complete.issuperset(detectors)
