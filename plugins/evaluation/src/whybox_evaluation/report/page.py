"""One HTML page with the figures, the plots and the gallery of errors. It holds its pictures, and runs no script.

The markup is in `templates`, where every value is escaped.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import TYPE_CHECKING

import jinja2

from whybox.progress import Progress, silent
from whybox_evaluation.report.gallery import gallery
from whybox_evaluation.report.plots import overview
from whybox_evaluation.report.summary import sections

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation

_MOST_ERRORS_IN_PAGE = 2000
_MOST_ERRORS_IN_NOTEBOOK = 12


def page(result: Evaluation, plots: Mapping[str, bytes], progress: Progress) -> str:
    """The whole document."""
    return _render("page.html", result, plots, _MOST_ERRORS_IN_PAGE, progress)


def notebook_view(result: Evaluation) -> str:
    """Its body alone, with fewer errors."""
    return _render("results.html", result, overview(result.scoring, result.name), _MOST_ERRORS_IN_NOTEBOOK, silent)


def _render(template: str, result: Evaluation, plots: Mapping[str, bytes], most_errors: int, progress: Progress) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whybox_evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    misses = sum(error.type == "miss" for error in result.errors)
    return environment.get_template(template).render(
        name=result.name,
        warnings=result.warnings,
        sections=sections(result.to_json()),
        plots=plots,
        misses=misses,
        false_positives=len(result.errors) - misses,
        gallery=gallery(result.errors, result.scoring.dataset, most_errors, progress),
    )
