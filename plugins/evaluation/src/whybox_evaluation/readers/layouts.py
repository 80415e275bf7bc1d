"""Recognises how a dataset is laid out, and opens one of its splits."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import expand_home
from whybox.media import IMAGE_SUFFIXES
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.annotation_files import annotation_splits, find_annotation_files
from whybox_evaluation.readers.descriptions import (
    YAML,
    Description,
    find_descriptions,
    only_description,
    read_description,
    read_voc_split,
    voc_splits,
)
from whybox_evaluation.readers.folder import TREES, Folder, subfolders, walk
from whybox_evaluation.readers.splits import EVERY_SPLIT, are_splits, choose_split, role_of

FRAMES_OF_PROJECT = "evaluation/data"
_Splits = Mapping[str, Callable[[], Folder]]
"""Each split is opened only when it is needed, so a missing one does not stop the others."""


def open_folder(source: str | os.PathLike[str], split: str | None = None) -> Folder:
    """One split of a dataset, which is given by its folder or by the file that describes it."""
    path = _existing(source)
    found = _in_folder(path, split) if path.is_dir() else _in_file(path, split)
    if isinstance(found, Folder):
        return _as_it_is(found, path, split)
    name = choose_split(found, split, path)
    others = tuple(other for other in found if other != name)
    folder = replace(found[name](), split=name, other_splits=others)
    return replace(folder, in_training=_shared_with_training(folder, found))


def open_whole(source: str | os.PathLike[str], *, images_only: bool = False) -> Folder:
    """As `open_folder`, but a tree comes with all its splits. For labelling, or for labels that lie elsewhere."""
    path = _existing(source)
    if path.is_dir() and not (path / "project.json").is_file():
        tree = None if _has_labelled_image(path) else _tree_around(path)
        if tree and (images_only or tree.labels.is_dir()):
            return _described(tree)
        if images_only and not tree and (_has_image(path) or not subfolders(path)):
            return _described(Folder(path, path))
    return open_folder(source)


def _existing(source: str | os.PathLike[str]) -> Path:
    # Not `full_path`: a link to a folder keeps its place in the tree.
    path = Path(os.path.abspath(expand_home(source)))  # noqa: PTH100
    with reading(source):
        path.stat()
    return path


def _as_it_is(folder: Folder, path: Path, split: str | None) -> Folder:
    """A folder without splits may itself be one, as `valid/images` is."""
    names = [place.name for place in folder.surroundings() if role_of(place.name)]
    own = names[0] if names else None
    if split in (None, EVERY_SPLIT):
        return replace(folder, split=own)
    if own is None:
        raise WhyboxError("invalid_config", f"{path} has no splits.", Remedy("Drop {--split}."))
    return replace(folder, split=choose_split([own], split, path))


def _in_file(path: Path, split: str | None) -> Folder | _Splits:
    suffix = path.suffix.lower()
    if suffix in (*YAML, ".data"):
        return _from_description(read_description(path), split, own_first=False)
    if suffix in (".json", ".xml"):
        return _from_annotations([path])
    advice = "Unpack it, and give its folder." if suffix == ".zip" else "Give the folder that contains the dataset."
    raise WhyboxError("invalid_config", f"{path} is not a folder, a data.yaml or a file of labels. {advice}")


def _in_folder(path: Path, split: str | None) -> Folder | _Splits:
    is_flat = _has_labelled_image(path)
    if not is_flat and (path / "project.json").is_file() and (path / FRAMES_OF_PROJECT).is_dir():
        return _in_folder(path / FRAMES_OF_PROJECT, split)
    tree = None if is_flat else _tree_around(path)
    if tree and split == EVERY_SPLIT:
        return _described(tree)
    if described := find_descriptions(path):
        description = only_description(described, for_splits=not is_flat)
        if _leads_somewhere(description):
            return _from_description(description, split, own_first=True)
    if is_flat:
        return _described(Folder(path, path))
    if not (tree and tree.labels.is_dir()) and (files := find_annotation_files(path)):
        return _from_annotations(files)
    if tree:
        return _splits_of_tree(_described(tree))
    names = subfolders(path)
    if not _has_image(path) and (are_splits(names) or names == ["test"]):
        return {name: partial(open_folder, path / name) for name in names if role_of(name)}
    return _described(Folder(path, path))


def _leads_somewhere(description: Description) -> bool:
    """Whether any split is found within the description's folder, or that folder has nothing else to go by."""
    here = description.path.parent
    for name in description.entries:
        with contextlib.suppress(WhyboxError):
            if description.folder(name, own_first=True).images.is_relative_to(here):
                return True
    return not (_has_image(here) or _tree_around(here) or are_splits(subfolders(here)))


