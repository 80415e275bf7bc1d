"""Copies of a project's tables that Excel opens correctly."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from whybox.errors import WhyboxError, reading
from whybox.files import new_folder, replacing
from whybox.store._project import Project
from whybox.store.tables import SHEET_ROWS, as_number, open_records
from whybox.study.lookup import PathLike

__all__ = ["excel_copies", "excel_copy"]

_TEXT_ENDINGS = ("_name", "behavior_class", "note", "message", "version", "_sha1", "_key", "_path", "_file")
_TEXT_COLUMNS = ("unit_id", "video", "group", "region", "first", "second")


def excel_copies(project: PathLike, *, semicolons: bool = False) -> list[Path]:
    """Write `events.csv` and the runs' tables again under `excel/`, with the BOM by which Excel knows UTF-8.

    Args:
        project: The project's folder.
        semicolons: Write semicolons and decimal commas, for an Excel that expects those.

    Returns:
        The copies. A table that is too long for one sheet has several.
    """
    root = Project.open(project).root
    tables = [path for path in (root / "events.csv", *sorted(root.glob("runs/[!.]*/[!.]*.csv"))) if path.is_file()]
    copies = []
    for path in tables:
        # Excel does not open two files of one name at once.
        name = path.stem if path.parent == root else f"{path.parent.name}_{path.stem}"
        copies += excel_copy(path, root / "excel" / name, semicolons)
    return copies


def excel_copy(path: Path, stem: Path, semicolons: bool) -> list[Path]:
    """Copy one of whybox's tables, so that Excel reads it correctly.

    Args:
        path: The table.
        stem: The path of the copy, without `.csv`.
        semicolons: Write semicolons and decimal commas, for an Excel that expects those.

    Returns:
        `stem.csv` and, for what one sheet cannot hold, `stem_2.csv` and so on.
    """
    copies = []
    with reading(path), path.open(encoding="utf-8-sig", newline="") as source, new_folder(stem.parent):
        try:
            key = "event_id" if path.name == "events.csv" else _first_title(source)
            with open_records(path, source, (key,), key) as (header, reader):
                rows = _with_decimal_commas(reader, header.columns) if semicolons else iter(reader)
                for number, sheet in enumerate(_sheets(rows), 1):
                    copy = stem.with_name(f"{stem.name}.csv" if number == 1 else f"{stem.name}_{number}.csv")
                    _write(copy, header.columns, sheet, ";" if semicolons else ",")
                    copies.append(copy)
        except UnicodeError:
            raise WhyboxError("invalid_config", f"{path} is no longer UTF-8. Save it as CSV UTF-8.") from None
    return copies


def _sheets(rows: Iterator[list[str]]) -> Iterator[Iterable[list[str]]]:
    """The rows that each sheet holds under its titles. A table without rows has one sheet."""
    yield itertools.islice(rows, SHEET_ROWS - 1)
    for first in rows:
        yield itertools.chain([first], itertools.islice(rows, SHEET_ROWS - 2))


def _write(path: Path, titles: Sequence[str], rows: Iterable[list[str]], delimiter: str) -> None:
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(titles)
        writer.writerows(rows)
        text.detach()


def _first_title(source: TextIO) -> str:
    title = re.split(r"[,;\t\r\n]", source.readline(1000))[0].strip('"')
    source.seek(0)
    return title


def _with_decimal_commas(rows: Iterable[list[str]], titles: Sequence[str]) -> Iterator[list[str]]:
    """Names stay as they are, even if they look like numbers."""
    text_columns = {place for place, name in enumerate(titles) if name in _TEXT_COLUMNS or name.endswith(_TEXT_ENDINGS)}
    for row in rows:
        yield [
            cell if place in text_columns or math.isnan(as_number(cell)) else cell.replace(".", ",")
            for place, cell in enumerate(row)
        ]
