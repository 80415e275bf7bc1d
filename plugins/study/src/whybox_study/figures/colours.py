"""The previews' colour scale, for matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar, make_axes
from matplotlib.colors import ListedColormap, Normalize

from whybox.arrays import Array, Image
from whybox.preview.colours import Scale
from whybox.reports.figures import POINTS, lettered

_STRIPES = 26


@dataclass(frozen=True)
class Colours:
    """One scale for a set of figures: from -limit (if `signed`) or 0, to `limit`. Pictures are BGR."""

    limit: float
    signed: bool
    label: str
    slight: bool = False
    """Whether no single part that was hidden changed the score much, in any event."""

    @property
    def _scale(self) -> Scale:
        return Scale(self.limit, self.signed)

    def paint(self, values: Array) -> Image:
        """Grey where nothing was measured."""
        return self._scale.paint(self._scale.levels(values))

    def overlay(self, values: Array, picture: Image) -> Image:
        """Clear where the map is 0, and striped where nothing was measured."""
        mixed = self._scale.overlay(self._scale.levels(values), picture)
        rows, columns = np.indices(values.shape)
        step = max(6, max(values.shape) // _STRIPES)
        stripes = np.isnan(values) & ((rows + columns) % step < max(1, step // 6))
        is_light = picture[stripes].max(axis=1, keepdims=True) > 70
        mixed[stripes] = np.where(is_light, mixed[stripes] * 0.65, 150)
        return mixed

    def add_bar(self, under: Sequence[Axes], width_mm: float) -> None:
        """Draw the scale below these panels, on a page of that width."""
        room, _ = make_axes(list(under), "bottom", shrink=min(0.9, 75 / width_mm), aspect=32, pad=0.02)
        self.draw_bar(room)

    def draw_bar(self, axes: Axes) -> None:
        """Its pointed ends say that stronger values have the end's colour."""
        palette = ListedColormap(self._scale.bar(255)[0, :, ::-1] / 255)
        shades = ScalarMappable(Normalize(-self.limit if self.signed else 0, self.limit), palette)
        bar = Colorbar(axes, shades, location="bottom", extend="both" if self.signed else "max")
        ticks = self._scale.ticks()
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.set_label(lettered(self.label, 52), labelpad=2)
        bar.ax.tick_params(labelsize=POINTS, width=0.4, length=2)
        bar.ax.spines["outline"].set_linewidth(0.4)

    @property
    def meaning(self) -> str:
        """For a caption."""
        sense = " Red supports the score and blue opposes it." if self.signed else ""
        if self.slight:
            sense += " No single part that was hidden mattered much, in any of the events."
        return f"Colour: {self.label}, on the same scale in every figure (up to {self.limit:g}).{sense}"
