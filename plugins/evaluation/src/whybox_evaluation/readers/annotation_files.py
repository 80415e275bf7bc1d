"""Files that hold the labels of many images: which they are, and where their images lie."""

from __future__ import annotations

import html
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whybox.errors import WhyboxError
from whybox.media import IMAGE_SUFFIXES
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import Folder, name_key, stem_of, subfolders, walk
from whybox_evaluation.readers.formats import format_of
from whybox_evaluation.readers.splits import role_of

_MOST_TRIED = 30
"""A folder with more files of one ending has one for each image."""
_USUAL = re.compile(r"annotations\.xml|_annotations\.coco\.json")
_COCO_TASK = re.compile(r"^(instances|person_keypoints)_")
_UPLOAD_MARK = re.compile(r"^[0-9a-f]{8}(-|__)")
"""What Label Studio puts before the name of an uploaded file."""


def find_annotation_files(folder: Path) -> list[Path]:
    """Those in a folder, or in its `annotations`. Of COCO's files for several tasks, `instances` has every box."""
    places = [folder, *(folder / name for name in subfolders(folder) if name.lower() == "annotations")]
    files = []
    for place in places:
        names = walk(place, deep=False)
        for ending in (".json", ".xml"):
            alike = [place / name for name in names if name.lower().endswith(ending)]
            files += alike if len(alike) <= _MOST_TRIED else []
    instances = [file for file in files if file.name.startswith("instances_")]
    recognised = [file for file in files if format_of(file)]
    # A damaged export must give its error, and not make way for another split.
    usual = [file for file in files if _USUAL.fullmatch(file.name) or (recognised and role_of(file.stem))]
    if (folder / "images").is_dir():
        usual += [file for file in files if file.name == "result.json" and not recognised]
    return instances or sorted({*recognised, *usual})


def annotation_splits(files: Sequence[Path]) -> dict[str, Folder]:
    """By the name of each file, or of each subset within CVAT's file of a project."""
    folders = {}
    for file in files:
        subsets = _subsets(file)
        for name in subsets or [_COCO_TASK.sub("", file.stem)]:
            if name in folders:
                listed = first_few(file.name for file in files)
                raise WhyboxError("invalid_config", f"{file.parent} has several files of labels ({listed}). Give one.")
            root = file.parent.parent if file.parent.name.lower() == "annotations" else file.parent
            images = next(filter(os.path.isdir, (root / "images" / name, root / name, root / "images")), root)
            subset = name if subsets else None
            folders[name] = Folder(images, images, deep=images != root, annotations=file, subset=subset)
    uses = Counter(folder.images for folder in folders.values())
    return {name: replace(folder, is_shared=uses[folder.images] > 1) for name, folder in folders.items()}


def _subsets(file: Path) -> list[str]:
    if format_of(file) != "CVAT":
        return []
    from whybox_evaluation.readers.cvat import text_of

    names = re.findall(r'<image\s[^<>]*?\bsubset="([^"<>]+)"', text_of(file))
    return [html.unescape(name) for name in dict.fromkeys(names)]


def find_images(names: Sequence[str], folder: Folder) -> tuple[list[str | None], list[str]]:
    """Each image's path within the folder, and the folder's other images.

    A file of labels may name an image with folders that only a server had.
    """
    files = [name for name in walk(folder.images, deep=folder.is_tree) if name.lower().endswith(tuple(IMAGE_SUFFIXES))]
    by_key = defaultdict(list)
    for file in files:
        for key in enumerate(_keys(file)):
            by_key[key].append(file)

    def find(name: str) -> str | None:
        parts = name.split("/")
        for start in range(len(parts) if len(name) < 4096 else 0):
            tail = "/".join(parts[start:])
            if os.path.isfile(folder.images / tail):  # noqa: PTH113 - never raises
                return tail
        return next((by_key[key][0] for key in enumerate(_keys(name)) if len(by_key[key]) == 1), None)

    plain = [name.replace("\\", "/") for name in names]
    found = [find(name) for name in plain]
    uses = Counter(file for file, _ in set(zip(found, plain, strict=True)))
    found = [file if uses[file] == 1 or file == name else None for file, name in zip(found, plain, strict=True)]
    return found, [file for file in files if file not in uses]


def _keys(path: str) -> tuple[str, str, str]:
    """Ever looser forms of an image's name. Label Studio writes an underscore for a space."""
    name = name_key(path.rpartition("/")[2])
    return name, stem_of(name), _UPLOAD_MARK.sub("", stem_of(name)).replace(" ", "_")
