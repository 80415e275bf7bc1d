"""Opening a model, and what can be asked of it."""

from __future__ import annotations

import os
import re
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from whybox.adapter import Adapter, Backend
from whybox.arrays import Array, Box, Image
from whybox.chunks import next_chunk
from whybox.detections import Detection
from whybox.errors import WhyboxError, describe, reading
from whybox.files import full_path
from whybox.hashes import file_sha256
from whybox.ingredients import Score
from whybox.media import open_media
from whybox.model_source import ModelSource
from whybox.records import ClassNames, names_by_id
from whybox.registry import Registry, installed
from whybox.settings import FIXED, IDENTITY_MODES, ModelOptions

# Whose model it is, for when that plugin is not installed: by a class or a string in the checkpoint, or by a
# class of the live object. The first match counts, as a YOLO checkpoint may also name torchvision's layers.
_PLUGIN_SIGNS = {
    "yolov5": r"(?:(?:\w+\.)*yolov5\.)?models\.(?:yolo|common)\.\w+",
    "ultralytics": r"ultralytics\.[\w.]+",
    "torchvision": r"torchvision\.models\.detection\.[\w.]+|fasterrcnn|maskrcnn|ssd|retinanet|fcos",
}
_FRAMES_AT_ONCE, _BYTES_AT_ONCE = 32, 128 * 2**20
_LAST_RESORT = "black-box"
"""It takes whatever can be called, so it gives way to an adapter that knows the object."""


@dataclass(eq=False, repr=False)
class Model:
    """A detector, ready to use. `path` and `sha256` are None for a live Python object."""

    adapter: Adapter
    backend: str
    name: str
    registry: Registry
    path: Path | None = None
    sha256: str | None = None
    findings: dict[str, Any] = field(default_factory=dict)
    """What has been measured about this model, so that it is measured once."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held during each use. An explanation keeps a frame's maps and hooks a layer, so threads take turns."""
    live: Any = None
    """The Python object that was given in place of a file."""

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
        offered: dict[str, Score] = self.registry.all("scores")
        return {
            name: score.description + (f": {self.adapter.confidence_is}" if name == "confidence" else "")
            for name, score in offered.items()
            if set(score.needs) <= set(self.adapter.values)
        }

    @property
    def identity_modes(self) -> dict[str, str]:
        """The ways in which a target can be followed, with their definitions. The first is the default."""
        return {mode: text for mode, text in IDENTITY_MODES.items() if self.adapter.candidate_kind or mode != FIXED}

    def detect(self, frame: Array | str | os.PathLike[str]) -> list[Detection]:
        """The detections on a BGR frame, or on an image file."""
        with self.lock:
            return self.adapter.detect(as_frame(frame).copy())

    def detect_each(self, frames: Iterable[Array | str | os.PathLike[str]]) -> Iterator[Sequence[Detection]]:
        """The detections on many frames, sooner than by `detect`. The numbers may differ from its by rounding."""
        checked = (as_frame(frame).copy() for frame in frames)
        while chunk := next_chunk(checked, _FRAMES_AT_ONCE, _BYTES_AT_ONCE, lambda frame: frame.size):
            with self.lock:
                found = self.adapter.detect_many(chunk)
            yield from found

    def candidate_at(self, frame: Array | str | os.PathLike[str], box: Box, class_: int | str) -> Detection:
        """The best candidate of a class at a box, even under the threshold: the way to explain a miss."""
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
        for spellings in (names, {key: str(key) for key in names}):
            for class_id, spelling in spellings.items():
                if spelling == class_ or class_id == class_:
                    return class_id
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
        adapter, names = self.adapter, list(self.class_names.values())
        shown = ", ".join(names if len(names) <= 8 else [*names[:6], f"and {len(names) - 6} more"])
        facts = [
            adapter.family,
            f"classes {shown}" if names else "",
            f"{adapter.channel_order} input",
            f"conf {adapter.options.conf:g}" + (f", iou {adapter.options.iou:g}" if adapter.uses_iou else ""),
            f"{adapter.device} {adapter.precision}" if adapter.precision != "unknown" else "",
            f"sha256 {self.sha256[:12]}" if self.sha256 else "",
        ]
        return f"{self.name}: {'; '.join(filter(None, facts))}"


