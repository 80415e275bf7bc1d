"""`Inputs`: the labels of an evaluation, with their images, classes and units, whatever format they came in."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.files import full_path
from whybox.text import counted, encoding_hint
from whybox_evaluation.class_lists import (
    NO_LIST,
    ClassList,
    given_class_list,
    in_model_order,
    list_of_folder,
    renumbered,
)
from whybox_evaluation.class_names import Names, match_classes, number_names, tidied
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.readers import Unlabelled, coco, first_few
from whybox_evaluation.readers.formats import format_of

if TYPE_CHECKING:
    from whybox_evaluation.readers.folder import Folder
    from whybox_evaluation.readers.shapes import Drawn

Source = str | os.PathLike[str]


class Inputs:
    """The labels as a `dataset`, and the `warnings` from reading them. Only COCO labels keep their own class ids.

    The readers of folders load OpenCV, so they are imported only for a folder.
    """

    dataset: Dataset

    def __init__(
        self,
        folder: Source | None,
        truth: Source | None,
        *,
        classes: Source | None,
        model_names: Names,
        unlabelled: Unlabelled,
        split: str | None = None,
        model_classes: Source | None = None,
        label_shape: str | None = None,
        with_chosen: bool = False,
    ) -> None:
        self.warnings: list[str] = []
        self._unlabelled = unlabelled
        self._with_chosen = with_chosen
        self.with_chosen_frames: tuple[Dataset, Array] | None = None
        """If chosen frames were set aside from COCO's labels: the whole dataset, and the images that stay."""
        self._truth = None if truth is None else existing_path(truth)
        self.folder = self._open(folder, truth, split)
        self._of_labels = NO_LIST
        if classes:
            self._of_labels = given_class_list(full_path(classes))
        elif self.folder:
            self._of_labels = list_of_folder(self.folder)
        self._of_model = self._list_of_model(model_classes, model_names)
        self.yolo_names = self._of_model.names or self._of_labels.names
        """What the class ids of numbered predictions mean. Empty if nothing says."""
        self._labels_are_named = True
        """Whether names say which class each label is of."""
        self._numbers_are_named = bool(model_classes or classes)
        """Whether the user has said what the class ids of all numbered predictions mean."""
        self._unlisted: dict[int, str] = {}
        if self._truth and not self._truth.is_dir():
            self._read_file(self._truth, None)
        elif self.folder and self.folder.annotations and not (self._truth and folder):
            self._read_file(self.folder.annotations, self.folder.subset)
        elif self.folder:
            place = self._truth if self._truth and folder else self.folder.labels
            if self._read_folder(self.folder, place, label_shape) == ".txt":
                self._numbers_are_named = bool(model_classes)
        else:
            remedy = Remedy("Give a folder of labelled images, or {--truth} and {--predictions}.")
            raise WhyboxError("invalid_config", "", remedy)
        if self.folder:
            self._warn_of_folder(self.folder)
            self._set_chosen_aside()

    @property
    def label_folders(self) -> list[Path]:
        """Where no result may be written."""
        folders = [self.folder.images, self.folder.labels] if self.folder else []
        split = self.folder and self.folder.split
        folders += [
            folder.parent for folder in folders if folder.name == split and folder.parent.name in ("images", "labels")
        ]
        if self._truth:
            folders.append(self._truth)
        return folders

    @property
    def label_source(self) -> Path:
        """The file or folder that the labels were read from."""
        if self._truth:
            return self._truth
        assert self.folder
        return self.folder.annotations or self.folder.labels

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

    def in_label_classes(self, boxes: Boxes, names: Names | None, origin: Path | str) -> Boxes:
        """Predictions with the class ids of the labels. `names` is None if they have a model's numbers."""
        classes = self.dataset.names or {}
        if names is None:
            names = self._names_of_numbers(origin)
        elif names:
            boxes = replace(boxes, named=True)
        if not classes or all(classes.get(key) == name for key, name in names.items()):
            return boxes
        matches = match_classes(names, classes)
        if not matches:
            hint = encoding_hint(*classes.values(), *names.values())
            raise WhyboxError(
                "missing_data",
                f"For {origin}, the predictions' classes ({first_few(names.values())}) are none of the labels' "
                f"({first_few(classes.values())}). Give them the same names.{hint}",
            )
        first_free = max(max(classes), self.dataset.truth.class_id.max(initial=0)) + 1
        boxes, self._unlisted = renumbered(boxes, matches, names, int(first_free))
        return boxes

    def are_paired_by_name(self, predictions: Boxes, *, by_model: bool = False) -> bool:
        """Whether names say which class of the labels each prediction is of, so that no number is taken on trust."""
        return self._labels_are_named and (predictions.named or by_model or self._numbers_are_named)

    def _names_of_numbers(self, origin: Path | str) -> dict[int, str]:
        label_names = list((self.dataset.names or {}).values())
        if not self.yolo_names and len(label_names) > 1:
            raise WhyboxError(
                "missing_data",
                f"The labels name their classes ({first_few(label_names)}), and those in {origin} number them.",
                Remedy("Give {--classes}, a file of the model's class names in order.", action="predict_first"),
            )
        return self.yolo_names or dict(enumerate(label_names))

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
        name = (unlisted_names or self._unlisted).get(class_id, str(class_id))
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

    def _open(self, folder: Source | None, truth: Source | None, split: str | None) -> Folder | None:
        """The paths are taken as they were given, so that a link keeps its place in a tree."""
        if folder is None and not (self._truth and self._truth.is_dir()):
            if split:
                raise WhyboxError("invalid_config", "", Remedy("{--split} needs the folder of the dataset."))
            return None
        from whybox_evaluation.readers.layouts import open_folder, open_whole

        if folder and truth and not split:
            return open_whole(folder, images_only=True)
        return open_folder(folder or str(truth), split)

    def _warn_of_folder(self, folder: Folder) -> None:
        from whybox_evaluation.readers.passed_over import left_out_warnings, training_warnings

        self.warnings += training_warnings(folder, self.dataset.images)
        if not (self._truth and self._truth.is_file()):  # else the folder only supplies the images that it names
            self.warnings += left_out_warnings(folder)

    def _set_chosen_aside(self) -> None:
        """Frames that were chosen because a model found them hard are no fair sample."""
        from whybox_evaluation.chosen_frames import chosen_among

        chosen = chosen_among(self.dataset.paths)
        if not chosen:
            return
        subject = f"whybox chose {len(chosen):,} of the {counted(len(self.dataset.images), 'image')}"
        if self._with_chosen or len(chosen) == len(self.dataset.images):
            self.warnings.append(
                f"{subject} because a model found them hard, so these figures are not those of typical frames. "
                "For figures to report, label frames that were grabbed at random."
            )
        else:
            if self.dataset.coco_ids:
                self.with_chosen_frames = self.dataset, np.delete(np.arange(len(self.dataset.images)), chosen)
            self.dataset = self.dataset.without(chosen)
            cause = f"{subject} because a model found them hard. They are left out, since they are not typical."
            self.warnings.append(Message(cause, Remedy("`whybox evaluate {--with-chosen}` counts them.")))

    def _list_of_model(self, model_classes: Source | None, model_names: Names) -> ClassList:
        if model_classes:
            return given_class_list(full_path(model_classes))
        if not model_names and self.folder and self.folder.is_yoru:
            return ClassList("config.yaml", tidied(self.folder.names))
        return ClassList("the model", tidied(model_names))

    def _read_file(self, path: Path, subset: str | None) -> None:
        """Set `dataset` from a file that has the labels of all images."""
        kind = "CVAT" if path.suffix.lower() == ".xml" else format_of(path)
        if kind not in ("CVAT", "Label Studio"):
            self.dataset = self._with_images(coco.read_truth(path, self.warnings), path)
            self.warn_of_unlisted(self.dataset.truth, path)
            return
        from whybox_evaluation.readers.cvat import read_cvat
        from whybox_evaluation.readers.label_files import leaves_out
        from whybox_evaluation.readers.label_studio import read_label_studio

        drawn = read_cvat(path, subset) if kind == "CVAT" else read_label_studio(path)
        if not drawn.images:
            raise WhyboxError("missing_data", f"{path} lists no images. Export the labels again.")
        left_out = []
        if missing := [drawn.images[image] for image in drawn.unlabelled]:
            problem = f"{path} has no annotation of {first_few(missing)}. Label each image."
            if leaves_out(len(missing), len(drawn.images), self._unlabelled, problem, self.warnings):
                left_out = drawn.unlabelled
        dataset, unlisted = self._spelled_out(drawn, drawn.images, [None] * len(drawn.images))
        self.dataset = self._with_images(dataset, path).without(left_out)
        origins = [f"{path}, {name}" for name in self.dataset.images]
        self.warn_of_unlisted(self.dataset.truth, origins, unlisted)

    def _with_images(self, dataset: Dataset, labels: Path) -> Dataset:
        """Find the images that a file of labels names. They then go by their paths, unless COCO's names lead there."""
        folder = self.folder
        if not folder:
            return dataset
        from whybox_evaluation.readers.annotation_files import find_images

        found, unused = find_images(dataset.images, folder)
        if unused and folder.annotations == labels and not folder.is_shared:
            shown = f"{counted(len(unused), 'image')} ({first_few(unused)})"
            self.warnings.append(f"Left out, as {labels} does not list them: {shown}, in {folder.images}.")
        names = []
        for name, file in zip(dataset.images, found, strict=True):
            leads_there = dataset.coco_ids and file in (name.replace("\\", "/"), PureWindowsPath(name).name)
            names.append(name if file is None or leads_there else file)
        return replace(dataset, images=names, paths=[folder.images / file if file else None for file in found])

    def _read_folder(self, folder: Folder, place: Path, label_shape: str | None) -> str:
        """Set `dataset` from the label files in `place`, and give their suffix."""
        from whybox_evaluation.labelling.origins import origin_warnings
        from whybox_evaluation.readers.label_files import find_label_files
        from whybox_evaluation.readers.labelme import read_labelme
        from whybox_evaluation.readers.voc import read_voc
        from whybox_evaluation.readers.yolo_labels import read_labels

        found = find_label_files(folder, place, self._unlabelled, self.warnings, with_chosen=self._with_chosen)
        files = [f"{place}{os.sep}{name}" if name else None for name in found.labels]
        if found.suffix == ".txt":
            self.warnings += origin_warnings(place, set(filter(None, found.labels)))
            # Ultralytics takes a pose only with a kpt_shape.
            may_be_pose = not (folder.description and folder.names)
            shape = label_shape or folder.shape
            truth = read_labels(files, self.warnings, shape=shape, keypoints=folder.keypoints, may_be_pose=may_be_pose)
            truth, unlisted = self._in_model_order(truth)
            self.dataset = Dataset(found.images, found.paths, truth, self.yolo_names or None, in_pixels=False)
        else:
            drawn = read_voc(files) if found.suffix == ".xml" else read_labelme(files)
            self.dataset, unlisted = self._spelled_out(drawn, found.images, found.paths)
        self.warn_of_unlisted(self.dataset.truth, files, unlisted)
        return found.suffix

    def _in_model_order(self, truth: Boxes) -> tuple[Boxes, dict[int, str]]:
        """Numbered labels, and the names of their classes that the model lacks."""
        self._labels_are_named = bool(self._of_labels.names)
        if not (self._of_labels.names and self._of_model.names):
            return truth, {}
        ordered = in_model_order(truth, self._of_labels, self._of_model, self.warnings)
        self._labels_are_named = ordered.by_name
        return ordered.boxes, ordered.unlisted

    def _spelled_out(self, drawn: Drawn, images: list[str], paths: list[Path | None]) -> tuple[Dataset, dict[int, str]]:
        """Labels that have their classes' names, and those names that the model lacks."""
        self.warnings += drawn.warnings()
        ids, further = number_names([*drawn.classes, *(shape.name for shape in drawn.shapes)], self.yolo_names)
        sizes = np.array(drawn.sizes, float)
        return Dataset(images, paths, drawn.boxes(ids), self.yolo_names or further, True, sizes), further


def existing_path(source: Source) -> Path:
    path = full_path(source)
    with reading(source):
        path.stat()
    return path
