"""The report, for the terminal and for a page."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from whybox.reports import Advice, Answer, Heading, Part, Table
from whybox.study.animals import MIN_ANIMALS
from whybox.text import some_of
from whybox_behaviour.correction.drawing import file_stem
from whybox_behaviour.correction.shares import Correction
from whybox_behaviour.groups import LATENCY, READ_OUTS, GroupValue
from whybox_behaviour.measures import Measures
from whybox_behaviour.report.sentences import comparison_sentence, summary
from whybox_behaviour.scoring.agreement import Agreement
from whybox_behaviour.words import number, percent, points

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing
    from whybox_behaviour.result import Behaviour

_ROWS_IN_A_TERMINAL = 12
_TITLES = {"share": "share of time", "bouts_per_min": "bouts/min", "mean_bout_s": "mean bout, s", LATENCY: "latency, s"}
_MEASURES = {
    "precision": "precision of frames",
    "recall": "recall of frames",
    "kappa": "kappa of frames",
    "bout_f1": "F1 of bouts that overlap",
    "bout_f1_half": "F1 of bouts that overlap by half",
}


def for_terminal(result: Behaviour) -> Iterator[Part]:
    yield _settings(result)
    for measures in shown_classes(result):
        yield from _section(result, measures)
        table = _videos(measures)
        yield Table(table.rows[: _ROWS_IN_A_TERMINAL + 1])
        if (more := len(table.rows) - 1 - _ROWS_IN_A_TERMINAL) > 0:
            yield f"and {more} more, which the saved tables have."


def for_page(result: Behaviour, drawings: Sequence[Drawing]) -> Iterator[Part]:
    yield _settings(result)
    yield from map(Advice, result.warnings)
    for measures in shown_classes(result):
        yield from _section(result, measures)
        yield from (it for it in drawings if it.name.rpartition("_")[0] == figure_stem(measures))
        yield _videos(measures)
    yield Heading("Methods")
    yield result.methods


def shown_classes(result: Behaviour) -> list[Measures]:
    """A model may have many classes that are never seen."""
    return [it for it in result.classes.values() if it.is_detected or it.correction or it.agreement]


def figure_stem(measures: Measures) -> str:
    return file_stem(measures.name) if measures.name.isascii() else f"class-{measures.class_id}"


def _settings(result: Behaviour) -> str:
    rule = result.rule
    text = f"A frame shows a behaviour if it scores over {rule.threshold:g}."
    if rule.max_gap:
        text += f" Gaps of up to {rule.max_gap:g} s are closed."
    if rule.min_bout:
        text += f" Bouts under {rule.min_bout:g} s are dropped."
    if not rule.max_gap and not rule.min_bout:
        text += " Nothing is smoothed."
    shown = {measures.name for measures in shown_classes(result)}
    if unseen := [name for name in result.classes if name not in shown]:
        text += f" There is no detection of {some_of(unseen)}."
    return text


def _section(result: Behaviour, measures: Measures) -> Iterator[Part]:
    yield Heading(measures.name)
    yield Answer(summary(measures))
    unit = result.cast.unit
    yield _groups(measures.groups, unit)
    note = f"These are means over {unit}s, and the median latency."
    without_a_bout = sum(row.n_censored or 0 for row in measures.groups)
    if 0 < without_a_bout < len(measures.animals):
        note += " The mean bout leaves out those that never have one."
    if any(row.low is not None for row in measures.groups):
        note += " In brackets are 95% intervals."
    if any(row.n_animals < MIN_ANIMALS for row in measures.groups):
        note += f" With fewer than {MIN_ANIMALS} {unit}s, there is no interval."
    yield note
    for row in measures.comparisons:
        if row.read_out != "share" and row.conclusion != "unknown":
            yield comparison_sentence(row, measures)
    if measures.correction and measures.correction.groups:
        yield _corrected(measures.correction)
    if measures.agreement:
        yield from _agreement(measures.agreement, unit)
    if measures.disagreements:
        yield _disagreements(measures)


def _with_interval(shown: Callable[[float | None], str], *values: float | None) -> str:
    value, low, high = values
    return shown(value) if low is None else f"{shown(value)} ({shown(low)} to {'?' if high is None else shown(high)})"


def _groups(rows: Sequence[GroupValue], unit: str) -> Table:
    cells: dict[str, list[str]] = {}
    for row in rows:
        text = _with_interval(percent if row.read_out == "share" else number, row.value, row.low, row.high)
        of_group = cells.setdefault(row.group, [row.group, str(row.n_animals)])
        of_group += [text, str(row.n_censored)] if row.read_out == LATENCY else [text]
    return Table([["group", f"{unit}s", *_TITLES.values(), "never"], *cells.values()])


def _videos(measures: Measures) -> Table:
    rows = [["video", "frames", "missing", "share of time", "bouts", "mean bout, s", "latency, s"]]
    for bouts, video in zip(measures.bouts, measures.videos, strict=True):
        latency = f">{number(video.latency_or_end_s)}" if video.censored else number(video.latency_s)
        counts = [f"{video.frames:,}", f"{video.missing_frames:,}"]
        n_bouts = "–" if video.bouts is None else f"{video.bouts:,}"
        rows.append([bouts.recording.name, *counts, percent(video.share), n_bouts, number(video.mean_bout_s), latency])
    return Table(rows)


def _corrected(correction: Correction) -> Table:
    rows = [["group", "marked frames", "detector", "corrected", f"more for ±{100 * correction.precision:g} points"]]
    for row in correction.groups:
        corrected = _with_interval(percent, row.corrected, row.low, row.high)
        more = "–" if row.more_needed is None else f"{row.more_needed:,}"
        rows.append([row.group, str(row.n_marked), percent(row.detector), corrected, more])
    return Table(rows)


def _agreement(agreement: Agreement, unit: str) -> Iterator[Table]:
    def two_places(value: float | None) -> str:
        return "–" if value is None else f"{value:.2f}"

    measures = [row for row in agreement.measures if row.measure in _MEASURES]
    rows = [[_MEASURES[row.measure], _with_interval(two_places, *row[1:])] for row in measures]
    yield Table([["agreement with the scoring", ""], *rows])
    rows = [["detector minus person", f"{unit}s", "mean", "limits of agreement"]]
    for row in agreement.limits:
        is_share = row.read_out == "share"
        shown = (lambda value: "–" if value is None else points(value)) if is_share else number
        limits = "–" if row.lower_limit is None else f"{shown(row.lower_limit)} to {shown(row.upper_limit)}"
        title = f"{READ_OUTS['share']}, points" if is_share else _TITLES[row.read_out]
        rows.append([title, str(row.n), _with_interval(shown, row.bias, row.bias_low, row.bias_high), limits])
    yield Table(rows)


def _disagreements(measures: Measures) -> Table:
    rows = [["worst disagreements", "video", "from, s", "length, s", "frame", "score", "event"]]
    for row in measures.disagreements:
        numbers = [
            f"{row.start_s:.2f}",
            f"{row.length_s:.2f}",
            str(row.frame),
            f"{row.score:.2f}" if row.score else "–",
        ]
        rows.append([row.kind, row.video, *numbers, row.event_id or ""])
    has_events = any(row.event_id for row in measures.disagreements)
    return Table(rows if has_events else [row[:-1] for row in rows], text_columns=2)
