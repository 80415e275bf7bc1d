"""Changes each frame at each strength, and detects afresh."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import whybox
from whybox.arrays import Image
from whybox.errors import WhyboxError
from whybox.hashes import frame_sha1
from whybox.progress import Progress
from whybox_evaluation.readers import first_few
from whybox_evaluation.robustness import warps
from whybox_evaluation.robustness.changes import BuiltIn, ChangedFrame, FrameChange
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.store import Store

_MOST_THREADS = 4
_FRAMES_AHEAD = 64
_BYTES_AHEAD = 64 * 2**20


class Step(NamedTuple):
    """One change at one strength, and its number in the sweep. Number 0 leaves the frames as they are."""

    number: int
    change: FrameChange | None = None
    strength: float = 0

    @property
    def turns_the_frame(self) -> bool:
        return self.change is not None and self.change.function is warps.rotation and self.strength % 180 == 90

    def apply(self, frame: Image) -> ChangedFrame:
        return self.change.apply(frame, self.strength) if self.change else ChangedFrame(frame, warps.UNMOVED)


def steps_of(changes: Sequence[FrameChange]) -> list[Step]:
    pairs = [(change, strength) for change in changes for strength in change.strengths]
    return [Step(number, *pair) for number, pair in enumerate(pairs, 1)]


class _Prepared(NamedTuple):
    step: Step
    image: int
    frame: ChangedFrame
    pixels_hash: str


@dataclass
class Sweep:
    """Fills the `store`. `total` is the number of changed and unchanged frames in all calls of `detect`."""

    frames: Frames
    model: whybox.Model
    store: Store
    progress: Progress
    total: int
    done: int = 0

    def detect(self, steps: Sequence[Step]) -> None:
        """The detector is fastest on many frames of one size, so those that stand on their side come last."""
        for turned in (False, True):
            if part := [step for step in steps if step.turns_the_frame == turned]:
                self._detect(part)

    def _detect(self, steps: Sequence[Step]) -> None:
        waiting: deque[tuple[Step, int, str]] = deque()

        def new_frames() -> Iterator[Image]:
            for step, image, frame, pixels_hash in self._prepared(steps):
                if self.store.note(step.number, image, frame, pixels_hash):
                    self._count()
                else:
                    waiting.append((step, image, pixels_hash))
                    yield frame.pixels

        try:
            for detections in replace(self.model, warns_of_cap=False).detect_each(new_frames()):
                self.store.add(waiting.popleft()[2], detections)
                self._count()
        except WhyboxError as error:
            if error.code != "non_finite":
                raise
            images = first_few(dict.fromkeys(self.frames.dataset.images[image] for _, image, _ in waiting))
            changes = first_few(dict.fromkeys(step.change.name if step.change else "none" for step, _, _ in waiting))
            where = f"one of {images} (changes: {changes})"
            raise WhyboxError(
                "non_finite", f"{self.model.name} gives NaN or infinity on {where}. Try other weights."
            ) from error

    def _count(self) -> None:
        self.done += 1
        self.progress("frames", self.done, self.total)

    def _prepared(self, steps: Sequence[Step]) -> Iterator[_Prepared]:
        """Each frame is read once, and changed in other threads while the detector works."""
        are_built_in = all(step.change is None or isinstance(step.change, BuiltIn) for step in steps)
        threads = min(os.cpu_count() or 1, _MOST_THREADS) if are_built_in else 1  # a user's function may keep state
        ahead: deque[Future[_Prepared]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for image, pixels in self.frames.read():
                for step in steps:
                    ahead.append(pool.submit(_prepare, step, image, pixels))
                    while len(ahead) > min(_FRAMES_AHEAD, _BYTES_AHEAD // pixels.size):
                        yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()


def _prepare(step: Step, image: int, pixels: Image) -> _Prepared:
    frame = step.apply(pixels)
    return _Prepared(step, image, frame, frame_sha1(frame.pixels))
