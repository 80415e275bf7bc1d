"""Detections from a model. They are stored piece by piece, so that no frame is detected on twice."""

from __future__ import annotations

import contextlib
import functools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.media import Media
from whybox.progress import Progress
from whybox.store.records import SourceRecord
from whybox.workers import DetectEach, detecting, detector_id
from whybox_behaviour.bouts import runs_of
from whybox_behaviour.detections import cache
from whybox_behaviour.detections.recording import COLUMNS, ROW, as_rows, in_order
from whybox_behaviour.detections.tables import Found

_SAVE_EVERY_S = 20


class Detector:
    """Use it in a `with` block. Workers start only if some frame is not stored yet."""

    def __init__(self, model: whybox.Model, workers: int | None, scheduler: str | None, progress: Progress) -> None:
        self._model = model
        self._start = functools.partial(detecting, model, workers, scheduler)
        self._progress = progress
        self._stack = contextlib.ExitStack()
        self._id = detector_id(model)

    def __enter__(self) -> Detector:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @functools.cached_property
    def _detect_each(self) -> DetectEach:
        return self._stack.enter_context(self._start())

    def found(self, project: whybox.Project, video: SourceRecord, wanted: Array) -> Found:
        """The detections on the frames of the mask `wanted`. Those that cannot be decoded are missing."""
        key = cache.key_of(video.quick_id or video.path, video.pixel_settings, self._id or self._model.name)
        pieces = _Pieces(project.index_folder / f"detections-{key}" if self._id else None, len(wanted))
        warnings = []
        firsts, lasts = runs_of(np.flatnonzero(wanted & ~pieces.done))
        if len(firsts):
            with project.open_source(video) as media:
                for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
                    if failure := self._detect(media, range(first, last + 1), pieces):
                        warnings.append(f"The frames of {video.name} from there on count as missing: {failure}")
                        break
        names = pieces.class_names | self._model.class_names
        return Found(pieces.rows(), pieces.done, pieces.done.copy(), self._model.name, key, names, warnings)

    def _detect(self, media: Media, frames: range, pieces: _Pieces) -> str | None:
        """Gives the reason if the video breaks off. A failure of the model is raised."""
        waiting: deque[int] = deque()
        failures = []

        def pictures() -> Iterator[Image]:
            try:
                media.read(frames.start, functools.partial(self._progress, "frames skipped"))
                for frame in media.frames(frames.start, frames.stop):
                    waiting.append(frame.index)
                    yield frame.pixels
            except WhyboxError as error:
                if error.code == "cancelled":
                    raise
                failures.append(error.message)

        try:
            for done, detections in enumerate(self._detect_each(pictures()), 1):
                pieces.add(waiting.popleft(), detections)
                self._progress("frames", done, len(frames))
        finally:
            pieces.save()
        return failures[0] if failures else None


class _Pieces:
    """A video's stored detections. Each file has some frames in a row. Without a folder, nothing is stored."""

    def __init__(self, folder: Path | None, n_frames: int) -> None:
        self.done = np.zeros(n_frames, bool)
        self.class_names: dict[int, str] = {}
        self._folder = folder
        self._parts = [np.empty(0, ROW)]
        self._unsaved: list[tuple[int, Sequence[whybox.Detection]]] = []
        self._saved_at = time.monotonic()
        for path in sorted(folder.glob("[!.]*.npz")) if folder else ():
            if piece := cache.load(path):
                self._take(piece)

    def _take(self, piece: dict[str, Array]) -> None:
        self._parts.append(as_rows(*(piece[name] for name in COLUMNS)))
        self.done[piece["range"][0] : piece["range"][1]] = True
        self.class_names.update(zip(piece["named_ids"].tolist(), piece["names"].tolist(), strict=True))

    def add(self, frame: int, detections: Sequence[whybox.Detection]) -> None:
        self._unsaved.append((frame, detections))
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        unsaved = self._unsaved
        self._unsaved = []
        self._saved_at = time.monotonic()
        if not unsaved:
            return
        start = unsaved[0][0]
        stop = unsaved[-1][0] + 1
        found = [each for _, detections in unsaved for each in detections]
        frames = [frame for frame, detections in unsaved for _ in detections]
        rows = as_rows([each.class_id for each in found], frames, [each.score for each in found])
        names = {each.class_id: each.class_name for each in found}
        piece = {name: rows[name] for name in COLUMNS}
        piece["range"] = np.array([start, stop])
        piece["named_ids"] = np.array(list(names), int)
        piece["names"] = np.array(list(names.values()), str)
        self._take(piece)
        if self._folder:
            cache.save(self._folder / f"{start}-{stop}.npz", piece)

    def rows(self) -> Array:
        return in_order(np.concatenate(self._parts))
