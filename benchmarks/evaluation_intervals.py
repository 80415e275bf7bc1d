"""How often the 95% intervals of `whybox evaluate` hold the true figure, in simulated studies.

    python benchmarks/evaluation_intervals.py [STUDIES]

Each animal has 5 to 35 images with two labels, and a difficulty of its own, which sets how often a label is found,
how well its box fits, and how many false boxes there are. The true figures are those of 10,000 animals. The second
model of a comparison is a little worse, and shares half of the variance in difficulty with the first.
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
    return [ends[0] <= value <= ends[1] for ends, value in zip(map(intervals.get, FIGURES), true, strict=True)]


def main(studies):
    random = np.random.default_rng(0)
    for name, skill in SKILLS.items():
        scorings, animal_of = study(10_000, skill, random)
        first, second = (figures_of(scoring, np.ones_like(animal_of))[0] for scoring in scorings)
        print(f"A {name} detector:", dict(zip(FIGURES, first.round(2).tolist(), strict=True)))
        for animals in (5, 10, 30):
            single, paired = [], []
            for _ in range(studies):
                scorings, animal_of = study(animals, skill, random)
                ours, theirs = (Jackknife(scoring, animal_of, silent) for scoring in scorings)
                single.append(holds(ours.intervals(), first))
                paired.append(holds(ours.differences(theirs), first - second))
            print(f"  {animals} animals: figures {np.mean(single, 0).round(3)}, ", end="")
            print(f"differences {np.mean(paired, 0).round(3)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
