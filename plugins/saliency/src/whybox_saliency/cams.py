"""Class activation maps of one candidate's score. A is a layer's output, and g the score's gradient there."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from pydantic import Field

from whybox import Explainer, Gradient
from whybox.arrays import Array
from whybox.cams import Cam, CamSettings, Layers, mean_gradient, weighted


class NeckSettings(CamSettings):
    """Just before a 1×1 head the gradient fills one cell, and in the backbone it reaches other animals."""

    layer: Layers = "neck"


class PlusPlusSettings(CamSettings):
    layer: Layers = "stride16"


class EigenSettings(CamSettings):
    """A layer of the backbone, so that the map does not even depend on the target's head."""

    layer: Layers = "stride8"


class OdamSettings(CamSettings):
    gradient_sigma: float = Field(1.0, gt=0, le=20, description="Sigma of the gradient's smoothing, in cells.")


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("chw,chw->hw", first, second))


class HiResCam(Cam[NeckSettings]):
    """Draelos and Carin 2020."""

    name = "hirescam"
    title = "HiResCAM"
    description = "multiplies a layer's output by the score's gradient, cell by cell; fast, and specific to one animal"
    settings = NeckSettings
    formula = "the sum over channels of output times gradient"

    def feature(self, found: Gradient, settings: NeckSettings) -> Array:
        return _dot(found.gradient, found.activation)


class LayerCam(Cam[NeckSettings]):
    """Jiang et al. 2021."""

    name = "layercam"
    title = "LayerCAM"
    description = "as hirescam, with the positive gradients alone; fast, and specific to one animal"
    settings = NeckSettings
    formula = "the sum over channels of output times positive gradient"

    def feature(self, found: Gradient, settings: NeckSettings) -> Array:
        return _dot(np.maximum(found.gradient, 0), found.activation)


class Odam(Cam[OdamSettings]):
    """Zhao and Chan 2023: the map of the score, without those of the box's edges."""

    name = "odam"
    title = "ODAM"
    description = "as hirescam, with the gradient smoothed; fast, and specific to one animal"
    settings = OdamSettings
    formula = "the sum over channels of output times Gaussian-smoothed gradient"

    def feature(self, found: Gradient, settings: OdamSettings) -> Array:
        smooth = [cv2.GaussianBlur(channel, (0, 0), settings.gradient_sigma) for channel in found.gradient]
        return _dot(np.stack(smooth), found.activation)


class SsGradCam(Cam[CamSettings]):
    """Yamauchi and Ishikawa 2022."""

    name = "ssgradcam"
    title = "SSGrad-CAM"
    description = "as gradcam, kept to where the gradient is large; fast, and specific to one animal"
    settings = CamSettings
    formula = "the channels, each weighted by its mean gradient and by the gradient's size relative to its largest"

    def feature(self, found: Gradient, settings: CamSettings) -> Array:
        size = np.abs(found.gradient)
        largest = size.max(axis=(1, 2))
        return weighted(mean_gradient(found) / np.where(largest > 0, largest, 1), size * found.activation)


class GradCamPlusPlus(Cam[PlusPlusSettings]):
    """Chattopadhay et al. 2018."""

    name = "gradcam++"
    title = "Grad-CAM++"
    description = "as gradcam, with weights from the positive gradients; fast, but not specific to one animal"
    settings = PlusPlusSettings
    formula = "the channels, each weighted by a weighted sum of its positive gradients"
    warning = "Grad-CAM++ is not specific to one animal: others of the class may light up too"
    footnote = "It may also light up other animals of the class."

    def feature(self, found: Gradient, settings: PlusPlusSettings) -> Array:
        # g²/(2g² + g³ΣA) with g² cancelled, so that no epsilon swamps a confident score's small gradients.
        # The formula is for ReLU layers. A channel whose sum is negative would bring it near a pole, so counts as 0.
        rising = np.maximum(found.gradient, 0)
        totals = np.maximum(found.activation.sum(axis=(1, 2), keepdims=True), 0)
        return weighted((rising / (2 + rising * totals)).sum(axis=(1, 2)), found.activation)


class EigenCam(Cam[EigenSettings]):
    """Muhammad and Yeasin 2020. Of the component's two signs, that is taken whose farthest cell is positive."""

    name = "eigencam"
    title = "EigenCAM"
    description = "a layer's first principal component; ignores the score, so it is the same for every detection"
    settings = EigenSettings
    formula = "the layer's first principal component over its cells, signed so that its largest magnitude is positive"
    warning = "EigenCAM ignores the score: it is the same for every detection at this layer"
    footnote = "The score plays no part, so it is the same for every detection at this layer."

    def feature(self, found: Gradient, settings: EigenSettings) -> Array:
        centred = found.activation - found.activation.mean(axis=(1, 2), keepdims=True)
        rows = centred.reshape(len(centred), -1)
        eigenvectors = np.linalg.eigh(rows @ rows.T)[1]
        component = weighted(eigenvectors[:, -1], centred)
        return component if component.max() >= -component.min() else -component

    def label(self, settings: EigenSettings) -> str:
        return self.title


def explainers() -> list[Explainer[Any]]:
    return [HiResCam(), LayerCam(), GradCamPlusPlus(), Odam(), SsGradCam(), EigenCam()]
