"""What is asked of a run: a method, its settings, and how to go about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError
from whybox.explainer import Explainer
from whybox.ingredients import Baseline
from whybox.registry import Registry
from whybox.settings import FIXED, MethodSettings, PerturbationSettings, Settings

__all__ = ["DEFAULT_METHOD", "Request", "RunOptions"]

DEFAULT_METHOD = "occlusion"
_FLAGS = {"verify_identity": "verify", "use_cache": "cache", "write_previews": "previews"}


class RunOptions(Settings):
    """What holds for every method."""

    engine: Literal["auto", "full"] = Field(
        "auto",
        description="auto computes only what a patch changes, if it can. full runs the whole network for each patch.",
    )
    verify: bool = Field(
        True, description="Check that whybox gives the same detections as YORU or the model's own software."
    )
    cache: bool = Field(True, description="Copy an identical explanation from an earlier run of the project.")
    previews: bool = Field(True, description="Write a picture of each map.")


@dataclass(frozen=True)
class Request:
    """A method with its validated settings. `create` makes one, and `for_model` fits it to a model."""

    explainer: Explainer[Any]
    settings: MethodSettings
    options: RunOptions
    baseline: Baseline | None

    @classmethod
    def create(cls, registry: Registry, method: str | Explainer[Any], values: Mapping[str, Any]) -> Request:
        """Validate all that can be validated without a model.

        Args:
            registry: The installed plugins.
            method: The name of a method, or an `Explainer`.
            values: The settings of the method and of the run, by keyword.
        """
        explainer = method if isinstance(method, Explainer) else registry.get("explainers", method)
        common = {name: value for name, value in values.items() if name in RunOptions.model_fields}
        own = {name: value for name, value in values.items() if name not in common}
        settings = explainer.settings.create(explainer.name, own)
        registry.get("scores", settings.score)
        baseline = registry.get("baselines", settings.baseline) if isinstance(settings, PerturbationSettings) else None
        return cls(explainer, settings, RunOptions.create("the run", common), baseline)

    @classmethod
    def from_config(cls, registry: Registry, request: object, engine: object) -> Request:
        """The way back from `to_config`. What could not be done just as it says is refused."""
        if not (
            isinstance(request, Mapping)
            and isinstance(method := request.get("method"), str)
            and isinstance(stored := request.get("method_config"), Mapping)
        ):
            raise WhyboxError("invalid_config", "It has no request with a method and a method_config. Restore it.")
        if unknown := request.keys() - {"method", "method_config", *_FLAGS}:
            raise WhyboxError("invalid_config", f"whybox does not know {min(unknown)} in a request. Remove it.")
        explainer = registry.get("explainers", method)
        about = _about(explainer)
        for key, ours in about.items():
            if stored.get(key, ours) != ours:
                raise WhyboxError(
                    "invalid_config",
                    f"Its {key} is {stored[key]!r}, and that of the installed {method} is {ours!r}, so the numbers "
                    "may differ. Give the settings as options instead.",
                )
        values = explainer.settings.values_from_config(method, {k: v for k, v in stored.items() if k not in about})
        flags = {name: request[key] for key, name in _FLAGS.items() if key in request}
        return cls.create(registry, method, {**values, **flags, "engine": engine})

    def to_config(self) -> dict[str, Any]:
        """The `request` of `config.json`. YORU-Explain refuses any further key in it, so `engine` stands beside it."""
        flags = {key: getattr(self.options, name) for key, name in _FLAGS.items()}
        return {"method": self.explainer.name, "method_config": self.method_config(), **flags}

    def values(self) -> dict[str, Any]:
        """What `create` takes to make this request."""
        return {**self.settings.model_dump(mode="json"), **self.options.model_dump(mode="json")}

    def for_model(self, model: Model) -> Request:
        """Refuse what the model lacks, and settle what was left to it."""
        adapter = model.adapter
        settings = self.settings
        if self.explainer.needs_gradients and adapter.no_gradients:
            raise WhyboxError(
                "gradients_unavailable",
                f"{self.explainer.name} needs gradients, and {model.name} has none: {adapter.no_gradients}. "
                "Occlusion needs none.",
            )
        if self.explainer.needs_gradients and settings.identity not in (None, FIXED):
            raise WhyboxError(
                "invalid_config", f"{self.explainer.name} always holds the candidate.", Remedy("Drop {--identity}.")
            )
        identity: str = settings.identity or next(iter(model.identity_modes))
        if settings.score not in model.scores:
            remedy = Remedy("Use {--score} with one of: {offered}.", offered=", ".join(model.scores))
            raise WhyboxError("model_unsupported", f"{model.name} has no score {settings.score!r}.", remedy)
        if identity not in model.identity_modes:
            remedy = Remedy("Use {--identity} with one of: {offered}.", offered=", ".join(model.identity_modes))
            raise WhyboxError("model_unsupported", f"{model.name} has no identity {identity!r}.", remedy)
        return Request(self.explainer, settings.model_copy(update={"identity": identity}), self.options, self.baseline)

    def on_device_of(self, model: Model) -> Request:
        """Settle the batch size, which only the model that does the work can tell."""
        if not isinstance(self.settings, PerturbationSettings) or self.settings.batch_size:
            return self
        return replace(self, settings=self.settings.model_copy(update={"batch_size": model.adapter.frames_at_once}))

    @property
    def gathers(self) -> bool:
        """Whether the method or the baseline needs anything from an event's project."""
        return type(self.explainer).gather is not Explainer.gather or bool(self.baseline and self.baseline.gather)

    def gather(self, origin: object) -> dict[str, Any]:
        """What the method and the baseline need from an event's `whybox.Origin`, by their names."""
        given = {self.explainer.name: self.explainer.gather(origin, self.settings)}
        if self.baseline and self.baseline.gather and isinstance(self.settings, PerturbationSettings):
            given[self.baseline.name] = self.baseline.gather(origin, self.settings)
        return {name: value for name, value in given.items() if value is not None}

    @property
    def baseline_label(self) -> str | None:
        """The baseline's cell in `results.csv`."""
        if self.baseline is None or not isinstance(self.settings, PerturbationSettings):
            return None
        return self.baseline.label(self.settings) if self.baseline.label else self.baseline.name

    def method_config(self) -> dict[str, Any]:
        """The method and its settings, as `config.json` has them."""
        return {**_about(self.explainer), **self.settings.to_config()}

    def completed(self, method_config: Mapping[str, Any]) -> dict[str, Any]:
        """A stored `method_config` of this method, with what it means for the settings that were added since."""
        name = self.explainer.name
        about = _about(self.explainer)
        own = {key: value for key, value in method_config.items() if key not in about}
        settings = self.explainer.settings.create(name, self.explainer.settings.values_from_config(name, own))
        return {**{key: method_config.get(key) for key in about}, **settings.to_config()}

    def columns(self) -> dict[str, Any]:
        """The cells of `results.csv` that are the same for every event."""
        return {
            "method": self.explainer.name,
            "method_kind": self.explainer.kind,
            "score_type": self.settings.score,
            "identity_mode": self.settings.identity,
            "baseline": self.baseline_label,
        }


def _about(explainer: Explainer[Any]) -> dict[str, str]:
    return {"method": explainer.name, "method_kind": explainer.kind, "method_version": explainer.version}
