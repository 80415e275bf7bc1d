"""The files that describe a YOLO dataset: Ultralytics' `data.yaml`, Darknet's `obj.data`, and their lists of images.

Only paths and names are taken from them. A `download` entry is never looked at.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from whybox.errors import Remedy, WhyboxError
from whybox.media import IMAGE_SUFFIXES
from whybox.text import read_user_text
from whybox_evaluation.readers import brief, first_few, read_at_most, unreadable
from whybox_evaluation.readers.folder import Folder, label_folder, list_files, stem_of, walk
from whybox_evaluation.readers.splits import role_of

if TYPE_CHECKING:
    from whybox.store.yoru_config import YoruConfig

YAML = (".yaml", ".yml")
_USUAL_NAMES = ("data.yaml", "dataset.yaml", "data.yml", "dataset.yml")
_MOST_ENTRIES = 1000
_LONGEST_PATH = 4096
_SHAPES = {"obb": "rotated", "segment": "polygon", "pose": "pose"}


@dataclass(frozen=True)
class Description:
    """`entries` has each split's folders or lists of images, as they are written."""

    path: Path
    entries: dict[str, list[str]]
    root: str = ""
    names: dict[int, str] = field(default_factory=dict)
    keypoints: tuple[int, int] | None = None
    shape: str | None = None
    config: YoruConfig | None = None

    def applied_to(self, folder: Folder) -> Folder:
        return replace(folder, description=self.path, names=self.names, keypoints=self.keypoints, shape=self.shape)

    def folder(self, split: str, *, own_first: bool) -> Folder:
        """A split's images. With `own_first`, a copy of a dataset does not lead back to the original."""
        places = []
        for entry in self.entries[split]:
            place = _locate(entry, self._roots(own_first), self.path.parent)
            if place is None and not entry.isprintable():
                problem = f"the path of {split} has backslashes between double quotes. Put it in single quotes"
                raise unreadable(self.path, None, problem)
            if place is None:
                remedy = Remedy("Correct the path, or choose another {--split}.", action="open_split")
                problem = f"the images of {split} are not at {brief(entry)}. whybox downloads nothing"
                raise unreadable(self.path, None, problem, remedy)
            places.append(place)
        if len(places) == 1 and not places[0].is_file() and (whole := _as_one_tree(places[0])):
            return self.applied_to(whole)
        images = [image for place in places for image in self._images_at(place)]
        if not images:
            raise unreadable(self.path, None, f"{split} has no images. Correct it, or choose another split")
        root = Path(os.path.commonpath({parent for parent, _ in images}))
        prefixes = {parent: parent.relative_to(root).parts for parent, _ in images}
        listed = frozenset("/".join((*prefixes[parent], stem)) for parent, stem in images)
        return self.applied_to(Folder(root, label_folder(root), listed=listed))

    def _roots(self, own_first: bool) -> list[Path]:
        """Ultralytics looks for a relative `path` in its folder `datasets`, or in the working folder."""
        here = self.path.parent
        root = PureWindowsPath(self.root).as_posix()
        named = [base / root for base in (here, here / "datasets", here.parent, here.parent / "datasets", Path.cwd())]
        if root == ".":
            return [here]
        return [here, *named] if own_first else [*named, here]

    def _images_at(self, place: Path) -> Iterator[tuple[Path, str]]:
        """The folder and the stem of each image in a folder or a list."""
        if not place.is_file():
            yield from ((place, stem) for stem in Folder(place, place, deep=True).image_files())
            return
        parents: dict[str, Path | None] = {}
        for number, line in enumerate(read_user_text(place).splitlines(), 1):
            parent, _, name = line.strip().strip('"').replace("\\", "/").rpartition("/")
            if not name:
                continue
            if parent not in parents:
                parents[parent] = _locate(parent, [place.parent, self.path.parent], place.parent, is_listed=True)
            found = parents[parent]
            if found is None:
                raise unreadable(place, number, f"there is no folder {brief(parent)}. Correct the path")
            yield found, stem_of(name)


def _as_one_tree(place: Path) -> Folder | None:
    """A split may name the folder above `images` and `labels`, as YORU's do. None if it holds several such pairs."""
    if label_folder(place) == place:
        images = (name for name in walk(place, deep=True) if name.lower().endswith(tuple(IMAGE_SUFFIXES)))
        parents = [place / name for name in {image.rpartition("/")[0] for image in images}]
        if any(label_folder(parent) != parent for parent in parents):
            place /= "images"
            if not all(parent.is_relative_to(place) for parent in parents):
                return None
    return Folder(place, label_folder(place), deep=True)


