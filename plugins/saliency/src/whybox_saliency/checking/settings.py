"""What can be asked of a check."""

from __future__ import annotations

from pydantic import Field

from whybox.settings import Settings

MIN_EVENTS = 5
"""The fewest that a verdict rests on."""


class CheckSettings(Settings):
    limit: int = Field(20, ge=1, description="The most events of a run to check; they are drawn at random.")
    scramble: int = Field(
        3, ge=0, description="How many of them are explained again, three times each, with scrambled weights."
    )
    all_events: bool = Field(False, description="Also check events that were chosen by hand, or are errors.")
    seed: int = Field(0, ge=0, description="Seed of everything random.")
    device: str | None = Field(None, description="auto, cpu, cuda, cuda:N or mps.")
