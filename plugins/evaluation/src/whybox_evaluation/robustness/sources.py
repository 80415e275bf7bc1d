"""Finds the frames of a sweep, and their labels if they have any, in a dataset, a folder of videos or a project."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import whybox
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, GivenLevels, left_out, list_recordings
from whybox.store.records import SourceRecord
from whybox.study.lookup import current_sources, folded
from whybox.text import counted
from whybox_evaluation.inputs import Inputs, Source, existing_path
from whybox_evaluation.readers import Unlabelled, first_few
from whybox_evaluation.readers.folder import Folder, frame_of, nothing_in, stem_of, walk
from whybox_evaluation.readers.layouts import open_folder, open_whole
from whybox_evaluation.readers.passed_over import left_out_warnings
from whybox_evaluation.robustness.frames import (
    Frames,
    Recording,
    evenly,
    still_recordings,
    video_recording,
    video_recordings,
)

SAMPLE = 200
"""Frames, where there are no labels."""


def is_project(folder: Source) -> bool:
    """Other programs have a project.json too, but no events.csv."""
    return all(os.path.isfile(full_path(folder) / name) for name in ("project.json", "events.csv"))  # noqa: PTH113


@dataclass(frozen=True)
class Finder:
    """The user's options that say which frames are meant, and how they and their labels are read."""

    model_names: dict[int, str]
    truth: Source | None
    use_labels: bool
    sample: int | None
    split: str | None
    classes: Source | None
    label_shape: str | None
    unlabelled: Unlabelled
    levels: GivenLevels
    index_folder: Path

    def frames_of(self, source: Source) -> Frames:
        path = existing_path(source)
        frames = self._of_project(path) if is_project(path) else self._of_files(source, path)
        return replace(frames, origin=frames.origin or path.name)

    def _of_files(self, source: Source, path: Path) -> Frames:
        if path.suffix.lower() in (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES) and not path.is_dir():
            return replace(self._of_recordings(video_recordings([path], self.levels, self.index_folder)), files=[path])
        folder = (
            open_whole(source, images_only=True) if self.truth and not self.split else open_folder(source, self.split)
        )
        images = folder.image_files()
        if self.use_labels and (folder.annotations or (images and (self.truth or _has_labels(folder)))):
            return self._of_dataset(source)
        for place in (path, path / "videos"):
            if place.is_dir() and not folder.description and (listed := list_recordings(place)).videos:
                frames = self._of_recordings(video_recordings(listed.videos, self.levels, self.index_folder))
                warnings = [left_out(place, listed.images, "videos")] if listed.images else []
                return replace(frames, folders=[*frames.folders, place], warnings=frames.warnings + warnings)
        if not images:
            raise nothing_in(folder.images if folder.images.is_dir() else path, "images or videos")
        paths = [folder.images / name for name in images.values()]
        frames = self._sampled(still_recordings(list(images.values()), paths, self.levels))
        return replace(frames, folders=_parents(paths), warnings=frames.warnings + left_out_warnings(folder))

    def _of_project(self, root: Path) -> Frames:
        """Its labelled frames come first, and then its videos and images."""
        data = root / "evaluation" / "data"
        if self.use_labels and not self.truth and data.is_dir() and _has_labels(open_folder(data, self.split)):
            return self._of_dataset(data)
        project = whybox.Project.open(root)
        sources = current_sources(project)
        if not sources:
            remedy = Remedy("Add them with `whybox add`.", action="add_files")
            raise WhyboxError("missing_data", f"{root} has no videos, images or labelled frames.", remedy)
        is_flipped = any(source.v_flip or source.h_flip for source in sources)
        if is_flipped and self.truth and _has_own_images(existing_path(self.truth)):
            return self._of_dataset(self.truth)  # they may have been grabbed with the flips, and the labels fit them
        stems = Counter(folded(Path(source.name).stem) for source in sources)

        def recording(source: SourceRecord, *, flipped: bool) -> Recording:
            if problem := source.problem(source.verify()):
                raise problem
            stem = Path(source.name).stem
            name = stem if stems[folded(stem)] == 1 else f"{stem}-{source.source_id}"
            return video_recording(name, partial(source.open, project.index_folder, flipped=flipped))

        frames = self._of_recordings([recording(source, flipped=False) for source in sources])
        if not frames.inputs and is_flipped:
            frames = self._sampled([recording(source, flipped=True) for source in sources])
        return replace(frames, sources=sources)

    def _inputs(self, folder: Source | None, truth: Source | None) -> Inputs:
        return Inputs(
            folder,
            truth,
            classes=self.classes,
            model_names=self.model_names,
            unlabelled=self.unlabelled,
            split=self.split,
            label_shape=self.label_shape,
        )

    def _of_dataset(self, source: Source) -> Frames:
        inputs = self._inputs(source, self.truth)
        paths = inputs.dataset.image_files("The model")
        recordings = still_recordings(inputs.dataset.images, paths, self.levels)
        recordings = [replace(recording, taken={image: 0}) for image, recording in enumerate(recordings)]
        return self._labelled(inputs, recordings, _parents(paths))

    def _of_recordings(self, recordings: Sequence[Recording]) -> Frames:
        labels = self.truth or (_labels_beside(recordings) if self.use_labels else None)
        if labels is None:
            return self._sampled(recordings)
        inputs = self._inputs(None, labels)
        dataset = inputs.dataset
        by_name = _by_name(recordings)
        shown = [_shown_by(name, by_name) for name in dataset.images]
        strays = [image for image, found in enumerate(shown) if found is None]
        if len(strays) == len(shown):
            raise WhyboxError(
                "missing_data",
                f"No label in {labels} is for {first_few(each.path.name for each in recordings)}. Name each file as "
                "its image, or as VIDEO_12.txt for frame 12 of a video.",
            )
        inputs.dataset = dataset.without(strays)
        taken: dict[str, dict[int, int]] = defaultdict(dict)
        for image, (name, number) in enumerate(filter(None, shown)):
            taken[name][image] = number
        of_images = left_out_warnings(inputs.folder) if inputs.folder else []  # they would name the videos themselves
        inputs.warnings = [warning for warning in inputs.warnings if warning not in of_images]
        if strays:
            names = first_few(dataset.images[image] for image in strays)
            inputs.warnings.append(f"Left out, as none of these videos or images has their name: the labels {names}.")
        if unused := [recording.path.name for recording in recordings if recording.name not in taken]:
            inputs.warnings.append(f"Left out, as none of their frames has a label file: {first_few(unused)}.")
        used = [replace(recording, taken=taken[recording.name]) for recording in recordings if recording.name in taken]
        return self._labelled(inputs, used, [])

    def _labelled(self, inputs: Inputs, recordings: list[Recording], image_folders: list[Path]) -> Frames:
        labelled = len(inputs.dataset.images)
        if is_sampled := self.sample is not None and self.sample < labelled:
            recordings = _thinned(inputs, recordings, self.sample or labelled)
        sizes = np.zeros((len(inputs.dataset.images), 2))
        for recording in recordings:
            sizes[list(recording.taken)] = recording.size
        dataset = inputs.dataset
        if dataset.in_pixels and dataset.sizes is not None:  # the frames may have been resized since they were labelled
            stated = np.where(dataset.sizes > 0, dataset.sizes, sizes)
            dataset = replace(dataset, truth=dataset.truth.scaled(sizes / stated))
        inputs.dataset = replace(dataset, sizes=sizes)
        inputs.use_pixels()
        folder = inputs.folder
        place = inputs.label_source
        below = [place / name for name in walk(place, deep=inputs.is_tree)]
        files = [place, full_path(self.classes) if self.classes else None]
        files += [folder.description, folder.class_list()] if folder else []
        return Frames(
            inputs.dataset,
            recordings,
            inputs,
            inputs.warnings,
            origin="/".join(place.parts[-2:]) + f" (spaced evenly among its {labelled:,} labelled frames)" * is_sampled,
            folders=list(dict.fromkeys([*image_folders, *_parents(below)])),
            files=[file for file in files if file and file.is_file()],
        )

    def _sampled(self, recordings: Sequence[Recording]) -> Frames:
        frames = Frames.sampled(recordings, self.sample or SAMPLE)
        if len(frames.recordings) < len(recordings) and not recordings[0].is_still:
            frames.warnings.append(
                f"The sample has only {counted(len(frames.recordings), 'video')} of {len(recordings)}."
            )
        return frames


