"""Independent answers: torchvision's own forward pass, and what hooks see of it."""

import contextlib
from dataclasses import dataclass

import numpy as np
import torch

from support.torchvision_models import image_of


def vendor_detections(module, frame, conf=0.25, first_label=1):
    """Rows of x1, y1, x2, y2, score, class id."""
    with torch.no_grad():
        (found,) = module([image_of(frame)])
    rows = torch.column_stack([found["boxes"], found["scores"], found["labels"] - first_label]).numpy()
    return rows[(rows[:, 4] > conf) & (rows[:, 5] >= 0)]


def assert_same(detections, rows, atol=1e-6):
    assert len(detections) == len(rows) > 0
    ours = np.array([(*found.box, found.score, found.class_id) for found in detections])
    ours, rows = (table[np.lexsort(table.T.round(2))] for table in (ours, rows.astype(np.float64)))
    np.testing.assert_allclose(ours, rows, rtol=0, atol=atol)
    assert [found.score for found in detections] == sorted((found.score for found in detections), reverse=True)


@dataclass
class Held:
    """A candidate's numbers for one class, whether it is detected, and the backbone's outputs that they came from."""

    confidence: torch.Tensor
    cls_logit: torch.Tensor
    kept: bool
    features: dict


def vendor_held(module, frame, target):
    """The target's candidate in a whole forward pass. Gradients flow from the features, if they are enabled."""
    seen, two_stage = {}, hasattr(module, "rpn")
    index, label = target.candidate.index, target.class_id + 1
    owner = module.rpn if two_stage else module
    watched = {"transform": module.transform, "backbone": module.backbone, "head": owner.head}
    watched["anchors"] = owner.anchor_generator
    if two_stage:
        watched |= {"rpn": owner, "predictor": module.roi_heads.box_predictor}
    with contextlib.ExitStack() as hooks:
        for name, part in watched.items():
            hooks.enter_context(part.register_forward_hook(lambda _, __, out, name=name: seen.update({name: out})))
        (found,) = module([image_of(frame)])
    features, sizes, anchor = seen["backbone"], seen["transform"][0].image_sizes, seen["anchors"][0][index][None]
    if two_stage:
        heads, (proposals,) = module.roi_heads, seen["rpn"][0]
        offsets = torch.cat([level[0].permute(1, 2, 0).reshape(-1, 4) for level in seen["head"][1]])
        limits = torch.tensor(sizes[0][::-1] * 2)
        now = owner.box_coder.decode_single(offsets[index][None].detach(), anchor).clamp(min=0).minimum(limits)
        held = torch.tensor([target.candidate.locator["proposal_box"]])
        (logits,), _ = heads.box_predictor(heads.box_head(heads.box_roi_pool(features, [held], sizes)))
        logit, confidence = logits[label], logits.softmax(0)[label]
        gap, row = (proposals - now).abs().amax(1).min(0)
        proposed, detected = bool(gap < 1e-4), seen["predictor"][0].softmax(1)[row, label]
    else:
        logits, proposed = seen["head"]["cls_logits"][0, index], True
        logit, softmax = logits[label], type(module).__name__ == "SSD"
        confidence = logits.softmax(0)[label] if softmax else logit.sigmoid()
        if "bbox_ctrness" in seen["head"]:
            confidence = (confidence * seen["head"]["bbox_ctrness"][0, index, 0].sigmoid()).sqrt()
        detected = confidence
    # A detection is known by its score, which no other candidate shares.
    same = (found["labels"] == label) & (found["scores"] > 0.25) & ((found["scores"] - detected).abs() < 2e-6)
    return Held(confidence, logit, proposed and bool(same.any()), features)
