"""The grids of a one-stage detector, and the boxes that their cells predict."""

from whybox.grids import yolo_boxes
from whybox.grids._numbering import Cells, Level, Numbering, Reach

__all__ = ["Cells", "Level", "Numbering", "Reach", "yolo_boxes"]
