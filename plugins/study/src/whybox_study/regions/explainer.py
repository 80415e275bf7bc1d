"""The `regions` method: hide named regions, alone and together, move the animal, and measure what the score does."""

from __future__ import annotations

import numpy as np

from whybox import Explainer, Origin, Result, Subject
from whybox.arrays import Image
from whybox.preview import Preview
from whybox_study import background
from whybox_study.presence.evidence import Clues, gather_clues
from whybox_study.presence.silhouette import Arena
from whybox_study.regions import picture
from whybox_study.regions.division import divide
from whybox_study.regions.edits import Trial
from whybox_study.regions.marks import gather_marks, marks_from
from whybox_study.regions.positions import Marks
from whybox_study.regions.results import (
    METHOD,
    EventRegions,
)
from whybox_study.regions.settings import RegionSettings


class Regions(Explainer[RegionSettings]):
    name = METHOD
    description = "finds the animal, hides it and each other region in turn, and moves it to another place and arena"
    kind = "perturbation_effect"
    settings = RegionSettings

    def gather(self, origin: Origin, settings: RegionSettings) -> Clues | Marks:
        return gather_clues(origin) if settings.find_animal else gather_marks(origin)

    def explain(self, subject: Subject, settings: RegionSettings) -> Result:
        known = self._known(subject, settings)
        about = subject.frame, subject.target, subject.detections
        division = divide(*about, known, settings.box_margin, settings.surround_scale)
        return Trial(subject, settings, division, known if isinstance(known, Clues) else None).result()

    def _known(self, subject: Subject, settings: RegionSettings) -> Clues | Marks:
        """What was gathered from a project, or else what the caller has given."""
        given = subject.given.get(self.name, ())
        if isinstance(given, Clues):
            return given if settings.find_animal else given.marks
        if not settings.find_animal:
            return marks_from(given)
        empty = subject.given.get(background.BACKGROUND.name)
        return Clues(marks_from(given), arena=Arena(empty, given=True) if isinstance(empty, np.ndarray) else None)

    def draw(self, preview: Preview, result: Result) -> Image:
        return picture.results_body(preview, EventRegions.from_meta(result.meta))
