"""Which split of a dataset is scored."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from whybox.errors import Remedy, WhyboxError
from whybox_evaluation.readers import brief, first_few

EVERY_SPLIT = "all"
_SPLIT = re.compile(r"(?:obj_)?(train|val|test)(?:ing|id|idation|val)?[-_ ]?\d*(?:_data|_?set)?")


def role_of(name: str) -> str | None:
    """`train`, `val` or `test` for the names that exporters give to splits, such as `valid` or `train2017`."""
    match = _SPLIT.fullmatch(name.casefold())
    return match[1] if match else None


def are_splits(names: Collection[str]) -> bool:
    """Folders such as `test1` and `test2` alone are more likely experiments."""
    return any(role_of(name) in ("train", "val") for name in names)


def choose_split(names: Collection[str], wanted: str | None, dataset: Path) -> str:
    """The split that is `wanted`. By default the validation split, else the only one that is not for training."""
    if wanted is None:
        held_out = [name for name in names if role_of(name) != "train"]
        fitting = [name for name in names if role_of(name) == "val"] or held_out or list(names)
    else:
        role = role_of(wanted)
        fitting = [name for name in names if name.casefold() == wanted.casefold()]
        if not fitting and role and wanted.isalpha():
            fitting = [name for name in names if role_of(name) == role]
    if len(fitting) == 1:
        return fitting[0]
    lacking = "no single validation split" if wanted is None else f"no single split {brief(wanted)}"
    remedy = Remedy("Choose one with {--split}.", action="open_split")
    raise WhyboxError("invalid_config", f"{dataset} has {lacking}. It has {first_few(names)}.", remedy)
