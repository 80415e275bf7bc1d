"""A verdict in plain words. They say what changes the score, and no more."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from whybox.text import counted
from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.regions.results import BACKGROUND, OTHERS, REST_OF_OTHERS, REST_OF_TARGET, SURROUND, TARGET, WHOLES
from whybox_study.reporting.verdicts import CHANGES, Finding, Verdict, arena_ruled_out, keeps_the_arena
from whybox_study.statistics.inference import MIN_ANIMALS
from whybox_study.statistics.printing import number, span
from whybox_study.statistics.readings import UNSCORED
from whybox_study.statistics.result import GroupMean, Statistics
from whybox_study.statistics.sample import some
from whybox_study.statistics.summaries import split

_PHRASES = {
    TARGET: "the animal",
    REST_OF_TARGET: "the rest of the animal",
    OTHERS: "the other animals",
    REST_OF_OTHERS: "the rest of the other animals",
    SURROUND: "the strip around the animal",
    BACKGROUND: "the background",
    WHOLES["target"]: "the whole animal",
    WHOLES["others"]: "all the other animals",
    WHOLES["arena"]: "everything but the animals",
}
_REASONS = {
    "too_few": "too few {unit}s to speak for others. It takes at least {least}.",
    "no_effect": "hiding no single {piece} changes the score by as much as {relevant:g}.",
    "unclear": "no region has a clear effect.",
    "unchanged": "hiding changed no pixel. Use another --baseline.",
    "not_measured": "a {method} map does not measure how the score changes. Run --method regions.",
    "arena_not_measured": "the map does not reach all of the arena. Run --method regions, or --region full.",
}


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def _phrase(region: str) -> str:
    return _PHRASES.get(region, f"“{region}”")


def to_json(verdict: Verdict, result: Statistics) -> dict[str, Any]:
    return {
        **{key: getattr(verdict, key) for key in ("class_name", "code", "reason", "arena", "rests_on")},
        "light": verdict.light.status if verdict.light else "untested",
        "text": headline(verdict, result),
        "evidence": evidence(verdict, result),
        "regions": {it.region: it.status for it in verdict.findings},
    }


def headline(verdict: Verdict, result: Statistics) -> str:
    if verdict.reason:
        facts = {"unit": result.unit, "least": MIN_ANIMALS, "relevant": result.relevant}
        facts["piece"] = "region" if result.main == "lost" else "patch"
        return "Cannot tell: " + _REASONS[verdict.reason].format(method=result.run.manifest["method"], **facts)
    named = listed([_phrase(region) for region in verdict.rests_on if region not in _PHRASES])
    too = any(it.kind == "target" and it.status == "lowers" for it in verdict.findings)
    also = ", as well as on the animal" if too else ""
    which = f" ({named})" if named else ""
    if verdict.code == "arena":
        doubt = "" if named else " Name the arena's parts to confirm it, as the background has no equal control."
        return f"The score rests on the arena{which}{also}.{doubt}"
    if verdict.code == "outside_box":
        return f"The score rests on something away from the animal{also}."
    start = {
        "other_animals": f"The score rests on other animals{which}{also}.",
        "part": f"The score rests on the animal, including {named}.",
        "animal": "The score rests on the animal.",
        "surround": "The score rests on the strip around the animal.",
    }[verdict.code]
    if verdict.arena == "ruled_out":
        return f"{start} Hiding the arena makes no relevant difference on average. {_light_in_brief(verdict.light)}"
    if keeps_the_arena(result):
        return f"{start} This run cannot clear the arena: its fill, the empty arena, keeps every lasting mark."
    changing = {it.region for it in verdict.findings if it.kind == "arena" and it.status in CHANGES}
    if changing and SURROUND not in changing:
        return f"{start} Painting over most of the arena changes it too, which may be a cue or just a strange frame."
    if arena_ruled_out(result, verdict.findings, SURROUND, *result.wholes):
        beyond = "Beyond the strip around it, hiding no one part of the arena makes a relevant difference on average."
        return f"{start} {beyond} {_light_in_brief(verdict.light)}"
    return f"{start} This run cannot tell whether the arena matters too."


def _light_in_brief(light: Finding | None) -> str:
    """No fill hides the floor's own colour, so a verdict that clears the arena says what is known of that."""
    if light is None:
        return "The light and the floor's own colour were not tested."
    if light.status == "no_effect":
        return "Nor does a small change of the light."
    if light.status in CHANGES:
        return "But the score changes with the light, so the light or the floor's colour may be a cue."
    return "The light and the floor's own colour are not ruled out."


def _light(light: Finding, effect: GroupMean) -> str:
    how = "lighter, darker or tinted" if effect.measure == UNSCORED else effect.measure
    advice = " See that the light and the floor do not go with the class." if light.status in CHANGES else ""
    return (
        f"Of the lights that were tried, the most telling makes the frame {how} by {LIGHT_STEP} grey levels of 255, "
        f"which {_change(effect)}.{advice}"
    )


