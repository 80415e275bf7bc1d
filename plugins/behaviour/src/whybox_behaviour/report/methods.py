"""The methods paragraph. It says only what was done."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING

from whybox.study.inference import DRAWS
from whybox.text import counted, listed
from whybox_behaviour.correction.estimator import UNSEEN_ERRORS
from whybox_behaviour.correction.shares import Correction
from whybox_behaviour.groups import LATENCY
from whybox_behaviour.measures import Measures

if TYPE_CHECKING:
    from whybox_behaviour.result import Behaviour

_DESIGNS = {
    "drawn": "drawn at random with known chances, which were higher where the detector was unsure (sequential Poisson "
    "sampling; Ohlsson 1998), and were marked without the detector's result",
    "random": "a simple random sample of the frames",
    "each video": "taken at random within each video",
}


def paragraph(result: Behaviour) -> str:
    sentences = [*_read_outs(result), *_groups(result)]
    corrections = {name: it.correction for name, it in result.classes.items() if it.correction}
    corrections = {name: it for name, it in corrections.items() if it.overall.corrected is not None}
    frames = sum(recording.n_analysed for recording in result.detections.analysed)
    if complete := [name for name, it in corrections.items() if it.overall.n_marked >= frames]:
        sentences.append(
            f"For the time in {listed(complete)}, all {frames:,} frames were checked, so no estimate was needed."
        )
    sentences += _correction({name: it for name, it in corrections.items() if name not in complete})
    sentences += _corrected_groups(corrections)
    sentences += _agreement(result)
    libraries = f"SciPy {version('scipy')} and statsmodels {version('statsmodels')}"
    return " ".join([*sentences, f"The analysis used whybox {version('whybox')}, with {libraries}."])


def _read_outs(result: Behaviour) -> Iterator[str]:
    detections = result.detections
    rule = result.rule
    model = detections.model
    origins = {recording.origin for recording in detections.analysed}
    sources = ["the detector's saved tables"] if not model or origins != {model.name} else []
    if model:
        sources.append(f"the model {model.name}" + (f" (SHA-256 {model.sha256[:12]})" if model.sha256 else ""))
    frames = sum(recording.n_analysed for recording in detections.analysed)
    yield (
        f"We measured {listed(list(result.classes))} in {counted(len(detections.analysed), 'video')} "
        f"({counted(frames, 'analysed frame')}), from {listed(sources)}."
    )
    lowest = f" (no detection scored under {detections.floor:g})" * (detections.floor > rule.threshold + 0.02)
    yield f"A frame showed a behaviour if a detection of that class scored over {rule.threshold:g}{lowest}."
    yield f"Times were taken from {detections.timing}."
    if not all(recording.covered.all() for recording in detections.analysed):
        ended = "ended a bout" + " unless their gap was closed" * bool(rule.max_gap)
        yield f"Frames that were not analysed counted as missing: they were left out of the share, and {ended}."
    if any(recording.n_analysed < recording.covered.sum() for recording in detections.analysed):
        yield "Where the detector skipped frames, each result stood until the next one was due."
    smoothing = [f"gaps of up to {rule.max_gap:g} s were closed"] if rule.max_gap else []
    if rule.min_bout:
        smoothing.append(f"bouts shorter than {rule.min_bout:g} s were {'then ' * len(smoothing)}dropped")
    yield f"A bout was a run of such frames{'; ' + ', and '.join(smoothing) if smoothing else ', without smoothing'}."
    yield (
        "The latency was the time from the first analysed frame to the first bout, and was censored at the last "
        "analysed frame if there was none."
    )


def _groups(result: Behaviour) -> Iterator[str]:
    unit = result.cast.unit
    measured = result.classes.values()
    if any(len(parts) > 1 for parts in result.cast.parts.values()):
        yield "The videos of one animal were joined in the order of their names."
    if any(row.low is not None for measures in measured for row in measures.groups):
        yield (
            f"Each {unit} counted once. Means have Student's 95% intervals, and the median latency is the "
            "Kaplan-Meier estimate."
        )
    compared = [row for measures in measured for row in measures.comparisons]
    designs = {row.design for row in compared if row.read_out != LATENCY}
    if "unpaired" in designs:
        yield f"Groups were compared by Welch's 95% interval and a permutation test (up to {DRAWS:,} permutations)."
    if "paired" in designs:
        yield (
            "Groups with the same animals were compared by Student's 95% interval of the paired differences and a "
            f"sign-flip test (up to {DRAWS:,} permutations)."
        )
    if any(map(_leaves_animals_out, measured)):
        yield (
            f"Where only some {unit}s had a value in both of two groups, either those were compared in pairs or the "
            "others were compared without them, whichever gave more on each side."
        )
    if designs - {""}:
        stratified = ", stratified by animal where paired" * ("paired" in designs)
        yield f"Latencies were compared by the log-rank test{stratified}."
        yield (
            "A difference was called clear if it was significant at 5% after Bonferroni's correction for the "
            "comparisons of that behaviour, by a t test or the log-rank test. The intervals are not corrected."
        )
        yield "Adjusted p values are Holm's, over the comparisons of each behaviour."
    if any(measures.steps for measures in measured):
        yield "The analysis was repeated with other thresholds and other smoothing, changing one setting at a time."


def _leaves_animals_out(measures: Measures) -> bool:
    sizes = {(row.group, row.read_out): row.n_animals for row in measures.groups}
    return any(
        (row.n_first, row.n_second) != (sizes[row.first, row.read_out], sizes[row.second, row.read_out])
        for row in measures.comparisons
    )


def _correction(corrections: dict[str, Correction]) -> Iterator[str]:
    if not corrections:
        return
    yield (
        "The share of time was corrected by prediction-powered inference (Angelopoulos et al. 2023), that is, by the "
        "regression estimator of survey sampling, with a linear function of the detector's score."
    )
    samples: dict[tuple[int, str], list[str]] = {}
    for name, correction in corrections.items():
        samples.setdefault((correction.overall.n_marked, correction.marks.design), []).append(name)
    for (count, design), names in samples.items():
        yield f"The {count:,} frames for {listed(names)} were {_DESIGNS[design]}."
    yield (
        "The corrected share has a 95% t interval with the finite population correction. The variance for each limit "
        f"includes {UNSEEN_ERRORS:g} more errors in that direction than were observed, so that it is never zero."
    )


def _corrected_groups(corrections: dict[str, Correction]) -> Iterator[str]:
    if any(row.low is not None for correction in corrections.values() for row in correction.comparisons):
        yield (
            "Each group was corrected separately, and groups were compared on each animal's corrected share, so that "
            "the interval allows for both the animals and the labelling."
        )


def _agreement(result: Behaviour) -> Iterator[str]:
    agreements = [measures.agreement for measures in result.classes.values() if measures.agreement]
    if not agreements:
        return
    count = len({video.detector.recording for agreement in agreements for video in agreement.videos})
    yield (
        f"The detector was compared with a person's scoring of {counted(count, 'video')} by frame-wise precision, "
        "recall and Cohen's kappa, by the F1 of bouts that were paired one to one by their overlap, and by the onsets "
        "of the paired bouts."
    )
    if any(row.low is not None for agreement in agreements for row in agreement.measures):
        yield f"Their intervals are jackknife intervals over the {result.cast.unit}s."
    if any(row.lower_limit is not None for agreement in agreements for row in agreement.limits):
        yield "Limits of agreement for the read-outs follow Bland and Altman (1986)."
