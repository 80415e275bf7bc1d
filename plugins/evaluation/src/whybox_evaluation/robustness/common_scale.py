"""16-bit files seldom state their camera's depth. A guess from each file's values would hide that it is darker."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial

from whybox.errors import Message, Remedy
from whybox.media import GivenLevels, Levels, open_media
from whybox.text import some_of
from whybox_evaluation.robustness.frames import Frames, Recording, evenly

_LOOKED_AT = 24
"""Of the tested recordings."""


class CommonScale:
    """Reads a new set-up's frames with the levels of the `tested` frames, unless the user has `given` levels."""

    def __init__(self, tested: Frames, given: GivenLevels) -> None:
        self._is_given = given is not None and str(given).strip().lower() != "auto"
        recordings = [tested.recordings[place] for place in evenly(len(tested.recordings), _LOOKED_AT)]
        self._levels = Counter(map(_levels_of_16_bits, recordings)).most_common(1)[0][0]
        self._rescaled: list[str] = []
        self._unknown: list[str] = []

    def frames(self, name: str, new: Frames) -> Frames | None:
        """None if nothing shows which of its values is white."""
        guessed = None if self._is_given else _levels_of_16_bits(new.recordings[0])
        if guessed in (None, self._levels):
            return new
        if self._levels is None or (guessed and guessed.white > self._levels.white):
            self._unknown.append(name)
            return None
        self._rescaled.append(name)
        recordings = [replace(it, opener=partial(open_media, it.path, levels=self._levels)) for it in new.recordings]
        return replace(new, recordings=recordings)

    def warnings(self) -> list[str]:
        found: list[str] = []
        if self._rescaled:
            found.append(
                f"{some_of(self._rescaled)} was placed with the levels of the tested frames, {self._levels}, as if "
                "its camera had the same depth."
            )
        if self._unknown:
            cause = f"The brightness of {some_of(self._unknown)} is not measured, as its camera's depth is not known."
            found.append(Message(cause, Remedy("Give it with {--levels}.")))
        return found


def _levels_of_16_bits(recording: Recording) -> Levels | None:
    with recording.opener() as media:
        return media.levels if media.bits == 16 else None
