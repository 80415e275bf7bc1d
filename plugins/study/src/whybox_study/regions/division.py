"""From a frame and what is known of it to its animals and its regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from whybox import Detection
from whybox.arena import MARGIN
from whybox.arrays import Image
from whybox_study.presence.evidence import Clues
from whybox_study.presence.occupants import occupants
from whybox_study.presence.silhouette import Finder, Presence
from whybox_study.presence.user_marks import weightiest
from whybox_study.regions.layout import SURROUND_SCALE, Layout, lay_out
from whybox_study.regions.positions import Marks, Scene
from whybox_study.regions.shapes import other_animals

_SENTENCES = {
    "animal": "The box holds an animal: {}.",
    "none": "The box holds no animal: {}.",
    "unsure": "whybox cannot tell whether the box holds an animal: {}.",
}


@dataclass(frozen=True)
class Division:
    """`finder` and `presence` are None if the animal was not looked for."""

    scene: Scene
    layout: Layout
    finder: Finder | None = None
    presence: Presence | None = None

    @property
    def notes(self) -> list[str]:
        if self.presence is None:
            return ["The target is the detector's whole box, which may hold no animal."]
        notes = [_SENTENCES[self.presence.holds].format(self.presence.why)]
        if self.presence.holds != "none" and self.presence.silhouette is None:
            notes.append("It has no clear outline, so the target is the whole box.")
        return notes


def divide(
    frame: Image,
    target: Detection,
    detections: Sequence[Detection],
    known: Clues | Marks,
    margin: float = MARGIN,
    scale: float = SURROUND_SCALE,
) -> Division:
    """The animal is looked for only with `Clues`."""
    scene = Scene(target, other_animals(target, detections), known.marks if isinstance(known, Clues) else known)
    if not isinstance(known, Clues):
        return Division(scene, lay_out(scene, frame.shape, margin, scale))
    finder = Finder(frame, known.arena, [target, *detections])
    found = occupants(finder, target, scene.others, weightiest(known.word, scene, frame.shape))
    return Division(scene, lay_out(scene, frame.shape, margin, scale, found), finder, found.target)
