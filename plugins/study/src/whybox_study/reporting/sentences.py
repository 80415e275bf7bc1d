"""A verdict in plain words. They say what changes the score, and no more."""

from __future__ import annotations

from typing import Any

from whybox.errors import Message, Remedy
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted, listed
from whybox_study.regions.results import BACKGROUND, FLOOR_IN_BOX, METHOD, SURROUND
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
        "light": _light_status(verdict),
        "text": headline(verdict, result),
        "evidence": evidence(verdict, result),
        "regions": {finding.region: finding.status for finding in verdict.findings},
        "moves": {move.region: move.status for move in verdict.moves},
        "boxes": verdict.boxes.to_json() if verdict.boxes else None,
    }


def _light_status(verdict: Verdict) -> str:
    """Scoring the same events again cannot show the new false detections that other light may bring."""
    status = verdict.light.status if verdict.light else "untested"
    return "unclear" if status == "no_effect" else status


def headline(verdict: Verdict, result: Statistics) -> Message:
    """What the score depends on, or why that cannot be told."""
    boxes = verdict.boxes
    if boxes and verdict.code == "no_animal":
        return Message(f"{_empty(boxes)} These detections are not caused by an animal in the box.")
    message = _reason(verdict, result).after("No verdict.") if verdict.reason else Message(_depends_on(verdict, result))
    if boxes and boxes.empty:
        return Message(f"{message.cause} {_empty(boxes)}", message.remedy)
    return message


def _empty(boxes: Boxes) -> str:
    return f"The box contains no animal in {len(boxes.empty)} of {counted(len(boxes.events), 'event')}."


def _reason(verdict: Verdict, result: Statistics) -> Message:
    """What follows `No verdict.`."""
    units = f"{result.unit}s"
    match verdict.reason:
        case "too_few":
            return Message(f"There are too few {units} with events of this class. A verdict needs {MIN_ANIMALS}.")
        case "no_effect":
            piece = "region" if result.main == "lost" else "patch"
            return Message(f"We hid each {piece} in turn. {_none_changed(result)}")
        case "unchanged":
            return Message("Hiding changed no pixel.", Remedy("Use another {--baseline}."))
        case "not_measured":
            remedy = Remedy("Run {--method} {method}.", action="run_method", method=METHOD)
            return Message(f"A {result.run.manifest['method']} map does not measure how the score changes.", remedy)
        case "arena_not_measured":
            remedy = Remedy("Run {--method} regions, or {--region} full.")
            return Message("The map does not cover the whole arena.", remedy)
        case "animal_unsure":
            assert verdict.boxes is not None
            events = f"{len(verdict.boxes.unsure)} of {counted(len(verdict.boxes.events), 'event')}"
            return Message(f"In {events}, it is not known whether the box contains an animal.", ANSWER_BOXES)
        case "faint_parts":
            return Message(
                "The score depends on parts that are faint or never move. They may belong to the animal, as wings do, "
                "or be only shadow or floor.",
                Remedy(
                    "Name the animal's parts with `whybox regions add`, or give a picture of the empty arena.",
                    action="name_parts",
                ),
            )
        case "arena_unclear":
            doubts = _causes(verdict.doubts, verdict, "or")
            return Message(f"The score depends on the animal, but {doubts} may matter too. More {units} may decide it.")
        case "not_moved":
            return Message(
                f"Hiding the animal lowers the score. But in too few {units} could the animal be moved to another "
                "place, so we do not know whether the animal alone is enough."
            )
    return Message("No region has a clear effect.")


def _none_changed(result: Statistics) -> str:
    return f"None changed the mean score by as much as {result.relevant:g}."


def _causes(names: list[str], verdict: Verdict, conjunction: str = "and") -> str:
    """Regions and moves in words. A user's region may have the name of a move, and is then meant."""
    moves = {move.region for move in verdict.moves} - {finding.region for finding in verdict.findings}
    phrases = [MOVES[name] if name in moves else phrase(name, verdict) for name in names]
    return listed(list(dict.fromkeys(phrases)), conjunction)


