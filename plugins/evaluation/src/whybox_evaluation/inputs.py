"""`Inputs`: the labels of an evaluation, with their images, classes and units, whatever format they came in."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path
from whybox.text import encoding_hint
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.readers import Unlabelled, coco, first_few, tidy

if TYPE_CHECKING:
    from whybox_evaluation.readers.folder import Folder

Source = str | os.PathLike[str]


class Inputs:
    """The labels as a `dataset`, and the `warnings` from reading them.

    The readers of folders load OpenCV, so they are imported only for a folder.
    """

    def __init__(
        self,
        folder: Source | None,
        truth: Source | None,
        *,
        classes: Source | None,
        model_names: Mapping[int, str],
        unlabelled: Unlabelled,
    ) -> None:
        self.warnings: list[str] = []
        self.folder: Folder | None = None
        self._truth = None if truth is None else existing_path(truth)
        truth_is_folder = self._truth is not None and self._truth.is_dir()
        if folder is not None or truth_is_folder:
            from whybox_evaluation.readers.folder import open_folder

            self.folder = open_folder(folder or str(truth))  # as it was given, so that a link keeps its place in a tree
        self.yolo_names = self._find_yolo_names(classes, model_names)
        """What the class ids in YOLO files mean. Empty if nothing says."""
        if self._truth and not truth_is_folder:
            self.dataset = self._with_images(coco.read_truth(self._truth, self.warnings))
            self.warn_of_unlisted(self.dataset.truth, self._truth)
        elif self.folder:
            place = self._truth if self._truth and folder else self.folder.labels
            self._read_folder(self.folder, place, unlabelled)
        else:
            remedy = Remedy("Give a folder of labelled images, or {--truth} and {--predictions}.")
            raise WhyboxError("invalid_config", "", remedy)

    @property
    def label_folders(self) -> list[Path]:
        """Where no result may be written."""
        folders = [self.folder.images, self.folder.labels] if self.folder else []
        if self._truth:
            folders.append(self._truth)
        return folders

    @property
    def is_tree(self) -> bool:
        """Whether the subfolders of `label_folders` count too."""
        return self.folder is not None and self.folder.is_tree

    def use_pixels(self) -> bool:
        """Bring the labels to pixels if the images' sizes are known, and say whether they are in pixels."""
        if self.dataset.in_pixels:
            return True
        sizes = self._sizes()
        if sizes is None:
            return False
        self.dataset = replace(self.dataset, truth=self.dataset.truth.scaled(sizes), in_pixels=True)
        return True

    def needed_sizes(self) -> Array:
        """The images' widths and heights. It is an error if some are unknown."""
        sizes = self._sizes()
        if sizes is None:
            raise WhyboxError(
                "missing_data",
                "YOLO boxes can be compared with boxes in pixels only if the images' sizes are known. "
                "Give the folder of images.",
            )
        return sizes

    def warn_of_unlisted(
        self, boxes: Boxes, origin: Path | Sequence[str | None], unlisted_names: Mapping[int, str] | None = None
    ) -> None:
        """Of boxes whose class has no AP. `origin` is their COCO file, or the file of each image."""
        names = self.dataset.names
        if names is None:
            return
        unlisted = ~np.isin(boxes.class_id, list(names))
        if not unlisted.any():
            return
        row = unlisted.argmax()
        class_id = int(boxes.class_id[row])
        name = (unlisted_names or {}).get(class_id, str(class_id))
        where = f"{origin}, box" if isinstance(origin, Path) else f"{origin[boxes.image[row]]}, line"
        self.warnings.append(
            f"{where} {boxes.line[row]}: class {name} is not among the {len(names)} classes "
            f"({first_few(names.values())}). Such boxes, {unlisted.sum()} in all, count in precision and recall but "
            f"have no AP.{encoding_hint(name)}"
        )

    def _sizes(self) -> Array | None:
        """The images' widths and heights, from the labels or else from the images; None if some are unknown."""
        from whybox_evaluation.readers.folder import image_sizes

        dataset = self.dataset
        sizes = np.zeros((len(dataset.images), 2)) if dataset.sizes is None else dataset.sizes
        unknown = np.flatnonzero(sizes.min(axis=1) <= 0)
        paths = list(filter(None, (dataset.paths[image] for image in unknown)))
        if len(paths) < len(unknown):
            return None
        sizes[unknown] = np.reshape(image_sizes(paths), (-1, 2))
        self.dataset = replace(dataset, sizes=sizes)
        return sizes

    def _find_yolo_names(self, classes: Source | None, model_names: Mapping[int, str]) -> dict[int, str]:
        """The model's class names, else those of the class list, else those of YORU's config."""
        of_model = _tidied(model_names)
        of_config = _tidied(self.folder.names) if self.folder else {}
        path = full_path(classes) if classes else self.folder and self.folder.class_list()
        of_list = {}
        if path:
            from whybox_evaluation.readers.yolo import read_classes

            of_list = read_classes(path)
        offers = [("the model", of_model), (str(path), of_list), ("config.yaml", of_config)]
        offers = [(origin, names) for origin, names in offers if names]
        if not offers:
            return {}
        chosen_origin, chosen = offers[0]
        for origin, names in offers[1:]:
            moved = [name for key, name in names.items() if name in chosen.values() and chosen.get(key) != name]
            if moved:
                raise WhyboxError(
                    "missing_data",
                    f"{origin} and {chosen_origin} give different ids to {first_few(moved)}, so labels and predictions "
                    "would be compared across classes. Save the labels with the classes in the model's order.",
                )
            if names != chosen:
                hint = encoding_hint(*set(names.values()) ^ set(chosen.values()))
                self.warnings.append(
                    f"{origin} has the classes {first_few(names.values())}, and {chosen_origin} has "
                    f"{first_few(chosen.values())}. The names are those of {chosen_origin}.{hint}"
                )
        return chosen

    def _with_images(self, dataset: Dataset) -> Dataset:
        """Find the images that a COCO file names: by their paths, or else by their bare names."""
        if not self.folder:
            return dataset
        paths = []
        for name in dataset.images:
            nested = self.folder.images / name.replace("\\", "/")
            paths.append(next(filter(os.path.isfile, (nested, self.folder.images / nested.name)), None))
        return replace(dataset, paths=paths)

    def _read_folder(self, folder: Folder, place: Path, unlabelled: Unlabelled) -> None:
        """Set `dataset` from the label files in `place`."""
        from whybox_evaluation.labelling.origins import origin_warnings
        from whybox_evaluation.readers.label_files import find_label_files
        from whybox_evaluation.readers.voc import read_voc
        from whybox_evaluation.readers.yolo import read_boxes

        found = find_label_files(folder, place, unlabelled, self.warnings)
        files = [f"{place}{os.sep}{name}" if name else None for name in found.labels]
        unlisted: dict[int, str] = {}
        if found.is_voc:
            truth, class_names, sizes = read_voc(files)
            ids = {name: key for key, name in self.yolo_names.items()}
            new_names = sorted(set(class_names) - ids.keys())
            unlisted = dict(enumerate(new_names, start=max(ids.values(), default=-1) + 1))
            ids |= {name: key for key, name in unlisted.items()}
            truth = replace(truth, class_id=np.array([ids[name] for name in class_names], int))
            names = self.yolo_names or unlisted
            self.dataset = Dataset(found.images, found.paths, truth, names, in_pixels=True, sizes=sizes)
        else:
            self.warnings += origin_warnings(place, set(filter(None, found.labels)))
            truth = read_boxes(files, self.warnings)
            self.dataset = Dataset(found.images, found.paths, truth, self.yolo_names or None, in_pixels=False)
        self.warn_of_unlisted(truth, files, unlisted)


def _tidied(names: Mapping[int, str]) -> dict[int, str]:
    return {key: tidy(name) for key, name in names.items()}


def existing_path(source: Source) -> Path:
    path = full_path(source)
    with reading(source):
        path.stat()
    return path
