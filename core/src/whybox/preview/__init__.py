"""The picture of one explanation: the frame, the map and their overlay, with a colour scale."""

from whybox.preview._effects import least_range, slight_effect, where_lost
from whybox.preview._fonts import Style
from whybox.preview._layout import MARGIN, WIDTH, Preview, render_png
from whybox.preview._plot_fonts import plot_fonts
from whybox.preview._view import View, zoom_area

__all__ = [
    "MARGIN",
    "WIDTH",
    "Preview",
    "Style",
    "View",
    "least_range",
    "plot_fonts",
    "render_png",
    "slight_effect",
    "where_lost",
    "zoom_area",
]
