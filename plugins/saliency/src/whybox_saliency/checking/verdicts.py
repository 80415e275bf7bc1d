"""From measurements to findings, and from findings to a verdict in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy.stats import t as student

from whybox.text import counted
from whybox_saliency.checking.comparisons import Agreement, Gap, median
from whybox_saliency.checking.measurements import SHARES, Measured
from whybox_saliency.checking.settings import MIN_EVENTS

LEAST_LEAD, CLEAR_LEAD = 0.01, 0.05
"""Of faithfulness over a control: a lead under the first is none, and one of the second would matter."""
_LARGEST_LEAD = 2
"""Faithfulness goes from -1 to 1."""
UNCHANGED = 0.8
"""The correlation from which a scrambled network's map counts as the same."""
AGREES = 0.5
PEAKS_IN_BOX, ON_OTHERS = 0.8, 0.1
_DISCARD = "Do not draw conclusions from them: try another method or baseline."

Outcome = Literal["passed", "failed", "undefined", "not_applicable"]


@dataclass(frozen=True)
class Finding:
    name: str
    title: str
    outcome: Outcome
    text: str
    figures: dict[str, Any] = field(default_factory=dict)


def findings(
    events: Sequence[Measured], unscrambled: str | None, agreements: Sequence[Agreement], gaps: Sequence[Gap] = ()
) -> list[Finding]:
    return [
        _lead(events, "random", "Better than chance", "random cells"),
        _lead(events, "centre", "Better than a blob on the box", "a blob on the box's centre"),
        _scrambling(events, unscrambled),
        _pointing(events),
        _others(events),
        _agreement(agreements, gaps, same_method=False),
        _agreement(agreements, gaps, same_method=True),
    ]


def verdict(found: Sequence[Finding], events: Sequence[Measured]) -> tuple[str, str]:
    """A code, and one or two sentences."""
    outcomes = {each.name: each.outcome for each in found}
    count = sum(bool(event.curves) for event in events)
    if outcomes["scrambling"] == "failed" and outcomes["random"] != "failed" and count >= MIN_EVENTS:
        return "ignores_the_model", (
            "The maps stay much the same when the network's weights are scrambled, so they show the image or the "
            "network's layout more than what it has learnt. Do not read from them which parts matter."
        )
    if outcomes["random"] == "failed":
        return "no_better_than_chance", (
            f"The maps are no better than chance at finding the pixels that the score rests on. {_DISCARD}"
        )
    if count < min(MIN_EVENTS, sum(not event.error for event in events)):
        return "undefined", (
            f"The maps could be judged on only {_events(count)}: on the others, no fill but the method's own takes "
            "the detection away. Check more events, or explain with another baseline."
        )
    if outcomes["centre"] == "failed":
        return "no_better_than_a_blob", _short_of_a_blob(*found[:2])
    if outcomes["random"] == outcomes["centre"] == "passed":
        rest = "They also change when the network's weights are scrambled."
        if outcomes["scrambling"] != "passed":
            rest = "Whether they depend on the trained weights could not be tested."
        return "faithful", f"The maps find what the score rests on, better than chance and a blob on the box. {rest}"
    open_question = "beat chance, but whether they beat a blob on the box" if outcomes["random"] == "passed" else ""
    what = f"The maps {open_question} cannot be told" if open_question else "Nothing can be told"
    return "too_few_events", f"{what} from {_events(count)}. Explain more events, or raise --limit."


def _short_of_a_blob(chance: Finding, blob: Finding) -> str:
    """Nearly any map of the box's surroundings beats random cells, so that alone earns it no praise."""
    if chance.outcome != "passed":
        return f"The maps are no better than a blob on the box's centre, and not clearly better than chance. {_DISCARD}"
    if blob.figures["map"] < (chance.figures["control"] + blob.figures["control"]) / 2:
        return f"The maps are far worse than a blob on the box's centre, and nearer to chance than to it. {_DISCARD}"
    return (
        "The maps beat chance, but are no better than a blob on the box's centre. "
        "This check cannot confirm which parts of the animal matter."
    )


def _events(count: int) -> str:
    return counted(count, "event")


def _lead(events: Sequence[Measured], control: str, title: str, words: str) -> Finding:
    """The mean lead in faithfulness over a control on the same events, with its 95% t interval."""
    pairs = np.array([[e.curves[order].faithfulness for order in ("map", control)] for e in events if e.curves])
    if not len(pairs):
        return Finding(control, title, "undefined", "No fill but the method's own takes a detection away.")
    (ours, theirs), leads = pairs.mean(axis=0).tolist(), pairs[:, 0] - pairs[:, 1]
    figures: dict[str, Any] = {"events": len(pairs), "map": ours, "control": theirs, "interval": None}
    text = f"Faithfulness is {ours:.2f}, against {theirs:.2f} for {words}"
    if len(pairs) < MIN_EVENTS:
        return Finding(control, title, "undefined", f"{text}, but it takes {MIN_EVENTS} events to tell.", figures)
    lead, reach = ours - theirs, float(student.ppf(0.975, len(leads) - 1) * leads.std(ddof=1) / len(leads) ** 0.5)
    outcome: Outcome = "failed" if lead < LEAST_LEAD or lead + reach < CLEAR_LEAD else "undefined"
    if lead >= LEAST_LEAD and lead > reach:
        outcome = "passed"
    low, high = np.clip([lead - reach, lead + reach], -_LARGEST_LEAD, _LARGEST_LEAD).tolist()
    text += f": a lead of {lead:+.2f} (95% interval {low:+.2f} to {high:+.2f})."
    if unhidden := sum(not event.curves and not event.error for event in events):
        text += f" Left out: {_events(unhidden)} on which the detector still found the animal after it was hidden."
    if control == "random" and (holes := sum(event.has_holes for event in events)):
        text += (
            f" In {_events(holes)} the map has holes, as where hiding a patch lost the detection. They rank last: "
            "a lower --conf, smaller patches or --method drise may fill them."
        )
    return Finding(control, title, outcome, text, {**figures, "interval": [low, high]})


