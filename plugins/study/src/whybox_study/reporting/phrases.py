"""Names and numbers as the verdict's sentences have them."""

from __future__ import annotations

from whybox_study.regions import results
from whybox_study.reporting.findings import BRIGHTNESS, COLOUR
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.readings import UNSCORED
from whybox_study.statistics.result import GroupMean
from whybox_study.statistics.text_tables import number, span

_OF_AN_ANIMAL = {
    results.TARGET: "the animal",
    results.REST_OF_TARGET: "the rest of the animal",
    results.WHOLES["target"]: "the whole animal",
    results.OTHERS: "the other animals",
    results.REST_OF_OTHERS: "the rest of the other animals",
    results.WHOLES["others"]: "all the other animals",
    results.FLOOR_IN_BOX: "the floor inside the box",
    results.SURROUND: "the strip around the box",
    results.BACKGROUND: "the rest of the arena",
    results.WHOLES["arena"]: "everything but the animals",
}
_OF_A_BOX = {
    **_OF_AN_ANIMAL,
    results.TARGET: "the box",
    results.REST_OF_TARGET: "the rest of the box",
    results.WHOLES["target"]: "the whole box",
    results.OTHERS: "the other boxes",
    results.REST_OF_OTHERS: "the rest of the other boxes",
    results.WHOLES["others"]: "all the other boxes",
    results.WHOLES["arena"]: "everything but the boxes",
}
MOVES = {
    results.PASTED_BACK: "what is around the animal",
    results.OTHER_PLACE: "the animal's place",
    results.MIDDLE: "the animal's place",
    results.OTHER_ARENA: "which arena the animal is in",
    results.OTHER_ANIMAL: "which arena the animal is in",
    results.OTHER_LIGHT: "the light",
    BRIGHTNESS: "the floor's brightness",
    COLOUR: "the floor's colour",
}
"""What the score depends on, if a move changes it."""


def is_of_an_animal(verdict: Verdict) -> bool:
    """Whether the target was an animal that was found, and not just the detector's box."""
    return verdict.boxes is not None and verdict.code != "box" and not verdict.boxes.mostly_unknown


def phrase(region: str, verdict: Verdict) -> str:
    """What a sentence calls the region. A user's own name goes into quotes."""
    return region_words(region, is_animal=is_of_an_animal(verdict))


def region_words(region: str, *, is_animal: bool) -> str:
    """`is_animal` says that the animal was found, so that the target is more than the detector's box."""
    phrases = _OF_AN_ANIMAL if is_animal else _OF_A_BOX
    return phrases.get(region, f"“{region}”")


def is_named(region: str) -> bool:
    """Whether it is a region that the user has named."""
    return region not in _OF_AN_ANIMAL


def percents(row: GroupMean) -> str:
    """The interval of a share, to follow its mean."""
    if row.low is None or row.high is None:
        return ""
    return f" (95% interval {row.low:.0%} to {row.high:.0%})"


def change(row: GroupMean, what: str = "score", *, with_interval: bool = True) -> str:
    """A loss of score, in words that need no minus sign."""
    if row.measure == UNSCORED:
        return f"makes the detection disappear in {row.mean:.0%} of the events{percents(row)}"
    size = number(abs(row.mean))
    if float(size) == 0:
        verb = "changes"
    elif row.mean > 0:
        verb = "lowers"
    else:
        verb = "raises"
        row = negated(row)
    text = f"{verb} the {what} by {size}"
    if with_interval and span(row):
        text += f" (95% interval {span(row)})"
    return text


def negated(row: GroupMean) -> GroupMean:
    if row.low is None or row.high is None:
        return row._replace(mean=-row.mean)
    return row._replace(mean=-row.mean, low=-row.high, high=-row.low)