def as_frame(frame: Array | str | os.PathLike[str]) -> Image:
    """A user's frame, checked, or the pixels of an image file."""
    if isinstance(frame, str | os.PathLike):
        with open_media(frame) as media:
            if media.kind == "video":
                raise WhyboxError(
                    "invalid_config",
                    f"{media.path} is a video. Give an image, or one frame: whybox.open_media(path).read(n).pixels",
                )
            return media.read(0).pixels
    is_array = isinstance(frame, np.ndarray)
    if is_array and frame.dtype == np.uint8 and frame.size and frame.shape[2:] == (3,):
        return np.ascontiguousarray(frame)
    given = f"a {frame.dtype} array of shape {frame.shape}" if is_array else f"a {type(frame).__name__}"
    raise WhyboxError(
        "invalid_config",
        f"A frame is an H×W×3 uint8 array in BGR order, or an image's path; this is {given}.",
    )


def load_model(
    model: Any,
    *,
    adapter: str | None = None,
    class_names: ClassNames | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Model:
    """Open a weights file, a function from a BGR frame to boxes, or a live object that some plugin knows.

    `options` are `conf`, `iou`, `rgb`, `device`, `fp32` and `backend`. `adapter` overrides the choice of adapter.
    `class_names` names the classes of a function or a live object.
    """
    registry = registry or installed()
    checked = ModelOptions.create("the model", options)
    source, sha256 = ModelSource(live=model), None
    if isinstance(model, str | os.PathLike):
        if class_names is not None:
            raise WhyboxError("invalid_config", f"{model} has its own class names. Drop class_names.")
        path = full_path(model).resolve()
        with reading(model):
            source, sha256 = ModelSource(path), file_sha256(path)
    backend: Backend = registry.get("adapters", adapter) if adapter else _choose(source, registry)
    if checked.backend != "auto" and backend.name != "yoru-detector":
        raise WhyboxError("invalid_config", "--backend is YORU's own choice. Give it with --adapter yoru-detector.")
    try:
        opened = backend.open(source, checked)
    except WhyboxError:
        raise
    except Exception as error:
        raise WhyboxError(
            "model_load_failed",
            f"{backend.name} could not load {source} ({describe(error)}). "
            "Check that the file is whole, and run `whybox doctor`.",
        ) from error
    if class_names is not None:
        opened.class_names = _renamed(opened, names_by_id(class_names))
    # A project knows a live model only by its name, and nothing can tell whether two of them compute the same.
    name = source.path.name if source.path else f"{source}@{secrets.token_hex(4)}"
    return Model(opened, backend.name, name, registry, source.path, sha256, live=source.live)


def _renamed(adapter: Adapter, names: dict[int, str]) -> dict[int, str]:
    if adapter.class_names and set(names) != set(adapter.class_names):
        raise WhyboxError(
            "invalid_config",
            f"The model has {len(adapter.class_names)} classes, and class_names has the ids {list(names)}. "
            "Give one name for each class.",
        )
    return names


def _choose(source: ModelSource, registry: Registry) -> Backend:
    willing, excuses = [], ""
    for name, offers in registry.offers("adapters").items():
        try:
            if any(backend.accepts and backend.accepts(source) for _, backend in offers):
                willing.append(name)
        except WhyboxError:
            raise
        except Exception as error:
            excuses += f" The adapter {name} failed to look at it ({describe(error)})."
    willing = [name for name in willing if name != _LAST_RESORT] or willing
    if len(willing) == 1:
        chosen: Backend = registry.get("adapters", willing[0])
        return chosen
    if willing:
        raise WhyboxError(
            "invalid_config", f"{' and '.join(willing)} can each open {source}. Choose one with --adapter."
        )
    classes = {f"{base.__module__}.{base.__name__}" for base in type(source.live).__mro__}
    texts = source.pickled_names | source.pickled_strings | classes
    plugin = next((name for name, sign in _PLUGIN_SIGNS.items() if any(map(re.compile(sign).fullmatch, texts))), None)
    if plugin and plugin not in registry.plugins:
        raise WhyboxError(
            "model_unsupported",
            f"{source} needs the {plugin} plugin. Install it from the whybox checkout: pip install ./plugins/{plugin}",
        )
    known = "; ".join(backend.description for backend in registry.all("adapters").values() if backend.accepts)
    raise WhyboxError(
        "model_unsupported",
        f"{source} is not a detector that whybox can open. Give one of: {known}.{registry.failures()}{excuses}",
    )
