"""What the methods paragraph says of the regions method and of the verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from whybox_study.regions.floor import LIGHT_STEP
from whybox_study.reporting.wording import listed
from whybox_study.statistics.measuring import measures_change
from whybox_study.statistics.printing import size
from whybox_study.statistics.result import Statistics

_AS_ZERO = {"score_type": "confidence", "identity_mode": "redetect"}


def hiding(result: Statistics, earlier: Sequence[Statistics], facts: str) -> str:
    """What a regions run did. The `earlier` runs are described already, and `facts` names this one in brackets."""
    settings = result.run.config.get("method_config", {})
    if any(it.regions == result.regions and it.main == "lost" for it in earlier):
        return f"We repeated the hiding of regions for {size(result)} {facts}."
    shapley = ", and computed exact Shapley values over the regions" if "shapley" in result.measures else ""
    light = f" We also changed the whole frame's light by {LIGHT_STEP} grey levels." * ("lighter" in result.measures)
    zero = settings.get("lost_as_zero") and settings["score"].items() >= _AS_ZERO.items()
    return (
        f"Each frame was divided into regions ({listed(result.regions)}). We hid each region in turn {facts}, measured "
        f"the score lost, did the same for an equal area of bare floor where there was room{shapley}.{light}"
        + (" A target that was no longer detected counted as a score of 0." if zero else "")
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
