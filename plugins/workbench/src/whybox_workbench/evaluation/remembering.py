"""Models that remember their detections, so that evaluating again after a label was corrected is quick."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from whybox import Detection, Model
from whybox.hashes import frame_sha1
from whybox_workbench.session import Session, model_key

_AT_ONCE = 16


@dataclasses.dataclass(eq=False, repr=False)
class _Remembering(Model):
    seen: dict[str, Sequence[Detection]] = dataclasses.field(default_factory=dict)
    """By the hash of the pixels."""

    def detect_each(self, frames: Iterable[Any]) -> Iterator[Sequence[Detection]]:
        waiting = iter(frames)
        while chunk := list(islice(waiting, _AT_ONCE)):
            keys = [frame_sha1(pixels) for pixels in chunk]
            new = {key: pixels for key, pixels in zip(keys, chunk, strict=True) if key not in self.seen}
            self.seen.update(zip(new, super().detect_each(new.values()), strict=True))
            yield from (self.seen[key] for key in keys)


def remembering_model(session: Session, model_id: str) -> Model:
    """A model of the project, whose `detect_each` takes only arrays."""
    model = session.model(model_id, "tasks")
    parts = {field.name: getattr(model, field.name) for field in dataclasses.fields(model) if field.init}
    seen = session.cache.get(("detections on images", model_key(session.model_record(model_id))), dict)
    return _Remembering(**parts, seen=seen)