def _from_description(description: Description, split: str | None, *, own_first: bool) -> Folder | _Splits:
    """A YORU project keeps images for evaluation apart from the splits of its training."""
    path = description.path
    config = description.config
    if config and split is None:
        named = config.locate("evaluate_data_dir")
        places = [named] if named else sorted(path.parent.glob("model_evaluation*/data"))
        if len(places) == 1:
            folder = description.applied_to(open_whole(places[0]))
            return replace(folder, train=config.locate("train"), is_yoru=True)
        if places or config.values.get("evaluate_data_dir"):
            found = f"several evaluation folders ({first_few(places)})" if places else "no evaluation folder"
            raise WhyboxError("missing_data", f"The project of {path} has {found}. Give the folder of labelled images.")
    if not description.entries:
        raise WhyboxError("missing_data", f"{path} names no images under val. Give the folder of labelled images.")
    return {name: partial(description.folder, name, own_first=own_first) for name in description.entries}


def _from_annotations(files: list[Path]) -> Folder | _Splits:
    folders = annotation_splits(files)
    if len(folders) == 1 and not role_of(next(iter(folders))):
        return next(iter(folders.values()))
    return {name: partial(folders.__getitem__, name) for name in folders}


def _splits_of_tree(tree: Folder) -> Folder | _Splits:
    def below(name: str) -> Folder:
        return replace(tree, images=tree.images / name, labels=tree.labels / name)

    def listed_in(file: Path) -> Folder:
        return replace(tree, listed=read_voc_split(file))

    if lists := voc_splits(tree.images.parent):
        return {name: partial(listed_in, file) for name, file in lists.items()}
    names = subfolders(tree.images) or subfolders(tree.labels)
    if are_splits(names) and not _has_image(tree.images):
        return {name: partial(below, name) for name in names}
    return tree


def _described(folder: Folder) -> Folder:
    """With the class names and the keypoints of a data.yaml that lies in its dataset."""
    for place in folder.surroundings():
        if files := find_descriptions(place):
            return only_description(files, for_splits=False).applied_to(folder)
    return folder


def _shared_with_training(folder: Folder, splits: _Splits) -> int:
    """How many images of a split a description lists for training too."""
    if not (folder.description or folder.listed) or role_of(folder.split or "") == "train":
        return 0
    for name, opened in splits.items():
        if name.casefold() in ("train", "training"):
            with contextlib.suppress(WhyboxError):  # the training images need not be at hand
                training = opened()
                if folder.images.is_relative_to(training.images) or training.images.is_relative_to(folder.images):
                    return len(_image_places(folder) & _image_places(training))
    return 0


def _image_places(folder: Folder) -> set[str]:
    return {f"{folder.images.as_posix()}/{stem}" for stem in folder.listed or folder.image_files()}


def _has_image(folder: Path) -> bool:
    return any(name.lower().endswith(tuple(IMAGE_SUFFIXES)) for name in walk(folder, deep=False))


def _has_labelled_image(folder: Path) -> bool:
    files = [name.lower().rpartition(".") for name in walk(folder, deep=False)]
    labelled = {stem for stem, _, suffix in files if suffix in ("txt", "xml", "json")}
    return any(stem in labelled and f".{suffix}" in IMAGE_SUFFIXES for stem, _, suffix in files)


def _tree_around(path: Path) -> Folder | None:
    """The twin folders of images and labels, if `path` is their root or lies in one of them."""
    for root in (path, *path.parents[:3]):
        is_root = root == path
        below = path.relative_to(root).parts
        for twins in TREES.items():
            if not is_root and below[0] not in twins:
                continue
            images, labels = (root.joinpath(twin, *below[1:]) for twin in twins)
            if images.is_dir() or (is_root and labels.is_dir()):
                return Folder(images, labels)
    return None
