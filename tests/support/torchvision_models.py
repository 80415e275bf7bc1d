"""torchvision detectors that find the flies: small live modules, and full-size checkpoints as YORU saves them.

The weights are seeded, and only the last layers are fitted. Nothing here uses the plugin.
"""

import functools
from collections import OrderedDict

import cv2
import numpy as np
import torch
from torch import nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN, resnet_fpn_backbone
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.transform import resize_boxes
from torchvision.ops import Conv2dNormActivation, FrozenBatchNorm2d, box_iou
from torchvision.ops.feature_pyramid_network import LastLevelP6P7
from torchvision.transforms.functional import to_tensor

from support import fitting

KINDS = ("fasterrcnn", "maskrcnn", "ssd", "retinanet", "fcos")
LABELS = len(fitting.CLASS_NAMES) + 1
_FLIES_AT_MOST = 2  # a third box of the reference detector is on a stain
_BACKGROUND_ROWS = 1500
_BASIS_ROWS = 48


def image_of(frame):
    return to_tensor(frame[..., ::-1].copy())


def full_hd(frame):
    return cv2.resize(frame, (1920, 1080))


def fly_scenes():
    """(frame, boxes, classes) of the four fly frames, and of the first at 1920×1080."""
    scenes = [(frame, *(part[:_FLIES_AT_MOST] for part in rest)) for frame, *rest in fitting.fly_examples()]
    frame, boxes, classes = scenes[0]
    return [*scenes, (full_hd(frame), boxes * np.float32([3, 2.25, 3, 2.25]), classes)]


def strip_scene():
    """Two flies on a frame so wide that a full-size network shrinks it to a quarter of its usual input."""
    frame, boxes, classes = fly_scenes()[0]
    strip = cv2.copyMakeBorder(frame[90:330], 0, 0, 0, 960, cv2.BORDER_REPLICATE)
    return strip, boxes - np.float32([0, 90, 0, 90]), classes


@functools.cache
def small_detector(kind):
    """A thin live module in eval mode, with `names`. It is shared: copy it before changing it."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = _fit(_small(kind), fly_scenes())
    module.names = dict(fitting.CLASS_NAMES)
    return module


def full_detector(kind, scenes=None):
    """The network that YORU trains. Fitting costs about one forward pass for each scene."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return _fit(_full(kind), scenes or fly_scenes())


def save_checkpoint(path, kind, module, **changes):
    content = {"epoch": 1, "model_state_dict": module.state_dict(), "model_type": kind}
    torch.save({**content, "num_classes": LABELS - 1, "names": fitting.CLASS_NAMES, **changes}, path)
    return path


def _full(kind):
    if kind == "ssd":
        return detection.ssd300_vgg16(weights=None, weights_backbone=None, num_classes=LABELS)
    pyramid = {} if "rcnn" in kind else {"returned_layers": [2, 3, 4], "extra_blocks": LastLevelP6P7(256, 256)}
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None, norm_layer=FrozenBatchNorm2d, **pyramid)
    classes = detection.FasterRCNN, detection.MaskRCNN, None, detection.RetinaNet, detection.FCOS
    return classes[KINDS.index(kind)](backbone, LABELS)


def _stages(*widths):
    """Named stages, each of which halves the resolution."""
    layer = functools.partial(Conv2dNormActivation, norm_layer=FrozenBatchNorm2d)
    pairs = enumerate(zip((3, *widths), widths, strict=False), start=1)
    return nn.Sequential(
        OrderedDict((f"stage{n}", nn.Sequential(layer(i, o, stride=2), layer(o, o))) for n, (i, o) in pairs)
    )


class _SsdBackbone(nn.Module):
    out_channels = (32, 48, 48, 48)

    def __init__(self):
        super().__init__()
        self.body = _stages(8, 16, *self.out_channels)

    def forward(self, x):
        outputs = [x := stage(x) for stage in self.body][2:]
        return OrderedDict((str(level), output) for level, output in enumerate(outputs))


