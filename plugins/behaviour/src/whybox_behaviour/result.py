"""What `behaviour` returns."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.reports import as_html, as_text
from whybox.store.documents import plain
from whybox.store.output import VERSION
from whybox.study.kept import Kept, MadeFrom
from whybox.text import counted
from whybox_behaviour import keeping
from whybox_behaviour.animals import Cast
from whybox_behaviour.bouts import Rule
from whybox_behaviour.detections.recording import Detections
from whybox_behaviour.measures import Measures
from whybox_behaviour.report import files, methods, parts, tables

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing


@dataclass(eq=False, repr=False)
class Behaviour:
    """The read-outs and their errors. `print` shows them as the command does, and a notebook shows the whole report.

    Attributes:
        detections: What they were measured from. Give it to `behaviour` again to try other settings.
        rule: The `threshold`, `min_bout` and `max_gap` that were used.
        warnings: What you must know before you trust the numbers.
        files: Those that `save` has written.
        kept: Its record in the project, once it has one.
    """

    detections: Detections
    cast: Cast
    rule: Rule
    classes: dict[str, Measures]
    scoring: list[Path]
    warnings: list[str]
    files: list[Path] = field(default_factory=list)
    kept: Kept | None = None
    noted: MadeFrom | None = None
    request: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Behaviour: {', '.join(self.classes)} in {counted(len(self.detections.analysed), 'video')}>"

    def __str__(self) -> str:
        return as_text(parts.for_terminal(self))

    def _repr_html_(self) -> str:
        return as_html(parts.for_page(self, self.figures()))

    @property
    def methods(self) -> str:
        """A paragraph for a paper, which says what was done here."""
        return methods.paragraph(self)

    def table(self, name: str) -> list[dict[str, Any]]:
        """The rows of the table with this `name`, such as `videos`, `animals` or `bouts`. pandas takes them."""
        if name not in tables.TABLES:
            raise WhyboxError("invalid_config", f"There is no table {name!r}. Choose from {', '.join(tables.TABLES)}.")
        return list(tables.rows_of(self, name))

    def figures(self) -> list[Drawing]:
        """The figures of all classes. Each has a `name`, a `caption` and a matplotlib `figure`."""
        from whybox_behaviour.figures import draw_all

        return draw_all(self)

    def to_json(self) -> dict[str, Any]:
        """All but the single bouts, in JSON's types. It is what `--json` prints."""
        document = {
            "kind": "whybox_behaviour",
            "version": VERSION,
            **vars(self.rule),
            "unit": self.cast.unit,
            "made_from": self.detections.made_from,
            "classes": {name: tables.of_class(self, measures) for name, measures in self.classes.items()},
            "methods": self.methods,
            "warnings": self.warnings,
            "files": self.files,
        }
        return dict(plain(document))

    def keep(self, *, all_files: bool = False) -> Kept:
        """Keep it in the project, where the report and the workbench find it. No earlier result is replaced.

        Args:
            all_files: Also keep all that `save` writes. That takes some seconds.
        """
        self.kept = keeping.keep_result(self, all_files=all_files)
        return self.kept

    def save(
        self, folder: str | os.PathLike[str], *, excel: bool = False, semicolons: bool = False, force: bool = False
    ) -> list[Path]:
        """Write the tables, the figures, the methods paragraph and a report. Earlier ones are replaced.

        Args:
            folder: It is made if it does not exist.
            excel: Also write copies of the tables that Excel opens correctly.
            semicolons: As `excel`, for an Excel with decimal commas.
            force: Also replace files that whybox did not write, or that were changed.
        """
        self.files = files.write(self, full_path(folder), excel=excel, semicolons=semicolons, force=force)
        return self.files
