"""Which label file belongs to each image of a folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from whybox.errors import Message, Remedy, WhyboxError
from whybox_evaluation.chosen_frames import chosen_among
from whybox_evaluation.readers import Unlabelled, first_few
from whybox_evaluation.readers.folder import PREDICTED, Folder, name_key, nothing_in
from whybox_evaluation.readers.formats import is_labelme


@dataclass(frozen=True)
class LabelFiles:
    """The images to evaluate. Each list has one entry for each."""

    images: list[str]
    """Their names, or those of their label files without the ending if the folder has no images."""
    paths: list[Path | None]
    labels: list[str | None]
    """The label files' paths within their folder."""
    suffix: str
    """`.txt` for YOLO, `.xml` for VOC, or `.json` for LabelMe."""


def find_label_files(
    folder: Folder, place: Path, unlabelled: Unlabelled, warnings: list[str], *, with_chosen: bool = True
) -> LabelFiles:
    """Pair a folder's images with the labels in `place`. The format that most images have counts.

    Without `with_chosen`, the frames that a model chose need no labels, since they are set aside afterwards.
    """
    images = folder.image_files()
    formats = {suffix: folder.files(place, suffix) for suffix in (".txt", ".xml", ".json")}
    formats[".txt"] = {stem: name for stem, name in formats[".txt"].items() if _is_labels(stem, images)}
    formats[".json"] = _labelme_files(place, formats[".json"], images)
    suffix = max(formats, key=lambda suffix: len(formats[suffix].keys() & (images or formats[suffix])))
    labels = formats.pop(suffix)
    listed = set(map(name_key, folder.listed or ()))
    if images and (absent := sorted(listed - images.keys())):
        raise WhyboxError(
            "missing_data",
            f"The split {folder.split} lists images that are not in {folder.images}: {first_few(absent)}. "
            "Put them there, or take them off the list.",
        )
    stems = list(images) or sorted({*listed, *labels, *folder.files(place, PREDICTED)})
    if not stems:
        raise nothing_in(folder.images, "images or labels")

    missing = [stem for stem in stems if stem not in labels]
    if missing and images and not with_chosen:
        chosen = {stems[number] for number in chosen_among([folder.images / name for name in images.values()])}
        missing = missing if len(chosen) == len(stems) else [stem for stem in missing if stem not in chosen]
    if unlabelled == "refuse":
        _refuse_mixed(place, [others[stem] for others in formats.values() for stem in missing if stem in others])
    are_backgrounds = folder.description and not folder.is_yoru and suffix == ".txt" and len(missing) < len(stems)
    if missing and are_backgrounds and unlabelled == "refuse":
        shown = first_few(images.get(stem, stem) for stem in missing)
        cause = (
            f"{len(missing)} of {len(stems)} images have no label file ({shown}). As in training, they show no objects."
        )
        warnings.append(Message(cause, Remedy("If they are not labelled yet, add {--skip-unlabelled}.")))
    elif missing:
        shown = first_few(images.get(stem, stem) for stem in missing)
        problem = (
            f"No label file in {place} for {shown} (such as {missing[0]}{suffix}). "
            "Label each image; an empty file means no objects."
        )
        if leaves_out(len(missing), len(stems), unlabelled, problem, warnings):
            stems = [stem for stem in stems if stem in labels]

    names = [images.get(stem, stem) for stem in stems]
    if strays := [labels[stem] for stem in sorted(labels.keys() - set(stems))]:
        warnings.append(f"Left out, as no image has their name: {first_few(strays)}, in {place}.")
    if unread := [others[stem] for others in formats.values() for stem in stems if stem in others]:
        warnings.append(f"{place} has labels in two formats. These are not read: {first_few(unread)}.")
    paths = [folder.images / name if images else None for name in names]
    return LabelFiles(names, paths, [labels.get(stem) for stem in stems], suffix)


def _refuse_mixed(place: Path, unread: list[str]) -> None:
    """An image whose only labels are in another format must not pass for one without objects."""
    if unread:
        problem = f"{place} has labels in two formats. Some images have only the rarer one: {first_few(unread)}."
        remedy = Remedy(
            "Export all labels in one format, or leave those images out with {--skip-unlabelled}. "
            "If these files are no labels and the images show no objects, add {--allow-unlabelled}."
        )
        raise WhyboxError("missing_data", problem, remedy)


def leaves_out(missing: int, images: int, unlabelled: Unlabelled, problem: str, warnings: list[str]) -> bool:
    """Whether the images without labels are left out. If they are not allowed either, `problem` is raised."""
    if unlabelled == "skip" and missing < images:
        warnings.append(f"{missing} of {images} images have no labels yet, and are left out.")
        return True
    if unlabelled == "allow":
        return False
    remedy = Remedy(
        "If images without a file show no objects, add {--allow-unlabelled}. "
        "To leave them out, add {--skip-unlabelled}."
    )
    raise WhyboxError("missing_data", problem, remedy)


def _labelme_files(place: Path, files: dict[str, str], images: dict[str, str]) -> dict[str, str]:
    """Cameras and other programs put JSON files beside images too. Among LabelMe's, a damaged one still counts."""
    own = {stem for stem, name in files.items() if is_labelme(place / name)}
    return {stem: name for stem, name in files.items() if stem in own or (own and stem in images)}


def _is_labels(stem: str, images: dict[str, str]) -> bool:
    """Whether a `.txt` file is not the class list, a README or an image's predictions."""
    name = stem.lower().rpartition("/")[2]
    is_class_list = name == "classes" or (stem not in images and name.startswith("readme"))
    is_predictions = stem not in images and stem.lower().endswith("_yolo")
    return not (is_class_list or is_predictions)
