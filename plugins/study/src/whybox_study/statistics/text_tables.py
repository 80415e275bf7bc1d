"""The tables in brief, for the terminal and the report."""

from __future__ import annotations

import click

from whybox.cli.listing import echo_table
from whybox.text import counted
from whybox_study.statistics.result import ALL, RELEVANT_SHARE, SKEWED, Comparison, GroupMean, Statistics
from whybox_study.statistics.summaries import split

_LISTED = 30
Rows = list[dict[str, str]]


def number(value: float | None) -> str:
    """Two decimals, and no negative zero."""
    return "" if value is None else f"{round(value, 2) + 0.0:.2f}"


def span(row: GroupMean | Comparison) -> str:
    """The interval, with a mark if its sample is very skewed."""
    if row.low is None:
        return ""
    return f"{number(row.low)} to {number(row.high)}" + (", very skewed" if marked_as_skewed(row) else "")


def marked_as_skewed(row: GroupMean | Comparison) -> bool:
    """The skew of values that all round to one number is of no interest."""
    return SKEWED in row.note and number(row.low) != number(row.high)


def p_text(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def size(result: Statistics, class_name: str | None = None) -> str:
    used = [it for it in result.event_facts.values() if not it.excluded and class_name in (None, it.class_name)]
    return f"{counted(len(used), 'event')} of {counted(len({it.unit_id for it in used}), result.unit)}"


def origin(result: Statistics) -> str:
    """The run, its model and its size, with any marks."""
    return f"{result.run.run_id} of the model {result.model}: {', '.join([size(result), *result.marks])}"


def group_rows(result: Statistics) -> Rows:
    """For all animals, a row for each class and region: the main measure, and what it is held against."""
    rows, against = [], "control" if result.main == "lost" else "area"
    for (group, name, region), part in split(result.groups, lambda it: it[:3]).items():
        measures = {row.measure: row for row in part}
        if (main := measures.get(result.main)) and group == ALL:
            means = {key: number(measures[key].mean) if key in measures else "" for key in (against, "kept", "shapley")}
            rows.append(
                {
                    "class": name,
                    "region": region,
                    f"{result.unit}s": str(main.n_animals),
                    "events": str(main.n_events),
                    result.main: number(main.mean),
                    "95% interval": span(main),
                    against: means.pop(against),
                    "p (Holm)": p_text(measures["excess"].p_adjusted if "excess" in measures else None),
                    **means,
                }
            )
    return rows


def comparison_rows(result: Statistics) -> Rows:
    """Those that were tested, and that leave room for a relevant difference."""
    return [
        {
            "compared": f"this run − {row.second}" if row.between == "runs" else f"{row.first} − {row.second}",
            "class": row.class_name,
            "region": row.region,
            f"{result.unit}s": f"{row.n_first} paired"
            if row.design == "paired"
            else f"{row.n_first} and {row.n_second}",
            "difference": number(row.difference),
            "95% interval": span(row),
            "p (Holm)": p_text(row.p_adjusted),
        }
        for row in result.comparisons
        if row.design and not _is_small(row, result)
    ]


def _is_small(row: Comparison, result: Statistics) -> bool:
    return row.low is not None and row.high is not None and max(-row.low, row.high) < _relevant(result)


def _relevant(result: Statistics) -> float:
    return RELEVANT_SHARE if result.main == "share" else result.relevant


def other_comparisons(result: Statistics) -> list[str]:
    """What `comparison_rows` leaves out."""
    small = sum(_is_small(row, result) for row in result.comparisons)
    untested = sum(not row.design for row in result.comparisons)
    texts = {
        f"Comparisons not listed, as their interval lies within ±{_relevant(result):g}: {small}.": small,
        f"Comparisons of classes, groups or runs with too few {result.unit}s for a test: {untested}.": untested,
    }
    return [text for text, number in texts.items() if number]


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


def echo_summary(result: Statistics) -> None:
    click.echo(f"Run {origin(result)}. {result.sample}")
    tables = {
        result.measures[result.main]: group_rows(result),
        f"Differences in {result.comparisons[0].measure if result.comparisons else ''}": comparison_rows(result),
        "Videos that differ from the rest": outlier_rows(result),
        "Left out": exclusion_rows(result),
    }
    for title, rows in tables.items():
        if rows:
            click.echo(f"\n{title}")
            echo_table(rows[:_LISTED])
        if len(rows) > _LISTED:
            click.echo(f"and {len(rows) - _LISTED} more")
    if others := other_comparisons(result):
        click.echo("\n".join(["", *others]))