def _thinned(inputs: Inputs, recordings: Sequence[Recording], most: int) -> list[Recording]:
    """Leaves so many of the labelled frames in `inputs`, spaced evenly through the recordings."""
    in_order = [image for each in recordings for image in sorted(each.taken, key=each.taken.__getitem__)]
    used = sorted(in_order[place] for place in evenly(len(in_order), most))
    places = {image: place for place, image in enumerate(used)}
    inputs.dataset = inputs.dataset.without([image for image in in_order if image not in places])
    thinned = [
        replace(each, taken={places[image]: number for image, number in each.taken.items() if image in places})
        for each in recordings
    ]
    return [each for each in thinned if each.taken]


def _parents(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path.parent for path in paths))


def _has_labels(folder: Folder) -> bool:
    images = folder.image_files().keys()
    return any(images & folder.files(folder.labels, suffix).keys() for suffix in (".txt", ".xml", ".json"))


def _has_own_images(labels: Path) -> bool:
    return labels.is_dir() and _has_labels(open_folder(labels, None))


def _by_name(recordings: Sequence[Recording]) -> dict[str, Recording]:
    return {folded(recording.name): recording for recording in recordings}


def _shown_by(label: str, by_name: dict[str, Recording]) -> tuple[str, int] | None:
    """The recording and the frame that a label file is named after."""
    bare = label.replace("\\", "/").rpartition("/")[2]
    if (still := by_name.get(folded(stem_of(bare)))) and still.is_still:
        return still.name, 0
    name, number = frame_of(bare)
    video = by_name.get(folded(name))
    return (video.name, number) if video and not video.is_still and number is not None else None


def _labels_beside(recordings: Sequence[Recording]) -> Path | None:
    """The folder of the videos, or a folder `labels` in it or beside it, if it has labels of their frames."""
    by_name = _by_name(recordings)
    found = []
    for parent in _parents([recording.path for recording in recordings]):
        for place in (parent, parent / "labels", parent.parent / "labels"):
            stems = (name[:-4] for name in walk(place, deep=False) if name.lower().endswith(".txt"))
            if place not in found and any(_shown_by(stem, by_name) for stem in stems):
                found.append(place)
    if len(found) > 1:
        remedy = Remedy("Choose one with {--truth}.")
        raise WhyboxError(
            "invalid_config", f"Several folders have labels for these frames: {first_few(found)}.", remedy
        )
    return found[0] if found else None
