"""`report`: from a project to one HTML file."""

from __future__ import annotations

import os


def report(project: str | os.PathLike[str]) -> None:
    """Write the report of a project."""
    raise NotImplementedError
