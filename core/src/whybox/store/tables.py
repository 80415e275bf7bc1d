"""CSV tables: written one way, and read also as a spreadsheet saves them."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from whybox.errors import WhyboxError
from whybox.store.documents import read_text
from whybox.text import check_lines

__all__ = [
    "MAX_LINE_LENGTH",
    "NO_VALUE",
    "Row",
    "Verbatim",
    "as_integer",
    "as_name",
    "open_records",
    "parse_table",
    "read_table",
    "table_bytes",
]

SHEET_ROWS = 1_048_576
"""The rows of a spreadsheet, and the most lines of a table that is read whole."""
MAX_COLUMNS, MAX_LINE_LENGTH = 1000, 131_072

# Text that a spreadsheet would run gets an apostrophe. So does such text that already has some,
# which makes the escape reversible. Japanese Excel also takes the full-width signs.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"([-+]?\d{1,18})(?:\.(?!000$)0+)?", re.ASCII)  # 1.000 may be a thousand
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_HEADER_WITHIN = 20

UNIT_COLUMNS = ("unit_id", "unit", "animal")
"""What the column of animals may be called."""
NO_VALUE = re.compile(r"#?N/?A|nan|#\S+[!?]|\?+", re.I)
"""What spreadsheets put for a missing value or a lost letter. As a name it would merge animals."""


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


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def as_name(text: str) -> str:
    """Names that look alike are made equal: in their spaces, and in how their accents are stored."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def as_number(text: str) -> float:
    """NaN unless the text is a plain, finite number."""
    match = _NUMBER.fullmatch(text.strip())
    return number if match and math.isfinite(number := float(match[0])) else math.nan


def as_integer(text: str) -> int | None:
    match = _WHOLE.fullmatch(text.strip())
    return int(match[1]) if match else None


def as_flag(text: str) -> bool | None:
    return _FLAGS.get(text.strip().lower())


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
        return unescape(str(text)) if (text := self.cells.get(name)) else None

    def word(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def number(self, name: str) -> float | None:
        text = self.word(name)
        if text is None:
            return None
        if math.isnan(number := as_number(text)):
            raise self.error(name, "a number such as 12.5")
        return number

    def integer(self, name: str) -> int | None:
        text = self.word(name)
        if text is None:
            return None
        if (number := as_integer(text)) is None:
            raise self.error(name, "a whole number without separators")
        return number

    def flag(self, name: str) -> bool | None:
        text = self.word(name)
        if text is not None and as_flag(text) is None:
            raise self.error(name, "true or false")
        return as_flag(text or "")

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
    """Read one of a project's own tables, whose header has the column `key`.

    Unless commas separate the cells, those of `numeric` columns may have decimal commas.
    """
    return parse_table(path, read_text(path), known, key, numeric)


def parse_table(
    path: Path, text: str, known: Sequence[str], key: str | Sequence[str], numeric: Sequence[str] = ()
) -> Table:
    """As `read_table`, from text. The header has the column `key`, or one of several."""
    check_lines(path, max(text.count("\n"), text.count("\r")), SHEET_ROWS)
    keys = [key] if isinstance(key, str) else key
    with open_records(path, io.StringIO(text, newline=""), known, *keys) as (header, reader):
        return Table([name for name in header.columns if name], list(rows_of(path, header, reader, numeric)))


def rows_of(path: Path, header: Header, reader: Any, numeric: Sequence[str] = ()) -> Iterator[Row]:
    """The rows that are not empty, from what `open_records` gives."""
    for record in reader:
        line = header.line + reader.line_num
        if header.overflows(record):
            raise WhyboxError(
                "invalid_config", f"{path}, line {line} has a cell in a column without a name. Name it or remove it."
            )
        if "".join(record).strip():
            cells = {name: Verbatim(text) for name, text in zip(header.columns, record, strict=False) if name}
            if header.separator != ",":
                cells.update({name: Verbatim(cells[name].replace(",", ".")) for name in numeric if name in cells})
            yield Row(cells, path, line)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    columns: list[str]

    def overflows(self, record: Sequence[str]) -> bool:
        """Whether a row has text in a column without a name."""
        names = itertools.chain(self.columns, itertools.repeat(""))
        return any(text.strip() and not name for text, name in zip(record, names, strict=False))


@contextlib.contextmanager
def open_records(path: Path, file: TextIO, known: Sequence[str], *keys: str) -> Iterator[tuple[Header, Any]]:
    """The header, which has one of the `keys` and may follow a title, and a `csv.reader` of the lines after it.

    `known` columns are recognised in any letter case, and others are kept as they are.
    """
    lines = _lines(path, file)
    try:
        for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
            if header := _header(path, number, line, known, keys):
                spaced = line.count(f"{header.separator} ") == line.count(header.separator)
                yield header, csv.reader(lines, delimiter=header.separator, skipinitialspace=spaced, strict=True)
                return
    except csv.Error as error:
        raise WhyboxError(
            "invalid_config", f"{path} is not a readable table ({error}). Look for a stray quotation mark."
        ) from None
    raise WhyboxError(
        "invalid_config",
        f"{path} has no header with the column {keys[0]}. Save it as CSV UTF-8 with its header, separated by "
        "commas, semicolons or tabs.",
    )


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise WhyboxError(
                "invalid_config",
                f"{path} has a line over the limit of {MAX_LINE_LENGTH:,} characters. Check that it is a CSV table.",
            )
        yield line


def _header(path: Path, number: int, line: str, known: Sequence[str], keys: Sequence[str]) -> Header | None:
    for separator in ",;\t":
        titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        tidy = [re.sub(r"[\s-]+", "_", title.strip().lower()) for title in titles]
        columns = [name if name in known else title for name, title in zip(tidy, titles, strict=True)]
        if any(key in columns for key in keys):
            if any(columns[MAX_COLUMNS:]):
                raise WhyboxError("invalid_config", f"{path} is over the limit of {MAX_COLUMNS:,} columns. Drop some.")
            del columns[MAX_COLUMNS:]
            if twice := next((name for name in columns if name and columns.count(name) > 1), None):
                raise WhyboxError("invalid_config", f"{path} has two columns called {twice}. Remove one.")
            return Header(number, separator, columns)
    return None