def _small(kind):
    if kind == "ssd":
        boxes = DefaultBoxGenerator([[2], [2, 3], [2], [2]], scales=[0.1, 0.25, 0.5, 0.8, 1], steps=[8, 16, 32, 64])
        return detection.ssd.SSD(_SsdBackbone(), boxes, (200, 150), LABELS)
    widths, size, first = (8, 16, 32, 48, 48), {"min_size": 150, "max_size": 250}, 1 if "rcnn" in kind else 2
    returned = {f"stage{stage + 1}": str(stage - first) for stage in range(first, 5)}
    extra, channels = (None, 32) if "rcnn" in kind else (LastLevelP6P7(64, 64), 64)
    backbone = BackboneWithFPN(_stages(*widths), returned, list(widths[first:]), channels, extra)
    if kind == "retinanet":
        return detection.RetinaNet(backbone, LABELS, **size)
    if kind == "fcos":
        return detection.FCOS(backbone, LABELS, **size)
    parts = {
        "rpn_anchor_generator": AnchorGenerator(((8,), (16,), (40,), (80,), (160,)), ((0.5, 1.0, 2.0),) * 5),
        "rpn_pre_nms_top_n_test": 100,
        "rpn_post_nms_top_n_test": 150,
        "box_head": TwoMLPHead(channels * 49, 128),
        "box_predictor": FastRCNNPredictor(128, LABELS),
    }
    if kind == "fasterrcnn":
        return detection.FasterRCNN(backbone, **parts, **size)
    masks = {"mask_head": MaskRCNNHeads(channels, [8], 1), "mask_predictor": MaskRCNNPredictor(8, 8, LABELS)}
    return detection.MaskRCNN(backbone, **parts, **masks, **size)


def _fit(module, scenes):
    for layer in module.eval().modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    seen = []

    def look(frame, boxes, classes):
        images, _ = module.transform([image_of(frame)])
        boxes = resize_boxes(torch.from_numpy(boxes), frame.shape[:2], images.image_sizes[0])
        seen.append((images, module.backbone(images.tensors), boxes, torch.from_numpy(classes)))

    with torch.no_grad():
        fitting.calibrate(module, lambda: look(*scenes[0]))
        for scene in scenes[1:]:
            look(*scene)
        if isinstance(module, detection.FasterRCNN):
            _fit_two_stages(module, seen)
        else:
            _fit_one_stage(module, seen)
    return module


def _fit_one_stage(module, seen):
    scorer, boxer = module.head.classification_head, module.head.regression_head
    every = range(len(seen[0][1]))
    if isinstance(module, detection.ssd.SSD):
        for level, pair in enumerate(zip(scorer.module_list, boxer.module_list, strict=True)):
            _fit_grids(module, seen, [level], *pair, nn.Identity(), nn.Identity())
            pair[0].weight[::LABELS], pair[0].bias[::LABELS] = 0, 0
        return
    _fit_grids(module, seen, every, scorer.cls_logits, boxer.bbox_reg, scorer.conv, boxer.conv)
    if isinstance(module, detection.FCOS):
        boxer.bbox_ctrness.weight *= 0.1
        boxer.bbox_ctrness.bias.fill_(1.5)
        scorer.cls_logits.weight *= 2  # the score is a square root
        scorer.cls_logits.bias.mul_(2).sub_(2)


def _fit_two_stages(module, seen):
    rpn, heads = module.rpn, module.roi_heads
    _fit_grids(rpn, seen, range(len(seen[0][1])), rpn.head.cls_logits, rpn.head.bbox_pred, rpn.head.conv, rpn.head.conv)
    rows = []
    for images, features, boxes, classes in seen:
        (proposals,), _ = rpn(images, features)
        pooled = heads.box_head(heads.box_roi_pool(features, [proposals], images.image_sizes))
        overlap, fly = box_iou(proposals, boxes).max(dim=1)
        chances = nn.functional.one_hot(classes[fly], LABELS - 1) * ((overlap[:, None] - 0.35) * 3).clamp(0, 0.95)
        rows.append((pooled, chances, heads.box_coder.encode_single(boxes[fly], proposals), overlap > 0.2))
    pooled, chances, offsets, near = map(torch.cat, zip(*rows, strict=True))
    scorer, boxer = heads.box_predictor.cls_score, heads.box_predictor.bbox_pred
    scorer.weight[0], scorer.bias[0] = 0, 0
    _fit_scores(scorer, slice(1, None), pooled, chances)
    weight, bias = fitting.fit_linear(pooled[near], offsets[near])
    # Each class's box is a little different, as in a trained head.
    fitting.set_linear(boxer, weight.repeat(LABELS, 1), bias.repeat(LABELS) + torch.linspace(-0.2, 0.2, 4 * LABELS))


