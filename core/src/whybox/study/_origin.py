"""Where an event came from: what a method or a baseline may gather from, since it sees no files later."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

from whybox.errors import WhyboxError
from whybox.media import Frame, Media
from whybox.progress import Progress, silent
from whybox.store._events import Event
from whybox.store._project import Project, SourceRecord


@dataclass(frozen=True)
class Origin:
    """An event in its project.

    Args:
        project: The project that has the event.
        source: The record of the event's video or image.
        event: The event.
        memo: For whatever is costly to find out, so that a file need be read only once. It lasts until the run ends
            or stops.
        progress: Is called with what is being counted, how many are done, and of how many.
    """

    project: Project
    source: SourceRecord
    event: Event
    memo: dict[Any, Any] = field(default_factory=dict)
    progress: Progress = silent

    def read_frame(self, media: Media | None = None) -> Frame:
        """The event's frame, checked to be the one that the event was made from.

        Args:
            media: The source, from `project.open_source`, if it is open already. Give it to read several events of
                one video. By default the source is opened for this frame alone.

        Raises:
            WhyboxError: `missing_data` if the frame cannot be read, and `frame_mismatch` if it has changed.
        """
        if media is None:
            with self.project.open_source(self.source) as opened:
                return self.read_frame(opened)
        try:
            frame = media.read(self.event.frame_index, functools.partial(self.progress, "frames"))
        except WhyboxError as error:
            raise WhyboxError("missing_data", error.message) from error
        if difference := self._difference(frame):
            raise WhyboxError(
                "frame_mismatch",
                f"Frame {self.event.frame_index} of {self.source.path} is not the one that {self.event.event_id} was "
                f"made from: it {difference} Explain the frame again to make a new event.",
            )
        return frame

    def _difference(self, frame: Frame) -> str | None:
        """In words, how a frame differs from what the event says of it."""
        event = self.event
        height, width = frame.pixels.shape[:2]
        if (event.frame_width or width, event.frame_height or height) != (width, height):
            return f"is {width}×{height}, not {event.frame_width}×{event.frame_height}; was it rotated?"
        if event.v_flip not in (None, self.source.v_flip) or event.h_flip not in (None, self.source.h_flip):
            return "is flipped in another way in project.json than in events.csv."
        if event.frame_sha1 not in (None, frame.sha1):
            return "has other pixels, as when another version of OpenCV decodes it."
        return None