def _depends_on(verdict: Verdict, result: Statistics) -> str:
    also = as_well_as_on_the_target(verdict)
    if verdict.code == "arena" and verdict.rests_on == [BACKGROUND]:
        advice = "This test had no control. To confirm it, name the parts of the arena as regions."
        return f"The score depends on the arena{also}. {advice}"
    if verdict.code == "arena":
        parts = [name for name in verdict.rests_on if is_named(name) or name in (FLOOR_IN_BOX, SURROUND)]
        return f"The score depends on the arena{_in_brackets(_causes(parts, verdict))}{also}."
    if verdict.code == "outside_box":
        return f"The score depends on something away from its box{also}."
    named = listed([phrase(region, verdict) for region in verdict.rests_on if is_named(region)])
    including = f", including {named}" if named else ""
    others = "other animals" if verdict.boxes else "what is in other boxes"
    starts = {
        "other_animals": f"The score depends on {others}{_in_brackets(named)}{also}.",
        "part": f"The score depends on the animal{including}.",
        "animal": "The score depends on the animal.",
        "box": f"The score depends on its box{including}. {_of_the_box(verdict)}",
        "surround": f"The score depends on the strip around its box{also}.",
    }
    return f"{starts[verdict.code]} {_of_the_arena(verdict, result)}"


def as_well_as_on_the_target(verdict: Verdict) -> str:
    if not any(finding.kind == "target" and finding.status == "lowers" for finding in verdict.findings):
        return ""
    return ", as well as on the animal" if is_of_an_animal(verdict) else ", as well as on its box"


def _in_brackets(text: str) -> str:
    return f" ({text})" if text else ""


def _of_the_box(verdict: Verdict) -> str:
    if verdict.boxes:
        return "Too often the animal had no clear outline, so it could not be told from the floor in the box."
    return "This run does not show that the box contains an animal. A new run of the method regions tests that."


def _of_the_arena(verdict: Verdict, result: Statistics) -> str:
    arena = "the arena" if is_of_an_animal(verdict) else "the arena outside the box"
    if verdict.arena == "ruled_out":
        return f"We hid each part of {arena} in turn. {_none_changed(result)}{_of_the_light(verdict)}"
    if verdict.code in ("part", "animal"):
        shown = [move.region for move in verdict.moves if _is_small_but_sure(move, relevant_confidence(result))]
        rest = "The arena may have a smaller effect too."
        if shown:
            rest = f"It also depends a little on {_causes(shown, verdict)}."
        return f"{rest}{_of_the_light(verdict)}"
    if keeps_the_arena(result):
        return "This run cannot test the arena, because it filled the hidden patches with the empty arena."
    changing = {each.region for each in verdict.findings if each.kind == "arena" and each.status in CHANGES}
    if changing and SURROUND not in changing:
        return "Hiding most of the arena changes it too. The detector may use the arena, or be upset by a blank frame."
    if arena_ruled_out(result, verdict.findings, SURROUND, *result.wholes):
        hidden = "We hid each part of the arena outside the strip around the box, one at a time."
        return f"{hidden} {_none_changed(result)}{_of_the_light(verdict)}"
    return "This run cannot tell whether the arena matters too."


def _of_the_light(verdict: Verdict) -> str:
    """Nothing hides the light or the floor's own colour, so a verdict that clears the arena says if they matter."""
    if verdict.light and verdict.light.status in CHANGES:
        return " But the score changes with the light, so the detector may use the light or the floor's colour."
    return ""


def _is_small_but_sure(move: Finding, relevant: float) -> bool:
    return (
        move.status == "unclear"
        and move.effect is not None
        and move.effect.mean >= relevant
        and (move.effect.low or 0) > 0
    )
