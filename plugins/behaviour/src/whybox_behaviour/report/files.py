"""A result as a folder of tables, figures and one page."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from whybox.files import replacing
from whybox.reports import as_page
from whybox.store.output import Output
from whybox.store.tables import table_bytes
from whybox.study.excel import excel_copy
from whybox_behaviour.report import parts, tables

if TYPE_CHECKING:
    from whybox_behaviour.result import Behaviour

PAGE = "behaviour.html"
_PATTERNS = ("*.csv", "excel/*.csv", "figures/*", "methods.txt", PAGE)
_ROWS_AT_ONCE = 10_000


def write(result: Behaviour, folder: Path, *, excel: bool, semicolons: bool, force: bool) -> list[Path]:
    """A table without rows gets no file."""
    with Output(folder, "behaviour", _PATTERNS, force) as output:
        for name in tables.TABLES:
            rows = tables.rows_of(result, name)
            if first := next(rows, None):
                with output.making(f"{name}.csv") as draft:
                    _write_table(draft, list(first), itertools.chain([first], rows))
                if excel or semicolons:
                    output.add(excel_copy(draft, output.drafts / "excel" / name, semicolons))
        drawings = result.figures()
        for drawing in drawings:
            for name, content in drawing.files().items():
                output.write(f"figures/{name}", content)
        output.write("methods.txt", f"{result.methods}\n".encode(errors="backslashreplace"))
        page = as_page("Time, bouts and latency", parts.for_page(result, drawings))
        output.write(PAGE, page.encode(errors="backslashreplace"))
        output.remove(output.earlier())  # they would pass for new
        document = result.to_json()
        del document["files"]
        output.publish({**document, "captions": {drawing.name: drawing.caption for drawing in drawings}})
    return [*output.files, output.record]


def _write_table(path: Path, columns: list[str], rows: Iterator[tables.Row]) -> None:
    with replacing(path) as file:
        file.write(table_bytes(columns, [], header=True))
        while block := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            file.write(table_bytes(columns, block))
