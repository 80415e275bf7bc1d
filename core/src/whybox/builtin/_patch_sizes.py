"""How large occlusion's patches are: in pixels, or as fractions of each target's size."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from whybox import Detection, PerturbationSettings, WhyboxError
from whybox.errors import Remedy
from whybox.settings import Size, Spelled

_IN_PIXELS = ("patch_size", "stride")
_AS_FRACTIONS = ("patch_fraction", "stride_fraction")
_SMALLEST_SIDE = 2

_Fraction = Annotated[float | None, Spelled("N")]


class PatchSizes(NamedTuple):
    """For one target, in frame pixels. Each is height and width."""

    patch: tuple[int, int]
    stride: tuple[int, int]


class PatchSettings(PerturbationSettings):
    """Either the sizes in pixels count, or the fractions. Only those that count are stored."""

    patch_size: Size = Field((32, 32), description="Size of a patch, in frame pixels.")
    stride: Size = Field((16, 16), description="Step from one patch to the next, in frame pixels.")
    patch_fraction: _Fraction = Field(
        None,
        gt=0,
        le=10,
        description="Side of a patch as a fraction of each target's size, such as 0.25. It replaces the patch size "
        "and the stride.",
    )
    stride_fraction: _Fraction = Field(
        None, gt=0, le=10, description="Step as a fraction of each target's size. Default: half the patch fraction."
    )

    @model_validator(mode="after")
    def _pixels_or_fractions(self) -> PatchSettings:
        if self.stride_fraction and not self.patch_fraction:
            remedy = Remedy("{--stride-fraction} needs {--patch-fraction}. For patches in pixels, use {--stride}.")
            raise WhyboxError("invalid_config", "", remedy)
        if self.patch_fraction and self.model_fields_set.intersection(_IN_PIXELS):
            raise WhyboxError(
                "invalid_config",
                "The patches are given both in pixels and as a fraction of the target's size.",
                Remedy("Use {--patch-size} and {--stride}, or else {--patch-fraction} and {--stride-fraction}."),
            )
        return self

    @model_serializer(mode="wrap")
    def _only_those_that_count(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        if self.patch_fraction is None:
            return _without(dump(self), _AS_FRACTIONS)
        return {**_without(dump(self), _IN_PIXELS), "stride_fraction": self._step_fraction(self.patch_fraction)}

    @classmethod
    def values_from_config(cls, owner: str, config: Mapping[str, Any]) -> dict[str, Any]:
        values = super().values_from_config(owner, config)
        # YORU-Explain may list sizes in pixels beside the fractions that replaced them.
        return values if values.get("patch_fraction") is None else _without(values, _IN_PIXELS)

    @classmethod
    def with_changes(cls, values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        if changes.get("patch_fraction") is not None:
            values = _without(values, _IN_PIXELS)
        if "patch_size" in changes:
            values = _without(values, _AS_FRACTIONS)
        return super().with_changes(values, changes)

    def sizes_for(self, target: Detection) -> PatchSizes:
        if self.patch_fraction is None:
            return PatchSizes(self.patch_size, self.stride)
        size = target_size(target)
        side = round(self.patch_fraction * size)
        if side < _SMALLEST_SIDE:
            raise WhyboxError(
                "invalid_config",
                f"The target's size is {size:.1f} px, so its patches would be under {_SMALLEST_SIDE} px.",
                Remedy("Use a larger {--patch-fraction}."),
            )
        step = max(1, round(self._step_fraction(self.patch_fraction) * size))
        return PatchSizes((side, side), (step, step))

    def _step_fraction(self, patch_fraction: float) -> float:
        return self.stride_fraction or patch_fraction / 2


def target_size(target: Detection) -> float:
    """The side of a square with the area of the target's box, or of its rotated box if it has one."""
    x1, y1, x2, y2 = target.box
    width, height = target.obb[2:4] if target.obb else (x2 - x1, y2 - y1)
    return math.sqrt(max(width, 0) * max(height, 0))


def _without(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
