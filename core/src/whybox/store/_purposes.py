"""Why each event is in its project. `events.csv` can have no further column, so `project.json` holds this."""

from __future__ import annotations

import re
from collections.abc import Mapping

from whybox.errors import WhyboxError
from whybox.store._events import PURPOSES, Event, Purpose
from whybox.store._fingerprints import Fingerprint, StoredFingerprint

KEY = "event_purposes"

# Before purposes were stored, only these notes set an event apart from the drawn ones.
_KEPT_NOTE = "kept in Explore"
_ERROR_NOTE = re.compile(r"(false positive|miss): (localisation|classification|duplicate|background|both|missed)")


class StoredPurpose(StoredFingerprint):
    purpose: Purpose


def checked_purpose(name: str) -> Purpose:
    for purpose in PURPOSES:
        if purpose == name:
            return purpose
    raise WhyboxError("invalid_config", f"The purpose of an event is drawn, chosen or error, not {name!r}.")


def purpose_by_note(event: Event) -> Purpose:
    """The purpose of an event for which none is stored."""
    if event.note == _KEPT_NOTE:
        return "chosen"
    return "error" if _ERROR_NOTE.fullmatch(event.note or "") else "drawn"


def stored_purpose(entries: Mapping[str, StoredPurpose], event: Event) -> Purpose | None:
    """An entry holds only for the detection that it describes, as another program may give its id to a new event."""
    entry = entries.get(event.event_id)
    if entry is None or not Fingerprint.from_json(entry).fits(event):
        return None
    return entry["purpose"]


def entry_for(event: Event) -> StoredPurpose | None:
    """What to store for an event. A drawn one needs nothing, unless its note would say otherwise."""
    if event.purpose == "drawn" and purpose_by_note(event) == "drawn":
        return None
    return {"purpose": event.purpose, **Fingerprint.of(event).to_json()}
