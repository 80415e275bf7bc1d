"""Frames to label, from a video."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

import whybox
from whybox.arrays import Array, Image
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path, new_folder, write_atomically
from whybox.media import GivenLevels, Levels, Media, distinct_stems, left_out, list_recordings, open_media
from whybox.progress import Progress, silent
from whybox_evaluation import hard_frames
from whybox_evaluation.chosen_frames import record_chosen
from whybox_evaluation.lookalikes import TrainingSet, thumbnail
from whybox_evaluation.readers.folder import frame_of, name_key, read_image, walk

GivenModel = whybox.Model | str | os.PathLike[str]
METHODS = ("random", "kmeans")
_MOST_CANDIDATES = 5000
"""Frames that are decoded to be compared. Of more, an evenly spaced part is taken."""
_KMEANS_WIDTH = 30
_KMEANS_ROUNDS = 50


@dataclass(frozen=True)
class Grabbed:
    """The frames that were saved. `left_out` counts the candidates that were too near the training set.

    `levels` has those of each video with more than 8 bits, and `failures` a sentence for each video of a folder that
    gave no frames.
    """

    folder: Path
    frames: list[int]
    files: list[Path]
    left_out: int
    warnings: list[str]
    levels: dict[str, Levels] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def grab(
    video: str | os.PathLike[str] | Media,
    out: str | os.PathLike[str],
    *,
    frames: Sequence[int] | None = None,
    count: int = 20,
    method: str = "random",
    model: GivenModel | Sequence[GivenModel] | None = None,
    start: float = 0.0,
    stop: float = 1.0,
    seed: int = 0,
    colour: bool = False,
    name: str | None = None,
    train: str | os.PathLike[str] | None = None,
    gap: int = 30,
    apart_from: Sequence[str | os.PathLike[str]] = (),
    levels: GivenLevels = None,
    progress: Progress = silent,
) -> Grabbed:
    """Save frames of a video as `<name>_<frame>.png`, to label.

    Args:
        video: A video file, a folder of videos, or an opened video, which keeps its flips and levels.
        out: The folder for the images. A file with other pixels is never replaced.
        frames: The frames to save, counted from 0. Default: `count` frames that `method` picks.
        count: How many frames to pick.
        method: `random`, or `kmeans` for frames that differ from each other.
        model: A model or its file, or several. In place of `method`, the frames are those that the first is least
            sure of. They are for training: they are recorded as chosen, and `evaluate` sets them aside.
        start: Where the part to pick from starts, as a fraction of the video.
        stop: Where that part ends.
        seed: The same seed picks the same frames.
        colour: Whether `kmeans` compares colours, and not only grey.
        name: The start of the files' names. Default: the video's name.
        train: A folder of training images. Frames that look like one of them are left out.
        gap: With `train`, how many frames are also left out around each image that is named after this video.
        apart_from: Folders of images, such as those for evaluation. A frame that is in one of them is not picked.
        levels: For a file of more than 8 bits, as in `whybox.open_media`. The saved frames have 8 bits.
        progress: Called as frames are compared and saved.

    Returns:
        The `folder`, the numbers of the `frames`, their `files`, how many were `left_out`, any `warnings`, the
        `levels` that were used, and the `failures` in a folder.
    """
    folder = full_path(out)
    _check_settings(method, start, stop, count, seed, gap)
    if frames is not None and (start, stop) != (0, 1):
        raise WhyboxError("invalid_config", "Give frame numbers or a range, not both.")
    if name is not None:
        _check_name(name)
    training = None if train is None else TrainingSet(train, progress, levels)
    models = _open_models(model, is_alone=frames is None and method == "random")
    choice = _Choice(
        frames, count, method, start, stop, seed, colour, training, gap, models, list(map(full_path, apart_from))
    )
    if isinstance(video, Media):
        return _grab_video(video, folder, name or video.path.stem, choice, progress)
    path = full_path(video)
    if os.path.isdir(path):  # noqa: PTH112 - never raises
        return _grab_folder(path, folder, name, choice, levels, progress)
    with open_media(path, levels=levels) as media:
        return _grab_video(media, folder, name or path.stem, choice, progress)


@dataclass(frozen=True)
class _Choice:
    """Which frames are taken from a video: the arguments of `grab`."""

    frames: Sequence[int] | None
    count: int
    method: str
    start: float
    stop: float
    seed: int
    colour: bool
    training: TrainingSet | None
    gap: int
    models: list[whybox.Model]
    apart_from: list[Path]


def _open_models(given: GivenModel | Sequence[GivenModel] | None, *, is_alone: bool) -> list[whybox.Model]:
    if not given:
        return []
    if not is_alone:
        remedy = Remedy("{--model} picks the frames, so it goes without {--frames} and {--method}.")
        raise WhyboxError("invalid_config", "", remedy)
    listed = [given] if isinstance(given, str | os.PathLike | whybox.Model) else given
    return [each if isinstance(each, whybox.Model) else whybox.load_model(each) for each in listed]


def _grab_folder(
    source: Path, folder: Path, prefix: str | None, choice: _Choice, levels: GivenLevels, progress: Progress
) -> Grabbed:
    listed = list_recordings(source)
    others = [*listed.images, *(path for path in listed.others if path != folder)]
    warnings = [left_out(source, others, "videos")] if others else []
    if not listed.videos:
        raise WhyboxError("missing_data", " ".join([f"There are no videos in {source}.", *warnings]))
    parts = []
    failures: list[str] = []
    for path, stem in zip(listed.videos, distinct_stems(listed.videos), strict=True):
        try:
            with open_media(path, levels=levels, whole_folder=True) as media:
                parts.append(_grab_video(media, folder, f"{prefix}_{stem}" if prefix else stem, choice, progress))
            warnings += [f"{path.name}: {warning}" for warning in parts[-1].warnings]
        except WhyboxError as error:
            if error.code == "cancelled":
                raise
            failures.append(error.message.after(f"{path.name} failed:"))
    return Grabbed(
        folder,
        frames=[frame for part in parts for frame in part.frames],
        files=[file for part in parts for file in part.files],
        left_out=sum(part.left_out for part in parts),
        warnings=warnings,
        levels={name: used for part in parts for name, used in part.levels.items()},
        failures=failures,
    )


def _grab_video(media: Media, folder: Path, name: str, choice: _Choice, progress: Progress) -> Grabbed:
    _check_name(name)
    path = media.path
    count = choice.count
    method = choice.method
    training = choice.training
    length = 0
    if choice.frames is None:
        length = _length(media, progress)
        pool = np.arange(math.floor(round(length * choice.start, 6)), math.ceil(round(length * choice.stop, 6)))
    else:
        pool = np.unique(np.array(choice.frames, np.int64))
        count = len(pool)
        method = "random"

    saved = _saved_frames(folder, name, length) if choice.models else []
    saved += [number for other in choice.apart_from for number in _saved_frames(other, name, length)]
    pool = pool[~np.isin(pool, saved)]
    if choice.models:
        pool = _evenly(pool, max(hard_frames.MOST_CANDIDATES, count))
    too_near = 0
    if training:
        near = _near(pool, training.frames_of(name_key(name), name_key(path.stem)), choice.gap)
        too_near += int(near.sum())
        pool = pool[~near]
    features = {}
    if training or method == "kmeans":
        step = max(1, math.ceil(len(pool) / max(_MOST_CANDIDATES, count)))
        candidates = pool[::step].tolist()
        for index, pixels in _read(media, candidates, "frames compared", progress):
            if not (training and training.lookalike(thumbnail(pixels))):
                features[index] = _features(pixels, choice.colour)
        too_near += len(candidates) - len(features)
        pool = np.array(list(features), np.int64)
    if not len(pool):
        reason = "are all near the training set" if too_near else "are none"
        if saved and not too_near:
            reason = f"are all in {' or '.join(map(str, dict.fromkeys([folder, *choice.apart_from])))} already"
        remedy = Remedy("Choose others.")
        if choice.models and choice.apart_from:
            remedy = Remedy("Choose others.", action="take_evaluated_frames")
        raise WhyboxError("missing_data", f"The frames to choose from in {path} {reason}.", remedy)

    order = np.random.default_rng(choice.seed).permutation(len(pool))
    if method == "kmeans" and len(pool) > count:
        order = _one_per_cluster(np.array(list(features.values())), count, order, choice.seed)
    chosen = sorted(pool[order[:count]].tolist())
    doubts = {}
    if choice.models:
        doubts = hard_frames.hardest(media, pool.tolist(), saved, length, choice.models, count, progress)
        chosen = sorted(doubts)
    with new_folder(folder):
        # The record comes first, so that no chosen frame is ever without it.
        models = [model.name for model in choice.models]
        record_chosen(folder, {_file_name(name, index): {"models": models, **vars(it)} for index, it in doubts.items()})
        decoded = _read(media, chosen, "frames saved", progress)
        files = [save_frame(folder, name, index, pixels) for index, pixels in decoded]
    if not choice.models and choice.frames is None:
        record_chosen(folder, {}, removed=[file.name for file in files])  # these belong to a sample now
    warnings = [f"Only {len(chosen)} of {count} frames could be taken."] if len(chosen) < count else []
    return Grabbed(folder, chosen, files, too_near, warnings, {path.name: media.levels} if media.levels else {})


def _saved_frames(folder: Path, name: str, length: int) -> list[int]:
    """Those of a video that are in the folder already."""
    named = (frame_of(file) for file in walk(folder, deep=False))
    return sorted(
        {number for video, number in named if video == name_key(name) and number is not None and number < length}
    )


def _evenly(pool: Array, most: int) -> Array:
    return pool if len(pool) <= most else pool[np.linspace(0, len(pool) - 1, most).round().astype(int)]


def _file_name(name: str, index: int) -> str:
    return f"{name}_{index}.png"


def _check_settings(method: str, start: float, stop: float, count: int, seed: int, gap: int) -> None:
    if method not in METHODS:
        raise WhyboxError("invalid_config", f"The method is {' or '.join(METHODS)}, not {method!r}.")
    if not 0 <= start < stop <= 1:
        raise WhyboxError("invalid_config", f"The range is two fractions with 0 ≤ A < B ≤ 1, not {start:g}:{stop:g}.")
    if count < 1 or seed < 0 or gap < 0:
        raise WhyboxError("invalid_config", "Give a count from 1, and a seed and a gap from 0.")


def _near(pool: Array, frames: Sequence[int], gap: int) -> Array:
    """Whether each frame of the sorted `pool` is within `gap` of one of `frames`."""
    near = np.zeros(len(pool), bool)
    for frame in frames:
        near[np.searchsorted(pool, frame - gap) : np.searchsorted(pool, frame + gap, side="right")] = True
    return near


def _length(media: Media, progress: Progress) -> int:
    """How many frames there are, as a header's count may be too high or too low."""
    last = max(media.frame_count - 1, 0)
    try:
        media.read(last, lambda done, total: progress("frames counted", done, total))
    except WhyboxError as error:
        if error.code != "invalid_config":
            raise
        last = 0
    return last + sum(1 for _ in media.frames(last))


