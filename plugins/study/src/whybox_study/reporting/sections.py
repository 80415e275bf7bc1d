"""What the report shows of one model's runs: figures, evidence, tables and checks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import whybox
from whybox.errors import Message
from whybox.progress import Progress
from whybox.reports import Answer, Heading, Part, Plate, Table
from whybox.text import some_of
from whybox_study.figures.api import draw
from whybox_study.figures.region_labels import region_label
from whybox_study.figures.result import Figures
from whybox_study.reporting import check_parts, event_pictures, methods
from whybox_study.reporting.evidence import evidence
from whybox_study.reporting.sentences import headline
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics import text_tables
from whybox_study.statistics.caveats import CHECK_FILES
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import project_folder
from whybox_study.statistics.summaries import mean_scores

_DPI = 170
_MAPS_SAMPLE = 300
"""The events that the mean maps read."""
_IN_ANY_METHOD = {"part": "animal", "outside_box": "arena"}
"""Maps know no parts, and cannot name what they find outside the boxes. So these codes count as the same."""
_COLUMNS_OF_REGIONS = {"region", "left out of"}
_COLUMNS_OF_WORDS = ("compared", "run", "video", "class", "region", "left out of", "because")


def parts(
    results: Sequence[Statistics],
    others: Sequence[Statistics],
    warnings: list[str],
    *,
    chosen: bool,
    progress: Progress,
) -> tuple[list[Part], list[Part]]:
    """The figure of the answer, and the details.

    Args:
        results: The runs to show. The first gives the verdict.
        others: The runs of other models that the first is compared with.
        warnings: What all readers must see is added to this list.
        chosen: Whether whybox chose the runs, and not the user.
        progress: Called as maps and frames are read.
    """
    first, *further = results
    verdicts = judge(first)
    figures = _figures(first, first, others, warnings, progress)
    pictures = event_pictures.pictures(first, verdicts, warnings, progress)
    details: list[Part] = []
    scores = mean_scores(first.events)
    for verdict in verdicts:
        name = verdict.class_name
        size = f"{text_tables.size(first, name)}. Their mean score is {text_tables.number(scores[name])}."
        details += [Heading(f"The class {name}"), f"The test used {size}", *pictures[name], *evidence(verdict, first)]
    details += [*figures[1:], *_tables(first), *_compared(first, others)]
    for result in further:
        details += [Heading(f"For comparison: the {methods.title_of(result.run)}"), text_tables.origin(result)]
        details += [*_verdicts(result), *_figures(result, first, [], warnings, progress), *_tables(result)]
        warnings += _disagreements(result, verdicts)
    details += check_parts.parts(results, warnings, with_other_runs=chosen)
    details += _records(results)
    return figures[:1], details


def _figures(
    result: Statistics, first: Statistics, others: Sequence[Statistics], warnings: list[str], progress: Progress
) -> list[Part]:
    is_first = result is first
    kinds = ["regions", "region_key"] if is_first else ["regions"]
    if result.main != "lost":
        kinds = ["regions", "mean_maps", "arena_maps", "gallery"]
    figures = draw(
        result.run, result, only=kinds, others=others, sample=_MAPS_SAMPLE, seed=result.seed, progress=progress
    )
    own_caveats = [text for text in result.caveats if text not in first.warnings]
    opening = "" if is_first else f"About the {methods.title_of(result.run)}:"
    new_warnings = [text for text in (*own_caveats, *figures.warnings, *_failures(figures)) if text not in warnings]
    warnings += [Message(text).after(opening) for text in new_warnings]

    shown: list[Part] = []
    for drawing in figures.drawings:
        caption = drawing.caption.removeprefix(drawing.title).lstrip(".,: ")
        title = drawing.title
        if drawing.name == "region_effects":
            caption = drawing.caption.partition(". ")[2]
            title = _title(result)
        shown.append(Plate(drawing.render("png", dpi=_DPI), title, caption[:1].upper() + caption[1:], _DPI))
    unavailable = [f"Not shown: {text}" for kind, text in figures.skipped.items() if kind not in figures.failed]
    return [*shown, *dict.fromkeys(unavailable)]


def _title(result: Statistics) -> str:
    return "The fall in score when each region is hidden" if result.main == "lost" else "Where the map lies"


def _failures(figures: Figures) -> list[str]:
    """The figures' own errors name paths, which are not for the report's readers."""
    if not figures.failed:
        return []
    sources = whybox.Project.open(project_folder(figures.statistics.run)).sources.values()
    gone = [source.name for source in sources if source.verify() != "ok"]
    why = f"these files are missing or have changed: {some_of(gone)}" if gone else "they could not be read"
    return [Message(f"Not shown: pictures of frames, as {why}. The numbers do not need them.", CHECK_FILES)]


def _table(rows: text_tables.Rows, result: Statistics) -> Table:
    """Without its empty columns."""
    rows = [row | {key: region_label(row[key], result) for key in row.keys() & _COLUMNS_OF_REGIONS} for row in rows]
    filled = [name for name in rows[0] if any(row[name] for row in rows)]
    words = [name for name in filled if name in _COLUMNS_OF_WORDS]
    columns = [*words, *(name for name in filled if name not in words)]
    return Table([columns, *([row[name] for name in columns] for row in rows)], len(words))


def _tables(result: Statistics) -> Iterator[Part]:
    hides = result.main == "lost"
    if groups := text_tables.group_rows(result):
        yield Heading(_title(result))
        yield _table(groups, result)
        yield " ".join(_explanation(result, has_tests=any(row["p (Holm)"] for row in groups)))
    if comparisons := text_tables.comparison_rows(result):
        yield Heading(f"Differences in {'the fall in score' if hides else 'the share of the map'}")
        yield _table(comparisons, result)
        yield (
            "Holm's correction is for all comparisons of one kind: classes, groups or runs. The intervals are not "
            "corrected. A large p does not show that there is no difference."
        )
    yield from text_tables.other_comparisons(result)
    if outliers := text_tables.outlier_rows(result):
        yield from (Heading("Videos that differ from the rest"), _table(outliers, result))
        yield "Look at these videos. They are still counted in every mean."
    elif any(row.typical is not None for row in result.videos):
        yield "No video stands out from the rest."
    if exclusions := text_tables.exclusion_rows(result):
        yield from (Heading("Events that are left out of a number"), _table(exclusions, result))
    else:
        yield "No event was left out."


def _explanation(result: Statistics, *, has_tests: bool) -> Iterator[str]:
    yield f"These are means over {result.unit}s, of the events that have the region."
    if result.main == "lost":
        yield (
            "“Lost” is the fall in score when the region is hidden. “Control” is the fall when an equal area of bare "
            "floor is hidden. “Kept” is the score when only the region is shown."
        )
    else:
        yield (
            "“Share” is the part of the map's positive values that lies in the region. “Area” is the part that an "
            "even map would put there."
        )
    if has_tests:
        yield (
            f"The p value compares {'“lost” with “control”' if result.main == 'lost' else '“share” with “area”'}, with "
            f"Holm's correction for all the tests in this table. With fewer than about 10 {result.unit}s it cannot be "
            "small. The verdict uses the intervals, and not the p values."
        )


def _verdicts(result: Statistics) -> list[Part]:
    shown = [verdict for verdict in judge(result) if verdict.code != "cannot_tell" or result.main == "lost"]
    return [Answer([headline(it, result).after(f"{it.class_name}:") for it in shown])] if shown else []


def _compared(first: Statistics, others: Sequence[Statistics]) -> Iterator[Part]:
    for other in others:
        yield f"The run {first.run.run_id} is compared with the run {text_tables.origin(other)}."
        yield from () if other.out_of_date else _verdicts(other)


def _disagreements(result: Statistics, of_the_first: Sequence[Verdict]) -> Iterator[str]:
    """A further run's verdicts that differ from the first run's. `box` says nothing of the animal."""
    codes = {verdict.class_name: _IN_ANY_METHOD.get(verdict.code, verdict.code) for verdict in of_the_first}
    for verdict in judge(result):
        code = _IN_ANY_METHOD.get(verdict.code, verdict.code)
        if code not in ("cannot_tell", "box", codes.get(verdict.class_name)):
            opening = f"The {methods.title_of(result.run)} gives another verdict for {verdict.class_name}:"
            yield headline(verdict, result).after(opening)


def _records(results: Sequence[Statistics]) -> Iterator[Part]:
    first = results[0]
    yield Heading("What is needed to repeat this")
    yield first.sample
    for run in (*(result.run for result in results), *first.compared_runs):
        yield Table([["Run", run.run_id], *methods.record(run).items()], text_columns=2)
    if sources := methods.sources(first.run):
        yield f"The files, each with the start of its hash: {'; '.join(f'{name} {mark}' for name, mark in sources)}."
