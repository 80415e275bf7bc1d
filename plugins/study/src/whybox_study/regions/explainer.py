"""The `regions` method: hide named regions, alone and together, move the animal, and measure what the score does.

Every listing of the methods imports this module, so it holds the declaration and imports the rest when it is used.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from whybox import Explainer
from whybox_study.regions.results import METHOD, EventRegions
from whybox_study.regions.settings import RegionSettings

if TYPE_CHECKING:
    from whybox import Origin, Result, Subject
    from whybox.arrays import Image
    from whybox.preview import Preview
    from whybox_study.presence.evidence import EventEvidence
    from whybox_study.regions.positions import Marks


class Regions(Explainer[RegionSettings]):
    name = METHOD
    description = "finds the animal, hides it and each other region in turn, and moves it to another place and arena"
    kind = "perturbation_effect"
    settings = RegionSettings

    def gather(self, origin: Origin, settings: RegionSettings) -> EventEvidence | Marks:
        from whybox_study.presence.evidence import gather_evidence
        from whybox_study.regions.marks import gather_marks

        return gather_evidence(origin) if settings.find_animal else gather_marks(origin)

    def explain(self, subject: Subject, settings: RegionSettings) -> Result:
        from whybox_study.regions.method import explain_regions

        return explain_regions(subject, settings)

    def draw(self, preview: Preview, result: Result) -> Image:
        from whybox_study.regions.picture import results_body

        return results_body(preview, EventRegions.from_meta(result.meta))
