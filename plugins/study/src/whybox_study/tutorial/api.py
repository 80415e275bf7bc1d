"""Makes the tutorial's files: what a lab would have before it turns to whybox."""

from __future__ import annotations

import importlib.util
from pathlib import Path

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.demo.scene import CLASS_NAMES
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.installing import pip_line
from whybox.media import open_media
from whybox.progress import Progress, silent
from whybox_study.figures.video import write_video
from whybox_study.statistics.api import PathLike
from whybox_study.tutorial import tables
from whybox_study.tutorial.recordings import FPS, FRAMES, Recording, record

SHIPPED = Path(__file__).with_name("detectors")
"""What training gives with the seed 0. scripts/train_tutorial_detectors.py makes these files."""

_DETECTORS = ("a.onnx", "b.onnx")
_PARTS = ("videos", "labelled", "animals.csv", "scoring.csv", "keypoints", "other-lab.mp4", *_DETECTORS)
_GROUPS = 6 * ["wild type"] + 6 * ["mutant"]
_BOUT_FRAMES = {"wild type": (8, 12), "mutant": (4, 8)}
"""A male's bouts have a length in this range."""
_TRAINING_VIDEOS = 16
_LABEL_EVERY = 4
_OTHER_LAB_BRIGHTNESS = 0.5


def tutorial(out: PathLike = "whybox-tutorial", *, seed: int = 0, progress: Progress = silent) -> dict[str, Path]:
    """Draw the tutorial's videos, and write its labels and its two detectors. Neither has learnt from those videos.

    Args:
        out: A new or empty folder.
        seed: The detectors of the seed 0 come with whybox. Another seed gives other flies, and trains new
            detectors, which needs torch and onnx. Their videos are then in `training`.
        progress: Called after each video, and after each step of training.

    Returns:
        The path of each file and folder in `out`, by its name.
    """
    if seed:
        _check_packages()
    folder = full_path(out)
    _check_empty(folder)
    parts = {name: folder / name for name in _PARTS}
    study_seed, _ = np.random.SeedSequence(seed).spawn(2)
    _write_study(parts, np.random.default_rng(study_seed), progress)
    if seed:
        parts["training"] = folder / "training"
        weights = train_detectors(parts["training"], seed, progress)
    else:
        weights = {name: (SHIPPED / name).read_bytes() for name in _DETECTORS}
    write_atomically({parts[name]: content for name, content in weights.items()})
    return parts


def train_detectors(folder: Path, seed: int, progress: Progress) -> dict[str, bytes]:
    """The two ONNX files, by name. The videos from which they learn are written into `folder`.

    Both learn from the same flies. For b the lamp is lit while a fly sings, and for a as often but at random.
    """
    from whybox_study.tutorial.training import train

    _, training_seed = np.random.SeedSequence(seed).spawn(2)
    rng = np.random.default_rng(training_seed)
    # Chambers of many looks, as a careful lab would use. With one look, a detector comes to need it.
    recordings = [record(rng, contrast) for contrast in np.linspace(0, 1.2, _TRAINING_VIDEOS)]
    poses = [pose for recording in recordings for pose in recording.poses]
    weights = {}
    for name in ("a", "b"):
        frames = []
        for recording in recordings:
            lit = rng.permutation(recording.song) if name == "a" else recording.song
            frames += recording.frames(lit)
        video = folder / f"{name}.mp4"
        with new_folder(folder):
            write_video(video, frames, FPS)
        weights[f"{name}.onnx"] = train(_decoded(video, len(poses)), poses, seed, progress)
    return weights


def _check_packages() -> None:
    missing = [name for name in ("torch", "onnx") if not importlib.util.find_spec(name)]
    if missing:
        raise WhyboxError(
            "missing_data",
            f"With another seed the tutorial trains two detectors, for which it needs {' and '.join(missing)}. "
            f"Install with: {pip_line('install', *missing)}",
        )


def _check_empty(folder: Path) -> None:
    with reading(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            remedy = Remedy("Remove it, or give another {--out}.")
            raise WhyboxError("output_failed", f"{folder} is not an empty folder.", remedy)


def _write_study(parts: dict[str, Path], rng: np.random.Generator, progress: Progress) -> None:
    groups: dict[str, str] = {}
    songs: dict[str, Array] = {}
    for number, group in enumerate(_GROUPS, 1):
        recording = record(rng, bout_frames=int(rng.integers(*_BOUT_FRAMES[group])))
        video = _write_male(parts, f"male{number:02}", recording)
        groups[video.name] = group
        songs[video.name] = recording.song
        progress("videos", number, len(_GROUPS))
    write_atomically(
        {parts["animals.csv"]: tables.animal_table(groups), parts["scoring.csv"]: tables.scoring_table(songs)}
    )
    elsewhere = record(rng)
    dim = [cv2.convertScaleAbs(frame, alpha=_OTHER_LAB_BRIGHTNESS) for frame in elsewhere.frames(elsewhere.song)]
    write_video(parts["other-lab.mp4"], [np.asarray(frame, np.uint8) for frame in dim], FPS)


def _write_male(parts: dict[str, Path], name: str, recording: Recording) -> Path:
    """Write his video, his keypoints, and some of his frames with their labels. The video's path is returned."""
    video = parts["videos"] / f"{name}.mp4"
    labelled = parts["labelled"]
    with new_folder(video.parent), new_folder(parts["keypoints"]), new_folder(labelled):
        write_video(video, recording.frames(recording.song), FPS)
        files = {
            parts["keypoints"] / f"{name}DLC_drawn.csv": tables.keypoint_table(recording.poses),
            labelled / "classes.txt": "".join(f"{class_name}\n" for class_name in CLASS_NAMES).encode(),
        }
        frames = _decoded(video, FRAMES)
        for index in range(0, FRAMES, _LABEL_EVERY):
            image = f"{name}_{index}"
            files[labelled / f"{image}.png"] = cv2.imencode(".png", frames[index])[1].tobytes()
            files[labelled / f"{image}.txt"] = tables.label(image, recording.poses[index])
        write_atomically(files)
    return video


def _decoded(video: Path, count: int) -> list[Image]:
    with open_media(video) as media:
        return [media.read(index).pixels for index in range(count)]
