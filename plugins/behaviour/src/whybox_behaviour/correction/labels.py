"""YOLO labels of frames that the user says were taken at random, as marks."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import scipy

import whybox
from whybox.errors import Remedy, WhyboxError, reading
from whybox.media import IMAGE_SUFFIXES
from whybox.store.documents import parse_nested
from whybox.store.tables import as_integer
from whybox.study.lookup import SourceNames, folded
from whybox.text import counted, encoding_hint, read_user_text, some_of
from whybox_behaviour.correction.marks import Mark, Marks
from whybox_behaviour.detections.recording import Detections, name_key

DRAW = Remedy("Let whybox draw the frames, with {--draw}.", action="draw_frames")
_FRAME = re.compile(r"(.+)_([0-9]{1,9})")
_BEYOND_CHANCE = 1e-6


def random_marks(folder: Path, detections: Detections) -> dict[int, Marks]:
    """By class. A frame shows a behaviour if it has a box of that class."""
    files = _label_files(folder)
    lines = {path: [" ".join(line.split()) for line in read_user_text(path).splitlines()] for path in files}
    _refuse_what_a_model_touched(folder, lines)
    names = _class_list(folder)
    frames = _frames(files, detections)
    chances, design = _chances(folder, list(frames.values()), detections)
    boxes = {path: _classes_in(path, lines[path], len(names) or None) for path in frames}
    marks = {}
    for class_id, in_labels in _class_numbers(folder, names, detections).items():
        marked = [Mark(*frame, chances[frame[0]], in_labels in boxes[path]) for path, frame in frames.items()]
        marks[class_id] = Marks(folder, design, marked)
    return marks


def _label_files(folder: Path) -> list[Path]:
    with reading(folder):
        paths = [path for path in sorted(folder.iterdir()) if _FRAME.fullmatch(path.stem) and path.name[0] != "."]
    files = [path for path in paths if path.suffix.lower() == ".txt"]
    if not files:
        raise WhyboxError("missing_data", f"{folder} has no YOLO labels with names such as fly01_120.txt.", DRAW)
    labelled = {folded(path.stem) for path in files}
    if bare := [it.name for it in paths if it.suffix.lower() in IMAGE_SUFFIXES and folded(it.stem) not in labelled]:
        raise WhyboxError(
            "missing_data",
            f"{folder} has no label file for {some_of(bare)}, so they may be empty or not yet labelled. "
            "Label them. For a frame without animals, save an empty .txt file.",
        )
    return files


def _refuse_what_a_model_touched(folder: Path, lines: dict[Path, list[str]]) -> None:
    """To leave those frames out would not do, since the rest would be no random sample either."""
    by_stem = {folded(path.stem): path for path in lines}

    def file_of(name: str) -> Path | None:
        return by_stem.get(folded(PurePosixPath(name).stem))

    for place in (folder, folder.parent, folder.parent / "images"):
        chosen = _record(place / "chosen-frames.json").get("frames", {})
        if found := [path.stem for name in chosen if (path := file_of(name))]:
            cause = f"A model chose {some_of(found)} in {folder} as worth labelling, so they are no random sample."
            raise WhyboxError("invalid_config", cause, DRAW)
        accepted = _record(place / "model-labelled.json")
        if found := [it.name for name in accepted if (it := file_of(name)) and set(accepted[name]) & set(lines[it])]:
            cause = f"{some_of(found)} in {folder} began as a model's boxes, and so cannot show a model's errors."
            raise WhyboxError("invalid_config", cause, DRAW)


def _record(path: Path) -> dict[str, Any]:
    """An object whose values are objects, apart from a `version`."""
    if not path.is_file():
        return {}
    try:
        stored = parse_nested(json.loads, read_user_text(path))
        if stored.pop("version", 1) == 1 and all(isinstance(value, dict) for value in stored.values()):
            return dict(stored)
    except (ValueError, AttributeError, TypeError):
        pass
    raise WhyboxError("invalid_config", f"{path} is damaged, or of another version. Restore it.")


def _class_list(folder: Path) -> list[str]:
    with reading(folder):
        listed = [path for path in folder.iterdir() if path.name.lower() == "classes.txt"]
    lines = read_user_text(listed[0]).splitlines() if listed else []
    return [line.strip() for line in lines if line.strip()]


def _class_numbers(folder: Path, names: list[str], detections: Detections) -> dict[int, int]:
    """From the detector's id to that in the labels. Without a list of classes, they are the same."""
    if not names:
        return {class_id: class_id for class_id in detections.class_names}
    numbers = {name_key(name): number for number, name in enumerate(names)}
    found = {key: numbers[name_key(name)] for key, name in detections.class_names.items() if name_key(name) in numbers}
    if not found:
        raise WhyboxError(
            "invalid_config",
            f"{folder / 'classes.txt'} has {some_of(names)}, but the detector has "
            f"{some_of(list(detections.class_names.values()))}. Use its names there.{encoding_hint(*names)}",
        )
    return found


