"""Each family's convolutions, from the input to raw N×C×h×w maps."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


class Trunk(nn.Module):
    """The backbone and a head. Each of the backbone's outputs passes a tap, at which gradients can be taken."""

    def __init__(self, backbone: nn.Module, head: nn.Module, keys: list[str]) -> None:
        super().__init__()
        self.backbone = backbone
        self.head: Any = head
        self.keys = keys
        self.taps = nn.ModuleList(nn.Identity() for _ in keys)

    def features(self, inputs: Tensor) -> list[Tensor]:
        outputs = by_key(self.backbone(inputs))
        return [tap(outputs[key]) for key, tap in zip(self.keys, self.taps, strict=True)]


def by_key(outputs: Any) -> dict[str, Tensor]:
    """A backbone's outputs. torchvision calls a lone map "0"."""
    return outputs if isinstance(outputs, dict) else {"0": outputs}


class RcnnTrunk(Trunk):
    """Every level's features, then every level's objectness, then every level's proposal offsets."""

    def forward(self, inputs: Tensor) -> list[Tensor]:
        features = self.features(inputs)
        objectness, offsets = self.head(features)
        return [*features, *objectness, *offsets]


class GridTrunk(Trunk):
    """Level by level, a map of scores and a map of boxes."""

    def forward(self, inputs: Tensor) -> list[Tensor]:
        levels = enumerate(self.features(inputs))
        return [each for level, features in levels for each in self.level_maps(level, features)]

    def level_maps(self, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.maps(self.head.classification_head, self.head.regression_head, level, features)

    def maps(self, classes: Any, boxes: Any, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


class SsdTrunk(GridTrunk):
    def maps(self, classes: Any, boxes: Any, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        return classes.module_list[level](features), boxes.module_list[level](features)


class RetinaNetTrunk(GridTrunk):
    def maps(self, classes: Any, boxes: Any, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        return classes.cls_logits(classes.conv(features)), boxes.bbox_reg(boxes.conv(features))


class FcosTrunk(GridTrunk):
    """Centre-ness is the last channel of the scores."""

    def maps(self, classes: Any, boxes: Any, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        tower = boxes.conv(features)
        scores = torch.cat([classes.cls_logits(classes.conv(features)), boxes.bbox_ctrness(tower)], dim=1)
        return scores, boxes.bbox_reg(tower)
