"""Copies of a project's tables that Excel opens correctly."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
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

    `semicolons` is for an Excel with decimal commas. A table that is too long for one sheet is split.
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
    """One of whybox's tables as `stem.csv` and, for what one sheet cannot hold, `stem_2.csv` and so on."""
    copies: list[Path] = []
    with reading(path), path.open(encoding="utf-8-sig", newline="") as source, new_folder(stem.parent):
        try:
            key = "event_id" if path.name == "events.csv" else _first_title(source)
            with open_records(path, source, (key,), key) as (header, reader):
                texts = [name in _TEXT_COLUMNS or name.endswith(_TEXT_ENDINGS) for name in header.columns]
                rows = (_converted(row, texts) for row in reader) if semicolons else iter(reader)
                ahead = list(itertools.islice(rows, 1))
                while ahead or not copies:
                    copies.append(stem.with_name(stem.name + (f"_{len(copies) + 1}.csv" if copies else ".csv")))
                    with replacing(copies[-1]) as file:
                        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
                        part = itertools.chain([header.columns], ahead, itertools.islice(rows, SHEET_ROWS - 2))
                        csv.writer(text, delimiter=";" if semicolons else ",").writerows(part)
                        text.detach()
                    ahead = list(itertools.islice(rows, 1))
        except UnicodeError:
            raise WhyboxError("invalid_config", f"{path} is no longer UTF-8. Save it as CSV UTF-8.") from None
    return copies


def _first_title(source: TextIO) -> str:
    title = re.split(r"[,;\t\r\n]", source.readline(1000))[0].strip('"')
    source.seek(0)
    return title


def _converted(row: list[str], texts: list[bool]) -> list[str]:
    return [
        cell if is_text or math.isnan(as_number(cell or "")) else cell.replace(".", ",")
        for cell, is_text in itertools.zip_longest(row, texts[: len(row)])
    ]
