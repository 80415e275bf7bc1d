"""All that is measured of one class."""

from __future__ import annotations

from dataclasses import dataclass, field

from whybox_behaviour.animals import Animal, Cast
from whybox_behaviour.bouts import Bouts, ReadOuts, Rule, read_outs
from whybox_behaviour.correction.shares import Correction
from whybox_behaviour.detections.recording import Detections
from whybox_behaviour.groups import Comparison, GroupValue, comparisons, group_values
from whybox_behaviour.scoring.agreement import Agreement
from whybox_behaviour.scoring.disagreements import Disagreement
from whybox_behaviour.sweep import Step, Survival, Traces, mean_share, survivals, sweep


@dataclass
class Measures:
    """`bouts` and `videos` have an entry for each recording. `share` is the mean over those that were analysed."""

    class_id: int
    name: str
    is_detected: bool
    """Whether there is any detection of it, at any score."""
    bouts: list[Bouts]
    videos: list[ReadOuts]
    share: float
    animals: dict[Animal, ReadOuts]
    groups: list[GroupValue]
    comparisons: list[Comparison]
    steps: list[Step] = field(default_factory=list)
    survivals: list[Survival] = field(default_factory=list)
    correction: Correction | None = None
    agreement: Agreement | None = None
    disagreements: list[Disagreement] = field(default_factory=list)


def measure(detections: Detections, cast: Cast, class_id: int, rule: Rule, *, with_sweep: bool) -> Measures:
    traces = Traces(detections, cast, class_id)
    bouts, of_animals = traces.bouts(rule)
    videos = [read_outs([each]) for each in bouts]
    animals = {animal: read_outs(parts) for animal, parts in of_animals.items()}
    measures = Measures(
        class_id=class_id,
        name=detections.class_names[class_id],
        is_detected=traces.highest > 0,
        bouts=bouts,
        videos=videos,
        share=mean_share(videos),
        animals=animals,
        groups=group_values(animals, cast.unit),
        comparisons=comparisons(animals, cast.unit),
    )
    if with_sweep and measures.is_detected:
        measures.steps = sweep(detections, traces, rule, cast.unit)
        measures.survivals = survivals(measures.steps, rule)
    return measures
