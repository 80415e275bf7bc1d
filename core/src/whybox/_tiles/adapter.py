"""The adapter that runs any other on the tiles of a frame."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from whybox._tiles.engine import HeldTileEngine, MergingEngine
from whybox._tiles.layout import tiles_of
from whybox._tiles.merging import merged
from whybox._tiles.tile import WHOLE_FRAME, Tile
from whybox._tiles.transform import through_tile
from whybox.adapter import Adapter, Engine, Gradient, Inputs, Question, Reader, Reference
from whybox.adapter._chunks import next_chunk
from whybox.arrays import Array, Box, Image
from whybox.dense import best_row
from whybox.detections import Detection, Prediction
from whybox.errors import Message, Remedy, WhyboxError
from whybox.settings import ModelOptions
from whybox.transform import Transform

_TILES_AT_ONCE = 64
_BYTES_AT_ONCE = 128 * 2**20
_FACTS = [name for name, value in vars(Adapter).items() if not name.startswith("_") and not callable(value)]
"""What an adapter says of itself, such as `family` and `class_names`. Tiles change none of it."""


class FrameDetections(list[Detection]):
    """A frame's merged detections. Their number does not show whether a tile has reached the cap."""

    fullest_tile: Sequence[Detection] = ()
    """What the tile with the most boxes gave, before the merging."""


