"""What has been measured about a model, so that it is measured once."""

from __future__ import annotations

from typing import TypedDict


class Measured(TypedDict, total=False):
    """What trying the model on noise has shown. None is what could not be measured."""

    gradients: bool
    gradients_reason: str | None
    deterministic: bool | None
    batch_invariant: bool | None
    batch_max_abs_diff: float | None
    warnings: list[str]


class Capabilities(Measured):
    """What a model can do, as the manifest has it."""

    family: str
    candidate_kind: str | None
    fixed_candidate: bool
    redetection: bool
    identity_modes: list[str]
    score_types: list[str]
    reported_score: str
    score_definitions: dict[str, str]
    multi_label: bool
    gradient_layers: list[str]
    notes: list[str]


class Findings(TypedDict, total=False):
    """A key is there once its measurement has been made."""

    verified: bool
    """Whether the detector has passed its check, or has no reference."""
    audited: bool
    """Whether its fast engine has passed a first audit."""
    capabilities: Capabilities
    conformance_passes: object
    """The forward passes that the conformance checks share."""
