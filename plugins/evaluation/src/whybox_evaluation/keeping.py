"""An evaluation as a result that its project keeps, and the way back from that."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.hashes import file_sha256, json_sha256
from whybox.media import IMAGE_SUFFIXES
from whybox.study.kept import Kept, MadeFrom, keep
from whybox.text import counted
from whybox_evaluation.compared_models import Compared
from whybox_evaluation.conventions import CONVENTIONS
from whybox_evaluation.dataset import Boxes, Predictions
from whybox_evaluation.error_changes import ErrorChanges
from whybox_evaluation.frames_of_labels import IMPORTED
from whybox_evaluation.inputs import Inputs, Source
from whybox_evaluation.project_folders import folder_name, key_of
from whybox_evaluation.readers.folder import PREDICTED, subfolders, walk
from whybox_evaluation.readers.layouts import FRAMES_OF_PROJECT
from whybox_evaluation.readers.project import sources_of
from whybox_evaluation.report.answer import answer
from whybox_evaluation.result import Evaluation
from whybox_evaluation.scores import Scoring
from whybox_evaluation.stored_boxes import read_boxes, write_boxes

KIND = "evaluation"
_TEXTS = (".txt", ".xml", ".json")


class Keeper:
    """Notes what an evaluation is made from before the models run, and keeps its result afterwards."""

    def __init__(self, root: Path, inputs: Inputs, source: Source | None) -> None:
        self._root = root
        self._inputs = inputs
        place = full_path(source or inputs.label_source)
        self._source = FRAMES_OF_PROJECT if place == root else key_of(root, place)
        self._again: str | None = None
        self._made_from = MadeFrom(whybox.Project.open(root))
        self._labels_sha256 = self._note_labels()
        self._made_from.files("images", filter(None, inputs.dataset.paths))

    def note_predictors(
        self, model: whybox.Model | None, predictions: Source | Predictions | None, rivals: Sequence[Compared]
    ) -> None:
        """The models, and the files of any saved predictions."""
        for its_model, saved in [(model, predictions), *((rival.model, rival.predictions) for rival in rivals)]:
            if its_model:
                self._made_from.model(its_model)
            if not isinstance(saved, Predictions) and (saved or not its_model):
                self._note_saved_predictions(saved)

    def _note_saved_predictions(self, source: Source | None) -> None:
        """Without a `source`, they lie among the images or the labels."""
        folder = self._inputs.folder
        if source is not None:
            self._note("saved predictions", full_path(source), _TEXTS, deep=True)
        elif folder:
            for place in {folder.images, folder.labels}:
                self._note("saved predictions", place, [PREDICTED], deep=folder.is_tree)

    def note_options(self, truth: Source | None, *, has_others: bool) -> None:
        """Note the one folder that gives this evaluation again without further options, if there is one."""
        if has_others or (truth and not self._source.startswith(f"{IMPORTED}/")):
            return
        self._again = key_of(self._root, full_path(truth)) if truth else self._source

    def note_unlabelled_images(self) -> None:
        """For an evaluation in which an image counts although it has no label file."""
        if folder := self._inputs.folder:
            for place in {folder.images, *(path.parent for path in self._inputs.dataset.paths if path)}:
                self._made_from.folder("images", place, IMAGE_SUFFIXES)

    def note_lists(self, class_lists: Iterable[Source | None], groups: object) -> None:
        """The names of the classes, and those of the animals."""
        folder = self._inputs.folder
        of_folder = [folder.description, folder.class_list()] if folder else []
        self._made_from.files("class names", map(full_path, filter(None, [*class_lists, *of_folder])))
        if groups == "image":
            return
        if isinstance(groups, str | Path) and groups != "video":
            self._made_from.files("animals' names", [full_path(groups)])
        dataset = self._inputs.dataset
        self._made_from.sources(sources_of(self._made_from.project, dataset.images, dataset.paths))
        self._made_from.animals()

    def keep(self, result: Evaluation, predictions: Sequence[Boxes]) -> None:
        """Set `result.kept`. `predictions` are those of the evaluated model, and then of each compared one."""
        figures = result.to_json()
        dataset = result.scoring.dataset
        settings = {
            "folder": self._source,
            "again": self._again,
            "labels": key_of(self._root, self._inputs.label_source),
            "labels_sha256": self._labels_sha256,
            "images": len(dataset.images),
            "names": [model["name"] for model in figures.get("models", [figures])],
            "has_model": "model" in figures,
            "groups": list(figures.get("animal_groups", {}).get("groups", ())),
            "ap": result.scoring.matcher.convention.name,
            "figures": _main_figures(figures),
            "top": result.top,
            "label_folders": [key_of(self._root, folder) for folder in result.label_folders],
            "is_tree": result.is_tree,
        }
        try:
            result.kept = keep(
                self._made_from,
                KIND,
                title=f"{counted(len(dataset.images), 'image')}: {folder_name(self._source)}",
                answer=answer(figures).sentences,
                document=figures,
                settings=settings,
                write=lambda folder: write_boxes(folder, self._root, dataset, predictions),
            )
        except WhyboxError as error:
            if error.code != "output_failed":
                raise
            result.warnings.append(error.message.after("The project could not keep this evaluation:"))

    def _note_labels(self) -> str:
        """Gives their hash."""
        place = self._inputs.label_source
        paths = self._note("labels", place, _TEXTS, deep=self._inputs.is_tree, but=(PREDICTED,))
        return json_sha256({path.relative_to(place).as_posix(): file_sha256(path) for path in paths})

    def _note(
        self, what: str, place: Path, endings: Sequence[str], *, deep: bool, but: tuple[str, ...] = ()
    ) -> list[Path]:
        """Note a file, or some files of a folder, and give their paths."""
        paths = [place]
        if place.is_dir():
            names = [name for name in walk(place, deep=deep) if name.lower().endswith(tuple(endings))]
            paths = [place / name for name in names if not name.lower().endswith(but)]
            for folder in _tree(place) if deep else [place]:
                self._made_from.folder(what, folder, [*endings, "/"] if deep else endings, but)
        self._made_from.files(what, paths)
        return paths


def _tree(folder: Path) -> list[Path]:
    """The folder, and all that are within it."""
    return [folder, *(inner for name in subfolders(folder) for inner in _tree(folder / name))]


def _main_figures(figures: dict[str, Any]) -> list[dict[str, Any]]:
    """Of each model, for a list of evaluations."""
    keys = ("map", "ap50")
    intervals = figures.get("intervals", {})
    own = {"name": figures["name"], **{key: {"value": figures[key], "interval": intervals.get(key)} for key in keys}}
    records = [figures.get("model"), *(compared["model"] for compared in figures.get("comparisons", ()))]
    absent = {"value": None, "interval": None}
    return [
        {"name": row["name"], "has_model": bool(record), **{key: row.get(key, absent) for key in keys}}
        for row, record in zip(figures.get("models", [own]), records, strict=True)
    ]


def open_evaluation(kept: Kept) -> Evaluation:
    """An evaluation that a project keeps, with its errors, figures and files. No model is needed.

    Args:
        kept: One of `whybox.study.kept.kept_results(project, "evaluation")`.

    Returns:
        The evaluation as it was made. If it is out of date, the first of its `warnings` says why.
    """
    if kept.kind != KIND:
        raise WhyboxError("invalid_config", f"{kept.result_id} is not an evaluation.")
    root = kept.folder.parent.parent
    settings = kept.settings
    figures = kept.document()
    warnings = figures.pop("warnings")
    if changes := kept.out_of_date():
        warnings.insert(0, " ".join(["This evaluation is out of date.", *changes]))
    dataset, predictions = read_boxes(kept.folder, root)
    scoring, *others = (Scoring(dataset, boxes, CONVENTIONS[settings["ap"]]) for boxes in predictions)
    rivals = zip(settings["names"][1:], others, strict=True)
    return Evaluation(
        name=figures["name"],
        scoring=scoring,
        top=tuple(settings["top"]),
        extras=figures,
        warnings=warnings,
        model=None,
        label_folders=[root / folder for folder in settings["label_folders"]],
        is_tree=settings["is_tree"],
        split=figures["split"],
        error_changes={name: ErrorChanges(scoring, other) for name, other in rivals},
        kept=kept,
    )
