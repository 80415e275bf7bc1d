"""A folder of images that are being labelled."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from whybox.arrays import Image
from whybox.errors import WhyboxError, writing
from whybox.files import locked, new_folder, patiently, write_atomically
from whybox.geometry import as_rotated, box_iou, enclosing_boxes, polygon_iou
from whybox.text import encoding_hint
from whybox_evaluation.frames import save_frame
from whybox_evaluation.labelling import origins
from whybox_evaluation.labelling.changes import EMPTY, merge
from whybox_evaluation.labelling.lines import Label, Size, line_of, read_labels
from whybox_evaluation.lookalikes import read_image
from whybox_evaluation.readers import MOST_CLASSES, some, tidy, unreadable
from whybox_evaluation.readers.folder import image_sizes, in_reading_order, open_folder, stem_of
from whybox_evaluation.readers.yolo import lines_of, read_classes, read_content

if TYPE_CHECKING:
    import whybox

MOST_LABELS = 2000
"""Of one image that is edited."""
_SAME_ANIMAL = 0.6
"""The IoU from which two boxes are probably of one animal."""


@dataclass(frozen=True)
class Change:
    """Adds `new`, deletes `old`, or replaces one by the other. `"empty"` marks an image that shows no animal.

    A change that has an `id` is applied once, however often it is given.
    """

    old: Label | Literal["empty"] | None = None
    new: Label | Literal["empty"] | None = None
    id: str | None = None


@dataclass(frozen=True)
class Sheet:
    """One image's labels. It is `labelled` if it has a file, also an empty one."""

    image: str
    size: Size
    labelled: bool
    labels: list[Label]
    warnings: list[str]
    conflicts: list[str] = field(default_factory=list)
    """After a save: where somebody else had changed the same box. Both versions are kept."""
    contested: list[str] = field(default_factory=list)
    """The lines that those are about."""
    written: list[str | None] = field(default_factory=list)
    """After a save: the line of each change's new label."""


@dataclass(frozen=True)
class Listed:
    image: str
    boxes: int | None
    """None if it has no label file."""
    rotated: bool = False
    problem: str | None = None


