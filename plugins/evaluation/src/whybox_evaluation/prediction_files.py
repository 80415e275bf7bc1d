"""Which file holds the predictions of each image: YORU's `<image>_yolo.txt`, or a trainer's `<image>.txt`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from whybox.errors import Remedy, WhyboxError
from whybox.text import counted
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import PREDICTED, frame_of, list_files, stem_of, walk

_OF_RUN = "labels"
"""The subfolder in which a trainer's run keeps its text files."""


@dataclass(frozen=True)
class PredictionFiles:
    """Each list has one entry for each image. A trainer writes no file for an image without detections."""

    place: Path
    paths: list[str | None]
    of_trainer: list[bool]


def json_of_run(folder: Path) -> Path | None:
    """The JSON file in the folder of a trainer's `val`. It holds the very boxes that the trainer scored."""
    names = walk(folder, deep=False)
    saved = [name for name in names if name.lower().endswith("predictions.json")]
    if len(saved) != 1 or any(name.lower().endswith(".txt") for name in names):
        return None
    return folder / saved[0]


def find_files(inputs: Inputs, places: Sequence[Path]) -> PredictionFiles:
    """The `_yolo.txt` files in the first of some folders that has any, or else a trainer's files in the first."""
    deep = any("/" in name or "\\" in name for name in inputs.dataset.images)
    for place in places:
        files = list_files(place, [PREDICTED], deep=deep)
        stems = stems_in(inputs.dataset, files)
        if files.keys() & stems:
            return _of_yoru(inputs, place, files, stems, deep)
    for place in (places[0], places[0] / _OF_RUN):
        files = _text_files(inputs, place, deep)
        if files.keys() & stems_in(inputs.dataset, files, flattened=True):
            return _of_trainer(inputs, place, files)
    raise _lacking(places[0], stems_in(inputs.dataset, ()))


def stems_in(dataset: Dataset, predicted: Collection[str], *, flattened: bool = False) -> list[str]:
    """What the predictions of each image go by. A COCO file may name folders that they lack, and trainers drop all."""
    stems = [stem_of(name.replace("\\", "/")) for name in dataset.images]
    if dataset.coco_ids or flattened:
        return [stem if stem in predicted else stem.rpartition("/")[2] for stem in stems]
    return stems


def refusing_repeats(files: PredictionFiles, contents: Iterable[bytes]) -> Iterator[bytes]:
    """The files' contents. Trainers append to them, so a second run into one folder would give each box twice."""
    repeating = []
    for path, of_trainer, content in zip(files.paths, files.of_trainer, contents, strict=True):
        if of_trainer and content.strip():
            first, end, rest = content.partition(b"\n")
            repeating.append(path if first.strip() and end + first + end in end + rest else None)
        yield content
    if len(repeating) > 1 and all(repeating):
        raise WhyboxError(
            "missing_data",
            f"{repeating[0]} holds a line twice, and so does every other file there. A trainer adds to the files of "
            "an earlier run. Predict again into an empty folder.",
        )


def _text_files(inputs: Inputs, place: Path, deep: bool) -> dict[str, str]:
    """None in a folder of the labels, which have the same names."""
    if not place.is_dir() or any(folder.is_dir() and place.samefile(folder) for folder in inputs.label_folders):
        return {}
    return list_files(place, [".txt"], deep=deep)


def _of_yoru(inputs: Inputs, place: Path, files: dict[str, str], stems: list[str], deep: bool) -> PredictionFiles:
    """Each image needs a file. That of a trainer will do, which is never empty."""
    names = {stem: files[stem] for stem in stems if stem in files}
    if len(names) < len(stems):
        others = _text_files(inputs, place, deep)
        usable = (stem for stem in others.keys() & stems if (place / others[stem]).stat().st_size)
        names = {stem: others[stem] for stem in usable} | names
    if missing := [stem for stem in stems if stem not in names]:
        raise _lacking(place, missing)
    paths: list[str | None] = [f"{place}{os.sep}{names[stem]}" for stem in stems]
    return PredictionFiles(place, paths, [stem not in files for stem in stems])


def _of_trainer(inputs: Inputs, place: Path, files: dict[str, str]) -> PredictionFiles:
    images = inputs.dataset.images
    stems = stems_in(inputs.dataset, files, flattened=True)
    uses = Counter(stems)
    if shared := next((stem for stem in stems if uses[stem] > 1 and stem in files), None):
        namesakes = [image for image, stem in zip(images, stems, strict=True) if stem == shared]
        raise WhyboxError(
            "missing_data",
            f"{place / files[shared]} may belong to each of {first_few(namesakes)}. Give the images different names.",
            Remedy("Or use {--model}.", action="predict_first"),
        )
    strays = {stem for stem in files.keys() - uses.keys() if stem.lower() != "classes"}
    if strays and inputs.folder:
        strays -= {stem.rpartition("/")[2] for stem in inputs.folder.image_files()}
    if strays:
        _check_not_of_video(place, files.keys() & uses.keys(), strays)
        names = first_few(sorted(files[stem] for stem in strays))
        inputs.warnings.append(f"Left out, as no labelled image has their name: {names}, in {place}.")
    if without := [image for image, stem in zip(images, stems, strict=True) if stem not in files]:
        inputs.warnings.append(
            f"{place} has no file for {counted(len(without), 'image')} of {len(images)} ({first_few(without)}). "
            "A trainer writes none if it detects nothing, so that is how they are scored."
        )
    paths = [f"{place}{os.sep}{files[stem]}" if stem in files else None for stem in stems]
    return PredictionFiles(place, paths, [True] * len(paths))


def _check_not_of_video(place: Path, used: Collection[str], strays: Collection[str]) -> None:
    """A trainer names the frames of a video as `grab` does, but counts them from 1."""
    frames = [(stem, *frame_of(stem)) for stem in sorted(used)]
    in_series = [
        stem
        for stem, video, frame in frames
        if frame and stem == f"{video}_{frame}" and f"{video}_{frame + 1}" in strays
    ]
    has_frame_0 = any(frame_of(stem)[1] == 0 for stem in (*used, *strays))
    if 2 * len(in_series) > len(used) and not has_frame_0:
        raise WhyboxError(
            "missing_data",
            f"The files in {place} seem to be of a video, whose frames a trainer counts from 1. So {in_series[0]}.txt "
            "may be of another frame than the image of that name. Predict on the labelled images only.",
        )


def _lacking(place: Path, stems: Sequence[str]) -> WhyboxError:
    return WhyboxError(
        "missing_data",
        f"{place} lacks the predictions {first_few(stem + PREDICTED for stem in stems)}. "
        "An empty file means no detections.",
        Remedy(
            "Run `whybox predict`, or add {--model}. For what a trainer saved of these images, give its folder "
            "as {--predictions}.",
            action="predict_first",
        ),
    )
