"""What the methods that hide much of the frame at once have in common."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from whybox import PerturbationSettings, Subject, WhyboxError
from whybox.arrays import Image
from whybox.errors import Remedy
from whybox.settings import DEFAULT_BASELINE, Spelled, StoredAs

_FIELDS = PerturbationSettings.model_fields


class MaskingSettings(PerturbationSettings):
    baseline: Annotated[str, StoredAs("baseline.kind", absent="image_mean"), Spelled("KIND")] = Field(
        DEFAULT_BASELINE, description=_FIELDS["baseline"].description
    )
    include_ambiguous: bool = Field(True, description=_FIELDS["include_ambiguous"].description)


def hidden_frame(subject: Subject) -> Image:
    """The frame with all of it replaced by the baseline."""
    height, width = subject.frame.shape[:2]
    return subject.hide((0, 0, width, height)).pixels.copy()


def check_positive(subject: Subject, settings: MaskingSettings) -> None:
    """A lost target counts as 0, which must then be less than the score itself."""
    if subject.original_score <= 0:
        raise WhyboxError(
            "invalid_config",
            f"The target's {settings.score} is {subject.original_score:.3g}, and this method needs a score above 0.",
            Remedy("Use a probability, such as {--score} confidence."),
        )
