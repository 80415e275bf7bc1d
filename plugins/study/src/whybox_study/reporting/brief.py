"""The verdicts of all classes in one sentence and a few numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from whybox.questions import Number
from whybox.text import some_of
from whybox_study.regions.results import OTHER_ARENA, WHOLES
from whybox_study.reporting.phrases import is_of_an_animal
from whybox_study.reporting.verdicts import Code, Verdict
from whybox_study.statistics import text_tables
from whybox_study.statistics.readings import UNSCORED
from whybox_study.statistics.region_readings import NO_ANIMAL
from whybox_study.statistics.result import GroupMean, Statistics

_MOST_CLASSES = 6
"""That get numbers beside the answer. The details have all."""
_PROBLEMS: dict[Code, str] = {
    "no_animal": "Not always for {}: many of the boxes contain no animal.",
    "arena": "For {}, the score depends on the arena.",
    "outside_box": "For {}, the score depends on something away from the box.",
    "other_animals": "For {}, the score depends on what is in other boxes.",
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


def in_a_sentence(verdicts: Sequence[Verdict]) -> str:
    """The problems come first."""
    classes: dict[str, list[str]] = {form: [] for form in _SENTENCES.values()}
    for verdict in verdicts:
        classes[_SENTENCES[verdict.code]].append(f"“{verdict.class_name}”")
    return " ".join(form.format(some_of(names)) for form, names in classes.items() if names)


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
    yield from (number for its in of_classes for number in its[1:])


def _numbers_of(verdict: Verdict, result: Statistics) -> Iterator[Number]:
    def number(words: str, row: GroupMean, *, is_share: bool = False) -> Number:
        return Number(
            f"{words} ({verdict.class_name})", row.mean, row.low, row.high, "percent" if is_share else "plain"
        )

    empty = verdict.boxes and number("Boxes with no animal", verdict.boxes.means[NO_ANIMAL], is_share=True)
    if empty and verdict.code == "no_animal":
        yield empty
    target = "the animal" if is_of_an_animal(verdict) else "the box"
    kinds = [("target", target), ("arena", "the arena")]
    for kind, words in kinds[::-1] if verdict.arena == "matters" else kinds:
        found = [it for it in verdict.findings if it.kind == kind and it.effect and it.effect.measure != UNSCORED]
        chosen = [it for it in found if it.region == WHOLES[kind]] or found
        if chosen and (row := max(chosen, key=lambda finding: finding.size).effect):
            if result.main != "lost":
                words = f"the most important patch of {words}"
            elif chosen[0].region != WHOLES[kind] and len(found) + (kind == "arena") > 1:
                words = f"the most important part of {words}"
            yield number(f"Fall in score when {words} is hidden", row)
    for move in verdict.moves:
        if move.region == OTHER_ARENA and move.effect:
            yield number("Fall in score when the animal is moved into another video's arena", move.effect)
    if empty and verdict.code != "no_animal":
        yield empty


def limits(result: Statistics) -> Iterator[str]:
    yield (
        f"The test used {text_tables.size(result)}. The score is said to depend on a region if hiding that region "
        f"changes it by {result.relevant:g} or more on average. A smaller effect, or an effect in a few events, may "
        "still exist."
    )
    yield (
        "The verdict does not show that the detections have the right class (question 2), or that the detector works "
        "in other light (question 3)."
    )
