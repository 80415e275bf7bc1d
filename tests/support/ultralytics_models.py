"""Checkpoints of Ultralytics' families that find the flies, made without training, and the vendor's predict."""

import functools
import io
import math
import shutil
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from support import fitting

_AS_THEY_COME = ("yolo11n", "yolo11n-obb", "yolov8n", "yolov5n", "yolov8n-seg", "yolov8n-pose", "yolo26n", "rtdetr")
_END_TO_END = ("yolov10n", "yolo26n", "yolo26n-obb", "yolo26n-seg", "yolo26n-pose")
CASES = {
    **{family: (family, False) for family in _AS_THEY_COME},
    **{f"{family} end to end": (family, True) for family in _END_TO_END},
}
"""Each way to run a family: its configuration, and whether the one-to-one head is asked for."""
BEFORE_8_4 = version("ultralytics").startswith("8.3.")
"""Whether the installed ultralytics is as old as YORU's."""
WIDE = slice(120, 480)
"""The rows of the frame close-flies that make a 16:9 picture, on which the flies are found too."""


def vendor(module):
    from whybox_ultralytics.vendor import load

    return load(module)


def undisturbed():
    from whybox_ultralytics.vendor import undisturbed

    return undisturbed()


def open_with_vendor(path, task=None):
    """The model as a user of ultralytics opens it."""
    return vendor("models").YOLO(str(path), task=task)


def vendor_rows(model, frame, **arguments):
    """`predict` at whybox's thresholds, as rows of the box (xyxy, or cx, cy, w, h, angle), score and class."""
    with undisturbed():
        threads = torch.get_num_threads()
        model.add_callback("on_predict_start", lambda predictor: torch.set_num_threads(threads))
        result = model.predict(frame, **{"conf": 0.25, "iou": 0.45, "device": "cpu", "verbose": False, **arguments})[0]
    return (result.boxes if result.obb is None else result.obb).data.numpy().astype(np.float64)


def rows(detections):
    """whybox's detections in the layout of `vendor_rows`."""
    return np.array([[*(one.obb or one.box), one.score, one.class_id] for one in detections])


def assert_same(detections, expected, box=1e-3, score=1e-4):
    ours = rows(detections)
    assert len(expected) > 0 and ours.shape == expected.shape, (ours, expected)
    np.testing.assert_allclose(ours[:, :-2], expected[:, :-2], rtol=0, atol=box)
    np.testing.assert_allclose(ours[:, -2:], expected[:, -2:], rtol=0, atol=score)


def build_network(family):
    """A seeded, unfitted network of a configuration such as yolov8n, yolo26n-obb, rtdetr-l or the thin rtdetr."""
    if BEFORE_8_4 and family.startswith("yolo26"):
        pytest.skip("ultralytics 8.3 has no YOLO26")
    tasks = vendor("nn.tasks")
    kinds = {"obb": tasks.OBBModel, "seg": tasks.SegmentationModel, "pose": tasks.PoseModel}
    kinds["cls"] = tasks.ClassificationModel
    kind = tasks.RTDETRDetectionModel if "rtdetr" in family else kinds.get(family.split("-")[-1], tasks.DetectionModel)
    configuration = _thin_rtdetr() if family == "rtdetr" else f"{family}.yaml"
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = kind(configuration, nc=len(fitting.CLASS_NAMES), verbose=False)
    network.names = dict(fitting.CLASS_NAMES)
    if kind is tasks.PoseModel:  # the trainer sets it
        network.kpt_shape = network.yaml["kpt_shape"]
    return network.eval()


