"""The frames of a project's events, checked to be the ones that the events were made from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError
from whybox.media import Frame, Media, open_media
from whybox.progress import Progress
from whybox.store._events import Event
from whybox.store._project import Project, SourceRecord
from whybox.study._origin import Origin


class EventFrames:
    """Keeps one source open, so that events in order decode each video once."""

    def __init__(self, project: Project, progress: Progress, opened: tuple[str, Media] | None = None) -> None:
        self._project, self._progress, self._open = project, progress, opened
        self._verdicts: dict[str, tuple[tuple[int, ...], str]] = {}
        self._memo: dict[Any, Any] = {}

    def read(self, event: Event) -> Frame:
        source, _ = self.source(event)
        if self._open is None or self._open[0] != source.source_id:
            self.close()
            flips = {"v_flip": source.v_flip, "h_flip": source.h_flip}
            self._open = source.source_id, open_media(source.path, **flips, index_folder=self._project.index_folder)
        try:
            frame = self._open[1].read(event.frame_index, lambda done, total: self._progress("frames", done, total))
        except WhyboxError as error:
            raise WhyboxError("missing_data", error.message) from error
        height, width = frame.pixels.shape[:2]
        if (event.frame_width or width, event.frame_height or height) != (width, height):
            why = f"is {width}×{height}, not {event.frame_width}×{event.frame_height}; was it rotated?"
        elif event.v_flip not in (None, source.v_flip) or event.h_flip not in (None, source.h_flip):
            why = "is flipped in another way in project.json than in events.csv."
        elif event.frame_sha1 not in (None, frame.sha1):
            why = "has other pixels, as when another version of OpenCV decodes it."
        else:
            return frame
        raise WhyboxError(
            "frame_mismatch",
            f"Frame {event.frame_index} of {source.path} is not the one that {event.event_id} was made from: "
            f"it {why} Explain the frame afresh to make a new event.",
        )

    def origin(self, event: Event) -> Origin:
        """The source's file need not be there, so that a finished event can be compared without it."""
        source = self._project.sources.get(event.source_id) or self.source(event)[0]
        return Origin(self._project, source, event, self._memo, self._progress)

    def source(self, event: Event) -> tuple[SourceRecord, tuple[int, ...]]:
        """The event's source, which has its recorded hash, and the size and times that its file has now."""
        source = self._project.sources.get(event.source_id)
        if source is None:
            raise WhyboxError(
                "missing_data", f"{event.event_id} is of {event.source_id}, which project.json does not list."
            )
        state, verdict = self._verify(source)
        if problem := source.problem(verdict):
            raise problem
        return source, state

    def _verify(self, source: SourceRecord) -> tuple[tuple[int, ...], str]:
        """A file can vanish, come back or be replaced during a run, so it is hashed anew whenever it was touched."""
        name, state = source.source_id, _state(Path(source.path))
        before = self._verdicts.get(name)
        if before is None or before[0] != state or before[1] == "missing":
            if before and self._open and self._open[0] == name:
                self.close()
            self._verdicts[name] = state, source.verify()
        return self._verdicts[name]

    def inputs(self, events: Iterable[Event]) -> list[dict[str, Any]]:
        """The manifest's `inputs`: the sources of these events, and whether they were as recorded when last used."""
        inputs = []
        for source in filter(None, map(self._project.sources.get, dict.fromkeys(each.source_id for each in events))):
            verdict = "missing"
            with contextlib.suppress(WhyboxError):
                _, verdict = self._verdicts.get(source.source_id) or self._verify(source)
            about = source.model_dump(exclude={"detections_files", "added"})
            inputs.append({**about, "verify": {"status": verdict, "path": source.path}})
        return inputs

    def close(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None


def _state(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
