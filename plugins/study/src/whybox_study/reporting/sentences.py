"""A verdict in plain words. They say what changes the score, and no more."""

from __future__ import annotations

from typing import Any

from whybox.errors import Message, Remedy
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted, listed
from whybox_study.regions.results import BACKGROUND, FLOOR_IN_BOX, METHOD, SURROUND
from whybox_study.reporting import light_sentences
from whybox_study.reporting.boxes import Boxes
from whybox_study.reporting.evidence import ANSWER_BOXES, evidence
from whybox_study.reporting.findings import CHANGES, Finding
from whybox_study.reporting.phrases import MOVES, is_named, is_of_an_animal, phrase
from whybox_study.reporting.verdicts import Verdict, arena_ruled_out, keeps_the_arena, relevant_confidence
from whybox_study.statistics.result import Statistics


def to_json(verdict: Verdict, result: Statistics) -> dict[str, Any]:
    """A verdict with its sentences, as JSON values."""
    return {
        "class_name": verdict.class_name,
        "code": verdict.code,
        "reason": verdict.reason,
        "arena": verdict.arena,
        "rests_on": verdict.rests_on,
        "light": light_sentences.status(verdict),
        "robustness": verdict.other_light.status,
        "text": headline(verdict, result),
        "evidence": evidence(verdict, result),
        "regions": {finding.region: finding.status for finding in verdict.findings},
        "moves": {move.region: move.status for move in verdict.moves},
        "boxes": verdict.boxes.to_json() if verdict.boxes else None,
    }


def headline(verdict: Verdict, result: Statistics) -> Message:
    """What the score rests on, or why that cannot be told."""
    boxes = verdict.boxes
    if boxes and verdict.code == "no_animal":
        return Message(f"{_empty(boxes)} There the score does not rest on an animal in the box.")
    message = _reason(verdict, result).after("Cannot tell:") if verdict.reason else Message(_rests_on(verdict, result))
    if boxes and boxes.empty:
        return Message(f"{message.cause} {_empty(boxes)}", message.remedy)
    return message


def _empty(boxes: Boxes) -> str:
    return f"The box holds no animal in {len(boxes.empty)} of {counted(len(boxes.events), 'event')}."


def _reason(verdict: Verdict, result: Statistics) -> Message:
    """What follows `Cannot tell:`."""
    units = f"{result.unit}s"
    match verdict.reason:
        case "too_few":
            return Message(f"too few {units} to speak for others. It takes at least {MIN_ANIMALS}.")
        case "no_effect":
            piece = "region" if result.main == "lost" else "patch"
            return Message(f"hiding no single {piece} changes the score by as much as {result.relevant:g}.")
        case "unchanged":
            return Message("hiding changed no pixel.", Remedy("Use another {--baseline}."))
        case "not_measured":
            remedy = Remedy("Run {--method} {method}.", action="run_method", method=METHOD)
            return Message(f"a {result.run.manifest['method']} map does not measure how the score changes.", remedy)
        case "arena_not_measured":
            remedy = Remedy("Run {--method} regions, or {--region} full.")
            return Message("the map does not reach all of the arena.", remedy)
        case "animal_unsure":
            assert verdict.boxes is not None
            events = f"{len(verdict.boxes.unsure)} of {counted(len(verdict.boxes.events), 'event')}"
            return Message(f"it is not known whether the box holds an animal in {events}.", ANSWER_BOXES)
        case "faint_parts":
            return Message(
                "the score rests on faint parts beside the body, which may be wings, or may be shadow or floor.",
                Remedy("Name the animal's parts with `whybox regions add`, or give a picture of the empty arena.", action="name_parts"),
            )
        case "arena_unclear":
            doubts = _causes(verdict.doubts, verdict, "or")
            return Message(f"the score rests on the animal, but {doubts} may matter too. More {units} may settle it.")
        case "not_moved":
            return Message(
                f"hiding the animal lowers the score, but it could not be moved in enough {units} to show that it "
                "is enough by itself."
            )
    return Message("no region has a clear effect.")


