"""Question 4: how accurate are the times, bouts and latencies?"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import whybox
from whybox.errors import Message, Remedy
from whybox.progress import Progress
from whybox.questions import Answer, Detector, Number, Support, sentences_of
from whybox.reports import Heading, Part, Table
from whybox.study.kept import Kept, kept_results
from whybox.text import counted, listed, some_of
from whybox_behaviour import keeping
from whybox_behaviour.answers.citations import CITATIONS
from whybox_behaviour.groups import ALL, READ_OUTS
from whybox_behaviour.words import number, percent

_Results = dict[str, Any]
"""One class's part of a result's JSON."""
_Checks = set[tuple[str, str]]
"""What a person has checked: `share` or `bouts`, and the class."""

_MOST_CLASSES = 4
"""That get numbers and a figure beside the answer."""
_LEAST_SHOWN = 0.0005
_ONE_POINT = 0.01
_CHECK = Remedy(
    "`whybox behaviour DIR --class NAME --draw 100` draws frames to mark with yes or no. Or give a person's "
    "{--scoring}. If your labelled frames are a random sample of the videos, add {--random-labels}.",
    action="mark_frames",
)
_IN_A_SENTENCE = {**READ_OUTS, "bouts_per_min": "number of bouts"}
_WITH_UNITS = {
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
            continue
        shown = [kept]
        checks = _checks(kept)
        for other in results:  # such as a scoring that was given later, and without the labels
            is_alike = all(other.settings[key] == kept.settings[key] for key in ("threshold", "min_bout", "max_gap"))
            if is_alike and _checks(other) - checks and not other.out_of_date(project):
                shown.append(other)
                checks |= _checks(other)
        yield from (_answer(detector, each, checks) for each in shown)


def _checks(kept: Kept) -> _Checks:
    scored = kept.settings["scored"]
    return {("share", name) for name in (*kept.settings["corrected"], *scored)} | {("bouts", name) for name in scored}


def _answer(detector: Detector, kept: Kept, checks: _Checks) -> Answer:
    """The `checks` are those of all the detector's answers."""
    document = kept.document()
    classes = {name: document["classes"][name] for name in kept.settings["classes"]}
    errors = {name: error for name, results in classes.items() if (error := _error_of_share(name, results))}
    checked = sorted(classes, key=lambda name: name not in errors)[:_MOST_CLASSES]
    numbers = [*errors.values(), *(it for name in checked for it in _numbers(name, classes[name]))]
    sentences = [" ".join(_in_brief(errors, classes, checks))]
    sentences += [" ".join(_of_a_class(name, classes[name])) for name in checked]
    if not errors:
        sentences.append(Message("Nothing has been compared with a person's judgement.", _CHECK))
    return Answer(
        [detector],
        kept.result_id,
        sentences,
        numbers,
        [*document["warnings"], *_limits(kept, classes, errors, checks)],
        complete=bool(errors),
        concern=_shows_a_problem(errors, classes),
        support=functools.partial(_support, kept, document, checked),
    )


def _is_exact(results: _Results) -> bool:
    """Whether every frame was checked, so that the corrected share is no estimate."""
    overall = results["overall"]
    return "corrected" in overall and overall["n_marked"] >= sum(video["frames"] for video in results["videos"])


def _of_a_class(name: str, results: _Results) -> Iterator[str]:
    overall = results["overall"]
    if overall["detector"] is None:
        return
    yield f"According to the detector, “{name}” takes {percent(overall['detector'])} of a video's time on average."
    if _is_exact(results):
        yield f"A check of all {overall['n_marked']:,} frames gives {percent(overall['corrected'])}."
    elif "corrected" in overall:
        share = Number("", overall["corrected"], overall["low"], overall["high"], "percent")
        yield f"After a correction with {counted(overall['n_marked'], 'checked frame')}, it is {share.text}."
    yield from (sentence for sentence in results["summary"] if sentence in results["sentences"])
    if results["agreement"]:
        yield results["summary"][-1]


