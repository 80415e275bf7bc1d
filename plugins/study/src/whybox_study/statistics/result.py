"""What `stats` gives: long tables, in which a row holds one `measure` of one `region`. A missing number is None."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import whybox
from whybox.store.output import VERSION

ALL = "all"
"""The `group` of the rows that pool every animal."""
RELEVANT_SHARE = 0.1
"""The smallest difference in a share of a map that matters."""

SKEWED = "very skewed, so the interval and any p are rough"
ALIKE = "all values are equal, so the interval has no width"
BINOMIAL = "all values are equal, so the interval is binomial"
"""The `note` of a row can hold one of these three."""
NOT_A_SAMPLE = "not a sample"
"""In the `note` of every row, if any event that counts was not drawn."""


class EventValue(NamedTuple):
    """One number of one event. `score` is the event's score on its unchanged frame."""

    event_id: str
    video_id: str
    video: str
    frame_index: int
    timestamp_ms: float | None
    track_id: int | None
    unit_id: str
    group: str
    class_name: str
    score: float
    region: str
    measure: str
    value: float


class EventFacts(NamedTuple):
    """Whose an event is and, if it was left out, why."""

    video: str = ""
    unit_id: str = ""
    group: str = ""
    class_name: str = ""
    excluded: str = ""
    purpose: str = ""


class AnimalMean(NamedTuple):
    """One dot of a figure. `group` is empty where the animal has none."""

    unit_id: str
    group: str
    class_name: str
    region: str
    measure: str
    n_events: int
    mean: float


class VideoMean(NamedTuple):
    """`typical` is the median of the videos that it was compared with."""

    video_id: str
    video: str
    class_name: str
    region: str
    measure: str
    n_events: int
    mean: float
    typical: float | None
    stands_out: bool


class GroupMean(NamedTuple):
    """The mean of the animals' means, and its 95% interval. `note` says why there is none, or what is odd."""

    group: str
    class_name: str
    region: str
    measure: str
    n_animals: int
    n_events: int
    mean: float
    sd: float | None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    note: str = ""


class Comparison(NamedTuple):
    """`first` minus `second`, which are two of what `between` names: classes, groups or runs."""

    between: str
    first: str
    second: str
    class_name: str
    region: str
    measure: str
    design: str = ""
    """`paired` or `unpaired`. It is empty if there are too few animals for a test."""
    n_first: int = 0
    n_second: int = 0
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    note: str = ""


class Exclusion(NamedTuple):
    """Events that are left out of everything or, if it names one, of a `region`."""

    run_id: str
    class_name: str
    region: str
    reason: str
    n_events: int


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """`measures` has a label for each measure. `main` is the one to show first: `lost` for regions, `share` for maps.

    `unit` is the word for one member of the sample, such as `video` or `animal`, and `sample` says how they were
    told apart. `regions` is in the order for showing them. The tables also have the `wholes`: for each kind with
    several regions, all of them hidden together. `kinds` says of each region whether it is of the `target`, of
    `others` or of the `arena`. `relevant` is the smallest change of the score that matters, and the `faint`
    classes have a mean score below it, so that they cannot lose as much.

    `is_sample` says that only drawn events count. `caveats` are those of the `warnings` that belong beside any
    number of the run: events that are left out, and ways in which the run no longer describes the project.
    `out_of_date` are those of the `caveats` that name something which has changed since the run.
    `drawn_but_not_run` counts the project's drawn events that the run lacks.
    """

    run: whybox.Run
    model: str = ""
    compared_runs: list[whybox.Run] = field(default_factory=list)
    is_sample: bool = True
    caveats: list[str] = field(default_factory=list)
    out_of_date: list[str] = field(default_factory=list)
    made_from: dict[str, Any] = field(default_factory=dict)
    drawn_but_not_run: int = 0
    unit: str
    sample: str
    seed: int
    main: str
    measures: dict[str, str]
    regions: list[str]
    wholes: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    relevant: float = 0.1
    classes: list[str]
    faint: list[str] = field(default_factory=list)
    events: list[EventValue]
    animals: list[AnimalMean]
    videos: list[VideoMean]
    groups: list[GroupMean]
    comparisons: list[Comparison]
    exclusions: list[Exclusion]
    warnings: list[str]
    event_facts: dict[str, EventFacts] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    @property
    def compared(self) -> whybox.Run | None:
        """The first of the `compared_runs`."""
        return next(iter(self.compared_runs), None)

    @property
    def marks(self) -> list[str]:
        """A few words that go with the numbers wherever they are shown."""
        marks = []
        if not self.is_sample:
            marks.append(NOT_A_SAMPLE)
        if self.out_of_date:
            marks.append("out of date")
        return marks

    @property
    def origin(self) -> dict[str, Any]:
        """What every file that is made from these numbers records of them."""
        return {
            "model": self.model,
            "is_sample": self.is_sample,
            "out_of_date": self.out_of_date,
            "made_from": self.made_from,
        }

    @property
    def tables(self) -> dict[str, tuple[Sequence[str], Sequence[Any]]]:
        """The columns and rows of each table, by its name."""
        return {
            "events": (EventValue._fields, self.events),
            "animals": (AnimalMean._fields, self.animals),
            "videos": (VideoMean._fields, self.videos),
            "groups": (GroupMean._fields, self.groups),
            "comparisons": (Comparison._fields, self.comparisons),
            "exclusions": (Exclusion._fields, self.exclusions),
        }

    def to_json(self, *, without: Sequence[str] = ()) -> dict[str, Any]:
        """All of it as JSON values. Each table is a list of dictionaries, and those named in `without` are left out."""
        document = {
            "kind": "whybox_stats",
            "version": VERSION,
            "run_id": self.run.run_id,
            "method": self.run.manifest["method"],
            "compared_run_id": self.compared.run_id if self.compared else None,
            "compared_run_ids": [run.run_id for run in self.compared_runs],
            **self.origin,
            "caveats": self.caveats,
            "unit": self.unit,
            "sample": self.sample,
            "seed": self.seed,
            "relevant": self.relevant,
            "main": self.main,
            "measures": self.measures,
            "regions": self.regions,
            "wholes": self.wholes,
            "kinds": self.kinds,
            "classes": self.classes,
            "warnings": self.warnings,
            "files": [str(path) for path in self.files],
        }
        for name, (_, rows) in self.tables.items():
            if name not in without:
                document[name] = [row._asdict() for row in rows]
        return document
