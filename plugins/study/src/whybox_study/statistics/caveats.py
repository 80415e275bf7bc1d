"""What a reader must know before the numbers: which events they lack, and whether they still hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from whybox.errors import WhyboxError
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_study.regions.api import list_regions
from whybox_study.regions.changes import not_comparable
from whybox_study.regions.results import METHOD
from whybox_study.statistics.event_table import Gathered
from whybox_study.statistics.result import ALL, SKEWED, GroupMean
from whybox_study.statistics.sample import some
from whybox_study.statistics.summaries import split

_FEW = 10


def of_a_run(gathered: Gathered) -> list[str]:
    standing = gathered.standing
    sentences = [
        *gathered.out_of_date,
        *standing.sample_notes(all_events=gathered.all_events),
        *standing.shortfalls(),
        *_lost_events(gathered),
        *_lost_animals(gathered),
        *_without_shares(gathered),
        *_not_verified(gathered),
    ]
    return list(dict.fromkeys(sentences))


def _lost_events(gathered: Gathered) -> Iterator[str]:
    wanted = gathered.wanted
    for reason, names in split(wanted, lambda name: gathered.facts[name].excluded).items():
        if reason:
            share = f"{len(names):,} of {counted(len(wanted), 'event')}"
            yield f"Left out: {share} ({some(names)}). The reason for each is that {reason}."
    if names := list(gathered.not_finite):
        yield f"Some values of {counted(len(names), 'event')} ({some(names)}) are not finite, and are left out."


def _lost_animals(gathered: Gathered) -> Iterator[str]:
    facts = [gathered.facts[name] for name in gathered.wanted]
    for class_name, of_class in sorted(split(facts, lambda it: it.class_name).items()):
        asked = {it.unit_id for it in of_class if it.unit_id}
        kept = {it.unit_id for it in of_class if not it.excluded}
        if asked - kept:
            yield (
                f"No event of the class {class_name} is left for {some(asked - kept)}, so its numbers are of "
                f"{counted(len(kept), gathered.sample.word)} and not of {len(asked):,}."
            )


def _without_shares(gathered: Gathered) -> Iterator[str]:
    if gathered.measurer.main != "share":
        return
    used = {row.event_id for row in gathered.events}
    if names := used - {row.event_id for row in gathered.events if row.measure == "share"}:
        yield (
            f"The map has no positive value for {len(names):,} of {counted(len(used), 'event')} ({some(names)}), so "
            "they have no part in the table of shares. Nothing that was hidden lowered their score, or it made the "
            "detection vanish. `whybox run DIR --method regions` measures both."
        )


def _not_verified(gathered: Gathered) -> Iterator[str]:
    if not gathered.out_of_date and (names := not_comparable(gathered.run, gathered.project)):
        yield (
            f"The videos of {some(names)} cannot be read, so whybox cannot tell whether their regions have changed "
            "since this run. `whybox doctor DIR` says more."
        )


def of_new_regions(gathered: Gathered) -> list[str]:
    if gathered.run.manifest["method"] != METHOD:
        return []
    try:
        named = {region.name for region in list_regions(gathered.project.root)}
    except WhyboxError as error:
        return [f"regions.json cannot be read ({error.code}), so the project may have regions that this run lacks."]
    if new := named - set(gathered.regions):
        return [f"The project's region {some(new)} is not in this run. Run again, or choose another with --run."]
    return []


def of_sizes(groups: Iterable[GroupMean], word: str) -> list[str]:
    classes = split((row for row in groups if row.group == ALL), lambda row: row.class_name)
    sizes = {name: max(row.n_animals for row in rows) for name, rows in classes.items()}
    texts = {
        f"Too few {word}s for an interval or a test, which take {MIN_ANIMALS}: {{}}.": range(MIN_ANIMALS),
        f"With fewer than {_FEW} {word}s, intervals are rough and tests are weak: {{}}.": range(MIN_ANIMALS, _FEW),
    }
    found = {text: [f"{name} has {n}" for name, n in sizes.items() if n in span] for text, span in texts.items()}
    return [text.format(some(names)) for text, names in found.items() if names]


def of_skew(groups: Iterable[GroupMean], word: str, measure: str, relevant: float) -> list[str]:
    """Only for an interval that reaches a `relevant` size. The tables mark the others too."""
    names = [
        f"{row.region} of {row.class_name}"
        for row in groups
        if (row.group, row.measure) == (ALL, measure)
        and SKEWED in row.note
        and max(abs(row.low or 0), abs(row.high or 0)) >= relevant
    ]
    if not names:
        return []
    return [
        f"The {word}s' means are very skewed for {some(names)}. A 95% interval of such a sample misses the true "
        f"mean more often than 5% of the time. Look at the single {word}s in the figure."
    ]
