"""One figure with its caption."""

from __future__ import annotations

import io
from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Drawing:
    """`title` and `caption` are plain text, which may hold users' names: escape them in HTML."""

    name: str
    """The stem of its files, in ASCII, such as `mean_maps`."""
    title: str
    caption: str
    figure: Figure

    def render(self, suffix: str = "png", *, dpi: int = 300) -> bytes:
        """The content of a `png`, `svg` or `pdf` file."""
        file = io.BytesIO()
        self.figure.savefig(file, format=suffix, dpi=dpi)
        return file.getvalue()
