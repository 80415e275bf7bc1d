"""The tables in brief, for the terminal and the report."""

from __future__ import annotations

from whybox.text import counted
from whybox_study.statistics.result import ALL, RELEVANT_SHARE, SKEWED, Comparison, GroupMean, Statistics
from whybox_study.statistics.summaries import group_by

Rows = list[dict[str, str]]


def number(value: float | None) -> str:
    """Two decimals, and no negative zero."""
    return "" if value is None else f"{round(value, 2) + 0.0:.2f}"


def span(row: GroupMean | Comparison) -> str:
    """The interval, with a mark if its sample is very skewed."""
    if row.low is None:
        return ""
    text = f"{number(row.low)} to {number(row.high)}"
    return f"{text}, very skewed" if marked_as_skewed(row) else text


def marked_as_skewed(row: GroupMean | Comparison) -> bool:
    """The skew of values that all round to one number is of no interest."""
    return SKEWED in row.note and number(row.low) != number(row.high)


def _p_text(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def size(result: Statistics, class_name: str | None = None) -> str:
    """Such as `12 events of 6 animals`, for one class or for all."""
    used = [event for event in result.event_facts.values() if not event.excluded]
    if class_name is not None:
        used = [event for event in used if event.class_name == class_name]
    animals = {event.unit_id for event in used}
    return f"{counted(len(used), 'event')} of {counted(len(animals), result.unit)}"


def origin(result: Statistics) -> str:
    """The run, its model and its size, with any marks."""
    return f"{result.run.run_id} of the model {result.model}: {', '.join([size(result), *result.marks])}"


def group_rows(result: Statistics) -> Rows:
    """For all animals, a row for each class and region: the main measure, and what it is held against."""
    pooled = [row for row in result.groups if row.group == ALL]
    rows = []
    for of_region in group_by(pooled, lambda row: (row.class_name, row.region)).values():
        measures = {row.measure: row for row in of_region}
        if result.main in measures:
            rows.append(_group_row(result, measures))
    return rows


def _group_row(result: Statistics, measures: dict[str, GroupMean]) -> dict[str, str]:
    def mean_of(measure: str) -> str:
        return number(measures[measure].mean) if measure in measures else ""

    main = measures[result.main]
    control = "control" if result.main == "lost" else "area"
    return {
        "class": main.class_name,
        "region": main.region,
        f"{result.unit}s": str(main.n_animals),
        "events": str(main.n_events),
        result.main: number(main.mean),
        "95% interval": span(main),
        control: mean_of(control),
        "p (Holm)": _p_text(measures["excess"].p_adjusted) if "excess" in measures else "",
        "kept": mean_of("kept"),
        "shapley": mean_of("shapley"),
    }


def comparison_rows(result: Statistics) -> Rows:
    """Those that were tested, and that leave room for a relevant difference."""
    shown = [row for row in result.comparisons if row.design and not _is_small(row, result)]
    return [_comparison_row(row, result.unit) for row in shown]


def _comparison_row(row: Comparison, unit: str) -> dict[str, str]:
    first = "this run" if row.between == "runs" else row.first
    sizes = f"{row.n_first} paired" if row.design == "paired" else f"{row.n_first} and {row.n_second}"
    return {
        "compared": f"{first} − {row.second}",
        "class": row.class_name,
        "region": row.region,
        f"{unit}s": sizes,
        "difference": number(row.difference),
        "95% interval": span(row),
        "p (Holm)": _p_text(row.p_adjusted),
    }


def _is_small(row: Comparison, result: Statistics) -> bool:
    return row.low is not None and row.high is not None and max(-row.low, row.high) < _relevant(result)


def _relevant(result: Statistics) -> float:
    return RELEVANT_SHARE if result.main == "share" else result.relevant


def other_comparisons(result: Statistics) -> list[str]:
    """What `comparison_rows` leaves out."""
    small = sum(_is_small(row, result) for row in result.comparisons)
    untested = sum(not row.design for row in result.comparisons)
    sentences = []
    if small:
        sentences.append(f"Comparisons not listed, as their interval lies within ±{_relevant(result):g}: {small}.")
    if untested:
        sentences.append(f"Comparisons of classes, groups or runs with too few {result.unit}s for a test: {untested}.")
    return sentences


def outlier_rows(result: Statistics) -> Rows:
    return [
        {
            "video": row.video,
            "class": row.class_name,
            "region": row.region,
            "events": str(row.n_events),
            result.main: number(row.mean),
            "typical video": number(row.typical),
        }
        for row in result.videos
        if row.stands_out
    ]


def exclusion_rows(result: Statistics) -> Rows:
    return [
        {
            "run": row.run_id if result.compared else "",
            "class": row.class_name,
            "left out of": row.region or "everything",
            "events": str(row.n_events),
            "because": row.reason,
        }
        for row in result.exclusions
    ]
