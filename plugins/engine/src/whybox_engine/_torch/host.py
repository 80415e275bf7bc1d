"""A `TorchAdapter` as the engine's host."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor

from whybox.adapter import Predictor
from whybox.arrays import Array, Image
from whybox.dense import Candidates
from whybox.detections import Detection, Edit, Prediction
from whybox.torchkit import GridAdapter, TorchAdapter
from whybox_engine._cells import area
from whybox_engine._host import Grids, Host
from whybox_engine._lazy import Lazy
from whybox_engine._network import Network
from whybox_engine._patches import Patches
from whybox_engine._steps import Numbers
from whybox_engine._torch.graph import Record


class _TorchGrids(Grids):
    adapter: GridAdapter

    def joined(self, parts: Sequence[Numbers]) -> Numbers:
        return np.concatenate(parts, axis=1) if isinstance(parts[0], np.ndarray) else torch.cat(list(parts), dim=1)

    def best_scores(self, raw: Numbers) -> Array:
        return self.adapter.best_scores(_tensor(raw)).cpu().numpy()

    def confidence(self, raw: Numbers) -> Array:
        return self.adapter.scores(_tensor(raw))["confidence"].cpu().numpy()

    def table(self, raws: Sequence[Numbers], index: Array) -> Candidates:
        return self.adapter.table([_tensor(raw) for raw in raws], index, self.transform)


class TorchHost(Host):
    adapter: TorchAdapter

    def inference(self) -> AbstractContextManager[None]:
        return self.adapter.inference()

    def new_network(self) -> Network:
        # Whatever escapes the record, such as TorchScript, becomes a constant. From an image that is no frame,
        # that spoils even the unchanged frame's numbers, which are checked.
        rng = np.random.default_rng(0)
        noise = self.normalised(self.fit(rng.integers(0, 256, (*self.transform.frame_shape, 3), np.uint8)))
        image = noise[None].permute(0, 3, 1, 2)
        if self.adapter.device != "cpu":
            from whybox_engine._gpu.network import GpuNetwork

            return GpuNetwork(Record(self.adapter.trunk, image.contiguous()), self.adapter.torch_device)
        from whybox_engine._cpu.network import CpuNetwork

        return CpuNetwork(Record(self.adapter.trunk, image).graph(), torch)

    def fit(self, frame: Image) -> Array:
        return self.adapter.fit(frame, self.transform)

    def normalised(self, pixels: Array) -> Tensor:
        return self.adapter.normalise(self._sent(pixels))

    def _sent(self, pixels: Array) -> Tensor:
        return torch.from_numpy(pixels).to(self.adapter.torch_device)

    def image(self, frame: Image) -> Tensor:
        return self.adapter.normalise(self.adapter.fit_batch([frame], self.transform))[0]

    def agrees(self, maps: Sequence[Array], frame: Image) -> bool:
        inputs, _ = self.adapter.batch([frame], channels_last=True)
        plain = [each[0].permute(1, 2, 0).numpy() for each in self.adapter.trunk(inputs)]
        return all(np.allclose(a, b, 0, 1e-4 * np.abs(b).max()) for a, b in zip(maps, plain, strict=True))

    def finish(self, maps: Sequence[Numbers], hold: Detection | None) -> Prediction:
        tensors = Lazy(len(maps), lambda place: _tensor(maps[place])[None].permute(0, 3, 1, 2))
        return self.adapter.finish(tensors, self.transform, hold)

    def grids(self) -> Grids | None:
        adapter = self.adapter
        if not isinstance(adapter, GridAdapter):
            return None
        return _TorchGrids(
            adapter=adapter,
            transform=self.transform,
            levels=adapter.levels,
            numbering=adapter.numbering(self.transform),
            reach=adapter.reach,
            suppresses=adapter.suppresses,
        )

    def pasting_predictor(self, frame: Image, hold: Detection | None) -> Predictor:
        """Plain passes on a GPU, to which only the patches are sent."""
        adapter = self.adapter
        patches = Patches(self, frame)
        with adapter.inference():
            unchanged = adapter.fit_batch([frame], self.transform)

        def predict(edits: Sequence[Edit]) -> list[Prediction]:
            with adapter.inference():
                images = unchanged.repeat(len(edits), 1, 1, 1)
                changed = patches.changed(edits)
                if area(changed).any():
                    parts = self._sent(patches.rows(edits, changed, changed)).split(area(changed).tolist())
                    for image, part, (x0, y0, x1, y1) in zip(images, parts, changed.tolist(), strict=True):
                        if len(part):
                            image[y0:y1, x0:x1] = part.view(y1 - y0, x1 - x0, 3)
                return adapter.finish_batch(adapter.trunk(adapter.inputs(images)), self.transform, hold)

        return predict


def _tensor(numbers: Numbers) -> Tensor:
    return torch.from_numpy(numbers) if isinstance(numbers, np.ndarray) else numbers
