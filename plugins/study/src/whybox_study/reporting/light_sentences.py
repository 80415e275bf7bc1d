"""What the report says of the light. Only a sweep of `whybox robustness` can show that it does no harm."""

from __future__ import annotations

from collections.abc import Iterator

import whybox
from whybox.errors import Message, Remedy
from whybox.text import listed
from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.reporting.findings import CHANGES
from whybox_study.reporting.other_light import BRIGHTER, DARKER, OtherLight, Sweep, current_sweep, used
from whybox_study.reporting.phrases import change
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.readings import UNSCORED


def status(verdict: Verdict) -> str:
    """For `light` in JSON."""
    rescored = verdict.light.status if verdict.light else "untested"
    if rescored in CHANGES:
        return rescored
    if verdict.other_light.status in ("holds", "fails"):
        return "lowers" if verdict.other_light.status == "fails" else "no_effect"
    return "unclear" if rescored == "no_effect" else rescored


def in_brief(verdict: Verdict) -> str:
    """No fill hides the light or the floor's own colour, so a verdict that clears the arena speaks of them."""
    other = verdict.other_light
    sentences = []
    if verdict.light and verdict.light.status in CHANGES:
        sentences.append("But the score changes with the light, so the light or the floor's colour may be a cue.")
    if other.status == "fails":
        titles = listed([finding.title for finding in other.with_status("fails")])
        sentences.append(f"{'The' if sentences else 'But the'} detector fails in other light ({titles}).")
    if sentences:
        return " ".join(sentences)
    if other.status == "holds":
        return f"The detector holds under the changes of light that were tried ({_brightness(other)})."
    if other.status == "out_of_date":
        return "The test in other light is out of date."
    return "Whether the detector works in other light is not known."


def _brightness(other: OtherLight) -> str:
    tried = next(finding.tried for finding in other.findings if finding.change == "brightness")
    more = len(other.findings) - 1
    return tried.replace("(", "").replace(")", "") + (f", and {more} more" if more else "")


def evidence(verdict: Verdict) -> Iterator[str]:
    """The run's own events are told of only where their score changes with the light."""
    light = verdict.light
    if light and light.effect and light.status in CHANGES:
        how = "lighter, darker or tinted" if light.effect.measure == UNSCORED else light.effect.measure
        yield (
            f"Making the frame {how} by {LIGHT_STEP} grey levels of 255 {change(light.effect)}. Check that you did not "
            "film the classes under different light."
        )
    yield from _of_sweep(verdict.other_light)


def _of_sweep(other: OtherLight) -> Iterator[str]:
    if other.status == "out_of_date":
        cause = "The test in other light is out of date."
        yield Message(cause, Remedy("Run `whybox robustness` again."))
        return
    if other.sweep is None:
        remedy = Remedy("Run `whybox robustness` on the project, and then write this report again.")
        yield Message("Other light may bring new false detections, which this run cannot see.", remedy)
        return
    yield (
        f"The test of robustness {other.sweep.how}. The detector fails where this class's precision or recall falls by "
        f"more than {other.sweep.tolerance:g} or to less than half."
    )
    yield from (finding.text for finding in other.with_status("fails"))
    if holding := [finding.tried for finding in other.with_status("holds")]:
        yield f"It holds under {listed(holding)}."
    if not other.findings or other.with_status("unclear"):
        yield "Those frames have too few animals of this class to judge every change."
    elif not other.sweep.changes_the_brightness:
        yield f"The changes include no brightness of at most {DARKER:g} or at least {BRIGHTER:g} times."


def methods(run: whybox.Run) -> list[str]:
    sweeps = current_sweep(run)
    if isinstance(sweeps, str):
        return ["We did not test whether the detector works in other light."]
    return [sentence for sweep in used(sweeps) for sentence in _methods_of(sweep)]


def _methods_of(sweep: Sweep) -> list[str]:
    tried = listed([finding.tried for finding in sweep.light if finding.class_name is None])
    return [
        f"To test other light, we {sweep.how}. The changes were {tried}. The detector was said to fail where a class's "
        f"precision or recall fell by more than {sweep.tolerance:g} or to less than half."
    ]
