"""What is asked of a run: a method, its settings, and how to go about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.ingredients import Baseline
from whybox.model import Model
from whybox.registry import Registry
from whybox.settings import FIXED, MethodSettings, PerturbationSettings, Settings

DEFAULT_METHOD = "occlusion"


class RunOptions(Settings):
    """What holds for every method."""

    engine: Literal["auto", "full"] = Field(
        "auto",
        description="auto takes the model's fast path, if it has one; full runs the whole network per patch.",
    )
    verify: bool = Field(True, description="Check the detector against an independent reference.")
    cache: bool = Field(True, description="Copy an identical explanation from an earlier run of the project.")
    previews: bool = Field(True, description="Write a picture of each map.")


@dataclass(frozen=True)
class Request:
    explainer: Explainer[Any]
    settings: MethodSettings
    options: RunOptions
    baseline: Baseline | None

    @classmethod
    def create(cls, registry: Registry, method: str, values: Mapping[str, Any]) -> Request:
        """Validate all that can be validated without a model."""
        explainer: Explainer[Any] = registry.get("explainers", method)
        common = {name: value for name, value in values.items() if name in RunOptions.model_fields}
        own = {name: value for name, value in values.items() if name not in common}
        settings = explainer.settings.create(method, own)
        registry.get("scores", settings.score)
        edits = isinstance(settings, PerturbationSettings)
        baseline = registry.get("baselines", settings.baseline) if edits else None
        return cls(explainer, settings, RunOptions.create("the run", common), baseline)

    def for_model(self, model: Model) -> Request:
        """Refuse what the model lacks, and settle what was left to it."""
        adapter, settings = model.adapter, self.settings
        if self.explainer.needs_gradients and adapter.no_gradients:
            raise WhyboxError(
                "gradients_unavailable",
                f"{self.explainer.name} needs gradients, and {model.name} has none: {adapter.no_gradients}. "
                "Occlusion needs none.",
            )
        if self.explainer.needs_gradients and settings.identity not in (None, FIXED):
            raise WhyboxError("invalid_config", f"{self.explainer.name} always holds the candidate. Drop --identity.")
        identity: str = settings.identity or next(iter(model.identity_modes))
        for what, wanted, offered in (
            ("score", settings.score, model.scores),
            ("identity", identity, model.identity_modes),
        ):
            if wanted not in offered:
                raise WhyboxError(
                    "model_unsupported",
                    f"{model.name} has no {what} {wanted!r}. Use --{what} with one of: {', '.join(offered)}.",
                )
        return Request(self.explainer, settings.model_copy(update={"identity": identity}), self.options, self.baseline)

    @property
    def baseline_label(self) -> str | None:
        if self.baseline is None or not isinstance(self.settings, PerturbationSettings):
            return None
        return self.baseline.label(self.settings) if self.baseline.label else self.baseline.name

    def method_config(self) -> dict[str, Any]:
        explainer = self.explainer
        about = {"method": explainer.name, "method_kind": explainer.kind, "method_version": explainer.version}
        return {**about, **self.settings.to_config()}

    def columns(self) -> dict[str, Any]:
        """The cells of `results.csv` that are the same for every event."""
        return {
            "method": self.explainer.name,
            "method_kind": self.explainer.kind,
            "score_type": self.settings.score,
            "identity_mode": self.settings.identity,
            "baseline": self.baseline_label,
        }
