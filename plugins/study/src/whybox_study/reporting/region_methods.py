"""What the methods paragraph says of the regions method and of the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from whybox.text import counted, listed
from whybox_study.presence.recordings import SAMPLE
from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.regions.results import FRAME, OTHER_ANIMAL, OTHER_ARENA, OTHER_PLACE, PASTED_BACK
from whybox_study.reporting.phrases import region_words
from whybox_study.reporting.verdicts import relevant_confidence
from whybox_study.statistics.measurements import measures_change
from whybox_study.statistics.region_readings import BY_ARENA, BY_CONTRAST, BY_USER, NO_ANIMAL, UNSURE
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.text_tables import size

_AS_ZERO = {"score_type": "confidence", "identity_mode": "redetect"}
_EVIDENCE = {
    BY_USER: "from labels, keypoints, outlines or inspection",
    BY_ARENA: f"from its difference to the empty arena, which was given or made from up to {SAMPLE} frames",
    BY_CONTRAST: "from its contrast with the floor around it",
}
_MOVES = {
    OTHER_PLACE: "pasted it on the opposite side and in the middle of its arena",
    OTHER_ARENA: "pasted it into another video's arena",
    OTHER_ANIMAL: "put an animal of another class in its place",
}


def hiding(result: Statistics, earlier: Sequence[Statistics], filling: str) -> Iterator[str]:
    """What a regions run did. The `earlier` runs are described already, and `filling` is its baseline in brackets."""
    if any(other.regions == result.regions and other.main == "lost" for other in earlier):
        yield f"We repeated the hiding of regions for {size(result)}{filling}."
        return
    yield from _finding(result)
    regions = [region_words(name, is_animal=NO_ANIMAL in result.measures) for name in result.regions]
    yield f"Each frame was divided into {listed(regions)}."
    yield f"We hid each region in turn{filling}, and measured the fall in score, as in occlusion analysis."
    if "control" in result.measures:
        yield "Where there was room, we hid an equal area of bare floor as a control."
    if "shapley" in result.measures:
        yield "We also computed exact Shapley values over the regions."
    if "lighter" in result.measures:
        yield f"Each event was also scored with the light of the whole frame changed by {LIGHT_STEP} grey levels."
    settings = result.run.config.get("method_config", {})
    if settings.get("lost_as_zero") and settings["score"].items() >= _AS_ZERO.items():
        yield "A detection that disappeared counted as a score of 0."
    yield from _moving(result)


def _finding(result: Statistics) -> Iterator[str]:
    if NO_ANIMAL not in result.measures:
        yield "We did not test whether the detector's box contained an animal."
        return
    rows = [row for row in result.events if row.region == FRAME and row.value]
    counts = Counter(row.measure for row in rows)
    used = [f"{words} ({counted(counts[measure], 'event')})" for measure, words in _EVIDENCE.items() if counts[measure]]
    yield f"Whether each box contained an animal was judged without the detector, {listed(used)}."
    yield (
        f"Boxes without an animal (n = {counts[NO_ANIMAL]}) were counted, and left out of the effects of hiding and "
        f"moving; undecided boxes (n = {counts[UNSURE]}) were kept."
    )


def _moving(result: Statistics) -> Iterator[str]:
    if moves := [words for measure, words in _MOVES.items() if measure in result.measures]:
        yield f"We cut the animal out, {listed(moves)}, and detected again."
        yield (
            "Each result was compared with the animal pasted back alone in its own place; an animal that was not "
            "detected counted as a score of 0."
        )


def decision(result: Statistics) -> Iterator[str]:
    """When a region was taken to change the score. It follows the sentences on intervals."""
    if measures_change(result.run):
        effect = "effect" if result.main == "lost" else "largest patch effect"
        control = ", also after subtracting any control" if result.main == "lost" else ""
        yield (
            f"A region was taken to change the score if its mean {effect} was at least {result.relevant:g} and the "
            f"interval excluded 0{control}; and not to do so if the interval lay within ±{result.relevant:g}."
        )
    if PASTED_BACK in result.measures:
        least = relevant_confidence(result)
        yield (
            f"A move was taken to lower the score if the interval lay above {least:g}, or if it lay above 0 and "
            f"the mean was at least {2 * least:g}."
        )
