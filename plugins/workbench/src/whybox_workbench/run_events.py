"""Which events a new run explains. Each model is explained on its own detections, since two seldom give one box."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import whybox
from whybox import Event, Project
from whybox.progress import Progress
from whybox.study.lookup import sources_to_draw_from, usual_draw
from whybox.text import counted
from whybox_workbench.session import Session

Which = Literal["sample", "marked", "kept", "error", "own", "foreign"]

LABELS: dict[Which, str] = {
    "sample": "The sample",
    "marked": "With parts marked",
    "kept": "Kept in Explore",
    "error": "An evaluation's errors",
    "own": "All, sampled or not",
    "foreign": "Other models' events",
}


def is_own(project: Project, model_id: str, event: Event) -> bool:
    """An event that names no model, as from an old table, goes with the project's first."""
    return (event.model_id or next(iter(project.models), None)) == model_id


def sample_of(project: Project, model_id: str) -> list[Event]:
    return [event for event in project.events.values() if project.in_sample(event) and is_own(project, model_id, event)]


def events_of(session: Session, model_id: str, which: Which) -> list[Event]:
    """Events that were chosen by eye, or for being wrong, would bias a sample. So they are apart from it."""
    project = session.project()
    usable = [event for event in project.events.values() if not project.is_left_out(event)]
    if which == "foreign":
        return [event for event in usable if not is_own(project, model_id, event)]
    marked = _with_regions(session) if which == "marked" else set()
    tests: dict[Which, Callable[[Event], bool]] = {
        "sample": project.in_sample,
        "marked": lambda event: event.event_id in marked,
        "kept": lambda event: event.purpose == "chosen",
        "error": lambda event: event.purpose == "error",
        "own": lambda event: True,
    }
    return [event for event in usable if is_own(project, model_id, event) and tests[which](event)]


def _with_regions(session: Session) -> set[str | None]:
    if not session.has("study"):
        return set()
    import whybox_study

    try:
        return {region.event for region in whybox_study.list_regions(session.root)}
    except whybox.WhyboxError:
        return set()  # Explore tells what is wrong with them, and so does a run that needs them


@dataclass(frozen=True)
class Draw:
    """How a model's sample is drawn: `count` events of each class in each of the `videos`."""

    videos: list[str]
    count: int
    follows_another: bool = False

    @classmethod
    def first(cls, project: Project) -> Draw:
        """For a model that has no sample. It follows the other models' sample, so that their animals can be paired."""
        cells = _cells([event for event in project.events.values() if project.in_sample(event)])
        if cells:
            return cls(sorted({video for _, video, _ in cells}), max(cells.values()), follows_another=True)
        videos = _videos(project)
        return cls(videos, usual_draw(len(videos))["count"])

    @classmethod
    def of_the_rest(cls, project: Project, model_id: str) -> Draw:
        """In the videos of which a model's sample has nothing."""
        cells = _cells(sample_of(project, model_id))
        sampled = {video for _, video, _ in cells}
        rest = [video for video in _videos(project) if video not in sampled]
        return cls(rest, max(cells.values(), default=1))

    def sentence(self) -> str:
        plan = f"up to {self.count} of each class from each of {counted(len(self.videos), 'video')}"
        like = " That is as many as for the other model, so that the two can be compared." * self.follows_another
        return f"whybox first picks detections of this model at random: {plan}.{like}"

    def pick(self, session: Session, model_id: str, progress: Progress) -> None:
        model = session.model(model_id, "runs")
        draw = usual_draw(len(self.videos), self.count)
        whybox.pick_events(session.root, model=model, video=self.videos, progress=progress, **draw)


def _cells(sample: list[Event]) -> Counter[tuple[str | None, str, str]]:
    return Counter((event.model_id, event.source_id, event.detection.class_name) for event in sample)


def _videos(project: Project) -> list[str]:
    """Not the files that came only with an error, or with an event that was chosen by hand."""
    return [source.source_id for source in sources_to_draw_from(project)]
