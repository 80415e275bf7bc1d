"""Question 4: how accurate are the times, bouts and latencies?"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import whybox
from whybox.errors import Message, Remedy
from whybox.progress import Progress
from whybox.questions import Answer, Detector, Number, Support, sentences_of
from whybox.reports import Heading, Part, Table
from whybox.study.kept import Kept, kept_results
from whybox.text import counted, some_of
from whybox_behaviour import keeping
from whybox_behaviour.answers.citations import CITATIONS
from whybox_behaviour.groups import ALL, READ_OUTS
from whybox_behaviour.words import number, percent

_Results = dict[str, Any]
"""One class's part of a result's JSON."""

_MOST_CLASSES = 4
"""That get numbers and a figure beside the answer."""
_CHECK = Remedy(
    "`whybox behaviour DIR --class NAME --draw 100` draws frames to mark with yes or no. Or give a person's "
    "{--scoring}. If your labelled frames are a random sample of the videos, add {--random-labels}.",
    action="mark_frames",
)
_DIFFERENCES = {
    "share": "share of time",
    "bouts_per_min": "bouts per minute",
    "mean_bout_s": "mean bout length in seconds",
    "latency_s": "latency in seconds",
}


def by_detector(project: whybox.Project) -> dict[Detector, list[Kept]]:
    found: dict[Detector, list[Kept]] = {}
    for kept in kept_results(project, keeping.KEPT_AS):
        models = [Detector.recorded(project, it.name, it.sha256, it.settings) for it in kept.models]
        found.setdefault(models[0] if models else Detector.unknown("the saved detection tables"), []).append(kept)
    return found


def answers(project: whybox.Project) -> Iterator[Answer]:
    for detector, results in by_detector(project).items():
        kept = keeping.main_result(results)
        assert kept is not None
        if changes := kept.out_of_date(project):
            yield Answer([detector], kept.result_id, out_of_date=changes)
        else:
            yield _answer(detector, kept)


def _answer(detector: Detector, kept: Kept) -> Answer:
    document = kept.document()
    classes = {name: document["classes"][name] for name in kept.settings["classes"]}
    errors = {name: error for name, results in classes.items() if (error := _error_of_share(name, results))}
    checked = sorted(classes, key=lambda name: name not in errors)[:_MOST_CLASSES]
    numbers = [*errors.values(), *(it for name in checked for it in _numbers(name, classes[name]))]
    sentences = [" ".join(_in_brief(errors, kept.settings["scored"], list(classes)))]
    sentences += [" ".join(classes[name]["summary"]) for name in checked]
    if not errors:
        sentences.append(Message("Nothing has been compared with a person's judgement.", _CHECK))
    return Answer(
        [detector],
        kept.result_id,
        sentences,
        numbers,
        [*document["warnings"], *_limits(kept)],
        complete=bool(errors),
        concern=any(map(_is_clear, errors.values())),
        support=functools.partial(_support, kept, document, checked),
    )


def _error_of_share(name: str, results: _Results) -> Number | None:
    """The detector's share minus the corrected one, or else minus a person's."""
    label = f"Error in the share of time ({name})"
    overall = results["overall"]
    if "corrected" in overall:
        error, low, high = (overall["detector"] - overall[key] for key in ("corrected", "high", "low"))
        return Number(label, error, low, high, "points")
    for row in results["bland_altman"]:
        if row["read_out"] == "share" and row["bias"] is not None:
            return Number(label, row["bias"], row["bias_low"], row["bias_high"], "points")
    return None


def _is_clear(error: Number) -> bool:
    """An error that is shown as 0.0 points is none."""
    return error.low is not None and error.high is not None and max(error.low, -error.high) >= 0.0005


def _in_brief(errors: dict[str, Number], scored: Sequence[str], classes: Sequence[str]) -> Iterator[str]:
    if not errors:
        yield "The times were measured, but their error is not known."
        return
    for name, error in list(errors.items())[:_MOST_CLASSES]:
        size = f"{abs(100 * error.value):.1f} percentage points too {'high' if error.value > 0 else 'low'}"
        if _is_clear(error):
            yield f"The detector's share of time in “{name}” is {size}."
        elif error.low is None and round(100 * error.value, 1):
            yield f"The detector's share of time in “{name}” is {size} in the videos that were checked."
        else:
            yield f"No clear error was found in the share of time in “{name}”."
    if unchecked := [f"“{name}”" for name in classes if name not in errors]:
        yield f"The time in {some_of(unchecked)} was not checked."
    if not scored:
        yield "Bouts and latencies were not checked."


def _numbers(name: str, results: _Results) -> Iterator[Number]:
    overall = results["overall"]
    if overall["detector"] is not None:
        yield Number(f"Share of time by the detector ({name})", overall["detector"], form="percent")
    if "corrected" in overall:
        yield Number(f"Corrected share of time ({name})", *map(overall.get, ("corrected", "low", "high")), "percent")
    for row in results["agreement"]:
        if row["measure"] in ("bout_recall", "bout_precision") and row["value"] is not None:
            words = "Scored bouts that were found" if row["measure"] == "bout_recall" else "Bouts that were real"
            yield Number(f"{words} ({name})", row["value"], row["low"], row["high"], "percent")
    for row in results["bland_altman"]:
        if row["read_out"] != "share" and row["bias"] is not None:
            label = f"Error in the {_DIFFERENCES[row['read_out']]} ({name})"
            yield Number(label, row["bias"], row["bias_low"], row["bias_high"])


def _limits(kept: Kept) -> Iterator[str]:
    settings = kept.settings
    yield (
        f"The numbers are for {counted(settings['videos'], 'video')}. A frame shows a behaviour if a detection of "
        f"that class has a score over {settings['threshold']:g}. Another threshold gives other times."
    )
    if settings["corrected"] or settings["scored"]:
        yield "An error is the detector's value minus the true one, so a positive error means too high."
    if settings["corrected"]:
        yield (
            "The interval of a corrected share shows how well the checked frames fix the share in these videos. It "
            "does not include the differences between animals."
        )
    if settings["corrected"] and settings["request"]["random_labels"]:
        yield "The correction is right only if the labelled frames are a random sample. The user has stated this."
    if not settings["scored"]:
        cause = "Single frames cannot check bouts or latencies. That needs a person's scoring of whole videos."
        yield Message(cause, Remedy("Give it as {--scoring}.", action="give_scoring"))


def _support(kept: Kept, document: dict[str, Any], shown: Sequence[str], progress: Progress) -> Support:
    drawings = dict(zip(kept.settings["classes"], keeping.figures(kept), strict=True))
    details: list[Part] = []
    for name, drawing in drawings.items():
        results = document["classes"][name]
        details += [Heading(f"The class {name}"), *(() if name in shown else [*results["summary"], drawing])]
        details += [_read_outs(results, document["unit"]), *results["sentences"]]
    details.append(
        f"These are the detector's own values, without correction: means over {document['unit']}s and the median "
        "latency, with any 95% interval. A question mark is a limit that lies beyond the end of the videos."
    )
    return Support([drawings[name] for name in shown], details, sentences_of(document["methods"]), CITATIONS)


def _read_outs(results: _Results, unit: str) -> Table:
    cells: dict[str, list[str]] = {}
    for row in results["groups"]:
        group = "all" if row["group"] == ALL else row["group"]
        cells.setdefault(row["group"], [group, str(row["n_animals"])]).append(_value_with_interval(row))
    return Table([["group", f"{unit}s", *(_DIFFERENCES[name] for name in READ_OUTS)], *cells.values()])


def _value_with_interval(row: dict[str, Any]) -> str:
    shown = percent if row["read_out"] == "share" else number
    if row["low"] is None:
        return shown(row["value"])
    return f"{shown(row['value'])} ({shown(row['low'])} to {'?' if row['high'] is None else shown(row['high'])})"
