"""The results in sentences."""

from __future__ import annotations

from collections.abc import Sequence

from whybox.text import counted, listed
from whybox_behaviour.correction.shares import Correction
from whybox_behaviour.groups import LATENCY, READ_OUTS, Comparison
from whybox_behaviour.measures import Measures
from whybox_behaviour.scoring.agreement import Agreement
from whybox_behaviour.sweep import Survival
from whybox_behaviour.words import number, p_text, percent, points

_SETTINGS = {"threshold": "thresholds", "min_bout": "shortest bouts", "max_gap": "closed gaps"}
_SUBJECTS = {**READ_OUTS, "bouts_per_min": "number of bouts per minute"}


def summary(measures: Measures) -> list[str]:
    """The answer for one class."""
    sentences = overall_sentences(measures)
    sentences += [comparison_sentence(row, measures) for row in measures.comparisons if row.read_out == "share"]
    return [*sentences, *(agreement_sentences(measures.agreement) if measures.agreement else ())]


def overall_sentences(measures: Measures) -> list[str]:
    videos = sum(video.share is not None for video in measures.videos)
    where = "in the one video" if videos == 1 else f"as a mean over {videos} videos"
    sentence = f"The detector finds {measures.name} for {percent(measures.share)} of the time, {where}."
    steps = [step for step in measures.steps if step.setting == "threshold"]
    if len(steps) > 1:
        first, *_, last = steps
        sentence += (
            f" From a threshold of {first.value:g} to one of {last.value:g}, that goes from {percent(first.share)} "
            f"to {percent(last.share)}."
        )
    return [sentence, *(_corrected(measures.correction) if measures.correction else ())]


def _corrected(correction: Correction) -> list[str]:
    row = correction.overall
    if row.corrected is None:
        return []
    if row.low == row.high:
        return [f"All {row.n_marked:,} frames are marked, and by those marks it is {percent(row.corrected)}."]
    sentence = (
        f"Corrected by {counted(row.n_marked, 'marked frame')}, it is {percent(row.corrected)} "
        f"(95% interval {percent(row.low)} to {percent(row.high)})."
    )
    wanted = f"{100 * correction.precision:g} points"
    if row.more_needed:
        return [f"{sentence} About {row.more_needed:,} more marks would bring both ends within {wanted} of it."]
    return [f"{sentence} Both ends are within {wanted} of it."]


def conclusion_sentences(measures: Measures) -> list[str]:
    return [comparison_sentence(row, measures) for row in measures.comparisons]


def comparison_sentence(row: Comparison, measures: Measures) -> str:
    """What the detector's read-out shows, whether that survives other settings, and what the correction makes of it."""
    if row.conclusion == "unknown":
        return f"The {_SUBJECTS[row.read_out]} of {row.first} and {row.second} is not compared ({row.note})."
    sentences = [f"By the detector, the {_finding(row)}."]
    if survivals := [each for each in measures.survivals if each[:3] == row[:3] and each.tried_from < each.tried_to]:
        sentences.append(_survival(survivals))
    corrected = measures.correction.comparisons if measures.correction else []
    for other in corrected:
        if other[:3] == row[:3] and other.conclusion != "unknown":
            sentences.append(f"After the correction, the {_finding(other)}.")
    return " ".join(sentences)


def _finding(row: Comparison) -> str:
    subject = _SUBJECTS[row.read_out]
    evidence = "; ".join(filter(None, [_evidence(row), row.note]))
    if row.conclusion == "unclear":
        return f"{subject} does not differ clearly between {row.first} and {row.second} ({evidence})"
    word = {"higher": "longer", "lower": "shorter"}[row.conclusion] if row.read_out.endswith("_s") else row.conclusion
    return f"{subject} is {word} in {row.first} than in {row.second} ({evidence})"


def _evidence(row: Comparison) -> str:
    if row.read_out == LATENCY:
        return f"log-rank p {'' if (row.p_value or 0) < 0.001 else '= '}{p_text(row.p_value)}"

    def shown(value: float | None) -> str:
        return points(value or 0) if row.read_out == "share" else f"{'+' * ((value or 0) > 0)}{number(value)}"

    unit = {"share": " points", "mean_bout_s": " s"}.get(row.read_out, "")
    if row.low is None or row.low == row.high:
        return f"{shown(row.difference)}{unit}"
    return f"{shown(row.difference)}{unit}, 95% interval {shown(row.low)} to {shown(row.high)}"


def _survival(survivals: Sequence[Survival]) -> str:
    def reach(each: Survival, start: float, stop: float) -> str:
        unit = "" if each.setting == "threshold" else " s"
        return f"{start:g}{unit}" if start == stop else f"{start:g} to {stop:g}{unit}"

    failing = [each for each in survivals if not each.survives]
    if not failing:
        tried = [f"{_SETTINGS[it.setting]} of {reach(it, it.tried_from, it.tried_to)}" for it in survivals]
        return f"This survives {listed(tried)}."
    holds = [
        f"{_SETTINGS[it.setting]} of {reach(it, it.holds_from, it.holds_to)} "
        f"({reach(it, it.tried_from, it.tried_to)} were tried)"
        for it in failing
    ]
    conclusion = survivals[0].conclusion
    others = {other for each in failing for other in each.other_conclusions.split()}
    if conclusion != "unclear" and others & {"higher", "lower"}:
        elsewhere = "Some other values reverse it."
    elif others & {"higher", "lower"}:
        elsewhere = "Some other values give a clear difference."
    else:
        elsewhere = "Some other values give no clear difference."
    return f"This is not true with every setting: it is true for {listed(holds)}. {elsewhere}"


def agreement_sentences(agreement: Agreement) -> list[str]:
    values = {row.measure: "–" if row.value is None else f"{row.value:.2f}" for row in agreement.measures}
    counts = [video.counts for video in agreement.videos]
    found = sum(each.paired for each in counts)
    scored = sum(each.person_bouts for each in counts)
    further = sum(each.detector_bouts for each in counts) - found
    sentence = (
        f"Against the scoring of {counted(len(counts), 'video')}, kappa is {values['kappa']}. The detector finds "
        f"{found:,} of {counted(scored, 'scored bout')}, and gives {further:,} more."
    )
    onsets = agreement.onsets()
    if onsets["n"]:
        sentence += (
            f" Of those that it finds, at least half begin within {number(onsets['median_size_s'])} s of the person's "
            f"onset, and at least 90% within {number(onsets['size_90_s'])} s."
        )
    return [sentence]
