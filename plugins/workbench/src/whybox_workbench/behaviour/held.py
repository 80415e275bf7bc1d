"""The detections on all frames of a project's videos, which stay in memory so that a slider can follow the hand."""

from __future__ import annotations

import threading
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import Depends

from whybox import WhyboxError
from whybox_behaviour import Detections, load_detections
from whybox_workbench.jobs import Job
from whybox_workbench.session import Current, Session

TABLES = "tables"
"""In place of a model's id: each video's own detection table."""
_MOST_HELD = 3

_held: WeakKeyDictionary[Session, dict[str, Detections]] = WeakKeyDictionary()
_lock = threading.Lock()


def _key(session: Session, model: str) -> str:
    """Tables take their classes' names and their threshold from the project's model."""
    return " ".join([model, *session.project().models]) if model == TABLES else model


def held(session: Session, model: str) -> Detections | None:
    """None if they have not been loaded, or if a video, a table or the model has changed since."""
    with _lock:
        detections = _held.get(session, {}).get(_key(session, model))
    if detections is None or detections.noted is None or detections.noted.changes(session.project()):
        return None
    return detections


def load(session: Session, model: str, job: Job) -> Detections:
    """What the project has stored is not detected on again."""
    if detections := held(session, model):
        return detections
    key = _key(session, model)
    detector = None if model == TABLES else session.model(model, job.lane)
    detections = load_detections(session.root, model=detector, progress=job.progress)
    with _lock:
        others = [pair for pair in _held.get(session, {}).items() if pair[0] != key]
        _held[session] = dict([*others, (key, detections)][-_MOST_HELD:])
    return detections


def _needed(session: Current, model: str) -> Detections:
    detections = held(session, model)
    if detections is None:
        raise WhyboxError("missing_data", "The videos or their detections have changed. Measure again.")
    return detections


Held = Annotated[Detections, Depends(_needed)]
"""Annotates the parameter in which a route gets the detections of the `model` in its query."""
