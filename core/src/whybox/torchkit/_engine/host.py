"""What the engine needs of the adapter that it serves. The adapters import the engine, so it does not import them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from whybox.arrays import Array, Image
from whybox.dense import Candidates
from whybox.detections import Detection, Prediction
from whybox.settings import ModelOptions
from whybox.torchkit._engine.reach import Reach
from whybox.torchkit._levels import Level, Numbering
from whybox.transform import Transform


class Host(Protocol):
    """A `TorchAdapter`, which describes each of these."""

    device: str
    torch_device: torch.device
    trunk: nn.Module

    def inference(self) -> AbstractContextManager[None]: ...
    def transform(self, frame_shape: tuple[int, int]) -> Transform: ...
    def fit(self, frame: Image, transform: Transform) -> Array: ...
    def normalise(self, pixels: Tensor) -> Tensor: ...
    def batch(self, frames: Sequence[Image], *, channels_last: bool = False) -> tuple[Tensor, Transform]: ...
    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction: ...


class GridHost(Protocol):
    """A `GridAdapter`, which describes each of these."""

    options: ModelOptions
    levels: Sequence[Level]
    reach: Reach | None
    suppresses: bool
    multi_label: bool

    @property
    def floor(self) -> float: ...
    def settings(self) -> dict[str, Any]: ...
    def numbering(self, transform: Transform) -> Numbering: ...
    def held_index(self, hold: Detection, transform: Transform) -> Array: ...
    def by_anchor(self, head_map: Tensor, level: int) -> Tensor: ...
    def best_scores(self, raw: Tensor) -> Tensor: ...
    def scores(self, raw: Tensor) -> dict[str, Tensor]: ...
    def table(self, raws: Sequence[Tensor], index: Array, transform: Transform) -> Candidates: ...
    def conclude(self, table: Candidates, transform: Transform, hold: Detection | None) -> Prediction: ...
