"""Which label file belongs to each image of a folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from whybox.errors import Remedy, WhyboxError
from whybox_evaluation.readers import Unlabelled, first_few
from whybox_evaluation.readers.folder import PREDICTED, Folder


@dataclass(frozen=True)
class LabelFiles:
    """The images to evaluate. Each list has one entry for each."""

    images: list[str]
    """Their names, or those of their label files without the ending if the folder has no images."""
    paths: list[Path | None]
    labels: list[str | None]
    """The label files' paths within their folder."""
    is_voc: bool


def find_label_files(folder: Folder, place: Path, unlabelled: Unlabelled, warnings: list[str]) -> LabelFiles:
    """Pair a folder's images with the labels in `place`. Of YOLO and VOC, the format that more images have counts."""
    images = folder.image_files()
    yolo = {stem: name for stem, name in folder.files(place, ".txt").items() if _is_labels(stem, images)}
    voc = folder.files(place, ".xml")
    is_voc = len(voc.keys() & (images or voc)) > len(yolo.keys() & (images or yolo))
    labels = voc if is_voc else yolo
    other_format = yolo if is_voc else voc
    stems = list(images) or sorted({*labels, *folder.files(place, PREDICTED)})
    if not stems:
        raise WhyboxError(
            "missing_data", f"There are no images or labels in {folder.images}. Give the folder that holds them."
        )

    missing = [stem for stem in stems if stem not in labels]
    if unlabelled == "skip" and 0 < len(missing) < len(stems):
        warnings.append(f"{len(missing)} of {len(stems)} images have no labels yet, and are left out.")
        stems = [stem for stem in stems if stem in labels]
    elif missing and unlabelled != "allow":
        example = missing[0] + (".xml" if is_voc else ".txt")
        raise WhyboxError(
            "missing_data",
            f"No label file in {place} for {first_few(images.get(stem, stem) for stem in missing)} "
            f"(such as {example}). Label each image; an empty file means no objects.",
            Remedy(
                "If images without a file show no objects, add {--allow-unlabelled}. "
                "To leave them out, add {--skip-unlabelled}.",
            ),
        )

    names = [images.get(stem, stem) for stem in stems]
    if strays := [labels[stem] for stem in sorted(labels.keys() - set(stems))]:
        warnings.append(f"Left out, as no image has their name: {first_few(strays)}, in {place}.")
    if unread := [other_format[stem] for stem in stems if stem in other_format]:
        warnings.append(f"{place} has labels in two formats. These are not read: {first_few(unread)}.")
    if any(name.startswith("train/") for name in names):
        warnings.append(f"The images in {folder.images / 'train'} count too. Give a subfolder, such as val.")
    paths = [folder.images / name if images else None for name in names]
    return LabelFiles(names, paths, [labels.get(stem) for stem in stems], is_voc)


def _is_labels(stem: str, images: dict[str, str]) -> bool:
    """Whether a `.txt` file is neither the class list nor an image's predictions."""
    is_class_list = stem.lower().rpartition("/")[2] == "classes"
    is_predictions = stem not in images and stem.lower().endswith("_yolo")
    return not (is_class_list or is_predictions)
