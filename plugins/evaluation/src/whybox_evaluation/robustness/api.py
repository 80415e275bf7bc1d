"""`measure_robustness`: a sweep from start to finish."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.media import GivenLevels
from whybox.progress import Progress, say, silent
from whybox.study.lookup import project_model
from whybox.text import counted
from whybox_evaluation.inputs import Source
from whybox_evaluation.model_facts import model_record
from whybox_evaluation.numbering import check_numbering
from whybox_evaluation.readers import check_label_shape, unlabelled_rule
from whybox_evaluation.readers.groups import Grouping, Groups, groups_of
from whybox_evaluation.robustness import cautions, files, new_setup
from whybox_evaluation.robustness.cells import Scorer, errors_by_image
from whybox_evaluation.robustness.changes import FrameChange
from whybox_evaluation.robustness.choice import chosen_changes
from whybox_evaluation.robustness.examples import examples
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.result import Robustness
from whybox_evaluation.robustness.sources import Finder, is_project
from whybox_evaluation.robustness.store import Store, open_store
from whybox_evaluation.robustness.sweep import Step, Sweep, steps_of

_MOST_GROUPS = 200
"""More are left out in so many blocks, since each strength has its own jackknife."""


def measure_robustness(
    folder: Source,
    model: whybox.Model | Source | None = None,
    *,
    changes: str | FrameChange | Sequence[str | FrameChange] | None = None,
    new: Source | Sequence[Source] | None = None,
    truth: Source | None = None,
    labels: bool = True,
    frames: int | None = None,
    tolerance: float = 0.1,
    split: str | None = None,
    classes: Source | None = None,
    same_class_ids: bool = False,
    label_shape: str | None = None,
    allow_unlabelled: bool = False,
    skip_unlabelled: bool = False,
    levels: GivenLevels = None,
    groups: Groups | None = None,
    project: Source | None = None,
    keep: bool = True,
    out: Source | None = None,
    progress: Progress = silent,
) -> Robustness:
    """Change the frames as another lab's set-up would, detect afresh, and score. `whybox robustness` calls this.

    Files are written only into `out` and the project. A sweep that has either goes on where it was stopped.

    Args:
        folder: Any dataset that `evaluate` takes, a folder of images or videos, one video, or a project.
        model: A model or its file. Default: the project's.
        changes: Each is a name, a name with strengths such as `"brightness=0.5,2"`, or a `FrameChange` of your own.
            Default: all that whybox has.
        new: Videos of a new set-up, or their folder, to place on the curves.
        truth: The labels, if they lie elsewhere. `NAME_12.txt` is for frame 12 of the video NAME.
        labels: Whether labels are used if there are any. Without them, the figures are of agreement with the
            detections on the unchanged frames.
        frames: How many frames are taken in all, spaced evenly. Default: all that are labelled, or else 200.
        tolerance: The detector fails where precision or recall falls by more than this.
        split: The split of a dataset. Default: the validation split.
        classes: A `data.yaml`, or a file with one class name on each line, which names the numbers of the labels.
        same_class_ids: Score the class numbers as they are, even if another numbering fits far better.
        label_shape: What YOLO labels with more than five fields are: `rotated`, `polygon` or `pose`.
        allow_unlabelled: Take an image without a label file to show no objects.
        skip_unlabelled: Leave out the images that have no label file.
        levels: For files of more than 8 bits, as in `whybox.open_media`.
        groups: What the intervals are over, as in `evaluate`. Default: the project's animals, or else the videos.
        project: A project that names the animals, and keeps the result for its report. Default: `folder`, if it is one.
        keep: Whether the project keeps the result. It never replaces an earlier one.
        out: A folder for the page, the figures and the table.
        progress: Called as frames are done. To stop, raise an exception from it.

    Returns:
        The `answer` in sentences, the `results` at each strength, and any `warnings`.

    Raises:
        WhyboxError: If a file cannot be read, or if the model finds nothing even on the unchanged frames.
    """
    _check_settings(tolerance, frames)
    check_label_shape(label_shape)
    unlabelled = unlabelled_rule(allow_unlabelled, skip_unlabelled)
    if truth and not labels:
        raise WhyboxError("invalid_config", "", Remedy("Give {--truth} or {--no-labels}, not both."))
    chosen = chosen_changes(changes)
    new_frames = new_setup.open_new(new, levels)
    opened = project_of(folder, project)
    detector = _detector(model, opened)
    destination = full_path(out) if out is not None else None

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        finder = Finder(
            model_names=detector.class_names,
            truth=truth,
            use_labels=labels,
            sample=frames,
            split=split,
            classes=classes,
            label_shape=label_shape,
            unlabelled=unlabelled,
            levels=levels,
            index_folder=scratch,
        )
        taken = finder.frames_of(folder)
        if destination:
            files.check_destination(destination, taken)
        around = taken.inputs.folder.project() if taken.inputs and taken.inputs.folder else None
        grouping = groups_of(taken.dataset, groups, opened.root if opened else around)
        noted = files.made_from(opened, detector, taken, chosen, groups) if opened and keep else None
        store = stack.enter_context(open_store(files.cache_folder(opened, destination, detector) or scratch, detector))
        result = _swept(taken, detector, chosen, store, grouping, tolerance, same_class_ids, progress)
        if noted:
            result.model["name"] = noted.models[0].name_in(noted.project)
        result.new, of_levels = new_setup.place(new_frames, taken, detector, result.cells, levels, progress)
        result.warnings += of_levels
    if destination or noted:
        request = {
            "folder": full_path(folder),
            "truth": truth and full_path(truth),
            "changes": {change.name: change.strengths for change in chosen},
            "frames": frames,
        }
        files.write_results(result, destination, noted, request)
    return result


def project_of(folder: Source, project: Source | None) -> whybox.Project | None:
    if project is None:
        return whybox.Project.open(folder) if is_project(folder) else None
    if is_project(folder) and full_path(folder) != full_path(project):
        raise WhyboxError("invalid_config", f"{folder} is a project itself.", Remedy("Drop {--project}."))
    return whybox.Project.open(project)


def _check_settings(tolerance: float, frames: int | None) -> None:
    if not 0 < tolerance < 1:
        raise WhyboxError("invalid_config", "", Remedy("Give a {--tolerance} between 0 and 1, such as 0.1."))
    if frames is not None and frames < 1:
        raise WhyboxError("invalid_config", "", Remedy("Give {--frames} from 1."))


def _detector(model: whybox.Model | Source | None, project: whybox.Project | None) -> whybox.Model:
    if project:
        model = project_model(project, model, {})
    if model is None:
        raise WhyboxError("invalid_config", "", Remedy("Give the detector's weights with {--model}."))
    return whybox.load_model(model) if isinstance(model, str | os.PathLike) else model


def _swept(
    frames: Frames,
    model: whybox.Model,
    changes: list[FrameChange],
    store: Store,
    grouping: Grouping,
    tolerance: float,
    same_class_ids: bool,
    progress: Progress,
) -> Robustness:
    """The unchanged frames come first, so that whatever is wrong with the labels shows before the long part."""
    steps = steps_of(changes)
    count = len(frames.dataset.images)
    sweep = Sweep(frames, model, store, progress, total=count * (1 + len(steps)))
    sweep.detect([Step(0)])
    unchanged = store.found(0, count)
    numbers = np.array(grouping.numbers)
    scorer = Scorer(frames, model, unchanged, numbers % _MOST_GROUPS, tolerance)
    warnings = list(frames.warnings)
    if frames.inputs and not same_class_ids:
        is_named = frames.inputs.are_paired_by_name(unchanged.boxes, by_model=bool(model.class_names))
        warnings += check_numbering(scorer.reference, model.name, is_named=is_named)
    scorer.check_reference()

    seen = int(unchanged.seen.sum())
    sweep.total = seen * (1 + len(steps))
    say(f"Detecting on {counted(seen, 'frame')} at {counted(len(steps), 'strength')}.")
    sweep.detect(steps)

    of_steps = cautions.OfSteps(model, scorer)
    of_steps.look_at(Step(0), unchanged)
    errors = errors_by_image(scorer.reference)
    worse: dict[int, Array] = {0: errors > 0}
    cells = []
    for step in steps:
        found = store.found(step.number, count)
        scoring = scorer.scoring(found)
        cells.append(scorer.cell(step, found, scoring))
        worse[step.number] = errors_by_image(scoring) > errors
        of_steps.look_at(step, found)
        progress("scores", len(cells), len(steps))

    groups = len(np.unique(numbers[unchanged.seen]))
    result = Robustness(
        model=model_record(model),
        has_labels=frames.inputs is not None,
        origin=frames.origin,
        frames=seen,
        unit=grouping.unit,
        groups=groups,
        tolerance=tolerance,
        changes=changes,
        unchanged=scorer.unchanged,
        cells=cells,
        warnings=[*warnings, *cautions.of_the_sample(scorer.unchanged, grouping, groups), *of_steps.warnings()],
    )
    worst = [finding.worst for finding in result.findings]
    result.example_name, result.examples = examples(worst, worse, frames, scorer, store)
    return result
