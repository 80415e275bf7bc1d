"""The numbers of a detection that can be explained."""

from __future__ import annotations

from whybox import Score


def _per_class(name: str, description: str) -> Score:
    return Score(
        name=name, description=description, needs=(name,), read=lambda values, class_id: values[name][class_id]
    )


def _scalar(name: str, description: str) -> Score:
    return Score(name=name, description=description, needs=(name,), read=lambda values, _: values[name])


SCORES = [
    _per_class("confidence", "the detection's score for the target class"),
    Score(
        name="obj_x_cls",
        description="objectness times the target class's probability",
        needs=("obj_prob", "cls_prob"),
        read=lambda values, class_id: values["obj_prob"] * values["cls_prob"][class_id],
    ),
    _per_class("cls_prob", "the target class's probability, the sigmoid of its logit"),
    _per_class("cls_softmax", "the target class's softmax probability, background included"),
    _per_class("cls_logit", "the target class's logit, which does not saturate"),
    _scalar("obj_prob", "objectness, the sigmoid of its logit"),
    _scalar("obj_logit", "the logit of objectness"),
]
