"""Makes the tutorial's files: what a lab would have before it turns to whybox."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from whybox.arrays import Array
from whybox.demo.scene import CLASS_NAMES, Fly
from whybox.errors import WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.media import open_media
from whybox.progress import Progress, silent
from whybox_study.figures.video import write_video
from whybox_study.statistics.api import PathLike
from whybox_study.tutorial.recordings import FPS, FRAMES, SIZE, Recording, record

_VIDEOS, _TRAINING_VIDEOS, _LABEL_EVERY = 12, 16, 4
_ON_THE_WING = {"wing_base": 0, "wing_front": 12, "wing_tip": 20, "wing_back": 27}
"""Places in the outline of a wing."""


def tutorial(out: PathLike = "whybox-tutorial", *, seed: int = 0, progress: Progress = silent) -> dict[str, Path]:
    """Fill a new folder, and give its parts by name. Neither detector is trained on the study's videos."""
    if missing := [name for name in ("torch", "onnx") if not importlib.util.find_spec(name)]:
        raise WhyboxError(
            "missing_data",
            f"The tutorial trains two detectors, for which it needs {' and '.join(missing)}. "
            f"Install with: pip install {' '.join(missing)}",
        )
    folder = full_path(out)
    with reading(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise WhyboxError("output_failed", f"{folder} is not an empty folder. Remove it, or give another --out.")
    parts = {name: folder / name for name in ("videos", "keypoints", "labelled", "training", "a.onnx", "b.onnx")}
    study, training = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    for number in range(1, _VIDEOS + 1):
        _write_male(parts, f"male{number:02}", record(study))
        progress("videos", number, _VIDEOS)

    from whybox_study.tutorial.training import train

    # Chambers of many looks, as a careful lab would use. With one look, a detector comes to need it.
    recordings = [record(training, contrast) for contrast in np.linspace(0, 1.2, _TRAINING_VIDEOS)]
    labels = [pose for it in recordings for pose in it.poses]
    # The same flies in both. Only the lamp differs: for a it is lit as often, but at random.
    for name, lit in (("a", lambda it: training.permutation(it.song)), ("b", lambda it: it.song)):
        video = parts["training"] / f"{name}.mp4"
        with new_folder(video.parent):
            write_video(video, [frame for it in recordings for frame in it.frames(lit(it))], FPS)
        write_atomically({parts[f"{name}.onnx"]: train(_decoded(video, len(labels)), labels, seed, progress)})
    return parts


def _decoded(video: Path, count: int) -> list[Array]:
    with open_media(video) as media:
        return [media.read(index).pixels for index in range(count)]


def _write_male(parts: dict[str, Path], name: str, recording: Recording) -> None:
    video, labelled = parts["videos"] / f"{name}.mp4", parts["labelled"]
    with new_folder(video.parent), new_folder(parts["keypoints"]), new_folder(labelled):
        write_video(video, recording.frames(recording.song), FPS)
        files = {
            parts["keypoints"] / f"{name}DLC_drawn.csv": _keypoint_table(recording.poses),
            labelled / "classes.txt": "".join(f"{it}\n" for it in CLASS_NAMES).encode(),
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
    rows = [
        ["scorer", *["drawn"] * 3 * len(names)],
        ["bodyparts", *np.repeat(names, 3)],
        ["coords", *["x", "y", "likelihood"] * len(names)],
    ]
    for index, pose in enumerate(poses):
        wing = pose.wing(1 if pose.wing_deg > 0 else -1)[list(_ON_THE_WING.values())]
        wing[0] += 0.25 * (wing[2] - wing[0])  # where it leaves the thorax
        points = np.vstack([pose.to_frame(np.array([(0.36, 0), (-0.62, 0)])), wing])
        rows.append([str(index), *(f"{x:.2f},{y:.2f},1.0" for x, y in points)])
    return "".join(",".join(row) + "\n" for row in rows).encode()
