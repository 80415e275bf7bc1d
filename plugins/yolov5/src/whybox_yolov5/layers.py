"""What each kind of YOLOv5 layer computes.

None has a constructor: the checkpoint supplies every layer's parts, under YOLOv5's attribute names.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


class Layer(nn.Module):
    def __getattr__(self, name: str) -> Any:  # so that the parts need no declarations
        return super().__getattr__(name)


class Conv(Layer):
    """Convolution, batch normalisation and activation. `fuse` must be called before it runs."""

    def fuse(self) -> None:
        """Fold the normalisation into the convolution."""
        norm = self._modules.get("bn")
        if not isinstance(norm, nn.BatchNorm2d):
            return
        del self.bn
        assert norm.running_mean is not None and norm.running_var is not None
        deviation = (norm.running_var + norm.eps).sqrt()
        gain = norm.weight / deviation
        bias = norm.bias - norm.weight * norm.running_mean / deviation
        if self.conv.bias is not None:
            bias = bias + gain * self.conv.bias
        self.conv.weight = nn.Parameter(self.conv.weight * gain.view(-1, 1, 1, 1))
        self.conv.bias = nn.Parameter(bias)

    def forward(self, x: Tensor) -> Any:
        return self.act(self.conv(x))


class Residual(Layer):
    """Two convolutions, with a shortcut around them if `add` is set."""

    def forward(self, x: Tensor) -> Any:
        branch = self.cv2(self.cv1(x))
        return x + branch if self.add else branch


class C3(Layer):
    def forward(self, x: Tensor) -> Any:
        deep = self.m(self.cv1(x))
        shallow = self.cv2(x)
        return self.cv3(torch.cat([deep, shallow], dim=1))


class BottleneckCSP(Layer):
    def forward(self, x: Tensor) -> Any:
        deep = self.cv3(self.m(self.cv1(x)))
        shallow = self.cv2(x)
        return self.cv4(self.act(self.bn(torch.cat([deep, shallow], dim=1))))


class SPP(Layer):
    """Pools of several sizes, side by side."""

    def forward(self, x: Tensor) -> Any:
        narrow = self.cv1(x)
        return self.cv2(torch.cat([narrow, *(pool(narrow) for pool in self.m)], dim=1))


class SPPF(Layer):
    """One pool three times in a row, with every stage kept."""

    def forward(self, x: Tensor) -> Any:
        stages = [self.cv1(x)]
        for _ in range(3):
            stages.append(self.m(stages[-1]))
        return self.cv2(torch.cat(stages, dim=1))


class Focus(Layer):
    """Each 2×2 block of pixels becomes channels, column by column, before a convolution."""

    def forward(self, x: Tensor) -> Any:
        phases = [x[:, :, row::2, column::2] for column in (0, 1) for row in (0, 1)]
        return self.conv(torch.cat(phases, dim=1))


class GhostConv(Layer):
    def forward(self, x: Tensor) -> Tensor:
        half = self.cv1(x)
        return torch.cat([half, self.cv2(half)], dim=1)


class GhostBottleneck(Layer):
    def forward(self, x: Tensor) -> Any:
        return self.conv(x) + self.shortcut(x)


class Concat(Layer):
    def forward(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts, dim=self.d)


class Detect(Layer):
    """The head's raw maps. The adapter decodes only the cells that it needs."""

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [conv(feature) for conv, feature in zip(self.m, features, strict=True)]


class Segment(Detect):
    """A head that also gives the coefficients of masks. They have no part in a box or a score."""

    def drop_masks(self) -> None:
        """Keep only the outputs of boxes and scores, so that it computes what `Detect` does."""
        del self.proto
        for conv in self.m:
            for name in ("weight", "bias"):
                by_anchor = getattr(conv, name).unflatten(0, (self.na, -1))
                setattr(conv, name, nn.Parameter(by_anchor[:, : self.nc + 5].flatten(0, 1).clone()))
            conv.out_channels = len(conv.weight)


class Network(Layer):
    """The layers in order. Each one's `f` gives the place or places that its input comes from."""

    def forward(self, image: Tensor, last: int = -1) -> Any:
        """The output of the layer at the place `last`."""
        needed_later = {
            origin % place
            for place, layer in enumerate(self.model)
            for origin in ([layer.f] if isinstance(layer.f, int) else layer.f)
            if origin != -1
        }
        kept: dict[int, Any] = {}
        latest: Any = image
        for place, layer in enumerate(list(self.model)[: last % len(self.model) + 1]):
            origins = [layer.f] if isinstance(layer.f, int) else layer.f
            inputs = [latest if origin == -1 else kept[origin % place] for origin in origins]
            latest = layer(inputs[0] if isinstance(layer.f, int) else inputs)
            if place in needed_later:
                kept[place] = latest
        return latest


BY_PICKLED_NAME: dict[str, type[Layer]] = {
    **{cls.__name__: cls for cls in (BottleneckCSP, SPP, SPPF, Focus, GhostConv, GhostBottleneck, Concat, Detect)},
    **dict.fromkeys(("Conv", "DWConv"), Conv),
    **dict.fromkeys(("Bottleneck", "CrossConv"), Residual),
    **dict.fromkeys(("C3", "C3x", "C3SPP", "C3Ghost"), C3),
    **dict.fromkeys(("Model", "DetectionModel", "SegmentationModel"), Network),
    "Segment": Segment,
    "Proto": Layer,
}
