"""The little that a `Subject` needs of its `Model`. The model knows the explainers, so they cannot know the model."""

from __future__ import annotations

from typing import Literal, Protocol, overload

from whybox._identity.findings import Findings
from whybox.adapter import Adapter
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.ingredients import Baseline, Score


class Ingredients(Protocol):
    """The installed scores and baselines, by name."""

    @overload
    def get(self, kind: Literal["scores"], name: str) -> Score: ...
    @overload
    def get(self, kind: Literal["baselines"], name: str) -> Baseline: ...


class Detector(Protocol):
    """A `whybox.Model`."""

    adapter: Adapter
    name: str
    findings: Findings

    @property
    def registry(self) -> Ingredients: ...

    def detect(self, frame: Image) -> list[Detection]: ...
