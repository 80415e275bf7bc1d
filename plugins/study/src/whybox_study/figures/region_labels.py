"""What figures and the report's tables call the regions. Stored files and options have their codes."""

from __future__ import annotations

from whybox_study.regions import results
from whybox_study.statistics.region_readings import NO_ANIMAL
from whybox_study.statistics.result import Statistics

_LABELS = {
    results.TARGET: "{}",
    results.REST_OF_TARGET: "rest of {}",
    results.WHOLES["target"]: "whole {}",
    results.SURROUND: "strip around box",
    results.BACKGROUND: "rest of arena",
}


def region_label(region: str, statistics: Statistics) -> str:
    """The target is the animal only if the run looked for one. No label takes the name of a user's region."""
    if region not in _LABELS:
        return region
    label = _LABELS[region].format("animal" if NO_ANIMAL in statistics.measures else "box")
    return region if label in statistics.regions else label
