"""How many of a class's boxes hold an animal, and where in the frame those lie that hold none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox import Project, Run
from whybox_study.regions.results import FRAME
from whybox_study.statistics.region_readings import BY_CONTRAST, DOUBTFUL, NO_ANIMAL, NO_OUTLINE, UNSURE
from whybox_study.statistics.result import GroupMean, Statistics
from whybox_study.statistics.run_choice import project_folder

MANY_BOXES = 0.2
"""The share of a class's boxes from which those without a sure animal decide the verdict."""
_THIRDS = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


@dataclass(frozen=True)
class Boxes:
    """The lists hold events' ids. `means` has each list's share as a mean over animals, by its measure's name."""

    events: list[str]
    empty: list[str]
    unsure: list[str]
    no_outline: list[str]
    by_contrast: list[str]
    places: dict[str, int]
    """The empty boxes in each ninth of the frame, the fullest first."""
    means: Mapping[str, GroupMean]

    def share(self, *measures: str) -> float:
        """The share of the boxes that are of any of these kinds, which must exclude each other."""
        return sum(self.means[measure].mean for measure in measures)

    @property
    def mostly_unknown(self) -> bool:
        """Whether so many targets are unsure, or whole boxes, that what was hidden cannot be called the animal."""
        return self.share(UNSURE, NO_OUTLINE) >= MANY_BOXES

    def to_json(self) -> dict[str, Any]:
        share = self.means[NO_ANIMAL]
        return {
            "events": len(self.events),
            "no_animal": self.empty,
            "unsure": self.unsure,
            "share_no_animal": {"mean": share.mean, "low": share.low, "high": share.high},
            "places": self.places,
        }

    @property
    def doubtful(self) -> GroupMean | None:
        """The score lost when only the parts that are faint or never move are hidden."""
        return self.means.get(DOUBTFUL)


def boxes_of(result: Statistics, class_name: str, means: Mapping[str, GroupMean]) -> Boxes | None:
    """None for a run that did not look for the animal."""
    if NO_ANIMAL not in means:
        return None
    rows = [row for row in result.events if row.region == FRAME and row.class_name == class_name]

    def having(measure: str) -> list[str]:
        return [row.event_id for row in rows if row.measure == measure and row.value]

    empty = having(NO_ANIMAL)
    sizes = frame_sizes(result.run)
    places = Counter(_ninth(result.run.result(event_id), sizes) for event_id in empty)
    return Boxes(
        events=[row.event_id for row in rows if row.measure == NO_ANIMAL],
        empty=empty,
        unsure=having(UNSURE),
        no_outline=having(NO_OUTLINE),
        by_contrast=having(BY_CONTRAST),
        places=dict(places.most_common()),
        means=means,
    )


def frame_sizes(run: Run) -> dict[str, tuple[int, int]]:
    """The width and height of each of a run's videos and images, by its id.

    A run lists its inputs only when it ends. So for one that was killed, or still goes on, the project is asked.
    """
    if inputs := run.manifest.get("inputs"):
        return {source["source_id"]: (source["width"], source["height"]) for source in inputs}
    sources = Project.open(project_folder(run)).sources
    return {source_id: (source.get("width"), source.get("height")) for source_id, source in sources.items()}


def _ninth(row: Mapping[str, Any], sizes: Mapping[str, tuple[int, int]]) -> str:
    """In which ninth of its frame an event's box lies."""
    size = sizes[row["video_id"]]
    centre = np.array([row["x1"] + row["x2"], row["y1"] + row["y2"]]) / 2
    across, down = np.clip(3 * centre // size, 0, 2).astype(int).tolist()
    return str(_THIRDS[down][across])
