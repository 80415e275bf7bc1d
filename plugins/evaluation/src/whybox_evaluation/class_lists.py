"""What the class numbers of the labels and of the predictions mean, from whichever files list the names."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whybox.errors import Remedy, WhyboxError
from whybox.text import encoding_hint
from whybox_evaluation.class_names import Names, match_classes, tidied
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.readers import coco, first_few

if TYPE_CHECKING:
    from whybox_evaluation.readers.folder import Folder


class ClassList(NamedTuple):
    """Class names by id, and where they are from."""

    origin: str
    names: dict[int, str]


NO_LIST = ClassList("", {})


def read_class_list(path: Path) -> ClassList:
    """From a data.yaml, from the categories of a JSON file, or from a file with one name on each line."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        from whybox_evaluation.readers.descriptions import read_description

        names = read_description(path).names
    elif suffix == ".json":
        names = dict(enumerate(coco.read_categories(path)))
    else:
        from whybox_evaluation.readers.yolo import read_classes

        names = read_classes(path)
    return ClassList(str(path), tidied(names))


def given_class_list(path: Path) -> ClassList:
    """A file that the user names must have names."""
    listed = read_class_list(path)
    if not listed.names:
        raise WhyboxError("missing_data", f"{path} lists no classes. Write one name on each line.")
    return listed


def list_of_folder(folder: Folder) -> ClassList:
    """A dataset's data.yaml and its classes.txt must agree. A YORU config has the order of the model instead."""
    path = folder.class_list()
    listed = read_class_list(path) if path else NO_LIST
    described = ClassList(str(folder.description), tidied(folder.names))
    if not listed.names:
        return described
    if folder.is_yoru or not described.names:
        return listed
    matches = match_classes(listed.names, described.names)
    if moved := [listed.names[key] for key, other in matches.items() if key != other]:
        raise WhyboxError(
            "missing_data",
            f"{listed.origin} and {described.origin} give different ids to {first_few(moved)}.",
            Remedy("Give the one that the labels follow as {--classes}.", action="remove_class_list"),
        )
    return described._replace(names=listed.names | described.names)


@dataclass(frozen=True)
class Renumbered:
    """Labels with the class ids of the model."""

    boxes: Boxes
    unlisted: dict[int, str]
    """The classes of the labels that the model lacks."""
    by_name: bool
    """Whether names, and not only places in the lists, have paired the classes."""


def in_model_order(boxes: Boxes, of_labels: ClassList, of_model: ClassList, warnings: list[str]) -> Renumbered:
    """Where no class has moved, two with other names in the same place are taken for one that was renamed."""
    names = _split_if_one_line(of_labels.names, of_model.names)
    matches = match_classes(names, of_model.names)
    if len(matches) < max(len(names), len(of_model.names)):
        hint = encoding_hint(*set(names.values()) ^ set(of_model.names.values()))
        warnings.append(
            f"{of_labels.origin} has the classes {first_few(names.values())}, and {of_model.origin} has "
            f"{first_few(of_model.names.values())}. The names are those of {of_model.origin}.{hint}"
        )
    unmatched = {key: name for key, name in names.items() if key not in matches}
    if all(key == other for key, other in matches.items()):
        return Renumbered(boxes, unmatched, by_name=not unmatched.keys() & of_model.names)
    boxes, unlisted = renumbered(boxes, matches, names, max(of_model.names) + 1)
    return Renumbered(boxes, unlisted, by_name=True)


def renumbered(boxes: Boxes, matches: dict[int, int], names: Names, first_free: int) -> tuple[Boxes, dict[int, str]]:
    """The boxes with their matched ids. Those without a match get new ones, whose names are given too."""
    used, index_in_used = np.unique(boxes.class_id, return_inverse=True)
    ids = {key: matches.get(key, first_free + rank) for rank, key in enumerate(used.tolist())}
    unlisted = {new: names.get(key, str(key)) for key, new in ids.items() if key not in matches}
    return replace(boxes, class_id=np.array(list(ids.values()), np.int64)[index_in_used]), unlisted


def _split_if_one_line(names: dict[int, str], known: Names) -> dict[int, str]:
    """A list that was typed as `solo, pair` is no single name if the model has both."""
    if len(names) != 1 or match_classes(names, known):
        return names
    (line,) = names.values()
    parts = tidied(dict(enumerate(re.split("[,;]", line))))
    return parts if parts and len(match_classes(parts, known)) == len(parts) else names
