"""Makes a network with seeded weights behave like a trained fly detector, in seconds.

Batch normalisation is calibrated on the fly frames, and only a head's last linear layers are fitted, in
closed form, on cached features. Nothing here knows a family.
"""

import contextlib
import json

import numpy as np
import torch

from support.shared import FLIES, FRAME_NAMES, fly_frame, needs

CLASS_NAMES = {0: "copulation", 1: "solo"}
BACKGROUND_LOGIT = -6.0


def fly_examples(names=FRAME_NAMES):
    """(frame, boxes, classes) of each fly frame: n×4 xyxy in frame pixels, and n class ids."""
    found = json.loads(needs(FLIES / "reference" / "detections.json").read_text())
    return [
        (
            fly_frame(name),
            np.array([one["box"] for one in found[f"{name}.png"]["bgr"]], np.float32),
            np.array([one["class_id"] for one in found[f"{name}.png"]["bgr"]], np.int64),
        )
        for name in names
    ]


def calibrate(network, run, gain=0.25, shift=0.5):
    """Give each batch norm the statistics of its input during `run()`, which passes one batch through `network`.

    A small `gain` and a positive `shift` keep the activations nearly linear. Otherwise a random deep network
    is chaotic, and amplifies rounding far more than a trained one. Frozen batch norms are calibrated too.
    """

    def measure(norm, inputs):
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance + 0.1 * variance.mean())
        # The convolutions before may have shrunk the signal to below `eps`.
        norm.weight.copy_(gain * ((norm.running_var + norm.eps) / (norm.running_var + 1e-12)).sqrt())
        norm.bias.fill_(shift)

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer in network.eval().modules():
            if getattr(layer, "running_var", None) is not None:
                hooks.enter_context(layer.register_forward_pre_hook(measure))
        run()


def inputs_of(layers, run):
    """For each of `layers`, the list of the inputs that it gets during `run()`."""
    seen = [[] for _ in layers]
    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer, kept in zip(layers, seen, strict=True):
            hooks.enter_context(layer.register_forward_pre_hook(lambda _, inputs, kept=kept: kept.append(inputs[0])))
        run()
    return seen


def rows_of(maps):
    """Maps of 1×C×h×w as one table with a row per cell, in the order map, y, x."""
    return torch.cat([each[0].flatten(1).T for each in maps])


def cell_centres(shape, stride):
    """The x, y of each cell's centre in a grid of (rows, columns), in the order y, x."""
    y, x = np.mgrid[: shape[0], : shape[1]].reshape(2, -1)
    return (np.stack([x, y], axis=1) + 0.5) * stride


def assign(centres, boxes):
    """For each x, y: the nearest of the boxes, and the distance to its centre, which is 1 at the box's sides."""
    middle, half = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    distance = np.linalg.norm((centres[:, None] - middle) / half, axis=2)
    return distance.argmin(axis=1), distance.min(axis=1)


def patched(frame, random):
    """The frame under some patches like occlusion's, to which a fitted head would otherwise react wildly."""
    frame = frame.copy()
    for y, x in random.integers(0, frame.shape[:2], (12, 2)):
        frame[y : y + 32, x : x + 32] = random.choice([(180, 105, 255), (114, 114, 114)])
    return frame


def fit_linear(features, targets, weights=None, ridge=1e-2):
    """The weight (k×C) and bias (k) of a weighted ridge regression of n×k targets on n×C features."""
    features, targets = torch.as_tensor(features).double(), torch.as_tensor(targets).double()
    weights = torch.ones(len(features)) if weights is None else torch.as_tensor(weights)
    share = (weights.double() / weights.sum())[:, None]
    mean, level = (share * features).sum(0), (share * targets).sum(0)
    centred = features - mean
    scatter = centred.T @ (share * centred)
    penalty = (ridge * scatter.diagonal().mean() + 1e-9) * torch.eye(len(scatter))
    weight = torch.linalg.solve(scatter + penalty, centred.T @ (share * (targets - level))).T
    return weight.float(), (level - weight @ mean).float()


def fit_logistic(features, targets, weights=None, ridge=1e-4):
    """The weight (k×C) and bias (k) whose sigmoids best give n×k probabilities from n×C features."""
    features, targets = torch.as_tensor(features).double(), torch.as_tensor(targets).double()
    weights = torch.ones(len(features)).double() if weights is None else torch.as_tensor(weights).double()
    mean, spread = features.mean(0), features.std(0).mean()
    design = torch.cat([(features - mean) / spread, torch.ones(len(features), 1)], dim=1)
    penalty = torch.tensor([ridge] * features.shape[1] + [1e-9]).double()
    solved = torch.zeros(targets.shape[1], design.shape[1]).double()
    for solution, target in zip(solved, targets.T, strict=True):
        for _ in range(14):  # Newton's method
            guess = (design @ solution).sigmoid()
            slope = design.T @ (weights * (guess - target)) + penalty * solution
            curvature = design.T @ (design * (weights * guess * (1 - guess))[:, None]) + penalty.diag()
            solution -= torch.linalg.solve(curvature, slope)
    weight = solved[:, :-1] / spread
    return weight.float(), (solved[:, -1] - weight @ mean).float()


def set_linear(layer, weight, bias, rows=slice(None)):
    """Put a fit into some output channels of a 1×1 convolution or a linear layer."""
    with torch.no_grad():
        layer.weight[rows] = weight.reshape(layer.weight[rows].shape)
        layer.bias[rows] = bias
