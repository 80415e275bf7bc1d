"""Changes to one image's labels, applied to the file as it is now, whoever has changed it meanwhile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

EMPTY: Final = "empty"
"""Stands for a label in a change: the mark of an image that was looked at and shows no animal."""


@dataclass(frozen=True)
class Merged:
    lines: list[str] | None
    """None if the image is to have no file."""
    contested: list[str]
    """The new lines whose old ones somebody else had changed or deleted."""
    not_empty: bool
    """Whether the image was to be marked empty, but has boxes."""


def merge(lines: Sequence[str] | None, changes: Sequence[tuple[str | None, str | None]]) -> Merged:
    """Replace each old line by its new one, in its place. Either may be None.

    Only a line that a change names is removed, and no new one is dropped. Applying the same changes again, or again
    with more after them, gives what applying them once does. So whoever is unsure that they arrived sends them again.
    """
    now, empty, contested = list(lines or ()), lines is not None and not lines, set()
    for old, new in changes:
        place = now.index(old) if old in now else None
        if place is not None:
            del now[place]
        if EMPTY in (old, new):
            empty = new == EMPTY
        if new not in (None, EMPTY, *now):
            now.insert(len(now) if place is None else place, str(new))
            if old in contested or (place is None and old not in (None, EMPTY)):
                contested.add(new)
    fresh = [line for line in now if line in contested and line not in (lines or ())]
    not_empty = bool(now and changes and changes[-1][1] == EMPTY)
    return Merged(now if now or empty else None, fresh, not_empty)
