"""The verdicts of all classes in one sentence and a few numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from whybox.questions import Number
from whybox.text import some_of
from whybox_study.regions.results import BACKGROUND, EMPTY_BOX, OTHER_ARENA, TARGET, WHOLES
from whybox_study.reporting.findings import CHANGES
from whybox_study.reporting.phrases import MOVES, phrase
from whybox_study.reporting.sentences import as_well_as_on_the_target
from whybox_study.reporting.verdicts import Code, Verdict
from whybox_study.statistics import text_tables
from whybox_study.statistics.readings import UNSCORED
from whybox_study.statistics.region_readings import NO_ANIMAL
from whybox_study.statistics.result import GroupMean, Statistics
from whybox_study.statistics.run_choice import stored_model
from whybox_study.statistics.summaries import mean_scores

_MOST_CLASSES = 6
"""That get numbers beside the answer. The details have all."""
_WHOLES = ((WHOLES["target"], TARGET), (WHOLES["arena"], BACKGROUND))
"""The region that stands for the animal, and that for the arena. The first that a run has is taken."""
_PROBLEMS: dict[Code, str] = {
    "no_animal": "Not always for {}: many of the boxes contain no animal.",
    "arena": "For {}, the score depends on the arena.",
    "outside_box": "For {}, the score depends on something away from the box.",
    "other_animals": "For {}, the score depends on other animals, or on what is in other boxes.",
    "surround": "For {}, the score depends on the strip around the box.",
}
_YES = "Yes for {}: the score depends on the animal."
_SENTENCES: dict[Code, str] = {
    **_PROBLEMS,
    "animal": _YES,
    "part": _YES,
    "box": "For {}, the score depends on the box, but this test did not show that it depends on the animal in it.",
    "cannot_tell": "There is no verdict for {}.",
}


def in_a_sentence(verdicts: Sequence[Verdict], result: Statistics) -> str:
    """The problems come first."""
    classes: dict[str, list[str]] = {}
    order = list(_SENTENCES)
    for verdict in sorted(verdicts, key=lambda verdict: order.index(verdict.code)):
        classes.setdefault(_form_of(verdict), []).append(f"“{verdict.class_name}”")
    sentences = [form.format(some_of(names)) for form, names in classes.items()]
    if any(verdict.light and verdict.light.status in CHANGES for verdict in verdicts):
        sentences.append("The score also changes with the light.")
    if not result.is_sample:
        sentences.append("The events were not drawn at random, so this says nothing of other detections.")
    elif result.run.unfinished or result.drawn_but_not_run:
        sentences.insert(0, "This answer is not final, because some of the drawn events have not been tested.")
    return " ".join(sentences)


def _form_of(verdict: Verdict) -> str:
    """A cue outside the animal must not read as the only one."""
    form = _SENTENCES[verdict.code]
    if verdict.code not in _PROBLEMS or verdict.code == "no_animal":
        return form
    return f"{form.removesuffix('.')}{as_well_as_on_the_target(verdict)}."


def is_complete(verdicts: Sequence[Verdict], result: Statistics) -> bool:
    """Events that were chosen by hand, or a run that was stopped, do not answer for the study."""
    is_whole = result.is_sample and not result.run.unfinished and not result.drawn_but_not_run
    return is_whole and all(verdict.code not in ("box", "cannot_tell") for verdict in verdicts)


def shows_a_problem(verdicts: Sequence[Verdict]) -> bool:
    return any(verdict.code in _PROBLEMS for verdict in verdicts)


def numbers(verdicts: Sequence[Verdict], result: Statistics) -> Iterator[Number]:
    """The number that decides each class's verdict comes first."""
    of_classes = [list(_numbers_of(verdict, result)) for verdict in verdicts[:_MOST_CLASSES]]
    yield from (its[0] for its in of_classes if its)
    scores = mean_scores(result.events)
    for verdict, its in zip(verdicts, of_classes, strict=False):
        if its:
            yield from its[1:]
            yield Number(f"Mean score with nothing hidden ({verdict.class_name})", scores[verdict.class_name])


def _numbers_of(verdict: Verdict, result: Statistics) -> Iterator[Number]:
    def number(words: str, row: GroupMean) -> Number:
        is_share = row.measure in (NO_ANIMAL, UNSCORED)
        return Number(
            f"{words} ({verdict.class_name})", row.mean, row.low, row.high, "percent" if is_share else "plain"
        )

    shown = {}
    if verdict.boxes:
        shown[EMPTY_BOX] = number("Boxes with no animal", verdict.boxes.means[NO_ANIMAL])
    deciding = verdict.rests_on[:1] if verdict.code in _PROBLEMS else []
    regions = {finding.region for finding in verdict.findings}
    wholes = [next((name for name in names if name in regions), "") for names in _WHOLES]
    for finding in verdict.findings:
        if finding.effect and finding.region in (*deciding, *wholes):
            what = phrase(finding.region, verdict)
            what = what if result.main == "lost" else f"the most important patch of {what}"
            measure = "Detections lost" if finding.effect.measure == UNSCORED else "Fall in score"
            shown[finding.region] = number(f"{measure} when we hide {what}", finding.effect)
    for move in verdict.moves:
        if move.effect and move.region == OTHER_ARENA:
            shown[move.region] = number("Fall in score when we move the animal into another arena", move.effect)
        elif move.effect and move.region in deciding:
            shown[move.region] = number(f"Fall in score when we change {MOVES[move.region]}", move.effect)
    light = verdict.light
    if light and light.effect and light.status in CHANGES and light.effect.measure != UNSCORED:
        shown[light.region] = number(f"Fall in score when we make the frame {light.effect.measure}", light.effect)
    return (shown[name] for name in dict.fromkeys([*deciding, *wholes, *shown]) if name in shown)


def limits(result: Statistics) -> Iterator[str]:
    known = (stored_model(result.run).get("class_names") or {}).values()
    if untested := [f"“{name}”" for name in known if name not in result.classes]:
        yield f"No detection of {some_of(untested)} was tested. The verdict is only for the other classes."
    yield (
        f"The test used {text_tables.size(result)}. The score is said to depend on a region if hiding that region "
        f"changes it by {result.relevant:g} or more on average. A smaller effect, or an effect in a few events, may "
        "still exist."
    )
    yield (
        "The verdict does not show that the detections have the right class (question 2), or that the detector works "
        "in other light (question 3)."
    )