def _thin_rtdetr():
    """Every layer of RT-DETR-l with a quarter of its channels, and half of its decoder."""
    configuration = vendor("nn.tasks").yaml_model_load("rtdetr-l.yaml")
    *layers, decoder = configuration["backbone"] + configuration["head"]
    for *_, arguments in layers:
        arguments[:] = [each // 4 if isinstance(each, int) and each >= 32 else each for each in arguments]
    width, queries, points, heads, depth, hidden = 128, 300, 4, 4, 3, 128
    decoder[-1] += [width, queries, points, heads, depth, hidden]
    return configuration


def save_checkpoint(network, path, imgsz=640, **more):
    """In float16, as the trainer leaves it."""
    tasks = {"OBBModel": "obb", "SegmentationModel": "segment", "PoseModel": "pose"}
    arguments = {"imgsz": imgsz, "task": tasks.get(type(network).__name__, "detect")}
    torch.save({"model": network.half(), "ema": None, "train_args": arguments, **more}, path)
    return path


def write_checkpoint(family, path, imgsz=640, patched=0):
    """Write a checkpoint of a family that detects the flies on the four fly frames, and give its path.

    `patched` copies of each frame make it calmer under occlusion, as a trained detector is.
    """
    path.write_bytes(_fitted_checkpoint(family, imgsz, patched))
    return path


@functools.cache
def _fitted_checkpoint(family, imgsz, patched):
    network, stretch = build_network(family), "rtdetr" in family
    examples = fitting.fly_examples()
    frame, boxes, classes = examples[1]
    examples.append((frame[WIDE], boxes - [0, WIDE.start] * 2, classes))
    random = np.random.default_rng(0)
    examples = [(fitting.patched(each, random), *truth) for each, *truth in examples[:3] * patched] + examples
    examples = [_fitted(*example, imgsz, stretch) for example in examples]
    fitting.calibrate(network, lambda: network(torch.cat([image for image, _, _ in examples[:3]])))
    network.half().float()
    (_fit_decoder if stretch else _fit_grids)(network, examples)
    return save_checkpoint(network, io.BytesIO(), imgsz).getvalue()


def write_export(weights, folder, **arguments):
    """The path of the vendor's own ONNX export."""
    model = open_with_vendor(shutil.copyfile(weights, folder / "best.pt"))
    with undisturbed():
        return Path(model.export(format="onnx", simplify=False, device="cpu", **arguments))


def _fitted(frame, boxes, classes, imgsz, stretch):
    """The network's input, and the boxes in its pixels."""
    height, width = frame.shape[:2]
    size = (imgsz, imgsz if stretch else round(height * imgsz / width))
    spare = -size[1] % 32
    pixels = cv2.resize(frame, size)
    pixels = cv2.copyMakeBorder(pixels, spare // 2, spare - spare // 2, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    image = torch.from_numpy(pixels).permute(2, 0, 1).flip(0)[None] / 255
    return image, boxes * ([size[0] / width, size[1] / height] * 2) + [0, spare // 2] * 2, classes


def _cells(examples, strides):
    """For each cell of each example's grids: its centre, its nearest fly's box and class, and how far that is."""
    parts = []
    for number, (image, boxes, classes) in enumerate(examples):
        for stride in strides:
            centres = fitting.cell_centres([side // stride for side in image.shape[2:]], stride)
            nearest, distance = fitting.assign(centres, boxes)
            parts.append((centres, boxes[nearest], classes[nearest], distance, 10 * number + nearest))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _fit_scores(layer, features, classes, distance, fly, single):
    """A peak on each fly: with near-duplicates around it, or `single`, in one cell."""
    closest = np.array([distance[fly == one].min() for one in range(fly.max() + 1) if (fly == one).any()])
    beyond = distance - closest[np.unique(fly, return_inverse=True)[1]]
    peak = 0.9 * (beyond == 0 if single else np.exp(-((beyond / 0.35) ** 2)))
    targets = np.maximum(peak[:, None] * np.eye(len(fitting.CLASS_NAMES))[classes], 1e-3)
    fitting.set_linear(layer, *fitting.fit_logistic(features, targets, 1 + 20 * peak, ridge=0.03))


def _fit_grids(network, examples):
    head = network.model[-1]
    strides = [int(stride) for stride in head.stride]
    size = np.mean([(boxes[:, 2:] - boxes[:, :2]).mean() for _, boxes, _ in examples])
    level = int(np.abs(np.log(size / 4 / np.array(strides))).argmin())  # where a fly is about four cells long
    centres, boxes, classes, distance, fly = _cells(examples, strides[level : level + 1])
    rotated = "OBB" in type(head).__name__
    angle = (0.3 + 0.2 * classes) * rotated
    dx, dy = ((boxes[:, :2] + boxes[:, 2:]) / 2 - centres).T
    shift = np.stack([dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)], axis=1)
    half = (boxes[:, 2:] - boxes[:, :2]) / 2
    sides = np.hstack([half - shift, half + shift]) / strides[level]
    near = np.exp(-((distance / 0.6) ** 2))

    for prefix in ("", "one2one_") if hasattr(head, "one2one_cv2") else ("",):
        branches = [getattr(head, prefix + name) for name in ("cv3", "cv2", "cv4")[: 2 + rotated]]
        last = [branch[level][-1] for branch in branches]
        seen = fitting.inputs_of(last, lambda: [network(image) for image, _, _ in examples])
        features = [fitting.rows_of(maps) for maps in seen]
        for other in branches[0]:
            other[-1].bias.data.fill_(fitting.BACKGROUND_LOGIT)
        if hasattr(head, "proto"):  # masks that fill their boxes: predict drops a box whose mask is empty
            getattr(head, prefix + "cv4")[level][-1].bias.data.fill_(1)
        _fit_scores(last[0], features[0], classes, distance, fly, single=bool(prefix))
        weight, bias = fitting.fit_linear(features[1], sides, near)
        if head.reg_max > 1:  # logits that are linear in the distance, and make a bell curve around it
            bins = torch.arange(head.reg_max)
            weight, bias = weight[:, None] * bins[:, None], (bias[:, None] * bins - bins**2 / 2).flatten()
        fitting.set_linear(last[1], weight, bias)
        if rotated:
            raw = angle if type(head).__name__ == "OBB26" else _logit(angle / math.pi + 0.25)
            fitting.set_linear(last[2], *fitting.fit_linear(features[2], raw[:, None], near))


def _logit(values):
    values = np.clip(values, 1e-3, 1 - 1e-3)
    return np.log(values / (1 - values))


def _fit_decoder(network, examples):
    head, imgsz = network.model[-1], examples[0][0].shape[-1]
    _, boxes, classes, distance, fly = _cells(examples, (8, 16, 32))

    def run():
        return [network(image) for image, _, _ in examples]

    (tokens,) = fitting.inputs_of([head.enc_score_head], run)
    _fit_scores(head.enc_score_head, torch.cat(tokens, dim=1)[0], classes, distance, fly, single=False)
    last_box = head.dec_bbox_head[-1].layers[-1]
    outputs, hidden = fitting.inputs_of([head.dec_score_head[-1], last_box], run)
    with torch.no_grad():
        best = [head.enc_score_head(each)[0].amax(dim=1).topk(outputs[0].shape[1]).indices for each in tokens]
    chosen = torch.cat([each + number * tokens[0].shape[1] for number, each in enumerate(best)]).numpy()
    features = torch.cat(outputs, dim=1)[0]
    _fit_scores(head.dec_score_head[-1], features, classes[chosen], distance[chosen], fly[chosen], single=True)
    wanted = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])[chosen] / imgsz
    change = _logit(wanted) - head.anchors[0, torch.cat(best)].clamp(max=7).numpy()
    near = np.exp(-((distance[chosen] / 0.6) ** 2))
    fitting.set_linear(last_box, *fitting.fit_linear(torch.cat(hidden, dim=1)[0], change, near))
    head.shapes = []  # or the anchors of this size would be kept, rounded to float16
