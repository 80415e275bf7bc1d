"""From measurements to findings, and from findings to a verdict in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import scipy

from whybox.errors import Message, Remedy
from whybox.text import counted
from whybox_saliency.checking.comparisons import Agreement, Gap, median
from whybox_saliency.checking.measurements import SHARES, Measured
from whybox_saliency.checking.settings import MIN_EVENTS

LEAST_LEAD = 0.01
"""A smaller lead in faithfulness over a control is none."""
CLEAR_LEAD = 0.05
"""A lead of this size would matter."""
_LARGEST_LEAD = 2
"""Faithfulness goes from -1 to 1."""
UNCHANGED = 0.8
"""The correlation from which a scrambled network's map counts as the same."""
AGREES = 0.5
"""The correlation from which the maps of two runs agree."""
PEAKS_IN_BOX = 0.8
"""The least share of the events whose peak must be in the box."""
ON_OTHERS = 0.1
"""The share of the top pixels that must not be reached on other detections."""
_DISCARD = "Do not draw conclusions from them: try another method or baseline."

Outcome = Literal["passed", "failed", "undefined", "not_applicable"]


@dataclass(frozen=True)
class Finding:
    """The result of one check: an entry of `checks` in `check.json`."""

    name: str
    title: str
    outcome: Outcome
    text: str
    figures: dict[str, Any] = field(default_factory=dict)


def findings(
    events: Sequence[Measured], why_not_scrambled: str | None, agreements: Sequence[Agreement], gaps: Sequence[Gap] = ()
) -> list[Finding]:
    return [
        _lead(events, "random", "Better than chance", "random cells"),
        _lead(events, "centre", "Better than a blob on the box", "a blob on the box's centre"),
        _scrambling(events, why_not_scrambled),
        _pointing(events),
        _others(events),
        _agreement(agreements, gaps, same_method=False),
        _agreement(agreements, gaps, same_method=True),
    ]


def verdict(findings: Sequence[Finding], events: Sequence[Measured]) -> tuple[str, str]:
    """A code, and one or two sentences."""
    by_name = {finding.name: finding for finding in findings}
    chance = by_name["random"]
    blob = by_name["centre"]
    scrambling = by_name["scrambling"]
    judged = sum(bool(event.curves) for event in events)
    if chance.outcome == "failed":
        return "no_better_than_chance", (
            f"The maps are no better than chance at finding the pixels that the score depends on. {_DISCARD}"
        )
    if scrambling.outcome == "failed" and judged >= MIN_EVENTS:
        return "ignores_the_model", (
            "The maps stay much the same when the network's weights are scrambled, so they show the image or the "
            "network's layout more than what it has learnt. Do not read from them which parts matter."
        )
    if judged < min(MIN_EVENTS, sum(not event.error for event in events)):
        return "undefined", (
            f"The maps could be judged on only {_events(judged)}. On the others, the detector still found the animal "
            "after the check had hidden it. Check more events, or explain with another baseline."
        )
    if blob.outcome == "failed":
        return "no_better_than_a_blob", _short_of_a_blob(chance, blob)
    if chance.outcome == blob.outcome == "passed":
        weights = "They also change when the network's weights are scrambled."
        if scrambling.outcome != "passed":
            weights = "Whether they depend on the trained weights could not be tested."
        return (
            "faithful",
            f"The maps find what the score depends on, better than chance and a blob on the box. {weights}",
        )
    if chance.outcome == "passed":
        cause = f"The maps beat chance, but whether they beat a blob on the box cannot be told from {_events(judged)}."
    else:
        cause = f"No conclusion can be drawn from {_events(judged)}."
    remedy = Remedy("Explain more events, or raise {--limit}.", action="check_more_events")
    return "too_few_events", Message(cause, remedy)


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


def _followed_by(opening: str, messages: Sequence[str]) -> Message:
    """One text of them all. It ends with the first of their remedies."""
    parts = [Message(message) for message in messages]
    remedy = next((part.remedy for part in parts if part.remedy), None)
    return Message(" ".join([opening, *(part.cause for part in parts)]).strip(), remedy)


def _lead(events: Sequence[Measured], control: str, title: str, control_words: str) -> Finding:
    """The mean lead in faithfulness over a control on the same events, with its 95% t interval."""
    curves = [event.curves for event in events if event.curves]
    if not curves:
        return Finding(control, title, "undefined", "The detector still found the animal after it was hidden.")
    pairs = np.array([(by_order["map"].faithfulness, by_order[control].faithfulness) for by_order in curves])
    ours, theirs = pairs.mean(axis=0).tolist()
    figures: dict[str, Any] = {"events": len(pairs), "map": ours, "control": theirs, "interval": None}
    text = f"Faithfulness is {ours:.2f}, against {theirs:.2f} for {control_words}"
    if len(pairs) < MIN_EVENTS:
        return Finding(control, title, "undefined", f"{text}, but a conclusion needs {MIN_EVENTS} events.", figures)

    lead = ours - theirs
    leads = pairs[:, 0] - pairs[:, 1]
    margin = float(scipy.stats.t.ppf(0.975, len(leads) - 1) * leads.std(ddof=1) / len(leads) ** 0.5)
    low, high = np.clip([lead - margin, lead + margin], -_LARGEST_LEAD, _LARGEST_LEAD).tolist()
    figures["interval"] = [low, high]
    text += f": a lead of {lead:+.2f} (95% interval {low:+.2f} to {high:+.2f})."
    if not_hidden := sum(not event.curves and not event.error for event in events):
        text += f" Left out: {_events(not_hidden)} on which the detector still found the animal after it was hidden."
    with_holes = sum(event.has_holes for event in events)
    if control == "random" and with_holes:
        text = Message(
            f"{text} In {_events(with_holes)} the map has holes, as where hiding a patch lost the detection. "
            "They rank last.",
            Remedy("A lower {--conf}, smaller patches or {--method} drise may fill them.", action="fill_holes"),
        )
    return Finding(control, title, _outcome_of_lead(lead, margin), text, figures)


