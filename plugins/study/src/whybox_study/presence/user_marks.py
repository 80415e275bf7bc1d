"""What the user has said of a box: by an answer, by labels, by keypoints or by drawing a part."""

from __future__ import annotations

import numpy as np

from whybox import Detection, Origin
from whybox.arena import box_of
from whybox.geometry import box_iou, inside_mask
from whybox_study.memo import once
from whybox_study.presence.labels import LabelFolder
from whybox_study.presence.masks import area
from whybox_study.presence.silhouette import UserStatement
from whybox_study.regions.definitions import Answer, Labels
from whybox_study.regions.marks import flips_for, frame_size, regions_file_of
from whybox_study.regions.positions import Missing, Scene
from whybox_study.regions.shapes import overlap, share_in_box

_SAME_BOX = 0.8
"""The IoU from which an answer holds for a box, also for another model's."""
_ON_LABEL = 0.5
"""From this share of the smaller of a box and a label that both have, the box is on the label."""
_OFF_LABEL = 0.1
"""Below this share, it is not on it."""


def answers_for(origin: Origin) -> list[Answer]:
    """The nearest comes first. An answer goes by the box and its frame, since an event's id may be used again."""
    event = origin.event

    def iou(answer: Answer) -> float:
        return float(box_iou(answer.box, event.detection.box))

    by_frame = once(origin, ("answers",), lambda: _answers_by_frame(origin))
    on_frame = by_frame.get((event.source_id, event.frame_index), [])
    on_box = [answer for answer in on_frame if iou(answer) >= _SAME_BOX]
    return sorted(on_box, key=iou, reverse=True)


def _answers_by_frame(origin: Origin) -> dict[tuple[str, int], list[Answer]]:
    frames: dict[tuple[str, int], list[Answer]] = {}
    for answer in regions_file_of(origin).all(Answer):
        frames.setdefault((answer.video, answer.frame), []).append(answer)
    return frames


def statement_in_project(origin: Origin) -> UserStatement | None:
    """The user's answer for the event's box, or else what the labels say of it."""
    if answers := answers_for(origin):
        return UserStatement(answers[0].animal, "answer")
    return statement_of_labels(origin)


def statement_of_labels(origin: Origin) -> UserStatement | None:
    """None if the frame has no labels, or if the box is neither clearly on one nor clearly off all."""
    regions_file = regions_file_of(origin)
    entry = regions_file.entry_for(Labels, origin.source.source_id)
    if entry is None:
        return None
    path = regions_file.file(entry.folder)
    folder = once(origin, ("labels", path), lambda: LabelFolder(path))
    file = folder.file_for(origin.source, origin.event.frame_index)
    if file is None:
        return None
    labelled = folder.read(file, frame_size(origin), flips_for(origin, entry))
    box = box_of(origin.event.detection)
    share = max((overlap(box, label) for label in labelled.shapes), default=0)
    if share >= _ON_LABEL:
        return UserStatement(True, "labels")
    if share < _OFF_LABEL and labelled.complete:
        return UserStatement(False, "labels")
    return None


def strongest_statement(stored: UserStatement | None, scene: Scene, size: tuple[int, ...]) -> UserStatement | None:
    """An answer comes first. A tracker that misses an animal does not show that there is none.

    `stored` is from the project's answers and labels, and the `scene` has the keypoints and the drawn parts.
    """
    if stored and (stored.animal or stored.evidence == "answer"):
        return stored
    if any(_mostly_in(scene.target, list(animal.points.values())) for animal in scene.marks.animals or ()):
        return UserStatement(True, "keypoints")
    if _has_drawn_part(scene, size):
        return UserStatement(True, "drawn part")
    return stored


def _mostly_in(box: Detection, points: list[tuple[float, float]]) -> bool:
    return bool(points) and share_in_box(box, np.array(points)) > 0.5


def _has_drawn_part(scene: Scene, size: tuple[int, ...]) -> bool:
    """A part that follows the box lies wherever the detector puts it, and so shows nothing."""
    for region in scene.marks.regions:
        if region.kind != "target" or region.follows or region.keypoints:
            continue
        try:
            part = scene.mask(region, size)
        except Missing:
            continue
        if 2 * area(part & inside_mask(scene.target, size)) > area(part):
            return True
    return False