def _causes(names: list[str], verdict: Verdict, conjunction: str = "and") -> str:
    """Regions and moves in words. A user's region may have the name of a move, and is then meant."""
    moves = {move.region for move in verdict.moves} - {finding.region for finding in verdict.findings}
    phrases = [MOVES[name] if name in moves else phrase(name, verdict) for name in names]
    return listed(list(dict.fromkeys(phrases)), conjunction)


def _rests_on(verdict: Verdict, result: Statistics) -> str:
    also = _as_well_as_on_the_target(verdict)
    if verdict.code == "arena" and verdict.rests_on == [BACKGROUND]:
        advice = "Name the arena's parts to confirm it, as the background has no equal control."
        return f"The score rests on the arena{also}. {advice}"
    if verdict.code == "arena":
        parts = [name for name in verdict.rests_on if is_named(name) or name in (FLOOR_IN_BOX, SURROUND)]
        return f"The score rests on the arena{_in_brackets(_causes(parts, verdict))}{also}."
    if verdict.code == "outside_box":
        return f"The score rests on something away from its box{also}."
    named = listed([phrase(region, verdict) for region in verdict.rests_on if is_named(region)])
    including = f", including {named}" if named else ""
    others = "other animals" if verdict.boxes else "what is in other boxes"
    starts = {
        "other_animals": f"The score rests on {others}{_in_brackets(named)}{also}.",
        "part": f"The score rests on the animal{including}.",
        "animal": "The score rests on the animal.",
        "box": f"The score rests on its box{including}. {_of_the_box(verdict)}",
        "surround": f"The score rests on the strip around its box{also}.",
    }
    return f"{starts[verdict.code]} {_of_the_arena(verdict, result)}"


def _as_well_as_on_the_target(verdict: Verdict) -> str:
    if not any(finding.kind == "target" and finding.status == "lowers" for finding in verdict.findings):
        return ""
    return ", as well as on the animal" if is_of_an_animal(verdict) else ", as well as on its box"


def _in_brackets(text: str) -> str:
    return f" ({text})" if text else ""


def _of_the_box(verdict: Verdict) -> str:
    if verdict.boxes:
        return "The animal has too seldom a clear outline to tell it from the floor in the box."
    return "This run does not show that the box holds an animal; a new run of the method regions tests that."


def _of_the_arena(verdict: Verdict, result: Statistics) -> str:
    arena = "the arena" if is_of_an_animal(verdict) else "the arena outside the box"
    if verdict.arena == "ruled_out":
        return f"Hiding {arena} makes no relevant difference on average. {light_sentences.in_brief(verdict)}"
    if verdict.code in ("part", "animal"):
        shown = [move.region for move in verdict.moves if _is_small_but_sure(move, relevant_confidence(result))]
        rest = "A smaller effect of the arena is not ruled out."
        if shown:
            rest = f"It also depends a little on {_causes(shown, verdict)}."
        return f"{rest} {light_sentences.in_brief(verdict)}"
    if keeps_the_arena(result):
        return "This run cannot clear the arena: its fill, the empty arena, keeps every lasting mark."
    changing = {each.region for each in verdict.findings if each.kind == "arena" and each.status in CHANGES}
    if changing and SURROUND not in changing:
        return "Painting over most of the arena changes it too, which may be a cue or just a strange frame."
    if arena_ruled_out(result, verdict.findings, SURROUND, *result.wholes):
        beyond = "Beyond the strip around it, hiding no one part of the arena makes a relevant difference on average."
        return f"{beyond} {light_sentences.in_brief(verdict)}"
    return "This run cannot tell whether the arena matters too."


def _is_small_but_sure(move: Finding, relevant: float) -> bool:
    return (
        move.status == "unclear"
        and move.effect is not None
        and move.effect.mean >= relevant
        and (move.effect.low or 0) > 0
    )
