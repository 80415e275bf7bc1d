"""An adapter made of one function: a frame goes in, and boxes come out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from whybox.adapter._contract import Adapter
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.records import ClassNames, from_records, names_by_id
from whybox.settings import ModelOptions

_STORED_WHERE_THEY_MATTER = {"imgsz", "max_det", "tile", "tile_overlap", "adapter_option"}
"""`stored_options` has these, and those are part of a model's settings too."""


class BlackBox(Adapter):
    """A detector that shows only its boxes. Its target is followed by re-detection.

    Args:
        function: Takes a BGR frame, and returns a row `x1, y1, x2, y2, conf[, class_id]` or a dict for each box.
        options: How the model is run. Boxes that score under `options.conf` are dropped.
        class_names: The names in the order of their ids, or by id.
    """

    uses_iou = False

    def __init__(
        self, function: Callable[[Image], Iterable[Any]], options: ModelOptions, class_names: ClassNames = ()
    ) -> None:
        super().__init__(options)
        self._function = function
        self.class_names = names_by_id(class_names)

    def detect(self, frame: Image) -> list[Detection]:
        # The function gets a copy, since many detectors draw their boxes on the frame.
        detections = from_records(self._function(frame.copy()), self.class_names)
        return [found for found in detections if found.score >= self.options.conf]

    def settings(self) -> dict[str, Any]:
        # Whoever made the function may have used any of the options.
        return {"options": self.options.model_dump(mode="json", exclude=_STORED_WHERE_THEY_MATTER)}
