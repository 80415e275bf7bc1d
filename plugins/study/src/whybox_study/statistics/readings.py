"""What a measurer gives for one region of one event."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

UNCHANGED = "hiding it changed no pixel"
UNREACHED = "the map does not reach it"
NOT_ON_FRAME = "it is not on the frame"
NO_SCORE = "hiding it left no score"
UNSCORED = "unscored"
"""The edits that lose the target are the most telling, and are in no mean. So this measure counts them."""
UNSCORED_LABEL = "Share of the events in which hiding it left the target without a score"

Range = Literal["share", "difference of shares", "score", "change", "difference of changes", "any"]
"""The values that a measure can take. A `share` is from 0 to 1, and a `change` is one score minus another.

For a score from 0 to 1, a `change` is from -1 to 1. A logit and its changes have no limits.
"""


class Reading(NamedTuple):
    """A region on one event. `reason` says why it lacks the main measure."""

    region: str
    kind: str
    values: Mapping[str, float | None]
    reason: str = ""
