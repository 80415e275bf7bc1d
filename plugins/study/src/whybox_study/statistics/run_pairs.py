"""Two runs side by side: the events on which they are compared, and what else differs between them."""

from __future__ import annotations

from collections.abc import Iterator

from whybox_study.statistics import summaries
from whybox_study.statistics.event_table import Gathered
from whybox_study.statistics.result import AnimalMean
from whybox_study.statistics.sample import some


def animal_means(ours: Gathered, theirs: Gathered) -> list[list[AnimalMean]]:
    """For each of the two. Runs that were asked for the same events are compared on those that both explained."""
    unpaired = _unpaired(ours, theirs)
    return [summaries.animal_means(row for row in it.events if row.event_id not in unpaired) for it in (ours, theirs)]


def _unpaired(ours: Gathered, theirs: Gathered) -> set[str]:
    if ours.project.root != theirs.project.root or _asked(ours) != _asked(theirs):
        return set()
    return {row.event_id for row in ours.events} ^ {row.event_id for row in theirs.events}


def _asked(gathered: Gathered) -> set[str]:
    """Which events are repeats depends on the model."""
    return {*gathered.wanted, *gathered.standing.repeats(all_events=gathered.all_events)}


def differences(ours: Gathered, theirs: Gathered) -> Iterator[str]:
    if unpaired := _unpaired(ours, theirs):
        yield f"The comparison of the runs leaves out the events that only one explained: {len(unpaired)}."
    first, second = (
        it.run.config.get("method_config", {}) | {"method": it.run.config["method"]} for it in (ours, theirs)
    )
    if different := [key for key in first | second if first.get(key) != second.get(key) and key != "batch_size"]:
        yield f"The two runs differ in their settings ({some(different)}), which may explain a difference."
    edited = [name for name, it in ours.measurer.given.items() if theirs.measurer.given.get(name, it) != it]
    if lone := set(ours.regions) ^ set(theirs.regions):
        yield f"Only one of the runs has the region {some(lone)}, so the others may not be the same pixels."
    elif edited and not different and ours.project.root == theirs.project.root:
        yield f"The regions, keypoints or empty arena were changed between the runs, for {some(edited)}."
    if lone := set(ours.classes) ^ set(theirs.classes):
        yield f"Only one of the runs has {some(lone)}, so they are not compared in that."
