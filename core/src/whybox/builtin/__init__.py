"""What comes with whybox. It registers through the same hooks as any other plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    from whybox import Backend, Baseline, Explainer, Score

WHYBOX_API = 1


def _open_onnx(source: whybox.ModelSource, options: whybox.ModelOptions) -> whybox.Adapter:
    from whybox.builtin.onnx import OnnxAdapter

    return OnnxAdapter(source, options)


@whybox.hookimpl
def whybox_adapters() -> list[Backend]:
    from whybox.builtin import blackbox

    return [
        whybox.Backend(
            name="yoru-onnx",
            description="an ONNX export of a YOLO detector (.onnx)",
            accepts=lambda source: source.suffix == ".onnx",
            open=_open_onnx,
            takes=("imgsz", "max_det"),
        ),
        whybox.Backend(
            name="black-box",
            description="from Python, a function from a BGR frame to boxes",
            accepts=blackbox.is_function,
            open=blackbox.open_function,
            last_resort=True,  # it takes whatever can be called
        ),
        whybox.Backend(
            name="yoru-detector",
            description="any model that an installed YORU opens, run by YORU; used only when named",
            open=blackbox.YoruAdapter,
            takes=("backend",),
        ),
    ]


@whybox.hookimpl
def whybox_scores() -> list[Score]:
    from whybox.builtin.scores import SCORES

    return SCORES


@whybox.hookimpl
def whybox_baselines() -> list[Baseline]:
    from whybox.builtin.baselines import BASELINES

    return BASELINES


@whybox.hookimpl
def whybox_explainers() -> list[Explainer[Any]]:
    from whybox.builtin.gradcam import GradCam
    from whybox.builtin.occlusion import Occlusion

    return [Occlusion(), GradCam()]
