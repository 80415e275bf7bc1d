"""A project with five short videos and two models, of which only the first has a sample."""

import itertools

import whybox
from support import toy
from whybox.demo._project import DETECTOR
from whybox.demo.scene import demo_clip

_DOC_STRING = b"\x32\x03new"
"""Appended to an ONNX file, it makes another file of the same network."""


def two_models(folder):
    frames = [scene.image for scene in itertools.islice(demo_clip(), 24, 39)]
    videos = [toy.write_clip(folder / f"fly{number}.avi", frames[number::5]) for number in range(5)]
    (folder / "old.onnx").write_bytes(DETECTOR.read_bytes())
    (folder / "new.onnx").write_bytes(DETECTOR.read_bytes() + _DOC_STRING)
    whybox.init_project(folder / "study")
    root = whybox.add_files(folder / "study", [*videos, folder / "old.onnx", folder / "new.onnx"]).root
    whybox.pick_events(root, model="mdl-001", count=1, per="video,class", seed=1)
    return root
