"""The part of an adapter that is the same for every torch detector."""

from __future__ import annotations

import contextlib
import functools
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whybox.adapter import Adapter, Gradient, Inputs, Predictor, Reader
from whybox.arrays import Array, Image
from whybox.detections import Detection, Prediction
from whybox.settings import ModelOptions
from whybox.threads import each_result
from whybox.torchkit._batches import in_batches
from whybox.torchkit._gradients import LayerOrder, capture, differentiate, layer_order
from whybox.torchkit._packed import Packed
from whybox.torchkit._weights import scrambled
from whybox.torchkit.devices import choose_device, running, tune_memory
from whybox.transform import Transform, as_grey


class TorchAdapter(Adapter):
    """A frame goes through `fit`, `normalise`, the `trunk` and `finish`.

    Args:
        trunk: The convolutional part of the network: a module from N×3×h×w to a flat sequence of N×C×h×w maps,
            whose steps do not depend on the pixels. The adapter takes it over.
        layers: The modules, by name, at which gradients can be taken.
        options: How the model is run.
    """

    no_gradients: str | None = None
    precision = "fp32"
    frames_on_a_gpu = 8
    """How many frames go through the network at once there."""
    pastes_edits = False
    """Whether a GPU may be sent only what an edit changes. Set it if `fit` and `predict` are those of this class."""

    def __init__(self, trunk: nn.Module, layers: Mapping[str, nn.Module], options: ModelOptions) -> None:
        super().__init__(options)
        tune_memory()
        self.torch_device = choose_device(options.device)
        self.device = str(self.torch_device)
        self.frames_at_once = 1 if self.device == "cpu" else self.frames_on_a_gpu
        self.trunk = trunk.float().eval().requires_grad_(False).to(self.torch_device)
        self.layers = layers
        self._layer_order: LayerOrder | None = None

    @abstractmethod
    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        """How a frame of this height and width reaches the network."""

    @abstractmethod
    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction:
        """One frame's prediction from the trunk's maps, each 1×C×h×w."""

    @abstractmethod
    def held_values(self, maps: Sequence[Tensor], transform: Transform, hold: Detection) -> Mapping[str, Tensor]:
        """The `values` of the held candidate, differentiable with respect to the maps."""

    @abstractmethod
    def default_layer(self, target: Detection) -> str:
        """The layer that feeds the target's head."""

    def fit(self, frame: Image, transform: Transform) -> Array:
        """The frame at the input's size, as h×w×3.

        A pixel may depend only on the four that bilinear resizing makes it from. An adapter that
        resizes otherwise, or antialiases, must return None from `engine`.
        """
        return transform.apply(as_grey(frame) if self.channel_order == "grey" else frame)

    def fit_batch(self, frames: Sequence[Image], transform: Transform) -> Tensor:
        """The fitted frames on the device, as N×h×w×3."""
        return torch.from_numpy(np.stack([self.fit(frame, transform) for frame in frames])).to(self.torch_device)

    def finish_batch(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> list[Prediction]:
        """Each frame's prediction from the trunk's N×C×h×w maps."""
        return [self.finish([each[i : i + 1] for each in maps], transform, hold) for i in range(len(maps[0]))]

    def normalise(self, pixels: Tensor) -> Tensor:
        """Fitted pixels of any shape ...×3, each by itself, as the float32 numbers that the network takes."""
        if self.channel_order == "RGB":
            pixels = pixels.flip(-1)
        elif self.channel_order == "grey":
            pixels = pixels[..., :1]
        return pixels.float().div_(255)

    def layer_stride(self, layer: str, grid_shape: tuple[int, ...], transform: Transform) -> int:
        """Input pixels from one cell of a layer to the next."""
        # A network halves its maps and rounds up. The grid then overhangs the input, so their ratio is not the stride.
        for stride in (2**halvings for halvings in range(12)):
            if tuple(math.ceil(side / stride) for side in transform.input_shape) == tuple(grid_shape):
                return int(stride)
        return max(1, round(max(transform.input_shape) / max(grid_shape)))

    @contextlib.contextmanager
    def inference(self) -> Iterator[None]:
        """Within it, the network runs without gradients, in the model's precision."""
        # What a layer caches in a caller's inference mode could not be used for gradients later.
        with torch.inference_mode(False), torch.no_grad(), running(self.torch_device, fp16=self.precision == "fp16"):
            yield

    def batch(self, frames: Sequence[Image], *, channels_last: bool = False) -> tuple[Tensor, Transform]:
        """The network's input. Channels-last is faster on a CPU, but rounds otherwise than vendors' code."""
        transform = self.transform(frames[0].shape[:2])
        return self.inputs(self.fit_batch(frames, transform), channels_last=channels_last), transform

    def inputs(self, fitted: Tensor, *, channels_last: bool = False) -> Tensor:
        """The network's input, from N×h×w×3 fitted frames."""
        inputs = self.normalise(fitted).permute(0, 3, 1, 2)
        return inputs if channels_last and self.device == "cpu" else inputs.contiguous()

    def network_input(self, frame: Image) -> Array:
        return self.batch([frame])[0][0].cpu().numpy()

    def detect(self, frame: Image) -> list[Detection]:
        with self.inference():
            inputs, transform = self.batch([frame])
            return list(self.finish(self.trunk(inputs), transform, None).detections)

    def predict(self, frames: Sequence[Image], hold: Detection | None = None) -> list[Prediction]:
        with self.inference():
            inputs, transform = self.batch(frames, channels_last=True)
            return self.finish_batch(self.trunk(inputs), transform, hold)

    def predictor_on(self, frame: Image, hold: Detection | None) -> Predictor:
        quicker = self.accelerator and self.accelerator.predictor_on(self, frame, hold)
        return quicker or super().predictor_on(frame, hold)

    def detect_many(self, frames: Sequence[Image]) -> list[Sequence[Detection]]:
        quickly = self.accelerator and self.accelerator.detect_many(self, frames)
        return quickly or in_batches(self, frames)

    def has_layer(self, layer: str) -> bool:
        return bool(layer) and layer in self.layers  # torch calls the whole network ""

    def layer_groups(self, frame: Image, target: Detection) -> Mapping[str, Sequence[str]]:
        if self._layer_order is None:
            with self.inference():
                inputs, transform = self.batch([frame], channels_last=True)
                stride = functools.partial(self.layer_stride, transform=transform)
                self._layer_order = layer_order(self.layers, lambda: self.trunk(inputs), stride)
        after = self._layer_order.after
        last = self.default_layer(target)
        before = after[: after.index(last)] if last in after else []
        neck = [name for name in before if any(True for _ in self.layers[name].parameters())]
        return {"neck": [*neck, last], **{f"stride{step}": [name] for step, name in self._layer_order.stages.items()}}

    def held_maps(self, inputs: Tensor, hold: Detection) -> Sequence[Tensor]:
        """The trunk's maps. Those that `held_values` does not read need not be computed, and may be anything."""
        maps: Sequence[Tensor] = self.trunk(inputs)
        return maps

    def gradients(
        self, frame: Image, target: Detection, score: Reader, layers: Sequence[str], fp32: bool
    ) -> list[Gradient]:
        transform = self.transform(frame.shape[:2])
        names = [self.default_layer(target) if name == "auto" else name for name in layers]
        tapped = {name: self.layers[name] for name in names}
        # Any other layer may lie beside the target's path, which is all that `held_maps` runs.
        groups = self.layer_groups(frame, target).values() if self._layer_order else ()
        on_path = set(tapped) <= {self.default_layer(target), *(name for group in groups for name in group)}

        def compute() -> Tensor:
            inputs = self.batch([frame], channels_last=True)[0]
            maps = self.held_maps(inputs, target) if on_path else self.trunk(inputs)
            value: Tensor = score(self.held_values(maps, transform, target))
            return value

        fp16 = self.precision == "fp16" and not fp32
        with running(self.torch_device, fp16=fp16):
            value, found = capture(tapped, compute, fp16=fp16)
        return [
            Gradient(
                layer=name,
                stride=self.layer_stride(name, activation.shape[1:], transform),
                activation=activation.cpu().numpy(),
                gradient=gradient.cpu().numpy(),
                score=float(value),
                transform=transform,
            )
            for name, (activation, gradient) in found.items()
        ]

    def side_by_side(self) -> int:
        """How many gradient passes may run at once."""
        return 1

    def input_gradients(
        self, inputs: Inputs, count: int, frame_shape: tuple[int, int], target: Detection, score: Reader, fp32: bool
    ) -> Iterator[tuple[float, Array]]:
        transform = self.transform(frame_shape)
        workers = self.side_by_side()
        layout = torch.channels_last if self.device == "cpu" else torch.contiguous_format
        fp16 = self.precision == "fp16" and not fp32
        pairs: dict[Any, Any] = {}

        def one_pass(worker: int, number: int) -> tuple[float, Array]:
            with torch.inference_mode(False), torch.enable_grad(), running(self.torch_device, fp16=fp16):
                pixels = torch.from_numpy(inputs(number))[None]
                pixels = pixels.to(self.torch_device, torch.float32, copy=True, memory_format=layout).requires_grad_()
                with Packed(pairs):
                    maps = self.held_maps(pixels, target)
                value = score(self.held_values(maps, transform, target))
                return float(value.detach()), differentiate(value, [pixels], fp16=fp16)[0].cpu().numpy()

        for start in range(0, count, 4 * workers):  # so that few results can wait to be read
            yield from each_result(one_pass, range(count)[start : start + 4 * workers], workers, torch)

    @contextlib.contextmanager
    def scrambled(self, frame: Image, target: Detection, share: float, seed: int) -> Iterator[None]:
        def run() -> None:
            with self.inference():
                inputs, transform = self.batch([frame], channels_last=True)
                self.held_values(self.held_maps(inputs, target), transform, target)

        # The engine's memory holds packed weights and a frame's maps, so each set of weights has its own.
        trained = self.accelerator
        self.accelerator = trained and trained.for_adapter(self)
        try:
            with scrambled(run, share, seed):
                yield
        finally:
            self.accelerator = trained

    def settings(self) -> dict[str, Any]:
        return {"torch": str(torch.__version__)}

    def hardware(self) -> dict[str, Any]:
        if self.torch_device.type != "cuda":
            apple = {"gpus": ["Apple's GPU (MPS)"]} if self.torch_device.type == "mps" else {}
            return {"cuda_available": torch.cuda.is_available(), "cuda_version": torch.version.cuda, **apple}
        return {
            "cuda_available": True,
            "cuda_version": torch.version.cuda,
            "cudnn_version": torch.backends.cudnn.version(),
            "cudnn_benchmark": False,
            "cudnn_deterministic": True,
            "gpus": [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
        }
