"""Saving frames to label. They go only into the project's own folders, never into one that the user has opened."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, Field

import whybox_evaluation
from whybox import WhyboxError
from whybox.files import new_folder
from whybox.media import IMAGE_SUFFIXES
from whybox.progress import warn
from whybox.store.records import SourceRecord
from whybox.study.lookup import sources_to_draw_from
from whybox.text import some_of
from whybox_workbench.evaluation.folders import labels_in
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router
from whybox_workbench.session import Current, Session
from whybox_workbench.wording import SENTENCES

router = Router(prefix="/api/evaluate/grab")


class OneFrame(BaseModel):
    source: str
    index: int = Field(ge=0)


class SomeFrames(BaseModel):
    source: str | None = None
    """None for all videos."""
    count: int = Field(ge=1)
    """Of each video."""


class RandomFrames(SomeFrames):
    method: Literal["random", "kmeans"] = "random"
    start: float = 0
    stop: float = 1


class HardFrames(SomeFrames):
    models: list[str] = Field(min_length=1)
    apart: bool = True
    """Whether to leave out the frames that are in the project's other folders."""


class FramesLeft(TypedDict):
    videos: list[str]
    notice: str
    """Why the other videos have none, and what to do."""


class GrabbedFrame(TypedDict):
    index: int
    item: str
    """Its id for removing."""


def _name(session: Session, source_id: str) -> str:
    """The start of the images' names. Of videos that share a name, the later ones get their ids too.

    A removed video keeps its name, as its frames stay. Only the same video, added again, takes that over.
    """
    project = session.project()
    source = session.source(source_id)
    stem = Path(source.path).stem
    removed = [record for record in project.removed_records.values() if isinstance(record, SourceRecord)]
    namesakes = [it for it in (*removed, *project.sources.values()) if Path(it.path).stem.casefold() == stem.casefold()]
    first = min(namesakes, key=lambda record: (len(record.source_id), record.source_id))
    has_its_pixels = (first.quick_id, first.pixel_settings) == (source.quick_id, source.pixel_settings)
    is_first = first.source_id == source_id or (first.source_id in project.removed_ids and has_its_pixels)
    return stem if is_first else f"{stem}-{source_id}"


@router.get("/frames")
def grabbed(session: Current, source: str) -> list[GrabbedFrame]:
    """Those of one video."""
    own, *_ = whybox_evaluation.labelled_folders(session.root)
    pattern = re.compile(rf"{re.escape(_name(session, source))}_([0-9]{{1,18}})\.png")
    found = filter(None, (pattern.fullmatch(path.name) for path in own.path.glob("*.png")))
    frames = [GrabbedFrame(index=int(match[1]), item=f"{own.key}/{match[0]}") for match in found]
    return sorted(frames, key=lambda frame: frame["index"])


@router.post("/frame")
def one(session: Current, asked: OneFrame) -> str:
    own, *_ = whybox_evaluation.labelled_folders(session.root)
    pixels = session.frame(asked.source, asked.index).pixels
    with new_folder(own.path):
        return labels_in(own.path).add_frame(_name(session, asked.source), asked.index, pixels)


@job_kind("grab")
def _grab_random(
    session: Session, job: Job, *, videos: list[str], count: int, method: str, start: float, stop: float
) -> int:
    own, *_, for_training = whybox_evaluation.labelled_folders(session.root)
    taken = [own.path, for_training.path]
    return _grab(session, job, videos, own.path, count=count, method=method, start=start, stop=stop, apart_from=taken)


@router.post("/random")
def random(session: Current, asked: RandomFrames) -> JobState[int]:
    """The job's result is the number of new frames."""
    order = _grab_random(videos=_videos(session, asked.source), **asked.model_dump(exclude={"source"}))
    return order.queue(session, "Grabbing frames")


@job_kind("grab_hard", lane="runs")
def _grab_hard(session: Session, job: Job, *, videos: list[str], count: int, models: list[str], apart: bool) -> int:
    for_training = whybox_evaluation.labelled_folders(session.root)[-1]
    apart_from = _evaluated_folders(session) if apart else []
    loaded = [session.model(model, "runs") for model in models]
    return _grab(session, job, videos, for_training.path, count=count, model=loaded, apart_from=apart_from)