def _outcome_of_lead(lead: float, margin: float) -> Outcome:
    if lead >= LEAST_LEAD and lead > margin:
        return "passed"
    if lead < LEAST_LEAD or lead + margin < CLEAR_LEAD:
        return "failed"
    return "undefined"


def _scrambling(events: Sequence[Measured], why_not_scrambled: str | None) -> Finding:
    """Judged by the most scrambled network that still gives a map."""
    name = "scrambling"
    title = "Depends on the trained weights"
    tried = [event.scrambled for event in events if event.scrambled]
    if not tried:
        reason = why_not_scrambled or Message(
            "No event was tried.", Remedy("Raise {--scramble}.", action="check_again")
        )
        return Finding(name, title, "not_applicable", reason)
    medians = [median(column) for column in zip(*tried, strict=True)]
    figures = {"events": len(tried), "shares": list(SHARES), "correlations": medians}
    errors = [message for event in events for message in event.scrambling_errors]
    problems = []
    if errors:
        problems.append(Message(errors[0]).after(f"{counted(len(errors), 'scrambled map')} could not be made:"))
    no_map = _followed_by("The scrambled network gives no map, or a flat one.", problems)

    correlations = {share: value for share, value in zip(SHARES, medians, strict=True) if value is not None}
    if not correlations:
        return Finding(name, title, "undefined", no_map, figures)
    share = max(correlations)
    correlation = correlations[share]
    if share < 1 and correlation >= UNCHANGED:  # more scrambling might yet have changed it
        return Finding(name, title, "undefined", no_map, figures)
    with_map = sum(bool(np.isfinite(row[SHARES.index(share)])) for row in tried)
    layers = "all layers" if share == 1 else f"the last {share:.0%} of the layers"
    text = (
        f"With {layers} scrambled, the map's rank correlation with the trained one is {correlation:.2f} "
        f"({_events(with_map)}; under {UNCHANGED} passes)."
    )
    outcome: Outcome = "passed" if correlation < UNCHANGED else "failed"
    return Finding(name, title, outcome, _followed_by(text, problems), figures)


def _pointing(events: Sequence[Measured]) -> Finding:
    name = "pointing"
    title = "Points at the box"
    hits = [event.peak_in_box for event in events if event.peak_in_box is not None]
    if not hits:
        return Finding(name, title, "undefined", "The maps are flat, and point nowhere.")
    share = median(event.share_in_box for event in events)
    text = f"The peak is in the box in {sum(hits)} of {_events(len(hits))}"
    if share is not None:
        text += f", and typically {share:.0%} of the positive map"
    figures = {"events": len(hits), "hits": sum(hits), "share_in_box": share}
    outcome: Outcome = "passed" if sum(hits) >= PEAKS_IN_BOX * len(hits) else "failed"
    return Finding(name, title, outcome, f"{text}. This measures place only.", figures)


def _others(events: Sequence[Measured]) -> Finding:
    name = "others"
    title = "Keeps off other animals"
    shares = [event.share_on_others for event in events if event.share_on_others is not None]
    if not shares:
        return Finding(name, title, "not_applicable", "No event with a map has another detection apart from its own.")
    share = float(np.mean(shares))
    text = f"{share:.0%} of the top pixels fall on other detections ({_events(len(shares))} with one)."
    figures = {"events": len(shares), "share": share}
    return Finding(name, title, "passed" if share < ON_OTHERS else "failed", text, figures)


def _agreement(all_agreements: Sequence[Agreement], gaps: Sequence[Gap], *, same_method: bool) -> Finding:
    """A map should survive every change of settings. Of other methods, some of which may be poor, one is enough."""
    name = "other_settings" if same_method else "other_methods"
    title = "Agrees under other settings" if same_method else "Agrees with another method"
    agreements = [agreement for agreement in all_agreements if agreement.same_method == same_method]
    unread = [gap.text for gap in gaps if gap.same_method == same_method]
    if unread and not agreements:
        return Finding(name, title, "undefined", _followed_by("", unread))
    if not agreements:
        text = Message("No such run shares its events.", _run_to_compare_with(same_method))
        return Finding(name, title, "not_applicable", text)
    votes = [agreement.correlation >= AGREES for agreement in agreements if agreement.events >= MIN_EVENTS]
    agreed = all(votes) if same_method else any(votes)
    outcome: Outcome = "passed" if agreed else "failed"
    # The run that could not be read might be the one that disagrees or, among other methods, the one that agrees.
    if not votes or (unread and agreed == same_method):
        outcome = "undefined"
    text = _followed_by(f"Rank correlation: {'; '.join(map(_in_words, agreements))}.", unread)
    return Finding(name, title, outcome, text, {"runs": [dict(vars(agreement)) for agreement in agreements]})


def _in_words(agreement: Agreement) -> str:
    text = f"{agreement.correlation:.2f} with {agreement.label}"
    if agreement.events < MIN_EVENTS:
        text += f" on only {_events(agreement.events)}"
    return text


def _run_to_compare_with(same_method: bool) -> Remedy:
    if same_method:
        return Remedy(
            "For one, use `whybox run` with another setting of this method, such as its {--baseline}, {--patch-size} "
            "or {--layer}.",
            action="run_other_settings",
        )
    return Remedy("For one, use `whybox run` with another {--method}.", action="run_other_method")
