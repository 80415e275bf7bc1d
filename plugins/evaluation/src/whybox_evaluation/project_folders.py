"""The folders of labelled images that a project remembers."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from whybox.errors import WhyboxError
from whybox.files import full_path, locked, new_folder, write_atomically
from whybox.progress import Progress, silent
from whybox.text import read_user_text
from whybox_evaluation.frames_of_labels import IMPORTED, import_labels, labels_without_images, needs_frames
from whybox_evaluation.inputs import Source
from whybox_evaluation.readers.folder import is_project, subfolders
from whybox_evaluation.readers.layouts import FRAMES_OF_PROJECT, open_whole

_FOR_TRAINING = "evaluation/for-training"
_OWN_NAMES = {FRAMES_OF_PROJECT: "Frames grabbed in this project", _FOR_TRAINING: "Frames chosen for training"}
_LIST = "evaluation/folders.txt"


@dataclass(frozen=True)
class ProjectFolder:
    """A folder of images, with or without labels, that a project remembers.

    Args:
        key: How the project lists it. A folder within the project is relative to it, so that the project can move.
        path: The folder, or the `data.yaml` or `config.yaml` that describes it.
    """

    key: str
    path: Path

    @property
    def name(self) -> str:
        """A short name to show."""
        return folder_name(self.key)

    @property
    def is_own(self) -> bool:
        """Whether whybox has made it."""
        return self.key in _OWN_NAMES or self.key.startswith(f"{IMPORTED}/")

    @property
    def is_for_training(self) -> bool:
        """Whether it is the project's folder for the frames that a model finds hard. They are no fair sample."""
        return self.key == _FOR_TRAINING

    def counts(self) -> tuple[int, int]:
        """How many images it has, and how many of them are labelled or marked as showing no animal."""
        if self.is_own and not self.path.exists():
            return 0, 0
        folder = open_whole(self.path)
        images = folder.image_files().keys()
        labels = {stem for suffix in (".txt", ".xml", ".json") for stem in folder.files(folder.labels, suffix)}
        return len(images), len(images if folder.annotations else images & labels)


def labelled_folders(project: str | os.PathLike[str]) -> list[ProjectFolder]:
    """The folders that a project remembers.

    Args:
        project: The project's folder.

    Returns:
        First its own for grabbed frames, and last its own for training. These two may not exist yet.
    """
    root = full_path(project)
    # A removed copy stays on the list, so that it comes back with Undo.
    copies = {f"{IMPORTED}/{name}" for name in subfolders(root / IMPORTED)}
    keys = [key for key in _listed(root) if not key.startswith(f"{IMPORTED}/") or key in copies]
    return [ProjectFolder(key, root / key) for key in (FRAMES_OF_PROJECT, *keys, _FOR_TRAINING)]


def add_labelled_folder(
    project: str | os.PathLike[str], folder: str | os.PathLike[str], *, progress: Progress = silent
) -> ProjectFolder:
    """Make a project remember a folder of images.

    Args:
        project: The project's folder.
        folder: Images, or any dataset that `evaluate` takes. It may also have only YOLO labels that are named
            `<video>_<frame>.txt` after the project's videos. Those frames are then saved in the project, with a copy
            of their labels.
        progress: Called as such frames are saved.

    Returns:
        The folder. Its `path` has both images and labels.
    """
    root = full_path(project)
    path = full_path(folder)
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        path = path.parent
    if labels := labels_without_images(path):
        path = import_labels(root, labels, progress)
    elif not open_whole(path).image_files():
        raise WhyboxError(
            "missing_data", f"There are no images or labels in {path}. Give the folder that contains them."
        )
    key = key_of(root, path)
    _change_list(root, add=key)
    return ProjectFolder(key, path)


def with_frames_of_videos(folder: Source, truth: Source, progress: Progress) -> tuple[Source, Source]:
    """The images and the labels to evaluate. For labels of a project's videos, the frames are saved in the project."""
    root = full_path(folder)
    labels = labels_without_images(full_path(truth)) if is_project(root) and full_path(truth).is_dir() else None
    if labels and needs_frames(root, labels):
        return add_labelled_folder(root, truth, progress=progress).path, labels.labels
    return folder, truth


def forget_labelled_folder(project: str | os.PathLike[str], key: str) -> None:
    """Take a folder off a project's list. Its files stay as they are.

    Args:
        project: The project's folder.
        key: That of one of its `labelled_folders`.
    """
    _change_list(full_path(project), drop=key)


def key_of(root: Path, path: Path) -> str:
    """How a project stores a path. `root / key` leads back to it."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)


def folder_name(key: str) -> str:
    if key in _OWN_NAMES:
        return _OWN_NAMES[key]
    if key.startswith(f"{IMPORTED}/"):
        return f"{Path(key).name} (a copy in this project)"
    return "/".join(Path(key).parts[-2:]).lstrip("/\\")


def _listed(root: Path) -> list[str]:
    path = root / _LIST
    lines = read_user_text(path).splitlines() if path.is_file() else []
    return [key for key in dict.fromkeys(lines) if key and key not in _OWN_NAMES]


def _change_list(root: Path, *, add: str = "", drop: str = "") -> None:
    path = root / _LIST
    busy = f"Another whybox is changing {path}. Try again."
    with new_folder(path.parent), locked(path.with_name(".folders.lock"), busy, wait_s=20):
        keys = [key for key in dict.fromkeys([*_listed(root), add]) if key not in ("", drop, *_OWN_NAMES)]
        write_atomically({path: "".join(f"{key}\n" for key in keys).encode()})
