"""Where a folder keeps its images, labels, predictions and class names."""

from __future__ import annotations

import contextlib
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whybox.arrays import Image
from whybox.errors import WhyboxError, reading
from whybox.media import IMAGE_SUFFIXES, GivenLevels, open_media, open_still
from whybox_evaluation.readers import first_few, video_and_frame
from whybox_evaluation.readers.splits import role_of

PREDICTED = "_yolo.txt"
TREES = {"images": "labels", "JPEGImages": "Annotations"}
_CLASS_LISTS = ("classes.txt", "classes.TXT", "Classes.txt", "CLASSES.TXT", "obj.names", "_darknet.labels")


@dataclass(frozen=True)
class Folder:
    """`images` and `labels` are one folder, or twins in a tree, whose subfolders count too."""

    images: Path
    labels: Path
    deep: bool = False
    """Whether subfolders count although it is no tree."""
    listed: frozenset[str] | None = None
    """The stems of the images that count, if a list names them."""
    annotations: Path | None = None
    """A file with the labels of all images."""
    subset: str | None = None
    """The part of that file that counts."""
    is_shared: bool = False
    """Whether the images of other splits lie among them."""
    split: str | None = None
    other_splits: tuple[str, ...] = ()
    in_training: int = 0
    """How many of the images are in the training split too."""
    description: Path | None = None
    """The data.yaml or YORU config that gives the rest."""
    names: dict[int, str] = field(default_factory=dict)
    keypoints: tuple[int, int] | None = None
    shape: str | None = None
    is_yoru: bool = False
    train: Path | None = None

    @property
    def is_tree(self) -> bool:
        return self.deep or self.images != self.labels

    def files(self, folder: Path, *endings: str) -> dict[str, str]:
        if self.listed is None:
            return list_files(folder, endings, deep=self.is_tree)
        # Listed images may lie in several trees, each with its own labels.
        has_twins = folder == self.labels == self.images and endings == (".txt",)
        files = {}
        for parent in sorted({stem.rpartition("/")[0] for stem in self.listed}):
            place = label_folder(folder / parent) if has_twins else folder / parent
            within = Path(os.path.relpath(place, folder)).parts
            for stem, name in list_files(place, endings).items():
                files[name_key(f"{parent}/{stem}" if parent else stem)] = "/".join((*within, name))
        return {stem: files[stem] for stem in sorted(files.keys() & map(name_key, self.listed), key=files.__getitem__)}

    def surroundings(self) -> list[Path]:
        """The folders of the dataset that hold these images and labels, the nearest first."""
        places = [self.labels, self.images]
        root = Path(os.path.commonpath(places))
        places += [parent for parent in self.labels.parents if parent.is_relative_to(root)]
        while root.name in TREES or role_of(root.name):
            root = root.parent
            places.append(root)
        return list(dict.fromkeys(places))

    def image_files(self) -> dict[str, str]:
        """The images' paths within `images`, sorted, by the stem that their labels have."""
        files = self.files(self.images, *IMAGE_SUFFIXES)
        for stem, name in files.items():
            if Path(stem).name.lower() == "classes" or (stem.endswith("_yolo") and stem[:-5] in files):
                raise WhyboxError(
                    "missing_data",
                    f"The labels of {self.images / name} would be the class list or another image's predictions. "
                    "Rename the image and its label file.",
                )
        return files

    def project(self) -> Path | None:
        """The whybox project that the images lie in."""
        return next(filter(is_project, (self.images, *self.images.parents)), None)

    def class_list(self) -> Path | None:
        for place in self.surroundings():
            for name in _CLASS_LISTS:
                if (place / name).is_file():
                    return place / name
        return None


def is_project(folder: Path) -> bool:
    """Other programs have a project.json too, but no events.csv."""
    return all(os.path.isfile(folder / name) for name in ("project.json", "events.csv"))  # noqa: PTH113 - never raises


def label_folder(images: Path) -> Path:
    """As in Ultralytics, the last `images` in the path becomes `labels`. Without such a twin, they lie together."""
    for place in (images, *images.parents):
        if place.name == "images":
            twin = place.with_name("labels") / images.relative_to(place)
            return twin if os.path.isdir(twin) else images  # noqa: PTH112 - never raises
    return images


def subfolders(folder: Path) -> list[str]:
    """The sorted names of those that are not hidden."""
    if not folder.is_dir():
        return []
    with reading(folder), os.scandir(folder) as entries:
        return sorted(
            entry.name for entry in entries if entry.is_dir() and not entry.name.startswith((".", "__MACOSX"))
        )


def nothing_in(folder: Path, wanted: str) -> WhyboxError:
    """The error for a folder without the `wanted` files. They often lie one level down, as after unpacking a zip."""
    below = subfolders(folder)
    hint = f" It has the subfolders {first_few(below)}." if below else ""
    return WhyboxError("missing_data", f"There are no {wanted} in {folder}. Give the folder that contains them.{hint}")


def name_key(stem: str) -> str:
    """macOS writes the accents in a file's name as separate characters."""
    return unicodedata.normalize("NFC", stem)


def walk(folder: Path, *, deep: bool) -> list[str]:
    """The sorted paths within `folder` of the files that are not hidden."""
    if not os.path.isdir(folder):  # noqa: PTH112 - never raises
        return []
    names = []
    with reading(folder), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                names.append(entry.name)
            elif deep:
                names += [f"{entry.name}/{name}" for name in walk(Path(entry.path), deep=True)]
    return sorted(names)


def list_files(folder: Path, endings: Collection[str], *, deep: bool = False) -> dict[str, str]:
    """The files with one of some endings, in any letter case, by what comes before the ending."""
    files: dict[str, str] = {}
    endings = tuple(endings)
    for name in walk(folder, deep=deep):
        if not name.lower().endswith(endings):
            continue
        stem = name_key(name[: -len(PREDICTED)] if endings == (PREDICTED,) else name.rpartition(".")[0])
        if files.setdefault(stem, name) != name:
            raise WhyboxError(
                "missing_data",
                f"{folder / files[stem]} and {name} would count as one, since labels go by the name without its "
                "ending. Rename or remove one.",
            )
    return files


def stem_of(image: str) -> str:
    """An image's name without its ending, if it has one."""
    stem, dot, suffix = image.rpartition(".")
    return name_key(stem if (dot + suffix).lower() in IMAGE_SUFFIXES else image)


def in_reading_order(names: Collection[str]) -> list[str]:
    """Sorted, with numbers by their value."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def frame_of(image: str) -> tuple[str, int | None]:
    """The video and the frame number in a name of the form `<video>_<frame>`."""
    return video_and_frame(name_key(image)) or (stem_of(image), None)


def read_image(path: Path, levels: GivenLevels = None) -> Image:
    """By default, images of more than 8 bits share the levels of their folder."""
    return open_still(path, levels, whole_folder=True).read(0).pixels


def image_sizes(paths: Sequence[Path]) -> list[tuple[int, int]]:
    """Widths and heights as OpenCV decodes them. The header tells, unless a tag may turn the image."""
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    def size(path: Path) -> tuple[int, int]:
        with reading(path), path.open("rb") as file, contextlib.suppress(OSError, SyntaxError, ValueError):
            header = PngImageFile(file) if path.suffix.lower() == ".png" else JpegImageFile(file)
            if "exif" not in header.info:
                return header.size
        with open_media(path, levels="opencv") as media:
            return media.width, media.height

    return [size(path) for path in paths]
