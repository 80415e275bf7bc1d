"""The user's yes or no to whether a box holds an animal, where the study plugin is installed."""

from __future__ import annotations

import contextlib
from typing import TypedDict

from fastapi import Response
from pydantic import BaseModel, StrictBool

import whybox_study
from whybox import Event, Run, WhyboxError
from whybox_study.presence.tiles import close_up
from whybox_workbench.replies import Router, jpeg
from whybox_workbench.run_events import events_of
from whybox_workbench.run_states import run_key
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_SIDE_PX = 720
_CONTEXT = 2.5
"""A picture's side, in longer sides of its box."""


class BoxToConfirm(TypedDict):
    """Nothing tells what whybox thinks of it, so that the answer is the user's own."""

    event: str
    source: str
    frame: int
    animal: bool | None


class BoxAnswer(BaseModel):
    animal: StrictBool | None
    """None takes an answer back."""


@router.get("/models/{model_id}/boxes")
def boxes(session: Current, model_id: str, doubtful_in: str | None = None) -> list[BoxToConfirm]:
    """Those of a model's events, video by video. With a run, only those in which that has not found an animal."""
    session.model_record(model_id)
    events = events_of(session, model_id, "own")
    if doubtful_in:
        run = session.run(doubtful_in)
        doubtful = session.cache.get(("doubtful boxes", run_key(run)), lambda: _doubtful(run))
        events = [event for event in events if event.event_id in doubtful]
    answers = whybox_study.list_answers(session.root) if events else {}
    return [
        BoxToConfirm(
            event=event.event_id, source=event.source_id, frame=event.frame_index, animal=answers.get(event.event_id)
        )
        for event in sorted(events, key=lambda event: (event.source_id, event.frame_index))
    ]


def _doubtful(run: Run) -> set[str]:
    doubtful = set()
    for row in run.results:
        with contextlib.suppress(WhyboxError):  # it was not explained, which the verdict's warnings say
            box = whybox_study.region_results(run, row["event_id"]).box
            if box and box.holds != "animal":
                doubtful.add(row["event_id"])
    return doubtful


@router.get("/boxes/{event_id}/picture")
def picture(session: Current, event_id: str) -> Response:
    event = _event(session, event_id)
    frame = session.frame(event.source_id, event.frame_index)
    if event.frame_sha1 not in (None, frame.sha1):
        raise WhyboxError("frame_mismatch", f"The frame of {event_id} has other pixels than when it was picked.")
    return jpeg(close_up(frame.pixels, event.detection, [], side=_SIDE_PX, context=_CONTEXT))


@router.post("/boxes/{event_id}/answer")
def answer(session: Current, event_id: str, given: BoxAnswer) -> None:
    whybox_study.answer(session.root, _event(session, event_id).event_id, given.animal)


def _event(session: Session, event_id: str) -> Event:
    events = session.project().events
    if event_id not in events:
        raise WhyboxError("missing_data", f"The event {event_id} is no longer in the project.")
    return events[event_id]
