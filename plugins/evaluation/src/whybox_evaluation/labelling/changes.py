"""Changes to one image's labels, applied to the file as it is now, whoever has changed it meanwhile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

EMPTY: Final = "empty"
"""Stands for a label in a change: the mark of an image that was looked at and shows no animal."""


@dataclass(frozen=True)
class Merged:
    """A file's lines after some changes, and where those met somebody else's."""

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
    before = list(lines or ())
    now = list(before)
    marked_empty = lines is not None and not lines
    contested = set()
    for old, new in changes:
        place = now.index(old) if old in now else None
        if place is not None:
            del now[place]
        if EMPTY in (old, new):
            marked_empty = new == EMPTY
        if new is None or new == EMPTY or new in now:
            continue
        now.insert(len(now) if place is None else place, new)
        old_is_gone = place is None and old not in (None, EMPTY)
        if old_is_gone or old in contested:
            contested.add(new)
    ends_by_marking_empty = bool(changes) and changes[-1][1] == EMPTY
    return Merged(
        lines=now if now or marked_empty else None,
        contested=[line for line in now if line in contested and line not in before],
        not_empty=bool(now) and ends_by_marking_empty,
    )
