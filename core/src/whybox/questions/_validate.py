"""`validate`: from videos, models and labels to the report."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox._runner.time_left import duration
from whybox.errors import Message, Remedy, WhyboxError
from whybox.files import full_path
from whybox.progress import Listener, Progress, listening, say, silent
from whybox.questions import _report_files as files
from whybox.questions._contract import Answerer, Inputs, Step
from whybox.questions._detectors import Detector
from whybox.questions._questions import QUESTIONS
from whybox.questions._report import Report, write
from whybox.questions._shared_detections import RememberingModel
from whybox.questions._status import QuestionStatus, failure_text
from whybox.registry import Registry, installed
from whybox.store._project import Project
from whybox.study._model_choice import project_model, say_model
from whybox.study._project_files import add_files, init_project
from whybox.study.lookup import PathLike, as_list, named_paths, sources_to_draw_from
from whybox.text import counted

_SECONDS_OF_ANY_STEP = 3
"""For reading, statistics and figures."""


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
        progress: Is called with what is being counted, how many are done, and of how many.
        tell: Is called with each sentence for a person who waits, such as the time left. Give `print` to see them.
        options: Those of `load_model`, such as `conf`, for every model that is not loaded yet.

    Returns:
        The `report`. A step that fails does not raise: it is among the `failures`, and the report says so.

    Raises:
        WhyboxError: If the work cannot begin, as when a file is missing or a model cannot be loaded.
    """
    root = full_path(project)
    registry = registry or installed()
    scorings = named_paths(scoring)
    label_options = {"classes": classes, "allow_unlabelled": allow_unlabelled, "skip_unlabelled": skip_unlabelled}
    label_options = {name: value for name, value in label_options.items() if value}
    _check([*named_paths(videos), *scorings, labels, classes, units], labels, random_labels)
    files.may_replace(root / files.NAME, force)

    with listening(tell):
        models = _models(root, model, options, registry)
        not_added = _fill_project(root, as_list(videos), models, units, progress)
        opened = Project.open(root)
        inputs = Inputs(opened, models, full_path(labels) if labels else None, label_options, random_labels, scorings)
        failures: dict[str, list[str]] = {question.key: [] for question in QUESTIONS}
        steps = _plan(inputs, registry.all("answerers"), failures)
        _run(steps, inputs, failures, progress)
        say("Writing the report.")
        for key in failures:  # every answer is of fewer videos than the user gave
            failures[key] += not_added
        path = root / files.NAME
        written = write(root, path, force=force, registry=registry, progress=progress, options={}, failures=failures)

    detectors = [Detector.loaded(opened, each) for each in models]
    questions = written.status.questions
    of_the_report = [question.notes[0] for question in questions if question.state == "failed"]
    failed = list(dict.fromkeys([*(text for texts in failures.values() for text in texts), *of_the_report]))
    unanswered = [question.number for question in questions if not _is_answered(question, detectors)]
    return Validation(written, [step.title for _, step in steps], failed, unanswered)


def _check(paths: Iterable[PathLike | None], labels: PathLike | None, random_labels: bool) -> None:
    if random_labels and not labels:
        raise WhyboxError("invalid_config", "", Remedy("{--random-labels} is said of a folder. Give it as {--labels}."))
    for path in paths:
        if path is not None and not os.path.exists(full_path(path)):  # noqa: PTH110 - never raises
            raise WhyboxError("missing_data", f"There is no file or folder {path}. Check the path.")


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


@contextlib.contextmanager
def _noting_failure(failures: list[str], opening: str, root: Path) -> Iterator[None]:
    try:
        yield
    except WhyboxError as error:
        if error.code == "cancelled":
            raise
        failures.append(failure_text(opening, error, root))
        say(error.message.after(opening))


def _plan(inputs: Inputs, answerers: Mapping[str, Answerer], failures: dict[str, list[str]]) -> list[tuple[str, Step]]:
    steps = []
    for number, question in enumerate(QUESTIONS, 1):
        if question.key in answerers:
            with _noting_failure(failures[question.key], f"Question {number} cannot be tested.", inputs.project.root):
                steps += [(question.key, step) for step in answerers[question.key].steps(inputs)]
    return steps


def _run(steps: list[tuple[str, Step]], inputs: Inputs, failures: dict[str, list[str]], progress: Progress) -> None:
    if not steps:
        say("No test needs to be done again.")
        return
    per_frame = _seconds_per_frame(inputs)
    expected = [_SECONDS_OF_ANY_STEP + step.frames * per_frame for _, step in steps]
    say(
        f"This takes {counted(len(steps), 'step')} and about {duration(sum(expected))}. "
        "If it is stopped, start it again in the same way, and it goes on."
    )
    for place, (key, step) in enumerate(steps):
        left = f" About {duration(sum(expected[place:]))} left in all." if place else ""
        say(Message(f"Step {place + 1} of {len(steps)}: {step.title}.{left}"))
        with _noting_failure(failures[key], f"The step “{step.title}” failed.", inputs.project.root):
            step.run(progress)


def _seconds_per_frame(inputs: Inputs) -> float:
    """The mean over the models, on the first frame. The first pass is slower than the rest, and is not counted."""
    project = inputs.project
    times = []
    with contextlib.suppress(WhyboxError):  # the steps say what is wrong
        with project.open_source(sources_to_draw_from(project)[0]) as media:
            frame = media.read(0).pixels
        for model in inputs.models:
            model.detect(frame)
            start = time.perf_counter()
            model.detect(frame)
            model.detect(frame)
            times.append((time.perf_counter() - start) / 2)
    return sum(times) / max(len(times), 1)


def _is_answered(question: QuestionStatus, detectors: Sequence[Detector]) -> bool:
    complete = {answer.detectors[0] for answer in question.answers if answer.complete and len(answer.detectors) == 1}
    return complete.issuperset(detectors)