def evidence(verdict: Verdict, result: Statistics) -> list[str]:
    """A sentence for each region, those that change the score first, and one for all that are shown not to."""
    present = [it for it in verdict.findings if it.status != "absent"]
    if verdict.reason == "not_measured":
        return [_share(it, present[0]) for it in present if "share" in it.measures]
    told = [it for it in present if it.region not in result.wholes or _adds_to_its_parts(it, present)]
    told.sort(key=lambda it: it.status not in CHANGES)
    sentences = [_sentence(it, verdict, result) for it in told if it.status != "no_effect"]
    if idle := [_phrase(it.region) for it in told if it.status == "no_effect"]:
        sentences.append(
            f"{_hiding(listed(idle, 'or'), result)} changes the score by less than {result.relevant:g} on average: "
            f"{'each' if len(idle) > 1 else 'the'} 95% interval lies within that."
        )
    if verdict.light and verdict.light.effect:
        sentences.append(_light(verdict.light, verdict.light.effect))
    odd = (row for row in result.videos if row.stands_out and row.class_name == verdict.class_name)
    return sentences + [
        f"For {_phrase(region)}, this may not hold in {some([row.video for row in rows])}, which "
        f"{'differ' if len(rows) > 1 else 'differs'} from the other videos."
        for region, rows in split(odd, lambda row: row.region).items()
        if region in result.regions
    ]


def _adds_to_its_parts(whole: Finding, findings: Sequence[Finding]) -> bool:
    parts = {it.status for it in findings if it.kind == whole.kind and it is not whole}
    return (whole.status in CHANGES and parts.isdisjoint(CHANGES)) or (whole.status, parts) == (
        "unclear",
        {"no_effect"},
    )


def _share(finding: Finding, target: Finding) -> str:
    share, area = finding.measures["share"], finding.measures["area"]
    where = _phrase(finding.region)
    fewer = target.effect and share.n_events < target.effect.n_events
    start = f"In the {counted(share.n_events, 'event')} with that region, " if fewer else ""
    return (
        f"{start}{share.mean:.0%} of the map{_percents(share)} lies on {where}, which is {area.mean:.0%} of its area."
    )


def _percents(row: GroupMean) -> str:
    return "" if row.low is None else f" (95% interval {max(row.low, 0):.0%} to {min(row.high or 0, 1):.0%})"


def _hiding(what: str, result: Statistics) -> str:
    return f"Hiding {what}" if result.main == "lost" else f"Hiding the most telling patch of {what}"


def _change(row: GroupMean, *, with_interval: bool = True) -> str:
    """A loss of score, in words that need no minus sign."""
    if row.measure == UNSCORED:
        return f"leaves the target without a score in {row.mean:.0%} of the events{_percents(row)}"
    size = number(abs(row.mean))
    verb = "changes" if float(size) == 0 else "lowers" if row.mean > 0 else "raises"
    if verb == "raises" and row.low is not None and row.high is not None:
        row = row._replace(low=-row.high, high=-row.low)
    return f"{verb} the score by {size}" + (f" (95% interval {span(row)})" if with_interval and span(row) else "")


def _sentence(finding: Finding, verdict: Verdict, result: Statistics) -> str:
    effect, rows, name = finding.effect, finding.measures, _phrase(finding.region)
    if effect is None:
        why = "It looks like the fill already" if result.main == "lost" else "The map does not reach it"
        return f"{name[0].upper()}{name[1:]} was not tested. {why}."
    start = f"{_hiding(name, result)} {_change(effect)}"
    floor = f" Hiding as much bare floor {_change(rows['control'], with_interval=False)}." if "control" in rows else ""
    match finding.status:
        case "too_few":
            where = f" in the {counted(effect.n_animals, result.unit)} at hand"
            rest = "" if verdict.reason == "too_few" else ", too few for an interval"
            return f"{start}{where}{rest}.{floor if abs(effect.mean) >= result.relevant else ''}"
        case "in_combination":
            shapley = f"{number(rows['shapley'].mean)} (95% interval {span(rows['shapley'])})"
            return f"{start}, but it counts when other regions are hidden too: its Shapley value is {shapley}."
        case "untested":
            return f"{start}, but the map covers only {rows['covered'].mean:.0%} of it."
        case "like_floor":
            return f"{start}, which cannot be told from its control.{floor}"
        case "unclear":
            return f"{start}, which neither shows a change of {result.relevant:g} nor rules it out."
    if "bare" in rows and "control" not in rows:
        floor = f" Hiding only its bare floor, without any marks, {_change(rows['bare'])}."
    if finding.region == SURROUND:
        floor += " The strip may hold legs or wing tips, and hiding it draws a new edge, so this need not be arena."
    elif finding.kind == "arena" and "control" not in rows:
        floor += " There is no equal control, so the fill itself may be the cause: repeat with another baseline."
    return f"{start}.{floor}"
