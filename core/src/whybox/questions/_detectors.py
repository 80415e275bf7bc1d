"""Which detector an answer is about."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from whybox._model.model import Model
from whybox.store._project import Project
from whybox.store.documents import plain
from whybox.text import counted

_OPTIONS = ("conf_thresh", "iou_thresh", "imgsz", "max_det", "tile", "tile_overlap", "adapter_option")
"""The same weights with another value of one of these are another detector."""


@dataclass(frozen=True)
class Detector:
    """Weights with their settings. Two are equal if they give the same detections, whatever they are called.

    Args:
        name: What the report calls it.
        key: What tells it from others.
        sha256: Of its weights. Saved detections and Python objects have none.
        settings: As `Model.settings` gives them.
    """

    name: str = field(compare=False)
    key: str
    sha256: str | None = field(default=None, compare=False)
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def recorded(cls, project: Project, name: str, sha256: str | None, settings: Mapping[str, Any]) -> Detector:
        """The detector of a stored result.

        Args:
            project: It gives the name, if it has this model.
            name: That of the weights' file.
            sha256: Of the weights.
            settings: As `Model.settings` gave them.
        """
        options = _options(settings)
        key = json.dumps([sha256 or name, settings.get("channel_order"), options], sort_keys=True)
        if sha256:
            alike = [it for it in project.models.values() if it.sha256 == sha256 and _fits(it.options, options)]
            alike = [it for it in alike if it.options.get("rgb_input") in (None, settings.get("rgb_input"))] or alike
            alike.sort(key=lambda record: (-len(record.options), record.name != name))
            facts = f"SHA-256 {sha256:.8}, threshold {settings.get('conf_thresh')}"
            name = project.shown_name(alike[0].model_id) if alike else f"{name} ({facts})"
        return cls(name, key, sha256, settings)

    @classmethod
    def loaded(cls, project: Project, model: Model) -> Detector:
        """A loaded `model`, with the name that it has in the `project`."""
        return cls.recorded(project, model.name, model.sha256, model.settings())

    @classmethod
    def unknown(cls, name: str) -> Detector:
        """Whatever made some saved detections. `name` says which these are."""
        return cls(name, name)

    def described(self) -> str:
        """Its name, and all that a reader needs to get the same detections."""
        settings = self.settings
        if not settings:
            return self.name
        facts = [f"SHA-256 {self.sha256:.12}" if self.sha256 else "a Python object, without a file"]
        if settings.get("conf_thresh") is not None:
            facts.append(f"score threshold {settings['conf_thresh']:g}")
        if settings.get("uses_iou"):  # every model has the setting, but some do not use it
            facts.append(f"non-maximum suppression at an overlap of {settings['iou_thresh']:g}")
        if order := settings.get("channel_order"):
            facts.append(f"colours in the order {order}")
        if size := settings.get("input_size") or settings.get("imgsz"):
            facts.append(f"input size {'×'.join(map(str, size)) if isinstance(size, list | tuple) else size} px")
        tile = settings.get("tile")
        if cap := settings.get("max_det"):
            facts.append(f"at most {counted(cap, 'detection')} in a {'tile' if tile else 'frame'}")
        if tile:
            overlap = settings.get("tile_overlap") or 0
            facts.append(f"run on the whole frame and on tiles of {tile[1]}×{tile[0]} px that overlap by {overlap:.0%}")
            facts.append("boxes merged as in SAHI")
        facts += [f"{name} {value}" for name, value in (settings.get("adapter_option") or {}).items() if value != ""]
        return f"{self.name} ({'; '.join(facts)})"


def _fits(recorded: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    """A project records the cap on detections only if the user has set one."""
    return _options({"max_det": options.get("max_det"), **recorded}) == options


def _options(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: plain(settings[name]) for name in _OPTIONS if settings.get(name)}