class LabelFolder:
    """Reads and saves the YOLO and YOLO-OBB labels of a folder, an `images` and `labels` tree, or a `config.yaml`.

    Each save is merged into the file as it then is, under a lock, and replaces it in one step once it is on the disk.
    """

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._folder = open_folder(source)
        self._applied: set[str] = set()
        self._images: set[str] = set()
        self._files: dict[str, str] = {}

    @property
    def image_folder(self) -> Path:
        """Where the images lie."""
        return self._folder.images

    def images(self) -> list[Listed]:
        """Every image, with frame 9 before frame 10."""
        return [self._listed(image) for image in in_reading_order(self._scan())]

    def path(self, image: str) -> Path:
        """The file of one of `images`."""
        if image not in self._images and image not in self._scan():
            raise WhyboxError("missing_data", f"{self._folder.images} has no image {image}. Was it moved or renamed?")
        return self._folder.images / image

    def pixels(self, image: str) -> Image:
        """An image as a BGR array."""
        return read_image(self.path(image))

    def add_frame(self, name: str, index: int, pixels: Image) -> str:
        """Save a video's frame as `grab` does, and give its name."""
        return save_frame(self._folder.images, name, index, pixels).name

    def read(self, image: str) -> Sheet:
        """A file that cannot be read is an error here and in `save`, so it is never replaced."""
        size, path = image_sizes([self.path(image)])[0], self._label_file(image)
        if not os.path.lexists(path):
            return Sheet(image, size, False, [], [])
        return self._sheet(image, size, read_content(str(path)), origins.read_origins(self._folder.labels))

    def save(self, image: str, changes: Sequence[Change]) -> Sheet:
        """Apply changes in their order. Deleting an image's last box leaves it unlabelled, and not marked empty."""
        with self._lock():
            before, path, record = self.read(image), self._label_file(image), origins.read_origins(self._folder.labels)
            pairs = [(_line(change.old, before.size), _line(change.new, before.size)) for change in changes]
            due = [(c, pair) for c, pair in zip(changes, pairs, strict=True) if c.id not in self._applied]
            lines = [str(label.line) for label in before.labels] if before.labelled else None
            merged = merge(lines, [pair for _, pair in due])
            content = _text(merged.lines or ())
            models = {str(label.line): label.model for label in before.labels}
            models |= {str(new): c.new.model for c, (_, new) in due if isinstance(c.new, Label)}
            key = path.relative_to(self._folder.labels).as_posix()
            kept = {line: model for line in merged.lines or () if (model := models.get(line))}
            after = self._sheet(image, before.size, content, {key: kept})
            if merged.lines != lines:
                # The record comes first and keeps its earlier lines, so a kill between the two hides no origin.
                earlier = {str(label.line): label.model for label in before.labels if label.model}
                files = {self._folder.labels / origins.RECORD: origins.encoded({**record, key: earlier | kept})}
                self._write(path, None if merged.lines is None else content, files if kept else {})
            self._applied.update(change.id for change in changes if change.id)
        conflicts = ["Boxes were drawn here in another tab or program, so the image is not marked as empty."]
        conflicts = conflicts if merged.not_empty else []
        if merged.contested:
            conflicts.append("A box was also changed or deleted in another tab or program. Your version is added.")
        return replace(
            after,
            labelled=merged.lines is not None,
            conflicts=conflicts,
            contested=merged.contested,
            written=[None if new == EMPTY else new for _, new in pairs],
        )

    def suggest(self, image: str, model: whybox.Model, *, rotated: bool = False) -> list[Label]:
        """The model's boxes where there is no label yet. Nothing is saved; they become labels through `save`."""
        classes, labels, suggestions = self.classes(), self.read(image).labels, []
        for found in model.detect(self.pixels(image)):
            if tidy(found.class_name) not in classes:
                raise WhyboxError(
                    "missing_data",
                    f"{model.name} finds {found.class_name}, which is not among this folder's classes "
                    f"({some(classes) or 'none'}). Add it, or choose another model."
                    + encoding_hint(found.class_name),
                )
            box = as_rotated(found if rotated else replace(found, obb=None))
            if min(box[2:4]) > 0 and all(polygon_iou(box, label.box) < _SAME_ANIMAL for label in labels):
                suggestions.append(Label(classes.index(tidy(found.class_name)), box, rotated, model=model.name))
        return suggestions

    def classes(self) -> list[str]:
        """By id, from `classes.txt` or else from `config.yaml`."""
        path, names = self._folder.class_list(), self._folder.names
        names = read_classes(path) if path else names
        return [tidy(names.get(key, str(key))) for key in range(min(max(names, default=-1) + 1, MOST_CLASSES))]

    def save_classes(self, names: Sequence[str], *, before: Sequence[str] | None = None) -> list[str]:
        """Write `classes.txt`, unless it is no longer as `before`. A class that has labels keeps its place."""
        names = [tidy(name) for name in names]
        if not 0 < len({*names} - {""}) == len(names) <= MOST_CLASSES or not all(map(str.isprintable, names)):
            raise WhyboxError("invalid_config", f"Give 1 to {MOST_CLASSES:,} classes, each with a name of its own.")
        with self._lock():
            now = self.classes()
            if before is not None and now not in (list(before), names):
                raise WhyboxError(
                    "output_failed",
                    f"Another tab or program has changed the classes to {some(now)}. Look at them, and try again.",
                )
            moved = {key for key, name in enumerate(now) if (name in names and names.index(name) != key)}
            if (moved := moved | {*range(len(names), len(now))}) and (used := moved & self._used_classes()):
                raise WhyboxError(
                    "invalid_config",
                    f"Labels go by a class's place in the list, and {now[min(used)]} has labels. "
                    "Keep it in its place, and add new classes at the end.",
                )
            write_atomically({self._folder.class_list() or self._folder.labels / "classes.txt": _text(names)})
        return names

    def _scan(self) -> set[str]:
        self._images = {*self._folder.image_files().values()}
        self._files = self._folder.files(self._folder.labels, ".txt")
        return self._images

    def _label_file(self, image: str) -> Path:
        stem = image.rpartition(".")[0]
        path = self._folder.labels / self._files.get(stem_of(image), f"{stem}.txt")
        if (voc := self._folder.labels / f"{stem}.xml").is_file() and not path.exists():
            raise unreadable(voc, None, "VOC labels can be evaluated, but not edited here. Edit them in LabelImg")
        return path

    def _listed(self, image: str) -> Listed:
        try:
            if not os.path.lexists(path := self._label_file(image)):
                return Listed(image, None)
            rows = [row for line in lines_of(read_content(str(path)), str(path)) if (row := line.split())]
        except WhyboxError as error:
            return Listed(image, None, problem=error.message)
        return Listed(image, len(rows), any(len(row) == 9 for row in rows))

    def _used_classes(self) -> set[int]:
        return {label.class_id for item in self.images() if item.boxes for label in self.read(item.image).labels}

    def _sheet(self, image: str, size: Size, content: bytes, record: origins.Origins) -> Sheet:
        path, warnings = self._label_file(image), list[str]()
        if len(lines_of(content, str(path))) > MOST_LABELS:
            raise unreadable(path, None, f"over {MOST_LABELS:,} labels are too many to edit. Cut the image into tiles")
        models = record.get(path.relative_to(self._folder.labels).as_posix(), {})
        labels = [replace(one, model=models.get(str(one.line))) for one in read_labels(path, content, size, warnings)]
        return Sheet(image, size, True, labels, warnings + _doubts(labels))

    def _write(self, path: Path, content: bytes | None, first: dict[Path, bytes]) -> None:
        if content is None:
            with writing(path):
                patiently(path.unlink)
            return
        if self._folder.names and not self._folder.class_list():  # LabelImg reads no label without it
            first = {**first, self._folder.labels / "classes.txt": _text(self.classes())}
        with new_folder(path.parent):
            write_atomically({**first, path: content})

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        busy = f"Another program is saving labels in {self._folder.labels}. Try again."
        with new_folder(self._folder.labels), locked(self._folder.labels / ".labels.lock", busy, wait_s=20):
            yield


def _line(label: Label | str | None, size: Size) -> str | None:
    return line_of(label, size) if isinstance(label, Label) else label


def _text(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _doubts(labels: Sequence[Label]) -> list[str]:
    doubts = []
    if len({label.rotated for label in labels}) > 1:
        doubts.append("This image has upright and rotated boxes. A YORU project takes only one kind.")
    around = enclosing_boxes(np.reshape([label.box for label in labels], (-1, 5)))
    for first, second in np.argwhere(np.triu(box_iou(around[:, None], around) >= _SAME_ANIMAL, 1))[:100].tolist():
        if polygon_iou(labels[first].box, labels[second].box) >= _SAME_ANIMAL:
            return [
                *doubts,
                f"Boxes {first + 1} and {second + 1} nearly coincide. If they show one animal, delete one.",
            ]
    return doubts
