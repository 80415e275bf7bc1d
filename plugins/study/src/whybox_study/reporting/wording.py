"""A verdict in plain words. They say what changes the score, and no more."""

from __future__ import annotations

from collections.abc import Sequence

from whybox_study.regions.results import BACKGROUND, OTHERS, REST_OF_OTHERS, REST_OF_TARGET, SURROUND, TARGET
from whybox_study.reporting.verdicts import CHANGES, Finding, Verdict, arena_ruled_out
from whybox_study.statistics.inference import MIN_ANIMALS
from whybox_study.statistics.measuring import WHOLES
from whybox_study.statistics.printing import count, number, span
from whybox_study.statistics.result import GroupMean, Statistics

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
    "too_few": "there are too few {unit}s. An interval takes {least}.",
    "no_effect": "hiding no single region changes the score by as much as {relevant:g}.",
    "unclear": "no region has a clear effect.",
    "unchanged": "hiding changed no pixel. Use another --baseline.",
    "not_measured": "a {method} map does not measure how the score changes. Run --method regions.",
    "arena_not_measured": "the map does not reach all of the arena. Run --method regions, or --region full.",
}


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def _phrase(region: str) -> str:
    return _PHRASES.get(region, f"“{region}”")


def headline(verdict: Verdict, result: Statistics) -> str:
    if verdict.reason:
        facts = {"unit": result.unit, "least": MIN_ANIMALS, "relevant": result.relevant}
        return "Cannot tell: " + _REASONS[verdict.reason].format(method=result.run.manifest["method"], **facts)
    named = listed([_phrase(region) for region in verdict.rests_on if region not in _PHRASES])
    too = any(it.kind == "target" and it.status == "lowers" for it in verdict.findings)
    also = ", as well as on the animal" if too else ""
    which = f" ({named})" if named else ""
    if verdict.code == "arena":
        return f"The score rests on the arena{which}{also}."
    if verdict.code == "outside_box":
        return f"The score rests on something away from the animal{also}."
    start = {
        "other_animals": f"The score rests on other animals{which}{also}.",
        "part": f"The score rests on the animal, including {named}.",
        "animal": "The score rests on the animal.",
        "surround": "The score rests on the strip around the animal.",
    }[verdict.code]
    if verdict.arena == "ruled_out":
        return f"{start} Hiding the arena makes no relevant difference."
    if arena_ruled_out(result, verdict.findings, SURROUND, *result.wholes):
        return f"{start} Beyond the strip around the animal, hiding the arena makes no relevant difference."
    return f"{start} This run cannot tell whether the arena matters too."


def evidence(verdict: Verdict, result: Statistics) -> list[str]:
    """A sentence for each region, those that change the score first."""
    present = [it for it in verdict.findings if it.status != "absent"]
    if verdict.reason == "not_measured":
        return [_share(it) for it in present if it.effect]
    # A whole is told only where it says something that its parts do not.
    told = [
        it
        for it in present
        if it.region not in result.wholes
        or (it.status in CHANGES and not any(part.status in CHANGES for part in present if _is_part(part, it)))
    ]
    return [_sentence(it, result) for it in sorted(told, key=lambda it: it.status not in CHANGES)]


def _is_part(part: Finding, whole: Finding) -> bool:
    return part.kind == whole.kind and part is not whole


def _with_interval(row: GroupMean) -> str:
    return number(row.mean) + (f" (95% interval {span(row)})" if row.low is not None else "")


def _share(finding: Finding) -> str:
    share, area = finding.measures["share"], finding.measures["area"]
    interval = "" if share.low is None else f" (95% interval {max(share.low, 0):.0%} to {min(share.high or 0, 1):.0%})"
    where = _phrase(finding.region)
    return f"{share.mean:.0%} of the map{interval} lies on {where}, which is {area.mean:.0%} of its area."


def _sentence(finding: Finding, result: Statistics) -> str:
    effect, control, name = finding.effect, finding.measures.get("control"), _phrase(finding.region)
    if effect is None:
        why = "It looks like the fill already" if result.main == "lost" else "The map does not reach it"
        return f"{name[0].upper()}{name[1:]} was not tested. {why}."
    hiding = f"Hiding {name}" if result.main == "lost" else f"Hiding the most telling patch of {name}"
    floor = f" An equal area of bare floor costs {number(control.mean)}." if control else ""
    costs = f"{hiding} costs {_with_interval(effect)}"
    if finding.status in CHANGES:
        if finding.region == SURROUND:
            floor += " The strip may hold legs or wing tips, and hiding it draws a new edge, so this need not be arena."
        elif finding.kind == "arena" and not control:
            floor = " There is no control, so the fill itself may be the cause: repeat with another baseline."
        if finding.status == "lowers":
            return f"{hiding} lowers the score by {_with_interval(effect)}.{floor}"
        raised = effect._replace(mean=-effect.mean, low=-(effect.high or 0), high=-(effect.low or 0))
        return f"{hiding} raises the score by {_with_interval(raised)}.{floor}"
    if finding.status == "in_combination":
        shapley = _with_interval(finding.measures["shapley"])
        return f"{costs}, but it counts when other regions are hidden too: its Shapley value is {shapley}."
    if finding.status == "untested" and (covered := finding.measures.get("covered")):
        return f"{costs}, but the map covers only {covered.mean:.0%} of it."
    endings = {
        "no_effect": f", so a change of {result.relevant:g} or more is ruled out.",
        "like_floor": f", which cannot be told from hiding bare floor.{floor}",
        "unclear": f", which neither shows a change of {result.relevant:g} nor rules it out.",
        "too_few": f" on average, in {count(effect.n_animals, result.unit)}: too few for an interval.{floor}",
    }
    return costs + endings[finding.status]