def _classes_in(path: Path, lines: list[str], n_classes: int | None) -> set[int]:
    classes = set()
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        first, *box = line.split()
        class_id = as_integer(first)
        if class_id is None or len(box) < 4 or not 0 <= class_id < (n_classes or np.inf):
            expected = "the number of a class, as in classes.txt, and then its box"
            raise WhyboxError("invalid_config", f"{path}, line {number} is {line[:40]!r}. Correct it to {expected}.")
        classes.add(class_id)
    return classes


def _frames(files: list[Path], detections: Detections) -> dict[Path, tuple[str, int]]:
    """The video and frame of each file. Those outside the analysed frames, as of a removed video, are left out."""
    names = SourceNames(whybox.Project.open(detections.root), "video")
    recordings = {recording.source_id: recording for recording in detections.analysed}
    files_of: dict[tuple[str, int], Path] = {}
    for path in files:
        name, _, digits = path.stem.rpartition("_")
        if names.is_removed(name):
            continue
        video = names.one(name, f"{path}: ")
        recording = recordings.get(video.source_id)
        frame = int(digits)
        if recording and frame >= len(recording.covered):
            cause = f"{path} is of frame {frame}, but {video.name} has {counted(len(recording.covered), 'frame')}."
            raise WhyboxError("invalid_config", f"{cause} Name each label after its frame, counted from 0.")
        if recording and recording.covered[frame] and files_of.setdefault((video.source_id, frame), path) != path:
            raise WhyboxError("invalid_config", f"{path} is of a frame that has another label file. Remove one.")
    return {path: frame for frame, path in files_of.items()}


def _chances(folder: Path, frames: list[tuple[str, int]], detections: Detections) -> tuple[dict[str, float], str]:
    """By video. `whybox grab` takes as many frames from a short video as from a long one, which is allowed for."""
    sizes = {recording.source_id: int(recording.covered.sum()) for recording in detections.analysed}
    counts = Counter(video_id for video_id, _ in frames)
    taken = np.array([counts[video_id] for video_id in sizes])
    by_chance = scipy.stats.hypergeom(sum(sizes.values()), np.array(list(sizes.values())), len(frames))
    rarest = min(by_chance.cdf(taken).min(), by_chance.sf(taken - 1).min()) if frames else 1
    is_uneven = rarest * len(sizes) < _BEYOND_CHANCE
    if taken.all() and len(sizes) > 1 and (is_uneven or np.ptp(taken) == 0):
        return {video_id: counts[video_id] / size for video_id, size in sizes.items()}, "each video"
    if is_uneven:
        raise WhyboxError(
            "invalid_config",
            f"The labels in {folder} are of only {len(counts)} of {len(sizes)} videos, too few for a random sample.",
            Remedy("Choose those videos with {--video}, or let whybox {--draw} the frames.", action="draw_frames"),
        )
    return dict.fromkeys(sizes, len(frames) / sum(sizes.values())), "random"
