"""The frames of a project's events, checked to be the ones that the events were made from."""

from __future__ import annotations

from typing import Any

from whybox.errors import WhyboxError
from whybox.media import Frame, Media, open_media
from whybox.progress import Progress
from whybox.store.events import Event
from whybox.store.project import Project, SourceRecord


class EventFrames:
    """Keeps one source open, so that events in order decode each video once."""

    def __init__(self, project: Project, progress: Progress, opened: tuple[str, Media] | None = None) -> None:
        self._project, self._progress, self._open = project, progress, opened
        self._verdicts: dict[str, str] = {}

    def read(self, event: Event) -> Frame:
        source = self._verified_source(event)
        if self._open is None or self._open[0] != source.source_id:
            self.close()
            self._open = source.source_id, open_media(source.path, v_flip=source.v_flip, h_flip=source.h_flip)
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

    def _verified_source(self, event: Event) -> SourceRecord:
        source = self._project.sources.get(event.source_id)
        if source is None:
            raise WhyboxError(
                "missing_data", f"{event.event_id} is of {event.source_id}, which project.json does not list."
            )
        if source.source_id not in self._verdicts:
            self._verdicts[source.source_id] = source.verify()
        if problem := source.problem(self._verdicts[source.source_id]):
            raise problem
        return source

    def inputs(self) -> list[dict[str, Any]]:
        """The manifest's `inputs`: the sources that were used, and whether they were as recorded."""
        return [
            {
                **self._project.sources[name].model_dump(exclude={"detections_files", "added"}),
                "verify": {"status": verdict, "path": self._project.sources[name].path},
            }
            for name, verdict in self._verdicts.items()
        ]

    def close(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None
