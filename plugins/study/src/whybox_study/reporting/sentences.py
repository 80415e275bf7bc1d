"""A verdict in plain words. They say what changes the score, and no more."""

from __future__ import annotations

from typing import Any

from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_study.regions.results import BACKGROUND, FLOOR_IN_BOX, SURROUND
from whybox_study.reporting.boxes import Boxes
from whybox_study.reporting.evidence import ASK
from whybox_study.reporting.evidence import evidence as evidence
from whybox_study.reporting.findings import CHANGES, Finding
from whybox_study.reporting.phrases import MOVES, is_named, is_of_an_animal, listed, phrase
from whybox_study.reporting.verdicts import Verdict, arena_ruled_out, keeps_the_arena, relevant_confidence
from whybox_study.statistics.result import Statistics

_REASONS = {
    "too_few": "too few {unit}s to speak for others. It takes at least {least}.",
    "no_effect": "hiding no single {piece} changes the score by as much as {relevant:g}.",
    "unclear": "no region has a clear effect.",
    "unchanged": "hiding changed no pixel. Use another --baseline.",
    "not_measured": "a {method} map does not measure how the score changes. Run --method regions.",
    "arena_not_measured": "the map does not reach all of the arena. Run --method regions, or --region full.",
    "animal_unsure": "it is not known whether the box holds an animal in {unsure} of {events}. " + ASK,
    "faint_parts": "the score rests on faint parts beside the body, which may be wings, or may be shadow or floor. "
    "Name the animal's parts with `whybox regions add`, or give a picture of the empty arena.",
    "arena_unclear": "the score rests on the animal, but {doubts} may matter too. More {unit}s may settle it.",
    "not_moved": "hiding the animal lowers the score, but it could not be moved in enough {unit}s to show that it "
    "is enough by itself.",
}


def to_json(verdict: Verdict, result: Statistics) -> dict[str, Any]:
    return {
        **{key: getattr(verdict, key) for key in ("class_name", "code", "reason", "arena", "rests_on")},
        "light": verdict.light.status if verdict.light else "untested",
        "text": headline(verdict, result),
        "evidence": evidence(verdict, result),
        "regions": {it.region: it.status for it in verdict.findings},
        "moves": {it.region: it.status for it in verdict.moves},
        "boxes": verdict.boxes and verdict.boxes.to_json(),
    }


def headline(verdict: Verdict, result: Statistics) -> str:
    boxes = verdict.boxes
    if boxes and verdict.code == "no_animal":
        return f"{_empty(boxes)} There the score does not rest on an animal in the box."
    text = _cannot_tell(verdict, result) if verdict.reason else _rests_on(verdict, result)
    return f"{text} {_empty(boxes)}" if boxes and boxes.empty else text


def _empty(boxes: Boxes) -> str:
    return f"The box holds no animal in {len(boxes.empty)} of {counted(len(boxes.events), 'event')}."


def _cannot_tell(verdict: Verdict, result: Statistics) -> str:
    facts = {
        "unit": result.unit,
        "least": MIN_ANIMALS,
        "relevant": result.relevant,
        "piece": "region" if result.main == "lost" else "patch",
        "method": result.run.manifest["method"],
        "doubts": _causes(verdict.doubts, verdict, "or"),
    }
    if verdict.boxes:
        facts |= {"unsure": len(verdict.boxes.unsure), "events": counted(len(verdict.boxes.events), "event")}
    return "Cannot tell: " + _REASONS[str(verdict.reason)].format(**facts)


def _causes(names: list[str], verdict: Verdict, word: str = "and") -> str:
    moves = {it.region for it in verdict.moves} - {it.region for it in verdict.findings}
    return listed(list(dict.fromkeys(MOVES[it] if it in moves else phrase(it, verdict) for it in names)), word)


def _rests_on(verdict: Verdict, result: Statistics) -> str:
    target = "the animal" if is_of_an_animal(verdict) else "its box"
    too = any(it.kind == "target" and it.status == "lowers" for it in verdict.findings)
    also = f", as well as on {target}" if too else ""
    if verdict.code == "arena":
        if verdict.rests_on == [BACKGROUND]:
            advice = "Name the arena's parts to confirm it, as the background has no equal control."
            return f"The score rests on the arena{also}. {advice}"
        told = [it for it in verdict.rests_on if is_named(it) or it in (FLOOR_IN_BOX, SURROUND)]
        return f"The score rests on the arena{f' ({_causes(told, verdict)})' if told else ''}{also}."
    if verdict.code == "outside_box":
        return f"The score rests on something away from its box{also}."
    named = listed([phrase(region, verdict) for region in verdict.rests_on if is_named(region)])
    including = f", including {named}" if named else ""
    others = "other animals" if verdict.boxes else "what is in other boxes"
    start = {
        "other_animals": f"The score rests on {others}{f' ({named})' if named else ''}{also}.",
        "part": f"The score rests on the animal{including}.",
        "animal": "The score rests on the animal.",
        "box": f"The score rests on its box{including}. {_of_the_box(verdict)}",
        "surround": f"The score rests on the strip around its box{also}.",
    }[verdict.code]
    return f"{start} {_of_the_arena(verdict, result)}"


def _of_the_box(verdict: Verdict) -> str:
    if verdict.boxes:
        return "The animal has too seldom a clear outline to tell it from the floor in the box."
    return "This run does not show that the box holds an animal; a new run with --method regions tests that."


def _of_the_arena(verdict: Verdict, result: Statistics) -> str:
    arena = "the arena" if is_of_an_animal(verdict) else "the arena outside the box"
    if verdict.arena == "ruled_out":
        return f"Hiding {arena} makes no relevant difference on average. {_light_in_brief(verdict.light)}"
    if verdict.code in ("part", "animal"):
        shown = [it.region for it in verdict.moves if _is_small_but_sure(it, relevant_confidence(result))]
        rest = "A smaller effect of the arena is not ruled out."
        if shown:
            rest = f"It also depends a little on {_causes(shown, verdict)}."
        return f"{rest} {_light_in_brief(verdict.light, alone=True)}".strip()
    if keeps_the_arena(result):
        return "This run cannot clear the arena: its fill, the empty arena, keeps every lasting mark."
    changing = {it.region for it in verdict.findings if it.kind == "arena" and it.status in CHANGES}
    if changing and SURROUND not in changing:
        return "Painting over most of the arena changes it too, which may be a cue or just a strange frame."
    if arena_ruled_out(result, verdict.findings, SURROUND, *result.wholes):
        beyond = "Beyond the strip around it, hiding no one part of the arena makes a relevant difference on average."
        return f"{beyond} {_light_in_brief(verdict.light)}"
    return "This run cannot tell whether the arena matters too."


def _is_small_but_sure(move: Finding, relevant: float) -> bool:
    return (
        move.status == "unclear"
        and move.effect is not None
        and move.effect.mean >= relevant
        and (move.effect.low or 0) > 0
    )


def _light_in_brief(light: Finding | None, *, alone: bool = False) -> str:
    """No fill hides the floor's own colour, so a verdict that clears the arena says what is known of that."""
    if light is None:
        return "The light and the floor's own colour were not tested."
    if light.status == "no_effect":
        return "" if alone else "Nor does a small change of the light."
    if light.status in CHANGES:
        start = "The" if alone else "But the"
        return f"{start} score changes with the light, so the light or the floor's colour may be a cue."
    return "The light and the floor's own colour are not ruled out."
