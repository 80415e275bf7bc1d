"""Judges the maps of a run: `whybox check`."""
