"""A folder of frames that whybox has drawn, and a person's answers for them."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, model_validator

from whybox.errors import WhyboxError, reading, writing
from whybox.files import full_path, locked, new_folder, patiently, write_atomically
from whybox.media import IMAGE_SUFFIXES
from whybox.store.documents import json_bytes, parse_nested, read_text
from whybox.text import counted

RECORD = "sample.json"
ANSWERS = {"yes": True, "no": False}
_WAIT_S = 30


class StoredVideo(BaseModel):
    name: str
    quick_id: str | None
    covered: list[tuple[int, int]]
    """The first and last frame of each stretch that could be drawn from."""


class StoredFrame(BaseModel):
    video_id: str
    frame: int = Field(ge=0)
    answer: bool | None = None


class Record(BaseModel):
    """The content of `sample.json`. Each round has the chance of each frame that had been drawn by then."""

    kind: Literal["whybox_behaviour_sample"]
    version: Literal[1]
    class_name: str
    seed: int = Field(ge=0)
    made_from: str = Field(pattern="^[0-9a-f]{32}$")
    videos: dict[str, StoredVideo]
    frames: list[StoredFrame]
    rounds: list[list[Annotated[float, Field(gt=0, le=1)]]] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Record:
        if len(self.rounds[-1]) != len(self.frames) or any(it.video_id not in self.videos for it in self.frames):
            raise ValueError("frames were added or removed")
        return self

    def stem(self, number: int) -> str:
        """It does not show the video or the score. Its end tells this sample's pictures from another's."""
        return f"{number:04}-{self.made_from[:4]}"


class SampledFrame(NamedTuple):
    """One frame of a sample.

    Attributes:
        number: Its place in the sample, from 1.
        video_id: The id of its video.
        frame: Its number in that video, from 0.
        picture: Its PNG file. None if that has been deleted.
        answer: Whether it shows the behaviour. None if it is not marked yet.
    """

    number: int
    video_id: str
    frame: int
    picture: Path | None
    answer: bool | None


class Sample:
    """Frames to mark. A person moves each picture into the subfolder `yes` or `no`, which `mark` does too.

    Args:
        folder: One that `draw_sample` has made.

    Attributes:
        folder: Its full path.
        frames: Each with its `number`, `video_id`, `frame`, `picture` and `answer`, in a random order.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = full_path(folder)
        self._read()

    def __repr__(self) -> str:
        marked = len(self.frames) - len(self.unmarked)
        return f"<Sample of {counted(len(self.frames), 'frame')} for {self.class_name}, {marked} marked>"

    @property
    def class_name(self) -> str:
        """The behaviour that is asked about."""
        return self.record.class_name

    @property
    def unmarked(self) -> list[SampledFrame]:
        """The frames that have no answer yet."""
        return [frame for frame in self.frames if frame.answer is None]

    def mark(self, number: int, answer: bool | None) -> None:
        """Store at once whether the frame with this `number` shows the behaviour. None takes an `answer` back."""
        if not 1 <= number <= len(self.frames):
            raise WhyboxError("invalid_config", f"The sample has no frame {number}. Give 1 to {len(self.frames)}.")
        with changing(self.folder):
            self._read()
            frame = self.frames[number - 1]
            if frame.picture:
                subfolder = "" if answer is None else "yes" if answer else "no"
                moved = self.folder / subfolder / frame.picture.name
                with new_folder(moved.parent), writing(moved):
                    patiently(functools.partial(frame.picture.replace, moved))
                frame = frame._replace(picture=moved)
            self.frames[number - 1] = frame._replace(answer=None if answer is None else bool(answer))
            self._save()

    def keep_answers(self) -> None:
        """Copy the answers into `sample.json`, where they stay even if the pictures are deleted."""
        if [frame.answer for frame in self.frames] != [frame.answer for frame in self.record.frames]:
            with changing(self.folder):
                self._read()
                self._save()

    def _save(self) -> None:
        for stored, frame in zip(self.record.frames, self.frames, strict=True):
            stored.answer = frame.answer
        write_record(self.folder, self.record)

    def _read(self) -> None:
        self.record = read_record(self.folder)
        numbers = {self.record.stem(number): number for number in range(1, len(self.record.frames) + 1)}
        found: dict[int, tuple[Path, bool | None]] = {}
        for path, answer in _pictures(self.folder):
            number = numbers.get(path.stem.split()[0])  # a copy may be called "0001-3fa9 - Copy"
            if number is None:
                if answer is not None:
                    raise WhyboxError("invalid_config", f"{path} is no picture of this sample. Move it away.")
            elif number in found and found[number][1] not in (None, answer):
                raise WhyboxError("invalid_config", f"{path.name} is in both yes and no in {self.folder}. Remove one.")
            else:
                found[number] = (path, answer)
        self.frames = [
            SampledFrame(number, stored.video_id, stored.frame, *found.get(number, (None, stored.answer)))
            for number, stored in enumerate(self.record.frames, 1)
        ]


def _pictures(folder: Path) -> Iterator[tuple[Path, bool | None]]:
    """Each with its answer. Those that are not marked come first."""
    with reading(folder):
        marked = [(path, ANSWERS[path.name.lower()]) for path in folder.iterdir() if path.name.lower() in ANSWERS]
        for place, answer in [(folder, None), *marked]:
            for path in sorted(place.iterdir()):
                if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
                    yield path, answer


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        return Record.model_validate(parse_nested(json.loads, read_text(path)))
    except ValueError:
        raise WhyboxError(
            "invalid_config", f"{path} is damaged, or of another version than 1. Restore a copy of it."
        ) from None


def write_record(folder: Path, record: Record) -> None:
    write_atomically({folder / RECORD: json_bytes(record.model_dump())})


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[None]:
    with locked(folder / ".lock", f"Another whybox is changing {folder}. Try again.", wait_s=_WAIT_S):
        yield
