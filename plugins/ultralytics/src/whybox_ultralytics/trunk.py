"""The convolutional part of a network, made of the network's own layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn


class Trunk(nn.Module):
    """The backbone and the neck, then each level's map through that level's layers in each of `branches`.

    Without branches it gives the maps that the head takes.
    """

    def __init__(self, network: Any, branches: Sequence[nn.ModuleList] = ()) -> None:
        super().__init__()
        *layers, head = network.model
        self.model = nn.ModuleList(layers)
        self.branches = nn.ModuleList(branches)
        # A layer's `f` gives the place or places that its input comes from; -1 is the layer before.
        self._origins = [layer.f for layer in layers]
        self._feeding = [origin % len(layers) for origin in head.f]
        wanted = [origins if isinstance(origins, list) else [origins] for origins in (*self._origins, self._feeding)]
        self._kept = {origin % place for place, origins in enumerate(wanted) for origin in origins if origin != -1}

    def features(self, image: Tensor, feeding: Sequence[int]) -> list[Tensor]:
        """The outputs of some of the layers that feed the head. No later layer is run."""
        outputs: list[Any] = []
        latest: Any = image

        def pick(origin: int) -> Any:
            return latest if origin == -1 else outputs[origin]

        for place, (layer, origins) in enumerate(zip(self.model, self._origins[: max(feeding) + 1], strict=False)):
            latest = layer(pick(origins) if isinstance(origins, int) else [pick(origin) for origin in origins])
            outputs.append(latest if place in self._kept else None)
        return [latest if origin == len(outputs) - 1 else outputs[origin] for origin in feeding]

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.features(image, self._feeding)
        if not self.branches:
            return features
        branches: Any = self.branches
        return [branch[level](feature) for level, feature in enumerate(features) for branch in branches]

    def first_branch(self, image: Tensor, level: int) -> Any:
        """One level's map from the first of the branches."""
        branches: Any = self.branches
        return branches[0][level](*self.features(image, [self._feeding[level]]))
