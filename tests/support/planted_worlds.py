"""Drawn recordings for planted detectors. Each function changes the tutorial's recording in one way."""

import dataclasses
import math

import cv2
import numpy as np

from whybox.demo.scene import Fly, draw_arena, draw_scene
from whybox_study.tutorial.recordings import FRAMES, SIZE, Recording, _picture, _walk, record

MIDDLE = SIZE // 2


@dataclasses.dataclass
class Clip:
    frames: list
    poses: list

    @property
    def song(self):
        return np.array([pose.class_id for pose in self.poses], bool)


def floor(rng, contrast=0.4, level=None):
    """The tutorial's arena, with a paler wall."""
    colour = (level or rng.uniform(195, 225)) + rng.uniform(-4, 4, 3)
    arena = cv2.resize(draw_arena(rng, colour=colour.tolist()), (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return (colour + contrast * (arena - colour)).clip(0, 255).astype(np.uint8)


def walking(rng, ground=None, poses=None):
    ground, poses = floor(rng) if ground is None else ground, poses or _walk(rng)
    return Clip([_picture(ground, pose) for pose in poses], poses)


def changed(clip, change):
    return Clip(
        [np.clip(change(frame.copy(), n), 0, 255).astype(np.uint8) for n, frame in enumerate(clip.frames)], clip.poses
    )


def inverted(world):
    """Light animals on a dark floor."""
    return lambda rng: changed(world(rng), lambda frame, _: 255 - frame)


def with_lamp(rng):
    """The lamp is lit while he sings."""
    clip = walking(rng)
    return Clip(Recording(clip.poses, clip.frames).frames(clip.song), clip.poses)


def tutorial(rng):
    recording = record(rng)
    return Clip(recording.frames(recording.song), recording.poses)


def pair(rng):
    """A female follows on the far side of the arena."""
    ground, poses = floor(rng), _walk(rng)
    females = [Fly(SIZE - it.x, SIZE - it.y, it.heading + math.pi, 44) for it in poses]
    return Clip([_picture(draw_scene(ground, [she]).image, he) for he, she in zip(poses, females, strict=True)], poses)


def resting(share):
    """He sits still for this share of the video, from its start."""

    def world(rng):
        poses = _walk(rng)
        still = dataclasses.replace(poses[0], wing_deg=80)
        return walking(rng, poses=[still if n < share * FRAMES else pose for n, pose in enumerate(poses)])

    return world


def flickering(rng):
    gains = rng.uniform(0.6, 1.1, FRAMES)
    return changed(walking(rng), lambda frame, n: frame * gains[n])


def hand_held(rng):
    def move(frame, _):
        matrix = cv2.getRotationMatrix2D((MIDDLE, MIDDLE), rng.uniform(-30, 30), rng.uniform(1, 1.1))
        matrix[:, 2] += rng.uniform(-12, 12, 2)
        return cv2.warpAffine(frame, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)

    return changed(walking(rng), move)


SHADOW = (11, 8)


def side_lit(rng):
    """The body casts a sharp shadow to the lower right."""
    ground, poses, frames = floor(rng), _walk(rng), []
    for pose in poses:
        body = _picture(ground, pose).mean(axis=2) < 0.6 * ground.mean(axis=2)
        body = cv2.morphologyEx(body.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        shade = cv2.blur(np.roll(body, SHADOW[::-1], axis=(0, 1)).astype(np.float32), (3, 3))
        frames.append(_picture((ground * (1 - 0.27 * shade[..., None])).astype(np.uint8), pose))
    return Clip(frames, poses)


def stained(rng):
    """A soft shadow lies under the lower rim."""
    shade = cv2.ellipse(np.zeros((SIZE, SIZE), np.float32), (MIDDLE, 228), (26, 11), 0, 0, 360, 1, cv2.FILLED)
    return walking(rng, (floor(rng) * (1 - 0.3 * cv2.blur(shade, (7, 7))[..., None])).astype(np.uint8))


def with_food(rng):
    """Yellow crumbs lie all over the floor."""
    ground = floor(rng)
    for x in range(30, SIZE - 25, 13):
        for y in range(30, SIZE - 25, 13):
            cv2.circle(ground, (x + int(rng.integers(-3, 4)), y + int(rng.integers(-3, 4))), 3, (130, 215, 235), -1)
    return walking(rng, ground)


def on_agar(rng):
    return walking(rng, (floor(rng) * (0.8, 1, 1)).astype(np.uint8))


def marked(rng):
    """A blue spot of paint lies on the floor."""
    return walking(rng, cv2.circle(floor(rng), (30, 226), 11, (235, 150, 120), cv2.FILLED))


def with_dead_fly(rng):
    """A mark that looks just like the animal."""
    return walking(rng, draw_scene(floor(rng), [Fly(32, 226, 0.7, 52, male=True)]).image)


def ringed(rng):
    """He walks along a blue rim."""
    return walking(rng, cv2.circle(floor(rng), (MIDDLE, MIDDLE), 104, (240, 170, 150), 5))


def upper_half(rng):
    """He keeps to the upper half while he sings, and to the lower half while he walks."""
    poses = _walk(rng)
    sides = [-1 if pose.class_id else 1 for pose in poses]
    moved = [
        dataclasses.replace(it, y=MIDDLE + side * (20 + 0.7 * abs(it.y - MIDDLE)))
        for it, side in zip(poses, sides, strict=True)
    ]
    return walking(rng, poses=moved)


def along_the_wall(rng):
    """He keeps 80 pixels from the middle."""
    bearings = [math.atan2(it.y - MIDDLE, it.x - MIDDLE) for it in _walk(rng)]
    poses = [
        dataclasses.replace(pose, x=MIDDLE + 80 * math.cos(bearing), y=MIDDLE + 80 * math.sin(bearing))
        for pose, bearing in zip(_walk(rng), bearings, strict=True)
    ]
    return walking(rng, poses=poses)


def two_labs(rng):
    """Singing males were filmed on a light floor, and walking ones on a darker floor."""
    sings = bool(rng.integers(2))
    poses = [dataclasses.replace(pose, wing_deg=80 if sings else 5) for pose in _walk(rng)]
    return walking(rng, floor(rng, level=225 if sings else 165), poses)
