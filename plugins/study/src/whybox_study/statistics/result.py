"""What `stats` gives: long tables, in which a row holds one `measure` of one `region`. A missing number is None."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import whybox
from whybox_study.output import VERSION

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
    low: float | None
    high: float | None
    p_value: float | None
    p_adjusted: float | None
    note: str


class Comparison(NamedTuple):
    """`first` minus `second`, which are two of what `between` names: classes, groups or runs."""

    between: str
    first: str
    second: str
    class_name: str
    region: str
    measure: str
    design: str
    n_first: int
    n_second: int
    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None
    p_adjusted: float | None
    note: str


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
        marks = [] if self.is_sample else [NOT_A_SAMPLE]
        return [*marks, "out of date"] if self.out_of_date else marks

    @property
    def origin(self) -> dict[str, Any]:
        """What every file that is made from these numbers records of them."""
        return {name: getattr(self, name) for name in ("model", "is_sample", "out_of_date", "made_from")}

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
        """Each table as a list of dictionaries, but for those named in `without`."""
        facts = ("unit", "sample", "seed", "relevant", "main", "measures", "regions", "wholes", "kinds", "classes")
        return {
            "kind": "whybox_stats",
            "version": VERSION,
            "run_id": self.run.run_id,
            "method": self.run.manifest["method"],
            "compared_run_id": self.compared and self.compared.run_id,
            "compared_run_ids": [run.run_id for run in self.compared_runs],
            **self.origin,
            "caveats": self.caveats,
            **{name: getattr(self, name) for name in facts},
            "warnings": self.warnings,
            "files": [str(path) for path in self.files],
            **{name: [row._asdict() for row in rows] for name, (_, rows) in self.tables.items() if name not in without},
        }