class TiledAdapter(Adapter):
    """A detector that looks at overlapping tiles and at the whole frame, and merges the boxes.

    A detection has the score and the candidate of the strongest box that went into it. Holding that candidate reads
    it in its own tile: `held` has its own box, without what merging added, and `kept` is that tile's verdict.

    Args:
        inner: The detector.
        size: A tile's height and width, in frame pixels.
        overlap: The share of its side that a tile has in common with the next.
    """

    def __init__(self, inner: Adapter, size: tuple[int, int], overlap: float) -> None:
        super().__init__(inner.options.model_copy(update={"tile": size, "tile_overlap": overlap}))
        self.inner = inner
        self._size = size
        self._overlap = overlap
        for name in _FACTS:
            setattr(self, name, getattr(inner, name))

    def tiles(self, frame_shape: tuple[int, ...]) -> list[Tile]:
        """All that the detector is run on, for a frame of this shape. The whole frame comes last."""
        return tiles_of(frame_shape, self._size, self._overlap)

    def tile_of(self, target: Detection, frame_shape: tuple[int, ...]) -> Tile:
        """The tile that the target's candidate is of."""
        for tile in self.tiles(frame_shape):
            if target.candidate and tile.has(target.candidate):
                return tile
        raise WhyboxError("score_unavailable", "The target is no candidate of this frame's tiles. Detect it again.")

    def detect(self, frame: Image) -> list[Detection]:
        return self._detect_with(self.inner.detect, frame)

    def _detect_with(self, detect: Callable[[Image], Sequence[Detection]], frame: Image) -> list[Detection]:
        return self._merged({tile: detect(tile.crop(frame)) for tile in self.tiles(frame.shape)})

    def _merged(self, by_tile: Mapping[Tile, Sequence[Detection]]) -> FrameDetections:
        found = [tile.to_frame(each) for tile, detections in by_tile.items() for each in detections]
        frame_shape = next(iter(by_tile)).frame_shape
        detections = FrameDetections(merged(found, frame_shape, self.options.conf))
        detections.fullest_tile = max(by_tile.values(), key=len)
        return detections

    def cut_off(self, detections: Sequence[Detection]) -> Message | None:
        warning = self.inner.cut_off(detections.fullest_tile) if isinstance(detections, FrameDetections) else None
        return warning and warning.after("Each tile counts as a frame here.")

    def predict(self, frames: Sequence[Image], hold: Detection | None = None) -> list[Prediction]:
        held_tile = self.tile_of(hold, frames[0].shape) if hold and hold.candidate else None
        answers = {}
        for tile in self.tiles(frames[0].shape):
            held_here = tile.to_tile(hold) if hold and tile == held_tile else None
            answers[tile] = self.inner.predict([tile.crop(frame) for frame in frames], held_here)
        by_frame = zip(*answers.values(), strict=True)
        return [self._prediction(dict(zip(answers, each, strict=True)), held_tile) for each in by_frame]

    def _prediction(self, by_tile: Mapping[Tile, Prediction], held_tile: Tile | None) -> Prediction:
        detections = self._merged({tile: prediction.detections for tile, prediction in by_tile.items()})
        if held_tile is None:
            return Prediction(detections)
        own = by_tile[held_tile]
        return Prediction(detections, own.held and held_tile.to_frame(own.held), own.kept)

    def detect_many(self, frames: Sequence[Image]) -> list[Sequence[Detection]]:
        layouts = [self.tiles(frame.shape) for frame in frames]
        # A detector is fastest on many images of one shape, so a frame that has tiles is run whole by itself.
        batched = [tiles[:-1] or tiles for tiles in layouts]
        crops = (tile.crop(frame) for frame, tiles in zip(frames, batched, strict=True) for tile in tiles)
        answers = self._detect_each(crops)
        found: list[Sequence[Detection]] = []
        for frame, tiles, in_batch in zip(frames, layouts, batched, strict=True):
            by_tile = dict(zip(in_batch, itertools.islice(answers, len(in_batch)), strict=True))
            if len(tiles) > 1:
                by_tile[tiles[-1]] = self.inner.predict([frame.copy()])[0].detections
            found.append(self._merged(by_tile))
        return found

    def _detect_each(self, crops: Iterator[Image]) -> Iterator[Sequence[Detection]]:
        while chunk := next_chunk(crops, _TILES_AT_ONCE, _BYTES_AT_ONCE, lambda crop: crop.size):
            yield from self.inner.detect_many(chunk)

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        found = []
        for tile in self.tiles(frame.shape):
            if box is None or tile.number == WHOLE_FRAME or tile.share_of(box) > 0:
                best = self.inner.best_candidate(tile.crop(frame), class_id, box and tile.box_in_tile(box))
                found += [tile.to_frame(best)] if best else []
        boxes = np.array([each.box for each in found]).reshape(-1, 4)
        row = best_row(boxes, np.array([each.score for each in found]), box)
        return None if row is None else found[row]

    def before_merging(self, frame: Image, target: Detection) -> Detection:
        """A detection of the frame with the box that its own tile gave it."""
        tile = self.tile_of(target, frame.shape)
        found = map(tile.to_frame, self.inner.detect(tile.crop(frame)))
        same = (each for each in found if (each.candidate, each.class_id) == (target.candidate, target.class_id))
        return next(same, target)

    def engine(self, frame: Image, question: Question) -> Engine:
        if question.hold:
            return HeldTileEngine(self.inner, frame, self.tile_of(question.target, frame.shape), question)
        return MergingEngine(self.inner, frame, self.tiles(frame.shape), question.target)

    def gradients(
        self, frame: Image, target: Detection, score: Reader, layers: Sequence[str], fp32: bool
    ) -> list[Gradient]:
        tile = self.tile_of(target, frame.shape)
        found = self.inner.gradients(tile.crop(frame), tile.to_tile(target), score, layers, fp32)
        return [replace(each, transform=through_tile(tile, each.transform)) for each in found]

    def input_gradients(
        self, inputs: Inputs, count: int, frame_shape: tuple[int, int], target: Detection, score: Reader, fp32: bool
    ) -> Iterator[tuple[float, Array]]:
        tile = self.tile_of(target, frame_shape)
        return self.inner.input_gradients(inputs, count, tile.shape, tile.to_tile(target), score, fp32)

    def input_behind(self, target: Detection, frame: Image) -> tuple[Array | None, Transform | None]:
        """What the network sees of the target's tile, and the way from there back to the frame, if they are known."""
        tile = self.tile_of(target, frame.shape)
        of_tile = self.inner.transform(tile.shape)
        return self.inner.network_input(tile.crop(frame)), of_tile and through_tile(tile, of_tile)

    def network_input(self, frame: Image) -> Array | None:
        """That of the first tile, for the identity check. No one input or `transform` stands for the frame."""
        return self.inner.network_input(self._first_tile(frame))

    def _first_tile(self, frame: Image) -> Image:
        return self.tiles(frame.shape)[0].crop(frame)

    def layer_groups(self, frame: Image, target: Detection) -> Mapping[str, Sequence[str]]:
        tile = self.tile_of(target, frame.shape)
        return self.inner.layer_groups(tile.crop(frame), tile.to_tile(target))

    def scrambled(self, frame: Image, target: Detection, share: float, seed: int) -> AbstractContextManager[None]:
        if target.candidate is None:
            return self.inner.scrambled(frame, target, share, seed)  # which says why it cannot
        tile = self.tile_of(target, frame.shape)
        return self.inner.scrambled(tile.crop(frame), tile.to_tile(target), share, seed)

    def gradient_layers(self) -> list[str]:
        return self.inner.gradient_layers()

    def has_layer(self, layer: str) -> bool:
        return self.inner.has_layer(layer)

    def reference(self) -> Reference | None:
        reference = self.inner.reference()
        if reference is None:
            return None
        their_input = reference.network_input
        return replace(
            reference,
            name=f"{reference.name} on the same tiles",
            detect=functools.partial(self._detect_with, reference.detect),
            network_input=their_input and (lambda frame: their_input(self._first_tile(frame))),
            compare_with=reference.compare_with and TiledAdapter(reference.compare_with, self._size, self._overlap),
        )

    def in_other_precision(self) -> Adapter | None:
        other = self.inner.in_other_precision()
        return other and TiledAdapter(other, self._size, self._overlap)

    def stored_options(self) -> dict[str, Any]:
        return {**self.inner.stored_options(), "tile": list(self._size), "tile_overlap": self._overlap}

    def settings(self) -> dict[str, Any]:
        return self.inner.settings()

    def hardware(self) -> dict[str, Any]:
        return self.inner.hardware()

    def class_name(self, class_id: int) -> str:
        return self.inner.class_name(class_id)


def with_tiles(adapter: Adapter, options: ModelOptions) -> Adapter:
    """The adapter, run on tiles if the options ask for that."""
    if options.tile:
        return TiledAdapter(adapter, options.tile, options.tile_overlap)
    if "tile" not in options.model_fields_set and "tile_overlap" in options.model_dump(exclude_defaults=True):
        raise WhyboxError(
            "invalid_config",
            "An overlap of tiles was given, but no size of tiles.",
            Remedy("Give {--tile} with {--tile-overlap}."),
        )
    return adapter


def without_tiles(adapter: Adapter) -> Adapter:
    """The adapter that the model's plugin made."""
    return adapter.inner if isinstance(adapter, TiledAdapter) else adapter
