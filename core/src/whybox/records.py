"""Detections from the plain records that YORU's detector and other black boxes return."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from whybox.detections import Detection
from whybox.errors import WhyboxError, describe
from whybox.geometry import enclosing_boxes

__all__ = ["ClassNames", "from_records", "names_by_id"]

_FIELDS = ("x1", "y1", "x2", "y2", "conf", "class_id")
_ROTATED = ("cx", "cy", "w", "h", "angle")

ClassNames: TypeAlias = Mapping[int, str] | Iterable[str]


def names_by_id(names: ClassNames) -> dict[int, str]:
    """Class names given by id, or in the order of their ids."""
    try:
        if isinstance(names, str | set | frozenset):
            raise TypeError("they have no order")
        listed = names.items() if isinstance(names, Mapping) else enumerate(names)
        return {_class_id(class_id): str(name) for class_id, name in listed}
    except (TypeError, ValueError) as error:
        raise WhyboxError(
            "invalid_config", f"Give the class names as a list, or as a dict from id to name, not as {names!r}."
        ) from error


def _class_id(value: Any) -> int:
    number = float(value)
    if not number.is_integer() or number < 0:
        raise ValueError(f"the class id {number:g} is not a whole number from 0")
    return int(number)


def from_records(records: Iterable[Any], names: Mapping[int, str], *, known_layout: bool = False) -> list[Detection]:
    """The detections in a black box's answer.

    Args:
        records: For each box, a mapping with YORU's keys, or a row `x1, y1, x2, y2, conf[, class_id]`.
        names: The class names by id.
        known_layout: Whether a box may end before it begins, as YOLO26's can. Otherwise that is taken for x, y, w, h.
    """
    try:
        return [_detection(record, names, known_layout) for record in records]
    except (KeyError, TypeError, ValueError) as error:
        raise WhyboxError(
            "model_unsupported",
            f"The detector's answer cannot be read ({describe(error)}). Return a list with, for each box, "
            "x1, y1, x2, y2, conf and optionally class_id, as a row or under those keys.",
        ) from error


def _detection(record: Any, names: Mapping[int, str], known_layout: bool) -> Detection:
    if not isinstance(record, Mapping):
        if len(record) not in (5, 6):
            raise ValueError(f"a row has {len(record)} numbers")
        record = dict(zip(_FIELDS, record, strict=False))
    elif "class_id" not in record and "class_name" in record:
        # Otherwise all classes would be class 0, and a change of class would go unseen.
        raise ValueError("a box has a class_name but no class_id")
    obb: Any = None
    if record.get("angle") is not None:
        obb = tuple(float(record[key]) for key in _ROTATED)
        record = {**dict(zip(_FIELDS, enclosing_boxes(obb), strict=False)), **record}
    x1, y1, x2, y2, score = (float(record[key]) for key in _FIELDS[:5])
    class_id = _class_id(record.get("class_id", 0))
    name = str(names.get(class_id, record.get("class_name") or class_id))
    detection = Detection((x1, y1, x2, y2), score, class_id, name, obb=obb)
    if not known_layout and (x2 < x1 or y2 < y1):
        raise ValueError(f"the box {x1:g}, {y1:g}, {x2:g}, {y2:g} ends before it begins; is it x, y, w, h?")
    if obb and min(obb[2:4]) < 0:
        raise ValueError(f"a rotated box has the sides {obb[2]:g} and {obb[3]:g}")
    return detection