def _scrambling(events: Sequence[Measured], unscrambled: str | None) -> Finding:
    name, title = "scrambling", "Depends on the trained weights"
    tried = [event.scrambled for event in events if event.scrambled]
    if not tried:
        return Finding(name, title, "not_applicable", unscrambled or "No event was tried: raise --scramble.")
    medians = [median(column) for column in zip(*tried, strict=True)]
    figures = {"events": len(tried), "shares": list(SHARES), "correlations": medians}
    stages = [(share, value) for share, value in zip(SHARES, medians, strict=True) if value is not None]
    errors = [message for event in events for message in event.scrambling_errors]
    why = f" {counted(len(errors), 'scrambled map')} could not be made: {errors[0]}" if errors else ""
    if not stages or (stages[-1][0] < 1 and stages[-1][1] >= UNCHANGED):
        return Finding(name, title, "undefined", f"The scrambled network gives no map, or a flat one.{why}", figures)
    share, value = stages[-1]
    mapped = sum(bool(np.isfinite(each[SHARES.index(share)])) for each in tried)
    text = (
        f"With {'all' if share == 1 else f'the last {share:.0%} of the'} layers scrambled, the map's rank "
        f"correlation with the trained one is {value:.2f} ({_events(mapped)}; under {UNCHANGED} passes).{why}"
    )
    return Finding(name, title, "passed" if value < UNCHANGED else "failed", text, figures)


def _pointing(events: Sequence[Measured]) -> Finding:
    name, title = "pointing", "Points at the box"
    hits = [event.peak_in_box for event in events if event.peak_in_box is not None]
    if not hits:
        return Finding(name, title, "undefined", "The maps are flat, and point nowhere.")
    share = median(event.share_in_box for event in events)
    text = f"The peak is in the box in {sum(hits)} of {_events(len(hits))}"
    text += "" if share is None else f", and typically {share:.0%} of the positive map"
    figures = {"events": len(hits), "hits": sum(hits), "share_in_box": share}
    outcome: Outcome = "passed" if sum(hits) >= PEAKS_IN_BOX * len(hits) else "failed"
    return Finding(name, title, outcome, f"{text}. This measures place only.", figures)


def _others(events: Sequence[Measured]) -> Finding:
    name, title = "others", "Keeps off other animals"
    shares = [event.share_on_others for event in events if event.share_on_others is not None]
    if not shares:
        return Finding(name, title, "not_applicable", "No event with a map has another detection apart from its own.")
    share = float(np.mean(shares))
    text = f"{share:.0%} of the top pixels fall on other detections ({_events(len(shares))} with one)."
    figures = {"events": len(shares), "share": share}
    return Finding(name, title, "passed" if share < ON_OTHERS else "failed", text, figures)


def _agreement(every: Sequence[Agreement], gaps: Sequence[Gap], *, same_method: bool) -> Finding:
    """A map should survive every change of settings. Of other methods, some of which may be poor, one is enough."""
    name, title, advice = "other_methods", "Agrees with another method", "another --method"
    if same_method:
        name, title = "other_settings", "Agrees under other settings"
        advice = "another setting of this method, such as its --baseline, --patch-size or --layer"
    agreements = [each for each in every if each.same_method == same_method]
    unread = [gap.text for gap in gaps if gap.same_method == same_method]
    if unread and not agreements:
        return Finding(name, title, "undefined", " ".join(unread))
    if not agreements:
        text = f"No such run shares its events. For one, use `whybox run` with {advice}."
        return Finding(name, title, "not_applicable", text)
    votes = [each.correlation >= AGREES for each in agreements if each.events >= MIN_EVENTS]
    agreed = (all if same_method else any)(votes)
    listed = "; ".join(
        f"{each.correlation:.2f} with {each.label}" + f" on only {_events(each.events)}" * (each.events < MIN_EVENTS)
        for each in agreements
    )
    runs = [vars(each) for each in agreements]
    outcome: Outcome = "passed" if agreed else "failed"
    # The run that could not be read might be the one that disagrees or, among other methods, the one that agrees.
    if not votes or (unread and agreed == same_method):
        outcome = "undefined"
    return Finding(name, title, outcome, " ".join([f"Rank correlation: {listed}.", *unread]), {"runs": runs})
