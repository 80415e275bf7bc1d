"""What an adapter must do, and what it may do besides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from whybox.adapter._accelerator import Accelerator
from whybox.adapter._source import ModelSource
from whybox.arrays import Array, Box, Image
from whybox.detections import Detection, Edit, Prediction
from whybox.errors import Message, Remedy, WhyboxError
from whybox.settings import ModelOptions, Settings
from whybox.text import counted
from whybox.transform import Transform

Reader: TypeAlias = Callable[[Mapping[str, Any]], Any]
"""From a candidate's `values` to the score that is explained."""
Inputs: TypeAlias = Callable[[int], Array]
"""From a number to a float array shaped like a frame's `network_input`. Threads may call it at once."""

Predictor: TypeAlias = Callable[[Sequence[Edit]], list[Prediction]]
"""From a batch of edits of one frame to their predictions."""


@dataclass(frozen=True)
class Reference:
    """An independent implementation of a detector, to check an adapter against.

    `network_input` gives what its network sees of a frame, as 3×h×w, where that can be had.
    """

    name: str
    detect: Callable[[Image], Sequence[Detection]]
    network_input: Callable[[Image], Array] | None = None
    compare_with: Adapter | None = None
    """The adapter with the reference's own size, cap, precision or device, if that cannot be run with the adapter's."""


@dataclass(frozen=True, kw_only=True)
class Gradient:
    """A layer's output and a score's gradient with respect to it, both float32 C×h×w."""

    layer: str
    stride: int
    activation: Array
    gradient: Array
    score: float
    transform: Transform


@dataclass(frozen=True)
class Question:
    """What is asked of every edit of a frame.

    With `hold`, the target's candidate is read and, with `rivals`, whether it is kept. Without, the detections
    that overlap the target by `iou_threshold` are wanted or, if there are none, all that touch it.
    """

    target: Detection
    hold: bool
    iou_threshold: float
    rivals: bool = True


class Engine(Protocol):
    """A fast way to answer one question about many edits of one frame."""

    name: str

    def __call__(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Prediction | None]]:
        """Each edit's place and prediction, in any order. None leaves that edit to `Adapter.predict`.

        A prediction may lack, or be wrong about, detections that the question is not about.
        """


