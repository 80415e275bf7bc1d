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
from whybox.errors import Remedy, WhyboxError, reading
from whybox.media import IMAGE_SUFFIXES, open_media
from whybox_evaluation.readers import first_few

PREDICTED = "_yolo.txt"
_FRAMES_OF_PROJECT = "evaluation/data"
_TREES = {"images": "labels", "JPEGImages": "Annotations"}


@dataclass(frozen=True)
class Folder:
    """`images` and `labels` are one folder, or twins in a tree, whose subfolders count too."""

    images: Path
    labels: Path
    names: dict[int, str] = field(default_factory=dict)
    train: Path | None = None
    """The class names and training images that a YORU config gives."""

    @property
    def is_tree(self) -> bool:
        return self.images != self.labels

    def files(self, folder: Path, *endings: str) -> dict[str, str]:
        return list_files(folder, endings, deep=self.is_tree)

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
        """The whybox project that the images lie in. Other programs have a project.json too, but no events.csv."""
        for place in (self.images, *self.images.parents):
            if all(os.path.isfile(place / name) for name in ("project.json", "events.csv")):  # noqa: PTH113 - never raises
                return place
        return None

    def class_list(self) -> Path | None:
        places = [self.labels, self.images]
        if self.is_tree:
            root = Path(os.path.commonpath(places))
            places += [parent for parent in self.labels.parents if parent.is_relative_to(root)]
        for place in places:
            for name in ("classes.txt", "classes.TXT", "Classes.txt", "CLASSES.TXT"):
                if (place / name).is_file():
                    return place / name
        return None


def open_folder(source: str | os.PathLike[str]) -> Folder:
    """A flat folder, any level of an `images` and `labels` tree, a project, or a YORU project's `config.yaml`."""
    # Not `full_path`: a link to a folder keeps its place in the tree.
    path = Path(os.path.abspath(os.path.expanduser(source)))  # noqa: PTH100, PTH111 - Path's raises on "~a"
    with reading(source):
        path.stat()
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return _from_config(path)
    if not path.is_dir():
        remedy = Remedy("Give a COCO file with {--truth}.")
        raise WhyboxError("invalid_config", f"{source} is not a folder or a config.yaml.", remedy)
    if _has_labelled_image(path):
        return Folder(path, path)
    if (path / "project.json").is_file() and (path / _FRAMES_OF_PROJECT).is_dir():
        return open_folder(path / _FRAMES_OF_PROJECT)
    return _tree_around(path) or Folder(path, path)


def _has_labelled_image(folder: Path) -> bool:
    files = [name.lower().rpartition(".") for name in walk(folder, deep=False)]
    labelled = {stem for stem, _, suffix in files if suffix in ("txt", "xml")}
    return any(stem in labelled and f".{suffix}" in IMAGE_SUFFIXES for stem, _, suffix in files)


def _tree_around(path: Path) -> Folder | None:
    """The twin folders of images and labels, if `path` is their root or lies in one of them."""
    for root in (path, *path.parents[:3]):
        is_root = root == path
        below = path.relative_to(root).parts
        for twins in _TREES.items():
            if not is_root and below[0] not in twins:
                continue
            images, labels = (root.joinpath(twin, *below[1:]) for twin in twins)
            if images.is_dir() or (is_root and labels.is_dir()):
                return Folder(images, labels)
    return None


def _from_config(path: Path) -> Folder:
    from whybox.store.yoru_config import read_yoru_config  # it loads pydantic

    config = read_yoru_config(path)
    named = config.locate("evaluate_data_dir")
    places = [named] if named else sorted(path.parent.glob("model_evaluation*/data"))
    if len(places) != 1:
        found = f"several evaluation folders ({first_few(places)})" if places else "no evaluation folder"
        raise WhyboxError("missing_data", f"The project of {path} has {found}. Give the folder of labelled images.")
    folder = open_folder(places[0])
    return Folder(folder.images, folder.labels, config.class_names, config.locate("train"))


def name_key(stem: str) -> str:
    """macOS writes the accents in a file's name as separate characters."""
    return unicodedata.normalize("NFC", stem)


def walk(folder: Path, *, deep: bool) -> list[str]:
    """The sorted paths within `folder` of the files that are not hidden."""
    if not folder.is_dir():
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
    stem = stem_of(image)
    video, _, number = stem.rpartition("_")
    if video and number.isdecimal() and len(number) < 19:
        return video, int(number)
    return stem, None


def read_image(path: Path) -> Image:
    with open_media(path) as media:
        return media.read(0).pixels


def image_sizes(paths: Sequence[Path]) -> list[tuple[int, int]]:
    """Widths and heights as OpenCV decodes them. The header tells, unless a tag may turn the image."""
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    def size(path: Path) -> tuple[int, int]:
        with reading(path), path.open("rb") as file, contextlib.suppress(OSError, SyntaxError, ValueError):
            header = PngImageFile(file) if path.suffix.lower() == ".png" else JpegImageFile(file)
            if "exif" not in header.info:
                return header.size
        with open_media(path) as media:
            return media.width, media.height

    return [size(path) for path in paths]
