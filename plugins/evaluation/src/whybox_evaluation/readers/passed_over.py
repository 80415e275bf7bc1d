"""Says what a folder holds that is not scored, and whether the images are those of the training."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from whybox.media import IMAGE_SUFFIXES
from whybox.text import counted
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import Folder, subfolders, walk
from whybox_evaluation.readers.splits import role_of

_COMPANIONS = (
    *(".txt", ".xml", ".json", ".yaml", ".yml", ".data", ".names", ".labels", ".cache", ".npy"),
    *(".csv", ".tsv", ".xlsx", ".md", ".html", ".log", ".pt", ".pth", ".onnx", ".py", "thumbs.db", "desktop.ini"),
)
"""Files that belong with images, and that nobody takes for one."""


def training_warnings(folder: Folder, images: Sequence[str]) -> list[str]:
    """Of scored images that belong to a training split."""
    warnings = []
    training = sorted({part for name in images for part in name.split("/")[:-1] if role_of(part) == "train"})
    if training and role_of(folder.split or "") != "train" and not folder.in_training:
        warnings.append(
            f"The images in the subfolder {training[0]} count too. If the model was trained on them, they flatter it."
        )
    if role_of(folder.split or "") == "train":
        warnings.append(
            f"These are the images of the split {folder.split}. If the model was trained on them, they flatter it."
        )
    if folder.in_training:
        shared = counted(folder.in_training, "image")
        warnings.append(f"The training split has {shared} of {folder.split} too, which flatters the model.")
    return warnings


def left_out_warnings(folder: Folder) -> list[str]:
    """Of what lies among the images. A list of images leaves the others out on purpose."""
    warnings: list[str] = []
    if folder.listed is not None:
        return warnings
    names = walk(folder.images, deep=folder.is_tree)
    if unknown := [name for name in names if not name.lower().endswith((*IMAGE_SUFFIXES, *_COMPANIONS))]:
        warnings.append(
            f"Left out, as they are not images that whybox reads: {first_few(unknown)}, in {folder.images}."
        )
    unseen = [] if folder.is_tree or folder.annotations else subfolders(folder.images)
    if below := [name for name in unseen if _has_images(folder.images / name)]:
        warnings.append(
            f"Left out, as they are subfolders: {first_few(below)}, in {folder.images}. Give each by itself."
        )
    return warnings


def split_note(folder: Folder) -> str | None:
    """Which split is scored, and which are not."""
    if folder.split is None:
        return None
    others = f" Other splits: {', '.join(folder.other_splits[:20])}." if folder.other_splits else ""
    listed = ", as its list of images has it" if folder.listed is not None else ""
    return f"The images are those of the split {folder.split}{listed}.{others}"


def _has_images(folder: Path) -> bool:
    """The plots among an evaluation's results do not count."""
    names = walk(folder, deep=True)
    return "infomation.txt" not in names and any(name.lower().endswith(tuple(IMAGE_SUFFIXES)) for name in names)
