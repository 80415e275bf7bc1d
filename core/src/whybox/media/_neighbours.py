"""Videos and stacks of 16 bits that state no depth. Those of one size in a folder are taken to be of one camera."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

from whybox.errors import WhyboxError
from whybox.media._folders import list_recordings
from whybox.media._index import file_stamp
from whybox.media._levels import Levels, measured_levels
from whybox.media._stack import StackMedia
from whybox.media._tiff import is_tiff
from whybox.media._video import VideoMedia
from whybox.progress import listening


def alone(path: Path, size: tuple[int, int], sample: Sequence[tuple[int, int]]) -> Levels:
    return measured_levels(path.name, sample)


def with_its_folder(path: Path, size: tuple[int, int], sample: Sequence[tuple[int, int]]) -> Levels:
    """A dark recording would otherwise get a smaller depth, and look as bright as the others."""
    others = []
    with contextlib.suppress(WhyboxError):  # a file may be readable in a folder that cannot be listed
        neighbours = [other for other in list_recordings(path.parent).videos if other != path]
        others = [_highest(other, file_stamp(other)).get(size) for other in neighbours]
    alike = [(0, highest) for highest in others if highest is not None]
    if not alike:
        return alone(path, size, sample)
    return measured_levels(f"the {len(alike) + 1} recordings of one size in {path.parent.name}", [*sample, *alike])


@functools.lru_cache(maxsize=16384)
def _highest(path: Path, stamp: tuple[int, int]) -> dict[tuple[int, int], int]:
    """A recording's highest value under its size. Empty if its depth needs no measuring."""
    found = {}

    def note(path: Path, size: tuple[int, int], sample: Sequence[tuple[int, int]]) -> Levels:
        found[size] = max((high for _, high in sample), default=0)
        return Levels.of_bits(16)

    # What is wrong with a file is reported when it is opened itself.
    with contextlib.suppress(WhyboxError), listening(lambda message: None):
        if is_tiff(path):
            StackMedia(path, v_flip=False, h_flip=False, levels="auto", measure=note).close()
        else:
            VideoMedia(path, v_flip=False, h_flip=False, index_folder=None, levels="auto", measure=note).close()
    return found
