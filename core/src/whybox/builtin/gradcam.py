"""Grad-CAM (Selvaraju et al. 2017) of one candidate's score."""

from __future__ import annotations

from whybox import Gradient
from whybox.arrays import Array
from whybox.cams import Cam, CamSettings, mean_gradient, weighted


class GradCam(Cam[CamSettings]):
    name = "gradcam"
    title = "Grad-CAM"
    description = "weights a layer's channels by the score's mean gradient; fast, but not specific to one animal"
    settings = CamSettings
    formula = "the layer's channels, each weighted by the mean gradient of the score"
    warning = "Grad-CAM is not specific to one animal: others of the class may light up too"
    footnote = "It may also light up other animals of the class."

    def feature(self, found: Gradient, settings: CamSettings) -> Array:
        return weighted(mean_gradient(found), found.activation)
