"""The sentences under a verdict: what the boxes hold, and what hiding and moving did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from whybox.errors import Message, Remedy
from whybox.text import counted, listed, some_of
from whybox_study.regions import results
from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.reporting.boxes import MANY_BOXES, Boxes
from whybox_study.reporting.findings import CHANGES, COLOUR, FLOOR_LOOKS, Finding
from whybox_study.reporting.phrases import change, is_of_an_animal, negated, percents, phrase
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.readings import UNSCORED
from whybox_study.statistics.region_readings import NO_ANIMAL
from whybox_study.statistics.result import GroupMean, Statistics
from whybox_study.statistics.summaries import group_by
from whybox_study.statistics.text_tables import number, span

_MOVES = {
    results.PASTED_BACK: "Cutting the animal out and pasting it back in the same place, without the other animals,",
    results.OTHER_PLACE: "Moving it from there to another place",
    results.MIDDLE: "Moving it to the middle of the arena",
    results.OTHER_ARENA: "Moving it into another video's arena",
}
ANSWER_BOXES = Remedy(
    "`whybox regions animals` shows these boxes. Answer yes or no with `whybox regions answer`, and run again.",
    action="answer_boxes",
)


def evidence(verdict: Verdict, result: Statistics) -> list[str]:
    """What the boxes hold, and then what the regions, the moves and the light did."""
    present = [finding for finding in verdict.findings if finding.status != "absent"]
    if verdict.reason == "not_measured":
        return [_share(finding, present[0], verdict) for finding in present if "share" in finding.measures]
    sentences = list(_of_boxes(verdict.boxes, result)) if verdict.boxes else []
    sentences += _of_regions(present, verdict, result)
    for move in verdict.moves:
        is_harmless_floor = move.region in FLOOR_LOOKS and move.status == "no_effect"
        if move.effect and not is_harmless_floor:
            sentences.append(_of_move(move, move.effect))
    sentences += _of_the_light(verdict)
    sentences += _of_outlying_videos(verdict, result)
    return sentences


def _of_regions(findings: Sequence[Finding], verdict: Verdict, result: Statistics) -> Iterator[str]:
    """A sentence for each region, those that change the score first, and one for all that are shown not to."""
    shown = [each for each in findings if each.region not in result.wholes or _adds_to_its_parts(each, findings)]
    shown.sort(key=lambda finding: finding.status not in CHANGES)
    without_effect = []
    for finding in shown:
        if finding.status == "no_effect":
            without_effect.append(phrase(finding.region, verdict))
        else:
            yield _of_region(finding, verdict, result)
    if without_effect:
        yield (
            f"{_hiding(listed(without_effect, 'or'), result)} changes the score by less than {result.relevant:g} on "
            f"average. The whole 95% interval is below that size."
        )


def _of_the_light(verdict: Verdict) -> Iterator[str]:
    light = verdict.light
    if light and light.effect and light.status in CHANGES:
        how = "lighter, darker or tinted" if light.effect.measure == UNSCORED else light.effect.measure
        yield (
            f"Making the frame {how} by {LIGHT_STEP} of 255 grey levels {change(light.effect)}. Check that you did not "
            "film the classes under different light."
        )


def _of_outlying_videos(verdict: Verdict, result: Statistics) -> Iterator[str]:
    outliers = [row for row in result.videos if row.stands_out and row.class_name == verdict.class_name]
    for region, rows in group_by(outliers, lambda row: row.region).items():
        if region in result.regions:
            videos = some_of([row.video for row in rows])
            verb = "differ" if len(rows) > 1 else "differs"
            yield f"For {phrase(region, verdict)}, this may not be true of {videos}, which {verb} from the rest."


def _of_boxes(boxes: Boxes, result: Statistics) -> Iterator[str]:
    total = len(boxes.events)
    held = total - len(boxes.empty) - len(boxes.unsure)
    yield f"An animal was found, without the detector, in {held} of {counted(total, 'event')}."
    if boxes.empty:
        share = boxes.means[NO_ANIMAL]
        rest = " The numbers below are of the other events." if len(boxes.empty) < total else ""
        yield (
            f"In {counted(len(boxes.empty), 'event')} the box contains no animal. That is {share.mean:.0%} as a mean "
            f"over {result.unit}s{percents(share)}. {_where_empty(boxes)}{rest}"
        )
    if boxes.share(NO_ANIMAL) >= MANY_BOXES:
        remedy = Remedy("If the pictures show one, say so with `whybox regions answer`.", action="correct_boxes")
        yield Message("An animal that never moves may be taken for floor.", remedy)
    if boxes.unsure:
        yield Message(
            f"whybox cannot tell whether the box contains an animal in {some_of(boxes.unsure)}.", ANSWER_BOXES
        )
    if boxes.no_outline:
        events = counted(len(boxes.no_outline), "event")
        yield f"In {events} the animal has no clear outline, so its whole box was hidden."
    if boxes.by_contrast:
        yield (
            f"In {counted(len(boxes.by_contrast), 'event')} there was no empty arena to compare with, so the box was "
            "judged by contrast alone. A spot on the floor would look like an animal, so check the pictures."
        )
    if boxes.doubtful and abs(boxes.doubtful.mean) >= result.relevant:
        yield f"Hiding only the parts that are faint or never move {change(boxes.doubtful)}."


def _where_empty(boxes: Boxes) -> str:
    fullest = list(boxes.places.items())[:3]
    rest = len(boxes.empty) - sum(count for _, count in fullest)
    parts = [f"{count} {place}" for place, count in fullest]
    if rest:
        parts.append(f"{rest} elsewhere")
    return f"In the frame, these boxes lie as follows: {listed(parts)}."


def _of_move(move: Finding, effect: GroupMean) -> str:
    if move.region == results.OTHER_ANIMAL:
        gained = change(negated(effect), "new animal's score for this class")
        return f"Putting an animal of another class in its place {gained}."
    if move.region == results.OTHER_LIGHT:
        return f"Lighting the frame like the most different frame of its video {change(effect)}."
    if move.region in FLOOR_LOOKS:
        brightness = "lighter" if "lighter" in effect.measure else "darker"
        way = "grey" if move.region == COLOUR else brightness
        return f"Making the floor {way}, whether or not the animal changes with it, {change(effect)} or more."
    return f"{_MOVES[move.region]} {change(effect)}."


def _adds_to_its_parts(whole: Finding, findings: Sequence[Finding]) -> bool:
    parts = {part.status for part in findings if part.kind == whole.kind and part is not whole}
    if whole.status in CHANGES:
        return parts.isdisjoint(CHANGES)
    return whole.status == "unclear" and parts == {"no_effect"}


def _share(finding: Finding, target: Finding, verdict: Verdict) -> str:
    share = finding.measures["share"]
    area = finding.measures["area"]
    where = phrase(finding.region, verdict)
    fewer = target.effect and share.n_events < target.effect.n_events
    start = f"In the {counted(share.n_events, 'event')} with that region, " if fewer else ""
    return (
        f"{start}{share.mean:.0%} of the map{percents(share)} lies on {where}, which has {area.mean:.0%} of the area."
    )


def _hiding(what: str, result: Statistics) -> str:
    return f"Hiding {what}" if result.main == "lost" else f"Hiding the most important patch of {what}"


def _of_region(finding: Finding, verdict: Verdict, result: Statistics) -> str:
    effect = finding.effect
    rows = finding.measures
    name = phrase(finding.region, verdict)
    if effect is None:
        why = "Hiding it changed no pixel" if result.main == "lost" else "The map does not cover it"
        return f"{name[0].upper()}{name[1:]} was not tested. {why}."
    start = f"{_hiding(name, result)} {change(effect)}"
    match finding.status:
        case "too_few":
            too_few = "" if verdict.reason == "too_few" else ", too few for an interval"
            control = _of_control(finding) if abs(effect.mean) >= result.relevant else ""
            return f"{start} in {counted(effect.n_animals, result.unit)}{too_few}.{control}"
        case "in_combination":
            shapley = f"{number(rows['shapley'].mean)} (95% interval {span(rows['shapley'])})"
            return f"{start}. But it matters when other regions are hidden too: its Shapley value is {shapley}."
        case "untested":
            return f"{start}, but the map covers only {rows['covered'].mean:.0%} of it."
        case "like_floor":
            return f"{start}. That is not clearly different from hiding bare floor.{_of_control(finding)}"
        case "unclear":
            return f"{start}. So the change may be smaller or larger than {result.relevant:g}."
    return f"{start}.{_of_control(finding)}{_cautions(finding, verdict)}"


def _of_control(finding: Finding) -> str:
    if "control" not in finding.measures:
        return ""
    return f" Hiding an equal area of bare floor {change(finding.measures['control'], with_interval=False)}."


def _cautions(finding: Finding, verdict: Verdict) -> str:
    """Why a region that changes the score may still not be a cue. Each sentence begins with a space."""
    rows = finding.measures
    text = ""
    if "bare" in rows and "control" not in rows:
        text += f" Hiding only its bare floor, without any spots, {change(rows['bare'])}."
    if finding.region == results.SURROUND:
        if not is_of_an_animal(verdict):
            text += " The strip may contain legs or wing tips."
        text += " Hiding the strip draws a new edge, and that edge may be the cause."
    elif finding.kind == "arena" and "control" not in rows and "bare" not in rows:
        text += " There was no control, so the baseline itself may be the cause. Repeat with another baseline."
    return text
