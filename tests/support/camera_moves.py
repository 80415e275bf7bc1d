"""The real arenas' frames with their empty arenas, ways to move the camera, and changes that are no move."""

import cv2
import numpy as np

import whybox
from support.fly_maps import read_boxes
from support.shared import FLIES, needs
from whybox import Detection
from whybox.arena import MARGIN, boxes_mask


def filmed(number):
    """The median of a video of arenas, and each of its frames with the mask of the floor outside the labels."""
    path = needs(FLIES / "arenas" / "videos" / f"arena{number:02}.mp4")
    with whybox.open_media(path) as media:
        frames = [frame.pixels for frame in media.frames()]
    labels = sorted((FLIES / "arenas" / "labels").glob(f"{path.stem}_*.txt"), key=lambda file: int(file.stem[8:]))
    floors = [_open_floor(file, frame.shape) for file, frame in zip(labels, frames, strict=True)]
    return np.sort(frames, axis=0)[len(frames) // 2], list(zip(frames, floors, strict=True))


def _open_floor(file, shape):
    boxes = read_boxes(file, shape).tolist()
    return ~boxes_mask(
        [Detection(box=tuple(box), score=1, class_id=0, class_name="fly") for box in boxes], shape, MARGIN
    )


def warp(*, turn=0, zoom=1, shift=(0, 0)):
    """A move about the frame's middle, for a frame or a mask. What comes into view repeats the frame's edge."""

    def apply(image):
        height, width = image.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, zoom)
        matrix[:, 2] += shift
        warped = cv2.warpAffine(image.astype(np.uint8), matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return warped.astype(image.dtype)

    return apply


MOVES = {
    "turned by 20°": warp(turn=20),
    "turned by 5°": warp(turn=-5),
    "turned by 2°": warp(turn=2),
    "turned by 180°": warp(turn=180),
    "zoomed in by 3%": warp(zoom=1.03),
    "zoomed out by 3%": warp(zoom=0.97),
    "zoomed in by 2%": warp(zoom=1.02),
    "zoomed in by 20%": warp(zoom=1.2),
    "shifted by 3 px": warp(shift=(3, 0)),
    "shifted by 30 px": warp(shift=(18, -24)),
    "flipped left to right": lambda image: image[:, ::-1],
    "flipped upside down": lambda image: image[::-1],
}


def lit(frame, gain=1, offset=0):
    return cv2.LUT(frame, np.clip(np.arange(256) * gain + offset, 0, 255).round().astype(np.uint8))


def noisy(frame, sigma, seed=0):
    """With the same noise in all channels, which a grey picture keeps whole."""
    noise = sigma * np.random.default_rng(seed).standard_normal((*frame.shape[:2], 1), np.float32)
    return np.clip(frame + noise, 0, 255).round().astype(np.uint8)


def with_lamp(frame):
    return cv2.circle(frame.copy(), (90, 90), 45, (255, 255, 255), -1)


NO_MOVES = {
    "unchanged": lambda frame: frame,
    "half the brightness": lambda frame: lit(frame, gain=0.5),
    "a quarter of the brightness": lambda frame: lit(frame, gain=0.25),
    "1.4 times the brightness": lambda frame: lit(frame, gain=1.4),
    "50 levels lighter": lambda frame: lit(frame, offset=50),
    "50 levels darker": lambda frame: lit(frame, offset=-50),
    "a lamp": with_lamp,
    "noise of sigma 4": lambda frame: noisy(frame, 4),
    "noise of sigma 12": lambda frame: noisy(frame, 12),
}