class Adapter(ABC):
    """One loaded detector. Only `detect` is required; each further method unlocks more.

    Frames are BGR, and everything that leaves an adapter is in frame pixels.
    """

    version = "0.1.0"
    """Raise it whenever a number may change: it is part of the cache key."""
    family = "black box"
    class_names: Mapping[int, str] = {}
    channel_order = "BGR"
    """The order in which the network sees the channels, or `grey` if it sees one."""
    device = "cpu"
    precision = "unknown"
    frames_at_once = 1
    """How many frames `predict` is given, unless the user chooses a batch size."""
    values: tuple[str, ...] = ("confidence",)
    """The keys of `Detection.values`, which decide the scores on offer."""
    confidence_is = "the score that the detector reports"
    candidate_kind: str | None = None
    """What a candidate is. An adapter that sets it holds candidates in `predict` and `best_candidate`."""
    multi_label = False
    """Whether one candidate can be detected under several classes."""
    uses_iou = True
    """Whether the option `iou` can change the detections."""
    max_det: int | None = None
    """The most detections that it gives on one frame, if it has such a cap."""
    fixed_thresholds: str | None = None
    """If its file fixes the thresholds, so that `conf` cannot bring weaker boxes back: a sentence that says so."""
    no_gradients: str | None = "the detector is a black box"
    """Why `gradients` cannot work, or None if it can."""
    notes: tuple[str, ...] = ()
    accelerator: Accelerator | None = None
    """whybox sets it when the model is opened, if an installed plugin can speed this adapter up."""

    def __init__(self, options: ModelOptions) -> None:
        self.options = options

    @abstractmethod
    def detect(self, frame: Image) -> list[Detection]:
        """The frame's detections, exactly as the detector's own software gives them."""

    def predict(self, frames: Sequence[Image], hold: Detection | None = None) -> list[Prediction]:
        """Detect on a batch. The numbers may differ from those of `detect` by rounding, if that is faster.

        Args:
            frames: Frames of one shape.
            hold: A detection whose candidate is read on each frame, at its class.
        """
        return [Prediction(self.detect(frame)) for frame in frames]

    def predictor_on(self, frame: Image, hold: Detection | None) -> Predictor:
        """Exactly `predict` on edited copies of one `frame`, with `hold`. A family may make those in a quicker way."""
        return lambda edits: self.predict([edit.apply(frame) for edit in edits], hold)

    def detect_many(self, frames: Sequence[Image]) -> list[Sequence[Detection]]:
        """The detections of `predict` on each of some dozens of frames, which may differ in shape."""
        quickly = self.accelerator and self.accelerator.detect_many(self, frames)
        return quickly or [self.predict([frame])[0].detections for frame in frames]

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        """The best candidate for a class, at `box` if one is given, however low its score."""
        raise WhyboxError("model_unsupported", f"A {self.family} model shows no candidates under its threshold.")

    def gradients(
        self, frame: Image, target: Detection, score: Reader, layers: Sequence[str], fp32: bool
    ) -> list[Gradient]:
        """The gradient of the target's score at each layer.

        Args:
            frame: The frame on which the target was detected.
            target: The detection whose candidate is held.
            score: Gives the number to differentiate, from that candidate's values.
            layers: The layers' names. `auto` is the one that feeds the target's head.
            fp32: Whether to compute in float32, even if the model detects in float16.
        """
        raise WhyboxError("gradients_unavailable", f"There are no gradients: {self.no_gradients}.")

    def input_gradients(
        self, inputs: Inputs, count: int, frame_shape: tuple[int, int], target: Detection, score: Reader, fp32: bool
    ) -> Iterator[tuple[float, Array]]:
        """The target's score on each input in order, and its gradient there.

        Args:
            inputs: Gives the input with a number.
            count: How many inputs there are.
            frame_shape: The height and width of the target's frame.
            target: The detection whose candidate is held.
            score: Gives the number to differentiate, from that candidate's values.
            fp32: Whether to compute in float32, even if the model detects in float16.
        """
        raise WhyboxError("gradients_unavailable", f"A {self.family} model has no gradients at its input. Try gradcam.")

    def layer_groups(self, frame: Image, target: Detection) -> Mapping[str, Sequence[str]]:
        """The layers behind names that mean the same in every family.

        `neck` is those from the backbone to the target's head, and `strideN` the backbone's last of that stride.
        """
        return {"neck": ["auto"]}

    def scrambled(self, frame: Image, target: Detection, share: float, seed: int) -> AbstractContextManager[None]:
        """Within it, the last `share` of the layers behind the target's score have random weights."""
        raise WhyboxError("model_unsupported", f"whybox cannot reach the weights of this model ({self.family}).")

    def gradient_layers(self) -> list[str]:
        """The layers worth naming to a user."""
        return []

    def has_layer(self, layer: str) -> bool:
        """Whether `--layer` may name it."""
        return layer in self.gradient_layers()

    def engine(self, frame: Image, question: Question) -> Engine | None:
        """A faster way than `predict` to the same numbers for many edits of `frame`, if there is one."""
        return self.accelerator.engine(self, frame, question) if self.accelerator else None

    def reference(self) -> Reference | None:
        """YORU's own detector where it is installed, else the vendor's, else None."""
        return None

    def in_other_precision(self) -> Adapter | None:
        """The same detector in float16 if this is in float32, and the other way round, where it is run in both."""
        return None

    def transform(self, frame_shape: tuple[int, int]) -> Transform | None:
        """How a frame of this shape reaches the network, if that is known."""
        return None

    def network_input(self, frame: Image) -> Array | None:
        """What the network sees of a frame, as 3×h×w, if that is known."""
        return None

    def stored_options(self) -> dict[str, Any]:
        """The options that `project.json` keeps, to open the model in the same way again."""
        options = self.options
        stored: dict[str, Any] = {"conf_thresh": options.conf, "iou_thresh": options.iou}
        # A record is found again by its options, so each is there only where it matters.
        if isinstance(options.imgsz, int):
            stored["imgsz"] = options.imgsz
        if isinstance(options.max_det, int):
            stored["max_det"] = options.max_det
        if options.adapter_option:
            stored["adapter_option"] = options.to_config()["adapter_option"]
        return stored

    def cut_off(self, detections: Sequence[Detection]) -> Message | None:
        """The warning for a frame with these detections, if `max_det` may have cut further ones off."""
        if self.max_det is None or len(detections) < self.max_det:
            return None
        most = counted(self.max_det, "detection")
        cause = f"A frame has {most}, which is the most that the model gives. More may be missing."
        takes_the_option = self.options.max_det != "auto"  # an adapter that takes it has settled it
        return Message(cause, Remedy("Raise {--max-det}.") if takes_the_option else None)

    def settings(self) -> dict[str, Any]:
        """The family's own settings and library versions, for the manifest and the cache key."""
        return {}

    def hardware(self) -> dict[str, Any]:
        """What the manifest should say of the GPU."""
        return {}

    def class_name(self, class_id: int) -> str:
        """The name of a class, or else its id as text."""
        return self.class_names.get(class_id, str(class_id))


@dataclass(frozen=True, kw_only=True)
class Backend:
    """What the `whybox_adapters` hook gives: a way to recognise and open a kind of model.

    `accepts` is cheap, imports no framework and runs none of the file's code. Without it, the
    backend is used only when asked for by name.
    """

    name: str
    description: str
    open: Callable[[ModelSource, ModelOptions], Adapter]
    accepts: Callable[[ModelSource], bool] | None = None
    last_resort: bool = False
    """Whether it gives way to any other backend that accepts the model."""
    takes: tuple[str, ...] = ()
    """Which of the model options `imgsz`, `max_det` and `backend` it obeys. The others are refused."""
    options: type[Settings] = Settings
    """Its own options. `open` finds their values, with the defaults, in `options.adapter_option`."""
