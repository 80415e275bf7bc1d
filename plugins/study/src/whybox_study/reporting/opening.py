"""The pictures with which the report opens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from whybox.progress import Progress
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.result import Statistics


def pictures(result: Statistics, verdicts: Sequence[Verdict], warnings: list[str], progress: Progress) -> list[Any]:
    """What `verdict.html` gets as `opening`. What goes wrong on the way is added to `warnings`."""
    return []
