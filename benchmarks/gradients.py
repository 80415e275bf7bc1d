"""The gradient methods against Captum and pytorch-grad-cam, taking turns on one fly.

    python benchmarks/gradients.py [MODEL ...]

All get the same fused network and the same number of passes. "explain" is all of `whybox.explain`, which also detects
again to prove the target; "method" leaves that out, as the peers do. The peers' maps stay at the input's size.
"""

import statistics
import sys
import time

import torch
from captum.attr import IntegratedGradients, NoiseTunnel, Saliency
from fly_models import frames, load
from pytorch_grad_cam import GradCAM, HiResCAM, LayerCAM

import whybox

PASSES = 32


class Score(torch.nn.Module):
    """The target's confidence for each image of a batch."""

    def __init__(self, adapter, frame, target):
        super().__init__()
        self.trunk, self.adapter, self.target = adapter.trunk, adapter, target
        self.transform = adapter.transform(frame.shape[:2])

    def forward(self, images):
        each = zip(*(maps.split(1) for maps in self.trunk(images)), strict=True)
        values = [self.adapter.held_values(maps, self.transform, self.target) for maps in each]
        return torch.stack([one["confidence"][self.target.class_id] for one in values])[:, None]


def peers(adapter, frame, target):
    score, image = Score(adapter, frame, target), adapter.batch([frame])[0].requires_grad_()
    blank = image.detach().mean(dim=(2, 3), keepdim=True).expand_as(image)
    neck = [adapter.layers[name] for name in adapter.layer_groups(frame, target)["neck"]]

    def cam(kind, layers):
        with kind(score, layers) as method:
            return method(image, [torch.sum])

    return {
        "gradcam": lambda: cam(GradCAM, neck[-1:]),
        "hirescam": lambda: cam(HiResCAM, neck),
        "layercam": lambda: cam(LayerCAM, neck),
        "integrated-gradients": lambda: IntegratedGradients(score).attribute(
            image, blank, target=0, n_steps=PASSES, internal_batch_size=1
        ),
        "smoothgrad": lambda: NoiseTunnel(Saliency(score)).attribute(
            image, nt_samples=PASSES, nt_samples_batch_size=1, stdevs=0.1, target=0, abs=False
        ),
    }


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(model, frame, target, method, peer):
    """Median seconds of `whybox.explain`, of the method alone, and of the peer. The first turn warms up."""
    explainer = model.registry.get("explainers", method)
    settings = explainer.settings()
    ways = (
        lambda: whybox.explain(model, frame, target, method=method),
        lambda: explainer.explain(whybox.Subject(model, frame, target, settings), settings),
        peer,
    )
    turns = [[seconds(way) for way in ways] for _ in range(10 if method.endswith("cam") else 3)]
    return map(statistics.median, zip(*turns[1:], strict=True))


if __name__ == "__main__":
    print("| Model | Method | explain, s | method, s | peer, s | peer / method |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or ("yolov5n", "yolo11n"):
        model, frame = load(name), next(frames(name))
        target = model.detect(frame)[0]
        for method, peer in peers(model.adapter, frame, target).items():
            whole, ours, theirs = compare(model, frame, target, method, peer)
            print(f"| {name} | {method} | {whole:.3f} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)
