"""What the user has said of a box: by an answer, by labels, by keypoints or by drawing a part."""

from __future__ import annotations

import numpy as np
import shapely

from whybox import Detection, Origin
from whybox.arena import MARGIN, box_of
from whybox.geometry import box_iou, inside_mask
from whybox_study.presence.labels import LabelFolder
from whybox_study.presence.masks import area
from whybox_study.presence.silhouette import Word
from whybox_study.regions.definitions import Answer, Labels
from whybox_study.regions.marks import book_of, once
from whybox_study.regions.positions import Missing, Scene

_SAME_BOX = 0.8
"""The IoU from which an answer holds for a box, also for another model's."""
_ON_LABEL, _OFF_LABEL = 0.5, 0.1
"""Shares of the smaller of a box and a label that both have."""


def answers_for(origin: Origin) -> list[Answer]:
    """The nearest comes first. An answer goes by the box and its frame, since an event's id may be used again."""

    def by_frame() -> dict[tuple[str, int], list[Answer]]:
        frames: dict[tuple[str, int], list[Answer]] = {}
        for answer in book_of(origin).all(Answer):
            frames.setdefault((answer.video, answer.frame), []).append(answer)
        return frames

    event = origin.event
    on_frame = once(origin, ("answers",), by_frame).get((event.source_id, event.frame_index), [])
    overlaps = [(float(box_iou(answer.box, event.detection.box)), answer) for answer in on_frame]
    return [answer for overlap, answer in sorted(overlaps, key=lambda it: -it[0]) if overlap >= _SAME_BOX]


def word_in_project(origin: Origin) -> Word | None:
    for answer in answers_for(origin):
        return Word(answer.animal, "answer")
    return word_of_labels(origin)


def word_of_labels(origin: Origin) -> Word | None:
    book, source, event = book_of(origin), origin.source, origin.event
    for entry in book.applying(Labels, source.source_id):
        path = book.file(entry.folder)
        folder = once(origin, ("labels", path), lambda: LabelFolder(path))  # noqa: B023
        if file := folder.file_for(source, event.frame_index):
            size = event.frame_width or source.get("width"), event.frame_height or source.get("height")
            labelled = folder.read(
                file, size, (source.h_flip and not entry.flipped, source.v_flip and not entry.flipped)
            )
            box = box_of(event.detection)
            shares = [box.intersection(it).area / max(min(box.area, it.area), 1e-9) for it in labelled.shapes]
            if max(shares, default=0) >= _ON_LABEL:
                return Word(True, "labels")
            if max(shares, default=0) < _OFF_LABEL and labelled.complete:
                return Word(False, "labels")
    return None


def weightiest(word: Word | None, scene: Scene, size: tuple[int, ...]) -> Word | None:
    """An answer comes first. A tracker that misses an animal does not show that there is none."""
    if word and (word.animal or word.evidence == "answer"):
        return word
    if any(_mostly_in(scene.target, list(animal.points.values())) for animal in scene.marks.animals or ()):
        return Word(True, "keypoints")
    return Word(True, "drawn part") if _has_drawn_part(scene, size) else word


def _mostly_in(box: Detection, points: list[tuple[float, float]]) -> bool:
    return bool(points) and shapely.contains_xy(box_of(box, margin=MARGIN), *np.array(points).T).mean() > 0.5


def _has_drawn_part(scene: Scene, size: tuple[int, ...]) -> bool:
    """A part that follows the box lies wherever the detector puts it, and so shows nothing."""
    for region in scene.marks.regions:
        if region.kind == "target" and not region.follows and not region.keypoints:
            try:
                part = scene.mask(region, size)
            except Missing:
                continue
            if 2 * area(part & inside_mask(scene.target, size)) > area(part):
                return True
    return False
