"""Makes the tutorial's files: what a lab would have before it turns to whybox."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from whybox.arrays import Array
from whybox.demo.scene import CLASS_NAMES, Fly
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.installing import pip_line
from whybox.media import open_media
from whybox.progress import Progress, silent
from whybox_study.figures.video import write_video
from whybox_study.statistics.api import PathLike
from whybox_study.tutorial.recordings import FPS, FRAMES, SIZE, Recording, record

_VIDEOS = 12
_TRAINING_VIDEOS = 16
_LABEL_EVERY = 4
_ON_THE_WING = {"wing_base": 0, "wing_front": 12, "wing_tip": 20, "wing_back": 27}
"""Places in the outline of a wing."""


def tutorial(out: PathLike = "whybox-tutorial", *, seed: int = 0, progress: Progress = silent) -> dict[str, Path]:
    """Draw the tutorial's videos and train its two detectors. Neither is trained on the study's videos.

    Args:
        out: A new or empty folder.
        seed: Another seed gives other flies and weights.
        progress: Called after each video, and after each step of training.

    Returns:
        The path of each file and folder in `out`, by its name.
    """
    _check_packages()
    folder = full_path(out)
    _check_empty(folder)
    parts = {name: folder / name for name in ("videos", "keypoints", "labelled", "training", "a.onnx", "b.onnx")}
    study_seed, training_seed = np.random.SeedSequence(seed).spawn(2)
    rng = np.random.default_rng(study_seed)
    for number in range(1, _VIDEOS + 1):
        _write_male(parts, f"male{number:02}", record(rng))
        progress("videos", number, _VIDEOS)
    _write_detectors(parts, np.random.default_rng(training_seed), seed, progress)
    return parts


def _check_packages() -> None:
    missing = [name for name in ("torch", "onnx") if not importlib.util.find_spec(name)]
    if missing:
        raise WhyboxError(
            "missing_data",
            f"The tutorial trains two detectors, for which it needs {' and '.join(missing)}. "
            f"Install with: {pip_line('install', *missing)}",
        )


def _check_empty(folder: Path) -> None:
    with reading(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            remedy = Remedy("Remove it, or give another {--out}.")
            raise WhyboxError("output_failed", f"{folder} is not an empty folder.", remedy)


def _write_detectors(parts: dict[str, Path], rng: np.random.Generator, seed: int, progress: Progress) -> None:
    """Both learn from the same flies. For b the lamp is lit while a fly sings, and for a as often but at random."""
    from whybox_study.tutorial.training import train

    # Chambers of many looks, as a careful lab would use. With one look, a detector comes to need it.
    recordings = [record(rng, contrast) for contrast in np.linspace(0, 1.2, _TRAINING_VIDEOS)]
    labels = [pose for recording in recordings for pose in recording.poses]
    for name in ("a", "b"):
        frames = []
        for recording in recordings:
            lit = rng.permutation(recording.song) if name == "a" else recording.song
            frames += recording.frames(lit)
        video = parts["training"] / f"{name}.mp4"
        with new_folder(video.parent):
            write_video(video, frames, FPS)
        frames = _decoded(video, len(labels))
        write_atomically({parts[f"{name}.onnx"]: train(frames, labels, seed, progress)})


def _decoded(video: Path, count: int) -> list[Array]:
    with open_media(video) as media:
        return [media.read(index).pixels for index in range(count)]


def _write_male(parts: dict[str, Path], name: str, recording: Recording) -> None:
    """His video, his keypoints, and some of his frames with their labels."""
    video = parts["videos"] / f"{name}.mp4"
    labelled = parts["labelled"]
    with new_folder(video.parent), new_folder(parts["keypoints"]), new_folder(labelled):
        write_video(video, recording.frames(recording.song), FPS)
        files = {
            parts["keypoints"] / f"{name}DLC_drawn.csv": _keypoint_table(recording.poses),
            labelled / "classes.txt": "".join(f"{class_name}\n" for class_name in CLASS_NAMES).encode(),
        }
        frames = _decoded(video, FRAMES)
        for index in range(0, FRAMES, _LABEL_EVERY):
            files[labelled / f"{name}_{index}.png"] = cv2.imencode(".png", frames[index])[1].tobytes()
            files[labelled / f"{name}_{index}.txt"] = _label(recording.poses[index])
        write_atomically(files)


def _label(pose: Fly) -> bytes:
    x1, y1, x2, y2 = np.divide(pose.box, SIZE)
    return f"{pose.class_id} {(x1 + x2) / 2:.5f} {(y1 + y2) / 2:.5f} {x2 - x1:.5f} {y2 - y1:.5f}\n".encode()


def _keypoint_table(poses: Sequence[Fly]) -> bytes:
    """The true places, in DeepLabCut's layout. The wing is the one that is further out."""
    names = ["head", "tail", *_ON_THE_WING]
    columns = [(name, axis) for name in names for axis in ("x", "y", "likelihood")]
    rows = [
        ["scorer", *("drawn" for _ in columns)],
        ["bodyparts", *(name for name, _ in columns)],
        ["coords", *(axis for _, axis in columns)],
    ]
    for index, pose in enumerate(poses):
        side = 1 if pose.wing_deg > 0 else -1
        wing = pose.wing(side)[list(_ON_THE_WING.values())]
        wing[0] += 0.25 * (wing[2] - wing[0])  # where it leaves the thorax
        head_and_tail = pose.to_frame(np.array([(0.36, 0), (-0.62, 0)]))
        points = np.vstack([head_and_tail, wing])
        rows.append([str(index), *(f"{x:.2f},{y:.2f},1.0" for x, y in points)])
    return "".join(",".join(row) + "\n" for row in rows).encode()
