"""The frames of a project's events, checked to be the ones that the events were made from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from whybox.errors import WhyboxError
from whybox.media import Frame, Media
from whybox.progress import Progress
from whybox.store._events import Event
from whybox.store._project import Project, SourceRecord
from whybox.study._origin import Origin


class _Verified(NamedTuple):
    """What `SourceRecord.verify` said of a file when it had this `stamp`."""

    stamp: tuple[int, ...]
    status: str


class EventFrames:
    """Keeps one source open, so that events in order decode each video once."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self._project = project
        self._progress = progress
        self._open_id: str | None = None
        self._media: Media | None = None
        self._verified: dict[str, _Verified] = {}
        self._memo: dict[Any, Any] = {}

    def keep_open(self, source_id: str, media: Media) -> Media:
        """Read that source's frames from `media`, until another source is needed."""
        self.close()
        self._open_id = source_id
        self._media = media
        return media

    def read(self, event: Event) -> Frame:
        """The frame that the event was made from."""
        source, _ = self.source(event)
        return self.origin(event).read_frame(self._opened(source))

    def _opened(self, source: SourceRecord) -> Media:
        if self._media is not None and self._open_id == source.source_id:
            return self._media
        self.close()
        return self.keep_open(source.source_id, source.open(self._project.index_folder))

    def origin(self, event: Event) -> Origin:
        """The source's file need not be there, so that a finished event can be compared without it."""
        return Origin(self._project, self._record_of(event), event, self._memo, self._progress)

    def source(self, event: Event) -> tuple[SourceRecord, tuple[int, ...]]:
        """The event's source, which has its recorded hash, and the size and times that its file has now."""
        source = self._record_of(event)
        verified = self._verify(source)
        if problem := source.problem(verified.status):
            raise problem
        return source, verified.stamp

    def _record_of(self, event: Event) -> SourceRecord:
        if event.source_id in self._project.removed_ids:
            raise WhyboxError("missing_data", f"{event.event_id} is of {event.source_id}, which was removed.")
        if event.source_id not in self._project.sources:
            raise WhyboxError(
                "missing_data", f"{event.event_id} is of {event.source_id}, which project.json does not list."
            )
        return self._project.sources[event.source_id]

    def _verify(self, source: SourceRecord) -> _Verified:
        """A file can vanish, come back or be replaced during a run, so it is hashed anew whenever it was touched."""
        stamp = _stamp(Path(source.path))
        before = self._verified.get(source.source_id)
        if before and before.stamp == stamp and before.status != "missing":
            return before
        if before and self._open_id == source.source_id:
            self.close()
        self._verified[source.source_id] = _Verified(stamp, source.verify())
        return self._verified[source.source_id]

    def inputs(self, events: Iterable[Event]) -> list[dict[str, Any]]:
        """The manifest's `inputs`: the sources of these events, and whether they were as recorded when last used."""
        inputs = []
        for source_id in dict.fromkeys(event.source_id for event in events):
            source = self._project.sources.get(source_id)
            if source is None:
                continue
            status = "missing"
            with contextlib.suppress(WhyboxError):
                status = (self._verified.get(source_id) or self._verify(source)).status
            recorded = source.model_dump(exclude={"detections_files", "added"})
            inputs.append({**recorded, "verify": {"status": status, "path": source.path}})
        return inputs

    def close(self) -> None:
        if self._media is not None:
            self._media.close()
        self._media = None
        self._open_id = None


def _stamp(path: Path) -> tuple[int, ...]:
    """A file's size and times, which change when it is touched."""
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
