"""The names that the options of `whybox figure` take."""

DRAWN = ("regions", "region_details", "region_key", "mean_maps", "arena_maps", "gallery", "tracks")
USUAL = (*DRAWN, "video")
KINDS = (*USUAL, "events")
"""`events` reads every frame and writes two pictures of it, so it is made only on request."""
FORMATS = ("pdf", "svg", "png")
ALIGNMENTS = ("heading", "axis", "box")
"""From the best to the plainest: head up, the long axis upright, and not turned at all."""
