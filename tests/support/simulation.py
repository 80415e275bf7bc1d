"""Studies with a known truth, whose frames are correlated within an animal, through the tables of `stats`."""

import numpy as np

from whybox.study import inference
from whybox_study.statistics import comparisons as comparing
from whybox_study.statistics import summaries
from whybox_study.statistics.result import EventValue

TRUTH = 0.2
DRAWS = 399
"""Permutations of a test in a simulation. Fewer draws cost a little power, and raise no more false alarms."""
SHAPES = ("normal", "skewed, unequal", "very skewed, unequal")
"""An animal has 10 frames or, if `unequal`, from 1 to 30. Its level is normal, exponential, or log-normal with σ 1."""


def animal(rng, shape, scale=1.0):
    """Its frames have the mean TRUTH, and follow each other with a correlation of 0.8."""
    frames = min(rng.geometric(0.1), 30) if "unequal" in shape else 10
    noise = rng.normal(size=frames)
    for place in range(1, frames):
        noise[place] = 0.8 * noise[place - 1] + 0.6 * noise[place]
    if "very skewed" in shape:
        values = TRUTH * np.exp(rng.normal() - 0.5) * np.exp(0.3 * noise - 0.045)
    elif "skewed" in shape:
        values = rng.exponential(TRUTH) * np.exp(0.3 * noise - 0.045)
    else:
        values = rng.normal(TRUTH, 0.08) + 0.06 * noise
    return TRUTH + scale * (values - TRUTH)


def events(animals, group="", class_name="song", measure="lost", region="wing"):
    return [
        EventValue("", "", name, 0, None, None, name, group, class_name, 1.0, region, measure, value)
        for name, values in ((f"{group}{place}", values) for place, values in enumerate(animals))
        for value in values.tolist()
    ]


def covers(rng, shape, count):
    rows = events([animal(rng, shape) for _ in range(count)])
    (found,) = summaries.group_means(summaries.animal_means(rows), "excess", "animal", 0)
    return found.low <= TRUTH <= found.high


def marked_as_skewed(rng, shape, count):
    return inference.very_skewed(np.array([animal(rng, shape).mean() for _ in range(count)]))


def covers_by_frames(rng, shape, count):
    """The mistake that `stats` avoids."""
    values = np.concatenate([animal(rng, shape) for _ in range(count)])
    return abs(values.mean() - TRUTH) <= 1.96 * values.std(ddof=1) / len(values) ** 0.5


def _alarm(rng, rows):
    (found,) = comparing.compare(summaries.animal_means(rows), [], "lost", "animal", int(rng.integers(2**31)))
    return found.p_value <= 0.05


def groups_differ(rng, shape, count, scale=1.0):
    """Two groups of `count` with one mean. The second's spread is `scale` times the first's."""
    first, second = ([animal(rng, shape, factor) for _ in range(count)] for factor in (1.0, scale))
    return _alarm(rng, events(first, "wt") + events(second, "mutant"))


def classes_differ(rng, shape, count):
    levels = rng.normal(0, 0.1, count)
    first, second = ([level + animal(rng, shape) for level in levels] for _ in range(2))
    return _alarm(rng, events(first) + events(second, class_name="rest"))


def excess_found(rng, shape, count):
    """The excess over the control has the mean 0. If it is skewed, the sign-flip test's assumption is false."""
    rows = events([animal(rng, shape) - TRUTH for _ in range(count)], measure="excess")
    (found,) = summaries.group_means(summaries.animal_means(rows), "excess", "animal", int(rng.integers(2**31)))
    return found.p_value <= 0.05


def stands_out(rng, shape, count, shift=0.0):
    """Whether any video is pointed out or, with a `shift` in its rim, the one that has it.

    Two regions have the shape, and two an effect that is a tenth of that.
    """
    rows = []
    for region, size in (("rim", 0.1), ("floor", 0.1), ("wing", 1), ("body", 1)):
        extra = [shift * (place == 0 and region == "rim") for place in range(count)]
        rows += events([size * animal(rng, shape) + more for more in extra], region=region)
    found = summaries.video_means(rows, "lost", 0.1)
    return any(row.stands_out for row in (found[:1] if shift else found))


def rate(trial, studies, *arguments, seed=0):
    rng = np.random.default_rng(seed)
    return sum(bool(trial(rng, *arguments)) for _ in range(studies)) / studies
