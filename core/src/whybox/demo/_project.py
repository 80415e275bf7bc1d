"""The whole job on the built-in clip, as an ordinary project."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import cv2

from whybox._model.loader import load_model
from whybox._runner.single_frame import explain_source
from whybox.demo.scene import DEMO_FRAME, FRAME_SIZE, demo_clip
from whybox.errors import WhyboxError, writing
from whybox.files import full_path, new_folder, write_atomically
from whybox.media import open_media
from whybox.media._decoder import for_opencv
from whybox.progress import Progress, silent
from whybox.store._runs import Run

DETECTOR = Path(__file__).with_name("detector.onnx")
_FPS = 24


def run_demo(folder: str | os.PathLike[str], progress: Progress = silent) -> Run:
    """Put the clip and the detector in `folder`, and explain the wing extension on one frame."""
    folder = full_path(folder)
    clip = folder / "demo-clip.avi"
    weights = folder / "demo-detector.onnx"
    with new_folder(folder):
        write_atomically({clip: _encoded_clip(), weights: DETECTOR.read_bytes()})
    model = load_model(weights, device="cpu")
    with open_media(clip) as media:
        names = [found.class_name for found in model.detect(media.read(DEMO_FRAME).pixels)]
    singing = names.index("wing_extension")
    return explain_source(model, clip, folder, frame=DEMO_FRAME, detection=singing, stride=8, progress=progress)


def _encoded_clip() -> bytes:
    with writing(tempfile.gettempdir()), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.avi")
        name = for_opencv(path, "output_failed", "Set TMPDIR to another folder.")
        codec = cv2.VideoWriter.fourcc(*"FFV1")
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, _FPS, (FRAME_SIZE, FRAME_SIZE))
        for scene in demo_clip():
            writer.write(scene.image)
        writer.release()
        # OpenCV's writer is silent on a full disk. An AVI ends with its index, and begins with its length.
        content = path.read_bytes()
        if len(content) != 8 + int.from_bytes(content[4:8], "little") or b"idx1" not in content:
            raise WhyboxError("output_failed", f"Cannot write the clip in {Path(scratch).parent}. Free some space.")
        return content
