"""What all class activation maps share. A method of this kind only says how a layer's channels are summed."""

from __future__ import annotations

import functools
from abc import abstractmethod
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import Field

from whybox.adapter import Gradient
from whybox.arrays import Array
from whybox.explainer import Explainer, Result, Subject
from whybox.geometry import inside_mask
from whybox.settings import MethodSettings, Spelled

__all__ = ["Cam", "CamSettings", "Layers", "Precision", "Tolerance", "mean_gradient", "weighted"]

Layers = Annotated[
    str,
    Spelled("NAME"),
    Field(
        description="The layer to look at, or several with commas. auto is the one that feeds the target's head, "
        "neck is all from the backbone to that one, and strideN the backbone's last with cells of N px."
    ),
]
Precision = Annotated[
    Literal["inference", "fp32"], Field(description="Precision of the gradient pass: as in inference, or float32.")
]
Tolerance = Annotated[
    float, Field(ge=0, description="How far the gradient pass's score may be from that of inference.")
]


class CamSettings(MethodSettings):
    """What every class activation map is told."""

    layer: Layers = "auto"
    precision: Precision = "inference"
    score_tolerance: Tolerance = 1e-4


CamSettingsT = TypeVar("CamSettingsT", bound=CamSettings)


class Cam(Explainer[CamSettingsT]):
    """The map is the ReLU of `feature`, in frame pixels. Those of several layers are each scaled to 1, and averaged."""

    needs_gradients = True
    title: str
    formula: str
    """What `feature` is, in words."""
    warning = ""
    """What the map does not show, for its preview."""
    footnote = ""
    """The same, for its definition."""

    @abstractmethod
    def feature(self, found: Gradient, settings: CamSettingsT) -> Array:
        """The signed h×w map on the layer's grid."""

    def validate(self, subject: Subject, settings: CamSettingsT) -> None:
        subject.gradients.check_layer(settings.layer)

    def explain(self, subject: Subject, settings: CamSettingsT) -> Result:
        layers = subject.gradients.at_layers(
            settings.layer, fp32=settings.precision == "fp32", tolerance=settings.score_tolerance
        )
        layers.sort(key=lambda found: found.stride)
        features = [self.feature(found, settings) for found in layers]
        finest = layers[0]
        names = ",".join(found.layer for found in layers)
        cams = [
            found.transform.grid_to_frame(np.maximum(feature, 0), found.stride)
            for found, feature in zip(layers, features, strict=True)
        ]
        if len(layers) == 1:
            cam = cams[0]
            scale = " and not normalised"
            where = f"Layer {names}, stride {finest.stride} px"
        else:
            cam = functools.reduce(np.add, (each / (len(cams) * (each.max() or 1)) for each in cams))
            scale = ", scaled to a maximum of 1 and averaged over the layers"
            strides = sorted({found.stride for found in layers})
            where = f"Mean of {len(layers)} layers ({settings.layer}), stride {', '.join(map(str, strides))} px"
        total = cam.sum(dtype=np.float64)
        inside = cam[inside_mask(subject.target, cam.shape)].sum(dtype=np.float64)
        facts = {"gradient_score": finest.score, "gradient_support": int(finest.gradient.any(axis=0).sum())}
        further = {f"cam_feature_{number}": feature for number, feature in enumerate(features[1:], 2)}
        return Result(
            arrays={"cam": cam, "cam_feature": features[0], **further},
            map="cam",
            map_definition=f"ReLU of {self.formula}, resized to the frame{scale}. {self.footnote}".strip(),
            scale_label=self.label(settings),
            notes=[" · ".join(filter(None, (where, self.warning)))],
            columns={
                "reference_score": subject.original_score,
                "matching_status": "ok",
                "gradcam_layer": names,
                "gradcam_stride": finest.stride,
                "cam_max": float(cam.max()),
                "cam_in_box_fraction": float(inside / total) if total > 0 else None,
                **facts,
            },
            meta={"layer": names, "layer_stride": finest.stride, "letterbox": finest.transform.to_json(), **facts},
        )

    def label(self, settings: CamSettingsT) -> str:
        """The words at the preview's colour scale."""
        return f"{self.title} of {settings.score}"


def mean_gradient(found: Gradient) -> Array:
    """Grad-CAM's weight for each channel."""
    return np.asarray(found.gradient.mean(axis=(1, 2), dtype=np.float32))


def weighted(weights: Array, channels: Array) -> Array:
    """The sum of C×h×w channels, each times its weight."""
    return np.asarray(np.einsum("c,chw->hw", weights, channels))