def _fit_grids(owner, seen, levels, scorer, boxer, score_tower, box_tower):
    """Fit the second anchor of each cell (or the only one) of some levels. The others stay silent."""
    count = boxer.out_channels // 4
    slot, labels = min(1, count - 1), scorer.out_channels // count
    rows = []
    for images, features, boxes, classes in seen:
        maps = list(features.values())
        per_cell = owner.anchor_generator.num_anchors_per_location()
        sizes = [each[0, 0].numel() * anchors for each, anchors in zip(maps, per_cell, strict=True)]
        anchors = owner.anchor_generator(images, maps)[0].split(sizes)
        # An anchor of FCOS is one cell, and its boxes are some five cells across.
        areas = torch.stack([(each[slot, 2:] - each[slot, :2]).prod() for each in anchors]) * (25 if count == 1 else 1)
        home = ((boxes[:, 2:] - boxes[:, :2]).prod(dim=1)[:, None] / areas).log().abs().argmin(dim=1)
        for level in levels:
            own = anchors[level][slot::count]
            fly, distance = map(torch.from_numpy, fitting.assign((own[:, :2] + own[:, 2:]).numpy() / 2, boxes.numpy()))
            near = (home[fly] == level) & (distance < 0.9)
            chances = (near * (1.6 - 1.8 * distance).clamp(0, 0.95))[:, None]
            if labels > 1:
                chances = chances * nn.functional.one_hot(classes[fly], LABELS - 1)
            used = (distance < 1.2) | (torch.rand(len(own)) < _BACKGROUND_ROWS / len(own))
            encode = getattr(owner.box_coder, "encode_single", None)
            offsets = encode(boxes[fly], own) if encode else owner.box_coder.encode(own, boxes[fly])
            windows = _windows(scorer, score_tower(maps[level]))[used]
            box_windows = _windows(boxer, box_tower(maps[level]))[near] if near.any() else windows[:0]
            rows.append((windows, chances[used], box_windows, offsets[near]))
    windows, chances, box_windows, offsets = map(torch.cat, zip(*rows, strict=True))
    for layer, bias in ((scorer, fitting.BACKGROUND_LOGIT), (boxer, 0)):
        layer.weight *= 0.1 / (windows.square().mean().sqrt() + 1e-6)
        layer.bias.fill_(bias)
    if chances.any():
        _fit_scores(scorer, slice(slot * labels + (labels > 1), (slot + 1) * labels), windows, chances)
        basis = _basis(box_windows, len(box_windows))
        weight, bias = fitting.fit_linear(box_windows @ basis, offsets)
        fitting.set_linear(boxer, weight @ basis.T, bias, slice(slot * 4, slot * 4 + 4))


def _windows(layer, features):
    """What a convolution reads for each cell, as a row."""
    return nn.functional.unfold(features, layer.kernel_size, padding=layer.padding)[0].T


def _basis(rows, count):
    """Orthonormal columns that span a sample of the rows."""
    return torch.linalg.qr(rows[torch.randperm(len(rows))[: min(count, 4 * _BASIS_ROWS)]].T).Q


def _fit_scores(layer, channels, rows, chances):
    """A logistic fit within the span of some rows on the flies and some elsewhere, which keeps it quick."""
    on_fly = chances.any(dim=1)
    basis = _basis(torch.cat([_basis(rows[part], _BASIS_ROWS).T for part in (on_fly, ~on_fly)]), 2 * _BASIS_ROWS)
    weight, bias = fitting.fit_logistic(rows @ basis, chances, ridge=0.3)
    fitting.set_linear(layer, weight @ basis.T, bias, channels)
