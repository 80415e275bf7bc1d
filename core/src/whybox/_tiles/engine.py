"""Scores an edit on only the tiles that it touches, each by the detector's own fast engine if it has one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from whybox._tiles.merging import merged
from whybox._tiles.tile import Tile
from whybox.adapter import Adapter, Engine, Question
from whybox.arrays import Image
from whybox.detections import Detection, Edit, Prediction

_NO_CHANGE = Edit((0, 0, 0, 0), np.empty((0, 0, 3), np.uint8))
_ANY_OVERLAP = 1e-9
_WORTH_AN_ENGINE = 8
"""Edits of a tile. A detector's engine keeps one image's maps, so turning it to another tile costs some passes."""
_EDITS_IN_TURN = 256
"""So many edits go through one tile after another. More would save a little, and keep a progress bar waiting."""


class HeldTileEngine:
    """For a held candidate. Nothing but its own tile can change what is read of it."""

    def __init__(self, inner: Adapter, frame: Image, tile: Tile, question: Question) -> None:
        self._inner = inner
        self._frame = frame
        self._tile = tile
        self._pixels = tile.crop(frame)
        self._target = tile.to_tile(question.target)
        self._engine = inner.engine(self._pixels, Question(self._target, True, question.iou_threshold, question.rivals))
        self.name = _name(self._engine)
        # It is had in the same way as an edit's prediction, so that an edit without effect has a Δ of exactly 0.
        ((_, self._unchanged),) = self._predictions([_NO_CHANGE])

    def __call__(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Prediction | None]]:
        parts = _parts(self._tile, self._frame, edits)
        yield from ((place, self._unchanged) for place in range(len(edits)) if place not in parts)
        places = list(parts)
        for number, prediction in self._predictions(list(parts.values())):
            yield places[number], prediction

    def _predictions(self, parts: Sequence[Edit]) -> Iterator[tuple[int, Prediction]]:
        for number, prediction in _predict(self._inner, self._engine, self._pixels, parts, self._target):
            held = prediction.held and self._tile.to_frame(prediction.held)
            yield number, Prediction([], held, prediction.kept)


class MergingEngine:
    """For re-detection. The tiles that an edit touches detect afresh, and the others keep their boxes.

    Merging can pass an effect on from box to box, so a tile is asked for all its boxes, and not for those near the
    target. The pass over the whole frame is touched by every edit.
    """

    def __init__(self, inner: Adapter, frame: Image, tiles: Sequence[Tile], target: Detection) -> None:
        self._inner = inner
        self._frame = frame
        self._tiles = tiles
        self._target = target
        self._unchanged = {tile: _in_frame(tile, inner.predict([tile.crop(frame)])[0]) for tile in tiles}
        whole_frame = tiles[-1]
        engine = self._new_engine(whole_frame)
        self._engines = {whole_frame: engine}
        self._edits_in_turn = _EDITS_IN_TURN if engine else 1
        self.name = _name(engine)

    def __call__(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Prediction | None]]:
        for start in range(0, len(edits), self._edits_in_turn):
            some = edits[start : start + self._edits_in_turn]
            changed: list[dict[Tile, list[Detection]]] = [{} for _ in some]
            for tile in self._tiles:
                for place, detections in self._detect(tile, some):
                    changed[place][tile] = detections
            for place, by_tile in enumerate(changed, start):
                yield place, self._merged({**self._unchanged, **by_tile})

    def _detect(self, tile: Tile, edits: Sequence[Edit]) -> Iterator[tuple[int, list[Detection]]]:
        """A tile's detections after each edit that touches it."""
        parts = _parts(tile, self._frame, edits)
        if not parts:
            return
        engine = None
        if len(parts) >= _WORTH_AN_ENGINE:
            if tile not in self._engines:
                self._engines[tile] = self._new_engine(tile)
            engine = self._engines[tile]
        places = list(parts)
        for number, prediction in _predict(self._inner, engine, tile.crop(self._frame), list(parts.values()), None):
            yield places[number], _in_frame(tile, prediction)

    def _new_engine(self, tile: Tile) -> Engine | None:
        """The detector's engine, asked for all that overlaps a target as large as the tile."""
        height, width = tile.shape
        obb = self._target.obb and (width / 2, height / 2, width, height, 0.0)
        everything = Detection((0, 0, width, height), 1.0, self._target.class_id, self._target.class_name, obb=obb)
        return self._inner.engine(tile.crop(self._frame), Question(everything, False, _ANY_OVERLAP))

    def _merged(self, by_tile: dict[Tile, list[Detection]]) -> Prediction:
        found = [each for tile in self._tiles for each in by_tile[tile]]
        return Prediction(merged(found, self._tiles[0].frame_shape, self._inner.options.conf))


def _name(engine: Engine | None) -> str:
    return f"tiles+{engine.name}" if engine else "tiles"


def _parts(tile: Tile, frame: Image, edits: Sequence[Edit]) -> dict[int, Edit]:
    """The edits that change a tile, in its own pixels, by their places."""
    return {place: part for place, edit in enumerate(edits) if (part := tile.part_of(edit, frame))}


def _in_frame(tile: Tile, prediction: Prediction) -> list[Detection]:
    return [tile.to_frame(found) for found in prediction.detections]


def _predict(
    inner: Adapter, engine: Engine | None, pixels: Image, edits: Sequence[Edit], hold: Detection | None
) -> Iterator[tuple[int, Prediction]]:
    """Each edit's place and prediction: by the engine, or by a plain pass where there is none or it declines."""
    answers = engine(edits) if engine and edits else ((place, None) for place in range(len(edits)))
    for place, prediction in answers:
        yield place, prediction or inner.predict([edits[place].apply(pixels)], hold)[0]
