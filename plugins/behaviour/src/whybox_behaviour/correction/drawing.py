"""Drawing frames for a person to mark."""

from __future__ import annotations

import functools
import itertools
import re
from pathlib import Path

import cv2
import numpy as np

import whybox
from whybox.errors import Remedy, WhyboxError, reading, writing
from whybox.files import full_path, new_folder, write_atomically
from whybox.hashes import given_hash, json_sha256
from whybox.progress import Progress, silent
from whybox_behaviour.bouts import runs_of
from whybox_behaviour.correction import design
from whybox_behaviour.correction.estimator import MIN_MARKS
from whybox_behaviour.correction.sample import (
    ANSWERS,
    RECORD,
    Record,
    Sample,
    StoredFrame,
    StoredVideo,
    changing,
    write_record,
)
from whybox_behaviour.detections.loading import PathLike, load_detections
from whybox_behaviour.detections.recording import Detections

MAX_FRAMES = 9999
ANOTHER_FOLDER = Remedy("Draw a new sample into another folder, with {--draw} and {--labels}.", action="draw_afresh")


def file_stem(name: str) -> str:
    """A class's name in a form that every system takes in a file's name, and that no other name has."""
    plain = re.sub(r"[^\w-]", "_", name)[:40].lower()
    return plain if plain == name else f"{plain}-{json_sha256(name)[:4]}"


def usual_folder(root: Path, class_name: str) -> Path:
    return root / "behaviour" / f"sample-{file_stem(class_name)}"


def project_sample(project: PathLike, class_name: str) -> Sample | None:
    """The frames that a project has drawn to mark for one behaviour, if there are any.

    Args:
        project: The project's folder.
        class_name: The behaviour.
    """
    folder = usual_folder(full_path(project), class_name)
    sample = Sample(folder) if (folder / RECORD).is_file() else None
    return sample if sample and sample.class_name == class_name else None


def draw_sample(
    project: PathLike | Detections,
    class_: int | str,
    count: int,
    *,
    folder: PathLike | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Sample:
    """Draw frames for a person to mark yes or no. More are drawn where the detector is unsure.

    Args:
        project: The project's folder, or what `load_detections` gave.
        class_: The name or id of the behaviour.
        count: How many frames the sample is to have in all. One that is there already keeps its frames and answers.
        folder: For the pictures. By default it is in the project's folder `behaviour`, where it is found again.
        seed: The same seed draws the same frames. By default it is 0, or that of the sample which is there.
        progress: Is called with what is being counted, how many are done, and of how many.
    """
    if not MIN_MARKS <= count <= MAX_FRAMES or (seed or 0) < 0:
        remedy = Remedy(
            "Give {--draw} from {least} to {most}, and a {--seed} from 0.", least=MIN_MARKS, most=MAX_FRAMES
        )
        raise WhyboxError("invalid_config", "", remedy)
    detections = project if isinstance(project, Detections) else load_detections(project, progress=progress)
    class_id = detections.class_id(class_)
    path = full_path(folder) if folder else usual_folder(detections.root, detections.class_names[class_id])
    opened = whybox.Project.open(detections.root)
    with reading(path):
        if path.is_dir() and not (path / RECORD).exists() and any(it.name[0] != "." for it in path.iterdir()):
            raise WhyboxError(
                "invalid_config", f"{path} has other files.", Remedy("Give an empty folder as {--labels}.")
            )
    with new_folder(path), changing(path):
        earlier = Sample(path) if (path / RECORD).exists() else None
        if earlier is None or count > len(earlier.frames) or earlier.class_name != detections.class_names[class_id]:
            write_record(path, _record(opened, detections, class_id, count, seed, earlier))
        with writing(path):
            for answer in ANSWERS:
                (path / answer).mkdir(exist_ok=True)
    _write_pictures(opened, Sample(path), progress)
    return Sample(path)


def _record(
    project: whybox.Project, detections: Detections, class_id: int, count: int, seed: int | None, earlier: Sample | None
) -> Record:
    if seed is None:
        seed = earlier.record.seed if earlier else 0
    name = detections.class_names[class_id]
    videos = {}
    hashes = []
    for recording in detections.analysed:
        stretches = np.transpose(runs_of(np.flatnonzero(recording.covered))).tolist()
        quick_id = project.sources[recording.source_id].quick_id
        videos[recording.source_id] = StoredVideo(name=recording.name, quick_id=quick_id, covered=stretches)
        hashes.append([recording.source_id, quick_id, given_hash({"": design.priorities(recording, class_id)})])
    made_from = json_sha256([name, seed, hashes])[:32]
    drawn = design.draw(detections.analysed, class_id, count, seed)
    frames = [StoredFrame(video_id=each.video_id, frame=each.frame) for each in drawn]
    rounds = [[each.chance for each in drawn]]
    if earlier:
        if earlier.record.made_from != made_from:
            cause = f"{earlier.folder} was drawn for another class or seed, or from other videos or detections."
            raise WhyboxError("invalid_config", f"{cause} So no frames can be added to it.", ANOTHER_FOLDER)
        for frame, before in zip(frames, earlier.frames, strict=False):
            frame.answer = before.answer
        rounds = earlier.record.rounds + rounds
    return Record(
        kind="whybox_behaviour_sample",
        version=1,
        class_name=name,
        seed=seed,
        made_from=made_from,
        videos=videos,
        frames=frames,
        rounds=rounds,
    )


def _write_pictures(project: whybox.Project, sample: Sample, progress: Progress) -> None:
    """Those that are neither there nor marked. They have no boxes, which would sway the person."""
    lacking = sorted((it for it in sample.unmarked if not it.picture), key=lambda it: (it.video_id, it.frame))
    done = 0
    for video_id, frames in itertools.groupby(lacking, lambda frame: frame.video_id):
        source = project.sources.get(video_id)
        if source is None or source.quick_id != sample.record.videos[video_id].quick_id:
            raise WhyboxError("invalid_config", f"{sample.folder} was drawn from other videos.", ANOTHER_FOLDER)
        with project.open_source(source) as media:
            for frame in frames:
                pixels = media.read(frame.frame, functools.partial(progress, "frames skipped")).pixels
                path = sample.folder / f"{sample.record.stem(frame.number)}.png"
                write_atomically({path: cv2.imencode(".png", pixels)[1].tobytes()})
                done += 1
                progress("pictures", done, len(lacking))
