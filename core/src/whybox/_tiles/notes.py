"""What the reader of a map must know if the model runs on tiles."""

from __future__ import annotations

from whybox._tiles.adapter import TiledAdapter
from whybox._tiles.tile import WHOLE_FRAME
from whybox.adapter import Adapter
from whybox.detections import Detection
from whybox.errors import Message, Remedy
from whybox.progress import warn

MOSTLY_SEEN = 0.9
"""With less of its box in its tile, a target is cut: the map could miss a wing or a head."""


def tile_notes(adapter: Adapter, target: Detection, frame_shape: tuple[int, ...], *, held: bool) -> list[str]:
    """The notes for an explanation, which has none without tiles. It also warns of a target that its tile cuts.

    Args:
        adapter: The model's adapter.
        target: The detection that was explained.
        frame_shape: The shape of its frame.
        held: Whether its candidate was held, and not detected afresh.
    """
    if not isinstance(adapter, TiledAdapter) or len(adapter.tiles(frame_shape)) == 1:
        return []
    if not held:
        return ["The score is the highest that any tile gives the target, so one tile can make up for another"]
    tile = adapter.tile_of(target, frame_shape)
    if tile.number == WHOLE_FRAME:
        return ["The score is from the pass over the whole frame. A tile may still find the target when it falls"]
    notes = [
        f"The score is from {tile}, and nothing outside that can change it. Another tile may still find the target"
    ]
    seen = tile.share_of(target.box)
    if seen < MOSTLY_SEEN:
        cut = f"{1 - seen:.0%} of the box lies outside that tile, so the map says nothing about this part"
        notes.append(cut)
        remedy = Remedy("Use occlusion with {--identity} redetect, or a larger {--tile-overlap}.")
        warn(Message(f"The target's score is from {tile}. {cut}.", remedy))
    elif tile.may_cut(target.box):
        notes.append("The box reaches the edge of that tile, so the tile may not see all of the animal")
    return notes