@router.post("/hard")
def hard(session: Current, asked: HardFrames) -> JobState[int]:
    """The frames that the first model is least sure of. The job's result is their number."""
    models = [session.model_record(model).model_id for model in dict.fromkeys(asked.models)]
    left = frames_left(session, asked.source, asked.apart)
    if not left["videos"]:
        raise WhyboxError("missing_data", left["notice"])
    order = _grab_hard(videos=left["videos"], count=asked.count, models=models, apart=asked.apart)
    return order.queue(session, "Looking for frames to label")


@router.get("/left")
def frames_left(session: Current, source: str | None = None, apart: bool = True) -> FramesLeft:
    """In which videos a search for hard frames has something to choose from. It goes by the images' names."""
    videos = _videos(session, source)
    chosen = _image_names([whybox_evaluation.labelled_folders(session.root)[-1].path])
    evaluated = _image_names(_evaluated_folders(session)) if apart else set()
    taken = chosen | evaluated
    used_up = [video for video in videos if _has_every_frame(session, video, taken)]
    left = [video for video in videos if video not in used_up]
    if not used_up:
        return FramesLeft(videos=left, notice="")
    names = some_of([session.project().shown_name(video) for video in used_up])
    if all(_has_every_frame(session, video, chosen) for video in used_up):
        notice = f"Every frame of {names} is chosen for training already. Add other videos in Project."
    else:
        notice = (
            f"No frame of {names} is left, because {'those not yet chosen' if chosen else 'they'} are all used for "
            f"evaluation. {SENTENCES['take_evaluated_frames']}"
        )
    return FramesLeft(videos=left, notice=notice)


def _evaluated_folders(session: Session) -> list[Path]:
    *folders, _ = whybox_evaluation.labelled_folders(session.root)
    return [labels_in(folder.path).image_folder for folder in folders if folder.path.exists()]


def _image_names(folders: list[Path]) -> set[str]:
    paths = (path for folder in folders for path in folder.glob("[!.]*"))
    return {unicodedata.normalize("NFC", path.stem) for path in paths if path.suffix.lower() in IMAGE_SUFFIXES}


def _has_every_frame(session: Session, source_id: str, images: set[str]) -> bool:
    length = int(session.source(source_id).get("frame_count") or 0)
    if not 0 < length <= len(images):
        return False
    name = unicodedata.normalize("NFC", _name(session, source_id))
    return all(f"{name}_{index}" in images for index in range(length))


def _videos(session: Session, source_id: str | None) -> list[str]:
    sources = [session.source(source_id)] if source_id else sources_to_draw_from(session.project())
    videos = [source.source_id for source in sources if source.kind != "image"]
    if not videos:
        raise WhyboxError("missing_data", "Frames are grabbed from videos. Add one in Project.")
    return videos


def _grab(session: Session, job: Job, videos: list[str], folder: Path, **options: Any) -> int:
    """A video that fails does not stop the others. After a restart, those that are done are not grabbed again."""
    counts: dict[str, int] = job.memo.get("counts", {})
    failures: dict[str, WhyboxError] = {}
    short = []
    for done, source_id in enumerate(videos):
        job.progress("videos", done, len(videos))
        if source_id in counts:
            continue
        name = session.project().shown_name(source_id)
        try:
            with session.project().open_source(session.source(source_id)) as media:
                start = _name(session, source_id)
                found = whybox_evaluation.grab(media, folder, name=start, progress=job.progress, **options)
        except WhyboxError as error:
            failures[name] = error
            continue
        counts[source_id] = len(found.frames)
        job.remember(counts=counts)
        if len(found.frames) < options["count"]:
            short.append(name)
    if short:
        warn(f"Fewer frames were left to take in {some_of(short)}.")
    if failures:
        first = next(iter(failures.values()))
        message = first.message.after(f"No frame was taken from {some_of(list(failures))}.")
        if not counts:
            raise WhyboxError(first.code, message)
        warn(message)
    return sum(counts.values())
