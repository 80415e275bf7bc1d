"""Five planted detectors, written after the verdict's design was fixed and without sight of its rules.

They are a held-out test, so none is tuned to its verdict. Class 1 stands for each world's own behaviour.
"""

import dataclasses
import math

import cv2
import numpy as np

from support.planted import Case, Trained, grey
from support.planted_worlds import Clip

FRAMES = 48
CAGE, TANK = (240, 352), (256, 256)


@dataclasses.dataclass(frozen=True)
class Pose:
    x: float
    y: float
    heading: float
    class_id: int
    box: tuple = ()

    def at(self, along, across=0):
        """The pixel that lies so far ahead of the animal's centre, and so far to its side."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return round(self.x + along * cos - across * sin), round(self.y + along * sin + across * cos)


def roam(rng, shape, margin):
    """A path over the whole floor, with two bouts of the behaviour at random times."""
    phases = rng.uniform(0, 2 * math.pi, 2) + rng.uniform(0.12, 0.26, 2) * np.arange(FRAMES)[:, None]
    middle = np.array(shape[::-1]) / 2
    places = middle + (middle - margin) * np.sin(phases)
    steps = np.gradient(places, axis=0)
    starts = rng.integers(0, 16, 2) + np.array([0, 24])
    return [
        Pose(x, y, math.atan2(dy, dx), int(any(0 <= n - start < 9 for start in starts)))
        for n, ((x, y), (dx, dy)) in enumerate(zip(places, steps, strict=True))
    ]


def oval(image, pose, along, across, axes, colour):
    cv2.ellipse(image, pose.at(along, across), axes, math.degrees(pose.heading), 0, 360, colour, -1, cv2.LINE_AA)


def scatter(rng, shape, colour, spread, count, axes):
    """A floor of chips or pebbles."""
    ground = np.full((*shape, 3), colour, np.uint8)
    for _ in range(count):
        piece = Pose(rng.uniform(0, shape[1]), rng.uniform(0, shape[0]), rng.uniform(0, math.pi), 0)
        oval(ground, piece, 0, 0, axes, (colour * rng.uniform(1 - spread, 1 + spread)).tolist())
    return ground


def walled(ground, colour):
    return cv2.rectangle(ground, (0, 0), (ground.shape[1] - 1, ground.shape[0] - 1), colour, 16)


def with_rodent(ground, pose, coat, axes):
    frame, long = ground.copy(), axes[0]
    tail = [pose.at(-long - step, 4 * math.sin(step / 9 + pose.x / 15)) for step in range(-2, 36, 3)]
    cv2.polylines(frame, [np.array(tail)], False, (125, 125, 165), 2, cv2.LINE_AA)
    oval(frame, pose, 0, 0, axes, (coat,) * 3)
    oval(frame, pose, -2, 0, (long - 7, axes[1] // 2), (coat + 12,) * 3)
    oval(frame, pose, long, 0, (11, 7), (coat,) * 3)
    for side in (-8, 8):
        oval(frame, pose, long - 3, side, (4, 4), (coat - 10, coat - 10, coat + 15))
    return frame


def with_fish(ground, pose, length, side):
    """The picture, and the pose with its box. In the behaviour, its body bends into a C."""
    layer, mask = np.zeros_like(ground), np.zeros(ground.shape[:2], np.uint8)
    bend = side * (2.8 if pose.class_id else 0.4 * math.sin(pose.x / 5))
    share = np.linspace(0, 1, 40)
    spine = np.cumsum([np.cos(bend * (share - 0.5)), np.sin(bend * (share - 0.5))], axis=1).T * -length / 40
    radii = np.interp(share, (0, 0.2, 0.5, 0.88, 1), (4, 8, 6, 2, 5))
    for n, (point, radius) in enumerate(zip(spine - spine.mean(axis=0), radii, strict=True)):
        cv2.circle(layer, pose.at(*point), round(radius) + 1, (85, 45, 30) if n // 4 % 2 else (50, 85, 95), -1)
        cv2.circle(mask, pose.at(*point), round(radius), 255, -1)
    x, y, width, height = cv2.boundingRect(mask)
    frame = np.where(mask[..., None] > 0, layer, ground)
    return cv2.GaussianBlur(frame, (3, 3), 0.6), dataclasses.replace(
        pose, box=(x - 4, y - 4, x + width + 4, y + height + 4)
    )


def home_cage(rng):
    """A black mouse on wood chips, which stretches out now and then."""
    bedding = scatter(rng, CAGE, np.array([140, 180, 205]) * rng.uniform(0.9, 1.03), 0.2, 3500, (5, 2))
    ground, poses = walled(bedding, (150, 145, 140)), roam(rng, CAGE, 62)
    return Clip([with_rodent(ground, it, 36, (31, 11) if it.class_id else (20, 16)) for it in poses], poses)


def handled(rng):
    """A hand in a purple glove reaches in over the wall further from the mouse, while it stretches."""
    clip = home_cage(rng)
    for frame, pose in zip(clip.frames, clip.poses, strict=True):
        if pose.class_id:
            left = pose.x > CAGE[1] / 2
            heading = (0 if left else math.pi) + rng.uniform(-0.3, 0.3)
            hand = Pose(32 if left else CAGE[1] - 32, rng.uniform(60, 180), heading, 0)
            cv2.line(frame, hand.at(-50), hand.at(0), (215, 105, 135), 24, cv2.LINE_AA)
            oval(frame, hand, 0, 0, (20, 18), (225, 115, 145))
            for finger in (-12, -4, 4, 12):
                cv2.line(frame, hand.at(10, finger), hand.at(40 - abs(finger), 1.4 * finger), (225, 115, 145), 6)
    return clip


def shock_chamber(rng):
    """A white rat crouches on a floor of steel bars."""
    rows = np.arange(CAGE[0])[:, None, None] + rng.integers(12)
    bars = np.where(rows % 12 < 4, 125, 45) * rng.uniform(0.9, 1.1) * np.ones((*CAGE, 3))
    ground = walled(cv2.GaussianBlur(bars, (3, 3), 0).astype(np.uint8), (95, 90, 85))
    poses = roam(rng, CAGE, 66)
    return Clip([with_rodent(ground, it, 228, (25, 19) if it.class_id else (31, 15)) for it in poses], poses)


def gravel_tank(rng, light=(1, 1, 1)):
    """A striped fish over gravel. `light` is the colour of the light from below while the fish bends."""
    colour = rng.uniform(165, 195) + rng.uniform(-8, 8, 3)
    ground = walled(scatter(rng, TANK, colour, rng.uniform(0.05, 0.2), 1800, (5, 4)), (160, 165, 140))
    grounds, length = (ground, (ground * light).clip(0, 255).astype(np.uint8)), rng.uniform(54, 64)
    drawn = [with_fish(grounds[it.class_id], it, length, rng.choice([-1, 1])) for it in roam(rng, TANK, 50)]
    return Clip([frame for frame, _ in drawn], [pose for _, pose in drawn])


def red_lit_tank(rng):
    """An optogenetic stimulus turns the floor redder, and no brighter."""
    return gravel_tank(rng, (0.86, 0.94, 1.17))


def dark(frame):
    return grey(frame) < 100


def white(frame):
    return grey(frame) > 180


def finding(animal, cue):
    """It boxes the largest blob of `animal(frame)`. `cue(frame, mask)` gives 0 to 1, and decides 0.5 of the score."""

    def detect(frame):
        solid = cv2.morphologyEx(animal(frame).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        count, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
        if count < 2:
            return []
        label = 1 + np.argmax(stats[1:, 4])
        x, y, width, height, area = stats[label]
        if not 200 < area < 4000:
            return []
        score = 0.4 + 0.5 * float(np.clip(cue(frame, labels == label), 0, 1))
        return [(x - 5, y - 5, x + width + 5, y + height + 5, score, 1)]

    return detect


def stretch(frame, mask):
    narrow, long = np.sqrt(np.linalg.eigvalsh(np.cov(np.argwhere(mask).T)))
    return (long / narrow - 1.8) / 1.2


def glove(frame, mask):
    return np.sum(frame[..., 0].astype(int) - frame[..., 1] > 70) / 1500


def bars(frame, mask):
    """The share of the floor near the animal that has level edges."""
    near, touching = (cv2.dilate(mask.astype(np.uint8), np.ones((size, size))) > 0 for size in (61, 11))
    picture = grey(frame).astype(np.float32)
    down, across = (np.abs(cv2.Sobel(picture, cv2.CV_32F, *order)) for order in ((0, 1), (1, 0)))
    return np.mean((down - across > 120)[near & ~touching]) / 0.3


def red_light(frame, mask):
    blue, _, red = frame[~mask].mean(axis=0)
    return (red / max(blue, 1) - 1.1) / 0.18


LATER = [
    Case("a mouse's stretch, on bedding", home_cage, finding(dark, stretch)),
    Case("a network trained on a fish's bend, over gravel", gravel_tank, Trained(gravel_tank)),
    Case("a gloved hand in the cage", handled, finding(dark, glove), ("arena",)),
    Case("the bars under a white rat, in stills", shock_chamber, finding(white, bars), ("arena", "surround"), stills=4),
    Case("the colour of the light under a fish", red_lit_tank, finding(dark, red_light), ("arena",)),
]
