"""From a frame and what is known of it to its animals and its regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from whybox import Detection
from whybox.arena import MARGIN
from whybox.arrays import Image
from whybox_study.presence.evidence import EventEvidence
from whybox_study.presence.occupants import occupants
from whybox_study.presence.silhouette import Finder, Presence
from whybox_study.presence.user_marks import strongest_statement
from whybox_study.regions.layout import Layout, lay_out
from whybox_study.regions.positions import Marks, Scene
from whybox_study.regions.settings import SURROUND_SCALE
from whybox_study.regions.shapes import other_animals

_SENTENCES = {
    "animal": "The box contains an animal: {}.",
    "none": "The box contains no animal: {}.",
    "unsure": "whybox cannot tell whether the box contains an animal: {}.",
}


@dataclass(frozen=True)
class Division:
    """A frame's animals and regions. `finder` and `presence` are None if the animal was not looked for."""

    scene: Scene
    layout: Layout
    finder: Finder | None = None
    presence: Presence | None = None

    @property
    def notes(self) -> list[str]:
        if self.presence is None:
            return ["The target is the detector's whole box, which may contain no animal."]
        notes = [_SENTENCES[self.presence.holds].format(self.presence.why)]
        if self.presence.holds != "none" and self.presence.silhouette is None:
            notes.append("It has no clear outline, so the target is the whole box.")
        return notes


def divide(
    frame: Image,
    target: Detection,
    detections: Sequence[Detection],
    given: EventEvidence | Marks,
    margin: float = MARGIN,
    scale: float = SURROUND_SCALE,
) -> Division:
    """The animal is looked for only with `EventEvidence`. With `Marks` alone, the target is its whole box."""
    others = other_animals(target, detections)
    if isinstance(given, Marks):
        scene = Scene(target, others, given)
        return Division(scene, lay_out(scene, frame.shape, margin, scale))
    scene = Scene(target, others, given.marks)
    finder = Finder(frame, given.arena, [target, *detections])
    found = occupants(finder, target, others, strongest_statement(given.word, scene, frame.shape))
    return Division(scene, lay_out(scene, frame.shape, margin, scale, found), finder, found.target)