def _locate(entry: str, roots: Sequence[Path], here: Path, *, is_listed: bool = False) -> Path | None:
    """A path's end is tried too. It may be from another computer, or start with Roboflow's `../` or CVAT's `data/`."""
    if len(entry) > _LONGEST_PATH:
        return None
    written = PureWindowsPath(entry)
    parts = written.parts
    places = [root / written.as_posix() for root in roots]
    tails = [parts[start:] for start in range(1, len(parts))]
    # A bare `images` would be every split's.
    ends = [here.joinpath(*tail) for tail in tails if is_listed or tail != ("images",)]
    is_roboflow = parts[:1] == ("..",) and len(roots) == 1
    for place in [*ends[:1], *places, *ends] if is_roboflow else [*places, *ends]:
        place = Path(os.path.normpath(place))
        if os.path.exists(place) or os.path.isdir(label_folder(place)):  # noqa: PTH110, PTH112 - never raise
            return place
    return None


def find_descriptions(folder: Path) -> list[Path]:
    """The file in a folder that describes its dataset, or the several that may."""
    names = walk(folder, deep=False)
    usual = [name for name in names if name.lower() in (*_USUAL_NAMES, "obj.data")]
    others = [name for name in names if name.lower().endswith(YAML)]
    found = usual[:1] or [name for name in others if re.search(rb"(?m)^names *:", read_at_most(folder / name, 16))]
    return [folder / name for name in found]


def only_description(files: Sequence[Path], *, for_splits: bool) -> Description:
    """Several files will do if they agree in all that is needed of them."""
    descriptions = [read_description(file) for file in files]
    first = descriptions[0]
    for other in descriptions[1:]:
        same_labels = (other.names, other.keypoints, other.shape) == (first.names, first.keypoints, first.shape)
        same_splits = (other.entries, other.root) == (first.entries, first.root)
        if not same_labels or (for_splits and not same_splits):
            listed = first_few(file.name for file in files)
            raise WhyboxError(
                "invalid_config", f"{first.path.parent} has several datasets ({listed}). Give the file of one."
            )
    return first


def read_description(path: Path) -> Description:
    if path.suffix.lower() not in YAML:
        pairs = (line.partition("=") for line in read_user_text(path).splitlines())
        values = {key.strip(): value.strip() for key, _, value in pairs if not key.startswith("#")}
        return Description(path, _entries(path, values))
    from whybox.store.yoru_config import read_yoru_config  # it loads pydantic

    config = read_yoru_config(path, any_task=True)
    root = config.values.get("path")
    return Description(
        path,
        _entries(path, config.values),
        root if isinstance(root, str) and len(root) <= _LONGEST_PATH and root not in ("null", "~") else "",
        config.class_names,
        _keypoints(path, config.values.get("kpt_shape")),
        _SHAPES.get(config.task),
        config,
    )


def _entries(path: Path, values: Mapping[str, Any]) -> dict[str, list[str]]:
    """CVAT lets people name their splits, and lists each in a text file of that name."""
    entries = {}
    for key, value in values.items():
        if value in ("", "null", "~", []) or not (role_of(key) or value in (f"{key}.txt", f"data/{key}.txt")):
            continue
        listed = value if isinstance(value, list) else [value]
        if len(listed) > _MOST_ENTRIES or not all(isinstance(entry, str) for entry in listed):
            raise unreadable(path, None, f"{key} is not a path, or a list of up to {_MOST_ENTRIES:,} paths. Correct it")
        if key != "names":
            entries[key] = [entry.strip() for entry in listed]
    return entries


def _keypoints(path: Path, shape: object) -> tuple[int, int] | None:
    match shape:
        case None | "" | "null":
            return None
        case [str(count), "2" | "3" as numbers] if re.fullmatch(r"[1-9][0-9]{0,3}", count):
            return int(count), int(numbers)
    raise unreadable(path, None, "kpt_shape is not the number of keypoints and 2 or 3. Write it as kpt_shape: [17, 3]")


def voc_splits(root: Path) -> dict[str, Path]:
    """VOC's lists of images, without those that it keeps for each class, such as `dog_val.txt`."""
    place = root / "ImageSets" / "Main"
    lists = list_files(place, [".txt"])
    return {name: place / file for name, file in lists.items() if name.rpartition("_")[2] not in lists.keys() - {name}}


def read_voc_split(path: Path) -> frozenset[str]:
    lines = (line.strip().replace("\\", "/") for line in read_user_text(path).splitlines())
    return frozenset(stem_of(line) for line in lines if line)
