"""The part of the page that shows one run: its verdicts, figures and tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import whybox
from whybox.errors import Message
from whybox.progress import Progress
from whybox_study.figures.api import draw
from whybox_study.figures.result import Figures
from whybox_study.reporting import methods
from whybox_study.reporting.checks import data_uri
from whybox_study.reporting.evidence import evidence
from whybox_study.reporting.sentences import headline
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics import text_tables
from whybox_study.statistics.caveats import CHECK_FILES
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import project_folder
from whybox_study.statistics.summaries import mean_scores
from whybox_study.statistics.text_tables import Rows

_DPI = 150
_MAPS_SAMPLE = 300
"""The events that the mean maps read."""


@dataclass(frozen=True)
class WordedVerdict:
    class_name: str
    code: str
    size: str
    score: str
    headline: str
    evidence: list[str]


@dataclass(frozen=True)
class ComparedRun:
    origin: str
    headlines: dict[str, str]
    """By class."""


@dataclass(frozen=True)
class Section:
    """What `report.html` shows of a run. Only the first run has `others` and comparisons."""

    title: str
    result: Statistics
    size: str
    verdicts: list[WordedVerdict]
    figures: list[tuple[str, str, str]]
    """The title, the caption and the data URI of each."""
    others: list[ComparedRun]
    skipped: list[str]
    warnings: list[str]
    groups: Rows
    comparisons: Rows
    other_comparisons: list[str]
    outliers: Rows
    screened: bool
    """Whether there were enough videos to look for outliers."""
    exclusions: Rows


def title_of(run: whybox.Run) -> str:
    """Such as `regions run (fill: floor)`."""
    title = f"{run.manifest['method']} run"
    fill = methods.fill(run)
    return f"{title} (fill: {fill})" if fill else title


def section_of(
    result: Statistics,
    verdicts: Sequence[Verdict],
    first: Statistics,
    others: Sequence[Statistics],
    warnings: list[str],
    progress: Progress,
) -> Section:
    """`first` gave the verdict, and is compared with the `others`. What all readers must see is added to `warnings`."""
    is_first = result is first
    if not is_first:
        others = []
    kinds = _figure_kinds(result, is_first=is_first)
    figures = draw(
        result.run, result, only=kinds, others=others, sample=_MAPS_SAMPLE, seed=result.seed, progress=progress
    )
    failures = _failures(figures)
    own_warnings = [text for text in result.warnings if text not in first.warnings]
    own_caveats = [text for text in result.caveats if text in own_warnings]
    new_warnings = [text for text in (*own_caveats, *figures.warnings, *failures) if text not in warnings]
    opening = "" if is_first else f"About the {title_of(result.run)}:"
    warnings += [Message(text).after(opening) for text in new_warnings]

    return Section(
        title=title_of(result.run),
        result=result,
        size=text_tables.size(result),
        verdicts=_worded(verdicts, result),
        figures=[(each.title, each.caption, data_uri(each.render("png", dpi=_DPI))) for each in figures.drawings],
        others=[_compared(other) for other in others],
        skipped=[*_unavailable(figures), *failures],
        warnings=own_warnings,
        groups=text_tables.group_rows(result),
        comparisons=text_tables.comparison_rows(result) if is_first else [],
        other_comparisons=text_tables.other_comparisons(result) if is_first else [],
        outliers=text_tables.outlier_rows(result),
        screened=any(row.typical is not None for row in result.videos),
        exclusions=text_tables.exclusion_rows(result),
    )


def _figure_kinds(result: Statistics, *, is_first: bool) -> list[str]:
    if result.main != "lost":
        return ["regions", "mean_maps", "arena_maps", "gallery"]
    return ["regions", "region_key"] if is_first else ["regions"]


def _worded(verdicts: Sequence[Verdict], result: Statistics) -> list[WordedVerdict]:
    scores = mean_scores(result.events)
    return [
        WordedVerdict(
            class_name=verdict.class_name,
            code=verdict.code,
            size=text_tables.size(result, verdict.class_name),
            score=text_tables.number(scores[verdict.class_name]),
            headline=headline(verdict, result),
            evidence=evidence(verdict, result),
        )
        for verdict in verdicts
    ]


def _compared(other: Statistics) -> ComparedRun:
    headlines: dict[str, str] = {verdict.class_name: headline(verdict, other) for verdict in judge(other)}
    return ComparedRun(text_tables.origin(other), headlines)


def _unavailable(figures: Figures) -> list[str]:
    texts = [f"Not shown: {text}" for kind, text in figures.skipped.items() if kind not in figures.failed]
    return list(dict.fromkeys(texts))


def _failures(figures: Figures) -> list[str]:
    """The figures' own errors name paths, which are not for the report's readers."""
    if not figures.failed:
        return []
    sources = whybox.Project.open(project_folder(figures.statistics.run)).sources.values()
    gone = [source.name for source in sources if source.verify() != "ok"]
    why = f"these files are missing or have changed: {first_few(gone)}" if gone else "they could not be read"
    return [Message(f"Not shown: pictures of frames, as {why}. The numbers do not need them.", CHECK_FILES)]