def _error_of_share(name: str, results: _Results) -> Number | None:
    """The detector's share minus the corrected one, or else minus a person's."""
    label = f"Error in the share of time ({name})"
    overall = results["overall"]
    if _is_exact(results):
        return Number(f"{label}, with every frame checked", overall["detector"] - overall["corrected"], form="points")
    if "corrected" in overall:
        error, low, high = (overall["detector"] - overall[key] for key in ("corrected", "high", "low"))
        return Number(label, error, low, high, "points")
    for row in results["bland_altman"]:
        if row["read_out"] == "share" and row["bias"] is not None:
            return Number(f"{label}, in the scored videos", row["bias"], row["bias_low"], row["bias_high"], "points")
    return None


def _is_clear(error: Number) -> bool:
    """Without an interval, it is an error in the videos that were checked. One that is shown as 0.0 is none."""
    if error.low is None or error.high is None:
        return abs(error.value) >= _LEAST_SHOWN
    return max(error.low, -error.high) > 0 and abs(error.value) >= _LEAST_SHOWN


def _shows_a_problem(errors: dict[str, Number], classes: dict[str, _Results]) -> bool:
    in_share = any(_is_clear(error) and abs(error.value) >= _ONE_POINT for error in errors.values())
    in_bouts = any(_is_clear(error) for results in classes.values() for error in _bout_errors(results).values())
    return in_share or in_bouts or bool(_unequal_in_groups(classes))


def _unequal_in_groups(classes: dict[str, _Results]) -> list[str]:
    return [
        f"“{name}”"
        for name, results in classes.items()
        if any(row["conclusion"] in ("higher", "lower") for row in results["unequal_errors"])
    ]


def _in_brief(errors: dict[str, Number], classes: dict[str, _Results], checks: _Checks) -> Iterator[str]:
    if not errors:
        yield "The times were measured, but their error is not known."
        return
    for name, error in list(errors.items())[:_MOST_CLASSES]:
        size = f"{abs(100 * error.value):.1f} percentage points too {'high' if error.value > 0 else 'low'}"
        if _is_clear(error):
            yield f"The detector's share of time in “{name}” is {size}."
        else:
            could_be = f" (95% interval {error.interval} points)" if error.interval else ""
            yield f"No clear error was found in the share of time in “{name}”{could_be}."
    if unequal := _unequal_in_groups(classes):
        yield f"The error in {some_of(unequal)} differs between the groups, and can look like a real difference."
    if unchecked := [f"“{name}”" for name in classes if name not in errors and ("share", name) not in checks]:
        yield f"The time in {some_of(unchecked)} was not checked."
    scored = {name: results for name, results in classes.items() if results["agreement"]}
    for name, results in list(scored.items())[:_MOST_CLASSES]:
        yield _of_the_bouts(name, results)
    if not _has_bouts(checks):
        yield "Bouts and latencies were not checked."


def _has_bouts(checks: _Checks) -> bool:
    return any(what == "bouts" for what, _ in checks)


def _bout_errors(results: _Results) -> dict[str, Number]:
    """The detector's value minus the person's, by read-out."""
    rows = [row for row in results["bland_altman"] if row["read_out"] != "share" and row["bias"] is not None]
    return {row["read_out"]: Number("", row["bias"], row["bias_low"], row["bias_high"]) for row in rows}


def _of_the_bouts(name: str, results: _Results) -> str:
    """The share of time can be right while the bouts are broken into pieces."""
    errors = _bout_errors(results)
    wrong = [
        f"the {_IN_A_SENTENCE[read_out]} is too {'high' if error.value > 0 else 'low'}"
        for read_out, error in errors.items()
        if _is_clear(error)
    ]
    if wrong:
        return f"For “{name}”, {listed(wrong)}."
    if not errors:
        return f"The bouts of “{name}” could not be compared with the person's."
    return f"For “{name}”, no clear error was found in the {listed([_IN_A_SENTENCE[it] for it in errors], 'or')}."


