"""What belongs to the study's sample, and what is in the project for another reason."""

from __future__ import annotations

from typing import Literal

from whybox import Event, Project


def purpose(project: Project, event: Event) -> Literal["sample", "kept", "error", "left_out"]:
    """The stored purpose, in the page's words."""
    if project.is_left_out(event):
        return "left_out"
    if event.purpose == "drawn":
        return "sample"
    return "kept" if event.purpose == "chosen" else "error"
