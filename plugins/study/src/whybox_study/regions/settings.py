"""The settings of the `regions` method."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from whybox import PerturbationSettings
from whybox.arena import MARGIN
from whybox.settings import Spelled, StoredAs

SURROUND_SCALE = 2.0


class RegionSettings(PerturbationSettings):
    baseline: Annotated[str, StoredAs("baseline.kind", absent="floor"), Spelled("KIND")] = Field(
        "floor", description=PerturbationSettings.model_fields["baseline"].description
    )
    box_margin: float = Field(
        MARGIN,
        ge=0,
        le=2,
        description="How far an animal reaches beyond its box, as a share of the mean of the box's sides.",
    )
    surround_scale: float = Field(
        SURROUND_SCALE, ge=1, le=100, description="How many times as wide and as high as the box the surround is."
    )
    shapley: bool = Field(True, description="Also score every set of regions, for exact Shapley values.")
    lost_as_zero: bool = Field(
        True, description="Count a target that re-detection loses as a confidence of 0, and say so."
    )
    find_animal: Annotated[bool, StoredAs("find_animal", absent=False)] = Field(
        True, description="Find the animal without the detector, and move it. Otherwise the target is the whole box."
    )
