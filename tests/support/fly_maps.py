"""The labelled fly frames, with and without a black surround, and how much of a map lies on a labelled fly."""

import cv2
import numpy as np

from support.shared import FLIES, needs
from whybox.geometry import box_iou, pixel_rect, xyxy_from_centres


def labelled_frames():
    return sorted(needs(FLIES / "labelled").glob("*.jpg"))


def read_frame(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


def read_boxes(path, shape):
    """The boxes of a YOLO label file, as x1, y1, x2, y2."""
    rows = np.loadtxt(path, ndmin=2).reshape(-1, 5)
    return xyxy_from_centres(rows[:, 1:] * [shape[1], shape[0], shape[1], shape[0]])


def rim_of(frame):
    """The centre and radius of the arena: the strongest circle of about its size."""
    grey = cv2.normalize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), None, 0, 255, cv2.NORM_MINMAX)
    smooth = cv2.GaussianBlur(grey, (0, 0), 2)
    found = cv2.HoughCircles(smooth, cv2.HOUGH_GRADIENT, 2, 999, param1=30, param2=20, minRadius=195, maxRadius=222)
    return found[0, 0]


def with_black_surround(frame, beyond_rim):
    """The frame, black from so many pixels beyond the arena's rim."""
    x, y, radius = rim_of(frame)
    rows, columns = np.ogrid[: frame.shape[0], : frame.shape[1]]
    return frame * (np.hypot(columns - x, rows - y) <= radius + beyond_rim)[..., None]


def label_of(detection, boxes):
    """The labelled box that a detection overlaps with an IoU of 0.5 or more, or None."""
    overlaps = box_iou(boxes, detection.box)
    return boxes[overlaps.argmax()] if overlaps.max(initial=0) >= 0.5 else None


def share_on(values, box):
    """The sum of a map's positive values inside a box, over their sum in the whole frame."""
    positive = np.maximum(np.nan_to_num(values), 0)
    x0, y0, x1, y1 = pixel_rect(box, values.shape)
    return float(positive[y0:y1, x0:x1].sum() / positive.sum()) if positive.any() else 0.0
