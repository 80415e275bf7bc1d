"""What can be asked of a model."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from whybox._identity.findings import Findings
from whybox._model.frames import FrameOrPath, as_frame
from whybox.adapter import Adapter
from whybox.adapter._chunks import next_chunk
from whybox.arrays import Box, Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.media import GivenLevels
from whybox.progress import warn
from whybox.registry import Registry
from whybox.settings import FIXED, IDENTITY_MODES

FRAMES_AT_ONCE = 64
BYTES_AT_ONCE = 128 * 2**20


@dataclass(eq=False, repr=False)
class Model:
    """A detector, ready to use. `load_model` makes one. `path` and `sha256` are None for a live Python object."""

    adapter: Adapter
    backend: str
    name: str
    registry: Registry
    path: Path | None = None
    sha256: str | None = None
    findings: Findings = field(default_factory=Findings)
    """What has been measured about this model, so that it is measured once."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held during each use. An explanation keeps a frame's maps and hooks a layer, so threads take turns."""
    live: Any = None
    """The Python object that was given in place of a file."""
    warns_of_cap: bool = True
    """False in a copy for a caller that tells the user itself which frames have reached the cap on detections."""
    _warned: set[str] = field(default_factory=set, init=False)

    @property
    def class_names(self) -> dict[int, str]:
        """The names of the classes, by id."""
        return dict(self.adapter.class_names)

    @property
    def methods(self) -> list[str]:
        """The installed methods that can explain it."""
        explainers = self.registry.all("explainers")
        return [name for name, it in explainers.items() if not (it.needs_gradients and self.adapter.no_gradients)]

    @property
    def scores(self) -> dict[str, str]:
        """The scores that can be explained, with their definitions."""
        return {
            name: score.description + (f": {self.adapter.confidence_is}" if name == "confidence" else "")
            for name, score in self.registry.all("scores").items()
            if set(score.needs) <= set(self.adapter.values)
        }

    @property
    def identity_modes(self) -> dict[str, str]:
        """The ways in which a target can be followed, with their definitions. The first is the default."""
        return {mode: text for mode, text in IDENTITY_MODES.items() if self.adapter.candidate_kind or mode != FIXED}

    def detect(self, frame: FrameOrPath, *, levels: GivenLevels = None) -> list[Detection]:
        """The detections on a frame.

        Args:
            frame: A BGR frame, or an image file.
            levels: For an image file of more than 8 bits, as in `open_media`.
        """
        with self.lock:
            detections = self.adapter.detect(as_frame(frame, levels).copy())
        if self.warns_of_cap and (warning := self.adapter.cut_off(detections)):
            warn(warning, once=self._warned)
        return detections

    def detect_each(self, frames: Iterable[FrameOrPath]) -> Iterator[Sequence[Detection]]:
        """The detections on many frames, sooner than by `detect`. The numbers may differ from its by rounding.

        Args:
            frames: BGR frames or image files. They are taken as they are needed, so a generator saves memory.
        """
        checked = (as_frame(frame).copy() for frame in frames)
        to_warn = self.warns_of_cap
        while chunk := next_chunk(checked, FRAMES_AT_ONCE, BYTES_AT_ONCE, lambda frame: frame.size):
            with self.lock:
                found = self.adapter.detect_many(chunk)
            for detections in found:
                if to_warn and (warning := self.adapter.cut_off(detections)):
                    warn(warning)
                    to_warn = False
                yield detections

    def candidate_at(self, frame: FrameOrPath, box: Box, class_: int | str) -> Detection:
        """The best candidate of a class at a box, even under the threshold: the way to explain a miss.

        Args:
            frame: A BGR frame, or an image file.
            box: x1, y1, x2, y2 in frame pixels, about as large as the animal.
            class_: The name or id of the class.
        """
        class_id = self.class_id(class_)
        if len(box) != 4 or not (np.isfinite(box).all() and box[0] < box[2] and box[1] < box[3]):
            raise WhyboxError("invalid_config", f"{box} is no box. Give X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2.")
        with self.lock:
            found = self.adapter.best_candidate(as_frame(frame), class_id, box)
        if found is None:
            raise WhyboxError(
                "score_unavailable",
                f"No candidate of {self.name} lies near the box {', '.join(f'{side:g}' for side in box)}. "
                "Give the box in frame pixels, about as large as the animal.",
            )
        return replace(found, miss=True)

    def class_id(self, class_: int | str) -> int:
        """The id of a class given by name or by id."""
        names = self.class_names
        named = [class_id for class_id, name in names.items() if name == class_]
        numbered = [class_id for class_id in names if class_ in (class_id, str(class_id))]
        if named or numbered:  # a class may be called "1", and its name counts first
            return (named or numbered)[0]
        known = ", ".join(names.values()) or "none that it lists"
        raise WhyboxError("invalid_config", f"{self.name} has no class {class_!r}; it has {known}.")

    def settings(self) -> dict[str, Any]:
        """Everything about how the model is run that can change a number."""
        adapter = self.adapter
        common = {
            "channel_order": adapter.channel_order,
            "device": adapter.device,
            "precision": adapter.precision,
        }
        return {**adapter.stored_options(), **common, **adapter.settings()}

    def __repr__(self) -> str:
        adapter = self.adapter
        names = list(self.class_names.values())
        shown = ", ".join(names if len(names) <= 8 else [*names[:6], f"and {len(names) - 6} more"])
        stored = adapter.stored_options()
        tile = adapter.options.tile
        facts = [
            adapter.family,
            f"classes {shown}" if names else "",
            f"{adapter.channel_order} input",
            f"conf {adapter.options.conf:g}" + (f", iou {adapter.options.iou:g}" if adapter.uses_iou else ""),
            *(f"{name} {stored[name]}" for name in ("imgsz", "max_det") if name in stored),
            *(f"{name}={value}" for name, value in adapter.options.adapter_option.items() if value != ""),
            f"tile {tile[0]},{tile[1]}, overlap {adapter.options.tile_overlap:g}" if tile else "",
            f"{adapter.device} {adapter.precision}" if adapter.precision != "unknown" else "",
            f"sha256 {self.sha256[:12]}" if self.sha256 else "",
        ]
        return f"{self.name}: {'; '.join(filter(None, facts))}"


def detect_on(model: Model, frame: Image, where: str) -> list[Detection]:
    """As `model.detect`, with an error for NaN or infinity that says `where` the model gave it."""
    try:
        return model.detect(frame)
    except WhyboxError as error:
        if error.code != "non_finite":
            raise
        raise WhyboxError(
            "non_finite", f"{model.name} gives NaN or infinity in a box or a score on {where}. Try other weights."
        ) from error
