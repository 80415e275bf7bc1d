"""Times as people write them: `75.5`, `75,5`, `1:15.5` or `00:01:15.500`."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from whybox.store.tables import Row

_TIME = re.compile(
    r"(?P<sign>[-+]?)(?:(?:(\d{1,3}):)?(\d{1,4}):(?=[0-5]\d(?!\d)))?"
    r"((?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?)(?: ?s)?"
)
_SURELY_THOUSANDS = re.compile(r"^([1-9]\d{0,2})([., '])(\d{3}(?!\2)[.,]\d+)$")
_LIKE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EXPECTED = "a time in seconds such as 75.5, or one such as 0:01:15.5"


class Seconds:
    """Reads the times of one table, and refuses those that could mean something else."""

    def __init__(self, rows: Sequence[Row], columns: Sequence[str], longest_s: float) -> None:
        cells = [(row, column, _tidy(row.word(column))) for row in rows for column in columns]
        marked = [cell for cell in cells if re.search("[.,]", cell[2]) and _TIME.fullmatch(cell[2])]
        marks = Counter("," if "," in text else "." for *_, text in marked)
        if len(marks) > 1:
            usual = marks.most_common(1)[0][0]
            row, column, _ = next(cell for cell in marked if usual not in cell[2])
            raise row.error(column, f"a time with the decimal mark '{usual}', as in the other rows")
        if marked and all(_may_be_thousands(text, longest_s) for *_, text in marked):
            row, column, text = marked[0]
            if any(text.isdecimal() for *_, text in cells):
                raise row.error(column, f"{re.sub('[.,]', '', text)} or {text}0, whichever is meant")

    def of(self, row: Row, column: str) -> float:
        seconds = as_seconds(row.word(column))
        if seconds is None:
            raise row.error(column, _EXPECTED)
        return seconds


def as_seconds(text: str | None) -> float | None:
    """None if it is no time."""
    match = _TIME.fullmatch(_tidy(text))
    if match is None:
        return None
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[1:])
    return (-1 if match["sign"] == "-" else 1) * (3600 * hours + 60 * minutes + seconds)


def _tidy(text: str | None) -> str:
    """Without full-width digits, and without a separator of thousands that cannot be the decimal mark."""
    text = unicodedata.normalize("NFKC", text or "")
    return _SURELY_THOUSANDS.sub(r"\1\3", text)


def _may_be_thousands(text: str, longest_s: float) -> bool:
    return bool(_LIKE_THOUSANDS.fullmatch(text)) and int(re.sub("[.,]", "", text)) <= longest_s + 1
