"""What a reader must know before the numbers: which events they lack, and whether they still hold."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from whybox.errors import Message, Remedy, WhyboxError
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_study.regions.api import list_regions
from whybox_study.regions.changes import not_comparable
from whybox_study.regions.results import METHOD
from whybox_study.statistics import run_pairs
from whybox_study.statistics.event_table import EventTable
from whybox_study.statistics.measurements import measures_change
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import ALL, SKEWED, GroupMean
from whybox_study.statistics.summaries import group_by

CHECK_FILES = Remedy("`whybox doctor DIR` says more.", action="check_files")
_FEW_ANIMALS = 10


def of_a_run(table: EventTable) -> list[str]:
    """The warnings that belong beside any number of this run."""
    standing = table.standing
    sentences = [
        *table.out_of_date,
        *standing.sample_notes(all_events=table.all_events),
        *standing.shortfalls(),
        *_lost_events(table),
        *_lost_animals(table),
        *_without_shares(table),
        *_not_verified(table),
    ]
    return list(dict.fromkeys(sentences))


def _lost_events(table: EventTable) -> Iterator[str]:
    wanted = table.wanted
    for reason, names in group_by(wanted, lambda name: table.facts[name].excluded).items():
        if reason:
            share = f"{len(names):,} of {counted(len(wanted), 'event')}"
            yield f"Left out: {share} ({first_few(names)}). The reason for each is that {reason}."
    if names := list(table.not_finite):
        yield f"Some values of {counted(len(names), 'event')} ({first_few(names)}) are not finite, and are left out."


def _lost_animals(table: EventTable) -> Iterator[str]:
    facts = [table.facts[name] for name in table.wanted]
    for class_name, of_class in sorted(group_by(facts, lambda event: event.class_name).items()):
        asked = {event.unit_id for event in of_class if event.unit_id}
        kept = {event.unit_id for event in of_class if not event.excluded}
        if asked - kept:
            yield (
                f"No event of the class {class_name} is left for {first_few(asked - kept)}, so its numbers are of "
                f"{counted(len(kept), table.sample.word)} and not of {len(asked):,}."
            )


def _without_shares(table: EventTable) -> Iterator[str]:
    if table.measurer.main != "share":
        return
    used = {row.event_id for row in table.events}
    lacking = used - {row.event_id for row in table.events if row.measure == "share"}
    if lacking:
        yield Message(
            f"The map has no positive value for {len(lacking):,} of {counted(len(used), 'event')} "
            f"({first_few(lacking)}), so they have no part in the table of shares. Nothing that was hidden lowered "
            "their score, or it made the detection vanish.",
            Remedy("`whybox run DIR --method {method}` measures both.", action="run_method", method=METHOD),
        )


def _not_verified(table: EventTable) -> Iterator[str]:
    if table.out_of_date:
        return
    if names := not_comparable(table.run, table.project):
        yield Message(
            f"The videos of {first_few(names)} cannot be read, so whybox cannot tell whether their regions have "
            "changed since this run.",
            CHECK_FILES,
        )


def of_a_compared_run(table: EventTable, other: EventTable, said: Collection[str]) -> list[str]:
    """The caveats of the `other` run, and how it differs from the first. What is `said` already is left out."""
    texts = [*of_a_run(other), *run_pairs.differences(table, other)]
    return [Message(text).after(f"About the compared run {other.run.run_id}:") for text in texts if text not in said]


def of_faint_classes(table: EventTable, faint: Collection[str], relevant: float) -> list[str]:
    """A warning for the classes whose mean score is under the `relevant` change."""
    if not faint or not measures_change(table.run):
        return []
    cause = f"The mean score of {first_few(faint)} is under {relevant:g}, so no region can cost as much."
    return [Message(cause, Remedy("Lower {--relevant}, or run with {--score} cls_logit.", action="explain_logit"))]


def of_new_regions(table: EventTable) -> list[str]:
    """A warning if the project has regions that a regions run lacks."""
    if table.run.manifest["method"] != METHOD:
        return []
    try:
        named = {region.name for region in list_regions(table.project.root)}
    except WhyboxError as error:
        return [f"regions.json cannot be read ({error.code}), so the project may have regions that this run lacks."]
    if new := named - set(table.regions):
        remedy = Remedy("Run again, or choose another with {--run}.", action="run_again")
        return [Message(f"The project's region {first_few(new)} is not in this run.", remedy)]
    return []


def of_sizes(groups: Iterable[GroupMean], unit: str) -> list[str]:
    """Warnings for the classes that have few animals."""
    pooled = [row for row in groups if row.group == ALL]
    too_few = []
    few = []
    for class_name, rows in group_by(pooled, lambda row: row.class_name).items():
        count = max(row.n_animals for row in rows)
        if count < MIN_ANIMALS:
            too_few.append(f"{class_name} has {count}")
        elif count < _FEW_ANIMALS:
            few.append(f"{class_name} has {count}")
    warnings = []
    if too_few:
        warnings.append(f"Too few {unit}s for an interval or a test, which take {MIN_ANIMALS}: {first_few(too_few)}.")
    if few:
        warnings.append(
            f"With fewer than {_FEW_ANIMALS} {unit}s, intervals are rough and tests are weak: {first_few(few)}."
        )
    return warnings


def of_skew(groups: Iterable[GroupMean], unit: str, measure: str, relevant: float) -> list[str]:
    """A warning for very skewed samples whose interval reaches a `relevant` size. The tables mark the others too."""
    names = []
    for row in groups:
        if row.group != ALL or row.measure != measure or SKEWED not in row.note:
            continue
        if max(abs(row.low or 0), abs(row.high or 0)) >= relevant:
            names.append(f"{row.region} of {row.class_name}")
    if not names:
        return []
    return [
        f"The {unit}s' means are very skewed for {first_few(names)}. A 95% interval of such values misses the true "
        f"mean more often than 5% of the time. Look at the single {unit}s in the figure."
    ]
