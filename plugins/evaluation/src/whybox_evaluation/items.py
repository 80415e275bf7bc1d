"""What this plugin stores in a project, so that it can be listed, named and removed."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

import whybox
from whybox.errors import WhyboxError
from whybox.media import IMAGE_SUFFIXES
from whybox.study.kept import kept_items
from whybox_evaluation.frames_of_labels import IMPORTED
from whybox_evaluation.keeping import KIND
from whybox_evaluation.project_folders import labelled_folders
from whybox_evaluation.readers.folder import PREDICTED, subfolders, walk
from whybox_evaluation.stored_boxes import stored_paths

_OF_FIRST_RELEASE = "evaluation/results"
"""The workbench of whybox 0.1 saved a folder there for each model."""


def evaluations(project: whybox.Project) -> Iterator[whybox.Item]:
    for item in kept_items(project, KIND, "evaluation"):
        frames = []
        with contextlib.suppress(WhyboxError):  # a damaged one can still be removed
            frames = stored_paths(project.root / item.id)
        yield dataclasses.replace(item, uses=[*item.uses, *frames])
    place = project.root / _OF_FIRST_RELEASE
    for name in subfolders(place):
        yield whybox.Item.stored(project, "evaluation", place / name, detail="saved by an earlier whybox")


def robustness_tests(project: whybox.Project) -> Iterator[whybox.Item]:
    return kept_items(project, "robustness", "robustness test")


def copied_folders(project: whybox.Project) -> Iterator[whybox.Item]:
    for folder in labelled_folders(project.root):
        if folder.key.startswith(f"{IMPORTED}/"):
            yield whybox.Item.stored(
                project, "labelled folder", folder.path, detail="frames, and a copy of their labels"
            )


def frames(project: whybox.Project) -> Iterator[whybox.Item]:
    """Each goes with its labels. Those in a folder that the user has made are left alone."""
    for folder in labelled_folders(project.root):
        if not folder.is_own:
            continue
        owners = [folder.key] if folder.key.startswith(f"{IMPORTED}/") else []
        for name in walk(folder.path, deep=False):
            path = folder.path / name
            if path.suffix.lower() in IMAGE_SUFFIXES:
                beside = [path.with_name(path.stem + ending) for ending in (".txt", PREDICTED)]
                yield whybox.Item.stored(project, "frame", path, *beside, detail=folder.name, belongs_to=owners)
