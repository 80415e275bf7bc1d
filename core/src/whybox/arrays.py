"""Names for the arrays and tuples that pass between the parts of whybox."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Array", "Box", "Image", "Obb", "Rect"]

Array: TypeAlias = NDArray[Any]

Image: TypeAlias = NDArray[np.uint8]
"""H×W×3 pixels in BGR order, as OpenCV decodes them."""

Box: TypeAlias = tuple[float, float, float, float]
"""x1, y1, x2, y2 in pixels, with the origin at the top left."""

Obb: TypeAlias = tuple[float, float, float, float, float]
"""A rotated box: cx, cy, w, h, and the angle in radians from +x towards +y."""

Rect: TypeAlias = tuple[int, int, int, int]
"""The whole pixels [x0, x1) × [y0, y1), as x0, y0, x1, y1."""
