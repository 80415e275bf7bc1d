"""Two runs side by side: the events on which they are compared, and what else differs between them."""

from __future__ import annotations

from collections.abc import Iterator

import whybox
from whybox.study.run_settings import settings_of
from whybox_study.regions.results import EMPTY_BOX
from whybox_study.statistics import summaries
from whybox_study.statistics.event_table import EventTable
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import AnimalMean


def animal_means(ours: EventTable, theirs: EventTable) -> tuple[list[AnimalMean], list[AnimalMean]]:
    """For each of the two. Runs that were asked for the same events are compared on those that both explained."""
    unpaired = _unpaired(ours, theirs)
    our_means = summaries.animal_means(row for row in ours.events if row.event_id not in unpaired)
    their_means = summaries.animal_means(row for row in theirs.events if row.event_id not in unpaired)
    return our_means, their_means


def _unpaired(ours: EventTable, theirs: EventTable) -> set[str]:
    if ours.project.root != theirs.project.root or _asked(ours) != _asked(theirs):
        return set()
    return {row.event_id for row in ours.events} ^ {row.event_id for row in theirs.events}


def _asked(table: EventTable) -> set[str]:
    """Which events are repeats depends on the model."""
    return {*table.wanted, *table.standing.repeats(all_events=table.all_events)}


def differences(ours: EventTable, theirs: EventTable) -> Iterator[str]:
    """A sentence for each way in which the runs differ, other than in their models."""
    if unpaired := _unpaired(ours, theirs):
        yield f"The comparison of the runs leaves out the events that only one explained: {len(unpaired)}."
    settings = _different_settings(ours.run, theirs.run)
    if settings:
        yield f"The two runs differ in their settings ({first_few(settings)}), which may explain a difference."
    edited = _events_with_other_inputs(ours, theirs)
    if regions := (set(ours.regions) ^ set(theirs.regions)) - {EMPTY_BOX}:
        yield f"Only one of the runs has the region {first_few(regions)}, so the others may not be the same pixels."
    elif edited and not settings and ours.project.root == theirs.project.root:
        yield f"The regions, keypoints or empty arena were changed between the runs, for {first_few(edited)}."
    if classes := set(ours.classes) ^ set(theirs.classes):
        yield f"Only one of the runs has {first_few(classes)}, so they are not compared in that."


def _different_settings(first: whybox.Run, second: whybox.Run) -> set[str]:
    """A nested setting, such as `baseline.kind`, goes by its first part."""
    ours = settings_of(first)
    theirs = settings_of(second)
    return {key.partition(".")[0] for key in ours | theirs if ours.get(key) != theirs.get(key)}


def _events_with_other_inputs(ours: EventTable, theirs: EventTable) -> list[str]:
    our_hashes = ours.measurer.input_hashes
    their_hashes = theirs.measurer.input_hashes
    return [name for name in our_hashes if name in their_hashes and our_hashes[name] != their_hashes[name]]
