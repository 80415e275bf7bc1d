"""The real arenas at any brightness, and what whybox finds in the boxes of a detector on them."""

from collections import Counter

import cv2
import numpy as np

import whybox
from support import toy
from whybox.geometry import box_iou
from whybox_study.frame_samples import sample_of
from whybox_study.presence.arena import drop_blank_frames, empty_arena
from whybox_study.presence.movers import find_movers
from whybox_study.presence.silhouette import Arena, Finder

ON_A_FLY, ON_NO_LABEL = 0.3, 0.1
"""Limits of a box's largest IoU with a label."""


def frames_of(video, brightness):
    levels = np.rint(np.arange(256) * brightness).astype(np.uint8)
    with whybox.open_media(video) as media:
        return [cv2.LUT(frame.pixels, levels) for frame in media.frames()]


def labels_of(video, index, shape):
    rows = np.loadtxt(video.parents[1] / "labels" / f"{video.stem}_{index}.txt", ndmin=2)
    return np.hstack([rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 1:3] + rows[:, 3:5] / 2]) * (shape[1::-1] * 2)


def arena_of(frames):
    with sample_of(frames) as sample:
        drop_blank_frames(sample)
        picture = empty_arena(sample)
        return Arena(picture, *find_movers(sample, picture))


def contents(model, videos, brightness, *, as_stills=False):
    """For the boxes `on a fly`, `on no label` and `between`: how many hold an `animal`, `none`, or are `unsure`."""
    counts = {place: Counter() for place in ("on a fly", "on no label", "between")}
    for video in videos:
        frames = frames_of(video, brightness)
        arena = None if as_stills else arena_of(frames)
        for index, frame in enumerate(frames):
            boxes, labels = model.detect(frame), labels_of(video, index, frame.shape)
            finder = Finder(frame, arena, boxes)
            for box in boxes:
                best = box_iou(box.box, labels).max()
                place = "on a fly" if best >= ON_A_FLY else "on no label" if best < ON_NO_LABEL else "between"
                counts[place][finder.presence(box).holds] += 1
    return counts


def study(root, videos, brightness, model, class_name, count=2, **picking):
    """A project of copies of the videos, with `count` drawn events of each."""
    project = root / "study"
    copies = [toy.write_clip(root / f"{video.stem}.avi", frames_of(video, brightness), "HFYU") for video in videos]
    whybox.init_project(project)
    whybox.add_files(project, [*copies, model])
    whybox.pick_events(project, class_=class_name, count=count, per="video", **picking)
    return project
