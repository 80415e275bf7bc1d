"""Time in a behaviour, bouts and latency, with their errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox.study.lookup import named_paths, project_model
from whybox_behaviour import keeping
from whybox_behaviour.animals import cast_of
from whybox_behaviour.bouts import Rule
from whybox_behaviour.correction.drawing import project_sample
from whybox_behaviour.correction.labels import random_marks
from whybox_behaviour.correction.marks import Marks, marks_of
from whybox_behaviour.correction.sample import RECORD, Sample
from whybox_behaviour.correction.shares import correct
from whybox_behaviour.detections.loading import PathLike, load_detections
from whybox_behaviour.detections.recording import Detections
from whybox_behaviour.measures import measure
from whybox_behaviour.report.caveats import caveats
from whybox_behaviour.result import Behaviour
from whybox_behaviour.scoring.agreement import agreement
from whybox_behaviour.scoring.disagreements import as_events, worst_disagreements
from whybox_behaviour.scoring.frames import load_scoring


def behaviour(
    project: PathLike | Detections,
    *,
    class_: int | str | Iterable[int | str] | None = None,
    threshold: float | None = None,
    min_bout: float = 0,
    max_gap: float = 0,
    units: PathLike | None = None,
    sweep: bool = True,
    labels: PathLike | None = None,
    random_labels: bool = False,
    precision: float = 0.05,
    scoring: PathLike | Iterable[PathLike] | None = None,
    rename: Mapping[str, str] | None = None,
    explain_errors: bool = False,
    keep: bool | None = None,
    out: PathLike | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Behaviour:
    """The share of time, the bouts and the latency of each video, track, animal and group, and how wrong they are.

    Args:
        project: The project's folder, or what `load_detections` gave.
        class_: The name or id of a behaviour, or several. By default all classes are measured.
        threshold: A frame shows a behaviour if a detection of it scores over this. By default it is the model's `conf`.
        min_bout: Remove bouts that are shorter than so many seconds.
        max_gap: Before that, close gaps of up to so many seconds.
        units: A table of `video`, `unit_id` and `group`, and perhaps `track`, in place of the project's.
        sweep: Also measure with other thresholds and other smoothing.
        labels: A folder of marked frames from `draw_sample`, which corrects the share. One in the project is used
            without being named. With `random_labels`, it is a folder of YOLO labels called `<video>_<frame>.txt`.
        random_labels: Your word that the frames of `labels` are a simple random sample.
        precision: How near the corrected share you want its limits. The result says how many more frames that takes.
        scoring: A person's bouts, as a table of `video`, `behaviour`, `start` and `stop` or as BORIS exports them.
            It may be several files.
        rename: For a behaviour of the scoring that has another name, the name of its class.
        explain_errors: Add the worst disagreements with the scoring to the project as events.
        keep: Whether the project keeps the result. By default it does, unless you try settings on loaded detections.
        out: A folder for the tables, figures and report, as `Behaviour.save` writes them.
        progress: Is called with what is being counted, how many are done, and of how many.
        options: Those of `load_detections`, such as `model`, `video` and `workers`.
    """
    _check(labels, random_labels, precision, scoring, bool(rename or explain_errors))
    Rule(threshold or 0, min_bout, max_gap)
    detections = _detections(project, progress, options)
    rule = Rule(float(detections.conf if threshold is None else threshold), float(min_bout), float(max_gap))
    class_ids = _class_ids(detections, class_)
    table = full_path(units) if units else None
    folder = full_path(labels) if labels else None
    scorings = named_paths(scoring)
    noted = keeping.noted_inputs(detections, class_ids, table, folder, scorings)
    cast = cast_of(detections, table)
    marks = _marks(detections, class_ids, folder, random_labels)
    scored = load_scoring(scorings, detections, rename or {}) if scorings else None
    model = _model_for_events(detections) if explain_errors else None

    warnings = [*detections.warnings, *cast.warnings, *(scored.warnings if scored else ())]
    animal_of = cast.by_video()
    classes = {}
    for done, class_id in enumerate(class_ids, 1):
        measures = measure(detections, cast, class_id, rule, with_sweep=sweep)
        if class_id in marks:
            warnings += marks[class_id].warnings
            if not marks[class_id].warnings or marks[class_id].frames:
                measures.correction = correct(
                    marks[class_id], class_id, measures.bouts, animal_of, cast.unit, precision
                )
        if scored:
            measures.agreement = agreement(scored, class_id, measures.bouts, animal_of, cast.unit)
        if measures.agreement:
            measures.disagreements = worst_disagreements(measures.agreement.videos, class_id)
        if model:
            measures.disagreements, failures = as_events(measures.disagreements, detections, class_id, model, progress)
            warnings += failures
        classes[measures.name] = measures
        progress("classes", done, len(class_ids))

    request = {"labels": folder, "random_labels": random_labels, "scoring": scorings, "units": table}
    result = Behaviour(detections, cast, rule, classes, scorings, warnings, noted=noted, request=request)
    result.warnings += caveats(result)
    if keep:
        result.keep()
    elif keep is None and not isinstance(project, Detections):
        _keep_if_possible(result)
    if out is not None:
        result.save(out)
    return result


def _keep_if_possible(result: Behaviour) -> None:
    """A project that cannot be written to can still be measured."""
    try:
        result.keep()
    except WhyboxError as error:
        result.warnings.append(error.message.after("The project does not keep this result."))


def _check(labels: object, random_labels: bool, precision: float, scoring: object, needs_scoring: bool) -> None:
    if random_labels and not labels:
        raise WhyboxError("invalid_config", "", Remedy("{--random-labels} is said of a folder. Give it as {--labels}."))
    if not 0 < precision < 0.5:
        raise WhyboxError("invalid_config", "", Remedy("Give {--precision} as a share under 0.5, such as 0.05."))
    if needs_scoring and not scoring:
        raise WhyboxError("invalid_config", "", Remedy("{--rename} and {--explain-errors} need a {--scoring}."))


def _detections(project: PathLike | Detections, progress: Progress, options: Mapping[str, Any]) -> Detections:
    if not isinstance(project, Detections):
        return load_detections(project, progress=progress, **options)
    if options:
        raise WhyboxError("invalid_config", f"The detections are loaded. Give {min(options)} to load_detections.")
    return project


def _class_ids(detections: Detections, class_: int | str | Iterable[int | str] | None) -> list[int]:
    named = [class_] if isinstance(class_, int | str) else list(class_ or ())
    return list(dict.fromkeys(map(detections.class_id, named))) or list(detections.class_names)


def _marks(detections: Detections, class_ids: Sequence[int], folder: Path | None, is_random: bool) -> dict[int, Marks]:
    """By class. Those of `folder` come before the samples in the project."""
    given = {}
    if folder and (folder / RECORD).is_file():
        sample = Sample(folder)
        given = {detections.class_id(sample.class_name): marks_of(sample, detections)}
    elif folder and not is_random and folder.is_dir():
        cause = f"whybox did not draw the frames in {folder}, and only a random sample can correct a share."
        remedy = Remedy("If they are one, add {--random-labels}. If not, let whybox {--draw} one.")
        raise WhyboxError("invalid_config", cause, remedy)
    elif folder:
        given = random_marks(folder, detections)
    if folder and given.keys().isdisjoint(class_ids):
        names = ", ".join(detections.class_names[class_id] for class_id in given)
        raise WhyboxError("invalid_config", f"{folder} is of {names}.", Remedy("Give that as the {--class}."))
    for class_id in set(class_ids) - given.keys():
        if usual := project_sample(detections.root, detections.class_names[class_id]):
            given[class_id] = marks_of(usual, detections)
    return given


def _model_for_events(detections: Detections) -> whybox.Model:
    model = detections.model or project_model(whybox.Project.open(detections.root), None, {})
    if model is None:
        remedy = Remedy("Add the weights with `whybox add`.", action="add_files")
        raise WhyboxError(
            "missing_data", "An error can be explained only with the model, and the project has none.", remedy
        )
    return model
