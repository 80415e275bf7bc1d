"""Brings labels and predictions of any format to the same images, classes and units."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError, reading
from whybox.files import full_path
from whybox.text import encoding_hint
from whybox_evaluation.dataset import Boxes, Dataset, Predictions
from whybox_evaluation.overlaps import overlaps
from whybox_evaluation.readers import coco, some, tidy
from whybox_evaluation.rows import stable_order

if TYPE_CHECKING:
    from whybox_evaluation.readers.folder import Folder

Source = str | os.PathLike[str]
_MOST_TRIED = 1000
_BEYOND_CHANCE = 5
"""Labels that a wrong reading of the predictions does not find by luck."""


class Inputs:
    """The labels of an evaluation, and a reader of predictions for them.

    The readers of folders load OpenCV, so they are imported only for a folder.
    """

    def __init__(
        self,
        folder: Source | None,
        truth: Source | None,
        *,
        classes: Source | None,
        model_names: Mapping[int, str],
        unlabelled: str,
    ) -> None:
        self.warnings: list[str] = []
        self.folder: Folder | None = None
        given, truth = truth, None if truth is None else _existing(truth)
        if folder is not None or (truth and truth.is_dir()):
            from whybox_evaluation.readers.folder import open_folder

            self.folder = open_folder(folder or str(given))  # a link keeps its place in a tree
        self._names = self._yolo_names(classes, dict(model_names))
        self._unlisted: dict[int, str] = {}
        self._files: Sequence[str | None] = ()
        if truth and not truth.is_dir():
            self.dataset = self._with_images(coco.read_truth(truth, self.warnings))
        elif self.folder:
            self.dataset = self._read_folder(self.folder, truth if folder else None, unlabelled)
        else:
            raise WhyboxError("invalid_config", "Give a folder of labelled images, or --truth and --predictions.")
        self._warn_of_unlisted(self.dataset.truth, self._files or truth or ())

    def _yolo_names(self, classes: Source | None, model: dict[int, str]) -> dict[int, str]:
        """What the class ids in YOLO files mean: by the model, else by the class list, else by YORU's config."""
        path = full_path(classes) if classes else self.folder and self.folder.class_list()
        lists = [("the model", model), ("config.yaml", self.folder.names if self.folder else {})]
        lists = [(origin, {key: tidy(name) for key, name in names.items()}) for origin, names in lists]
        if path:
            from whybox_evaluation.readers.yolo import read_classes

            lists.insert(1, (str(path), read_classes(path)))
        (first, names), *others = [(origin, names) for origin, names in lists if names] or [("", {})]
        for origin, other in others:
            if moved := [name for key, name in other.items() if name in names.values() and names.get(key) != name]:
                raise WhyboxError(
                    "missing_data",
                    f"{origin} and {first} give different ids to {some(moved)}, so labels and predictions would be "
                    "compared across classes. Save the labels with the classes in the model's order.",
                )
            if other != names:
                self.warnings.append(
                    f"{origin} has the classes {some([*other.values()])}, and {first} has {some([*names.values()])}. "
                    f"The names are those of {first}.{encoding_hint(*set(other.values()) ^ set(names.values()))}"
                )
        return names

    def _with_images(self, dataset: Dataset) -> Dataset:
        if not self.folder:
            return dataset
        places = [(self.folder.images / name.replace("\\", "/")) for name in dataset.images]
        tried = [(place, self.folder.images / place.name) for place in places]
        return replace(dataset, paths=[next(filter(os.path.isfile, options), None) for options in tried])

    def _read_folder(self, folder: Folder, elsewhere: Path | None, unlabelled: str) -> Dataset:
        from whybox_evaluation.labelling.origins import origin_warnings
        from whybox_evaluation.readers.folder import PREDICTED
        from whybox_evaluation.readers.voc import read_voc
        from whybox_evaluation.readers.yolo import read_boxes

        place, images = elsewhere or folder.labels, folder.image_files()
        texts, xmls = folder.files(place, ".txt"), folder.files(place, ".xml")
        for stem in [*texts]:
            if (stem not in images and stem.lower().endswith("_yolo")) or _is_class_list(stem):
                del texts[stem]
        is_voc = len(xmls.keys() & (images or xmls)) > len(texts.keys() & (images or texts))
        labels, unused = (xmls, texts) if is_voc else (texts, xmls)
        stems = [*images] or sorted({*labels, *folder.files(place, PREDICTED)})
        if not stems:
            raise WhyboxError(
                "missing_data", f"There are no images or labels in {folder.images}. Give the folder that holds them."
            )
        missing = [images.get(stem, stem) for stem in stems if stem not in labels]
        if unlabelled == "skip" and 0 < len(missing) < len(stems):
            self.warnings.append(f"{len(missing)} of {len(stems)} images have no labels yet, and are left out.")
            stems = [stem for stem in stems if stem in labels]
        elif missing and unlabelled != "allow":
            raise WhyboxError(
                "missing_data",
                f"No label file in {place} for {some(missing)} (such as {next(s for s in stems if s not in labels)}"
                f"{'.xml' if is_voc else '.txt'}). Label each image; an empty file means no objects. "
                "If images without a file show no objects, add --allow-unlabelled. "
                "To leave them out, add --skip-unlabelled.",
            )
        names = [images.get(stem, stem) for stem in stems]
        if strays := [labels[stem] for stem in sorted(labels.keys() - {*stems})]:
            self.warnings.append(f"Left out, as no image has their name: {some(strays)}, in {place}.")
        if twice := [unused[stem] for stem in stems if stem in unused]:
            self.warnings.append(f"{place} has labels in two formats. These are not read: {some(twice)}.")
        if any(name.startswith("train/") for name in names):
            self.warnings.append(f"The images in {folder.images / 'train'} count too. Give a subfolder, such as val.")
        self._files = [f"{place}{os.sep}{labels[stem]}" if stem in labels else None for stem in stems]
        paths = [folder.images / name if images else None for name in names]
        if not is_voc:
            self.warnings += origin_warnings(place, {labels[stem] for stem in stems if stem in labels})
            return Dataset(names, paths, read_boxes(self._files, self.warnings), self._names or None, False)
        truth, classes, sizes = read_voc(self._files)
        ids = {name: key for key, name in self._names.items()}
        new = sorted({*classes} - {*ids})
        self._unlisted = dict(enumerate(new, max(ids.values(), default=-1) + 1))
        ids |= {name: key for key, name in self._unlisted.items()}
        truth = replace(truth, class_id=np.array([ids[name] for name in classes], int))
        return Dataset(names, paths, truth, self._names or dict(enumerate(new)), True, sizes)

    def sizes(self) -> Array | None:
        """The images' widths and heights, from the labels or else from the images; None if some are unknown."""
        from whybox_evaluation.readers.folder import image_sizes

        dataset = self.dataset
        sizes = np.zeros((len(dataset.images), 2)) if dataset.sizes is None else dataset.sizes
        unknown = np.flatnonzero(sizes.min(axis=1) <= 0)
        paths = [path for place in unknown if (path := dataset.paths[place])]
        if len(paths) < len(unknown):
            return None
        sizes[unknown] = np.reshape(image_sizes(paths), (-1, 2))
        self.dataset = replace(dataset, sizes=sizes)
        return sizes

    def use_pixels(self) -> bool:
        """Bring the labels to pixels, if the images' sizes are known."""
        if not self.dataset.in_pixels and (sizes := self.sizes()) is not None:
            self.dataset = replace(self.dataset, truth=self.dataset.truth.scaled(sizes), in_pixels=True)
        return self.dataset.in_pixels

    def needed_sizes(self) -> Array:
        if (sizes := self.sizes()) is None:
            raise WhyboxError(
                "missing_data",
                "YOLO boxes can be compared with boxes in pixels only if the images' sizes are known. "
                "Give the folder of images.",
            )
        return sizes

    def predictions(self, source: Source | Predictions | None) -> Boxes:
        """From memory, from a COCO file, from a folder of `_yolo.txt`, or by default from beside the images."""
        if isinstance(source, Predictions):
            return self._held_predictions(source)
        path = None if source is None else _existing(source)
        if path is None or path.is_dir():
            return self._yolo_predictions(path)
        read = coco.read_predictions(path, self.dataset)
        found = self._in_our_classes(read.boxes, read.names, path)
        if not self.dataset.in_pixels:
            found = found.scaled(1 / self.needed_sizes())
        self._warn_of_unlisted(found, path)
        return found

    def _held_predictions(self, held: Predictions) -> Boxes:
        from whybox_evaluation.readers.yolo import parse_boxes

        stems = self._stems(held.contents)
        if missing := [name for name, stem in zip(self.dataset.images, stems, strict=True) if stem not in held.images]:
            raise WhyboxError(
                "missing_data",
                f"{held.model} has not seen the labelled images {some(missing)}. Give the folder that holds them all.",
            )
        origins = [f"The predictions of {held.model} on {held.images[stem]}" for stem in stems]
        found = parse_boxes(origins, (held.contents[stem] for stem in stems), self.warnings, scored=True)
        return self._from_yolo(found, origins, held.model)

    def _yolo_predictions(self, place: Path | None) -> Boxes:
        from whybox_evaluation.folder_swap import refuse_unfinished, unreplaced
        from whybox_evaluation.readers.folder import PREDICTED, list_files
        from whybox_evaluation.readers.yolo import read_boxes

        places = [place] if place else [self.folder.images, self.folder.labels] if self.folder else []
        if not places:
            raise WhyboxError("invalid_config", "--truth needs --predictions, or the folder of images.")
        refuse_unfinished(places[0])
        deep = any("/" in name or "\\" in name for name in self.dataset.images)
        listings = ((place, list_files(place, [PREDICTED], deep=deep)) for place in places)
        place, files = next(((place, files) for place, files in listings if files), (places[0], {}))
        stems = self._stems(files)
        if missing := [stem + PREDICTED for stem in stems if stem not in files]:
            raise WhyboxError(
                "missing_data",
                f"{place} lacks the predictions {some(missing)}. Run `whybox predict`, or add --model. "
                "An empty file means no detections.",
            )
        paths = [f"{place}{os.sep}{files[stem]}" for stem in stems]
        with unreplaced(Path(paths[0])):
            found = read_boxes(paths, self.warnings, scored=True)
        self._check_field_order(found, paths, place)
        return self._from_yolo(found, paths, place)

    def _stems(self, predicted: Collection[str]) -> list[str]:
        """What the predictions of each image go by. A COCO file may name folders that the predictions lack."""
        from whybox_evaluation.readers.folder import stem_of

        stems = [stem_of(name.replace("\\", "/")) for name in self.dataset.images]
        if self.dataset.coco_ids:
            return [stem if stem in predicted else stem.rpartition("/")[2] for stem in stems]
        return stems

    def _from_yolo(self, found: Boxes, paths: Sequence[str], place: Path | str) -> Boxes:
        """In the classes and units of the labels."""
        ours = self.dataset.names or {}
        if not self._names and len(ours) > 1:
            raise WhyboxError(
                "missing_data",
                f"The labels name their classes ({some([*ours.values()])}), and those in {place} number them. "
                "Give --classes, a file of the model's class names in order.",
            )
        found = self._in_our_classes(found, self._names or dict(enumerate(ours.values())), place)
        self._warn_of_unlisted(found, paths)
        return self._in_our_units(found)

    def _in_our_units(self, fractions: Boxes) -> Boxes:
        return fractions.scaled(self.needed_sizes()) if self.dataset.in_pixels else fractions

    def _check_field_order(self, found: Boxes, paths: Sequence[str], place: Path) -> None:
        """Files with the confidence last look valid, but their boxes lie on labels only when read that way."""
        from whybox_evaluation.readers.yolo import read_boxes

        labels = self.dataset.truth
        step = 1 + len(labels) // _MOST_TRIED
        truth = labels.take(stable_order(labels.image)[::step])

        def on_labels(boxes: Boxes) -> int:
            pairs = overlaps(self._in_our_units(boxes), truth, len(paths))
            on = (pairs.iou >= 0.5) & ~truth.flag("crowd")[pairs.true]
            return len(np.unique(pairs.true[on]))

        most = min(len(found), len(labels)) / step
        if 2 * (as_written := on_labels(found)) >= most:
            return
        try:
            otherwise = on_labels(read_boxes(paths, [], scored=True, score_last=True))
        except WhyboxError:
            return
        if otherwise <= 2 * as_written or 4 * otherwise < most:
            return
        problem = (
            f"The predictions in {place} seem to have the confidence last, as --save-conf writes it: read that way "
            f"they lie on {otherwise} of {len(truth)} labels tried, and otherwise on {as_written}. "
            "Move it to the second field, or run `whybox predict`."
        )
        if otherwise >= _BEYOND_CHANCE:
            raise WhyboxError("missing_data", problem)
        self.warnings.append(problem)

    def _in_our_classes(self, found: Boxes, theirs: dict[int, str], origin: Path | str) -> Boxes:
        """Where labels and predictions both name their classes, the names count and not the ids."""
        ours = self.dataset.names or {}
        if not ours or all(ours.get(key) == name for key, name in theirs.items()):
            return found
        ids = {name: key for key, name in ours.items()}
        if not ids.keys() & theirs.values():
            raise WhyboxError(
                "missing_data",
                f"For {origin}, the predictions' classes ({some([*theirs.values()])}) are none of the labels' "
                f"({some([*ids])}). Give them the same names.{encoding_hint(*ids, *theirs.values())}",
            )
        used, place = np.unique(found.class_id, return_inverse=True)
        spare = max(max(ours), self.dataset.truth.class_id.max(initial=0)) + 1
        moved = [ids.get(theirs.get(key, ""), spare + rank) for rank, key in enumerate(used.tolist())]
        return replace(found, class_id=np.array(moved, int)[place])

    def _warn_of_unlisted(self, boxes: Boxes, origin: Path | Sequence[str | None]) -> None:
        names = self.dataset.names
        if names is None or (listed := np.isin(boxes.class_id, [*names])).all():
            return
        row, count = listed.argmin(), (~listed).sum()
        name = self._unlisted.get(boxes.class_id[row]) if boxes is self.dataset.truth else None
        name = name or str(boxes.class_id[row])
        where = f"{origin}, box" if isinstance(origin, Path) else f"{origin[boxes.image[row]]}, line"
        self.warnings.append(
            f"{where} {boxes.line[row]}: class {name} is not among the {len(names)} classes "
            f"({some([*names.values()])}). Such boxes, {count} in all, count in precision and recall but have no AP."
            + encoding_hint(name)
        )


def _is_class_list(stem: str) -> bool:
    return stem.lower().rpartition("/")[2] == "classes"


def _existing(source: Source) -> Path:
    path = full_path(source)
    with reading(source):
        path.stat()
    return path