def _numbers(name: str, results: _Results) -> Iterator[Number]:
    overall = results["overall"]
    if overall["detector"] is not None:
        yield Number(f"Share of time by the detector ({name})", overall["detector"], form="percent")
    if "corrected" in overall:
        low, high = (None, None) if _is_exact(results) else (overall["low"], overall["high"])
        yield Number(f"Corrected share of time ({name})", overall["corrected"], low, high, "percent")
    for row in results["agreement"]:
        if row["measure"] in ("bout_recall", "bout_precision") and row["value"] is not None:
            words = (
                "Scored bouts that were found"
                if row["measure"] == "bout_recall"
                else "Bouts that the person also scored"
            )
            yield Number(f"{words} ({name})", row["value"], row["low"], row["high"], "percent")
    for read_out, error in _bout_errors(results).items():
        yield replace(error, label=f"Error in the {_WITH_UNITS[read_out]} ({name})")


def _limits(kept: Kept, classes: dict[str, _Results], errors: dict[str, Number], checks: _Checks) -> Iterator[str]:
    settings = kept.settings
    yield (
        f"The numbers are for {counted(settings['videos'], 'video')}. A frame shows a behaviour if a detection of "
        f"that class has a score over {settings['threshold']:g}. Another threshold gives other times."
    )
    if settings["corrected"] or settings["scored"]:
        yield "An error is the detector's value minus the true one, so a positive error means too high."
    if any(error.interval and not _is_clear(error) for error in errors.values()):
        yield "“No clear error” does not mean no error. The 95% interval shows how large the error could be."
    if any(_is_exact(classes[name]) for name in settings["corrected"]):
        yield (
            "Where every frame was checked, the error is exact for these videos, and so has no interval. In other "
            "videos it may be larger or smaller."
        )
    is_estimate = not all(_is_exact(classes[name]) for name in settings["corrected"])
    if is_estimate:
        yield (
            "The interval of a corrected share is wide if few frames were checked. It is for these videos only, and "
            "does not include the differences between animals."
        )
    if is_estimate and settings["request"]["random_labels"]:
        yield "The correction is right only if the labelled frames are a random sample. The user has stated this."
    if not _has_bouts(checks):
        cause = "To check bouts and latencies, whybox needs a person's scoring of whole videos."
        yield Message(cause, Remedy("Give it as {--scoring}.", action="give_scoring"))


def _support(kept: Kept, document: dict[str, Any], shown: Sequence[str], progress: Progress) -> Support:
    drawings = dict(zip(kept.settings["classes"], keeping.figures(kept), strict=True))
    details: list[Part] = []
    for name, drawing in drawings.items():
        results = document["classes"][name]
        details += [Heading(f"The class {name}"), *(() if name in shown else [*_of_a_class(name, results), drawing])]
        details.append(_read_outs(results, document["unit"]))
        details += [sentence for sentence in results["sentences"] if sentence not in results["summary"]]
    details.append(
        f"These are the detector's own values, without correction: means over {document['unit']}s and the median "
        "latency. Brackets have the 95% interval. A question mark is a limit that lies beyond the end of the videos."
    )
    return Support([drawings[name] for name in shown], details, sentences_of(document["methods"]), CITATIONS)


def _read_outs(results: _Results, unit: str) -> Table:
    cells: dict[str, list[str]] = {}
    for row in results["groups"]:
        group = "all" if row["group"] == ALL else row["group"]
        cells.setdefault(row["group"], [group, str(row["n_animals"])]).append(_value_with_interval(row))
    return Table([["group", f"{unit}s", *(_WITH_UNITS[name] for name in READ_OUTS)], *cells.values()])


def _value_with_interval(row: dict[str, Any]) -> str:
    shown = percent if row["read_out"] == "share" else number
    if row["low"] is None:
        return shown(row["value"])
    return f"{shown(row['value'])} ({shown(row['low'])} to {'?' if row['high'] is None else shown(row['high'])})"
