"""The picture of one explanation: the frame, the map and their overlay, with a colour scale."""

from whybox.preview.layout import Preview, render_png

__all__ = ["Preview", "render_png"]
