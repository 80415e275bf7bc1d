"""A red animal on a grey floor, a detector of it that needs no torch, and keypoint files."""

import json
import sys

import numpy as np
import pytest

import whybox
import whybox_study
from support import toy
from whybox.registry import Registry, installed

WHYBOX_API = 1
SIZE, MARK = (96, 128), (100, 8, 112, 20)


def box_at(frame):
    """The animal is 16×8, and walks to the right."""
    return 10 + 9 * frame, 50, 26 + 9 * frame, 58


def scene(box=None, mark=True):
    frame = np.full((*SIZE, 3), toy.GREY, np.uint8)
    for (x0, y0, x1, y1), colour in filter(lambda it: it[0], ((box, toy.RED), (mark and MARK, toy.GREEN))):
        frame[y0:y1, x0:x1] = colour
    return frame


def detector(mark_weight):
    """Its score is the share of the animal that shows, and for `mark_weight` the share of the green mark."""

    def detect(frame):
        red, green = ((frame == colour).all(axis=2) for colour in (toy.RED, toy.GREEN))
        if not red.any():
            return []
        rows, columns = np.nonzero(red)
        score = red.sum() / 128 * (1 - mark_weight + mark_weight * green.sum() / 144)
        return [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, score)]

    return detect


@whybox.hookimpl
def whybox_adapters():
    def open_(source, options):
        return whybox.BlackBox(detector(json.loads(source.path.read_bytes())), options, class_names=["animal"])

    return [whybox.Backend(name="red", description="red", open=open_, accepts=lambda source: source.suffix == ".red")]


class Arena:
    """A project with a clip of 11 frames, whose frames 2 and 6 are events."""

    def __init__(self, root, frames=None, **flips):
        self.root, self.project = root, root / "project"
        frames = frames or [scene(box_at(n)) for n in range(11)]
        steps = [-1 if flips.get(name) else 1 for name in ("v_flip", "h_flip")]
        self.video = toy.write_clip(root / "a1.avi", [frame[:: steps[0], :: steps[1]].copy() for frame in frames])
        (root / "model.red").write_text("0.5")
        self.model = whybox.load_model(root / "model.red", conf=0.05)
        with whybox.Project.editing(self.project) as opened, whybox.open_media(self.video, **flips) as media:
            opened.add_source(media)
        for n in (2, 6):
            whybox.add_detections(self.model, self.project, self.video, n, self.model.detect(frames[n]))

    def run(self, **settings):
        return whybox.run(self.project, **{"method": "regions", "previews": False, **settings})

    def found(self, event="ev-0001", **settings):
        return whybox_study.region_results(self.run(events=event, **settings), event)


@pytest.fixture
def arena(tmp_path, monkeypatch):
    """Makes an `Arena`, with only the built-ins, the toys and the study plugin installed."""

    def discover():
        registry = toy.registry()
        registry.register(whybox_study, "study")
        registry.register(sys.modules[__name__], "red")
        return registry

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Registry, "discover", discover)
        installed.cache_clear()
        installed()
    yield lambda *frames, **flips: Arena(tmp_path.resolve(), *frames, **flips)
    installed.cache_clear()


def body(frame):
    """Tail, head and wing tip as a tracker gives them: on the centres of the animal's pixels."""
    x0, y0, x1, _ = box_at(frame)
    return {"tail": (x0, y0 + 4, 0.99), "head": (x1 - 1, y0 + 4, 0.99), "wing": (x0 + 4, y0, 0.99)}


def deeplabcut(frames):
    """The text of a CSV, from a list with each frame's {individual: {part: (x, y, likelihood)}}."""
    columns = [(who, part, axis) for who, parts in frames[0].items() for part in parts for axis in range(3)]
    header = {
        "scorer": ["DLC_resnet50"] * len(columns),
        **({"individuals": [who for who, _, _ in columns]} if len(frames[0]) > 1 else {}),
        "bodyparts": [part for _, part, _ in columns],
        "coords": [("x", "y", "likelihood")[axis] for _, _, axis in columns],
    }
    rows = {n: [frame[who][part][axis] for who, part, axis in columns] for n, frame in enumerate(frames)}
    return "".join(",".join(map(str, [first, *cells])) + "\n" for first, cells in {**header, **rows}.items())


def sleap(frames):
    parts = next(iter(frames[0].values()))
    lines = [
        ["track", "frame_idx", "instance.score", *(f"{part}.{it}" for part in parts for it in ("x", "y", "score"))]
    ]
    for n, frame in enumerate(frames):
        lines += [[who, n, 0.9, *(value for part in parts for value in points[part])] for who, points in frame.items()]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
