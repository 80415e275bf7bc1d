"""Grad-CAM (Selvaraju et al. 2017) of one candidate's score."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from whybox import Explainer, MethodSettings, Result, Subject
from whybox.geometry import inside_mask
from whybox.settings import Spelled


class GradCamSettings(MethodSettings):
    layer: Annotated[str, Spelled("NAME")] = Field(
        "auto", description="The layer to look at; auto is the one that feeds the target's head."
    )
    precision: Literal["inference", "fp32"] = Field(
        "inference", description="Precision of the gradient pass: as in inference, or float32."
    )
    score_tolerance: float = Field(
        1e-4, ge=0, description="How far the gradient pass's score may be from that of inference."
    )


class GradCam(Explainer[GradCamSettings]):
    name = "gradcam"
    description = "weights a layer's channels by the score's mean gradient; fast, but not specific to one animal"
    settings = GradCamSettings
    needs_gradients = True

    def validate(self, subject: Subject, settings: GradCamSettings) -> None:
        subject.gradients.check_layer(settings.layer)

    def explain(self, subject: Subject, settings: GradCamSettings) -> Result:
        found = subject.gradients.at_layer(
            settings.layer, fp32=settings.precision == "fp32", tolerance=settings.score_tolerance
        )
        weights = found.gradient.mean(axis=(1, 2), dtype=np.float32)
        feature = np.einsum("c,chw->hw", weights, found.activation)
        cam = found.transform.grid_to_frame(np.maximum(feature, 0), found.stride)
        total = cam.sum(dtype=np.float64)
        inside = cam[inside_mask(subject.target, cam.shape)].sum(dtype=np.float64)
        facts = {"gradient_score": found.score, "gradient_support": int(found.gradient.any(axis=0).sum())}
        return Result(
            arrays={"cam": cam, "cam_feature": feature},
            map="cam",
            map_definition="ReLU of the layer's channels, each weighted by the mean gradient of the score, resized "
            "to the frame and not normalised. It may also light up other animals of the class.",
            scale_label=f"Grad-CAM of {settings.score}",
            notes=[
                f"Layer {found.layer}, stride {found.stride} px · Grad-CAM is not specific to one animal: "
                "others of the class may light up too"
            ],
            columns={
                "reference_score": subject.original_score,
                "matching_status": "ok",
                "gradcam_layer": found.layer,
                "gradcam_stride": found.stride,
                "cam_max": float(cam.max()),
                "cam_in_box_fraction": float(inside / total) if total > 0 else None,
                **facts,
            },
            meta={
                "layer": found.layer,
                "layer_stride": found.stride,
                "letterbox": found.transform.to_json(),
                **facts,
            },
        )
