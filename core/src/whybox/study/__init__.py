"""Everything before a run: making a project, adding its files, and choosing its events."""
