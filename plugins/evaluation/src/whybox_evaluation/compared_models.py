"""The models that an evaluation is compared with: opening them, and giving each a short name of its own."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import whybox
from whybox.errors import Remedy, WhyboxError, reading
from whybox_evaluation.dataset import Predictions
from whybox_evaluation.inputs import Source, existing_path

Rival: TypeAlias = "Source | whybox.Model | Predictions"
Rivals: TypeAlias = "Rival | Sequence[Rival] | Mapping[str, Rival]"
_SAY_NOTHING = ("weights", "labels", "best", "last", "predictions")
"""The parts of a path that every training run has."""


@dataclass(frozen=True, eq=False)
class Compared:
    """One of the models of a comparison: a `model` that can be run, its `predictions`, or both."""

    given: str
    """As the user gave it."""
    name: str
    model: whybox.Model | None
    predictions: Source | Predictions | None


def is_weights(source: Source) -> bool:
    """Predictions are a folder or a JSON file."""
    path = existing_path(source)
    if path.is_dir() or path.suffix.lower() == ".json":
        return False
    with reading(path), path.open("rb") as file:
        return not file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"[", b"{"))


def open_rivals(rivals: Rivals | None, ours: Rival | None, our_name: str, *, has_images: bool) -> list[Compared]:
    """Our model, and then the others. Weights are run with the thresholds of our model."""
    rivals = () if rivals is None else rivals
    if isinstance(rivals, Mapping):
        sources = list(rivals.values())
        names = _distinct([our_name, *map(str, rivals)])
    else:
        sources = list(rivals) if isinstance(rivals, Sequence) and not isinstance(rivals, str) else [rivals]
        names = _short_names([_path_of(ours, our_name), *map(_path_of, sources)], our_name)
    model = None if isinstance(ours, str | os.PathLike | Predictions) else ours
    thresholds: dict[str, Any] = {"conf": model.adapter.options.conf, "iou": model.adapter.options.iou} if model else {}
    others = [Compared(our_name, names[0], model, None)]
    for name, source in zip(names[1:], sources, strict=True):
        given = str(source) if isinstance(source, str | os.PathLike) else name
        if isinstance(source, str | os.PathLike) and is_weights(source):
            source = whybox.load_model(source, **thresholds)
        if isinstance(source, str | os.PathLike | Predictions):
            others.append(Compared(given, name, source.detector if isinstance(source, Predictions) else None, source))
        elif has_images:
            others.append(Compared(given, name, source, None))
        else:
            raise WhyboxError("invalid_config", "", Remedy("To {--compare} with weights, give the folder of images."))
    return others


def _path_of(source: Rival | None, default: str = "model") -> Path:
    if source is None:
        return Path(default)
    if isinstance(source, str | os.PathLike):
        return Path(source).absolute()
    if isinstance(source, Predictions):
        return Path(source.model)
    return source.path or Path(source.name)


def _short_names(paths: Sequence[Path], our_name: str) -> list[str]:
    """Files of one name, as every `best.pt`, get the name of their training run."""
    names = [our_name, *(path.name if path.is_dir() else path.stem for path in paths[1:])]
    uses = Counter(names)
    for place, path in enumerate(paths):
        if uses[names[place]] > 1 and names[place] in (path.stem, path.name):
            runs = [folder.name for folder in path.parents if folder.name not in ("", *_SAY_NOTHING)]
            names[place] = "/".join([*runs[:1], path.name])
    return _distinct(names)


def _distinct(names: Sequence[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]
