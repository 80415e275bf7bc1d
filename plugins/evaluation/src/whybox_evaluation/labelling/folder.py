"""A folder of images that are being labelled."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from whybox.arrays import Image
from whybox.errors import WhyboxError, writing
from whybox.files import locked, new_folder, patiently, write_atomically
from whybox.geometry import as_rotated, box_iou, enclosing_boxes, polygon_iou
from whybox.text import encoding_hint
from whybox_evaluation.class_names import match_classes
from whybox_evaluation.frames import save_frame
from whybox_evaluation.labelling import origins
from whybox_evaluation.labelling.changes import EMPTY, Merged, merge
from whybox_evaluation.labelling.lines import Label, Size, line_of, read_labels
from whybox_evaluation.readers import MOST_CLASSES, first_few, tidy, unreadable
from whybox_evaluation.readers.folder import image_sizes, in_reading_order, label_folder, read_image, stem_of
from whybox_evaluation.readers.formats import is_labelme
from whybox_evaluation.readers.layouts import open_whole
from whybox_evaluation.readers.yolo import lines_of, read_classes, read_content

if TYPE_CHECKING:
    import whybox

MOST_LABELS = 2000
"""Of one image that is edited."""
_SAME_ANIMAL = 0.6
"""The IoU from which two boxes are probably of one animal."""


@dataclass(frozen=True)
class Change:
    """One edit of an image's labels. In place of a label, `"empty"` is the mark of an image that shows no animal.

    Args:
        old: The label to delete or replace, as it was read. None adds `new`.
        new: The label to add. None deletes `old`.
        id: Any unique text. A change that has one is applied once, however often it is given.
    """

    old: Label | Literal["empty"] | None = None
    new: Label | Literal["empty"] | None = None
    id: str | None = None


@dataclass(frozen=True)
class ImageLabels:
    """One image's labels.

    Args:
        image: Its name in its folder.
        size: Its width and height.
        labelled: Whether it has a label file, also an empty one.
        labels: In the order of that file.
        warnings: What is doubtful in them.
        conflicts: After a save: where somebody else had changed the same box. Both versions are kept.
        contested: The lines that those are about.
        written: After a save: the line of each change's new label.
    """

    image: str
    size: Size
    labelled: bool
    labels: list[Label]
    warnings: list[str]
    conflicts: list[str] = field(default_factory=list)
    contested: list[str] = field(default_factory=list)
    written: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class ListedImage:
    """An image of the folder. It has a `problem` if its label file cannot be read."""

    image: str
    boxes: int | None
    """None if it has no label file."""
    rotated: bool = False
    problem: str | None = None


class LabelFolder:
    """Reads and saves the YOLO and YOLO-OBB labels of a folder, an `images` and `labels` tree, or a `config.yaml`.

    Each save is merged into the file as it then is, under a lock, and replaces it in one step once it is on the disk.

    Args:
        source: A folder of images, any level of such a tree, a project, or a YORU project's `config.yaml`.
    """

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._folder = open_whole(source)
        self._applied: set[str] = set()
        self._images: set[str] = set()
        self._files: dict[str, str] = {}

    @property
    def image_folder(self) -> Path:
        """Where the images lie."""
        return self._folder.images

    def images(self) -> list[ListedImage]:
        """Every image, with frame 9 before frame 10."""
        return [self._listed(image) for image in in_reading_order(self._scan())]

    def path(self, image: str) -> Path:
        """The file of an `image`, which is named as in `images`."""
        if image not in self._images and image not in self._scan():
            raise WhyboxError("missing_data", f"{self._folder.images} has no image {image}. Was it moved or renamed?")
        return self._folder.images / image

    def pixels(self, image: str) -> Image:
        """The BGR array of an `image`, which is named as in `images`."""
        return read_image(self.path(image))

    def add_frame(self, name: str, index: int, pixels: Image) -> str:
        """Save a video's frame among the images, as `grab` does.

        Args:
            name: The start of the file's name, usually the video's.
            index: The frame's number in the video.
            pixels: The BGR frame.

        Returns:
            The new image's name.
        """
        return save_frame(self._folder.images, name, index, pixels).name

    def read(self, image: str) -> ImageLabels:
        """The labels of one image.

        Args:
            image: Its name, as in `images`.

        Raises:
            WhyboxError: If its label file cannot be read. `save` raises too, so such a file is never replaced.
        """
        (size,) = image_sizes([self.path(image)])
        path = self._label_file(image)
        if not os.path.lexists(path):
            return ImageLabels(image, size, labelled=False, labels=[], warnings=[])
        content = read_content(str(path))
        models = origins.read_origins(self._folder.labels).get(self._record_key(path), {})
        return self._parse(image, size, content, models)

    def save(self, image: str, changes: Sequence[Change]) -> ImageLabels:
        """Change the labels of one image. Deleting its last box leaves it unlabelled, and not marked empty.

        Args:
            image: Its name, as in `images`.
            changes: They are applied in their order, to the file as it is now.

        Returns:
            The labels after the save, with any `conflicts` with somebody else's changes.
        """
        with self._lock():
            before = self.read(image)
            lines_before = [str(label.line) for label in before.labels] if before.labelled else None
            models = {str(label.line): label.model for label in before.labels}
            due = []
            written = []
            for change in changes:
                old = _line(change.old, before.size)
                new = _line(change.new, before.size)
                written.append(None if new == EMPTY else new)
                if change.id in self._applied:
                    continue
                due.append((old, new))
                if isinstance(change.new, Label):
                    models[str(new)] = change.new.model
            merged = merge(lines_before, due)
            by_model = {line: model for line in merged.lines or () if (model := models.get(line))}
            after = self._parse(image, before.size, _text(merged.lines or ()), by_model)
            if merged.lines != lines_before:
                self._write(before, merged.lines, by_model)
            self._applied.update(change.id for change in changes if change.id)
        return replace(
            after,
            labelled=merged.lines is not None,
            conflicts=_conflicts(merged),
            contested=merged.contested,
            written=written,
        )

    def suggest(self, image: str, model: whybox.Model, *, rotated: bool = False) -> list[Label]:
        """A model's boxes where there is no label yet. Nothing is saved; they become labels through `save`.

        Args:
            image: Its name, as in `images`.
            model: Every class that it finds must be among `classes`.
            rotated: Whether the labels are to be rotated boxes.
        """
        classes = self.classes()
        labels = self.read(image).labels
        suggestions = []
        for found in model.detect(self.pixels(image)):
            class_name = tidy(found.class_name)
            matches = match_classes({found.class_id: class_name}, dict(enumerate(classes)))
            if not matches:
                raise WhyboxError(
                    "missing_data",
                    f"{model.name} finds {found.class_name}, which is not among this folder's classes "
                    f"({first_few(classes) or 'none'}). Add it, or choose another model.{encoding_hint(class_name)}",
                )
            box = as_rotated(found if rotated else replace(found, obb=None))
            has_area = min(box[2:4]) > 0
            if has_area and all(polygon_iou(box, label.box) < _SAME_ANIMAL for label in labels):
                suggestions.append(Label(matches[found.class_id], box, rotated, model=model.name))
        return suggestions

    def classes(self) -> list[str]:
        """The class names by id, from `classes.txt` or else from `config.yaml`."""
        names = self._folder.names
        if path := self._folder.class_list():
            names = read_classes(path)
        count = min(max(names, default=-1) + 1, MOST_CLASSES)
        return [tidy(names.get(key, str(key))) for key in range(count)]

    def save_classes(self, names: Sequence[str], *, before: Sequence[str] | None = None) -> list[str]:
        """Write `classes.txt`.

        Args:
            names: All classes, by id. A class that has labels must keep its place.
            before: The classes as the caller last saw them. If somebody has changed them since, nothing is written.

        Returns:
            The names as they are saved, with plain single spaces.
        """
        names = [tidy(name) for name in names]
        distinct = len(set(names)) == len(names)
        if not (1 <= len(names) <= MOST_CLASSES and distinct and all(name and name.isprintable() for name in names)):
            raise WhyboxError("invalid_config", f"Give 1 to {MOST_CLASSES:,} classes, each with a name of its own.")
        with self._lock():
            now = self.classes()
            if before is not None and now not in (list(before), names):
                raise WhyboxError(
                    "output_failed",
                    f"Another tab or program has changed the classes to {first_few(now)}. Look at them, and try again.",
                )
            self._refuse_moving_used_classes(now, names)
            write_atomically({self._folder.class_list() or self._folder.labels / "classes.txt": _text(names)})
        return names

    def _refuse_moving_used_classes(self, now: list[str], names: list[str]) -> None:
        places = {name.casefold(): key for key, name in enumerate(names)} | dict(
            zip(names, range(len(names)), strict=True)
        )
        moved = {key for key, name in enumerate(now) if places.get(name, places.get(name.casefold(), key)) != key}
        removed = set(range(len(names), len(now)))
        if not (moved or removed):
            return
        if used := (moved | removed) & self._used_classes():
            raise WhyboxError(
                "invalid_config",
                f"Labels go by a class's place in the list, and {now[min(used)]} has labels. "
                "Keep it in its place, and add new classes at the end. The order need not be that of the model.",
            )

    def _scan(self) -> set[str]:
        self._images = {*self._folder.image_files().values()}
        self._files = self._folder.files(self._folder.labels, ".txt")
        return self._images

    def _label_file(self, image: str) -> Path:
        stem = image.rpartition(".")[0]
        path = self._folder.labels / self._files.get(stem_of(image), f"{stem}.txt")
        for suffix, kind, program in ((".xml", "VOC", "LabelImg"), (".json", "LabelMe", "LabelMe")):
            other = self._folder.labels / f"{stem}{suffix}"
            if other.is_file() and not path.exists() and (kind == "VOC" or is_labelme(other)):
                raise unreadable(
                    other, None, f"{kind} labels can be evaluated, but not edited here. Edit them in {program}"
                )
        folder = self._folder
        beside = (folder.images / image).parent
        is_scattered = folder.listed is not None and folder.labels == folder.images and label_folder(beside) != beside
        if folder.annotations or folder.keypoints or folder.shape in ("polygon", "pose") or is_scattered:
            problem = "these labels can be evaluated, but not edited here. Edit them in the program that made them"
            raise unreadable(folder.annotations or folder.description or path, None, problem)
        return path

    def _listed(self, image: str) -> ListedImage:
        try:
            path = self._label_file(image)
            if not os.path.lexists(path):
                return ListedImage(image, None)
            lines = lines_of(read_content(str(path)), str(path))
        except WhyboxError as error:
            return ListedImage(image, None, problem=error.message)
        rows = [line.split() for line in lines if line.strip()]
        return ListedImage(image, len(rows), rotated=any(len(row) == 9 for row in rows))

    def _used_classes(self) -> set[int]:
        return {label.class_id for item in self.images() if item.boxes for label in self.read(item.image).labels}

    def _record_key(self, label_file: Path) -> str:
        return label_file.relative_to(self._folder.labels).as_posix()

    def _parse(self, image: str, size: Size, content: bytes, by_model: Mapping[str, str]) -> ImageLabels:
        """`by_model` has the model of each line that one suggested."""
        path = self._label_file(image)
        if len(lines_of(content, str(path))) > MOST_LABELS:
            raise unreadable(path, None, f"over {MOST_LABELS:,} labels are too many to edit. Cut the image into tiles")
        warnings: list[str] = []
        plain = read_labels(path, content, size, warnings)
        labels = [replace(label, model=by_model.get(str(label.line))) for label in plain]
        return ImageLabels(image, size, labelled=True, labels=labels, warnings=warnings + _warnings_of(labels))

    def _write(self, before: ImageLabels, lines: list[str] | None, by_model: dict[str, str]) -> None:
        """Replace an image's label file, or remove it if there are no `lines`."""
        path = self._label_file(before.image)
        record = origins.read_origins(self._folder.labels)
        if lines is None:
            with writing(path):
                patiently(path.unlink)
            return
        files = {}
        if by_model:
            # The record comes first and keeps its earlier lines, so a kill between the two hides no origin.
            earlier = {str(label.line): label.model for label in before.labels if label.model}
            record[self._record_key(path)] = earlier | by_model
            files[self._folder.labels / origins.RECORD] = origins.encoded(record)
        if self._folder.names and not self._folder.class_list():  # LabelImg reads no label without it
            files[self._folder.labels / "classes.txt"] = _text(self.classes())
        files[path] = _text(lines)
        with new_folder(path.parent):
            write_atomically(files)

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        busy = f"Another program is saving labels in {self._folder.labels}. Try again."
        with new_folder(self._folder.labels), locked(self._folder.labels / ".labels.lock", busy, wait_s=20):
            yield


def _line(label: Label | str | None, size: Size) -> str | None:
    return line_of(label, size) if isinstance(label, Label) else label


def _text(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _conflicts(merged: Merged) -> list[str]:
    conflicts = []
    if merged.not_empty:
        conflicts.append("Boxes were drawn here in another tab or program, so the image is not marked as empty.")
    if merged.contested:
        conflicts.append("A box was also changed or deleted in another tab or program. Your version is added.")
    return conflicts


def _warnings_of(labels: Sequence[Label]) -> list[str]:
    warnings = []
    if len({label.rotated for label in labels}) > 1:
        warnings.append("This image has upright and rotated boxes. A YORU project takes only one kind.")
    upright = enclosing_boxes(np.reshape([label.box for label in labels], (-1, 5)))
    may_coincide = np.triu(box_iou(upright[:, None], upright) >= _SAME_ANIMAL, 1)
    for first, second in np.argwhere(may_coincide)[:100].tolist():
        if polygon_iou(labels[first].box, labels[second].box) >= _SAME_ANIMAL:
            warnings.append(f"Boxes {first + 1} and {second + 1} nearly coincide. If they show one animal, delete one.")
            break
    return warnings
