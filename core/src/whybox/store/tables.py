"""CSV tables: written one way, and read also as a spreadsheet saves them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError
from whybox.store.documents import read_text

# Text that a spreadsheet would run gets an apostrophe. So does such text that already has some,
# which makes the escape reversible. Japanese Excel also takes the full-width signs.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"([-+]?\d{1,18})(?:\.(?!000$)0+)?", re.ASCII)  # 1.000 may be a thousand
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_HEADER_WITHIN = 20


class Verbatim(str):
    """A cell as it was read, to be written back as it is."""


def cell(value: Any) -> str:
    """A value as the schema spells it. A missing or non-finite number is an empty cell."""
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else ""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not isinstance(value, Verbatim) else value
    return cell(value.item()) if hasattr(value, "item") else str(value)


def table_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, header: bool = False) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(columns)
    writer.writerows([cell(row.get(name)) for name in columns] for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class Row:
    """One line of a table. Each reader of a cell gives None for an empty one."""

    cells: dict[str, Verbatim]
    path: Path
    line: int

    def text(self, name: str) -> str | None:
        text = str(self.cells.get(name, ""))
        return (text[1:] if text.startswith("'") and _FORMULA.match(text) else text) or None

    def word(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def number(self, name: str) -> float | None:
        text = self.word(name)
        if text is not None and not (_NUMBER.fullmatch(text) and math.isfinite(float(text))):
            raise self.error(name, "a number such as 12.5")
        return None if text is None else float(text)

    def integer(self, name: str) -> int | None:
        text = self.word(name)
        match = _WHOLE.fullmatch(text or "")
        if text is not None and not match:
            raise self.error(name, "a whole number without separators")
        return int(match[1]) if match else None

    def flag(self, name: str) -> bool | None:
        text = self.word(name)
        if text is not None and text.lower() not in _FLAGS:
            raise self.error(name, "true or false")
        return None if text is None else _FLAGS[text.lower()]

    def error(self, name: str, expected: str) -> WhyboxError:
        found = repr(self.cells[name][:60]) if self.cells.get(name) else "empty"
        return WhyboxError(
            "invalid_config", f"{self.path}, line {self.line}: {name} is {found}. Correct it to {expected}."
        )


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]


def read_table(path: Path, known: Sequence[str], key: str, numeric: Sequence[str] = ()) -> Table:
    """Read a table whose header has the column `key`.

    `known` columns are recognised in any letter case, and others are kept as they are. Unless commas
    separate the cells, those of `numeric` columns may have decimal commas.
    """
    lines = io.StringIO(read_text(path), newline="").readlines()
    try:
        start, separator, columns = _header(path, lines, known, key)
        spaced = lines[start].count(f"{separator} ") == lines[start].count(separator)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=spaced, strict=True)
        records = [(start + 1 + reader.line_num, record) for record in reader if "".join(record).strip()]
    except csv.Error as error:
        raise WhyboxError(
            "invalid_config", f"{path} is not a readable table ({error}). Look for a stray quotation mark."
        ) from None
    rows = []
    for line, record in records:
        if any(text.strip() for place, text in enumerate(record) if place >= len(columns) or not columns[place]):
            raise WhyboxError(
                "invalid_config",
                f"{path}, line {line} has a cell in a column without a name. Name it or remove it.",
            )
        cells = {name: Verbatim(text) for name, text in zip(columns, record, strict=False) if name}
        if separator != ",":
            cells.update({name: Verbatim(cells[name].replace(",", ".")) for name in numeric if name in cells})
        rows.append(Row(cells, path, line))
    return Table([name for name in columns if name], rows)


def _header(path: Path, lines: Sequence[str], known: Sequence[str], key: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in ",;\t":
            titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            tidy = [title.strip().lower().replace(" ", "_") for title in titles]
            columns = [name if name in known else title for name, title in zip(tidy, titles, strict=True)]
            if key not in columns:
                continue
            if twice := next((name for name in columns if name and columns.count(name) > 1), None):
                raise WhyboxError("invalid_config", f"{path} has two columns called {twice}. Remove one.")
            return number, separator, columns
    raise WhyboxError(
        "invalid_config",
        f"{path} has no header with the column {key}. Save it as CSV UTF-8 with its header, separated by commas, "
        "semicolons or tabs.",
    )