def _read(media: Media, indices: list[int], what: str, progress: Progress) -> Iterator[tuple[int, Image]]:
    for done, index in enumerate(indices, 1):
        yield index, media.read(index).pixels
        progress(what, done, len(indices))


def _features(pixels: Image, colour: bool) -> Array:
    height = max(1, round(_KMEANS_WIDTH * pixels.shape[0] / pixels.shape[1]))
    small = cv2.resize(pixels, (_KMEANS_WIDTH, height), interpolation=cv2.INTER_AREA)
    return (small if colour else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)).ravel().astype(np.float32)


def _one_per_cluster(features: Array, count: int, order: Array, seed: int) -> Array:
    """`order` with the first row of each cluster moved to the front."""
    cv2.setRNGSeed(seed % 2**31)
    stop_after = (cv2.TERM_CRITERIA_MAX_ITER, _KMEANS_ROUNDS, 0)
    clusters = cv2.kmeans(features, count, np.empty(0, np.int32), stop_after, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()
    firsts = np.unique(clusters[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _check_name(name: str) -> None:
    if not re.fullmatch(r'[^.<>:"/\\|?*\0-\37][^<>:"/\\|?*\0-\37]*', name):
        raise WhyboxError("invalid_config", f"{name!r} cannot start a file's name.", Remedy("Give another {--name}."))


def save_frame(folder: Path, name: str, index: int, pixels: Image) -> Path:
    """Save a frame that is already decoded, as `grab` does."""
    _check_name(name)
    return save_image(folder / _file_name(name, index), pixels)


def save_image(path: Path, pixels: Image) -> Path:
    """Write a PNG file. One that has other pixels is never replaced."""
    if not path.exists():
        write_atomically({path: cv2.imencode(".png", pixels)[1].tobytes()})
    elif not np.array_equal(read_image(path), pixels):
        remedy = Remedy("Give another {--name} or folder.")
        raise WhyboxError("output_failed", f"{path} exists with other pixels, and may have labels.", remedy)
    return path
