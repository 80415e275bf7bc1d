"""Readers of labels, predictions and group tables. What one cannot read is an error, and is never skipped."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from whybox.errors import Remedy, WhyboxError, reading

MOST_CLASSES = 5000
"""The confusion matrix grows with their square."""
FARTHEST_PX = 1e9
"""Of a coordinate or a side. Products of larger ones could overflow."""
LABEL_SHAPES = ("rotated", "polygon", "pose")
"""What a YOLO label with more than five fields can be."""
Unlabelled = Literal["refuse", "allow", "skip"]
"""What becomes of an image without a label file: it is an error, it shows no objects, or it is left out."""
_NUMBERED = re.compile(r"(.+)_(\d{1,18})(?:\.[A-Za-z]\w{1,3})?", re.DOTALL)


def check_label_shape(label_shape: str | None) -> None:
    if label_shape not in (None, *LABEL_SHAPES):
        raise WhyboxError(
            "invalid_config", f"A label's shape is one of {', '.join(LABEL_SHAPES)}, not {label_shape!r}."
        )


def unlabelled_rule(allow: bool, skip: bool) -> Unlabelled:
    if allow and skip:
        raise WhyboxError("invalid_config", "", Remedy("Give {--allow-unlabelled} or {--skip-unlabelled}, not both."))
    if allow:
        return "allow"
    return "skip" if skip else "refuse"


def read_at_most(path: Path | str, mib: int) -> bytes:
    """A file's content. One over the limit is refused unread."""
    with reading(path), open(path, "rb") as file:  # noqa: PTH123 - a Path costs more than a short file
        size = os.fstat(file.fileno()).st_size
        if size > mib << 20:
            from whybox.files import check_size  # loading it would slow a small evaluation by a tenth

            check_size(Path(path), mib << 20)
        return file.read(size)


def unreadable(path: Path | str, line: int | None, problem: str, remedy: Remedy | None = None) -> WhyboxError:
    """The error for a file, or for one of its lines. `problem` comes without its last full stop."""
    where = f"{path}, line {line}" if line else path
    return WhyboxError("missing_data", f"{where}: {problem}.", remedy)


def video_and_frame(image: str) -> tuple[str, int] | None:
    """Those in a name of the form `<video>_<frame>`, which may have an ending."""
    parts = _NUMBERED.fullmatch(image)
    return (parts[1], int(parts[2])) if parts else None


def tidy(name: str) -> str:
    """One spelling for names that look alike: plain single spaces, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def brief(name: object) -> str:
    """Something from a file, cut to a length that suits a message."""
    text = str(name)
    return text if len(text) <= 120 else f"{text[:60]}…{text[-50:]}"


def first_few(items: Iterable[object]) -> str:
    """The first three items and how many more there are, for a message."""
    listed = list(items)
    text = ", ".join(map(brief, listed[:3]))
    return f"{text} and {len(listed) - 3} more" if len(listed) > 3 else text
