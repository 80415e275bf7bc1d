"""Which of a project's videos a file of keypoints is of: by the file's own name, and by the paths within it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from whybox import WhyboxError
from whybox.store.records import SourceRecord
from whybox.study.lookup import folded

_T = TypeVar("_T")

_AFTER_VIDEO = re.compile(
    r"(?=(?:dlc|deepcut)_.*shuffle\d|_superanimal_|(?:\.\d{6}_\d{6})?\.predictions$|(?:\.predictions)?\.analysis$)"
)
"""What DeepLabCut, before and since 2.1, its model zoo and SLEAP put after a video's name."""
_SLEAP_EXPORT = re.compile(r"(?=\.\d{3,}_(.+)\.analysis$)")
"""labels.v001.000_a1.analysis is of a1."""


def sources_named_in(path: Path, sources: Sequence[SourceRecord], *, exactly: bool = False) -> list[SourceRecord]:
    """Those with the longest name that the file is named after.

    A name that DeepLabCut or SLEAP gave holds the video's whole name, so a1_2DLC_resnet50… is not of a1. In any other
    name, it is enough that the video's name comes first or last, unless it is asked for `exactly`.
    """
    name = folded(path.stem)
    exported = _SLEAP_EXPORT.findall(name)
    before = [name[: match.start()] for match in _AFTER_VIDEO.finditer(name)]
    whole = {name, *(exported or [*before, *(start.rstrip("_-. ") for start in before)])}
    is_strict = exactly or bool(exported) or (bool(before) and not name.endswith(".analysis"))

    def length(source: SourceRecord) -> int:
        video = PureWindowsPath(folded(source.name))
        for spelling in (video.name, video.stem):
            if spelling in whole or (not is_strict and _begins_or_ends(name.removesuffix(".analysis"), spelling)):
                return len(spelling)
        return 0

    return _best(sources, length)


def _begins_or_ends(name: str, video: str) -> bool:
    if name.endswith(f"_{video}"):
        return True
    rest = name.removeprefix(video)
    return name.startswith(video) and (rest.startswith(("dlc", "deepcut")) or not rest[:1].isalnum())


def sources_at(stored: str, sources: Sequence[SourceRecord]) -> list[SourceRecord]:
    """Those whose path is most like one that a file has `stored`, perhaps on another computer."""
    return _best(sources, lambda source: _likeness(stored, source.path))


def stored_name_of(source: SourceRecord, sources: Sequence[SourceRecord], path: Path, stored: Sequence[str]) -> str:
    """Which of the several videos in the file at `path` is this source, and not rather another of the `sources`."""
    names = _best(stored, lambda name: _likeness(name, source.path))
    rivals = [other for other in sources if other.path != source.path]
    if len(names) == 1 and source in sources_at(names[0], [source, *rivals]):
        return names[0]
    raise WhyboxError(
        "invalid_config",
        f"{path} has {len(stored)} videos, and their names do not show which is {source.name}: {listed(stored)}. "
        "Export that video alone, as with `sio export -v NUMBER`, and attach the new file.",
    )


def listed(names: Sequence[str]) -> str:
    """The first few, for a message."""
    shown = ", ".join(name.removesuffix(".*") for name in names[:5])
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5:,} more"


def _likeness(stored: str, path: str) -> int:
    """0 unless the names agree but for the extension. Each folder above that agrees counts more than the extension."""
    first, second = PureWindowsPath(folded(stored)), PureWindowsPath(folded(path))
    if first.stem != second.stem:
        return 0
    likeness = 2 if first.suffix == second.suffix else 1
    for one, other in zip(reversed(first.parent.parts), reversed(second.parent.parts), strict=False):
        if one != other:
            break
        likeness += 2
    return likeness


def _best(items: Sequence[_T], score: Callable[[_T], int]) -> list[_T]:
    scores = [score(item) for item in items]
    highest = max(scores, default=0)
    return [item for item, own in zip(items, scores, strict=True) if own == highest > 0]
