"""CSV tables: written one way, and read also as a spreadsheet saves them."""

from __future__ import annotations

import contextlib
import csv
import functools
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from whybox.errors import WhyboxError
from whybox.store.documents import read_text
from whybox.text import check_lines

__all__ = [
    "MAX_COLUMNS",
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
MAX_COLUMNS = 1000
MAX_LINE_LENGTH = 131_072

# Text that a spreadsheet would run gets an apostrophe. So does such text that already has some,
# which makes the escape reversible. Japanese Excel also takes the full-width signs.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]")
_WHOLE = re.compile(r"([-+]?\d{1,18})(?:\.(?!000$)0+)?", re.ASCII)  # 1.000 may be a thousand
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_HEADER_WITHIN_LINES = 20

UNIT_COLUMNS = ("unit_id", "unit", "animal")
"""What the column of animals may be called."""
NO_VALUE = re.compile(r"#?N/?A|nan|#\S+[!?]|\?+", re.I)
"""What spreadsheets put for a missing value or a lost letter. As a name it would merge animals."""


class Verbatim(str):
    """A cell as it was read, to be written back as it is."""

    __slots__ = ()


def cell(value: Any) -> str:
    """A value as the schema spells it. A missing or non-finite number is an empty cell."""
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else ""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return cell(value.item()) if hasattr(value, "item") else str(value)


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def as_name(text: str) -> str:
    """`text` with single spaces, and its accents stored in one way, so that names that look the same are equal."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def as_number(text: str) -> float:
    """NaN unless the text is a plain, finite number."""
    text = text.strip()
    try:
        number = float(text)
    except ValueError:
        return math.nan
    is_plain = text.isascii() and "_" not in text  # Python also takes 1_000, and other scripts' digits
    return number if is_plain and math.isfinite(number) else math.nan


def as_integer(text: str) -> int | None:
    """The whole number in `text`, which may end in `.0`. None if it is anything else."""
    match = _WHOLE.fullmatch(text.strip())
    return int(match[1]) if match else None


def as_flag(text: str) -> bool | None:
    return _FLAGS.get(text.strip().lower())


def table_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, header: bool = False) -> bytes:
    """Lines of CSV in UTF-8. Text that a spreadsheet would run as a formula is escaped.

    Args:
        columns: Their names, in order.
        rows: Each row's values by column. A missing value, None, NaN and infinity are empty cells.
        header: Whether to begin with the names of the columns.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(columns)
    writer.writerows([cell(row.get(name)) for name in columns] for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class Row:
    """One line of a table. Each method that reads a cell takes its column's `name`, and gives None if it is empty.

    Attributes:
        cells: By column, as they were read.
        path: The table's file.
        line: The row's line in it, from 1.
    """

    cells: dict[str, Verbatim]
    path: Path
    line: int

    def text(self, name: str) -> str | None:
        """The cell without its escape."""
        text = self.cells.get(name)
        return unescape(str(text)) if text else None

    def word(self, name: str) -> str | None:
        """The cell's text without the spaces around it."""
        text = self.cells.get(name)
        return (unescape(text).strip() or None) if text else None

    def number(self, name: str) -> float | None:
        """The cell as a finite number. Any other text is refused."""
        text = self.word(name)
        if text is None:
            return None
        number = as_number(text)
        if math.isnan(number):
            raise self.error(name, "a number such as 12.5")
        return number

    def integer(self, name: str) -> int | None:
        """The cell as a whole number. Any other text is refused."""
        text = self.word(name)
        if text is None:
            return None
        number = as_integer(text)
        if number is None:
            raise self.error(name, "a whole number without separators")
        return number

    def flag(self, name: str) -> bool | None:
        """The cell as true or false. Any other text is refused."""
        text = self.word(name)
        if text is None:
            return None
        flag = as_flag(text)
        if flag is None:
            raise self.error(name, "true or false")
        return flag

    def error(self, name: str, expected: str) -> WhyboxError:
        """The error that asks the user to correct the cell to what is `expected`, such as `a whole number`."""
        found = repr(self.cells[name][:60]) if self.cells.get(name) else "empty"
        return WhyboxError(
            "invalid_config", f"{self.path}, line {self.line}: {name} is {found}. Correct it to {expected}."
        )


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]


def read_table(path: Path, known: Sequence[str], key: str, numeric: Sequence[str] = ()) -> Table:
    """Read one of a project's own tables, which must be UTF-8.

    Args:
        path: The file.
        known: The columns that are recognised in any letter case. Others keep their names.
        key: The column by which the header is found, below any title.
        numeric: The columns that may have decimal commas, unless commas separate the cells.
    """
    return parse_table(path, read_text(path), known, key, numeric)


def parse_table(
    path: Path,
    text: str,
    known: Sequence[str],
    key: str | Sequence[str],
    numeric: Sequence[str] = (),
    *,
    first_line: int = 1,
) -> Table:
    """As `read_table`, from text.

    Args:
        path: The file, which errors name.
        text: Its content.
        known: The columns that are recognised in any letter case. Others keep their names.
        key: The column by which the header is found, or several of which it has one.
        numeric: The columns that may have decimal commas, unless commas separate the cells.
        first_line: The line of the file with which the text begins.
    """
    check_lines(path, max(text.count("\n"), text.count("\r")), SHEET_ROWS)
    keys = [key] if isinstance(key, str) else key
    with open_records(path, io.StringIO(text, newline=""), known, *keys) as (header, reader):
        columns = [name for name in header.columns if name]
        in_file = replace(header, line=header.line + first_line - 1)
        return Table(columns, list(rows_of(path, in_file, reader, numeric)))


def rows_of(path: Path, header: Header, reader: Any, numeric: Sequence[str] = ()) -> Iterator[Row]:
    """The rows that are not empty, from what `open_records` gives."""
    verbatim = functools.lru_cache(maxsize=4096)(Verbatim)  # most cells repeat, and can share one object
    for record in reader:
        line = header.line + reader.line_num
        if header.overflows(record):
            raise WhyboxError(
                "invalid_config", f"{path}, line {line} has a cell in a column without a name. Name it or remove it."
            )
        if "".join(record).strip():
            cells = {name: verbatim(text) for name, text in zip(header.columns, record, strict=False) if name}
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
        if len(record) <= len(self.columns) and all(self.columns):
            return False
        names = itertools.chain(self.columns, itertools.repeat(""))
        return any(text.strip() and not name for text, name in zip(record, names, strict=False))


@contextlib.contextmanager
def open_records(path: Path, file: TextIO, known: Sequence[str], *keys: str) -> Iterator[tuple[Header, Any]]:
    """Find a table's header, which may follow a title, so that a long table can be read row by row.

    Args:
        path: The file, which errors name.
        file: That file, open as text.
        known: The columns that are recognised in any letter case. Others keep their names.
        *keys: The columns of which the header has at least one.

    Yields:
        The header, and a `csv.reader` of the lines after it.
    """
    lines = _lines(path, file)
    try:
        for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN_LINES), 1):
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
            return Header(number, separator, _checked_columns(path, columns))
    return None


def _checked_columns(path: Path, columns: list[str]) -> list[str]:
    if any(columns[MAX_COLUMNS:]):
        raise WhyboxError("invalid_config", f"{path} is over the limit of {MAX_COLUMNS:,} columns. Remove some.")
    columns = columns[:MAX_COLUMNS]
    for name in columns:
        if name and columns.count(name) > 1:
            raise WhyboxError("invalid_config", f"{path} has two columns called {name}. Remove one.")
    return columns
