"""The changes that a user asks for, by name or as a function in a file."""

from __future__ import annotations

import os
import re
import runpy
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

import whybox
from whybox.arrays import Image
from whybox.errors import Remedy, WhyboxError, describe, reading
from whybox.files import full_path
from whybox_evaluation.robustness.changes import BUILT_IN, ChangedFrame, FrameChange, is_frame

MOST_CHANGES = 40
MOST_STRENGTHS = 50
UNCHANGED = "unchanged"
_OTHER_NAMES = {
    "blur": "defocus",
    "color_cast": "colour_cast",
    "gray": "grey",
    "jpeg": "compression",
    "mirror": "mirroring",
    "rotate": "rotation",
    "sensor_noise": "noise",
    "zoom": "magnification",
}
_OWN = re.compile(r"(?P<file>.+\.py):(?P<function>\w+)\s*(?:=(?P<strengths>.*))?", re.IGNORECASE)


def change_frame(frame: Image | str | os.PathLike[str], change: str | FrameChange, strength: float = 1) -> ChangedFrame:
    """Change one frame exactly as `measure_robustness` does.

    Args:
        frame: A BGR frame, or an image file.
        change: The name of a change, such as `brightness`, or one of your own.
        strength: In the change's unit.

    Returns:
        The changed `pixels`, and the method `moved`, which says where boxes lie in them.
    """
    if isinstance(frame, str | os.PathLike):
        with whybox.open_media(frame) as media:
            frame = media.read(0).pixels
    if not is_frame(frame):
        raise WhyboxError("invalid_config", "A frame is an H×W×3 array of uint8, in BGR order.")
    chosen = _built_in(change) if isinstance(change, str) else change
    chosen.check(strength)
    return chosen.apply(np.ascontiguousarray(frame), strength)


def built_in_changes() -> list[FrameChange]:
    """The changes that whybox has, each with its usual strengths."""
    return list(BUILT_IN.values())


def chosen_changes(given: str | FrameChange | Iterable[str | FrameChange] | None) -> list[FrameChange]:
    """With their strengths checked and sorted. A change that is given twice gets the strengths of both."""
    asked = [given] if isinstance(given, str | FrameChange) else list(given or BUILT_IN)
    merged: dict[str, FrameChange] = {}
    for item in asked:
        change = _parsed(item) if isinstance(item, str) else item
        if not isinstance(change, FrameChange):
            raise WhyboxError("invalid_config", f"{item!r} is no change. Give a name or a FrameChange.")
        earlier = merged.get(change.name, change)
        if earlier.function is not change.function:
            raise WhyboxError("invalid_config", f"Two changes are called {change.name}. Rename yours, or give it once.")
        strengths = sorted({float(strength) for strength in (*earlier.strengths, *change.strengths)})
        merged[change.name] = replace(change, strengths=strengths)
    if len(merged) > MOST_CHANGES:
        raise WhyboxError("invalid_config", f"A sweep has at most {MOST_CHANGES} changes. Split it.")
    for change in merged.values():
        _check(change)
    return list(merged.values())


def _check(change: FrameChange) -> None:
    is_taken = change.name in BUILT_IN and change.function is not BUILT_IN[change.name].function
    if is_taken or change.name == UNCHANGED:
        raise WhyboxError("invalid_config", f"whybox has its own {change.name}. Give your change another name.")
    if not 1 <= len(change.strengths) <= MOST_STRENGTHS:
        raise WhyboxError("invalid_config", f"Give {change.name} from 1 to {MOST_STRENGTHS} strengths.")
    for strength in change.strengths:
        change.check(strength)
    if max(Counter(f"{strength:g}" for strength in change.strengths).values()) > 1:
        raise WhyboxError("invalid_config", f"Two strengths of {change.name} agree in six digits. Remove one.")


def _parsed(text: str) -> FrameChange:
    """`NAME`, `NAME=S,S` or `FILE.py:FUNCTION=S,S`."""
    if own := _OWN.fullmatch(text.strip()):
        return _from_file(own["file"], own["function"], _numbers(own["strengths"] or "1", text))
    name, has_strengths, strengths = text.partition("=")
    change = _built_in(name)
    return replace(change, strengths=_numbers(strengths, text)) if has_strengths else change


def _built_in(name: str) -> FrameChange:
    key = re.sub(r"[\s-]+", "_", name.strip().lower())
    key = _OTHER_NAMES.get(key, key)
    if key not in BUILT_IN:
        raise WhyboxError(
            "invalid_config",
            f"There is no change {name!r}. The changes are {', '.join(BUILT_IN)}.",
            Remedy("For a function of your own, give {--change} FILE.py:FUNCTION=S,S."),
        )
    return BUILT_IN[key]


def _numbers(strengths: str, text: str) -> list[float]:
    strengths = unicodedata.normalize("NFKC", strengths)  # as a Japanese keyboard types them
    parts = strengths.split(",")
    # `0,5` and `0,05` are halves and twentieths in many countries.
    if not re.search(r"(^|,)\s*(0,\d+\s*(,|$)|0\d)", strengths):
        try:
            return [float(part) for part in parts]
        except ValueError:
            pass
    raise WhyboxError(
        "invalid_config",
        f"The strengths in {text!r} are unclear. Write numbers with decimal points, and commas between them, as in "
        "brightness=0.5,2. A strength of 0 is written 0.0.",
    )


def _from_file(file: str, name: str, strengths: list[float]) -> FrameChange:
    path = full_path(file)
    with reading(file):
        path.stat()
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise WhyboxError("invalid_config", f"{file} failed with {describe(error)}. Correct it.") from error
    if not callable(names.get(name)):
        raise WhyboxError("invalid_config", f"{file} has no function {name}. Write `def {name}(frame, strength):`.")
    return FrameChange(name, names[name], strengths)
