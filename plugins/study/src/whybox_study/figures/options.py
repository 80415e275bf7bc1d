"""The options that change a drawing, and their limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError
from whybox_study.figures.kinds import ALIGNMENTS


@dataclass(frozen=True, kw_only=True)
class Options:
    """The docstring of `figure` describes each."""

    width: float = 180
    colour_max: float | None = None
    align: str = "auto"
    orientations: Path | None = None
    class_: str | Sequence[str] = ()
    examples: int = 6
    video: str | None = None
    track: int | None = None
    sample: int | None = None
    seed: int = 0

    @classmethod
    def create(cls, **options: Any) -> Options:
        """As the class itself, but an unknown option is `invalid_config`."""
        if unknown := options.keys() - cls.__dataclass_fields__.keys():
            message = f"A figure has no option {min(unknown)}. See help(whybox_study.figure)."
            raise WhyboxError("invalid_config", message)
        return cls(**options)

    @property
    def classes(self) -> Sequence[str]:
        return [self.class_] if isinstance(self.class_, str) else self.class_

    def __post_init__(self) -> None:
        if not 80 <= self.width <= 400:
            raise WhyboxError("invalid_config", "The width is from 80 to 400 mm.")
        if self.colour_max is not None and not 1e-30 < self.colour_max < 1e30:
            raise WhyboxError("invalid_config", "The end of the colour scale is above 0.")
        if self.align not in ("auto", *ALIGNMENTS):
            raise WhyboxError("invalid_config", f"The alignment is auto, {', '.join(ALIGNMENTS)}.")
        if not 1 <= self.examples <= 60:
            raise WhyboxError("invalid_config", "A gallery has from 1 to 60 examples.")
        if self.sample is not None and self.sample < 1:
            raise WhyboxError("invalid_config", "At least one event is needed.")
        if self.seed < 0:
            raise WhyboxError("invalid_config", "The seed is 0 or more.")
