"""How often the 95% intervals of `whybox evaluate` hold the true figure, in simulated studies.

    python benchmarks/evaluation_intervals.py [STUDIES]

Each animal has 5 to 35 images with two labels, and a difficulty of its own, which sets how often a label is found,
how well its box fits, and how many false boxes there are. The true figures are those of 10,000 animals. The second
model of a comparison is a little worse, and shares half of the variance in difficulty with the first. A group
of animals on which the detector is a little worse is made in the same way. A third of the labels are of the class pair.
"""

import sys

import numpy as np

from whybox.progress import silent
from whybox_evaluation.conventions import CONVENTIONS
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.intervals import FIGURES, Jackknife, figures_of
from whybox_evaluation.scores import Scoring

SKILLS = {"fair": 1.5, "good": 3.5}
"""The log odds that a label of an average animal is found."""
SIDE = 100.0
CLASSES = (None, "solo", "pair")


def study(animals, skill, random):
    """The scorings of two models, and the animal of each image."""
    animal_of = np.repeat(np.arange(animals), random.integers(5, 36, animals))
    image = np.repeat(np.arange(len(animal_of)), 2)
    share_of_class = random.beta(2, 4, animals)[animal_of[image]]
    xywh = np.tile([[0, 0, SIDE, SIDE], [3 * SIDE, 0, SIDE, SIDE]], (len(animal_of), 1))
    truth = Boxes(image, (random.random(len(image)) < share_of_class).astype(int), xywh, np.ones_like(image))
    dataset = Dataset([""] * len(animal_of), [None] * len(animal_of), truth, {0: "solo", 1: "pair"}, True)
    shared = random.normal(size=animals)
    scorings = []
    for own_skill in (skill, skill - 0.5):
        difficulty = (shared + random.normal(size=animals)) / np.sqrt(2)
        found = predictions(truth, own_skill - difficulty[animal_of[image]], random)
        scorings.append(Scoring(dataset, found, CONVENTIONS["all-point"]))
    return scorings, animal_of


def predictions(truth, ease, random):
    chance = 1 / (1 + np.exp(-ease))
    true = np.flatnonzero(random.random(len(ease)) < chance)
    false = np.flatnonzero(random.random(len(ease)) > chance)
    rows = np.concatenate([true, false])
    xywh = truth.xywh[rows]
    xywh[:, :2] += random.normal(size=(len(rows), 2)) * 0.1 * SIDE * np.exp(-0.2 * ease[rows, None])
    xywh[len(true) :, 1] += 3 * SIDE
    score = np.concatenate([random.beta(5, 2, len(true)), random.beta(2, 3, len(false))])
    return Boxes(truth.image[rows], truth.class_id[rows], xywh, np.ones_like(rows), score=score)


def holds(intervals, true):
    """1 or 0 for each figure, and NaN if it has no interval."""
    return [
        ends[0] <= value <= ends[1] if ends else np.nan for ends, value in zip(intervals.values(), true, strict=True)
    ]


def true_figures(skill, random):
    """Of both models."""
    scorings, animal_of = study(10_000, skill, random)
    return [figures_of(scoring, np.ones_like(animal_of)) for scoring in scorings]


def one_study(animals, skill, first, second, random):
    """Whether each kind of interval holds its true figures. The first group has one model, the second the other."""
    scorings, animal_of = study(2 * animals, skill, random)
    in_first = animal_of < animals
    ours, theirs = (Jackknife(scoring, animal_of, silent, in_first) for scoring in scorings)
    other_group = Jackknife(scorings[1], animal_of, silent, ~in_first)
    held = {}
    for row, name in enumerate(CLASSES):
        of = name or "all"
        held["a figure", of] = holds(ours.intervals(name), first[row])
        held["a difference of models", of] = holds(ours.differences(theirs, name), first[row] - second[row])
        held["a difference of groups", of] = holds(ours.differences(other_group, name), first[row] - second[row])
    return held


def main(studies):
    random = np.random.default_rng(0)
    for name, skill in SKILLS.items():
        first, second = true_figures(skill, random)
        print(f"A {name} detector:", dict(zip(FIGURES, first[0].round(2).tolist(), strict=True)))
        for animals in (5, 10, 30):
            results = [one_study(animals, skill, first, second, random) for _ in range(studies)]
            for kind, of in sorted(results[0]):
                held = np.array([result[kind, of] for result in results], float)
                given = f"{1 - np.isnan(held).mean():.0%} have one"
                print(f"  {animals} animals, {kind}, {of}: {np.nanmean(held, 0).round(3)}; {given}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
