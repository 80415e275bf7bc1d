"""A detector whose score rests on small marks and on nothing else, beside a body that stands out more than they do."""

import numpy as np

import whybox
from support import toy
from whybox.dense import Candidates

BOX = (32, 24, 80, 72)
MARKS = {"head": (32, 24, 40, 32), "tail": (72, 64, 80, 72), "wing": (72, 24, 80, 32), "lamp": (136, 104, 144, 112)}
BODY = (48, 32, 64, 64)
SHADES = {"dark": (200, 80, 10), "bright": (30, 170, 250)}
"""Of the floor, the marks and the body."""


def window(rect):
    return slice(rect[1], rect[3]), slice(rect[0], rect[2])


def scene(animal="dark"):
    floor, mark, body = SHADES[animal]
    frame = np.full((120, 156, 3), floor, np.uint8)
    frame[window(BODY)] = body
    for rect in MARKS.values():
        frame[window(rect)] = mark
    return frame


def mask(*names):
    found = np.zeros(scene().shape[:2], bool)
    for name in names:
        found[window(MARKS[name])] = True
    return found


def rule(combine, names, animal="dark"):
    """From a frame to its score: `min` needs all the marks, and `max` any of them."""
    floor, mark, _ = SHADES[animal]

    def score(frame):
        strengths = [(frame[window(MARKS[name])].mean() - floor) / (mark - floor) for name in names]
        return 0.9 * float(np.clip(combine(strengths), 0, 1)) ** 2

    return score


class Marks(toy.Paint):
    def __init__(self, score):
        super().__init__(boxes=[BOX])
        self.score = score

    def all_candidates(self, frame):
        return Candidates(np.arange(1), self.boxes, self._values(np.ones(1), np.array([[self.score(frame), 0]])))


def load(score, *, black_box=False):
    if black_box:
        return whybox.load_model(lambda frame: [(*BOX, score(frame))], class_names=["animal"])
    return toy.live(Marks(score))
